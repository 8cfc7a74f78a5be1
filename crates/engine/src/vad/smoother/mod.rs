//! Converts frame scores to segments: hysteresis, minimum durations, padding and the maximum segment duration.

use super::{Edge, Settings};
use crate::time::samples_in;
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

/// Speech continues until the probability falls this far below the threshold, or to half of the threshold.
const HYSTERESIS: f32 = 0.15;
/// A smaller `max_speech` is raised to this, so that a segment always contains a few frames.
const MIN_SEGMENT_LIMIT: Duration = Duration::from_millis(100);
/// A segment is split at most this long before it reaches `max_speech`.
const MAX_SPLIT_WINDOW: Duration = Duration::from_secs(1);
/// A detector does not receive gaps, so its scores can stay high for this long after a gap that interrupted speech.
const MAX_HANGOVER: Duration = Duration::from_millis(100);

/// The settings, with durations in samples.
#[derive(Clone, Debug)]
pub struct SmootherConfig {
    onset_threshold: f32,
    offset_threshold: f32,
    min_speech_samples: u64,
    /// The pause that closes a segment. It is at least as long as the post-roll.
    min_silence_samples: u64,
    /// Added to `min_speech_samples` after a gap. No pre-roll is buffered there, so up to that length adds no delay.
    hangover_samples: u64,
    pre_roll_samples: u64,
    post_roll_samples: u64,
    max_segment_samples: Option<u64>,
    split_window_samples: u64,
}

impl SmootherConfig {
    pub fn new(settings: &Settings, rate: u32) -> Self {
        let to_samples = |duration| samples_in(duration, rate);
        let onset_threshold = if settings.method.is_hard() { 0.5 } else { settings.threshold as f32 };
        let max_segment_samples =
            (!settings.max_speech.is_zero()).then(|| to_samples(settings.max_speech.max(MIN_SEGMENT_LIMIT)));
        Self {
            onset_threshold,
            offset_threshold: (onset_threshold - HYSTERESIS).max(onset_threshold / 2.0),
            min_speech_samples: to_samples(settings.min_speech),
            min_silence_samples: to_samples(settings.min_silence.max(settings.post_roll)),
            hangover_samples: to_samples(MAX_HANGOVER.min(settings.pre_roll)),
            pre_roll_samples: to_samples(settings.pre_roll),
            post_roll_samples: to_samples(settings.post_roll),
            max_segment_samples,
            split_window_samples: max_segment_samples.map_or(0, |max| (max / 2).min(to_samples(MAX_SPLIT_WINDOW))),
        }
    }

    /// The maximum number of samples by which the finalized position lags the scores.
    pub fn delay_samples(&self) -> u64 {
        let opening_delay = self.pre_roll_samples + self.min_speech_samples;
        let closing_delay = self.min_silence_samples - self.post_roll_samples;
        opening_delay.max(closing_delay)
    }

    /// The latest position at which a segment that starts at `start` may end.
    fn compute_end_limit(&self, start: u64) -> u64 {
        self.max_segment_samples.map_or(u64::MAX, |max| start + max)
    }
}

/// A frame at which a segment could be split.
#[derive(Clone, Copy, Debug)]
struct SplitCandidate {
    /// The frame's midpoint.
    position: u64,
    /// The product of probability and amplitude. The probability is nearly constant within speech, where the amplitude
    /// locates the gaps between words.
    strength: f32,
    is_speech: bool,
}

#[derive(Debug)]
pub struct Smoother {
    pub config: SmootherConfig,
    pub edges: Vec<Edge>,
    /// Whether the latest frame was speech.
    is_speech: bool,
    /// The end of the latest frame.
    position: u64,
    /// The start of the current run of speech frames.
    run_start: u64,
    /// From the open segment's start to the end of its latest speech frame.
    open_segment: Option<Range<u64>>,
    finalized_position: u64,
    /// The end of the latest gap. No segment starts in a gap.
    gap_end: u64,
    /// Whether the latest gap interrupted speech, and every frame since has been speech.
    may_be_hangover: bool,
    /// With a maximum duration: the frames from one split window before `finalized_position`.
    split_candidates: VecDeque<SplitCandidate>,
}

impl Smoother {
    pub fn new(config: SmootherConfig) -> Self {
        Self {
            config,
            edges: Vec::new(),
            is_speech: false,
            position: 0,
            run_start: 0,
            open_segment: None,
            finalized_position: 0,
            gap_end: 0,
            may_be_hangover: false,
            split_candidates: VecDeque::new(),
        }
    }

    /// No later edge lies before this position.
    pub fn finalized_position(&self) -> u64 {
        self.finalized_position
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// Appends a frame. `span` is empty if the frame was scored after its audio had been finalized.
    pub fn push_frame(&mut self, span: Range<u64>, probability: f32, compute_amplitude: impl FnOnce() -> f32) {
        let threshold = if self.is_speech { self.config.offset_threshold } else { self.config.onset_threshold };
        let is_speech = probability >= threshold;
        if self.config.max_segment_samples.is_some() && !span.is_empty() {
            let position = span.start.midpoint(span.end);
            let strength = (probability + 0.05) * compute_amplitude();
            self.split_candidates.push_back(SplitCandidate { position, strength, is_speech });
        }
        self.may_be_hangover &= is_speech;
        if is_speech && !self.is_speech && !self.may_be_hangover {
            self.run_start = span.start;
        }
        self.is_speech = is_speech;
        let hangover_samples = if self.may_be_hangover { self.config.hangover_samples } else { 0 };
        self.advance_to(span.end, self.config.min_speech_samples + hangover_samples);
    }

    /// Finalizes everything up to `end`, where a gap of `gap_samples` follows. If the gap is too short to close a
    /// segment, speech immediately before it opens one even if it has not lasted `min_speech_samples`.
    pub fn push_gap(&mut self, end: u64, gap_samples: u64) {
        let is_short_gap = gap_samples < self.config.min_silence_samples;
        if end > self.gap_end {
            self.advance_to(end, if is_short_gap { 0 } else { self.config.min_speech_samples });
        }
        if gap_samples > 0 {
            let was_speech = self.is_speech;
            if end > self.gap_end {
                self.may_be_hangover = was_speech;
            }
            self.is_speech = false;
            self.advance_to(end + gap_samples, 0);
            self.gap_end = self.position;
            self.run_start = self.position;
            self.is_speech = was_speech && is_short_gap;
        }
        // Buffered non-speech inside an open segment is emitted as speech, unless that exceeds `max_segment_samples`.
        if self.open_segment.as_ref().is_some_and(|segment| end >= self.config.compute_end_limit(segment.start)) {
            self.close_segment();
        }
        self.finalized_position = self.finalized_position.max(end);
    }

    /// Ends the stream at `end`.
    pub fn finish(&mut self, end: u64) {
        if end > self.gap_end {
            self.advance_to(end, self.config.min_speech_samples);
        }
        self.close_segment();
        self.finalized_position = end;
    }

    /// Closes an open segment at the finalized position.
    pub fn discard_pending(&mut self) {
        if let Some(segment) = self.open_segment.take() {
            self.edges.push(Edge::End(segment.start..self.finalized_position));
        }
    }

    /// Extends the current state, speech or non-speech, to `position`.
    fn advance_to(&mut self, position: u64, min_speech_samples: u64) {
        self.position = self.position.max(position);
        if self.is_speech {
            self.open_or_extend_segment(min_speech_samples);
            self.split_long_segment();
        } else if self.should_close_segment() {
            self.close_segment();
        }
        self.finalized_position = self.finalized_position.max(self.compute_earliest_edge());
        let history_start = self.finalized_position.saturating_sub(self.config.split_window_samples);
        while self.split_candidates.pop_front_if(|frame| frame.position < history_start).is_some() {}
    }

    /// The start of a segment that opens at `speech_start`. The pre-roll takes at most half of a segment.
    fn subtract_pre_roll(&self, speech_start: u64) -> u64 {
        let max_pre_roll = self.config.max_segment_samples.map_or(u64::MAX, |max| max / 2);
        speech_start.saturating_sub(self.config.pre_roll_samples.min(max_pre_roll))
    }

    fn open_or_extend_segment(&mut self, min_speech_samples: u64) {
        if let Some(segment) = &mut self.open_segment {
            segment.end = self.position;
            return;
        }
        let start = self.subtract_pre_roll(self.run_start).max(self.finalized_position).max(self.gap_end);
        if self.position - self.run_start >= min_speech_samples && start < self.position {
            self.edges.push(Edge::Start(start));
            self.open_segment = Some(start..self.position);
        }
    }

    /// A pause closes a segment after `min_silence_samples`, or sooner if the segment's limit must be finalized.
    fn should_close_segment(&self) -> bool {
        let Some(segment) = &self.open_segment else { return false };
        let is_long_pause = self.position - segment.end >= self.config.min_silence_samples;
        is_long_pause || self.compute_deadline() > self.config.compute_end_limit(segment.start)
    }

    fn close_segment(&mut self) {
        let Some(segment) = self.open_segment.take() else { return };
        self.finalized_position = self.finalized_position.max(self.compute_padded_end(&segment));
        self.edges.push(Edge::End(segment.start..self.finalized_position));
    }

    /// Where `segment` ends if no more speech follows.
    fn compute_padded_end(&self, segment: &Range<u64>) -> u64 {
        let limit = self.config.compute_end_limit(segment.start);
        (segment.end + self.config.post_roll_samples).min(self.position).min(limit)
    }

    /// The position up to which the delay requires results to be final.
    fn compute_deadline(&self) -> u64 {
        self.position.saturating_sub(self.config.delay_samples())
    }

    /// The earliest position that a future edge can have.
    fn compute_earliest_edge(&self) -> u64 {
        let Some(segment) = &self.open_segment else {
            if self.is_speech {
                return self.subtract_pre_roll(self.run_start).max(self.gap_end);
            }
            return self.subtract_pre_roll(self.position);
        };
        let window_start = self.config.compute_end_limit(segment.start) - self.config.split_window_samples;
        let earliest_split = window_start.max(self.compute_deadline());
        self.compute_padded_end(segment).min(earliest_split)
    }

    fn split_long_segment(&mut self) {
        while let Some(segment) = self.open_segment.clone()
            && let Some(split_position) = self.find_split_position(&segment)
        {
            let next_start = split_position.max(self.gap_end);
            self.edges.push(Edge::End(segment.start..split_position));
            self.edges.push(Edge::Start(next_start));
            self.open_segment = Some(next_start..segment.end);
            self.finalized_position = split_position;
        }
    }

    /// Selects a split in the window before the limit, using only the look-ahead that the delay already provides.
    ///
    /// The weakest frame that is not yet final must be accepted or passed over when it reaches the deadline. The audio
    /// before it predicts the audio that remains, so it is accepted if it is weaker than every frame of an equally long
    /// past, or if it is in a pause.
    fn find_split_position(&self, segment: &Range<u64>) -> Option<u64> {
        let limit = self.config.compute_end_limit(segment.start).max(self.finalized_position);
        let window_start = (limit - self.config.split_window_samples).max(self.finalized_position);
        if segment.end <= window_start {
            return None;
        }
        // In reverse order, so that the latest of equally weak frames is selected.
        let newest_first = self.split_candidates.iter().rev();
        let window = newest_first.filter(|frame| (window_start..=limit).contains(&frame.position));
        let weakest = window.min_by(|a, b| a.strength.total_cmp(&b.strength));
        if segment.end > limit {
            return Some(weakest.map_or(limit, |frame| frame.position));
        }
        let weakest = weakest.filter(|frame| frame.position < self.compute_deadline())?;
        let history = weakest.position.saturating_sub(limit - weakest.position)..weakest.position;
        let mut earlier_frames = self.split_candidates.iter().filter(|frame| history.contains(&frame.position));
        let is_accepted = !weakest.is_speech || earlier_frames.all(|frame| frame.strength > weakest.strength);
        is_accepted.then_some(weakest.position)
    }
}

#[cfg(test)]
mod tests;
