//! Reads the bytes behind a URI whose scheme only a GStreamer source element supports, such as `smb` or `s3`.

use crate::interrupt;
use anyhow::{Context, Result, bail};
use gst::prelude::*;
use std::io::{self, Cursor, Read};

const POLL_INTERVAL: gst::ClockTime = gst::ClockTime::from_mseconds(100);

pub struct GstreamerSource {
    pipeline: gst::Pipeline,
    sink: gst_app::AppSink,
    unread_bytes: Cursor<Vec<u8>>,
}

impl GstreamerSource {
    /// Starts the source and waits for its first bytes.
    pub fn open(uri: &str) -> Result<Self> {
        let element = gst::Element::make_from_uri(gst::URIType::Src, uri, None).ok();
        let element = element.context("neither FFmpeg nor an installed GStreamer plugin supports the URI's scheme")?;
        let sink = gst_app::AppSink::builder().sync(false).max_buffers(16).build();
        let pipeline = gst::Pipeline::new();
        pipeline.add_many([&element, sink.upcast_ref()])?;
        element.link(&sink).context("the URI's source element does not output a byte stream")?;

        let mut source = Self { pipeline, sink, unread_bytes: Cursor::default() };
        let state_change = source.pipeline.set_state(gst::State::Playing);
        source.check_errors()?;
        state_change?;
        source.refill_buffer()?;
        Ok(source)
    }

    fn check_errors(&self) -> Result<()> {
        let message = self.pipeline.bus().and_then(|bus| bus.pop_filtered(&[gst::MessageType::Error]));
        if let Some(gst::MessageView::Error(error)) = message.as_ref().map(|message| message.view()) {
            bail!("{}", error.error().message());
        }
        interrupt::check()
    }

    /// Waits until there are unread bytes or the stream has ended.
    fn refill_buffer(&mut self) -> Result<()> {
        while self.unread_bytes.position() == self.unread_bytes.get_ref().len() as u64 {
            let sample = self.sink.try_pull_sample(POLL_INTERVAL);
            let is_at_end = sample.is_none() && self.sink.is_eos();
            self.check_errors()?;
            if is_at_end {
                break;
            }
            if let Some(buffer) = sample.as_ref().and_then(|sample| sample.buffer()) {
                self.unread_bytes = Cursor::new(buffer.map_readable()?.to_vec());
            }
        }
        Ok(())
    }
}

impl Read for GstreamerSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.refill_buffer().map_err(io::Error::other)?;
        self.unread_bytes.read(buffer)
    }
}

impl Drop for GstreamerSource {
    fn drop(&mut self) {
        // Nothing more is read, so a failure to stop changes no result.
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}
