//! The state of one stream: it feeds buffers to the analysis, and queues them until their results are final.

use super::context::{Context, Outputs};
use super::environment::Environment;
use super::input::Input;
use super::segment_mapper::OutputSegment;
use super::settings::SettingsSnapshot;
use super::{Analysis, Behavior, Format, PendingBuffer, StreamEvent, Timeline, Timing};
use crate::alignment::{ActivityAligner, AlignedItem};
use crate::buffers::{create_sub_buffer, detach_from_pool};
use crate::meta::{self, Meta, SpeechActivity};
use gst::ClockTime;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Longer buffers from a file are split. Each analyzer queues whole buffers, so a chain of three would otherwise queue
/// more than a default `queue` in a parallel branch can hold.
const MAX_FILE_BUFFER_DURATION: ClockTime = ClockTime::from_mseconds(128);
/// The limit if a muxer follows. The encoder before it also queues audio, which leaves less for the analyzers.
const MAX_MUXED_BUFFER_DURATION: ClockTime = ClockTime::from_mseconds(10);

struct QueuedBuffer {
    /// `None` if the buffer has been pushed already, with `align-metas=false`.
    buffer: Option<gst::Buffer>,
    span: Range<u64>,
    /// The part of `span` before this position has been released.
    released_position: u64,
    max_part_length: u64,
}

enum QueueItem {
    Buffer(QueuedBuffer),
    Event(gst::Event),
}

pub struct State {
    settings: Arc<dyn SettingsSnapshot>,
    behavior: Behavior,
    input: Input,
    analysis: Box<dyn Analysis>,
    /// Cached, because it is needed for each buffer.
    timing: Timing,
    context: Context,
    /// Used if `behavior.skips_non_speech` is set.
    aligner: ActivityAligner,
    is_skipping: bool,
    pending_items: VecDeque<QueueItem>,
    /// The position after the latest buffer or gap.
    position: u64,
    /// The position after the audio that has left `aligner`.
    aligned_position: u64,
    /// With `align-metas=false`, the position up to which metas have been written.
    reported_position: u64,
    /// Whether the next audio takes its time from its own timestamp.
    is_drained: bool,
}

fn create_input(settings: &dyn SettingsSnapshot, format: Format) -> Result<Input, String> {
    let channel = settings.common().channel.try_into().ok();
    Input::new(format, channel, settings.behavior().keeps_channels).map_err(|error| error.to_string())
}

fn to_clock_time(duration: Duration) -> ClockTime {
    duration.try_into().unwrap_or(ClockTime::MAX)
}

impl State {
    /// Returns an error message if `settings` are invalid for `format`.
    pub fn new(
        settings: Arc<dyn SettingsSnapshot>,
        format: Format,
        segment: OutputSegment,
        environment: Environment,
    ) -> Result<Self, String> {
        settings.validate()?;
        let context = Context {
            timeline: Timeline::new(format.rate, &segment.segment),
            format,
            segment,
            environment,
            posts_messages: settings.common().post_messages,
            aligns_metas: settings.common().align_metas,
            next_sequence: 0,
            outputs: Outputs::new(),
        };
        let analysis = settings.create_analysis(format, None)?;
        Ok(Self {
            behavior: settings.behavior(),
            timing: analysis.timing(),
            analysis,
            input: create_input(&*settings, format)?,
            settings,
            context,
            aligner: ActivityAligner::default(),
            is_skipping: false,
            pending_items: VecDeque::new(),
            position: 0,
            aligned_position: 0,
            reported_position: 0,
            is_drained: true,
        })
    }

    pub fn is_configured_for(&self, settings: &Arc<dyn SettingsSnapshot>, format: Format) -> bool {
        Arc::ptr_eq(settings, &self.settings) && format == self.context.format
    }

    /// Applies new settings or a new format. The analysis restarts only if it cannot continue.
    pub fn reconfigure(
        mut self: Box<Self>,
        settings: Arc<dyn SettingsSnapshot>,
        format: Format,
        environment: Environment,
    ) -> Result<Box<Self>, String> {
        settings.validate()?;
        let common = settings.common();
        let behavior = settings.behavior();
        let previous_format = self.context.format;
        let has_new_input = format != previous_format
            || common.channel != self.settings.common().channel
            || behavior.keeps_channels != self.behavior.keeps_channels;
        if has_new_input || common.align_metas != self.context.aligns_metas {
            self.drain(0);
            self.input = create_input(&*settings, format)?;
        }
        let has_new_signal = format.rate != previous_format.rate || (behavior.keeps_channels && has_new_input);
        let can_continue = !has_new_signal
            && (self.settings.has_same_element_settings(&*settings) || self.analysis.try_update_settings(&*settings));
        if !can_continue {
            self.finish_analysis();
            self.analysis = settings.create_analysis(format, Some(self.analysis))?;
            self.context.timeline = self.context.timeline.continue_at_rate(self.position, format.rate);
            self.set_position(0);
        }
        self.timing = self.analysis.timing();
        self.context.format = format;
        self.context.environment = environment;
        self.context.posts_messages = common.post_messages;
        self.context.aligns_metas = common.align_metas;
        self.behavior = behavior;
        self.settings = settings;
        Ok(self)
    }

    pub fn format(&self) -> Format {
        self.context.format
    }

    pub fn squashes_timestamps(&self) -> bool {
        self.behavior.squashes_timestamps
    }

    pub fn set_live_latency(&mut self, latency: Option<ClockTime>) {
        self.context.environment.live_latency = latency;
    }

    pub fn take_outputs(&mut self) -> Outputs {
        std::mem::take(&mut self.context.outputs)
    }

    /// Returns the maximum time for which a sample is queued, if each input buffer lasts `buffer_duration`.
    pub fn get_latency(&self, buffer_duration: ClockTime) -> ClockTime {
        if !self.context.aligns_metas {
            return ClockTime::ZERO;
        }
        let timing = &self.timing;
        let delay = to_clock_time(timing.delay + timing.output_delay + self.input.delay());
        let latency = delay + self.context.environment.vad_meta_delay;
        ClockTime::from_nseconds(latency.nseconds().next_multiple_of(buffer_duration.nseconds().max(1)))
    }

    pub fn get_buffer_duration(&self, buffer: &gst::BufferRef) -> ClockTime {
        self.context.timeline.to_duration((buffer.size() / self.context.format.frame_size()) as u64)
    }

    /// On a live stream, returns the running time at which the next buffer is due, and the timeout after that.
    pub fn get_next_buffer_deadline(&self) -> Option<(ClockTime, ClockTime)> {
        let environment = self.context.environment;
        let upstream_latency = environment.live_latency?;
        let end = self.context.segment.segment.to_running_time(self.context.timeline.get_time(self.position));
        let timeout = to_clock_time(self.timing.timeout) + environment.vad_meta_delay;
        Some((end.unwrap_or_default().saturating_add(upstream_latency), timeout))
    }

    /// Replaces the timestamp of `buffer` by the one that the sample count gives. Returns whether it was different.
    pub fn correct_timestamp(&mut self, buffer: &mut gst::Buffer) -> bool {
        let timeline = &self.context.timeline;
        let is_continuation = !self.is_drained && !buffer.flags().contains(gst::BufferFlags::DISCONT);
        if !is_continuation || !buffer.pts().is_some_and(|pts| timeline.is_deviating(self.position, pts)) {
            return false;
        }
        let time = timeline.get_time(self.position);
        buffer.make_mut().set_pts(time);
        // The end of the segment comes from the same wrong timestamps.
        let segment = &mut self.context.segment.segment;
        if segment.stop().is_some() {
            segment.set_stop(ClockTime::NONE);
            self.context.timeline.restart(self.position, time, ClockTime::ZERO, segment);
            let event = gst::event::Segment::new(segment);
            self.push_event(event);
        }
        true
    }

    pub fn push_buffer(&mut self, mut buffer: gst::Buffer) -> Result<(), glib::BoolError> {
        let sample_count = self.get_clipped_sample_count(&buffer);
        let is_past_segment = sample_count == 0 && buffer.size() >= self.context.format.frame_size();
        if !is_past_segment {
            self.follow_timestamp(&buffer);
            self.is_drained = false;
        }
        let span = self.position..self.position + sample_count;
        self.position = span.end;
        if self.behavior.skips_non_speech && (meta::has_any_meta(&buffer) || self.aligner.has_pending_audio()) {
            let time = self.context.timeline.get_time(span.start);
            self.aligner.push_buffer(&buffer, time, sample_count, self.context.format.rate)?;
            self.analyze_aligned_audio();
        } else {
            self.analyze_frames(&buffer.map_readable()?, 0..sample_count);
            self.aligned_position += sample_count;
        }

        let mut queued = QueuedBuffer { buffer: None, released_position: span.start, span, max_part_length: u64::MAX };
        if self.context.aligns_metas {
            queued.max_part_length = self.get_max_part_length(&buffer);
            queued.buffer = Some(detach_from_pool(buffer)?);
        } else {
            let finalized = self.analysis.finalized_position().clamp(self.reported_position, self.position);
            self.write_unaligned_results(finalized, false, Some(buffer.make_mut()));
            self.context.push_buffer(buffer);
        }
        self.pending_items.push_back(QueueItem::Buffer(queued));
        if is_past_segment {
            // Downstream answers this buffer with EOS, which upstream may be waiting for.
            self.drain(0);
        }
        self.release_final_items(is_past_segment);
        Ok(())
    }

    pub fn push_gap(&mut self, event: gst::Event, time: ClockTime, duration: Option<ClockTime>) {
        self.restart_timeline(Some(time), self.context.timeline.get_squash_offset(self.position));
        let position = self.position;
        self.drain(self.context.timeline.to_sample_count(duration.unwrap_or_default()));
        self.notify(StreamEvent::Gap { event, position });
    }

    /// Outputs a serialized event after the buffers that preceded it.
    pub fn push_event(&mut self, event: gst::Event) {
        if meta::get_event_fields(&event, self.settings.meta_name()).is_some() {
            // This element replaces the results of another one of its type.
            return;
        }
        if self.behavior.skips_non_speech {
            self.aligner.push_event(&event);
            self.analyze_aligned_audio();
        }
        if self.context.aligns_metas {
            self.pending_items.push_back(QueueItem::Event(event));
        } else {
            self.context.push_event(event);
        }
        self.release_final_items(false);
    }

    pub fn set_segment(&mut self, segment: OutputSegment) {
        self.context.segment = segment;
    }

    /// Outputs everything that must precede a caps event or a segment event.
    pub fn prepare_sticky_event(&mut self, is_change: bool) {
        self.drain(0);
        if is_change {
            self.notify(StreamEvent::BeforeStickyEvent);
        }
    }

    /// Outputs all queued audio, then skips a gap.
    pub fn drain(&mut self, gap_sample_count: u64) {
        if gap_sample_count > 0 || !self.is_drained {
            self.drain_with(gap_sample_count, |analysis, context| analysis.drain(gap_sample_count, context));
        }
    }

    pub fn handle_timeout(&mut self) {
        let start = self.position;
        self.drain(self.context.timeline.to_sample_count(to_clock_time(self.timing.timeout_gap)));
        self.notify(StreamEvent::Timeout { gap: start..self.position });
    }

    pub fn handle_eos(&mut self) {
        self.finish_analysis();
        self.notify(StreamEvent::Eos { position: self.position });
    }

    /// Discards the queued audio. Sticky events outlive a flush, so they are output.
    pub fn discard_pending(&mut self) {
        self.notify(StreamEvent::Flush);
        for item in self.pending_items.drain(..) {
            if let QueueItem::Event(event) = item
                && event.is_sticky()
            {
                self.context.push_event(event);
            }
        }
    }

    fn notify(&mut self, event: StreamEvent) {
        self.analysis.handle_event(event, &mut self.context);
    }

    fn set_position(&mut self, position: u64) {
        self.position = position;
        self.aligned_position = position;
        self.reported_position = position;
    }

    /// Returns the number of samples in `buffer` that are before the end of the segment.
    fn get_clipped_sample_count(&self, buffer: &gst::BufferRef) -> u64 {
        let sample_count = (buffer.size() / self.context.format.frame_size()) as u64;
        let Some((stop, pts)) = self.context.segment.segment.stop().zip(buffer.pts()) else { return sample_count };
        sample_count.min(self.context.timeline.to_sample_count(stop.saturating_sub(pts)))
    }

    fn get_max_part_length(&self, buffer: &gst::BufferRef) -> u64 {
        let environment = self.context.environment;
        let max_duration =
            if environment.feeds_blocking_muxer { MAX_MUXED_BUFFER_DURATION } else { MAX_FILE_BUFFER_DURATION };
        // Splitting would duplicate the metas of an upstream analyzer, which has limited the duration already.
        let must_split =
            environment.is_file && self.get_buffer_duration(buffer) > max_duration && !meta::has_results(buffer);
        if must_split { self.context.timeline.to_sample_count(max_duration) } else { u64::MAX }
    }

    fn follow_timestamp(&mut self, buffer: &gst::BufferRef) {
        let deviating_pts = buffer.pts().filter(|&pts| self.context.timeline.is_deviating(self.position, pts));
        let is_discontinuous = buffer.flags().contains(gst::BufferFlags::DISCONT)
            || deviating_pts.is_some_and(|pts| self.context.timeline.is_discontinuous(self.position, pts));
        if self.is_drained || is_discontinuous {
            let squash_offset = SpeechActivity::from_buffer(buffer).map(|activity| activity.extent.squash_offset());
            self.restart_timeline(buffer.pts(), squash_offset.unwrap_or_default());
        } else if let Some(pts) = deviating_pts {
            self.context.timeline.resync_to_timestamp(self.position, pts);
        }
    }

    /// Drains, skips the gap before `time`, and continues the timeline there.
    fn restart_timeline(&mut self, time: Option<ClockTime>, squash_offset: ClockTime) {
        let Context { timeline, segment: OutputSegment { segment, .. }, .. } = &self.context;
        let gap_end = time.filter(|_| self.position > 0);
        let gap_sample_count = gap_end.map_or(0, |time| timeline.get_gap_sample_count(self.position, time, segment));
        let time = time.unwrap_or_else(|| timeline.get_time(self.position).max(segment.start().unwrap_or_default()));
        self.drain(gap_sample_count);
        self.context.timeline.restart(self.position, time, squash_offset, &self.context.segment.segment);
    }

    /// Analyzes the speech that has left the aligner, and skips the non-speech.
    fn analyze_aligned_audio(&mut self) {
        while let Some(item) = self.aligner.pop() {
            match item {
                AlignedItem::SegmentStart => {}
                // The non-speech after a segment comes much later, and the end of the segment need not wait for it.
                AlignedItem::SegmentEnd => self.skip_non_speech(0),
                AlignedItem::Audio { buffer, frames, is_speech } => {
                    let sample_count = frames.end - frames.start;
                    match is_speech.then(|| buffer.map_readable()) {
                        Some(Ok(bytes)) => self.analyze_frames(&bytes, frames),
                        _ => self.skip_non_speech(sample_count),
                    }
                    self.aligned_position += sample_count;
                }
            }
        }
    }

    fn analyze_frames(&mut self, bytes: &[u8], frames: Range<u64>) {
        if std::mem::take(&mut self.is_skipping) {
            self.context.timeline.insert_anchor(self.aligned_position);
        }
        let frame_size = self.context.format.frame_size();
        let bytes = &bytes[frames.start as usize * frame_size..frames.end as usize * frame_size];
        self.input.push(bytes, &mut *self.analysis, &mut self.context);
    }

    fn skip_non_speech(&mut self, sample_count: u64) {
        self.input.drain(&mut *self.analysis, &mut self.context);
        self.analysis.drain(sample_count, &mut self.context);
        self.is_skipping = true;
    }

    fn write_unaligned_results(&mut self, end: u64, is_last: bool, buffer: Option<&mut gst::BufferRef>) {
        let start = std::mem::replace(&mut self.reported_position, end);
        self.analysis.write_results(start..end, is_last, buffer, &mut self.context);
    }

    fn finish_analysis(&mut self) {
        self.drain_with(0, |analysis, context| analysis.finish(context));
    }

    /// Analyzes all audio so far, calls `finalize` to make its results final, and outputs it.
    fn drain_with(&mut self, gap_sample_count: u64, finalize: impl FnOnce(&mut dyn Analysis, &mut Context)) {
        self.aligner.drain();
        self.analyze_aligned_audio();
        self.input.drain(&mut *self.analysis, &mut self.context);
        finalize(&mut *self.analysis, &mut self.context);
        if !self.context.aligns_metas && !self.is_drained {
            self.write_unaligned_results(self.position, true, None);
        }
        self.release_final_items(true);
        self.set_position(self.position + gap_sample_count);
        self.is_drained = true;
        self.notify(StreamEvent::Drained { position: self.position });
    }

    /// Outputs the queued items in order, up to the first buffer whose results are not final.
    fn release_final_items(&mut self, is_draining: bool) {
        let finalized = self.analysis.finalized_position();
        let mut oldest_position = finalized.min(self.position);
        let finalized = if is_draining { u64::MAX } else { finalized };
        while let Some(item) = self.pending_items.pop_front() {
            let mut queued = match item {
                QueueItem::Buffer(queued) => queued,
                QueueItem::Event(event) => {
                    self.context.push_event(event);
                    continue;
                }
            };
            let is_last = is_draining && !self.pending_items.iter().any(|item| matches!(item, QueueItem::Buffer(_)));
            if !self.release_buffer(&mut queued, finalized, is_last) {
                oldest_position = queued.released_position;
                self.pending_items.push_front(QueueItem::Buffer(queued));
                break;
            }
        }
        if !self.context.aligns_metas {
            oldest_position = oldest_position.min(self.reported_position);
        }
        self.context.timeline.remove_anchors_before(oldest_position);
    }

    /// Releases the parts of `queued` that end at or before `finalized`. Returns whether that was all of it.
    fn release_buffer(&mut self, queued: &mut QueuedBuffer, finalized: u64, is_last: bool) -> bool {
        loop {
            let start = queued.released_position;
            let mut span = start..queued.span.end.min(start.saturating_add(queued.max_part_length));
            if queued.buffer.is_some() {
                span.end = self.analysis.find_split_position(&span).unwrap_or(span.end);
            }
            if span.end > finalized {
                return false;
            }
            let is_tail = span.end == queued.span.end;
            let is_last = is_last && is_tail;
            self.notify(StreamEvent::BufferFinalized { span: span.clone(), is_last });
            let buffer = if span == queued.span { queued.buffer.take() } else { self.create_part(queued, &span) };
            queued.released_position = span.end;
            if let Some(buffer) = buffer {
                self.analysis.release(PendingBuffer { buffer, span, is_last }, &mut self.context);
            }
            if is_tail {
                return true;
            }
        }
    }

    fn create_part(&self, queued: &QueuedBuffer, span: &Range<u64>) -> Option<gst::Buffer> {
        let frames = span.start - queued.span.start..span.end - queued.span.start;
        let is_tail = span.end == queued.span.end;
        let mut part = create_sub_buffer(queued.buffer.as_ref()?, frames, self.context.format.frame_size(), is_tail);
        let extent = self.context.timeline.get_extent(span);
        part.make_mut().set_pts(extent.timestamp);
        part.make_mut().set_duration(extent.duration);
        Some(part)
    }
}
