//! Applies a method that needs a whole utterance to a stream, one chunk at a time.

use super::svf::Svf;
use crate::error::SettingsError;
use crate::phones::bic::{BicStatistics, Split};
use crate::phones::detector::{Boundary, BoundaryDetector};
use crate::phones::settings::Settings;
use std::ops::Range;

/// 800 ms: about ten phones.
const CHUNK_SAMPLES: u64 = 12_800;

/// Appends the splits in a range of blocks, in order. The third argument holds the first stage's candidates, if any.
pub type ChunkMethod = fn(&BicStatistics, Range<u64>, &[Boundary], &mut Vec<Split>);

/// Keeps only the first part of each chunk's result, because the rest lacks its right context. That part ends at the
/// most confident boundary near the middle of the chunk or, if there is none, at the middle. The next chunk starts
/// there.
pub struct ChunkedDetector {
    method: ChunkMethod,
    statistics: BicStatistics,
    first_stage: Option<Svf>,
    candidates: Vec<Boundary>,
    splits: Vec<Split>,
    /// In blocks.
    chunk_start: u64,
    chunk_length: u64,
}

impl ChunkedDetector {
    pub fn new(settings: &Settings, first_stage: Option<Svf>, method: ChunkMethod) -> Result<Self, SettingsError> {
        let statistics = BicStatistics::new(settings)?;
        let chunk_length = statistics.count_blocks_in(CHUNK_SAMPLES).max(8 * statistics.min_blocks);
        Ok(Self {
            method,
            statistics,
            first_stage,
            candidates: Vec::new(),
            splits: Vec::new(),
            chunk_start: 0,
            chunk_length,
        })
    }

    fn find_splits(&mut self, chunk_end: u64) {
        self.splits.clear();
        (self.method)(&self.statistics, self.chunk_start..chunk_end, &self.candidates, &mut self.splits);
    }

    fn select_next_chunk_start(&self) -> u64 {
        let middle = self.chunk_start + self.chunk_length * 3 / 8..self.chunk_start + self.chunk_length * 3 / 4;
        let splits = self.splits.iter().filter(|split| middle.contains(&split.block));
        let best_split = splits.max_by(|a, b| a.confidence().total_cmp(&b.confidence()));
        best_split.map_or(self.chunk_start + self.chunk_length / 2, |split| split.block)
    }
}

impl BoundaryDetector for ChunkedDetector {
    fn push(&mut self, samples: &[f32], is_last: bool, boundaries: &mut Vec<Boundary>) {
        self.statistics.push(samples, is_last);
        let mut available_blocks = self.statistics.block_count();
        if let Some(first_stage) = &mut self.first_stage {
            first_stage.push(samples, is_last, &mut self.candidates);
            available_blocks =
                available_blocks.min(self.statistics.count_blocks_before(first_stage.finalized_position));
        }
        while self.chunk_start + self.chunk_length < available_blocks {
            self.find_splits(self.chunk_start + self.chunk_length);
            self.chunk_start = self.select_next_chunk_start();
            let final_splits = self.splits.iter().take_while(|split| split.block <= self.chunk_start);
            boundaries.extend(final_splits.map(|split| self.statistics.create_boundary(split)));
            self.candidates
                .retain(|candidate| self.statistics.find_nearest_block(candidate.position) > self.chunk_start);
        }
        self.statistics.remove_blocks_before(self.chunk_start);
        if is_last {
            self.find_splits(self.statistics.block_count());
            boundaries.extend(self.splits.iter().map(|split| self.statistics.create_boundary(split)));
            self.statistics.restart();
            self.candidates.clear();
            self.chunk_start = 0;
        }
    }

    fn delay_samples(&self) -> u64 {
        let first_stage_delay = self.first_stage.as_ref().map_or(0, BoundaryDetector::delay_samples);
        self.chunk_length * self.statistics.block_samples() + self.statistics.delay_samples() + first_stage_delay
    }
}
