//! Segmentation by maximum margin clustering (Scharenborg, Wan and Ernestus, section III). A window slides over the
//! frames, and at each position its frames are divided into two clusters.

use crate::cepstra::{self, Cepstra, Energy};
use crate::dsp::simd::{Block, vectorized};
use crate::error::SettingsError;
use crate::phones::auditory::RATE;
use crate::phones::detector::{Boundary, BoundaryDetector};
use crate::phones::frame_grid::FrameGrid;
use crate::phones::margin::{Matrix, WINDOW_FRAMES, cluster_frames};
use crate::phones::peaks::{BoundaryMerger, PeakPicker, convert_to_strength};
use crate::phones::settings::{Settings, add_stage_prefix};
use fearless_simd::{f32x16, prelude::*};

/// The 4 × 3 mask: the labels of the middle four frames in three successive windows, as a boundary passes through
/// them. The newest frame is the highest bit.
const MASK: [u32; 3] = [0b1000, 0b1100, 0b1110];
const NEWEST: usize = WINDOW_FRAMES - 1;

pub struct Mmc {
    cepstra: Cepstra,
    /// The positions of the windows.
    grid: FrameGrid,
    window: Box<ClusterWindow>,
    picker: PeakPicker,
    merger: BoundaryMerger,
}

#[derive(Default)]
struct ClusterWindow {
    frame_count: u64,
    rows: [Block; WINDOW_FRAMES],
    squared_distances: Matrix,
    /// The labels of the middle four frames in the latest windows, with the oldest of the four labeled 0.
    middle_labels: [u32; 3],
}

impl Mmc {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        // The paper adds deltas and normalizes every column. That gives the noisy columns too much weight, and lowers
        // the R-value by over 0.1.
        let features = cepstra::Settings { energy: Energy::Log, ..settings.first.to_cepstra_settings() };
        let cepstra = Cepstra::new(&features, RATE).map_err(|error| add_stage_prefix(error, "first"))?;
        let frames = FrameGrid::from_cepstra(&cepstra);
        let grid = FrameGrid { length: frames.length + NEWEST as u64 * frames.hop, ..frames };
        Ok(Self {
            cepstra,
            grid,
            window: Box::default(),
            picker: PeakPicker::new(grid, settings.alpha * settings.threshold_scale().powi(2)),
            merger: BoundaryMerger::new(settings.min_samples()),
        })
    }
}

impl ClusterWindow {
    /// Advances by one frame. Once the window is full, returns the distance between the means of its two clusters.
    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, row: &[f32]) -> Option<f32> {
        self.shift_in_row(simd, row);
        if self.frame_count < WINDOW_FRAMES as u64 {
            return None;
        }
        let labels = cluster_frames(simd, &self.squared_distances);
        let middle = labels >> (WINDOW_FRAMES / 2 - 2);
        let canonical_middle = if middle & 1 == 1 { !middle } else { middle };
        self.middle_labels = [self.middle_labels[1], self.middle_labels[2], canonical_middle & 0b1111];
        let weights = [-1.0 / (WINDOW_FRAMES as u32 - labels.count_ones()) as f32, 1.0 / labels.count_ones() as f32];
        let mut difference = f32x16::splat(simd, 0.0);
        for (i, row) in self.rows.iter().enumerate() {
            difference = row.load(simd).mul_add(weights[(labels >> i & 1) as usize], difference);
        }
        Some((difference * difference).reduce_sum().sqrt())
    }

    /// Replaces the oldest frame by `row`, and updates the distances.
    #[inline(always)]
    fn shift_in_row<S: Simd>(&mut self, simd: S, row: &[f32]) {
        self.rows.copy_within(1.., 0);
        self.rows[NEWEST].0[..row.len()].copy_from_slice(row);
        let mut newest_distances = [0.0; _];
        for (i, distance) in newest_distances[..NEWEST].iter_mut().enumerate() {
            let difference = self.rows[i].load(simd) - self.rows[NEWEST].load(simd);
            *distance = (difference * difference).reduce_sum();
            let mut shifted = [0.0; _];
            shifted[..NEWEST].copy_from_slice(&self.squared_distances[i + 1][1..WINDOW_FRAMES]);
            shifted[NEWEST] = *distance;
            self.squared_distances[i] = shifted;
        }
        self.squared_distances[NEWEST] = newest_distances;
        self.frame_count += 1;
    }
}

impl BoundaryDetector for Mmc {
    fn push(&mut self, samples: &[f32], is_last: bool, boundaries: &mut Vec<Boundary>) {
        let column_count = self.cepstra.columns();
        for row in self.cepstra.advance(samples, is_last).chunks_exact(column_count) {
            let Some(distance) = vectorized!(simd => self.window.push(simd, row)) else { continue };
            if let Some(peak) = self.picker.push(distance) {
                self.merger.add(Boundary { strength: convert_to_strength(peak.strength), ..peak });
            }
            if self.window.middle_labels == MASK {
                let position = self.grid.center(self.window.frame_count - WINDOW_FRAMES as u64 - 1);
                self.merger.add(Boundary { position, strength: convert_to_strength(distance) });
            }
        }
        self.merger.emit_final(if is_last { u64::MAX } else { self.picker.finalized_position() }, boundaries);
        if is_last {
            self.picker.restart();
            self.window.frame_count = 0;
            self.window.middle_labels = [0; 3];
        }
    }

    fn delay_samples(&self) -> u64 {
        self.grid.delay_samples(0) + self.picker.delay_samples() + self.merger.min_distance
    }
}
