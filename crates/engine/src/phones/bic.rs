//! ΔBIC between adjacent windows of cepstra, in constant time (Winebarger, equations 4.3 and 4.4 with diagonal
//! covariances, and appendix C).
//!
//! Windows start and end on block boundaries. A block is a whole number of frames that lasts about 2 ms.

use super::auditory::RATE;
use super::detector::Boundary;
use super::frame_grid::FrameGrid;
use super::settings::{Settings, add_stage_prefix};
use crate::cepstra::{self, Cepstra, Energy, MAX_FFT_SIZE};
use crate::dsp::simd::{LANES, vectorized};
use crate::error::SettingsError;
use crate::time::samples_in;
use fearless_simd::{f64x8, prelude::*};
use std::ops::Range;

const NOMINAL_BLOCK_SAMPLES: u64 = 32;
/// Coefficients are rounded to a multiple of 1/256. Every sum is then exact, so none drifts or depends on when old
/// blocks were removed.
const QUANTIZATION_SCALE: f32 = 256.0;
/// Added to every variance, because digital silence would have an unbounded likelihood.
pub const VARIANCE_FLOOR: f64 = 1e-3;
/// Prevents rounding errors from splitting a constant signal.
const MIN_PENALTY: f64 = 1e-3;
/// Old blocks are removed in batches of more than this many.
const MIN_REMOVAL_COUNT: usize = 512;

/// The sums of the coefficients, and of their squares, over all frames before a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct PrefixSums([[f64; LANES]; 2]);

/// A division of a window into two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    /// The first block of the second part.
    pub block: u64,
    /// The log likelihood ratio R, and the penalty λP. ΔBIC is their difference.
    pub log_ratio: f64,
    pub penalty: f64,
}

impl Split {
    pub fn is_boundary(&self) -> bool {
        self.log_ratio > self.penalty
    }

    /// R / λP, which is comparable between windows of different lengths.
    pub fn confidence(&self) -> f64 {
        self.log_ratio / self.penalty
    }
}

/// The second stage's cepstra, as prefix sums. Block indices count from the start of the run.
pub struct BicStatistics {
    cepstra: Cepstra,
    grid: FrameGrid,
    frames_per_block: u64,
    lambda: f64,
    /// The minimum length of a window.
    pub min_blocks: u64,
    /// The sums at the start of each block from `first_block` on.
    block_sums: Vec<PrefixSums>,
    first_block: u64,
    /// The sums over all `frame_count` frames.
    total_sums: PrefixSums,
    frame_count: u64,
}

impl BicStatistics {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        // The FFT has the minimum size, as in Winebarger's report. The filters that this leaves empty give constants,
        // which do not affect ΔBIC.
        let frame_samples = samples_in(settings.second.frame_length, RATE);
        let fft_size = frame_samples.clamp(2, MAX_FFT_SIZE.into()).next_power_of_two() as u32;
        let stage = settings.second.to_cepstra_settings();
        let stage = cepstra::Settings { energy: Energy::C0, pre_emphasis: 0.9, fft_size, ..stage };
        let cepstra = Cepstra::new(&stage, RATE).map_err(|error| add_stage_prefix(error, "second"))?;
        let grid = FrameGrid::from_cepstra(&cepstra);
        let frames_per_block = (NOMINAL_BLOCK_SAMPLES / grid.hop).max(1);
        Ok(Self {
            cepstra,
            grid,
            frames_per_block,
            lambda: settings.lambda * settings.threshold_scale(),
            min_blocks: settings.min_samples().div_ceil(frames_per_block * grid.hop),
            block_sums: vec![PrefixSums::default()],
            first_block: 0,
            total_sums: PrefixSums::default(),
            frame_count: 0,
        })
    }

    /// Adds samples. If `is_last`, [`Self::restart`] must be called before the next push.
    pub fn push(&mut self, samples: &[f32], is_last: bool) {
        let column_count = self.cepstra.columns();
        let rows = self.cepstra.advance(samples, is_last);
        vectorized!(_ => for row in rows.chunks_exact(column_count) {
            let PrefixSums([sums, squares]) = &mut self.total_sums;
            for ((sum, square), value) in sums.iter_mut().zip(squares).zip(row) {
                let value = f64::from((value * QUANTIZATION_SCALE).round_ties_even() / QUANTIZATION_SCALE);
                *sum += value;
                *square += value * value;
            }
            self.frame_count += 1;
            if self.frame_count.is_multiple_of(self.frames_per_block) {
                self.block_sums.push(self.total_sums);
            }
        });
    }

    /// Starts another run.
    pub fn restart(&mut self) {
        self.block_sums = vec![PrefixSums::default()];
        self.total_sums = PrefixSums::default();
        self.first_block = 0;
        self.frame_count = 0;
    }

    /// Frees the sums before `block`, if there are more than [`MIN_REMOVAL_COUNT`].
    pub fn remove_blocks_before(&mut self, block: u64) {
        let count = block.saturating_sub(self.first_block) as usize;
        if count <= MIN_REMOVAL_COUNT {
            return;
        }
        self.block_sums.drain(..count);
        self.first_block = block;
        let base = self.block_sums[0];
        for sums in self.block_sums.iter_mut().chain([&mut self.total_sums]) {
            for (sum, base) in sums.0.as_flattened_mut().iter_mut().zip(base.0.as_flattened()) {
                *sum -= base;
            }
        }
    }

    /// The number of complete blocks in the run.
    pub fn block_count(&self) -> u64 {
        self.frame_count / self.frames_per_block
    }

    pub fn block_samples(&self) -> u64 {
        self.frames_per_block * self.grid.hop
    }

    /// The number of complete blocks in `sample_count` samples, and at least 1.
    pub fn count_blocks_in(&self, sample_count: u64) -> u64 {
        (sample_count / self.block_samples()).max(1)
    }

    /// The position at which `block` starts: halfway between two frames' centers.
    fn get_block_position(&self, block: u64) -> u64 {
        self.grid.center(block * self.frames_per_block).saturating_sub(self.grid.hop / 2)
    }

    /// The block that starts nearest to `position`.
    pub fn find_nearest_block(&self, position: u64) -> u64 {
        (position + self.block_samples() / 2).saturating_sub(self.get_block_position(0)) / self.block_samples()
    }

    /// The number of complete blocks before `position`, which may lie beyond the input.
    pub fn count_blocks_before(&self, position: u64) -> u64 {
        self.find_nearest_block(position.min(self.get_block_position(self.block_count())))
    }

    /// The maximum number of samples that follow a position before its block is complete.
    pub fn delay_samples(&self) -> u64 {
        self.grid.length + 2 * self.block_samples()
    }

    /// The boundary at `split`. Its strength is ΔBIC / R.
    pub fn create_boundary(&self, split: &Split) -> Boundary {
        let strength = (1.0 - split.penalty / split.log_ratio) as f32;
        Boundary { position: self.get_block_position(split.block), strength }
    }

    /// N/2 · ln |Σ| of a window of N frames.
    #[inline(always)]
    fn compute_cost<S: Simd>(&self, simd: S, window: Range<u64>) -> f64 {
        let start = &self.block_sums[(window.start - self.first_block) as usize].0;
        let end = &self.block_sums[(window.end - self.first_block) as usize].0;
        let frame_count = ((window.end - window.start) * self.frames_per_block) as f64;
        let mut determinant = f64x8::splat(simd, 1.0);
        for lanes in [0..8, 8..16] {
            let mut moments = [determinant; 2];
            for order in 0..2 {
                let end_sums = f64x8::from_slice(simd, &end[order][lanes.clone()]);
                let start_sums = f64x8::from_slice(simd, &start[order][lanes.clone()]);
                moments[order] = (end_sums - start_sums) * (1.0 / frame_count);
            }
            // An unused lane contributes the same factor to every window, which cancels.
            determinant *= moments[1] - moments[0] * moments[0] + VARIANCE_FLOOR;
        }
        frame_count / 2.0 * determinant.reduce_product().ln()
    }

    /// OCD-Chen: the split of `window` with the greatest ΔBIC among the `candidate_blocks` that leave at least
    /// `min_blocks` on each side.
    fn find_best_split_among(&self, window: Range<u64>, candidate_blocks: Range<u64>) -> Option<Split> {
        let first = candidate_blocks.start.max(window.start + self.min_blocks);
        let end = candidate_blocks.end.min((window.end + 1).saturating_sub(self.min_blocks));
        if first >= end {
            return None;
        }
        let mut best_block = first;
        let mut min_cost = f64::MAX;
        let unsplit_cost = vectorized!(simd => {
            for block in first..end {
                let cost = self.compute_cost(simd, window.start..block) + self.compute_cost(simd, block..window.end);
                if cost < min_cost {
                    best_block = block;
                    min_cost = cost;
                }
            }
            self.compute_cost(simd, window.clone())
        });
        let frame_count = ((window.end - window.start) * self.frames_per_block) as f64;
        let penalty = self.lambda * self.cepstra.columns() as f64 * frame_count.ln();
        Some(Split { block: best_block, log_ratio: unsplit_cost - min_cost, penalty: penalty.max(MIN_PENALTY) })
    }

    /// The split of `window` with the greatest ΔBIC.
    pub fn find_best_split(&self, window: Range<u64>) -> Option<Split> {
        self.find_best_split_among(window.clone(), window)
    }

    /// The split of `window` at `block`, if its ΔBIC is positive.
    pub fn verify_split(&self, window: Range<u64>, block: u64) -> Option<Split> {
        self.find_best_split_among(window, block..block + 1).filter(Split::is_boundary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::generate_spectral_steps;

    #[test]
    fn removing_old_blocks_changes_no_split() {
        let mut statistics = BicStatistics::new(&Settings::default()).unwrap();
        statistics.push(&generate_spectral_steps(20).0, false);
        let expected = statistics.find_best_split(530..630).unwrap();
        statistics.remove_blocks_before(520);
        assert_eq!(statistics.first_block, 520);
        assert_eq!(statistics.find_best_split(530..630), Some(expected));
    }
}
