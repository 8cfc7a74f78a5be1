//! Decodes one audio track of a media file with FFmpeg's libraries.
//!
//! The output has one format and no gaps, and its first sample is at the time that a player shows as zero.

mod block_decoder;
mod byte_stream;
mod converter;
mod demuxer;
mod frame_decoder;
mod gstreamer_source;
mod pcm_reader;
mod timeline;
mod tracks;
mod truncation;
mod wav_variants;

pub use converter::Converter;
pub use demuxer::StatedDuration;
pub use tracks::TrackOption;

use super::audio_format::{AudioFormat, SampleDepth};
use super::source::Source;
use crate::interrupt;
use anyhow::Result;
use block_decoder::BlockDecoder;
use demuxer::Demuxer;
use frame_decoder::FrameDecoder;
use pcm_reader::{PcmData, PcmReader};
use std::time::Duration;
use truncation::HeaderLengths;

/// Initializes FFmpeg. Call this once, before any other function of this module.
pub fn initialize() -> Result<()> {
    ffmpeg_next::init()?;
    ffmpeg_next::log::set_level(ffmpeg_next::log::Level::Quiet);
    Ok(())
}

enum BlockSource {
    Pcm(PcmReader),
    Codec(Box<BlockDecoder>),
}

pub struct Decoder {
    blocks: BlockSource,
    format: AudioFormat,
    source_depth: SampleDepth,
    start_timestamp: Duration,
    stated_duration: Option<StatedDuration>,
}

impl Decoder {
    /// Opens a source that contains audio. `track` is an index among the audio tracks.
    pub fn open(source: &Source, track: Option<usize>) -> Result<Self> {
        let mut demuxer = Demuxer::open(source)?;
        let header_lengths = HeaderLengths::read(&mut demuxer);
        if matches!(track, None | Some(0))
            && let Some(data_end) = header_lengths.data_end()
            && let Some(data) = PcmData::find(&demuxer, data_end)
        {
            return Ok(Self {
                blocks: BlockSource::Pcm(PcmReader::new(demuxer, &data)),
                format: data.format,
                source_depth: data.depth,
                start_timestamp: Duration::ZERO,
                stated_duration: Some(data.duration()),
            });
        }

        let mut frames = FrameDecoder::new(source, demuxer, &header_lengths, track)?;
        frames.decode_first_frame()?;
        let source_depth = frames.source_depth();
        let start_timestamp = frames.start_timestamp();
        let stated_duration = frames.stated_duration();
        let decoder = BlockDecoder::new(frames);
        let format = decoder.format();
        Ok(Self {
            blocks: BlockSource::Codec(Box::new(decoder)),
            format,
            source_depth,
            start_timestamp,
            stated_duration,
        })
    }

    pub fn format(&self) -> AudioFormat {
        self.format
    }

    pub fn source_depth(&self) -> SampleDepth {
        self.source_depth
    }

    pub fn start_timestamp(&self) -> Duration {
        self.start_timestamp
    }

    pub fn stated_duration(&self) -> Option<StatedDuration> {
        self.stated_duration
    }

    /// Returns the next samples, or `None` at the end of a complete file.
    pub fn read_block(&mut self) -> Result<Option<Vec<u8>>> {
        let block = match &mut self.blocks {
            BlockSource::Pcm(reader) => reader.read_block()?,
            BlockSource::Codec(decoder) => decoder.read_block()?,
        };
        // An interrupt also ends the process that writes to a pipe, which looks like the end of the file.
        interrupt::check()?;
        Ok((!block.is_empty()).then_some(block))
    }
}
