//! The functions that take a complete signal or a complete list of segments.

use crate::audio::AudioArray;
use crate::options::{Options, convert_settings_error, parse_rate};
use crate::settings::{read_channel, read_feature_settings, read_phone_settings};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use speechseg_engine::cepstra::WholeSignalExtractor;
use speechseg_engine::input::Resampler;
use speechseg_engine::phones::{NucleusDetector, Segmenter};
use speechseg_engine::segments::{self, TimeMap};
use speechseg_engine::time::{duration_of, samples_in};
use std::num::NonZeroU64;

type Span = (u64, u64);
/// An interval's start, the strength of the boundary there, and its class.
type IntervalStart = (u64, Option<f32>, Option<&'static str>);

#[pyfunction]
pub fn compute_features<'py>(
    audio: &Bound<'py, PyAny>,
    sampling_rate: &Bound<'py, PyAny>,
    options: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let py = audio.py();
    let rate = parse_rate(sampling_rate)?;
    let options = Options::new(options)?;
    let settings = read_feature_settings(&options)?;
    let channel = read_channel(&options)?;
    options.finish()?;
    let array = AudioArray::new(audio)?;
    let audio = array.view();
    let values = py.detach(|| -> PyResult<_> {
        let mut extractor =
            WholeSignalExtractor::new(&settings, rate, audio.shape().0).map_err(convert_settings_error)?;
        audio.read_mono(rate, channel, extractor.batch_samples(), |samples| extractor.push(samples))?;
        Ok(extractor.finish())
    })?;
    let column_count = settings.columns() as usize;
    let row_count = values.len() / column_count;
    values.into_pyarray(py).reshape([row_count, column_count])
}

/// Returns the interval starts, the syllable nuclei if the method classifies, and the number of samples.
#[pyfunction]
pub fn segment_phones(
    audio: &Bound<PyAny>,
    sampling_rate: &Bound<PyAny>,
    options: &Bound<PyDict>,
) -> PyResult<(Vec<IntervalStart>, Option<Vec<u64>>, u64)> {
    let py = audio.py();
    let rate = parse_rate(sampling_rate)?;
    let options = Options::new(options)?;
    let settings = read_phone_settings(&options)?;
    let channel = read_channel(&options)?;
    options.finish()?;
    let array = AudioArray::new(audio)?;
    let audio = array.view();
    py.detach(|| {
        let mut segmenter = Segmenter::new(&settings, rate).map_err(convert_settings_error)?;
        audio.read_mono(rate, channel, 4 * segmenter.batch_samples(), |samples| segmenter.push(samples))?;
        segmenter.drain(0);
        let sample_count = segmenter.decided();
        let mut starts = Vec::new();
        let mut detector = NucleusDetector::default();
        for start in segmenter.take_interval_starts() {
            starts.push((start.position, start.strength, start.class.map(<&str>::from)));
            if let Some(class) = start.class {
                detector.start_interval(duration_of(start.position, rate), class);
            }
        }
        let nuclei = detector.finish(duration_of(sample_count, rate)).into_iter().map(|time| samples_in(time, rate));
        Ok((starts, settings.method.has_classes().then(|| nuclei.collect()), sample_count))
    })
}

/// Returns the downmix of `audio` at `sampling_rate`.
#[pyfunction]
pub fn resample<'py>(
    audio: &Bound<'py, PyAny>,
    input_rate: &Bound<'py, PyAny>,
    sampling_rate: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let py = audio.py();
    let input_rate = parse_rate(input_rate)?;
    let mut resampler = Resampler::with_long_filter(input_rate, parse_rate(sampling_rate)?);
    let array = AudioArray::new(audio)?;
    let audio = array.view();
    let mut output = Vec::new();
    py.detach(|| audio.read_mono(input_rate, None, 8192, |samples| output.extend_from_slice(resampler.push(samples))))?;
    output.extend_from_slice(resampler.finish());
    Ok(output.into_pyarray(py))
}

/// Returns each chunk's segments.
#[pyfunction]
pub fn pack_segments(segments: Vec<Span>, max_length: NonZeroU64) -> Vec<Vec<Span>> {
    let chunks = segments::pack_segments(segments.into_iter().map(|(start, end)| start..end), max_length.get());
    let get_spans =
        |chunk: &TimeMap| chunk.entries().iter().map(|entry| (entry.original.start, entry.original.end)).collect();
    chunks.iter().map(get_spans).collect()
}

/// Maps a position in the concatenation of `segments` to the original signal.
#[pyfunction]
pub fn map_to_original(segments: Vec<Span>, position: u64, is_end: bool) -> u64 {
    let map: TimeMap = segments.into_iter().map(|(start, end)| start..end).collect();
    if is_end { map.to_original_end(position) } else { map.to_original(position) }
}
