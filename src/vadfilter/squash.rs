//! Removes the gaps from the output timestamps.

use crate::analyzer::Context;
use crate::meta::Extent;
use gst::ClockTime;

#[derive(Default)]
pub struct Squasher {
    /// The end of the speech that has been output.
    output_end: Option<ClockTime>,
    /// The difference between the input and output timestamps of the latest speech.
    offset: ClockTime,
    rebase_count: u32,
}

impl Squasher {
    /// Whether a GStreamer segment has started since the latest output, so that the timestamps restart at its start.
    pub fn is_rebased(&self, context: &Context) -> bool {
        self.rebase_count != context.segment.rebase_count
    }

    /// Returns the timestamp of the next output. `input_time` is the current input timestamp.
    pub fn get_output_end(&mut self, input_time: ClockTime, context: &Context) -> ClockTime {
        let segment = &context.segment.segment;
        let segment_start = segment.start().unwrap_or_default().saturating_add(segment.offset().unwrap_or_default());
        if self.is_rebased(context) {
            self.rebase_count = context.segment.rebase_count;
            self.output_end = Some(segment_start);
        }
        *self.output_end.get_or_insert(input_time.max(segment_start))
    }

    /// Returns the output timestamp of speech. `is_continuation` is true if it directly follows the previous speech.
    pub fn map_speech(&mut self, extent: &Extent, is_continuation: bool, context: &Context) -> ClockTime {
        let output_end = self.get_output_end(extent.timestamp, context);
        if !is_continuation {
            // If the input timestamps have restarted, the output timestamps restart too.
            self.offset = extent.timestamp.saturating_sub(output_end);
        }
        let timestamp = extent.timestamp.saturating_sub(self.offset);
        self.output_end = Some(timestamp.saturating_add(extent.duration));
        timestamp
    }

    /// Maps a time in or after the latest speech.
    pub fn map_time(&self, input_time: ClockTime) -> ClockTime {
        input_time.saturating_sub(self.offset).min(self.output_end.unwrap_or(input_time))
    }
}
