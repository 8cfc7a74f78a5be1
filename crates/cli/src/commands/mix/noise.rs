//! The noise that `mix` adds.

use crate::corpus::inputs::collect_inputs;
use crate::interrupt;
use crate::pipeline::recording::{LoadOptions, Recording};
use crate::pipeline::source::Source;
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use speechseg_eval::mixing::{generate_white_noise, loop_noise};
use std::path::{Path, PathBuf};

/// Recordings stay in memory until they total this many samples (32 MB). The others are decoded for each use.
const CACHE_SAMPLE_COUNT: usize = 8 << 20;

/// Recordings of noise. Without any, the noise is white.
pub struct NoiseSet {
    /// Each source, with its samples if they are cached.
    recordings: Vec<(Source, Option<Vec<f32>>)>,
    rate: u32,
}

fn load_noise(source: &Source, rate: u32) -> Result<Vec<f32>> {
    interrupt::check()?;
    let options = LoadOptions { rate: Some(rate), ..LoadOptions::default() };
    let samples = Recording::load(source, &options).with_context(|| source.to_string())?.samples;
    ensure!(samples.iter().any(|&sample| sample != 0.0), "{source}: the noise recording is silent");
    Ok(samples)
}

impl NoiseSet {
    /// Validates the recordings at `path`, a file or a directory.
    pub fn new(path: Option<&Path>, rate: u32) -> Result<Self> {
        let inputs = path.map(|path| collect_inputs(&[path.into()], None)).transpose()?;
        let mut recordings = Vec::new();
        let mut cached_sample_count = 0;
        for input in inputs.into_iter().flatten() {
            let samples = load_noise(&input.source, rate)?;
            let samples = (cached_sample_count < CACHE_SAMPLE_COUNT).then_some(samples);
            cached_sample_count += samples.as_ref().map_or(0, Vec::len);
            recordings.push((input.source, samples));
        }
        Ok(Self { recordings, rate })
    }

    pub fn list_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.recordings.iter().filter_map(|(source, _)| source.path().map(PathBuf::from))
    }

    /// Returns `length` samples of a random recording.
    pub fn sample_noise(&self, length: usize, rng: &mut Rng) -> Result<Vec<f32>> {
        Ok(match rng.choice(&self.recordings) {
            Some((_, Some(samples))) => loop_noise(samples, length, rng),
            Some((source, None)) => loop_noise(&load_noise(source, self.rate)?, length, rng),
            None => generate_white_noise(length, rng),
        })
    }
}
