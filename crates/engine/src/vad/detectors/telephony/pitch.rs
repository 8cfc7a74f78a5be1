//! AMR's open-loop pitch analysis, as in its 5.9 to 7.95 kbit/s modes. One predictor serves a whole
//! frame: interpolating it, as the encoder does, changes one decision in a thousand.

use super::lpc::{self, M, Predictor};
use super::{DENORMAL_GUARD, L_NEXT};
use crate::dsp::simd::{LANES, dot, load, store};
use fearless_simd::{f32x16, prelude::*};

pub const L_FRAME: usize = 160;
/// Where the coded frame starts in an analysis window.
pub const CODED_START: usize = lpc::L_WINDOW - L_NEXT - L_FRAME;
const L_FRAME_BY2: usize = L_FRAME / 2;
const PIT_MAX: usize = 143;
/// Lags 16 … 143 fill eight vectors. Those under 20 go unused.
const VECTOR_COUNT: usize = 8;

/// The result for half a frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pitch {
    pub lag: usize,
    /// The correlation at that lag, and the energy of the delayed signal.
    pub correlation: f32,
    pub energy: f32,
    /// Whether the best lag of any range predicts the signal well.
    pub is_tone: bool,
}

pub struct OpenLoop {
    predictor: Predictor,
    /// The weighting filter's latest outputs, newest first.
    memory: [f32; M],
    /// Weighted speech: the longest lag's worth of history, then the frame.
    weighted: [f32; PIT_MAX + L_FRAME],
    /// The correlations of the latest half frame, from the longest lag down.
    correlations: [f32; VECTOR_COUNT * LANES],
}

impl OpenLoop {
    pub fn new() -> Self {
        Self { predictor: lpc::FLAT, memory: [0.0; M], weighted: [0.0; _], correlations: [0.0; _] }
    }

    /// Analyzes both halves of the coded frame in the window that starts at the first sample.
    #[inline(always)]
    pub fn analyze_frame<S: Simd>(&mut self, simd: S, window: &[f32]) -> [Pitch; 2] {
        self.predictor = lpc::solve_levinson(&lpc::compute_autocorrelation(simd, window)).unwrap_or(self.predictor);
        self.apply_weighting_filter(simd, window);
        [self.search_lag(simd, 0), self.search_lag(simd, L_FRAME_BY2)]
    }

    /// Filters the frame by A(z/0.94) / A(z/0.6).
    #[inline(always)]
    fn apply_weighting_filter<S: Simd>(&mut self, simd: S, window: &[f32]) {
        let mut zeros = [0.0; M];
        let mut poles = [0.0; M];
        for (j, &a) in self.predictor[1..].iter().enumerate() {
            zeros[j] = a as f32 * 0.94f32.powi(j as i32 + 1);
            poles[j] = a as f32 * 0.6f32.powi(j as i32 + 1);
        }
        self.weighted.copy_within(L_FRAME.., 0);
        let frame = &mut self.weighted[PIT_MAX..];
        for index in (0..L_FRAME).step_by(LANES) {
            let mut sum = load(simd, window, CODED_START + index);
            for (j, &zero) in zeros.iter().enumerate() {
                sum = load(simd, window, CODED_START + index - j - 1).mul_add(zero, sum);
            }
            store(sum + DENORMAL_GUARD, frame, index);
        }
        let mut memory = self.memory;
        for sample in frame {
            // Oldest first, so that only the last term waits for the previous output.
            let mut sum = *sample;
            for j in (0..M).rev() {
                sum -= poles[j] * memory[j];
                memory[j] = if j == 0 { sum } else { memory[j - 1] };
            }
            *sample = sum.round_ties_even();
        }
        self.memory = memory;
    }

    #[inline(always)]
    fn search_lag<S: Simd>(&mut self, simd: S, start: usize) -> Pitch {
        let signal = &self.weighted[start..start + PIT_MAX + L_FRAME_BY2];
        let mut sums = [f32x16::splat(simd, 0.0); VECTOR_COUNT];
        for first_vector in [0, 4] {
            for t in 0..L_FRAME_BY2 {
                for (i, sum) in sums[first_vector..first_vector + 4].iter_mut().enumerate() {
                    *sum = load(simd, signal, t + (first_vector + i) * LANES).mul_add(signal[PIT_MAX + t], *sum);
                }
            }
        }
        for (i, sum) in sums.into_iter().enumerate() {
            store(sum, &mut self.correlations, i * LANES);
        }
        let mut best = Pitch::default();
        let mut best_score = f32::MIN;
        let mut is_tone = false;
        for (min_lag, max_lag) in [(80, PIT_MAX), (40, 79), (20, 39)] {
            let lag = max_lag - find_last_maximum(simd, &self.correlations[PIT_MAX - max_lag..=PIT_MAX - min_lag]);
            let delayed = &signal[PIT_MAX - lag..][..L_FRAME_BY2];
            let correlation = self.correlations[PIT_MAX - lag];
            let energy = dot(simd, delayed, delayed);
            let score = if energy > 0.0 { correlation / energy.sqrt() } else { 0.0 };
            is_tone |= energy > 0.0 && correlation > 0.65 * energy;
            if score > 0.85 * best_score {
                best = Pitch { lag, correlation, energy, is_tone };
                best_score = score;
            }
        }
        Pitch { is_tone, ..best }
    }

    /// The greatest normalized correlation of the high-passed signal, over the latest half frame.
    #[inline(always)]
    pub fn compute_high_pass_correlation<S: Simd>(&self, simd: S) -> f32 {
        let c = &self.correlations;
        let mut peak = f32x16::splat(simd, 0.0);
        // Lags 142 down to 21; the last vector overlaps the one before.
        for i in 0..VECTOR_COUNT {
            let index = (1 + i * LANES).min(PIT_MAX - 20 - LANES);
            peak = peak.max((load(simd, c, index) * 2.0 - load(simd, c, index - 1) - load(simd, c, index + 1)).abs());
        }
        let half = &self.weighted[PIT_MAX + L_FRAME_BY2..];
        let previous = &self.weighted[PIT_MAX + L_FRAME_BY2 - 1..][..L_FRAME_BY2];
        let energy = 2.0 * (dot(simd, half, half) - dot(simd, half, previous)).abs();
        if energy > 0.0 { (peak.reduce_max() / energy).min(1.0) } else { 0.0 }
    }
}

/// The last index of the maximum of at least [`LANES`] values.
#[inline(always)]
fn find_last_maximum<S: Simd>(simd: S, values: &[f32]) -> usize {
    let last = values.len() - LANES;
    let mut peak = load(simd, values, last);
    for index in (0..last).step_by(LANES) {
        peak = peak.max(load(simd, values, index));
    }
    let peak = peak.reduce_max();
    let mut peak_indices = 1u64;
    for index in (0..last).step_by(LANES).chain([last]) {
        peak_indices |= load(simd, values, index).simd_eq(peak).to_bitmask() << index;
    }
    peak_indices.ilog2() as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dsp::simd::vectorized, testing::generate_noise};

    fn analyze_last_frame(signal: &[f32]) -> (Pitch, f32) {
        let mut analysis = OpenLoop::new();
        let mut pitch = Pitch::default();
        for window in signal.windows(lpc::L_WINDOW).step_by(L_FRAME) {
            pitch = vectorized!(simd => analysis.analyze_frame(simd, window))[1];
        }
        (pitch, vectorized!(simd => analysis.compute_high_pass_correlation(simd)))
    }

    #[test]
    fn a_periodic_signal_gives_its_shortest_period() {
        for period in [23, 57, 120] {
            let (pitch, high_pass) = analyze_last_frame(&generate_noise(1, period, 3000.0).repeat(2000 / period));
            assert_eq!((pitch.lag, pitch.is_tone), (period, true));
            assert!(high_pass > 0.9);
        }
    }

    #[test]
    fn noise_and_silence_are_not_tones() {
        for amplitude in [3000.0, 0.0] {
            let (pitch, high_pass) = analyze_last_frame(&generate_noise(1, 2000, amplitude));
            assert!(!pitch.is_tone);
            assert!(high_pass < 0.5);
        }
    }
}
