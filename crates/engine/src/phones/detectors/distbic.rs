//! DISTBIC (Winebarger, section 4): candidates are verified from left to right, each between the last accepted
//! boundary and the next candidate.

use super::svf::Svf;
use crate::error::SettingsError;
use crate::phones::bic::BicStatistics;
use crate::phones::detector::{Boundary, BoundaryDetector};
use crate::phones::settings::Settings;

/// The window on either side is at most 300 ms long, which bounds the delay and the memory.
const MAX_WINDOW_SAMPLES: u64 = 4800;

pub struct DistBic {
    first_stage: Svf,
    candidates: Vec<Boundary>,
    statistics: BicStatistics,
    max_window_blocks: u64,
    last_accepted_block: u64,
}

impl DistBic {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let statistics = BicStatistics::new(settings)?;
        Ok(Self {
            first_stage: Svf::new(settings)?,
            candidates: Vec::new(),
            max_window_blocks: statistics.count_blocks_in(MAX_WINDOW_SAMPLES).max(statistics.min_blocks),
            statistics,
            last_accepted_block: 0,
        })
    }
}

impl BoundaryDetector for DistBic {
    fn push(&mut self, samples: &[f32], is_last: bool, boundaries: &mut Vec<Boundary>) {
        self.first_stage.push(samples, is_last, &mut self.candidates);
        self.statistics.push(samples, is_last);
        let statistics = &self.statistics;
        let available_blocks = statistics.count_blocks_before(self.first_stage.finalized_position);
        let mut blocks = self.candidates.iter().map(|peak| statistics.find_nearest_block(peak.position)).peekable();
        let mut processed_count = 0;
        let mut first_pending_block = available_blocks;
        while let Some(block) = blocks.next() {
            let next_block = blocks.peek().copied().unwrap_or(u64::MAX);
            let end = next_block.min(block + self.max_window_blocks);
            if end > available_blocks && !is_last {
                first_pending_block = block.min(available_blocks);
                break;
            }
            let start = self.last_accepted_block.max(block.saturating_sub(self.max_window_blocks));
            if let Some(split) = statistics.verify_split(start..end.min(statistics.block_count()), block) {
                boundaries.push(statistics.create_boundary(&split));
                self.last_accepted_block = block;
            }
            processed_count += 1;
        }
        self.candidates.drain(..processed_count);
        self.statistics.remove_blocks_before(first_pending_block.saturating_sub(self.max_window_blocks));
        if is_last {
            self.statistics.restart();
            self.last_accepted_block = 0;
        }
    }

    fn delay_samples(&self) -> u64 {
        let window_samples = self.max_window_blocks * self.statistics.block_samples();
        self.first_stage.delay_samples() + window_samples + self.statistics.delay_samples()
    }
}
