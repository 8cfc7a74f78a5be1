//! Connects the detector to the stream.

use super::detector::Detector;
use super::fades::list_fades;
use super::gate::{self, Gate};
use super::reporter::Reporter;
use super::settings::{Mode, VadSettings};
use super::tracks::Tracks;
use crate::analyzer::{Analysis, Context, Format, PendingBuffer, Settings, StreamEvent, Timing};
use crate::meta::ActivityGroup;
use speechseg_engine::time::{duration_of, samples_in};
use std::any::Any;
use std::ops::Range;
use std::time::Duration;

/// A shorter delay between two buffers of a live source is jitter, whatever `min-silence-duration` is.
const MIN_TIMEOUT: Duration = Duration::from_millis(100);

pub struct VadAnalysis {
    settings: VadSettings,
    rate: u32,
    /// The number of channels that the detector takes.
    channel_count: usize,
    detector: Detector,
    tracks: Tracks,
    gate: Gate,
    reporter: Reporter,
    /// The positions of the audio since the latest gap.
    audio_span: Range<u64>,
    is_finished: bool,
}

impl VadAnalysis {
    /// Continues the totals and the output timestamps of `previous`.
    pub fn new(settings: &VadSettings, format: Format, previous: Option<Self>) -> Self {
        let (gate, reporter) = previous.map(|previous| (previous.gate, previous.reporter)).unwrap_or_default();
        let channel_count = settings.per_channel.then_some(format.channel_count);
        Self {
            settings: settings.clone(),
            rate: format.rate,
            channel_count: channel_count.unwrap_or(1),
            detector: Detector::new(settings, format),
            tracks: Tracks::new(channel_count),
            gate,
            reporter,
            audio_span: 0..0,
            is_finished: false,
        }
    }

    fn collect_results(&mut self, context: &mut Context) {
        for (channel, track) in self.tracks.tracks.iter_mut().enumerate() {
            self.detector.take_scores(channel, &mut track.scores);
        }
        for (channel, edge) in self.detector.take_edges() {
            self.tracks.tracks[channel.unwrap_or(0)].add_edge(&edge);
            self.reporter.add_edge(channel, edge);
        }
        if !gate::squashes_timestamps(&self.settings, context) {
            self.post_edges(u64::MAX, context);
        }
    }

    fn post_edges(&mut self, position: u64, context: &mut Context) {
        self.reporter.post_edges(position, self.gate.get_squasher(&self.settings, context), context);
    }

    /// Completes the output of the segments that end by `position`.
    fn close_segments(&mut self, position: u64, context: &mut Context) {
        self.post_edges(position, context);
        if let Some(group) = self.tracks.take_late_ends(position) {
            self.gate.process_late_end(group, &self.settings, context);
        }
    }

    /// Returns the number of samples that stay queued after their classification is final.
    ///
    /// `segment-end` needs the classification of the next sample, and a fade that of all its samples.
    fn get_lookahead(&self) -> u64 {
        samples_in(self.settings.get_fade_duration(), self.rate) + 1
    }

    fn apply_fades(&self, pending: &mut PendingBuffer, format: Format) {
        let fades = list_fades(&self.tracks.tracks, &pending.span, &self.audio_span, &self.settings, self.rate);
        if fades.is_empty() {
            return;
        }
        let buffer = pending.buffer.make_mut();
        gate::take_level(buffer);
        let Ok(mut bytes) = buffer.map_writable() else { return };
        for fade in fades {
            fade.fade.apply(format.sample_format, &mut bytes, pending.span.start, format.channel_count, fade.channel);
        }
    }

    /// Builds one set of metas for `span`, which can contain edges.
    fn describe_unaligned(&mut self, span: Range<u64>, is_last: bool, context: &mut Context) -> ActivityGroup {
        let mut merged: Option<ActivityGroup> = None;
        let mut start = span.start;
        loop {
            self.close_segments(start, context);
            let end = self.tracks.find_edge(&(start..span.end)).unwrap_or(span.end);
            let mut group = self.tracks.describe(&(start..end), is_last && end == span.end, &context.timeline);
            group.iter_mut().for_each(|meta| meta.record_edges());
            if let Some(mut earlier) = merged.take() {
                earlier.append(group);
                group = earlier;
            }
            if end == span.end {
                return group;
            }
            merged = Some(group);
            start = end;
        }
    }
}

impl Analysis for VadAnalysis {
    fn try_update_settings(&mut self, settings: &dyn Any) -> bool {
        let Some(Settings::<VadSettings> { element: settings, .. }) = settings.downcast_ref() else { return false };
        let has_same_detector =
            settings.vad.method == self.settings.vad.method && settings.per_channel == self.settings.per_channel;
        if has_same_detector {
            self.detector.update_settings(&settings.get_detector_settings());
            self.settings = settings.clone();
        }
        has_same_detector
    }

    fn timing(&self) -> Timing {
        let vad = self.settings.get_detector_settings();
        let closing_pause = vad.min_silence.max(vad.post_roll);
        Timing {
            delay: self.detector.delay() + duration_of(self.get_lookahead(), self.rate),
            output_delay: if self.settings.mode == Mode::Segment { vad.max_speech } else { Duration::ZERO },
            batch_frame_count: self.detector.batch_frame_count(),
            timeout: closing_pause.max(MIN_TIMEOUT),
            timeout_gap: closing_pause.max(MIN_TIMEOUT),
        }
    }

    fn push(&mut self, samples: &[f32], context: &mut Context) {
        self.audio_span.end += (samples.len() / self.channel_count) as u64;
        self.detector.push(samples);
        self.collect_results(context);
    }

    fn drain(&mut self, gap_sample_count: u64, context: &mut Context) {
        self.detector.drain(gap_sample_count);
        self.collect_results(context);
    }

    fn finish(&mut self, context: &mut Context) {
        self.detector.finish();
        self.is_finished = true;
        self.collect_results(context);
        self.reporter.add_totals(self.audio_span.end, self.detector.talk_time(), context);
    }

    fn finalized_position(&self) -> u64 {
        let needs_lookahead = self.tracks.has_unknown_end() || !self.settings.get_fade_duration().is_zero();
        self.detector.finalized_position().saturating_sub(if needs_lookahead { self.get_lookahead() } else { 0 })
    }

    fn find_split_position(&self, span: &Range<u64>) -> Option<u64> {
        self.tracks.find_edge(span)
    }

    fn write_results(
        &mut self,
        span: Range<u64>,
        is_last: bool,
        buffer: Option<&mut gst::BufferRef>,
        context: &mut Context,
    ) {
        let group = self.describe_unaligned(span, is_last, context);
        let sequence = context.take_sequence();
        if let Some(buffer) = buffer {
            let is_speech = self.tracks.has_unknown_end();
            gate::write_level_meta(buffer, is_speech, context.format);
            group.attach(buffer, sequence);
        } else {
            context.push_event(gst::event::CustomDownstream::new(group.into_structure(sequence)));
        }
    }

    fn release(&mut self, mut pending: PendingBuffer, context: &mut Context) {
        self.close_segments(pending.span.start, context);
        self.apply_fades(&mut pending, context.format);
        let PendingBuffer { buffer, span, is_last } = pending;
        let end = span.end;
        let group = self.tracks.describe(&span, is_last, &context.timeline);
        self.gate.process_buffer(buffer, span, group, &self.settings, context);
        self.post_edges(end, context);
    }

    fn handle_event(&mut self, event: StreamEvent, context: &mut Context) {
        match event {
            StreamEvent::BufferFinalized { .. } => {}
            StreamEvent::Drained { position } => {
                self.close_segments(if self.is_finished { u64::MAX } else { position }, context);
                if position > self.audio_span.end {
                    self.audio_span = position..position;
                }
            }
            StreamEvent::Gap { event, position } => {
                let time = context.timeline.get_time(position);
                self.gate.process_gap(event, time, self.tracks.is_open(), &self.settings, context);
            }
            StreamEvent::Timeout { gap } => {
                let extent = context.timeline.get_extent(&gap);
                self.gate.push_new_gap(extent.timestamp, extent.duration, &self.settings, context);
            }
            StreamEvent::BeforeStickyEvent => self.gate.flush_segment_buffer(context),
            StreamEvent::Eos { position } => {
                self.gate.handle_eos(context);
                self.reporter.post_summary(position, self.gate.get_squasher(&self.settings, context), context);
            }
            StreamEvent::Flush => {
                self.detector.discard_pending();
                self.collect_results(context);
                self.post_edges(u64::MAX, context);
            }
        }
    }
}
