//! Segmentation by divide and conquer (Winebarger, section 6).

use super::chunked::ChunkedDetector;
use super::svf::Svf;
use crate::error::SettingsError;
use crate::phones::bic::{BicStatistics, Split};
use crate::phones::detector::Boundary;
use crate::phones::settings::Settings;
use std::ops::Range;

/// Where a window is divided.
struct Division {
    block: u64,
    /// The split at `block`, if it needs no further verification.
    verified_split: Option<Split>,
}

/// DACDec2 divides where ΔBIC is greatest, and accepts the division at once if ΔBIC is positive.
pub fn new_dacdec2(settings: &Settings) -> Result<ChunkedDetector, SettingsError> {
    ChunkedDetector::new(settings, None, |statistics, chunk, _, splits| {
        let select_division = |window| {
            let split = statistics.find_best_split(window)?;
            Some(Division { block: split.block, verified_split: split.is_boundary().then_some(split) })
        };
        divide_and_combine(statistics, chunk, &select_division, splits);
    })
}

/// DACDec3 divides at the first stage's highest peak, and verifies every division.
pub fn new_dacdec3(settings: &Settings) -> Result<ChunkedDetector, SettingsError> {
    ChunkedDetector::new(settings, Some(Svf::new(settings)?), |statistics, chunk, candidates, splits| {
        let get_block = |candidate: &Boundary| statistics.find_nearest_block(candidate.position);
        let select_division = |window: Range<u64>| {
            let first = candidates.partition_point(|peak| get_block(peak) < window.start + statistics.min_blocks);
            let peaks =
                candidates[first..].iter().take_while(|peak| get_block(peak) + statistics.min_blocks <= window.end);
            let highest_peak = peaks.max_by(|a, b| a.strength.total_cmp(&b.strength))?;
            Some(Division { block: get_block(highest_peak), verified_split: None })
        };
        divide_and_combine(statistics, chunk, &select_division, splits);
    })
}

/// Divides `window` recursively, and appends the accepted splits. Each division is verified between the nearest
/// splits that were accepted in its two parts.
fn divide_and_combine(
    statistics: &BicStatistics,
    window: Range<u64>,
    select_division: &impl Fn(Range<u64>) -> Option<Division>,
    splits: &mut Vec<Split>,
) {
    let Some(Division { block, verified_split }) = select_division(window.clone()) else { return };
    let left_index = splits.len();
    divide_and_combine(statistics, window.start..block, select_division, splits);
    let right_index = splits.len();
    divide_and_combine(statistics, block..window.end, select_division, splits);
    let start = splits[left_index..right_index].last().map_or(window.start, |split| split.block);
    let end = splits.get(right_index).map_or(window.end, |split| split.block);
    if let Some(split) = verified_split.or_else(|| statistics.verify_split(start..end, block)) {
        splits.insert(right_index, split);
    }
}
