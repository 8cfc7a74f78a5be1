//! Phone boundaries, without a transcript: the methods of Winebarger (2011) and of Scharenborg, Wan
//! and Ernestus (2010), and the second stage that the latter propose.

pub(crate) mod auditory;
mod bic;
mod class;
pub(crate) mod curve;
mod detector;
mod detectors;
mod frame_grid;
mod margin;
mod peaks;
#[cfg(test)]
mod reference_tests;
mod settings;
mod syllables;
#[cfg(test)]
mod tests;

pub use class::PhoneClass;
pub use detector::Boundary;
pub use settings::{Curve, Method, Settings, Stage};
pub use syllables::NucleusDetector;

use crate::dsp::simd::LANES;
use crate::error::SettingsError;
use crate::input::{Resampler, sanitize_samples};
use crate::time::{duration_of, rescale, samples_in};
use auditory::{HOP_SAMPLES, RATE};
use detector::BoundaryDetector;
use std::time::Duration;

/// The start of an interval, which lasts until the next one starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntervalStart {
    /// In samples.
    pub position: u64,
    /// The strength of the boundary, or `None` at the start of the stream and at a drain, where there is none.
    pub strength: Option<f32>,
    /// `None` for the methods of the papers, which do not classify.
    pub class: Option<PhoneClass>,
}

/// Finds phone boundaries in mono audio. A position counts the samples since the start, including gaps.
pub struct Segmenter {
    rate: u32,
    resampler: Resampler,
    detector: Box<dyn BoundaryDetector>,
    /// The positions of the first sample of the current run, and of the next sample.
    run_start: u64,
    position: u64,
    run_boundaries: Vec<Boundary>,
    has_classes: bool,
    /// Whether the class at the start of the current run has been reported.
    has_initial_class: bool,
    interval_starts: Vec<IntervalStart>,
}

impl Segmenter {
    /// Creates a segmenter for audio at `rate` Hz.
    pub fn new(settings: &Settings, rate: u32) -> Result<Self, SettingsError> {
        let resampler = Resampler::new(rate, RATE);
        let detector = detectors::create_detector(settings)?;
        Ok(Self {
            rate,
            resampler,
            detector,
            run_start: 0,
            position: 0,
            run_boundaries: Vec::new(),
            has_classes: settings.method.has_classes(),
            has_initial_class: false,
            interval_starts: Vec::new(),
        })
    }

    /// The maximum by which [`Self::decided`] lags the input.
    pub fn delay(&self) -> Duration {
        duration_of(self.detector.delay_samples(), RATE) + self.resampler.delay()
    }

    /// Pushes of a multiple of this many samples are the fastest.
    pub fn batch_samples(&self) -> usize {
        rescale((LANES * HOP_SAMPLES) as u64, RATE, self.rate) as usize
    }

    /// Adds samples.
    pub fn push(&mut self, samples: &[f32]) {
        self.position += samples.len() as u64;
        self.detector.push(self.resampler.push(&sanitize_samples(samples)), false, &mut self.run_boundaries);
        self.collect_interval_starts();
    }

    /// Finalizes all audio so far, then skips a gap of `gap_samples`. The edges of a gap are not boundaries. The
    /// estimates of the noise and the signal level are kept.
    pub fn drain(&mut self, gap_samples: u64) {
        if self.position > self.run_start {
            self.detector.push(self.resampler.finish(), true, &mut self.run_boundaries);
            self.collect_interval_starts();
        }
        if gap_samples > 0 && self.has_classes {
            let class = Some(PhoneClass::Pause);
            self.interval_starts.push(IntervalStart { position: self.position, strength: None, class });
        }
        self.position += gap_samples;
        self.run_start = self.position;
        self.has_initial_class = false;
    }

    /// No future boundary lies before this position.
    pub fn decided(&self) -> u64 {
        self.position.saturating_sub(samples_in(self.delay(), self.rate)).max(self.run_start)
    }

    /// Returns the boundaries that became final since the last call of this or of [`Self::take_interval_starts`].
    pub fn take_boundaries(&mut self) -> impl Iterator<Item = Boundary> {
        self.take_interval_starts()
            .filter_map(|start| Some(Boundary { position: start.position, strength: start.strength? }))
    }

    /// Like [`Self::take_boundaries`], with the class of each interval. A method that classifies also reports the
    /// interval at the start of the stream and after each [`Self::drain`], and reports a gap as a pause.
    pub fn take_interval_starts(&mut self) -> impl Iterator<Item = IntervalStart> {
        self.interval_starts.drain(..)
    }

    /// Moves the detector's results to `interval_starts`, with positions in the input stream.
    fn collect_interval_starts(&mut self) {
        if !self.has_initial_class
            && let Some(class) = self.detector.pop_class()
        {
            self.has_initial_class = true;
            self.interval_starts.push(IntervalStart { position: self.run_start, strength: None, class: Some(class) });
        }
        for Boundary { position, strength } in self.run_boundaries.drain(..) {
            let position = self.run_start + rescale(position, RATE, self.rate);
            let class = self.detector.pop_class();
            if self.run_start < position && position < self.position {
                self.interval_starts.push(IntervalStart { position, strength: Some(strength), class });
            }
        }
    }
}
