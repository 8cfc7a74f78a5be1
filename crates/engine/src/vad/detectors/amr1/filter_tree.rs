//! AMR option 1's nine sub-bands: a tree of half-band all-pass splits.

use crate::vad::detectors::telephony::{DENORMAL_GUARD, pitch::L_FRAME};

/// The number of bands.
pub const COMPLEN: usize = 9;
const COEFF5: [f32; 2] = [21955.0 / 32768.0, 6390.0 / 32768.0];
const COEFF3: f32 = 13363.0 / 32768.0;

/// One step of (c + z⁻¹)/(1 + cz⁻¹), arranged so that the memory waits for one product only.
#[inline(always)]
fn step_all_pass(memory: &mut f32, c: f32, input: f32) -> f32 {
    let output = c * input + *memory;
    *memory = (1.0 - c * c) * input + DENORMAL_GUARD - c * *memory;
    output
}

/// A fifth-order half-band split. Returns the low and the high band.
#[inline(always)]
fn filter5(memory: &mut [f32; 2], even: f32, odd: f32) -> (f32, f32) {
    let even = step_all_pass(&mut memory[0], COEFF5[0], even);
    let odd = step_all_pass(&mut memory[1], COEFF5[1], odd);
    (even + odd, even - odd)
}

/// A third-order half-band split. Returns the low and the high band.
#[inline(always)]
fn filter3(memory: &mut f32, even: f32, odd: f32) -> (f32, f32) {
    let odd = step_all_pass(memory, COEFF3, odd);
    (even + odd, even - odd)
}

/// Branches are named by their path from the root; a high branch comes out spectrally inverted.
#[derive(Clone, Copy, Default)]
pub struct FilterTree {
    a_data5: [[f32; 2]; 3],
    a_data3: [f32; 5],
    /// Each band's sum over the last fifth of the previous frame.
    sub_level: [f32; COMPLEN],
}

impl FilterTree {
    /// Each band's sum of magnitudes over the frame and the 4 ms before it.
    pub fn compute_levels(&mut self, frame: &[f32; L_FRAME]) -> [f32; COMPLEN] {
        // The halving of the input and of each split, times the band's gain.
        const SCALES: [f32; COMPLEN] = [0.0625, 0.0625, 0.0625, 0.0625, 0.125, 0.125, 0.125, 0.125, 0.125];
        let mut tree = *self;
        let mut sums = [[0.0; COMPLEN]; 2];
        for (i, block) in frame.as_chunks().0.iter().enumerate() {
            tree.add_block(block, &mut sums[usize::from(i >= 8)]);
        }
        let level = |band: usize| (SCALES[band] * (self.sub_level[band] + sums[0][band] + sums[1][band])).min(32767.0);
        let levels = std::array::from_fn(level);
        *self = Self { sub_level: sums[1], ..tree };
        levels
    }

    /// Sixteen samples give one of each of the narrowest bands. All splits advance together, so that
    /// their recursions overlap in the processor.
    #[inline(always)]
    fn add_block(&mut self, block: &[f32; 16], sums: &mut [f32; COMPLEN]) {
        let mut ll = [0.0; 4];
        let mut lh = [0.0; 4];
        let mut hh = [0.0; 4];
        for (i, x) in block.as_chunks::<4>().0.iter().enumerate() {
            let first = filter5(&mut self.a_data5[0], x[0], x[1]);
            let second = filter5(&mut self.a_data5[0], x[2], x[3]);
            (ll[i], lh[i]) = filter5(&mut self.a_data5[1], first.0, second.0);
            let high = filter5(&mut self.a_data5[2], first.1, second.1);
            sums[8] += high.0.abs();
            hh[i] = high.1;
        }
        let mut lll = [0.0; 2];
        let mut llh = [0.0; 2];
        for i in 0..2 {
            (lll[i], llh[i]) = filter3(&mut self.a_data3[0], ll[2 * i], ll[2 * i + 1]);
            let (lhl, lhh) = filter3(&mut self.a_data3[1], lh[2 * i], lh[2 * i + 1]);
            let (hhl, hhh) = filter3(&mut self.a_data3[2], hh[2 * i], hh[2 * i + 1]);
            for (sum, sample) in sums[4..8].iter_mut().zip([lhh, lhl, hhl, hhh]) {
                *sum += sample.abs();
            }
        }
        let (llll, lllh) = filter3(&mut self.a_data3[3], lll[0], lll[1]);
        let (llhl, llhh) = filter3(&mut self.a_data3[4], llh[0], llh[1]);
        for (sum, sample) in sums.iter_mut().zip([llll, lllh, llhh, llhl]) {
            *sum += sample.abs();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::generate_tone;

    #[test]
    fn tone_appears_in_its_band_at_its_level() {
        for (band, hz) in [110.0, 390.0, 610.0, 890.0, 1230.0, 1770.0, 2230.0, 2770.0, 3480.0].into_iter().enumerate() {
            let mut tree = FilterTree::default();
            let levels = generate_tone(hz, 8000, 1600, 100.0)
                .as_chunks()
                .0
                .iter()
                .map(|frame| tree.compute_levels(frame))
                .collect::<Vec<_>>()[9];
            let samples = if band < 4 { 12.0 } else { 24.0 };
            assert!((levels[band] / (63.7 * samples) - 1.0).abs() < 0.15, "{hz} Hz: {levels:?}");
            assert!(levels.iter().all(|&level| level <= levels[band]));
        }
    }
}
