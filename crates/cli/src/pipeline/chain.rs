//! Pushes audio through a chain of elements in the calling thread.

use super::audio_format::AudioFormat;
use super::audio_reader::AudioReader;
use anyhow::{Result, anyhow};
use gst::ClockTime;
use gst::prelude::*;
use gstspeechseg::reader::{AnalysisResult, ResultReader};
use speechseg_engine::time::duration_of;
use std::sync::{Arc, OnceLock, mpsc};

/// Linked elements in the PLAYING state. There is no pipeline, clock or streaming thread, so each push returns when
/// the last element has processed the buffer.
pub struct Chain {
    elements: Vec<gst::Element>,
    input_pad: gst::Pad,
    /// Receives the output of the last element, unless that is a sink.
    output_pad: gst::Pad,
    output_items: mpsc::Receiver<OutputItem>,
    result_reader: ResultReader,
    first_error: Arc<OnceLock<glib::Error>>,
    format: AudioFormat,
    frame_count: u64,
    is_finished: bool,
}

enum OutputItem {
    Buffer(gst::Buffer),
    Event(gst::Event),
}

/// Creates a pad that reports a source that is not live.
fn create_input_pad() -> gst::Pad {
    let answer_query = |_: &gst::Pad, _: Option<&gst::Object>, query: &mut gst::QueryRef| {
        let gst::QueryViewMut::Latency(query) = query.view_mut() else { return false };
        query.set(false, ClockTime::ZERO, ClockTime::NONE);
        true
    };
    gst::Pad::builder(gst::PadDirection::Src).query_function(answer_query).build()
}

fn create_output_pad(sender: mpsc::Sender<OutputItem>) -> gst::Pad {
    let event_sender = sender.clone();
    gst::Pad::builder(gst::PadDirection::Sink)
        .chain_function(move |_, _, buffer| {
            sender.send(OutputItem::Buffer(buffer)).map_err(|_| gst::FlowError::Flushing)?;
            Ok(gst::FlowSuccess::Ok)
        })
        .event_function(move |_, _, event| event_sender.send(OutputItem::Event(event)).is_ok())
        .build()
}

/// Creates a bus that stores the first error and queues no message.
fn create_bus(first_error: Arc<OnceLock<glib::Error>>) -> gst::Bus {
    let bus: gst::Bus = glib::Object::builder().property("enable-async", false).build();
    bus.set_sync_handler(move |_, message| {
        if let gst::MessageView::Error(error) = message.view() {
            first_error.get_or_init(|| error.error());
        }
        gst::BusSyncReply::Drop
    });
    bus
}

impl Chain {
    pub fn start(elements: Vec<gst::Element>, format: AudioFormat) -> Result<Self> {
        let (sender, output_items) = mpsc::channel();
        let chain = Self {
            elements,
            input_pad: create_input_pad(),
            output_pad: create_output_pad(sender),
            output_items,
            result_reader: ResultReader::default(),
            first_error: Arc::default(),
            format,
            frame_count: 0,
            is_finished: false,
        };
        chain.link_pads()?;
        chain.input_pad.set_active(true)?;
        chain.output_pad.set_active(true)?;

        let bus = create_bus(chain.first_error.clone());
        for element in chain.elements.iter().rev() {
            element.set_bus(Some(&bus));
            let state_change = element.set_state(gst::State::Playing);
            chain.check_errors()?;
            state_change?;
        }
        chain.input_pad.push_event(gst::event::StreamStart::new("recording"));
        chain.input_pad.push_event(gst::event::Caps::new(&format.to_caps()));
        chain.input_pad.push_event(gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new()));
        chain.check_errors()?;
        Ok(chain)
    }

    fn link_pads(&self) -> Result<()> {
        let mut upstream_pad = self.input_pad.clone();
        for element in &self.elements {
            let sink_pad = element.static_pad("sink").expect("every element of the plugin has a sink pad");
            upstream_pad.link_full(&sink_pad, gst::PadLinkCheck::empty())?;
            match element.static_pad("src") {
                Some(source_pad) => upstream_pad = source_pad,
                None => return Ok(()),
            }
        }
        upstream_pad.link_full(&self.output_pad, gst::PadLinkCheck::empty())?;
        Ok(())
    }

    fn check_errors(&self) -> Result<()> {
        match self.first_error.get() {
            Some(error) => Err(anyhow!("{}", error.message())),
            None => Ok(()),
        }
    }

    fn get_time(&self) -> Result<ClockTime> {
        Ok(duration_of(self.frame_count, self.format.rate).try_into()?)
    }

    /// Pushes the samples that follow the previous block.
    pub fn push_block(&mut self, block: Vec<u8>) -> Result<()> {
        let start_time = self.get_time()?;
        self.frame_count += (block.len() / self.format.frame_size()) as u64;
        let mut buffer = gst::Buffer::from_mut_slice(block);
        let writable_buffer = buffer.make_mut();
        writable_buffer.set_pts(start_time);
        writable_buffer.set_duration(self.get_time()? - start_time);

        let flow = self.input_pad.push(buffer);
        self.check_errors()?;
        flow?;
        Ok(())
    }

    /// Pushes the next block of `reader` and returns `true`, or ends the stream and returns `false`.
    pub fn push_next_block(&mut self, reader: &mut AudioReader) -> Result<bool> {
        match reader.read_block()? {
            Some(block) => self.push_block(block)?,
            None => self.finish()?,
        }
        Ok(!self.is_finished)
    }

    /// Ends the stream, which makes a sink write its file.
    pub fn finish(&mut self) -> Result<()> {
        self.input_pad.push_event(gst::event::Eos::new());
        self.check_errors()?;
        self.is_finished = true;
        Ok(())
    }

    /// Returns the next buffer that the last element has pushed.
    pub fn pop_buffer(&self) -> Option<gst::Buffer> {
        self.output_items.try_iter().find_map(|item| match item {
            OutputItem::Buffer(buffer) => Some(buffer),
            OutputItem::Event(_) => None,
        })
    }

    /// Consumes the output so far, and returns the results in it.
    pub fn take_results(&mut self) -> impl Iterator<Item = AnalysisResult> {
        for item in self.output_items.try_iter() {
            match item {
                OutputItem::Buffer(buffer) => self.result_reader.push_buffer(&buffer),
                OutputItem::Event(event) => self.result_reader.push_event(&event),
            }
        }
        self.result_reader.take_results()
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        if !self.is_finished {
            // A flush makes `speechsegsink` discard its partial results.
            self.input_pad.push_event(gst::event::FlushStart::new());
            self.input_pad.push_event(gst::event::FlushStop::new(true));
        }
        for element in self.elements.iter().rev() {
            // The results are already written or discarded, so a failure here changes nothing.
            let _ = element.set_state(gst::State::Null);
        }
    }
}
