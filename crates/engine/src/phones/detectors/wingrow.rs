//! Segmentation by growing windows (Winebarger, section 5).

use super::chunked::ChunkedDetector;
use crate::error::SettingsError;
use crate::phones::bic::{BicStatistics, Split};
use crate::phones::detector::Boundary;
use crate::phones::settings::Settings;
use std::ops::Range;

/// A window starts at 100 ms, grows by 20 ms, and slides once it has reached 300 ms.
const INITIAL_WINDOW_SAMPLES: u64 = 1600;
const GROWTH_SAMPLES: u64 = 320;
const MAX_WINDOW_SAMPLES: u64 = 4800;

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

pub fn new_wingrow(settings: &Settings) -> Result<ChunkedDetector, SettingsError> {
    ChunkedDetector::new(settings, None, search_both_directions)
}

/// The detection of a boundary depends on the previous one, so the chunk is searched from both ends. Of two splits
/// that are too close, the more confident one is kept.
fn search_both_directions(statistics: &BicStatistics, chunk: Range<u64>, _: &[Boundary], splits: &mut Vec<Split>) {
    search_chunk(statistics, chunk.clone(), Direction::Forward, splits);
    search_chunk(statistics, chunk, Direction::Backward, splits);
    splits.sort_by_key(|split| split.block);
    splits.dedup_by(|later, earlier| {
        let is_too_close = later.block - earlier.block < statistics.min_blocks;
        if is_too_close && later.confidence() > earlier.confidence() {
            *earlier = *later;
        }
        is_too_close
    });
}

fn search_chunk(statistics: &BicStatistics, chunk: Range<u64>, direction: Direction, splits: &mut Vec<Split>) {
    let initial_length = statistics.count_blocks_in(INITIAL_WINDOW_SAMPLES);
    let growth = statistics.count_blocks_in(GROWTH_SAMPLES);
    let max_length = statistics.count_blocks_in(MAX_WINDOW_SAMPLES).max(4 * statistics.min_blocks);
    let chunk_length = chunk.end - chunk.start;
    // The window's edges, as distances from the end of the chunk at which the search starts.
    let mut near = 0;
    let mut far = initial_length.min(chunk_length);
    loop {
        let window = match direction {
            Direction::Forward => chunk.start + near..chunk.start + far,
            Direction::Backward => chunk.end - far..chunk.end - near,
        };
        if let Some(split) = statistics.find_best_split(window).filter(Split::is_boundary) {
            splits.push(split);
            near = match direction {
                Direction::Forward => split.block - chunk.start,
                Direction::Backward => chunk.end - split.block,
            };
            far = (near + initial_length).min(chunk_length);
        } else if far < chunk_length {
            far = (far + growth).min(chunk_length);
            near = near.max(far.saturating_sub(max_length));
        } else {
            return;
        }
    }
}
