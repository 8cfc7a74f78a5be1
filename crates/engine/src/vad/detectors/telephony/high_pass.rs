//! The input stage of G.729 and AMR: a high-pass filter that also halves the amplitude.

use super::{DENORMAL_GUARD, FULL_SCALE, lpc};
use crate::dsp::Framer;
use crate::dsp::simd::vectorized;

const GAIN: f64 = 1899.0 / 4096.0;
const FEEDBACK: [f64; 2] = [7807.0 / 4096.0, -3733.0 / 4096.0];

/// Filters the input, and splits it into windows of [`lpc::L_WINDOW`] samples that each end with a new frame. The
/// samples before the stream are zero.
pub struct HighPass {
    /// Input is rounded down to a multiple of this.
    quantization_step: f32,
    inputs: [f32; 2],
    outputs: [f64; 2],
    filtered: Vec<f32>,
    framer: Framer,
}

impl HighPass {
    /// For a codec with frames of `hop` samples and a resolution of `bits`.
    pub fn new(hop: usize, bits: u32) -> Self {
        let mut framer = Framer::new(lpc::L_WINDOW, hop);
        framer.push(&vec![0.0; lpc::L_WINDOW - hop]);
        Self {
            quantization_step: (1 << (16 - bits)) as f32,
            inputs: [0.0; 2],
            outputs: [0.0; 2],
            filtered: Vec::new(),
            framer,
        }
    }

    /// Takes samples with full scale at ±1, and returns what [`Framer::push`] does.
    pub fn push(&mut self, samples: &[f32]) -> (usize, &[f32]) {
        self.filtered.resize(samples.len(), 0.0);
        vectorized!(_ => self.apply_filter(samples));
        self.framer.push(&self.filtered)
    }

    #[inline(always)]
    fn apply_filter(&mut self, samples: &[f32]) {
        let filtered = &mut self.filtered[..];
        let quantization_step = self.quantization_step;
        let inverse_step = 1.0 / self.quantization_step;
        for (x, sample) in filtered.iter_mut().zip(samples) {
            *x = ((sample * FULL_SCALE).round_ties_even().clamp(-FULL_SCALE, FULL_SCALE - 1.0) * inverse_step).floor()
                * quantization_step;
        }
        let [mut x1, mut x2] = self.inputs;
        let [mut y1, mut y2] = self.outputs;
        for x in &mut *filtered {
            let y = GAIN * f64::from(*x - 2.0 * x1 + x2 + DENORMAL_GUARD) + FEEDBACK[1] * y2 + FEEDBACK[0] * y1;
            x2 = x1;
            x1 = *x;
            y2 = y1;
            y1 = y;
            *x = y as f32;
        }
        self.inputs = [x1, x2];
        self.outputs = [y1, y2];
        for y in filtered {
            *y = y.round_ties_even();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::generate_tone;

    #[test]
    fn speech_frequencies_are_halved_and_hum_is_attenuated() {
        let measure_gain = |hz| {
            let mut filter = HighPass::new(80, 16);
            filter.push(&generate_tone(hz, 8000, 8000, 0.5)).1[4000..].iter().copied().fold(0.0, f32::max) / 16384.0
        };
        assert!((measure_gain(997.0) - 0.49).abs() < 0.01);
        assert!((measure_gain(85.0) - 0.35).abs() < 0.02);
        assert!(measure_gain(20.0) < 0.03);
    }

    #[test]
    fn thirteen_bit_input_discards_the_lowest_bits() {
        let low_level_signal = [0.0, 7.0 / 32768.0].repeat(400);
        assert!(HighPass::new(160, 13).push(&low_level_signal).1.iter().all(|&s| s == 0.0));
        assert!(HighPass::new(160, 16).push(&low_level_signal).1.iter().any(|&s| s != 0.0));
    }
}
