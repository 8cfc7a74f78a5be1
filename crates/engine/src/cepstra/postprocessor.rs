//! The second stage of feature extraction: clamping, projection, deltas and normalization.

use super::deltas::Deltas;
use super::projection::Projection;
use super::row_spec::RowSpec;
use crate::dsp::RunningMoments;
use crate::dsp::simd::{find_max, vectorized};

const NORMALIZATION_SECONDS: f64 = 6.0;
/// Prevents a division by zero when a constant column is normalized.
const MIN_DEVIATION: f32 = 1e-3;

pub struct Postprocessor {
    band_count: usize,
    dynamic_range: Option<f32>,
    /// The maximum log band energy so far.
    peak: f32,
    projection: Projection,
    deltas: Option<Deltas>,
    /// One for each column, or none without normalization.
    moments: Vec<RunningMoments>,
    pub column_count: usize,
    static_rows: Vec<f32>,
    rows: Vec<f32>,
}

impl Postprocessor {
    pub fn new(spec: &RowSpec) -> Self {
        let projection = Projection::new(spec);
        let order_count = spec.deltas as usize;
        let static_count = projection.column_count();
        let column_count = static_count * (1 + order_count);
        let moments = RunningMoments::new(NORMALIZATION_SECONDS * f64::from(spec.analysis_rate) / f64::from(spec.hop));
        let create_deltas = || Deltas::new(spec.delta_method, order_count, spec.delta_window as usize, static_count);
        Self {
            band_count: spec.filters as usize,
            dynamic_range: spec.dynamic_range(),
            peak: f32::MIN,
            projection,
            deltas: (order_count > 0).then(create_deltas),
            moments: vec![moments; if spec.normalize { column_count } else { 0 }],
            column_count,
            static_rows: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// The maximum number of rows that must follow a row before it is returned.
    pub fn look_ahead_rows(&self) -> usize {
        self.deltas.as_ref().map_or(0, Deltas::look_ahead_rows)
    }

    /// Includes `log_bands`, whose rows start every `stride` values, in the maximum that rows are clamped against.
    pub fn update_peak(&mut self, log_bands: &[f32], stride: usize) {
        vectorized!(simd => for row in log_bands.chunks_exact(stride) {
            self.peak = find_max(simd, &row[..self.band_count], self.peak);
        });
    }

    /// Clamps `log_bands` in place, and returns the feature rows that they complete. If `is_last`, the signal ends.
    pub fn push(&mut self, log_bands: &mut [f32], stride: usize, is_last: bool) -> &[f32] {
        if let Some(dynamic_range) = self.dynamic_range {
            vectorized!(simd => for row in log_bands.chunks_exact_mut(stride) {
                let bands = &mut row[..self.band_count];
                self.peak = find_max(simd, bands, self.peak);
                let floor = self.peak - dynamic_range;
                for band in bands {
                    *band = band.max(floor);
                }
            });
        }
        if let Some(deltas) = &mut self.deltas {
            self.projection.apply(log_bands, stride, &mut self.static_rows);
            self.rows.clear();
            deltas.push(&self.static_rows, is_last, &mut self.rows);
        } else {
            self.projection.apply(log_bands, stride, &mut self.rows);
        }
        for row in self.rows.chunks_exact_mut(self.column_count) {
            for (value, moments) in row.iter_mut().zip(&mut self.moments) {
                moments.add(*value);
                *value = (*value - moments.mean()) / moments.deviation().max(MIN_DEVIATION);
            }
        }
        &self.rows
    }
}
