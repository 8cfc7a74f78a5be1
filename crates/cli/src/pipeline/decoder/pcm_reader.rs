//! Reads the samples of a PCM WAV file directly into blocks.
//!
//! FFmpeg still parses the header. Its packets and frames would add two copies of every sample, and a search for other
//! formats in the first packet.

use super::converter::SampleLayout;
use super::demuxer::{Demuxer, StatedDuration};
use super::wav_variants::correct_codec;
use crate::pipeline::audio_format::{AudioFormat, SampleDepth};
use anyhow::{Context, Result};
use ffmpeg_next::codec::Id;
use ffmpeg_next::format::sample::{Sample, Type};
use speechseg_engine::time::duration_of;

/// More bytes than this after the data chunk may contain another data chunk, which the demuxer finds.
const MAX_TRAILER_SIZE: u64 = 4096;

/// The samples of a complete WAV file that need no conversion.
pub struct PcmData {
    pub format: AudioFormat,
    pub depth: SampleDepth,
    frame_count: u64,
}

impl PcmData {
    /// `data_end` is the offset at which the header states that the data ends.
    pub fn find(demuxer: &Demuxer, data_end: u64) -> Option<Self> {
        let bytes = demuxer.bytes()?;
        let is_plain_wav = demuxer.format_name() == "wav" && demuxer.streams().count() == 1;
        if cfg!(target_endian = "big") || !is_plain_wav || bytes.size()?.checked_sub(data_end)? > MAX_TRAILER_SIZE {
            return None;
        }
        let parameters = demuxer.stream(0).parameters();
        let (sample, depth) = match correct_codec(parameters.id(), bytes.header()) {
            Id::PCM_S16LE => (Sample::I16(Type::Packed), SampleDepth::Integer(16)),
            Id::PCM_S32LE => (Sample::I32(Type::Packed), SampleDepth::Integer(32)),
            Id::PCM_F32LE => (Sample::F32(Type::Packed), SampleDepth::Float(32)),
            _ => return None,
        };
        let format = SampleLayout::from_parameters(&parameters, sample).to_audio_format();
        let frame_count = (data_end - demuxer.header_size()).checked_div(format.frame_size() as u64)?;
        (frame_count > 0 && format.rate > 0).then_some(Self { format, depth, frame_count })
    }

    pub fn duration(&self) -> StatedDuration {
        StatedDuration::Exact(duration_of(self.frame_count, self.format.rate))
    }
}

pub struct PcmReader {
    demuxer: Demuxer,
    block_size: usize,
    remaining_size: u64,
}

impl PcmReader {
    pub fn new(demuxer: Demuxer, data: &PcmData) -> Self {
        let block_size = data.format.compute_block_size(demuxer.is_seekable());
        Self { demuxer, block_size, remaining_size: data.frame_count * data.format.frame_size() as u64 }
    }

    /// Returns the next samples, or an empty block at the end.
    pub fn read_block(&mut self) -> Result<Vec<u8>> {
        let size = self.remaining_size.min(self.block_size as u64);
        self.remaining_size -= size;
        self.demuxer.bytes_mut().context("the WAV file has no byte stream")?.read_exact(size as usize)
    }
}
