//! The stream state that an analysis reads, and the output that it produces.

use super::environment::Environment;
use super::segment_mapper::OutputSegment;
use super::{Format, Timeline};
use crate::message::{Finding, Message, Moment};
use crate::meta::{self, Meta};

/// Output is collected under the stream mutex, and sent after the mutex is unlocked.
pub enum Output {
    Buffer(gst::Buffer),
    Event(gst::Event),
    Message(gst::Structure),
    /// A function to call with the source pad.
    Callback(fn(&gst::Pad)),
}

/// Most buffers cause at most two outputs, which need no allocation.
pub type Outputs = smallvec::SmallVec<[Output; 2]>;

pub struct Context {
    pub timeline: Timeline,
    pub format: Format,
    pub segment: OutputSegment,
    pub environment: Environment,
    pub posts_messages: bool,
    pub aligns_metas: bool,
    pub(super) next_sequence: u64,
    pub(super) outputs: Outputs,
}

impl Context {
    pub fn push_buffer(&mut self, buffer: gst::Buffer) {
        self.outputs.push(Output::Buffer(buffer));
    }

    pub fn push_event(&mut self, event: gst::Event) {
        self.outputs.push(Output::Event(event));
    }

    /// Calls `callback` with the source pad, in order with the other output and without a lock.
    pub fn call_with_src_pad(&mut self, callback: fn(&gst::Pad)) {
        self.outputs.push(Output::Callback(callback));
    }

    /// Posts a message if `post-messages` is true.
    pub fn post_message(&mut self, at: Moment, finding: Finding) {
        self.post_extended_message(at, finding, |_| {});
    }

    /// Like [`Self::post_message`], with the fields that `add_fields` sets.
    pub fn post_extended_message(
        &mut self,
        at: Moment,
        finding: Finding,
        add_fields: impl FnOnce(&mut gst::StructureRef),
    ) {
        if self.posts_messages {
            let mut fields = Message { at, finding }.into_structure();
            add_fields(&mut fields);
            self.outputs.push(Output::Message(fields));
        }
    }

    /// Returns the `sequence` field of the next meta.
    pub fn take_sequence(&mut self) -> u64 {
        self.next_sequence += 1;
        self.next_sequence - 1
    }

    /// Adds `results` to `buffer` as a meta, or pushes them in an event if `buffer` is `None`.
    pub fn write_meta<M: Meta>(&mut self, results: M, buffer: Option<&mut gst::BufferRef>) {
        let sequence = self.take_sequence();
        let write_fields = |fields: &mut gst::StructureRef| {
            results.write(fields);
            meta::write_sequence(fields, sequence);
        };
        if let Some(buffer) = buffer {
            meta::remove_metas(buffer, M::NAME);
            meta::add_meta(buffer, M::NAME, write_fields);
        } else {
            let mut fields = gst::Structure::new_empty(M::NAME);
            write_fields(&mut fields);
            self.push_event(gst::event::CustomDownstream::new(fields));
        }
    }
}
