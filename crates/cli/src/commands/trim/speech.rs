//! Reads the speech of a recording through `vadfilter mode=drop`.

use super::encoding::{encode_samples, get_wav_format};
use crate::pipeline::audio_format::SampleDepth;
use crate::pipeline::audio_reader::AudioReader;
use crate::pipeline::chain::Chain;
use crate::pipeline::element_config::ElementConfig;
use anyhow::{Context, Result};
use speechseg_engine::time::samples_in;
use speechseg_formats::WavFormat;

/// Contiguous audio of one speech segment.
pub struct SpeechBlock {
    /// The index of the first frame in the recording.
    pub position: u64,
    pub is_segment_start: bool,
    /// The frames, encoded as in the WAV file.
    pub bytes: Vec<u8>,
}

pub struct SpeechReader {
    reader: AudioReader,
    chain: Chain,
    depth: SampleDepth,
    has_speech: bool,
    is_finished: bool,
}

impl SpeechReader {
    pub fn new(reader: AudioReader, detector: &ElementConfig, depth: SampleDepth) -> Result<Self> {
        let chain = Chain::start(vec![detector.build()?], reader.format())?;
        Ok(Self { reader, chain, depth, has_speech: false, is_finished: false })
    }

    pub fn wav_format(&self) -> WavFormat {
        get_wav_format(self.reader.format(), self.depth)
    }

    /// Returns the next speech, or `None` at the end of the recording.
    pub fn read_block(&mut self) -> Result<Option<SpeechBlock>> {
        let Some(buffer) = self.pull_buffer()? else { return Ok(None) };
        let format = self.reader.format();
        let timestamp = buffer.pts().context("vadfilter pushed a buffer without a timestamp")?;
        let block = SpeechBlock {
            position: samples_in(timestamp.into(), format.rate),
            is_segment_start: !self.has_speech || buffer.flags().contains(gst::BufferFlags::DISCONT),
            bytes: encode_samples(&buffer.map_readable()?, format.sample_format, self.depth),
        };
        self.has_speech = true;
        Ok(Some(block))
    }

    fn pull_buffer(&mut self) -> Result<Option<gst::Buffer>> {
        loop {
            let buffer = self.chain.pop_buffer();
            if buffer.is_some() || self.is_finished {
                return Ok(buffer);
            }
            self.is_finished = !self.chain.push_next_block(&mut self.reader)?;
        }
    }
}
