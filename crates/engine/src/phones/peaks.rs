//! Picks the peaks of a curve, and merges boundaries that are too close.

use super::detector::Boundary;
use super::frame_grid::FrameGrid;
use crate::dsp::RunningMoments;

/// The span of the curve's running standard deviation: four seconds.
const DEVIATION_SPAN_SAMPLES: f64 = 64_000.0;
/// A peak is discarded if the curve takes longer than this to fall from it: 60 ms.
const PEAK_TIMEOUT_SAMPLES: u64 = 960;
/// Excludes the rounding errors of a flat curve.
const MIN_PROMINENCE: f32 = 1e-4;

/// A peak exceeds the minima between it and the adjacent peaks by more than α·σ, where σ is the curve's standard
/// deviation.
pub struct PeakPicker {
    grid: FrameGrid,
    alpha: f32,
    running_moments: RunningMoments,
    frame_index: u64,
    /// The minimum since the last peak.
    trough: f32,
    /// The maximum since `trough`, with the curve's value as its strength.
    peak_candidate: Boundary,
}

impl PeakPicker {
    const NO_CANDIDATE: Boundary = Boundary { position: 0, strength: 0.0 };

    pub fn new(grid: FrameGrid, alpha: f64) -> Self {
        Self {
            grid,
            alpha: alpha as f32,
            running_moments: RunningMoments::new(DEVIATION_SPAN_SAMPLES / grid.hop as f64),
            frame_index: 0,
            trough: f32::MAX,
            peak_candidate: Self::NO_CANDIDATE,
        }
    }

    /// Adds the next value. Returns the peak that it confirms, if any, with the curve's value as its strength.
    pub fn push(&mut self, value: f32) -> Option<Boundary> {
        let current = Boundary { position: self.grid.center(self.frame_index), strength: value };
        self.frame_index += 1;
        self.running_moments.add(value);
        let candidate = self.peak_candidate;
        let prominence = (self.alpha * self.running_moments.deviation()).max(MIN_PROMINENCE);
        let is_confirmed = candidate.strength - self.trough > prominence && candidate.strength - value > prominence;
        let has_timed_out = value <= candidate.strength && current.position - candidate.position > PEAK_TIMEOUT_SAMPLES;
        if is_confirmed || has_timed_out || value < self.trough {
            self.trough = value;
            self.peak_candidate = current;
        } else if value > candidate.strength {
            self.peak_candidate = current;
        }
        is_confirmed.then_some(candidate)
    }

    /// No future peak lies before this position.
    pub fn finalized_position(&self) -> u64 {
        self.peak_candidate.position
    }

    /// The maximum by which [`Self::finalized_position`] lags the curve.
    pub fn delay_samples(&self) -> u64 {
        PEAK_TIMEOUT_SAMPLES + 2 * self.grid.hop
    }

    /// Starts another run, and keeps the standard deviation.
    pub fn restart(&mut self) {
        self.frame_index = 0;
        self.trough = f32::MAX;
        self.peak_candidate = Self::NO_CANDIDATE;
    }
}

/// Replaces adjacent boundaries that are less than `min_distance` apart by their mean, from left to right.
pub struct BoundaryMerger {
    pub min_distance: u64,
    pending: Vec<Boundary>,
}

impl BoundaryMerger {
    pub fn new(min_distance: u64) -> Self {
        Self { min_distance, pending: Vec::new() }
    }

    /// Adds a boundary. The order is arbitrary.
    pub fn add(&mut self, boundary: Boundary) {
        let get_key = |boundary: &Boundary| (boundary.position, boundary.strength);
        let index = self.pending.partition_point(|other| get_key(other) <= get_key(&boundary));
        self.pending.insert(index, boundary);
    }

    /// Appends the final boundaries to `merged`, given that all boundaries before `input_position` have been added.
    /// Returns the position before which no future boundary lies.
    pub fn emit_final(&mut self, input_position: u64, merged: &mut Vec<Boundary>) -> u64 {
        let mut processed_count = 0;
        while let Some(&first) = self.pending.get(processed_count)
            && first.position + self.min_distance <= input_position
        {
            processed_count += 1;
            match self.pending.get_mut(processed_count) {
                Some(next) if next.position - first.position < self.min_distance => {
                    next.position = next.position.midpoint(first.position);
                    next.strength = next.strength.midpoint(first.strength);
                }
                _ => merged.push(first),
            }
        }
        self.pending.drain(..processed_count);
        self.pending.first().map_or(input_position, |first| first.position.min(input_position))
    }
}

/// Maps a curve's value monotonically to a strength from 0 to 1.
pub fn convert_to_strength(value: f32) -> f32 {
    value / (1.0 + value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::generate_noise;

    fn pick_peaks(curve: &[f32], alpha: f64) -> Vec<u64> {
        let mut picker = PeakPicker::new(FrameGrid { length: 0, hop: 1 }, alpha);
        curve.iter().filter_map(|&value| picker.push(value)).map(|peak| peak.position).collect()
    }

    #[test]
    fn zero_alpha_gives_the_local_maxima() {
        let curve = generate_noise(1, 500, 100.0);
        let maxima = (1..499).filter(|&i| curve[i] > curve[i - 1].max(curve[i + 1]));
        assert_eq!(pick_peaks(&curve, 0.0), Vec::from_iter(maxima.map(|i| i as u64)));
    }

    #[test]
    fn maxima_with_low_prominence_are_ignored() {
        assert_eq!(pick_peaks(&[0.0, 9.0, 0.0, 1.0, 0.5, 8.0, 7.5, 9.0, 0.0], 0.5), [1, 7]);
    }

    #[test]
    fn close_boundaries_merge_into_their_mean() {
        let mut merger = BoundaryMerger::new(10);
        for (position, strength) in [(106, 1.0), (100, 0.5), (120, 0.2)] {
            merger.add(Boundary { position, strength });
        }
        let mut merged = Vec::new();
        assert_eq!(merger.emit_final(125, &mut merged), 120);
        assert_eq!(merged, [Boundary { position: 103, strength: 0.75 }]);
    }
}
