//! The streaming feature extractor.

use super::log_bands::LogBands;
use super::postprocessor::Postprocessor;
use super::row_spec::{RowSpec, design_stages};
use super::settings::Settings;
use super::whole_signal::ClampSpec;
use crate::dsp::simd::LANES;
use crate::error::SettingsError;
use crate::input::sanitize_samples;
use crate::time::{duration_of, rescale};
use std::time::Duration;

/// Converts samples to rows of features: the energy, the coefficients or bands, their deltas, and their second deltas.
///
/// Row `k` belongs to the sample [`Self::row_offset`]`(k)`, where its frame starts or, in librosa's and Whisper's
/// conventions, is centered.
pub struct Cepstra {
    rate: u32,
    spec: RowSpec,
    log_bands: LogBands,
    postprocessor: Postprocessor,
    frame_samples: usize,
    delay_samples: usize,
    /// With a clamp: the unclamped rows of the last result, then those of the rows that await their deltas.
    unclamped_rows: Vec<f32>,
    returned_unclamped_length: usize,
}

impl Cepstra {
    /// Creates an extractor for audio at `rate` Hz.
    pub fn new(settings: &Settings, rate: u32) -> Result<Self, SettingsError> {
        let (design, spec) = design_stages(settings, rate)?;
        let postprocessor = Postprocessor::new(&spec);
        let frame_length = design.bands.window.len();
        // A reflection needs one sample more than its length.
        let frame_delay = frame_length - design.padding.before + usize::from(design.padding.is_reflected);
        let analysis_delay = (frame_delay + postprocessor.look_ahead_rows() * design.bands.hop) as u64;
        let delay_samples = (analysis_delay * u64::from(rate)).div_ceil(spec.analysis_rate.into()) as usize;
        let log_bands = LogBands::new(design, rate);
        Ok(Self {
            rate,
            spec,
            frame_samples: rescale(frame_length as u64, spec.analysis_rate, rate) as usize,
            delay_samples: delay_samples + log_bands.resampling_delay_samples(),
            log_bands,
            postprocessor,
            unclamped_rows: Vec::new(),
            returned_unclamped_length: 0,
        })
    }

    /// The number of values in a row.
    pub fn columns(&self) -> usize {
        self.postprocessor.column_count
    }

    /// The number of input samples in a frame.
    pub fn frame_samples(&self) -> usize {
        self.frame_samples
    }

    /// The number of input samples between frames. In Whisper's convention it may be rounded: see [`Self::row_offset`].
    pub fn hop_samples(&self) -> usize {
        rescale(self.spec.hop.into(), self.spec.analysis_rate, self.rate).max(1) as usize
    }

    /// The time between frames, rounded down to a nanosecond.
    pub fn frame_step(&self) -> Duration {
        duration_of(self.spec.hop.into(), self.spec.analysis_rate)
    }

    /// The input sample that a row belongs to. Both count from the start or from the last [`Self::finish`].
    pub fn row_offset(&self, row_index: u64) -> u64 {
        (u128::from(row_index) * self.scaled_hop() / u128::from(self.spec.analysis_rate)) as u64
    }

    /// The number of rows whose [`Self::row_offset`] is less than `sample_offset`.
    pub fn count_rows_before(&self, sample_offset: u64) -> u64 {
        (u128::from(sample_offset) * u128::from(self.spec.analysis_rate)).div_ceil(self.scaled_hop()) as u64
    }

    /// The hop in input samples, times the analysis rate.
    fn scaled_hop(&self) -> u128 {
        u128::from(self.spec.hop) * u128::from(self.rate)
    }

    /// The maximum number of samples that must follow a row's own sample before the row is returned.
    pub fn delay_samples(&self) -> usize {
        self.delay_samples
    }

    /// Pushes of a multiple of this many samples are the fastest.
    pub fn batch_samples(&self) -> usize {
        LANES * self.hop_samples()
    }

    /// `Some` if the returned rows are provisional, because the convention clamps against the maximum of the whole
    /// signal. [`WholeSignalClamp`](super::WholeSignalClamp) computes the exact rows from [`Self::unclamped_rows`].
    pub fn clamp_spec(&self) -> Option<ClampSpec> {
        self.spec.dynamic_range().map(|_| ClampSpec(self.spec))
    }

    /// One row of [`ClampSpec::unclamped_columns`] values for each row that the last [`Self::push`] or
    /// [`Self::finish`] returned. Empty if [`Self::clamp_spec`] is `None`.
    pub fn unclamped_rows(&self) -> &[f32] {
        &self.unclamped_rows[..self.returned_unclamped_length]
    }

    /// Adds samples, and returns the rows that they complete.
    pub fn push(&mut self, samples: &[f32]) -> &[f32] {
        self.advance(&sanitize_samples(samples), false)
    }

    /// Returns the remaining rows. The next push starts a new frame, but the statistics of the normalization and the
    /// clamp are kept.
    pub fn finish(&mut self) -> &[f32] {
        self.advance(&[], true)
    }

    /// [`Self::push`] for sanitized samples, followed by [`Self::finish`] if `is_last`.
    pub(crate) fn advance(&mut self, samples: &[f32], is_last: bool) -> &[f32] {
        let stride = self.log_bands.row_stride;
        let log_bands = self.log_bands.push(samples, is_last);
        if self.spec.dynamic_range().is_none() {
            return self.postprocessor.push(log_bands, stride, is_last);
        }
        let unclamped_columns = self.spec.input_columns();
        self.unclamped_rows.drain(..self.returned_unclamped_length);
        for row in log_bands.chunks_exact(stride) {
            self.unclamped_rows.extend_from_slice(&row[..unclamped_columns]);
        }
        let column_count = self.postprocessor.column_count;
        let rows = self.postprocessor.push(log_bands, stride, is_last);
        self.returned_unclamped_length = rows.len() / column_count * unclamped_columns;
        rows
    }
}
