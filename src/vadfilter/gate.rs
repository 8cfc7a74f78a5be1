//! Marks, mutes, drops or joins buffers that contain no edge.

use super::downstream;
use super::segment_buffer::SegmentBuffer;
use super::settings::{Mode, VadSettings};
use super::squash::Squasher;
use crate::analyzer::{Context, Format};
use crate::meta::ActivityGroup;
use gst::{BufferFlags, BufferRef, ClockTime};
use gst_audio::AudioLevelMeta;
use std::ops::Range;

/// The level of digital silence in RFC 6464, in -dBov.
const SILENCE_LEVEL: u8 = 127;

#[derive(Clone, Copy, Default, PartialEq)]
enum OutputKind {
    #[default]
    Nothing,
    Buffer,
    Gap,
}

#[derive(Default)]
pub struct Gate {
    squasher: Squasher,
    segment_buffer: Option<SegmentBuffer>,
    latest_output: OutputKind,
    /// The position after the latest speech.
    speech_end_position: u64,
    has_pushed_buffer: bool,
    has_pushed_gap: bool,
    has_warned_about_muxer: bool,
}

fn drops_non_speech(settings: &VadSettings, context: &Context) -> bool {
    settings.mode.drops_audio() && !context.environment.feeds_blocking_muxer
}

pub fn squashes_timestamps(settings: &VadSettings, context: &Context) -> bool {
    settings.squash && drops_non_speech(settings, context)
}

/// Removes the level meta of an upstream element, and returns its level.
pub fn take_level(buffer: &mut BufferRef) -> Option<u8> {
    let meta = buffer.meta_mut::<AudioLevelMeta>()?;
    let level = meta.level();
    meta.remove().ok()?;
    Some(level)
}

/// Sets the voice activity in the level meta. An existing level is kept.
pub fn write_level_meta(buffer: &mut BufferRef, is_speech: bool, format: Format) {
    let measure_level = |buffer: &BufferRef| {
        buffer.map_readable().map_or(SILENCE_LEVEL, |bytes| format.sample_format.level_dbov(&bytes))
    };
    let level = take_level(buffer).unwrap_or_else(|| measure_level(buffer));
    AudioLevelMeta::add(buffer, level, is_speech);
}

fn mute_buffer(buffer: &mut BufferRef) {
    if buffer.size() > 0 {
        // Another branch of a tee can share the old memory.
        buffer.replace_all_memory(gst::Memory::from_mut_slice(vec![0; buffer.size()]));
        buffer.set_flags(BufferFlags::GAP);
    }
    take_level(buffer);
    AudioLevelMeta::add(buffer, SILENCE_LEVEL, false);
}

fn mute_inactive_channels(buffer: &mut BufferRef, group: &ActivityGroup, format: Format) {
    if group.channels.iter().all(|channel| channel.activity.speech) {
        return;
    }
    take_level(buffer);
    let Ok(mut bytes) = buffer.map_writable() else { return };
    let samples = bytes.chunks_exact_mut(format.sample_format.size());
    for (sample, channel) in samples.zip(group.channels.iter().cycle()) {
        if !channel.activity.speech {
            sample.fill(0);
        }
    }
}

fn set_times(buffer: &mut BufferRef, group: &ActivityGroup) {
    let extent = group.combined.activity.extent;
    buffer.set_pts(extent.timestamp);
    buffer.set_dts(None);
    buffer.set_duration(extent.duration);
    buffer.set_offset(gst::ffi::GST_BUFFER_OFFSET_NONE);
    buffer.set_offset_end(gst::ffi::GST_BUFFER_OFFSET_NONE);
}

fn set_timestamp(group: &mut ActivityGroup, timestamp: ClockTime) {
    for meta in group.iter_mut() {
        meta.activity.extent.timestamp = timestamp;
    }
}

impl Gate {
    pub fn get_squasher(&self, settings: &VadSettings, context: &Context) -> Option<&Squasher> {
        squashes_timestamps(settings, context).then_some(&self.squasher)
    }

    pub fn process_buffer(
        &mut self,
        buffer: gst::Buffer,
        span: Range<u64>,
        group: ActivityGroup,
        settings: &VadSettings,
        context: &mut Context,
    ) {
        if settings.mode != Mode::Segment {
            self.flush_segment_buffer(context);
        }
        if group.combined.activity.speech {
            self.process_speech(buffer, span, group, settings, context);
        } else {
            self.process_non_speech(buffer, group, settings, context);
        }
    }

    fn process_non_speech(
        &mut self,
        mut buffer: gst::Buffer,
        mut group: ActivityGroup,
        settings: &VadSettings,
        context: &mut Context,
    ) {
        if drops_non_speech(settings, context) {
            let extent = group.combined.activity.extent;
            let (timestamp, duration) = self.map_gap(extent.timestamp, extent.duration, settings, context);
            let mut gap = gst::event::Gap::builder(timestamp).duration(duration).build();
            set_timestamp(&mut group, timestamp);
            group.attach_to_gap(gap.make_mut(), context.take_sequence());
            return self.push_gap(gap, context);
        }
        if settings.mode.drops_audio() && !std::mem::replace(&mut self.has_warned_about_muxer, true) {
            context.call_with_src_pad(downstream::warn_about_muxer);
        }
        if settings.mode != Mode::Mark {
            mute_buffer(buffer.make_mut());
        }
        self.push_buffer(buffer, group, context);
    }

    fn process_speech(
        &mut self,
        mut buffer: gst::Buffer,
        span: Range<u64>,
        mut group: ActivityGroup,
        settings: &VadSettings,
        context: &mut Context,
    ) {
        let extent = group.combined.activity.extent;
        let is_segment_start = group.combined.activity.segment_start;
        let follows_gap = std::mem::replace(&mut self.speech_end_position, span.end) != span.start;
        if drops_non_speech(settings, context) {
            // Transcribers end an utterance at a GAP event or at a DISCONT flag, so adjacent segments get both. The
            // event also prerolls the sinks while the first segment is buffered.
            let needs_gap = match self.latest_output {
                OutputKind::Nothing => settings.mode == Mode::Segment,
                OutputKind::Buffer => true,
                OutputKind::Gap => false,
            };
            if is_segment_start && needs_gap {
                self.push_new_gap(extent.timestamp, ClockTime::ZERO, settings, context);
            }
            if settings.squash {
                let is_discont = is_segment_start || follows_gap || buffer.flags().contains(BufferFlags::DISCONT);
                let is_continuation =
                    self.segment_buffer.is_some() || !(is_discont || self.squasher.is_rebased(context));
                set_timestamp(&mut group, self.squasher.map_speech(&extent, is_continuation, context));
                if !is_continuation && self.latest_output != OutputKind::Nothing {
                    // An analyzer downstream reads the offset to the original time at each discontinuity.
                    buffer.make_mut().set_flags(BufferFlags::DISCONT);
                }
            }
            if settings.squash || buffer.pts().is_none() {
                set_times(buffer.make_mut(), &group);
            }
        }
        match settings.mode {
            Mode::Segment => return self.append_to_segment_buffer(&buffer, &span, group, context),
            Mode::Mute => mute_inactive_channels(buffer.make_mut(), &group, context.format),
            Mode::Mark | Mode::Drop => {}
        }
        self.push_buffer(buffer, group, context);
    }

    fn append_to_segment_buffer(
        &mut self,
        part: &BufferRef,
        span: &Range<u64>,
        group: ActivityGroup,
        context: &mut Context,
    ) {
        let is_segment_end = group.combined.segment_end;
        let frame_size = context.format.frame_size();
        match &mut self.segment_buffer {
            Some(segment_buffer) => segment_buffer.append(part, span, group, frame_size),
            None if span.is_empty() => {}
            None => self.segment_buffer = Some(SegmentBuffer::new(part, span, group, frame_size)),
        }
        if is_segment_end {
            self.flush_segment_buffer(context);
        }
    }

    /// Outputs the audio that `mode=segment` has collected.
    pub fn flush_segment_buffer(&mut self, context: &mut Context) {
        if let Some(segment_buffer) = self.segment_buffer.take() {
            let (mut buffer, group) = segment_buffer.finish();
            set_times(buffer.make_mut(), &group);
            self.push_buffer(buffer, group, context);
        }
    }

    /// Outputs the end of a segment whose last audio has been processed already.
    pub fn process_late_end(&mut self, mut group: ActivityGroup, settings: &VadSettings, context: &mut Context) {
        if let Some(segment_buffer) = &mut self.segment_buffer {
            segment_buffer.mark_segment_end();
            return self.flush_segment_buffer(context);
        }
        if let Some(squasher) = self.get_squasher(settings, context) {
            let timestamp = squasher.map_time(group.combined.activity.extent.timestamp);
            set_timestamp(&mut group, timestamp);
        }
        if !context.aligns_metas {
            group.iter_mut().for_each(|meta| meta.record_edges());
        }
        let fields = group.into_structure(context.take_sequence());
        context.push_event(gst::event::CustomDownstream::new(fields));
    }

    /// Forwards a GAP event from upstream. If the element drops audio, a GAP event means that a speech segment has
    /// ended, so none is output inside one.
    pub fn process_gap(
        &mut self,
        mut gap: gst::Event,
        time: ClockTime,
        is_in_segment: bool,
        settings: &VadSettings,
        context: &mut Context,
    ) {
        ActivityGroup::remove_gap_sequence(&mut gap);
        if !drops_non_speech(settings, context) {
            return context.push_event(gap);
        }
        if is_in_segment {
            return;
        }
        if settings.squash {
            self.push_new_gap(time, ClockTime::ZERO, settings, context);
        } else {
            self.push_gap(gap, context);
        }
    }

    /// Outputs a GAP event if the element drops audio.
    pub fn push_new_gap(
        &mut self,
        time: ClockTime,
        duration: ClockTime,
        settings: &VadSettings,
        context: &mut Context,
    ) {
        if drops_non_speech(settings, context) {
            let (timestamp, duration) = self.map_gap(time, duration, settings, context);
            self.push_gap(gst::event::Gap::builder(timestamp).duration(duration).build(), context);
        }
    }

    pub fn handle_eos(&mut self, context: &mut Context) {
        if !self.has_pushed_buffer && self.has_pushed_gap {
            context.call_with_src_pad(downstream::initialize_wav_encoders);
        }
    }

    /// Returns the timestamp and the duration of the GAP event for some input.
    fn map_gap(
        &mut self,
        time: ClockTime,
        duration: ClockTime,
        settings: &VadSettings,
        context: &Context,
    ) -> (ClockTime, Option<ClockTime>) {
        if settings.squash { (self.squasher.get_output_end(time, context), None) } else { (time, Some(duration)) }
    }

    fn push_gap(&mut self, gap: gst::Event, context: &mut Context) {
        if !std::mem::replace(&mut self.has_pushed_gap, true) {
            context.call_with_src_pad(downstream::preroll_sinks_behind_encoders);
        }
        self.latest_output = OutputKind::Gap;
        context.push_event(gap);
    }

    fn push_buffer(&mut self, mut buffer: gst::Buffer, group: ActivityGroup, context: &mut Context) {
        let writable = buffer.make_mut();
        if self.latest_output == OutputKind::Gap {
            writable.set_flags(BufferFlags::DISCONT);
        }
        let is_speech = group.combined.activity.speech;
        group.attach(writable, context.take_sequence());
        write_level_meta(writable, is_speech, context.format);
        self.latest_output = OutputKind::Buffer;
        self.has_pushed_buffer = true;
        context.push_buffer(buffer);
    }
}
