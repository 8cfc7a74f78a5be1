//! Decodes the packets of one audio track into frames.

#![expect(unsafe_code, reason = "ffmpeg-next has no accessors for a codec's properties and bit depth")]

use super::demuxer::{Demuxer, StatedDuration, to_seconds};
use super::timeline::{Timeline, TimestampKind};
use super::tracks::select_track;
use super::truncation::{HeaderLengths, TruncationCheck};
use super::wav_variants::{convert_padded_integers, correct_codec};
use crate::pipeline::audio_format::SampleDepth;
use crate::pipeline::source::Source;
use anyhow::{Context, Result, ensure};
use ffmpeg_next::codec::{self, Id};
use ffmpeg_next::format::sample::{Sample, Type};
use ffmpeg_next::{ChannelLayout, Error, Packet, Rational, decoder, ffi, frame};
use std::time::Duration;

pub struct FrameDecoder {
    source: Source,
    demuxer: Demuxer,
    stream_index: usize,
    time_base: Rational,
    codec: decoder::Audio,
    frame: frame::Audio,
    timeline: Timeline,
    gap_seconds: f64,
    truncation_check: TruncationCheck,
    has_comfort_noise: bool,
    is_draining: bool,
    packet_count: u64,
    invalid_packet_count: u64,
}

fn open_codec(demuxer: &Demuxer, stream_index: usize) -> Result<decoder::Audio> {
    let stream = demuxer.stream(stream_index);
    let mut parameters = stream.parameters().clone();
    let codec_id = correct_codec(parameters.id(), demuxer.bytes().map_or(&[], |bytes| bytes.header()));
    parameters.set_id(codec_id);
    let mut codec = codec::Context::from_parameters(parameters)?.decoder();
    codec.set_packet_time_base(stream.time_base());
    codec.audio().with_context(|| format!("cannot decode the audio codec {}", codec_id.name()))
}

fn get_timestamp_kind(demuxer: &Demuxer, stream_index: usize) -> TimestampKind {
    let is_only_stream = demuxer.count_media_streams() == 1;
    if is_only_stream && demuxer.format_name() == "ogg" && demuxer.stream(stream_index).parameters().id() != Id::OPUS {
        // Ogg counts samples, and FFmpeg keeps the first time base if a chained file changes its rate. Opus has a
        // fixed time base, and recordings of calls have gaps.
        TimestampKind::Derived
    } else if demuxer.has_format_flags(ffi::AVFMT_TS_DISCONT) {
        TimestampKind::Discontinuous
    } else if is_only_stream && demuxer.has_format_flags(ffi::AVFMT_NOTIMESTAMPS | ffi::AVFMT_GENERIC_INDEX) {
        TimestampKind::Derived
    } else {
        TimestampKind::Continuous
    }
}

/// Creates the 20 ms of silence that stand for an AMR comfort noise packet, which FFmpeg's decoder rejects.
fn create_amr_silence(rate: u32) -> frame::Audio {
    let mut frame = frame::Audio::new(Sample::F32(Type::Packed), rate as usize / 50, ChannelLayout::MONO);
    frame.set_rate(rate);
    frame.data_mut(0).fill(0);
    frame
}

impl FrameDecoder {
    pub fn new(
        source: &Source,
        mut demuxer: Demuxer,
        header_lengths: &HeaderLengths,
        track: Option<usize>,
    ) -> Result<Self> {
        demuxer.analyze_streams()?;
        let stream_index = select_track(&demuxer, track, source)?;
        let truncation_check = TruncationCheck::new(header_lengths, &demuxer, stream_index)?;
        if !truncation_check.needs_all_streams() {
            demuxer.discard_other_streams(stream_index);
        }
        // With video or a second track, the audio may start later than the file does.
        let origin = demuxer.start_seconds().filter(|_| demuxer.count_media_streams() > 1);
        Ok(Self {
            source: source.clone(),
            stream_index,
            time_base: demuxer.stream(stream_index).time_base(),
            codec: open_codec(&demuxer, stream_index)?,
            frame: frame::Audio::empty(),
            timeline: Timeline::new(get_timestamp_kind(&demuxer, stream_index), origin),
            gap_seconds: 0.0,
            truncation_check,
            demuxer,
            has_comfort_noise: false,
            is_draining: false,
            packet_count: 0,
            invalid_packet_count: 0,
        })
    }

    /// The frame that was decoded last.
    pub fn frame(&self) -> &frame::Audio {
        &self.frame
    }

    /// The duration of the missing audio before [`Self::frame`].
    pub fn gap_seconds(&self) -> f64 {
        self.gap_seconds
    }

    pub fn is_seekable(&self) -> bool {
        self.demuxer.is_seekable()
    }

    pub fn set_packet_size(&mut self, size: usize) {
        self.demuxer.set_packet_size(size);
    }

    /// The container timestamp of time zero. A negative one counts as zero.
    pub fn start_timestamp(&self) -> Duration {
        Duration::try_from_secs_f64(self.demuxer.start_seconds().unwrap_or_default()).unwrap_or_default()
    }

    pub fn stated_duration(&self) -> Option<StatedDuration> {
        self.demuxer.get_stated_duration(self.stream_index)
    }

    /// The depth of the source's samples. A lossy codec has none, and counts as 16 bits.
    pub fn source_depth(&self) -> SampleDepth {
        // SAFETY: the codec is open, and FFmpeg's codec descriptors are static.
        let (bit_count, descriptor) = unsafe {
            ((*self.codec.as_ptr()).bits_per_raw_sample, ffi::avcodec_descriptor_get(self.codec.id().into()).as_ref())
        };
        let is_lossless = descriptor.is_some_and(|descriptor| descriptor.props & ffi::AV_CODEC_PROP_LOSSLESS != 0);
        match self.frame.format() {
            Sample::U8(_) => SampleDepth::Integer(8),
            Sample::I32(_) if (1..=24).contains(&bit_count) => SampleDepth::Integer(24),
            Sample::I32(_) | Sample::I64(_) => SampleDepth::Integer(32),
            Sample::F32(_) if self.codec.id() == Id::PCM_F24LE => SampleDepth::Integer(24),
            Sample::F32(_) if is_lossless => SampleDepth::Float(32),
            Sample::F64(_) if is_lossless => SampleDepth::Float(64),
            _ => SampleDepth::Integer(16),
        }
    }

    pub fn decode_first_frame(&mut self) -> Result<()> {
        let mut result = self.decode_next_frame();
        if self.demuxer.format_name() == "mov" && !self.is_seekable() {
            result = result.context("an MP4 file with its index at the end cannot be read from a pipe");
        }
        ensure!(result?, "the file contains no audio samples");
        Ok(())
    }

    /// Decodes the next frame. Returns `false` at the end of a complete file.
    pub fn decode_next_frame(&mut self) -> Result<bool> {
        loop {
            match self.receive_frame() {
                Ok(()) if self.frame.samples() == 0 => {}
                Ok(()) => {
                    ensure!(self.frame.rate() > 0, "the file is damaged: its sample rate is 0 Hz");
                    let timestamp = self.frame.timestamp().and_then(|ticks| to_seconds(ticks, self.time_base));
                    let duration = self.frame.samples() as f64 / f64::from(self.frame.rate());
                    self.gap_seconds = self.timeline.add_frame(timestamp, duration)?;
                    return Ok(true);
                }
                Err(_) if self.is_draining => {
                    self.gap_seconds = 0.0;
                    self.check_complete()?;
                    return Ok(false);
                }
                Err(Error::Other { errno: ffmpeg_next::error::EAGAIN }) => self.send_next_packet()?,
                Err(_) => {
                    self.invalid_packet_count += 1;
                    self.send_next_packet()?;
                }
            }
        }
    }

    fn receive_frame(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.has_comfort_noise) {
            self.frame = create_amr_silence(self.codec.rate());
            return Ok(());
        }
        self.codec.receive_frame(&mut self.frame)
    }

    fn read_track_packet(&mut self) -> Result<Option<Packet>> {
        while let Some(packet) = self.demuxer.read_packet()? {
            self.truncation_check.add_packet(&packet, &self.demuxer);
            // An empty packet would signal the end of the stream to the codec.
            if packet.stream() == self.stream_index && packet.size() > 0 {
                return Ok(Some(packet));
            }
        }
        Ok(None)
    }

    fn send_next_packet(&mut self) -> Result<()> {
        let Some(mut packet) = self.read_track_packet()? else {
            self.is_draining = true;
            if self.codec.send_eof().is_err() {
                self.invalid_packet_count += 1;
            }
            return Ok(());
        };
        self.packet_count += 1;
        if self.packet_count == 1
            && let Some(timestamp) = packet.pts().and_then(|ticks| to_seconds(ticks, self.time_base))
        {
            self.timeline.set_track_start(timestamp);
        }
        if self.codec.id() == Id::PCM_F24LE {
            convert_padded_integers(packet.data_mut().unwrap_or_default());
        }
        // Decoding continues after an invalid packet, as in a player. Tags between two MP3 files are one.
        match self.codec.send_packet(&packet) {
            Ok(()) => {}
            Err(_) if matches!(self.codec.id(), Id::AMR_NB | Id::AMR_WB) => self.has_comfort_noise = true,
            Err(_) => self.invalid_packet_count += 1,
        }
        Ok(())
    }

    fn check_complete(&self) -> Result<()> {
        let Self { source, packet_count, invalid_packet_count, .. } = self;
        self.truncation_check.finish(&self.demuxer, self.timeline.end_timestamp())?;
        ensure!(
            invalid_packet_count * 2 <= *packet_count,
            "the file is damaged: {invalid_packet_count} of {packet_count} audio packets cannot be decoded"
        );
        if *invalid_packet_count > 0 {
            eprintln!("speechseg: {source}: skipped {invalid_packet_count} of {packet_count} audio packets as invalid");
        }
        Ok(())
    }
}
