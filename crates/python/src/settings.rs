//! The engine's settings from keyword arguments, which have the names and ranges of the elements' properties.

use crate::options::Options;
use pyo3::prelude::*;
use speechseg_engine::{SAMPLE_RATES, cepstra, phones, vad};
use std::time::Duration;

const MAX_PAUSE_MS: f64 = 60_000.0;

/// Reads the index of the only channel to analyze.
pub fn read_channel(options: &Options) -> PyResult<Option<usize>> {
    Ok(options.take_integer("channel", 0..=u16::MAX.into())?.map(|channel| channel as usize))
}

pub fn read_vad_settings(options: &Options) -> PyResult<vad::Settings> {
    let mut method = vad::Method::default();
    options.read_enum("method", &mut method)?;
    let mut settings = vad::Settings::of(method);
    options.read_float("threshold", 0.0..=1.0, &mut settings.threshold)?;
    options.read_milliseconds("min_speech_duration_ms", 0.0..=MAX_PAUSE_MS, &mut settings.min_speech)?;
    options.read_milliseconds("min_silence_duration_ms", 0.0..=MAX_PAUSE_MS, &mut settings.min_silence)?;
    if let Some(milliseconds) = options.take_float("speech_pad_ms", 0.0..=MAX_PAUSE_MS)? {
        settings.pre_roll = Duration::from_secs_f64(milliseconds / 1000.0);
        settings.post_roll = settings.pre_roll;
    }
    options.read_milliseconds("pre_roll_ms", 0.0..=MAX_PAUSE_MS, &mut settings.pre_roll)?;
    options.read_milliseconds("post_roll_ms", 0.0..=MAX_PAUSE_MS, &mut settings.post_roll)?;
    // Silero's default is infinity. Anything longer than a year sets no limit either.
    let max_seconds = options.take_float("max_speech_duration_s", 0.0..=f64::INFINITY)?;
    settings.max_speech = Duration::from_secs_f64(max_seconds.filter(|&seconds| seconds < 3.2e7).unwrap_or(0.0));
    Ok(settings)
}

pub fn read_phone_settings(options: &Options) -> PyResult<phones::Settings> {
    let mut method = phones::Method::default();
    options.read_enum("method", &mut method)?;
    let mut settings = phones::Settings::of(method);
    options.read_enum("curve", &mut settings.curve)?;
    options.read_float("sensitivity", 0.0..=1.0, &mut settings.sensitivity)?;
    options.read_float("alpha", 0.0..=10.0, &mut settings.alpha)?;
    options.read_float("lambda_", 0.0..=100.0, &mut settings.lambda)?;
    options.read_milliseconds("min_duration_ms", 0.0..=500.0, &mut settings.min_duration)?;
    options.read_bool("split_stops", &mut settings.split_stops)?;
    for (prefix, stage) in [("first", &mut settings.first), ("second", &mut settings.second)] {
        options.read_enum(&format!("{prefix}_filterbank"), &mut stage.filterbank)?;
        options.read_milliseconds(&format!("{prefix}_frame_length_ms"), 1.0..=100.0, &mut stage.frame_length)?;
        options.read_milliseconds(&format!("{prefix}_frame_step_ms"), 0.0..=100.0, &mut stage.frame_step)?;
    }
    Ok(settings)
}

pub fn read_feature_settings(options: &Options) -> PyResult<cepstra::Settings> {
    let mut convention = cepstra::Convention::default();
    options.read_enum("convention", &mut convention)?;
    let mut output = cepstra::Settings::of(convention).output;
    options.read_enum("output", &mut output)?;
    let mut settings = cepstra::Settings::of_output(convention, output);
    let frequencies = 0.0..=f64::from(SAMPLE_RATES.end() / 2);
    options.read_enum("filterbank", &mut settings.filterbank)?;
    options.read_float("e_factor", 0.1..=20.0, &mut settings.e_factor)?;
    options.read_integer("filters", 1..=512, &mut settings.filters)?;
    options.read_integer("coefficients", 0..=511, &mut settings.coefficients)?;
    options.read_milliseconds("frame_length_ms", 0.0..=1000.0, &mut settings.frame_length)?;
    options.read_milliseconds("frame_step_ms", 0.0..=1000.0, &mut settings.frame_step)?;
    options.read_integer("fft_size", 0..=cepstra::MAX_FFT_SIZE, &mut settings.fft_size)?;
    options.read_float("min_frequency", frequencies.clone(), &mut settings.min_frequency)?;
    options.read_float("max_frequency", frequencies, &mut settings.max_frequency)?;
    options.read_float("pre_emphasis", 0.0..=1.0, &mut settings.pre_emphasis)?;
    options.read_enum("energy", &mut settings.energy)?;
    options.read_integer("deltas", 0..=2, &mut settings.deltas)?;
    options.read_integer("delta_window", 1..=cepstra::MAX_DELTA_WINDOW, &mut settings.delta_window)?;
    options.read_enum("delta_method", &mut settings.delta_method)?;
    options.read_bool("normalize", &mut settings.normalize)?;
    Ok(settings)
}
