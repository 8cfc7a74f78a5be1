//! Joins decoded frames, and the silence between them, into blocks of one format.

use super::converter::{Converter, SampleLayout};
use super::frame_decoder::FrameDecoder;
use crate::pipeline::audio_format::AudioFormat;
use anyhow::Result;

pub struct BlockDecoder {
    frames: FrameDecoder,
    /// The format of the first frame, to which later frames are converted.
    format: AudioFormat,
    block_size: usize,
    /// Present while the frames are not in `format`.
    converter: Option<Converter>,
    /// The bytes of silence to output before the current frame.
    pending_silence_size: u64,
    has_frame: bool,
}

impl BlockDecoder {
    /// `frames` has decoded its first frame.
    pub fn new(mut frames: FrameDecoder) -> Self {
        let format = SampleLayout::from_frame(frames.frame()).to_audio_format();
        let block_size = format.compute_block_size(frames.is_seekable());
        frames.set_packet_size(block_size);
        let mut decoder =
            Self { frames, format, block_size, converter: None, pending_silence_size: 0, has_frame: true };
        decoder.schedule_silence();
        decoder
    }

    pub fn format(&self) -> AudioFormat {
        self.format
    }

    /// Returns the next samples, or an empty block at the end of a complete file.
    pub fn read_block(&mut self) -> Result<Vec<u8>> {
        let mut block = Vec::with_capacity(self.block_size);
        // Leaving space for one more frame usually avoids a reallocation.
        while self.has_frame && block.len() < self.block_size * 3 / 4 {
            if self.pending_silence_size > 0 {
                self.append_silence(&mut block);
            } else {
                self.append_frame(&mut block)?;
                self.has_frame = self.frames.decode_next_frame()?;
                self.schedule_silence();
            }
        }
        if !self.has_frame {
            self.flush_converter(&mut block)?;
        }
        Ok(block)
    }

    fn schedule_silence(&mut self) {
        let frame_count = (self.frames.gap_seconds() * f64::from(self.format.rate)).round() as u64;
        self.pending_silence_size = frame_count * self.format.frame_size() as u64;
    }

    fn append_silence(&mut self, block: &mut Vec<u8>) {
        let size = self.pending_silence_size.min(self.block_size as u64);
        block.resize(block.len() + size as usize, 0);
        self.pending_silence_size -= size;
    }

    fn append_frame(&mut self, block: &mut Vec<u8>) -> Result<()> {
        let layout = SampleLayout::from_frame(self.frames.frame());
        if self.converter.as_ref().is_some_and(|converter| converter.input_layout() != layout) {
            self.flush_converter(block)?;
        }
        let frame = self.frames.frame();
        if layout == self.format.into() {
            block.extend_from_slice(&frame.data(0)[..frame.samples() * self.format.frame_size()]);
            return Ok(());
        }
        let converter = match &mut self.converter {
            Some(converter) => converter,
            None => self.converter.insert(Converter::new(layout, self.format.into())?),
        };
        converter.convert_frame(frame, block)
    }

    fn flush_converter(&mut self, block: &mut Vec<u8>) -> Result<()> {
        match self.converter.take() {
            Some(mut converter) => converter.flush(block),
            None => Ok(()),
        }
    }
}
