//! Joins the buffers of a speech segment, for `mode=segment`.

use crate::meta::ActivityGroup;
use gst::{BufferCopyFlags, BufferRef};
use gst_audio::AudioLevelMeta;
use std::ops::Range;

pub struct SegmentBuffer {
    /// Has the metas of all parts, and no memory yet.
    buffer: gst::Buffer,
    bytes: Vec<u8>,
    start_position: u64,
    group: ActivityGroup,
}

impl SegmentBuffer {
    pub fn new(part: &BufferRef, span: &Range<u64>, group: ActivityGroup, frame_size: usize) -> Self {
        let mut segment = Self { buffer: gst::Buffer::new(), bytes: Vec::new(), start_position: span.start, group };
        segment.append_audio(part, span, frame_size);
        segment
    }

    pub fn append(&mut self, part: &BufferRef, span: &Range<u64>, group: ActivityGroup, frame_size: usize) {
        self.group.append(group);
        self.append_audio(part, span, frame_size);
    }

    /// Fills a gap before `span` with silence, so that each sample keeps its time.
    fn append_audio(&mut self, part: &BufferRef, span: &Range<u64>, frame_size: usize) {
        let to_byte_index = |position| (position - self.start_position) as usize * frame_size;
        self.bytes.resize(to_byte_index(span.start), 0);
        if let Ok(bytes) = part.map_readable() {
            self.bytes.extend_from_slice(&bytes);
        }
        self.bytes.resize(to_byte_index(span.end), 0);

        let buffer = self.buffer.make_mut();
        part.copy_into(buffer, BufferCopyFlags::META, ..).expect("copying metas cannot fail");
    }

    pub fn mark_segment_end(&mut self) {
        self.group.combined.segment_end = true;
    }

    pub fn finish(mut self) -> (gst::Buffer, ActivityGroup) {
        let buffer = self.buffer.make_mut();
        while buffer.meta_mut::<AudioLevelMeta>().is_some_and(|level| level.remove().is_ok()) {}
        buffer.append_memory(gst::Memory::from_mut_slice(self.bytes));
        (self.buffer, self.group)
    }
}
