//! Derives the output segment from the input segment.

use super::context::Output;
use crate::TimeSegment;
use gst::ClockTime;
use gst::prelude::*;

#[derive(Clone, Debug, Default)]
pub struct OutputSegment {
    pub segment: TimeSegment,
    /// The number of segments whose base was moved to the end of the previous output.
    pub rebase_count: u32,
}

/// With `squash=true`, starts each new segment at the running time where the previous output ended.
#[derive(Default)]
pub struct SegmentMapper {
    input: Option<TimeSegment>,
    output: OutputSegment,
    end_running_time: Option<ClockTime>,
}

fn have_same_running_times(first: &TimeSegment, second: &TimeSegment) -> bool {
    let get_mapping = |segment: &TimeSegment| (segment.start(), segment.base(), segment.offset(), segment.rate());
    get_mapping(first) == get_mapping(second)
}

impl SegmentMapper {
    /// Whether a segment has been set.
    pub fn has_segment(&self) -> bool {
        self.input.is_some()
    }

    pub fn output(&self) -> &OutputSegment {
        &self.output
    }

    pub fn set_input(&mut self, input: &TimeSegment, squashes_timestamps: bool) {
        let mut segment = input.clone();
        if let Some(previous) = self.input.replace(input.clone())
            && squashes_timestamps
        {
            segment.set_base(self.output.segment.base());
            if !have_same_running_times(&previous, input) {
                segment.set_base(self.end_running_time.or(self.output.segment.base()));
                self.output.rebase_count += 1;
            }
        }
        self.output.segment = segment;
    }

    /// Records the end of the last buffer in `outputs`.
    pub fn record_outputs(&mut self, outputs: &[Output]) {
        let end = outputs.iter().rev().find_map(|output| match output {
            Output::Buffer(buffer) => buffer.pts().opt_add(buffer.duration()),
            _ => None,
        });
        let running_time = self.output.segment.to_running_time_full(end).and_then(|time| time.positive());
        self.end_running_time = running_time.or(self.end_running_time);
    }
}
