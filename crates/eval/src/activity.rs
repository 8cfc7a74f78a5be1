//! Scores speech detection on frames of 10 ms.

use crate::{divide_counts, roc};
use speechseg_formats::{Label, Score};
use std::ops::{Add, Range};

const FRAME_SECONDS: f64 = 0.01;
/// The lowest score that counts as speech if there are no segments.
const SCORE_THRESHOLD: f32 = 0.5;

/// Returns the union of the labels that are not pauses. `labels` is sorted by start.
pub fn compute_speech_spans<'a>(labels: impl IntoIterator<Item = &'a Label>) -> Vec<Range<f64>> {
    let mut spans: Vec<Range<f64>> = Vec::new();
    for label in labels.into_iter().filter(|label| !label.is_pause) {
        match spans.last_mut() {
            Some(last) if label.start <= last.end => last.end = last.end.max(label.end),
            _ => spans.push(label.start..label.end),
        }
    }
    spans
}

/// Gives each frame the value of the span that contains its center, or the default value.
fn rasterize_spans<T: Copy + Default>(spans: impl IntoIterator<Item = (Range<f64>, T)>, duration: f64) -> Vec<T> {
    let frame_count = (duration / FRAME_SECONDS + 1e-6) as usize;
    // A comparison with the centers, unlike a division, is exact for a time that equals a center.
    let find_first_frame = |time: f64| {
        let mut candidates = (time / FRAME_SECONDS - 1.0) as usize..frame_count;
        candidates.find(|&frame| (frame as f64 + 0.5) * FRAME_SECONDS >= time).unwrap_or(frame_count)
    };
    let mut values = vec![T::default(); frame_count];
    for (span, value) in spans {
        values[find_first_frame(span.start)..find_first_frame(span.end.max(span.start))].fill(value);
    }
    values
}

fn rasterize_speech(spans: &[Range<f64>], duration: f64) -> Vec<bool> {
    rasterize_spans(spans.iter().map(|span| (span.clone(), true)), duration)
}

/// The numbers of frames by reference and decision. The counts of several recordings can be added.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FrameCounts {
    hits: u64,
    misses: u64,
    false_alarms: u64,
    correct_rejections: u64,
}

impl FrameCounts {
    /// Compares detected speech with the reference, for a recording of `duration` seconds.
    pub fn from_spans(reference: &[Range<f64>], detected: &[Range<f64>], duration: f64) -> Self {
        Self::from_decisions(&rasterize_speech(reference, duration), rasterize_speech(detected, duration))
    }

    fn from_decisions(reference: &[bool], decisions: impl IntoIterator<Item = bool>) -> Self {
        let mut counts = Self::default();
        for (&is_speech, is_detected) in reference.iter().zip(decisions) {
            match (is_speech, is_detected) {
                (true, true) => counts.hits += 1,
                (true, false) => counts.misses += 1,
                (false, true) => counts.false_alarms += 1,
                (false, false) => counts.correct_rejections += 1,
            }
        }
        counts
    }

    /// The fraction of non-speech frames that are rejected.
    pub fn hr0(&self) -> Option<f64> {
        divide_counts(self.correct_rejections, self.correct_rejections + self.false_alarms)
    }

    /// The fraction of speech frames that are detected.
    pub fn hr1(&self) -> Option<f64> {
        divide_counts(self.hits, self.hits + self.misses)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> Option<f64> {
        divide_counts(2 * self.hits, 2 * self.hits + self.misses + self.false_alarms)
    }
}

impl Add for FrameCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            misses: self.misses + other.misses,
            false_alarms: self.false_alarms + other.false_alarms,
            correct_rejections: self.correct_rejections + other.correct_rejections,
        }
    }
}

/// One recording's comparison with its reference.
#[derive(Debug)]
pub struct ActivityComparison {
    counts: FrameCounts,
    /// The reference and the score of each frame.
    scored_frames: Option<(Vec<bool>, Vec<f32>)>,
}

impl ActivityComparison {
    /// The decisions are the `detected` spans or, without them, the scores from 0.5 up.
    pub fn new(
        reference: &[Range<f64>],
        detected: Option<&[Range<f64>]>,
        scores: Option<&[Score]>,
        duration: f64,
    ) -> Self {
        let reference = rasterize_speech(reference, duration);
        let scores = scores.map(|scores| rasterize_spans(scores.iter().cloned(), duration));
        let counts = match (detected, &scores) {
            (None, Some(scores)) => {
                FrameCounts::from_decisions(&reference, scores.iter().map(|&score| score >= SCORE_THRESHOLD))
            }
            _ => FrameCounts::from_decisions(&reference, rasterize_speech(detected.unwrap_or_default(), duration)),
        };
        Self { counts, scored_frames: scores.map(|scores| (reference, scores)) }
    }
}

/// The metrics of speech detection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActivityMetrics {
    /// See [`FrameCounts::hr0`].
    pub hr0: Option<f64>,
    /// See [`FrameCounts::hr1`].
    pub hr1: Option<f64>,
    /// See [`FrameCounts::f1`].
    pub f1: Option<f64>,
    /// The area under the ROC curve, if every recording has scores.
    pub auc: Option<f64>,
    /// The equal error rate, if every recording has scores. Pauses under 0.5 s are filled in both the reference and
    /// the scores, and frames within 100 ms of a reference edge are excluded.
    pub eer: Option<f64>,
}

impl ActivityMetrics {
    /// Pools the frames of some recordings.
    pub fn compute(comparisons: &[&ActivityComparison]) -> Self {
        let counts = comparisons.iter().map(|comparison| comparison.counts).fold(FrameCounts::default(), Add::add);
        let scored: Option<Vec<_>> = comparisons.iter().map(|comparison| comparison.scored_frames.as_ref()).collect();
        let scored = scored.unwrap_or_default();
        let all_frames =
            scored.iter().flat_map(|(reference, scores)| scores.iter().copied().zip(reference.iter().copied()));
        let eer_frames = scored.iter().flat_map(|(reference, scores)| roc::select_eer_frames(reference, scores));
        Self {
            hr0: counts.hr0(),
            hr1: counts.hr1(),
            f1: counts.f1(),
            auc: roc::compute_auc(all_frames.collect()),
            eer: roc::compute_eer(eer_frames.collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_match_a_worked_example() {
        let scores = [(0.0..1.0, 0.1), (1.0..3.0, 0.4), (3.0..4.0, 0.9)];
        let comparison = ActivityComparison::new(std::slice::from_ref(&(2.0..4.0)), None, Some(&scores), 4.0);
        let metrics = ActivityMetrics::compute(&[&comparison]);
        assert_eq!([metrics.hr0, metrics.hr1, metrics.f1, metrics.auc], [1.0, 0.5, 2.0 / 3.0, 0.875].map(Some));
    }

    #[test]
    fn metrics_without_speech_or_scores_are_undefined() {
        let metrics = ActivityMetrics::compute(&[&ActivityComparison::new(&[], Some(&[]), None, 1.0)]);
        assert_eq!(metrics, ActivityMetrics { hr0: Some(1.0), hr1: None, f1: None, auc: None, eer: None });
    }
}
