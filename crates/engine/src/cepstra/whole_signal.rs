//! Exact features for the conventions that clamp against the maximum of the whole signal.

use super::log_bands::LogBands;
use super::postprocessor::Postprocessor;
use super::row_spec::{RowSpec, design_stages};
use super::settings::{Convention, DeltaMethod, Energy, Output, Settings};
use crate::dsp::simd::LANES;
use crate::error::SettingsError;
use crate::input::sanitize_samples;
use strum::VariantArray;

/// The number of frames that are processed at once, so that the intermediate results stay in the cache.
const BATCH_FRAMES: usize = 2 * LANES;

/// The settings that [`WholeSignalClamp`] needs, from [`Cepstra::clamp_spec`](super::Cepstra::clamp_spec).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClampSpec(pub(super) RowSpec);

impl ClampSpec {
    /// The number of values in an unclamped row.
    pub fn unclamped_columns(&self) -> usize {
        self.0.input_columns()
    }

    /// Serializes the settings, for transport with the rows.
    pub fn to_bytes(&self) -> Vec<u8> {
        let spec = self.0;
        let words = [
            spec.convention as u32,
            spec.output as u32,
            spec.energy as u32,
            spec.delta_method as u32,
            spec.filters,
            spec.coefficients,
            spec.deltas,
            spec.delta_window,
            spec.normalize.into(),
            spec.analysis_rate,
            spec.hop,
        ];
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// The inverse of [`Self::to_bytes`]. Returns `None` if `bytes` does not hold valid settings.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        let spec = RowSpec {
            convention: *Convention::VARIANTS.get(words.next()? as usize)?,
            output: *Output::VARIANTS.get(words.next()? as usize)?,
            energy: *Energy::VARIANTS.get(words.next()? as usize)?,
            delta_method: *DeltaMethod::VARIANTS.get(words.next()? as usize)?,
            filters: words.next()?,
            coefficients: words.next()?,
            deltas: words.next()?,
            delta_window: words.next()?,
            normalize: words.next()? != 0,
            analysis_rate: words.next()?,
            hop: words.next()?,
        };
        spec.validate().is_ok().then_some(Self(spec))
    }
}

/// Computes the exact rows from [`Cepstra::unclamped_rows`](super::Cepstra::unclamped_rows) in two passes: first
/// [`Self::measure`] all rows, then [`Self::push`] them again. Its memory is bounded, so the rows may be on disk.
pub struct WholeSignalClamp {
    postprocessor: Postprocessor,
    unclamped_columns: usize,
    scratch: Vec<f32>,
}

impl WholeSignalClamp {
    /// Creates a clamp that has measured nothing.
    pub fn new(spec: ClampSpec) -> Self {
        let postprocessor = Postprocessor::new(&spec.0);
        Self { postprocessor, unclamped_columns: spec.unclamped_columns(), scratch: Vec::new() }
    }

    /// The first pass: includes complete rows in the maximum.
    pub fn measure(&mut self, unclamped_rows: &[f32]) {
        self.postprocessor.update_peak(unclamped_rows, self.unclamped_columns);
    }

    /// The second pass: adds complete rows, and returns the exact rows that they complete.
    pub fn push(&mut self, unclamped_rows: &[f32]) -> &[f32] {
        self.scratch.clear();
        self.scratch.extend_from_slice(unclamped_rows);
        self.postprocessor.push(&mut self.scratch, self.unclamped_columns, false)
    }

    /// Returns the remaining rows. Call it wherever [`Cepstra::finish`](super::Cepstra::finish) was called.
    pub fn finish(&mut self) -> &[f32] {
        self.postprocessor.push(&mut [], self.unclamped_columns, true)
    }
}

/// Collects the exact features of a whole signal in memory, from samples that arrive in pieces.
pub struct WholeSignalExtractor {
    spec: RowSpec,
    log_bands: LogBands,
    postprocessor: Postprocessor,
    batch_samples: usize,
    /// With a clamp, the unclamped rows. Otherwise the final rows.
    rows: Vec<f32>,
}

impl WholeSignalExtractor {
    /// Creates an extractor for audio at `rate` Hz. `expected_sample_count` only sizes the allocation.
    pub fn new(settings: &Settings, rate: u32, expected_sample_count: usize) -> Result<Self, SettingsError> {
        let (design, spec) = design_stages(settings, rate)?;
        let postprocessor = Postprocessor::new(&spec);
        let hop_samples = f64::from(spec.hop) * f64::from(rate) / f64::from(spec.analysis_rate);
        let row_count = (expected_sample_count as f64 / hop_samples) as usize + 2;
        let columns = if spec.dynamic_range().is_some() { spec.input_columns() } else { postprocessor.column_count };
        Ok(Self {
            spec,
            log_bands: LogBands::new(design, rate),
            postprocessor,
            batch_samples: BATCH_FRAMES * hop_samples.ceil() as usize,
            rows: Vec::with_capacity(row_count * columns),
        })
    }

    /// Pushes of a multiple of this many samples are the fastest.
    pub fn batch_samples(&self) -> usize {
        self.batch_samples
    }

    /// Adds samples.
    pub fn push(&mut self, samples: &[f32]) {
        for batch in samples.chunks(self.batch_samples) {
            self.process(&sanitize_samples(batch), false);
        }
    }

    /// Ends the signal, and returns all rows, each of [`Settings::columns`] values.
    pub fn finish(mut self) -> Vec<f32> {
        self.process(&[], true);
        if self.spec.dynamic_range().is_none() {
            return self.rows;
        }
        let Self { spec, mut postprocessor, mut rows, .. } = self;
        let stride = spec.input_columns();
        // The results overwrite the unclamped rows. If they are wider, those first move to the end of the buffer.
        let input_length = rows.len();
        let output_length = input_length / stride * postprocessor.column_count;
        let input_start = output_length.saturating_sub(input_length);
        if input_start > 0 {
            rows.resize(output_length, 0.0);
            rows.copy_within(..input_length, input_start);
        }
        let mut written_length = 0;
        for start in (input_start..rows.len()).step_by(BATCH_FRAMES * stride) {
            let end = rows.len().min(start + BATCH_FRAMES * stride);
            let is_last = end == rows.len();
            let results = postprocessor.push(&mut rows[start..end], stride, is_last);
            rows[written_length..][..results.len()].copy_from_slice(results);
            written_length += results.len();
        }
        if output_length < input_length {
            rows.truncate(output_length);
            rows.shrink_to_fit();
        }
        rows
    }

    fn process(&mut self, samples: &[f32], is_last: bool) {
        let stride = self.log_bands.row_stride;
        let log_bands = self.log_bands.push(samples, is_last);
        if self.spec.dynamic_range().is_some() {
            self.postprocessor.update_peak(log_bands, stride);
            for row in log_bands.chunks_exact(stride) {
                self.rows.extend_from_slice(&row[..self.spec.input_columns()]);
            }
        } else {
            self.rows.extend_from_slice(self.postprocessor.push(log_bands, stride, is_last));
        }
    }
}

/// Returns the exact features of a whole signal at `rate` Hz, as rows of [`Settings::columns`] values.
pub fn compute_features(settings: &Settings, rate: u32, samples: &[f32]) -> Result<Vec<f32>, SettingsError> {
    let mut extractor = WholeSignalExtractor::new(settings, rate, samples.len())?;
    extractor.push(samples);
    Ok(extractor.finish())
}
