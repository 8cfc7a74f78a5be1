//! Voice activity detection: frames are scored, and the scores are smoothed into segments.

mod detector;
pub(crate) mod detectors;
mod method;
mod multichannel;
mod settings;
mod smoother;
#[cfg(test)]
mod tests;

pub use method::Method;
pub use multichannel::MultichannelVad;
pub use settings::Settings;

use crate::dsp::SliceQueue;
use crate::dsp::simd::{LANES, dot, vectorized};
use crate::input::{Resampler, sanitize_samples};
use crate::time::{duration_of, rescale};
use detector::{Detector, Timing};
use smoother::{Smoother, SmootherConfig};
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

/// A frame's score, before smoothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// The positions that the frame covers.
    pub span: Range<u64>,
    /// The probability of speech, from 0 to 1.
    pub probability: f32,
}

/// The start or the end of a segment. They alternate.
#[derive(Clone, Debug, PartialEq)]
pub enum Edge {
    /// A segment starts at this position.
    Start(u64),
    /// The segment that covers these positions has ended.
    End(Range<u64>),
}

/// Finds speech in mono audio. A position counts the samples since the start of the stream, gaps included.
pub struct Vad {
    rate: u32,
    resampler: Resampler,
    detector: Box<dyn Detector>,
    timing: Timing,
    smoother: Smoother,
    /// The position after the latest sample.
    position: u64,
    /// The total length of the gaps before `position`.
    gap_sample_count: u64,
    /// The number of frames that the detector has scored.
    scored_frame_count: u64,
    /// The number of frames given to the smoother, including those with estimated scores.
    emitted_frame_count: u64,
    /// The samples at the detector's rate, from the start of the next frame to score.
    unscored_samples: SliceQueue<f32>,
    suppressed_spans: VecDeque<Range<u64>>,
    /// The detector's output for the frames from `scored_frame_count` on.
    probabilities: Vec<f32>,
    scores: Vec<Score>,
}

impl Vad {
    /// Creates a detector for audio at `rate` Hz.
    pub fn new(settings: &Settings, rate: u32) -> Self {
        let mut detector = settings.method.create_detector();
        detector.select_early_output(settings.uses_early_output());
        let timing = detector.timing();
        Self {
            rate,
            resampler: Resampler::new(rate, timing.rate),
            detector,
            timing,
            smoother: Smoother::new(SmootherConfig::new(settings, rate)),
            position: 0,
            gap_sample_count: 0,
            scored_frame_count: 0,
            emitted_frame_count: 0,
            unscored_samples: SliceQueue::default(),
            suppressed_spans: VecDeque::new(),
            probabilities: Vec::new(),
            scores: Vec::new(),
        }
    }

    /// Ends the stream at [`Self::decided`], and discards the audio after that position.
    pub fn abandon(&mut self) {
        self.smoother.discard_pending();
    }

    /// Applies `settings` from now on, except for `settings.method`. This can change [`Self::delay`].
    pub fn adjust(&mut self, settings: &Settings) {
        self.smoother.config = SmootherConfig::new(settings, self.rate);
        self.detector.select_early_output(settings.uses_early_output());
        self.timing = self.detector.timing();
    }

    /// The maximum duration by which [`Self::decided`] lags the input.
    pub fn delay(&self) -> Duration {
        let Timing { rate, frame_samples, look_ahead_samples, .. } = self.timing;
        let resampling_delay = if rate == self.rate { Duration::ZERO } else { self.resampler.delay() };
        let scoring_delay = duration_of((frame_samples + look_ahead_samples) as u64, rate);
        let smoothing_delay = duration_of(self.smoother.config.delay_samples(), self.rate);
        resampling_delay + scoring_delay + smoothing_delay
    }

    /// Pushes of a multiple of this many samples are the fastest.
    pub fn batch_samples(&self) -> usize {
        rescale((LANES * self.timing.frame_samples) as u64, self.timing.rate, self.rate) as usize
    }

    /// Appends samples.
    pub fn push(&mut self, samples: &[f32]) {
        self.position += samples.len() as u64;
        let samples = sanitize_samples(samples);
        let samples = self.resampler.push(&samples);
        self.unscored_samples.push(samples);
        self.detector.push(samples, &mut self.probabilities);
        self.emit_final_scores();
    }

    /// Gives probability 0 to every frame whose midpoint lies in `span`. Spans must arrive in order, and before their
    /// samples.
    pub(crate) fn suppress(&mut self, span: Range<u64>) {
        self.suppressed_spans.push_back(span);
    }

    /// Finalizes all the audio so far, then skips a gap of `gap_sample_count` samples, which counts as a pause. An open
    /// segment and the detector's state are both kept.
    pub fn drain(&mut self, gap_sample_count: u64) {
        self.emit_estimated_scores();
        self.smoother.push_gap(self.position, gap_sample_count);
        self.position += gap_sample_count;
        self.gap_sample_count += gap_sample_count;
    }

    /// Ends the stream: finalizes all the audio, and closes an open segment.
    pub fn finish(&mut self) {
        self.detector.push(self.resampler.finish(), &mut self.probabilities);
        self.emit_final_scores();
        self.emit_estimated_scores();
        self.smoother.finish(self.position);
    }

    /// The position up to which results are final: no later edge or score lies before it.
    pub fn decided(&self) -> u64 {
        self.smoother.finalized_position()
    }

    /// Removes and returns the scores since the last call.
    pub fn take_scores(&mut self) -> impl Iterator<Item = Score> {
        self.scores.drain(..)
    }

    /// Removes and returns the edges since the last call. A start is available as soon as it is known.
    pub fn take_edges(&mut self) -> impl Iterator<Item = Edge> {
        self.smoother.edges.drain(..)
    }

    /// Returns the index of a frame's first sample, at the detector's rate.
    fn get_frame_start(&self, frame_index: u64) -> u64 {
        (frame_index * self.timing.frame_samples as u64).saturating_add_signed(self.timing.first_sample)
    }

    /// Converts the start of a frame to a position in the stream.
    fn to_position(&self, frame_index: u64) -> u64 {
        rescale(self.get_frame_start(frame_index), self.timing.rate, self.rate) + self.gap_sample_count
    }

    /// Converts the start of a frame to an index into `unscored_samples`.
    fn to_buffer_index(&self, frame_index: u64) -> usize {
        let buffer_start = if self.scored_frame_count == 0 { 0 } else { self.get_frame_start(self.scored_frame_count) };
        let offset = (self.get_frame_start(frame_index) - buffer_start) as usize;
        offset.min(self.unscored_samples.len())
    }

    fn is_suppressed(&mut self, frame_span: &Range<u64>) -> bool {
        let midpoint = frame_span.start.midpoint(frame_span.end);
        while self.suppressed_spans.pop_front_if(|span| span.end <= midpoint).is_some() {}
        self.suppressed_spans.front().is_some_and(|span| span.contains(&midpoint))
    }

    /// Emits `probabilities`, and releases the samples of their frames.
    fn emit_final_scores(&mut self) {
        if self.probabilities.is_empty() {
            return;
        }
        let end_frame = self.scored_frame_count + self.probabilities.len() as u64;
        self.emit_scores();
        self.unscored_samples.consume(self.to_buffer_index(end_frame));
        self.scored_frame_count = end_frame;
    }

    /// Emits estimates for the frames that lack their look-ahead. Their final scores will be skipped.
    fn emit_estimated_scores(&mut self) {
        self.detector.estimate_pending_scores(&self.unscored_samples, &mut self.probabilities);
        self.emit_scores();
    }

    /// Moves `probabilities` to the smoother and to `scores`, except for frames that were emitted before.
    fn emit_scores(&mut self) {
        let end_frame = self.scored_frame_count + self.probabilities.len() as u64;
        for frame_index in self.emitted_frame_count..end_frame {
            let start = self.to_position(frame_index);
            if start >= self.position {
                break;
            }
            let span = start.max(self.smoother.position())..self.to_position(frame_index + 1).min(self.position);
            let detected_probability = self.probabilities[(frame_index - self.scored_frame_count) as usize];
            let probability = if self.is_suppressed(&span) { 0.0 } else { detected_probability };
            let samples =
                &self.unscored_samples[self.to_buffer_index(frame_index)..self.to_buffer_index(frame_index + 1)];
            let compute_amplitude = || vectorized!(simd => dot(simd, samples, samples)).sqrt();
            self.smoother.push_frame(span.clone(), probability, compute_amplitude);
            if !span.is_empty() {
                self.scores.push(Score { span, probability });
            }
            self.emitted_frame_count = frame_index + 1;
        }
        self.probabilities.clear();
    }
}
