//! Matches audio with the results of an upstream `vadfilter`.
//!
//! A buffer can have several `SpeechActivityMeta`s if an element merged buffers. With `align-metas=false` its results
//! arrive on later buffers, and the audio is queued until then.

use crate::buffers::{detach_from_pool, time_to_samples};
use crate::meta::{self, ChannelActivity, Interval, Meta};
use crate::reader::Sequencer;
use gst::{ClockTime, EventRef};
use std::collections::VecDeque;
use std::ops::Range;

/// Longer than any delay of `vadfilter`. It bounds the queue if an element has shifted the timestamps.
const MAX_QUEUED_DURATION: ClockTime = ClockTime::from_seconds(180);

pub enum AlignedItem {
    SegmentStart,
    /// `is_speech` is also true for audio that no meta describes.
    Audio {
        buffer: gst::Buffer,
        frames: Range<u64>,
        is_speech: bool,
    },
    SegmentEnd,
}

/// The sample frames of a buffer that are not classified yet.
struct PendingAudio {
    buffer: gst::Buffer,
    /// The time of frame 0.
    time: ClockTime,
    rate: u32,
    frames: Range<u64>,
}

impl PendingAudio {
    /// Returns the index of the frame at `time`, which can be past the end of the buffer.
    fn find_frame(&self, time: ClockTime) -> u64 {
        time_to_samples(time.saturating_sub(self.time), self.rate)
    }
}

pub struct ActivityAligner {
    pending_audio: VecDeque<PendingAudio>,
    unaligned_metas: Sequencer<ChannelActivity>,
    /// From the unaligned metas, on the timeline of the buffer timestamps.
    intervals: VecDeque<Interval>,
    is_segment_open: bool,
    /// The times of the latest edges. They identify the copies of a meta on the parts of a split buffer.
    latest_start: Option<ClockTime>,
    latest_end: Option<ClockTime>,
    ready: VecDeque<AlignedItem>,
}

impl Default for ActivityAligner {
    fn default() -> Self {
        Self {
            pending_audio: VecDeque::new(),
            unaligned_metas: Sequencer::new(0),
            intervals: VecDeque::new(),
            is_segment_open: false,
            latest_start: None,
            latest_end: None,
            ready: VecDeque::new(),
        }
    }
}

fn append_intervals(activity: &ChannelActivity, intervals: &mut VecDeque<Interval>) {
    let offset = activity.activity.extent.squash_offset();
    activity.for_each_interval(|interval| {
        let span = interval.span.start.saturating_sub(offset)..interval.span.end.saturating_sub(offset);
        intervals.push_back(Interval { span, ..interval });
    });
}

impl ActivityAligner {
    /// Adds the first `frame_count` sample frames of `buffer`, which starts at `time`.
    pub fn push_buffer(
        &mut self,
        buffer: &gst::Buffer,
        time: ClockTime,
        frame_count: u64,
        rate: u32,
    ) -> Result<(), glib::BoolError> {
        let mut metas = Vec::new();
        meta::for_each_meta(buffer, ChannelActivity::NAME, |fields| {
            let activity = ChannelActivity::read_without_scores(fields).filter(|activity| activity.channel.is_none());
            metas.extend(activity.map(|activity| (meta::read_sequence(fields), activity)));
        });
        let mut audio = PendingAudio { buffer: buffer.clone(), time, rate, frames: 0..frame_count };
        if metas.iter().any(|(_, activity)| activity.edges.is_some()) {
            audio.buffer = detach_from_pool(audio.buffer)?;
            self.pending_audio.push_back(audio);
            self.unaligned_metas.push_buffer_items(metas);
            self.classify_pending_audio();
            while let Some(oldest) =
                self.pending_audio.pop_front_if(|oldest| time.saturating_sub(oldest.time) > MAX_QUEUED_DURATION)
            {
                self.emit_unclassified(oldest);
            }
            return Ok(());
        }
        self.drain();
        for (_, activity) in &metas {
            append_intervals(activity, &mut self.intervals);
        }
        self.classify_aligned_audio(audio);
        Ok(())
    }

    pub fn push_event(&mut self, event: &EventRef) {
        match event.type_() {
            gst::EventType::StreamStart => self.unaligned_metas.expect_restart(),
            gst::EventType::Segment => {
                self.drain();
                self.latest_start = None;
                self.latest_end = None;
            }
            _ => {
                let Some(fields) = meta::get_event_fields(event, ChannelActivity::NAME) else { return };
                let Some(activity) = ChannelActivity::read_without_scores(fields) else { return };
                if activity.edges.is_some() {
                    self.unaligned_metas.push_event_item(meta::read_sequence(fields), activity);
                    self.classify_pending_audio();
                } else if activity.segment_end {
                    self.close_segment();
                }
            }
        }
    }

    /// Stops waiting for the results of the queued audio.
    pub fn drain(&mut self) {
        if self.pending_audio.is_empty() && self.intervals.is_empty() {
            return;
        }
        self.unaligned_metas.flush();
        self.classify_pending_audio();
        while let Some(audio) = self.pending_audio.pop_front() {
            self.emit_unclassified(audio);
        }
        self.intervals.clear();
    }

    pub fn has_pending_audio(&self) -> bool {
        !self.pending_audio.is_empty()
    }

    pub fn pop(&mut self) -> Option<AlignedItem> {
        self.ready.pop_front()
    }

    /// Classifies a buffer by its own metas. The last of them extends to the end of the buffer.
    fn classify_aligned_audio(&mut self, mut audio: PendingAudio) {
        if self.intervals.is_empty() {
            return self.emit_unclassified(audio);
        }
        while let Some(interval) = self.intervals.pop_front() {
            let end_frame = audio.find_frame(interval.span.end);
            let interval_frame_count = time_to_samples(interval.span.end - interval.span.start, audio.rate);
            let is_complete = end_frame <= audio.frames.end || interval_frame_count == audio.frames.end;
            let end_frame = if self.intervals.is_empty() { audio.frames.end } else { end_frame };
            self.emit_interval(&mut audio, &interval, end_frame, is_complete);
        }
    }

    fn classify_pending_audio(&mut self) {
        while let Some(activity) = self.unaligned_metas.pop() {
            append_intervals(&activity, &mut self.intervals);
        }
        while let Some(interval) = self.intervals.front().cloned() {
            let Some(mut audio) = self.pending_audio.pop_front() else {
                if !interval.span.is_empty() {
                    return;
                }
                if interval.is_segment_end {
                    self.close_segment();
                }
                self.intervals.pop_front();
                continue;
            };
            let end_frame = audio.find_frame(interval.span.end);
            let is_complete = end_frame <= audio.frames.end;
            self.emit_interval(&mut audio, &interval, end_frame, is_complete);
            if is_complete {
                self.intervals.pop_front();
            }
            if !audio.frames.is_empty() {
                self.pending_audio.push_front(audio);
            }
        }
    }

    /// Moves the frames of `audio` before `end_frame` to the output. `is_complete` is true if `interval` ends there.
    fn emit_interval(&mut self, audio: &mut PendingAudio, interval: &Interval, end_frame: u64, is_complete: bool) {
        let frames = audio.frames.start..end_frame.clamp(audio.frames.start, audio.frames.end);
        audio.frames.start = frames.end;
        if !frames.is_empty() {
            let is_new_start = interval.is_segment_start && self.latest_start != Some(interval.span.start);
            if is_new_start || !interval.is_speech {
                self.close_segment();
            }
            if interval.is_speech && !self.is_segment_open && self.latest_end != Some(interval.span.end) {
                self.is_segment_open = true;
                self.latest_start = Some(interval.span.start);
                self.ready.push_back(AlignedItem::SegmentStart);
            }
            let buffer = audio.buffer.clone();
            self.ready.push_back(AlignedItem::Audio { buffer, frames, is_speech: interval.is_speech });
        }
        if is_complete && interval.is_segment_end && self.latest_end != Some(interval.span.end) {
            self.latest_end = Some(interval.span.end);
            self.close_segment();
        }
    }

    fn emit_unclassified(&mut self, audio: PendingAudio) {
        self.ready.push_back(AlignedItem::Audio { buffer: audio.buffer, frames: audio.frames, is_speech: true });
    }

    fn close_segment(&mut self) {
        if std::mem::take(&mut self.is_segment_open) {
            self.ready.push_back(AlignedItem::SegmentEnd);
        }
    }
}
