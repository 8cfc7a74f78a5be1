//! Sohn, Kim and Sung's statistical detector (1999), with the defaults of Voicebox's `vadsohn`: a
//! Gaussian likelihood ratio in each bin, a decision-directed prior SNR, and a Markov hangover.

use super::minimum_statistics::{BINS, BLOCKS, MinimumStatistics, Spectrum, create_bin_mask};
use super::telephony::{FULL_SCALE, RATE};
use crate::dsp::simd::{Block, LANES, exp, ln, load, vectorized};
use crate::dsp::{BandAnalyzer, BandSpec, Filter, Framer, Window};
use crate::vad::detector::{Detector, Timing};
use fearless_simd::{f32x16, prelude::*};
use std::f32::consts::PI;

const HOP: usize = BINS - 1;
/// In 16-bit units: far below rounding noise, far above full scale, and safe to square.
const POWER_RANGE: (f32, f32) = (1e-6, 1e17);
const PRIOR_SNR_SMOOTHING: f32 = 0.975_06;
/// The Markov chain's transition probabilities per frame, a₀₁ and a₁₀.
const SPEECH_ONSET_PROBABILITY: f64 = 0.2;
const SPEECH_OFFSET_PROBABILITY: f64 = 0.1;

pub struct Sohn {
    framer: Framer,
    analyzer: BandAnalyzer,
    model: Box<Model>,
}

struct Model {
    noise: MinimumStatistics,
    /// The previous frame's estimate of the clean speech's SNR.
    clean_snr: Spectrum,
    probability: f64,
}

impl Sohn {
    pub fn new() -> Self {
        let window =
            Window::PeriodicHamming.compute_weights(2 * HOP).iter().map(|weight| weight * FULL_SCALE).collect();
        let clean_snr = [Block([1.0; LANES]); BLOCKS];
        Self {
            framer: Framer::new(2 * HOP, HOP),
            analyzer: BandAnalyzer::new(BandSpec::power(window, HOP, 2 * HOP, Filter::single_bins(2 * HOP))),
            model: Box::new(Model { noise: MinimumStatistics::default(), clean_snr, probability: 0.5 }),
        }
    }
}

impl Detector for Sohn {
    fn timing(&self) -> Timing {
        Timing { rate: RATE, frame_samples: HOP, first_sample: HOP as i64 / 2, look_ahead_samples: HOP / 2 }
    }

    fn push(&mut self, samples: &[f32], scores: &mut Vec<f32>) {
        let (frame_count, samples) = self.framer.push(samples);
        let powers = self.analyzer.compute(frame_count, samples);
        vectorized!(simd => for row in powers.as_chunks::<{ BLOCKS * LANES }>().0 {
            scores.push(self.model.compute_speech_probability(simd, row));
        });
    }
}

/// Ephraim and Malah's amplitude gain, times the posterior SNR.
#[inline(always)]
fn compute_scaled_gain<S: Simd>(v: f32x16<S>) -> f32x16<S> {
    let half = v.min(1.0) * 0.5;
    let x = half * half * 0.25;
    let bessel_0 = x.mul_add(1.0 / 36.0, 0.25).mul_add(x, 1.0).mul_add(x, 1.0);
    let bessel_1 = x.mul_add(1.0 / 144.0, 1.0 / 12.0).mul_add(x, 0.5).mul_add(x, 1.0) * half * 0.5;
    let exact = (v * (PI / 4.0)).sqrt() * exp(-half) * ((v + 1.0) * bessel_0 + v * bessel_1);
    v.simd_lt(1.0).select(exact, v + 0.277)
}

impl Model {
    #[inline(always)]
    fn compute_speech_probability<S: Simd>(&mut self, simd: S, row: &[f32]) -> f32 {
        let mut power = Spectrum::default();
        for (i, block) in power.iter_mut().enumerate() {
            block.store(load(simd, row, i * LANES).max(POWER_RANGE.0).min(POWER_RANGE.1));
        }
        self.noise.update(simd, &power);
        let mut log_ratio = f32x16::splat(simd, 0.0);
        for (i, power) in power.iter().enumerate() {
            let posterior_snr = (power.load(simd) / self.noise.noise[i].load(simd)).max(1e-4).min(1000.0);
            let prior_snr = self.clean_snr[i].load(simd) * PRIOR_SNR_SMOOTHING
                + (posterior_snr - 1.0).max(0.0) * (1.0 - PRIOR_SNR_SMOOTHING);
            let v = posterior_snr * prior_snr / (prior_snr + 1.0);
            log_ratio = create_bin_mask(simd, i, 1).select(log_ratio + v - ln(prior_snr + 1.0), log_ratio);
            let gain = compute_scaled_gain(v);
            self.clean_snr[i].store(gain * gain / posterior_snr);
        }
        // The recursion on the odds Γ, written for the probability Γ/(1 + Γ), which cannot overflow.
        let prior_probability =
            SPEECH_ONSET_PROBABILITY * (1.0 - self.probability) + (1.0 - SPEECH_OFFSET_PROBABILITY) * self.probability;
        let inverse_likelihood_ratio = (-f64::from(log_ratio.reduce_sum()) / HOP as f64).exp();
        self.probability = 1.0
            / (1.0
                + SPEECH_ONSET_PROBABILITY / SPEECH_OFFSET_PROBABILITY
                    * inverse_likelihood_ratio
                    * (1.0 - prior_probability)
                    / prior_probability);
        self.probability as f32
    }
}
