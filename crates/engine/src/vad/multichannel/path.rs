//! The model of the crosstalk from one channel (the source) into another (the target).
//!
//! The delay is the one at which the two channels' spectral changes correlate best. Each band's gain is a low average
//! of the level difference at that delay, because the target's own sound can only raise the difference.

use super::spectra::{BLOCKS, DELAY_COUNT, Spectrum, SpectrumHistory};
use crate::dsp::simd::{Block, exp, sum_each};
use fearless_simd::{f32x16, prelude::*};

/// Frames whose flux energy is well below this have little weight in the correlation.
const FLUX_ENERGY_FLOOR: f32 = 8.0;
/// The correlation is averaged over about this many frames of full weight.
const CORRELATION_SPAN_FRAMES: f32 = 600.0;
/// A path exists if the mean correlation exceeds `MIN_CORRELATION` by `MIN_SIGNIFICANCE` / √frames.
const MIN_CORRELATION: f32 = 0.1;
const MIN_SIGNIFICANCE: f32 = 0.8;
/// Above this correlation without delay, the two channels have the same sound in a frame.
const COPY_CORRELATION: f32 = 0.7;
/// The maximum level of crosstalk relative to its source, for each delay. Without a measurable delay, only the
/// attenuation (4 dB) shows which channel is the source. With one, the crosstalk may be 6 dB louder.
const MAX_LEVEL_DIFFERENCES: Block = {
    let mut limits = [1.4; DELAY_COUNT];
    limits[0] = -0.9;
    limits[1] = -0.9;
    Block(limits)
};
/// Any delay is possible until both channels have been active together for `UNKNOWN_PATH_JOINT_FRAMES`, or the source
/// for `UNKNOWN_PATH_SOURCE_FRAMES`. A low-level source says little about a path, whose output may be below the noise.
const UNKNOWN_PATH_JOINT_FRAMES: u32 = 50;
const UNKNOWN_PATH_SOURCE_FRAMES: u32 = 400;
/// The minimum [`SpectrumHistory::activity`] of an active source.
const MIN_ACTIVITY: f32 = 3.0;

/// The minimum weight of a frame in a gain, if it lowers the gain.
const GAIN_RATE: f32 = 0.04;
/// The relative weight of a frame that raises a gain, without and with other sound in the target.
const GAIN_RISE_WEIGHT: f32 = 0.5;
const DOUBLE_TALK_RISE_WEIGHT: f32 = 0.03;
const MAX_GAIN_RISE: f32 = 1.5;
/// A source level counts as direct sound within 3 dB of its envelope.
const MAX_DEPTH_BELOW_ENVELOPE: f32 = 0.7;
/// The predicted level is raised by `MIN_MARGIN` plus a multiple of the mean error, which reverberation increases.
const MIN_MARGIN: f32 = 0.7;
const MARGIN_PER_ERROR: f32 = 2.5;
const INITIAL_ERROR: f32 = 0.7;
/// The mean error spans about this many band values.
const ERROR_SPAN: f32 = 500.0;
/// Errors count only in bands whose gain was learned from more than this many frames.
const MIN_ERROR_GAIN_COUNT: f32 = 4.0;

#[derive(Clone)]
pub struct CrosstalkPath {
    /// For each delay: the sums of the frames' weighted correlations, and of their weights.
    correlation_sums: Block,
    weight_sums: Block,
    /// In frames, or `None` while the channels do not correlate.
    delay: Option<usize>,
    /// For each band: the level difference, and the number of frames that it was learned from.
    gains: Spectrum,
    gain_counts: Spectrum,
    /// The delay at which `gains` were learned.
    gain_delay: usize,
    /// The mean amount by which an overestimated level was too high.
    mean_error: f32,
    source_active_count: u32,
    jointly_active_count: u32,
}

impl CrosstalkPath {
    pub fn new() -> Self {
        Self {
            correlation_sums: Block::default(),
            weight_sums: Block::default(),
            delay: None,
            gains: Spectrum::default(),
            gain_counts: Spectrum::default(),
            gain_delay: 0,
            mean_error: INITIAL_ERROR,
            source_active_count: 0,
            jointly_active_count: 0,
        }
    }

    /// The delay in frames and the maximum ratio of the target's power to the source's, if the channels correlate.
    pub fn get_delay_and_max_ratio(&self) -> Option<(usize, f32)> {
        self.delay.map(|delay| (delay, MAX_LEVEL_DIFFERENCES.0[delay].exp()))
    }

    /// Whether the target currently receives crosstalk on this path.
    pub fn is_active(&self, source: &SpectrumHistory) -> bool {
        self.delay.is_some() && source.activity > MIN_ACTIVITY
    }

    /// Updates the delay from the newest frame.
    #[inline(always)]
    pub fn update_delay<S: Simd>(&mut self, simd: S, source: &SpectrumHistory, target: &SpectrumHistory) {
        if source.activity <= MIN_ACTIVITY {
            return;
        }
        self.source_active_count = self.source_active_count.saturating_add(1);
        if target.activity > MIN_ACTIVITY {
            self.jointly_active_count = self.jointly_active_count.saturating_add(1);
        }
        let mut products = [f32x16::splat(simd, 0.0); DELAY_COUNT];
        for (product, frame) in products.iter_mut().zip(&source.frames) {
            for i in 0..BLOCKS {
                *product = frame.flux[i].load(simd).mul_add(target.frames[0].flux[i].load(simd), *product);
            }
        }
        let source_energies = source.flux_energies.load(simd);
        let target_energy = target.flux_energies.0[0];
        let norms = ((source_energies + FLUX_ENERGY_FLOOR) * (target_energy + FLUX_ENERGY_FLOOR)).sqrt();
        let correlations = sum_each(products) / norms;
        let weights = (source_energies * target_energy).sqrt() / norms;

        let level_differences = -source.total_levels.load(simd) + target.total_levels.0[0];
        let is_copy = correlations[0] > COPY_CORRELATION * weights[0];
        if is_copy && level_differences[0] >= MAX_LEVEL_DIFFERENCES.0[0] {
            return;
        }
        let is_plausible = level_differences.simd_lt(MAX_LEVEL_DIFFERENCES.load(simd));
        let zeros = f32x16::splat(simd, 0.0);
        let weights = is_plausible.select(weights, zeros);
        let decays = weights.mul_add(-1.0 / CORRELATION_SPAN_FRAMES, 1.0);
        let correlation_sums =
            self.correlation_sums.load(simd).mul_add(decays, is_plausible.select(correlations, zeros));
        let weight_sums = self.weight_sums.load(simd).mul_add(decays, weights);
        self.correlation_sums.store(correlation_sums);
        self.weight_sums.store(weight_sums);

        let significances = weight_sums.mul_add(-MIN_CORRELATION, correlation_sums) / (weight_sums + 1.0).sqrt();
        let best = significances.reduce_max();
        let best_delay = significances.simd_eq(best).to_bitmask().trailing_zeros() as usize;
        self.delay = (best > MIN_SIGNIFICANCE).then_some(best_delay);
        if self.delay.is_some() && best_delay.abs_diff(self.gain_delay) > 1 {
            self.gain_delay = best_delay;
            self.gains = Spectrum::default();
            self.gain_counts = Spectrum::default();
        }
    }

    /// Adds an upper estimate of the crosstalk's power in the target's newest frame to `powers`.
    #[inline(always)]
    pub fn add_predicted_power<S: Simd>(&self, simd: S, source: &SpectrumHistory, powers: &mut [f32x16<S>; BLOCKS]) {
        let is_unknown = self.jointly_active_count < UNKNOWN_PATH_JOINT_FRAMES
            && self.source_active_count < UNKNOWN_PATH_SOURCE_FRAMES;
        let delays = match self.delay {
            _ if is_unknown => 0..DELAY_COUNT,
            Some(delay) => delay.saturating_sub(1)..delay + 1,
            None => return,
        };
        let margin = MIN_MARGIN + MARGIN_PER_ERROR * self.mean_error;
        for (i, power) in powers.iter_mut().enumerate() {
            let mut envelope = f32x16::splat(simd, f32::MIN);
            for frame in &source.frames[delays.clone()] {
                envelope = envelope.max(frame.envelope[i].load(simd));
            }
            *power += exp(envelope + self.gains[i].load(simd) + margin);
        }
    }

    /// Updates the gains from the newest frame. `is_double_talk` is whether crosstalk fails to explain that frame.
    #[inline(always)]
    pub fn update_gains<S: Simd>(
        &mut self,
        simd: S,
        source: &SpectrumHistory,
        target: &SpectrumHistory,
        is_double_talk: bool,
    ) {
        let Some(delay) = self.delay else { return };
        if target.total_levels.0[0] - source.total_levels.0[delay] >= MAX_LEVEL_DIFFERENCES.0[delay] {
            return;
        }
        let zeros = f32x16::splat(simd, 0.0);
        let ones = f32x16::splat(simd, 1.0);
        let rise_weight = if is_double_talk { DOUBLE_TALK_RISE_WEIGHT } else { GAIN_RISE_WEIGHT };
        let mut error_sum = 0.0;
        let mut error_count = 0.0;
        for i in 0..BLOCKS {
            let source_level = source.frames[delay].level[i].load(simd);
            let target_level = target.frames[0].level[i].load(simd);
            let gains = self.gains[i].load(simd);
            let counts = self.gain_counts[i].load(simd);
            let errors = target_level - source_level - gains;
            // In the source's noise and in its reverberation, the level difference is not the gain. In the target's
            // noise, it is only an upper bound.
            let is_direct = source_level.simd_gt(source.noise_ceiling[i].load(simd))
                & source_level.simd_gt(source.frames[delay].envelope[i].load(simd) - MAX_DEPTH_BELOW_ENVELOPE);
            let is_fall = is_direct & errors.simd_lt(0.0);
            let is_rise = is_direct & errors.simd_gt(0.0) & target_level.simd_gt(target.noise_ceiling[i].load(simd));
            let steps = is_fall.select(errors, is_rise.select(errors.min(MAX_GAIN_RISE) * rise_weight, zeros));
            let rates = (counts + 1.0).recip().max(GAIN_RATE);
            self.gains[i].store(steps.mul_add(rates, gains).min(MAX_LEVEL_DIFFERENCES.0[delay]));
            self.gain_counts[i].store((is_fall | is_rise).select((counts + 1.0).min(1.0 / GAIN_RATE), counts));

            let is_measured = is_fall & counts.simd_gt(MIN_ERROR_GAIN_COUNT);
            error_sum -= is_measured.select(errors, zeros).reduce_sum();
            error_count += is_measured.select(ones, zeros).reduce_sum();
        }
        self.mean_error += (error_sum - error_count * self.mean_error) / ERROR_SPAN;
    }
}
