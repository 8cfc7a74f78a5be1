//! Martin's noise estimate (2001, 2006), with the constants of Voicebox's `estnoisem` for 10 ms
//! frames: the minimum of a smoothed periodogram over 1.5 s, corrected for its bias.

use crate::dsp::simd::{Block, LANES};
use fearless_simd::{f32x16, mask32x16, prelude::*};

/// Bins 0 … 80 of a 160-point transform.
pub const BINS: usize = 81;
pub const BLOCKS: usize = BINS.div_ceil(LANES);
pub type Spectrum = [Block; BLOCKS];

const CORRECTION_SMOOTHING: f32 = 0.800_34;
const MAX_SMOOTHING: f32 = 0.974_81;
const MIN_SMOOTHING: f32 = 0.471_48;
const MAX_MOMENT_SMOOTHING: f32 = 0.869_82;
const SUB_WINDOWS: usize = 8;
const SUB_WINDOW_FRAMES: u64 = 19;
/// The length in frames of a sub-window and of the whole window, with Martin's M of each.
const SUB_WINDOW: (f32, f32) = (19.0, 0.698_79);
const WHOLE_WINDOW: (f32, f32) = (152.0, 0.906_24);

/// The lanes of a block that hold one of the bins from `first` on.
#[inline(always)]
pub fn create_bin_mask<S: Simd>(simd: S, block: usize, first: usize) -> mask32x16<S> {
    let bins = (1u128 << BINS) - (1 << first);
    mask32x16::from_bitmask(simd, u64::from((bins >> (block * LANES)) as u16))
}

#[inline(always)]
fn sum_bins<S: Simd>(simd: S, spectrum: &Spectrum) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (i, block) in spectrum.iter().enumerate() {
        sum = create_bin_mask(simd, i, 0).select(sum + block.load(simd), sum);
    }
    sum.reduce_sum()
}

/// The factor by which the minimum over a window falls short of the mean, for inverse degrees of
/// freedom `q`.
#[inline(always)]
fn compute_bias<S: Simd>(q: f32x16<S>, (frame_count, m): (f32, f32)) -> f32x16<S> {
    q * (2.0 * (frame_count - 1.0) * (1.0 - m)) / q.mul_add(-2.0 * m, 1.0) + 1.0
}

#[derive(Default)]
pub struct MinimumStatistics {
    frame_count: u64,
    correction: f32,
    smoothed: Spectrum,
    mean: Spectrum,
    second_moment: Spectrum,
    /// The current sub-window's minimum, corrected as for the whole window and as for itself.
    minimum: Spectrum,
    sub_minimum: Spectrum,
    /// One bit for each bin that found a new minimum inside the current sub-window.
    local_minimum_flags: [u64; BLOCKS],
    stored_minima: [[Block; SUB_WINDOWS]; BLOCKS],
    floor: Spectrum,
    pub noise: Spectrum,
}

impl MinimumStatistics {
    /// Brings `noise` up to date with a frame's powers, all of which are positive.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, power: &Spectrum) {
        if self.frame_count == 0 {
            self.initialize(power);
        }
        self.frame_count += 1;
        let q = self.smooth_periodogram(simd, power);
        self.track_minimum(simd, &q);
    }

    fn initialize(&mut self, power: &Spectrum) {
        let infinite = Block([f32::INFINITY; LANES]);
        self.correction = 1.0;
        [self.smoothed, self.mean, self.floor, self.noise] = [*power; 4];
        self.second_moment = power.map(|block| Block(block.0.map(|y| y * y)));
        [self.minimum, self.sub_minimum] = [[infinite; BLOCKS]; 2];
        self.stored_minima = [[infinite; SUB_WINDOWS]; BLOCKS];
    }

    /// Smooths the periodogram, and returns each bin's inverse degrees of freedom.
    #[inline(always)]
    fn smooth_periodogram<S: Simd>(&mut self, simd: S, power: &Spectrum) -> Spectrum {
        let smoothed_total = sum_bins(simd, &self.smoothed);
        let fit = 1.0 / (1.0 + (smoothed_total / sum_bins(simd, power) - 1.0).powi(2));
        self.correction += (1.0 - CORRECTION_SMOOTHING) * (fit.max(CORRECTION_SMOOTHING) - self.correction);
        let min_alpha = (smoothed_total / sum_bins(simd, &self.noise)).powf(-0.01 / 0.064).min(MIN_SMOOTHING);
        let mut q = Spectrum::default();
        for i in 0..BLOCKS {
            let y = power[i].load(simd);
            let noise = self.noise[i].load(simd);
            let excess = self.smoothed[i].load(simd) / noise - 1.0;
            let alpha = (excess.mul_add(excess, 1.0).recip() * (MAX_SMOOTHING * self.correction)).max(min_alpha);
            let p = alpha.mul_add(self.smoothed[i].load(simd) - y, y);
            let beta = (alpha * alpha).min(MAX_MOMENT_SMOOTHING);
            let mean = beta.mul_add(self.mean[i].load(simd) - p, p);
            let second = beta.mul_add(self.second_moment[i].load(simd) - p * p, p * p);
            let normalized_variance = (second - mean * mean) / (noise * noise * 2.0);
            q[i].store(normalized_variance.min(0.5).max(1.0 / (14.0 * self.frame_count as f32)));
            self.smoothed[i].store(p);
            self.mean[i].store(mean);
            self.second_moment[i].store(second);
        }
        q
    }

    #[inline(always)]
    fn track_minimum<S: Simd>(&mut self, simd: S, q: &Spectrum) {
        let mean_q = sum_bins(simd, q) / BINS as f32;
        // The first frame ends a sub-window.
        let sub_window_index = (self.frame_count - 1) % SUB_WINDOW_FRAMES;
        for (i, q) in q.iter().enumerate() {
            let corrected = self.smoothed[i].load(simd) * (1.0 + 2.12 * mean_q.sqrt());
            let candidate = corrected * compute_bias(q.load(simd), WHOLE_WINDOW);
            let minimum = self.minimum[i].load(simd);
            let is_new_minimum = candidate.simd_lt(minimum);
            let sub_minimum = is_new_minimum
                .select(corrected * compute_bias(q.load(simd), SUB_WINDOW), self.sub_minimum[i].load(simd));
            self.minimum[i].store(candidate.min(minimum));
            self.sub_minimum[i].store(sub_minimum);
            if sub_window_index == 0 {
                self.end_sub_window(simd, i, self.local_minimum_flags[i] & !is_new_minimum.to_bitmask(), mean_q);
            } else if sub_window_index > 1 {
                self.local_minimum_flags[i] |= is_new_minimum.to_bitmask();
                self.floor[i].store(self.floor[i].load(simd).min(sub_minimum));
                self.noise[i] = self.floor[i];
            }
        }
    }

    /// Stores a block's minima, and follows rising noise in the bins whose minimum was a local one.
    #[inline(always)]
    fn end_sub_window<S: Simd>(&mut self, simd: S, i: usize, local_flags: u64, mean_q: f32) {
        self.stored_minima[i][(self.frame_count / SUB_WINDOW_FRAMES) as usize % SUB_WINDOWS] = self.minimum[i];
        let mut floor = self.minimum[i].load(simd);
        for stored_minima in &self.stored_minima[i] {
            floor = floor.min(stored_minima.load(simd));
        }
        let db_per_second = match mean_q {
            ..0.03 => 47.0,
            ..0.05 => 31.4,
            ..0.06 => 15.7,
            _ => 4.1,
        };
        let max_floor = floor * 10f32.powf(db_per_second * SUB_WINDOW.0 * 0.001);
        let sub_minimum = self.sub_minimum[i].load(simd);
        let is_rising =
            mask32x16::from_bitmask(simd, local_flags) & floor.simd_lt(sub_minimum) & sub_minimum.simd_lt(max_floor);
        self.floor[i].store(is_rising.select(sub_minimum, floor));
        for stored_minima in &mut self.stored_minima[i] {
            stored_minima.store(is_rising.select(sub_minimum, stored_minima.load(simd)));
        }
        self.local_minimum_flags[i] = 0;
        self.minimum[i] = Block([f32::INFINITY; LANES]);
    }
}
