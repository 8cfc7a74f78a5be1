//! Reads a recording in blocks, optionally downmixed and resampled.

use super::audio_format::{AudioFormat, SampleDepth};
use super::decoder::{Converter, Decoder, StatedDuration};
use super::source::Source;
use anyhow::Result;
use speechseg_engine::SAMPLE_RATES;
use speechseg_engine::input::{Downmix, SampleFormat};
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default)]
pub enum ChannelSelection {
    /// Every channel, unchanged.
    #[default]
    All,
    /// The mono mix that the elements analyze.
    Downmix,
    /// The channel with this index.
    Single(usize),
}

impl ChannelSelection {
    /// One channel: the given one, or else the downmix.
    pub fn new_mono(channel: Option<usize>) -> Self {
        channel.map_or(Self::Downmix, Self::Single)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// The index of the audio track. `None` selects the file's default track.
    pub track: Option<usize>,
    pub channels: ChannelSelection,
    /// The output sample rate in Hz. `None` keeps the rate of the source.
    pub rate: Option<u32>,
}

pub struct AudioReader {
    decoder: Decoder,
    downmix: Option<Downmix>,
    resampler: Option<Converter>,
    format: AudioFormat,
    is_finished: bool,
}

impl AudioReader {
    pub fn open(source: &Source, options: &ReadOptions) -> Result<Self> {
        let decoder = Decoder::open(source, options.track)?;
        let mut format = decoder.format();

        let create_downmix = |channel| Downmix::new(format.sample_format, format.rate, format.channel_count, channel);
        let downmix = match options.channels {
            ChannelSelection::All => None,
            ChannelSelection::Downmix | ChannelSelection::Single(0) if format.channel_count == 1 => None,
            ChannelSelection::Downmix => Some(create_downmix(None)?),
            ChannelSelection::Single(channel) => Some(create_downmix(Some(channel))?),
        };
        if downmix.is_some() {
            format = AudioFormat::new_mono_float(format.rate);
        }

        let rate = options.rate.unwrap_or(format.rate).clamp(*SAMPLE_RATES.start(), *SAMPLE_RATES.end());
        let mut resampler = None;
        if rate != format.rate {
            let resampled_format = AudioFormat { sample_format: SampleFormat::F32, rate, ..format };
            resampler = Some(Converter::new(format.into(), resampled_format.into())?);
            format = resampled_format;
        }
        Ok(Self { decoder, downmix, resampler, format, is_finished: false })
    }

    /// The format of every block.
    pub fn format(&self) -> AudioFormat {
        self.format
    }

    pub fn source_depth(&self) -> SampleDepth {
        self.decoder.source_depth()
    }

    /// The container timestamp of time zero.
    pub fn start_timestamp(&self) -> Duration {
        self.decoder.start_timestamp()
    }

    pub fn stated_duration(&self) -> Option<StatedDuration> {
        self.decoder.stated_duration()
    }

    /// Returns the next samples, or `None` at the end of the recording. Blocks are contiguous from time zero.
    pub fn read_block(&mut self) -> Result<Option<Vec<u8>>> {
        while !self.is_finished {
            let decoded_block = self.decoder.read_block()?;
            self.is_finished = decoded_block.is_none();
            let block = self.apply_downmix(decoded_block.unwrap_or_default());
            let block = self.resample_block(block)?;
            if !block.is_empty() {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }

    fn apply_downmix(&mut self, block: Vec<u8>) -> Vec<u8> {
        let Some(downmix) = &mut self.downmix else { return block };
        let mut samples = Vec::new();
        downmix.push(&block, &mut samples);
        if self.is_finished {
            downmix.drain(&mut samples);
        }
        bytemuck::cast_slice(&samples).to_vec()
    }

    fn resample_block(&mut self, block: Vec<u8>) -> Result<Vec<u8>> {
        let Some(resampler) = &mut self.resampler else { return Ok(block) };
        let mut resampled_block = Vec::new();
        resampler.convert_interleaved(&block, &mut resampled_block)?;
        if self.is_finished {
            resampler.flush(&mut resampled_block)?;
        }
        Ok(resampled_block)
    }
}
