//! Maps timestamps to times in the recording.

use crate::TimeSegment;
use gst::ClockTime;
use std::ops::Range;

/// Returns stream times. If a new segment would move them backward, as when files are concatenated, they continue from
/// the previous end.
#[derive(Default)]
pub struct StreamTimeMapper {
    segment: TimeSegment,
    offset: ClockTime,
    is_new_segment: bool,
    end: ClockTime,
}

impl StreamTimeMapper {
    pub fn set_segment(&mut self, segment: TimeSegment) {
        self.segment = segment;
        self.is_new_segment = true;
    }

    /// The end of the audio so far.
    pub fn end(&self) -> ClockTime {
        self.end
    }

    pub fn map_timestamp(&self, timestamp: ClockTime) -> ClockTime {
        self.to_stream_time(timestamp).saturating_add(self.offset)
    }

    /// Registers the audio in `span`. Call this before mapping a timestamp in it.
    pub fn advance(&mut self, span: &Range<ClockTime>) {
        if std::mem::take(&mut self.is_new_segment) {
            self.offset = self.end.saturating_sub(self.to_stream_time(span.start));
        }
        self.end = self.end.max(self.map_timestamp(span.end));
    }

    fn to_stream_time(&self, timestamp: ClockTime) -> ClockTime {
        self.segment.to_stream_time_full(timestamp).and_then(|time| time.positive()).unwrap_or_default()
    }
}
