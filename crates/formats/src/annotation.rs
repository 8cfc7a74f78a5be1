//! The results for one recording, and the intervals that label files derive from them.

use crate::{Boundaries, Seconds};
use std::io;
use std::ops::Range;

type Span = Range<Seconds>;

/// The results for one recording. Every list is in order of time.
#[derive(Debug, Default)]
pub struct Annotation {
    /// The recording's identifier in RTTM and in Kaldi's `segments`.
    pub name: String,
    /// The file or URI that an `ffconcat` cut list refers to. The default is `name`.
    pub media_location: Option<String>,
    /// The container's timestamp at time zero. `ffconcat` adds it, because its times are container timestamps.
    pub media_start_time: Seconds,
    /// The recording's duration.
    pub duration: Seconds,
    /// The sample rate in Hz, for TIMIT's format.
    pub rate: u32,
    /// The speech segments, if a detector ran.
    pub speech: Option<Vec<Range<Seconds>>>,
    /// Each channel's speech segments, if the detector ran per channel. If not empty, this replaces `speech`.
    pub channels: Vec<Vec<Range<Seconds>>>,
    /// The phone boundaries, if a segmenter ran.
    pub phones: Option<Boundaries>,
    /// The times of the syllable nuclei, if the segmenter finds them.
    pub syllables: Option<Vec<Seconds>>,
}

/// A speech segment of one channel, or of the downmix.
pub(crate) struct SpeechSegment {
    pub span: Span,
    pub channel: Option<usize>,
}

/// The name of a tier of speech segments, which is also their label.
pub(crate) fn format_speech_tier_name(channel: Option<usize>) -> String {
    channel.map_or_else(|| "speech".into(), |channel| format!("channel{channel}"))
}

/// An interval between phone boundaries that is not a pause.
pub(crate) struct Phone {
    pub span: Span,
    /// The phone class, if the segmenter assigns one.
    pub label: Option<&'static str>,
    /// The strength of the boundary at the start.
    pub strength: Option<f32>,
}

pub(crate) fn sum_durations<'a>(spans: impl IntoIterator<Item = &'a Span>) -> Seconds {
    spans.into_iter().fold(Seconds::default(), |total, span| total + (span.end - span.start))
}

/// Joins the spans that touch or overlap. `spans` is sorted by start.
fn merge_spans(spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let mut merged: Vec<Span> = Vec::new();
    for span in spans {
        match merged.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => merged.push(span),
        }
    }
    merged
}

/// Calls `callback` with the parts of `phone` that are speech.
///
/// A segment is padded, so an unlabeled interval that extends from a segment into a pause is part of that pause.
fn remove_pauses(phone: Phone, speech: &[Span], callback: &mut impl FnMut(Phone) -> io::Result<()>) -> io::Result<()> {
    let first_index = speech.partition_point(|segment| segment.end <= phone.span.start);
    for segment in speech[first_index..].iter().take_while(|segment| segment.start < phone.span.end) {
        let span = phone.span.start.max(segment.start)..phone.span.end.min(segment.end);
        if phone.label.is_some() || span == phone.span || span == *segment {
            let strength = phone.strength.filter(|_| span.start == phone.span.start);
            callback(Phone { span, label: phone.label, strength })?;
        }
    }
    Ok(())
}

impl Annotation {
    /// The end of the last interval. It is positive even for an empty recording, as Praat requires.
    pub(crate) fn end(&self) -> Seconds {
        self.duration.max(Seconds { micros: 1 })
    }

    /// Limits `spans` to the recording, and removes overlaps and empty spans.
    fn clip_spans(&self, spans: &[Span]) -> Vec<Span> {
        let mut position = Seconds::default();
        let mut clipped = Vec::with_capacity(spans.len());
        for span in spans {
            let start = span.start.clamp(position, self.end());
            position = span.end.clamp(start, self.end());
            if start < position {
                clipped.push(start..position);
            }
        }
        clipped
    }

    /// One list of segments for each channel, or a single list without a channel, or none if no detector ran.
    pub(crate) fn list_speech_tiers(&self) -> Vec<(Option<usize>, Vec<Span>)> {
        if self.channels.is_empty() {
            return self.speech.iter().map(|spans| (None, self.clip_spans(spans))).collect();
        }
        self.channels.iter().enumerate().map(|(channel, spans)| (Some(channel), self.clip_spans(spans))).collect()
    }

    /// The segments of all channels, sorted by start.
    pub(crate) fn list_speech_segments(&self) -> Vec<SpeechSegment> {
        let mut segments = Vec::new();
        for (channel, spans) in self.list_speech_tiers() {
            segments.extend(spans.into_iter().map(|span| SpeechSegment { span, channel }));
        }
        segments.sort_by_key(|segment| segment.span.start);
        segments
    }

    /// The maximal spans in which any channel has speech, if a detector ran.
    pub(crate) fn compute_speech_union(&self) -> Option<Vec<Span>> {
        let has_detector = self.speech.is_some() || !self.channels.is_empty();
        has_detector.then(|| merge_spans(self.list_speech_segments().into_iter().map(|segment| segment.span)))
    }

    /// The time during which at least two channels have speech.
    pub(crate) fn compute_overlap(&self) -> Seconds {
        let mut latest_end = Seconds::default();
        let mut overlaps = Vec::new();
        for SpeechSegment { span, .. } in self.list_speech_segments() {
            if span.start < latest_end {
                overlaps.push(span.start..span.end.min(latest_end));
            }
            latest_end = latest_end.max(span.end);
        }
        sum_durations(&merge_spans(overlaps))
    }

    /// Calls `callback` with each phone, in order. Pauses and empty intervals are omitted.
    pub(crate) fn for_each_phone(&mut self, mut callback: impl FnMut(Phone) -> io::Result<()>) -> io::Result<()> {
        let end = self.end();
        let speech = self.compute_speech_union();
        let Some(boundaries) = &mut self.phones else { return Ok(()) };
        let mut start = Seconds::default();
        let mut start_strength = None;
        let mut close_interval = |time: Seconds, label: Option<&'static str>, strength: Option<f32>| {
            let phone = Phone { span: start..time.clamp(start, end), label, strength: start_strength };
            start = phone.span.end;
            start_strength = strength;
            match &speech {
                _ if phone.span.is_empty() || label == Some("") => Ok(()),
                Some(speech) => remove_pauses(phone, speech, &mut callback),
                None => callback(phone),
            }
        };
        boundaries.for_each(|boundary, label| close_interval(boundary.time, label, Some(boundary.strength)))?;
        close_interval(end, boundaries.last_label(), None)
    }

    /// Calls `callback` with the span and the label of each phone if a segmenter ran, else of each speech segment.
    pub(crate) fn for_each_row(&mut self, mut callback: impl FnMut(Span, &str) -> io::Result<()>) -> io::Result<()> {
        if self.phones.is_some() {
            return self.for_each_phone(|phone| callback(phone.span, phone.label.unwrap_or("phone")));
        }
        for SpeechSegment { span, channel } in self.list_speech_segments() {
            callback(span, &format_speech_tier_name(channel))?;
        }
        Ok(())
    }
}
