//! Maps positions, which count sample frames, to timestamps.

use crate::TimeSegment;
use crate::buffers::{samples_to_time, time_to_samples};
use crate::message::Moment;
use crate::meta::Extent;
use gst::ClockTime;
use gst::prelude::*;
use std::collections::VecDeque;
use std::ops::Range;

/// Containers round timestamps to 1 ms. Within this tolerance, the sample count is more accurate than the timestamp.
const TIMESTAMP_TOLERANCE: ClockTime = ClockTime::from_mseconds(2);
/// A larger timestamp error is a discontinuity even without the DISCONT flag, as in GStreamer's audio sinks. A smaller
/// one is jitter or drift, which the timeline follows without a drain.
const DISCONT_THRESHOLD: ClockTime = ClockTime::from_mseconds(40);

/// From `position` on, the time advances with the sample count.
#[derive(Clone, Debug)]
struct Anchor {
    position: u64,
    time: ClockTime,
    /// Prevents jitter from moving the time backward.
    min_time: ClockTime,
    /// The duration that an upstream `vadfilter squash=true` removed before `position`.
    squash_offset: ClockTime,
    segment: TimeSegment,
}

#[derive(Debug)]
pub struct Timeline {
    rate: u32,
    /// Sorted by position, and never empty.
    anchors: VecDeque<Anchor>,
}

impl Timeline {
    /// Position 0 is at the start of `segment`.
    pub fn new(rate: u32, segment: &TimeSegment) -> Self {
        let mut timeline = Self { rate, anchors: VecDeque::new() };
        timeline.restart(0, segment.start().unwrap_or_default(), ClockTime::ZERO, segment);
        timeline
    }

    /// Returns a timeline at `rate` whose position 0 is at `end_position` of this one.
    pub fn continue_at_rate(&self, end_position: u64, rate: u32) -> Self {
        let anchor =
            Anchor { position: 0, time: self.get_time(end_position), ..self.find_anchor(end_position).clone() };
        Self { rate, anchors: [anchor].into() }
    }

    pub fn to_duration(&self, sample_count: u64) -> ClockTime {
        samples_to_time(sample_count, self.rate)
    }

    pub fn to_sample_count(&self, duration: ClockTime) -> u64 {
        time_to_samples(duration, self.rate)
    }

    fn find_anchor_index(&self, position: u64) -> usize {
        self.anchors.partition_point(|anchor| anchor.position <= position).saturating_sub(1)
    }

    fn find_anchor(&self, position: u64) -> &Anchor {
        &self.anchors[self.find_anchor_index(position)]
    }

    fn extrapolate(&self, anchor: &Anchor, position: u64) -> ClockTime {
        anchor.time.saturating_add(self.to_duration(position.saturating_sub(anchor.position))).max(anchor.min_time)
    }

    /// Returns the time of the sample at `position`.
    pub fn get_time(&self, position: u64) -> ClockTime {
        self.extrapolate(self.find_anchor(position), position)
    }

    /// Returns the end time of the sample before `position`. It differs from [`Self::get_time`] at a discontinuity.
    pub fn get_end_time(&self, position: u64) -> ClockTime {
        self.extrapolate(self.find_anchor(position.saturating_sub(1)), position)
    }

    pub fn get_squash_offset(&self, position: u64) -> ClockTime {
        self.find_anchor(position).squash_offset
    }

    pub fn get_extent(&self, span: &Range<u64>) -> Extent {
        let timestamp = self.get_time(span.start);
        let end = if span.is_empty() { timestamp } else { self.get_end_time(span.end) };
        Extent {
            timestamp,
            original_timestamp: timestamp.saturating_add(self.get_squash_offset(span.start)),
            duration: end.saturating_sub(timestamp),
        }
    }

    /// Returns the moment of the sample at `position`. `output_time` replaces its timestamp if the element squashes.
    pub fn get_moment(&self, position: u64, output_time: Option<ClockTime>) -> Moment {
        self.build_moment(self.find_anchor(position), position, output_time)
    }

    /// Like [`Self::get_moment`], for the end of the sample before `position`.
    pub fn get_end_moment(&self, position: u64, output_time: Option<ClockTime>) -> Moment {
        self.build_moment(self.find_anchor(position.saturating_sub(1)), position, output_time)
    }

    fn build_moment(&self, anchor: &Anchor, position: u64, output_time: Option<ClockTime>) -> Moment {
        let time = self.extrapolate(anchor, position);
        let timestamp = output_time.unwrap_or(time);
        // Rounding can put the end of the last sample after the end of the segment.
        let is_just_before = |stop: &ClockTime| (*stop..stop.saturating_add(TIMESTAMP_TOLERANCE)).contains(&timestamp);
        let clipped = anchor.segment.stop().filter(is_just_before).unwrap_or(timestamp);
        Moment {
            timestamp,
            original_timestamp: time.saturating_add(anchor.squash_offset),
            stream_time: anchor.segment.to_stream_time(clipped),
            running_time: anchor.segment.to_running_time(clipped),
        }
    }

    /// Whether `timestamp` differs from the time of `position` by more than rounding explains.
    pub fn is_deviating(&self, position: u64, timestamp: ClockTime) -> bool {
        self.get_time(position).absdiff(timestamp) > TIMESTAMP_TOLERANCE
    }

    /// Whether audio with `timestamp` cannot be the continuation at `position`.
    pub fn is_discontinuous(&self, position: u64, timestamp: ClockTime) -> bool {
        self.get_time(position).absdiff(timestamp) > DISCONT_THRESHOLD
    }

    /// Returns the number of samples that are missing between `position` and `timestamp` in `segment`.
    pub fn get_gap_sample_count(&self, position: u64, timestamp: ClockTime, segment: &TimeSegment) -> u64 {
        let previous_segment = &self.find_anchor(position).segment;
        let previous_end = self.get_time(position);
        if previous_segment == segment {
            return self.to_sample_count(timestamp.saturating_sub(previous_end));
        }
        let to_running_time = |segment: &TimeSegment, time: ClockTime| {
            segment.to_running_time_full(time).and_then(|time| time.positive())
        };
        let gap =
            to_running_time(segment, timestamp).opt_saturating_sub(to_running_time(previous_segment, previous_end));
        self.to_sample_count(gap.unwrap_or_default())
    }

    /// Sets the time of `position` after a discontinuity.
    pub fn restart(&mut self, position: u64, time: ClockTime, squash_offset: ClockTime, segment: &TimeSegment) {
        self.append_anchor(Anchor {
            position,
            time,
            min_time: ClockTime::ZERO,
            squash_offset,
            segment: segment.clone(),
        });
    }

    /// Follows the jitter or drift in the `timestamp` of audio that continues at `position`.
    pub fn resync_to_timestamp(&mut self, position: u64, timestamp: ClockTime) {
        if self.is_deviating(position, timestamp) {
            let min_time = self.get_time(position);
            self.append_anchor(Anchor { position, time: timestamp, min_time, ..self.find_anchor(position).clone() });
        }
    }

    /// Counts time from `position`, so that rounding is the same as after a discontinuity there.
    pub fn insert_anchor(&mut self, position: u64) {
        let index = self.find_anchor_index(position);
        let previous = &self.anchors[index];
        if previous.position < position {
            let anchor = Anchor { position, time: self.get_time(position), ..previous.clone() };
            self.anchors.insert(index + 1, anchor);
        }
    }

    fn append_anchor(&mut self, anchor: Anchor) {
        while self.anchors.pop_back_if(|last| last.position >= anchor.position).is_some() {}
        self.anchors.push_back(anchor);
    }

    /// Removes the anchors that apply only to samples that end before `position`.
    pub fn remove_anchors_before(&mut self, position: u64) {
        while self.anchors.get(1).is_some_and(|next| next.position < position) {
            self.anchors.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_timeline() -> Timeline {
        gst::init().unwrap();
        Timeline::new(44_100, &TimeSegment::new())
    }

    #[test]
    fn times_are_exact_past_four_billion_samples() {
        assert_eq!(create_timeline().get_time(44_100 * 360_000 + 441), 360_000.seconds() + 10.mseconds());
    }

    #[test]
    fn jitter_is_followed_but_never_backward() {
        let mut timeline = create_timeline();
        timeline.resync_to_timestamp(441, 11.mseconds());
        timeline.resync_to_timestamp(882, 15.mseconds());
        assert_eq!([441, 882, 1323].map(|position| timeline.get_time(position).mseconds()), [10, 20, 25]);
    }
}
