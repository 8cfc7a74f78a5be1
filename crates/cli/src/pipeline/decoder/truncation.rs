//! Detects a file that is shorter than its header states. FFmpeg treats the early end as a normal one.

use super::demuxer::{Demuxer, StatedDuration, to_seconds};
use anyhow::{Result, ensure};
use ffmpeg_next::Packet;
use std::ops::RangeInclusive;

/// A program that writes to a pipe cannot update the header, and leaves one of these data sizes in it.
const PLACEHOLDER_SIZES: [RangeInclusive<u64>; 5] =
    [0..=0, 0x7EFF_0000..=0x7F01_0000, 0x7FFF_0000..=0x8001_0000, 0xFFFF_0000..=0xFFFF_FFFF, 1 << 62..=u64::MAX];
/// Some programs count the header as data.
const SIZE_TOLERANCE: u64 = 64;
/// In seconds, for formats that state a number of samples.
const EXACT_DURATION_TOLERANCE: f64 = 0.005;
/// In seconds, for formats whose duration may include codec delay and padding.
const APPROXIMATE_DURATION_TOLERANCE: f64 = 0.5;
/// An empty last page or an ID3v1 tag may follow the last packet of an Ogg file.
const MAX_OGG_TRAILER_SIZE: u64 = 128;

const ASF_FILE_PROPERTIES_GUID: [u8; 16] = 0x6553_200C_C000_E48E_11CF_A947_8CAB_DCA1_u128.to_le_bytes();

/// What the header states about the length of the file.
#[derive(Clone, Copy, Debug)]
enum StatedLength {
    Unknown,
    /// The offset in bytes at which the media data ends.
    DataEnd(u64),
    /// The duration in seconds of the selected track.
    TrackDuration {
        seconds: f64,
        tolerance: f64,
    },
    /// The duration in seconds of the longest stream.
    FileDuration(f64),
    /// Each page states its own size.
    OggPages,
}

pub struct TruncationCheck {
    stated_length: StatedLength,
    /// The latest end time of a packet of any stream, in seconds.
    packet_end: f64,
    /// The stream position in bytes after the last packet.
    packet_end_offset: u64,
}

fn is_placeholder(size: u64) -> bool {
    PLACEHOLDER_SIZES.iter().any(|sizes| sizes.contains(&size))
}

/// Reads the stated number of bytes after the header, which FFmpeg does not expose.
fn read_data_size(demuxer: &mut Demuxer) -> Option<u64> {
    let format_name = demuxer.format_name();
    let data_offset = demuxer.header_size();
    let bytes = demuxer.bytes_mut()?;
    match (format_name.as_str(), &bytes.read_at::<4>(0)?) {
        ("wav", b"RIFF") => Some(u64::from(u32::from_le_bytes(bytes.read_at(data_offset.checked_sub(4)?)?))),
        ("wav", b"RIFX") => Some(u32::from_be_bytes(bytes.read_at(data_offset.checked_sub(4)?)?).into()),
        ("wav", b"RF64" | b"BW64") => Some(u64::from_le_bytes(bytes.read_at(28)?)),
        ("w64", _) => u64::from_le_bytes(bytes.read_at(data_offset.checked_sub(8)?)?).checked_sub(24),
        ("caf", _) => u64::from_be_bytes(bytes.read_at(data_offset.checked_sub(12)?)?).checked_sub(4),
        ("asf", _) => {
            let offset = bytes.header().array_windows().position(|guid| *guid == ASF_FILE_PROPERTIES_GUID)?;
            u64::from_le_bytes(bytes.read_at(offset as u64 + 40)?).checked_sub(data_offset)
        }
        ("avi", _) => u64::from(u32::from_le_bytes(bytes.read_at(4)?)).checked_sub(data_offset),
        _ => None,
    }
}

/// Makes the WAV demuxer read to the end of the file if the data size is a placeholder or has overflowed 32 bits.
fn read_data_end(demuxer: &mut Demuxer) -> Option<u64> {
    let data_size = read_data_size(demuxer)?;
    let data_end = demuxer.header_size().saturating_add(data_size);
    let file_size = demuxer.bytes()?.size().unwrap_or_default();
    if is_placeholder(data_size) || file_size.saturating_sub(data_end) > u64::from(u32::MAX) {
        demuxer.set_option(c"ignore_length", 1);
        return None;
    }
    Some(data_end)
}

/// The lengths in a container's header. Read them before the streams are analyzed, which adds estimates.
pub struct HeaderLengths {
    data_end: Option<u64>,
    file_duration: Option<f64>,
    stream_durations: Vec<i64>,
}

impl HeaderLengths {
    pub fn read(demuxer: &mut Demuxer) -> Self {
        Self {
            data_end: read_data_end(demuxer),
            file_duration: demuxer.duration_seconds(),
            stream_durations: demuxer.streams().map(|stream| stream.duration()).collect(),
        }
    }

    /// The offset in bytes at which the media data ends.
    pub fn data_end(&self) -> Option<u64> {
        self.data_end
    }

    fn get_stated_length(&self, demuxer: &Demuxer, stream_index: usize) -> Option<StatedLength> {
        let tolerance = match demuxer.format_name().as_str() {
            "ogg" => return Some(StatedLength::OggPages),
            "matroska" => return self.file_duration.map(StatedLength::FileDuration),
            // The duration is in the first packet.
            "flv" => match demuxer.get_stated_duration(stream_index)? {
                StatedDuration::Exact(duration) => return Some(StatedLength::FileDuration(duration.as_secs_f64())),
                StatedDuration::Estimated(_) => return None,
            },
            "aiff" | "ape" | "au" | "flac" | "nistsphere" | "tta" | "wv" => EXACT_DURATION_TOLERANCE,
            "mov" | "mp3" | "mxf" => APPROXIMATE_DURATION_TOLERANCE,
            _ => return self.data_end.map(StatedLength::DataEnd),
        };
        let duration = *self.stream_durations.get(stream_index)?;
        let data_size = u64::try_from(duration).ok()?.saturating_mul(demuxer.get_block_align(stream_index));
        if data_size > 0 && is_placeholder(data_size) {
            return None;
        }
        let seconds = to_seconds(duration, demuxer.stream(stream_index).time_base())?;
        Some(StatedLength::TrackDuration { seconds, tolerance })
    }
}

fn check_size(file_size: u64, data_end: u64) -> Result<()> {
    ensure!(
        file_size + SIZE_TOLERANCE >= data_end,
        "the file is truncated: its size is {file_size} bytes, and its header states {data_end} bytes"
    );
    Ok(())
}

fn check_duration(decoded_seconds: f64, stated_seconds: f64, tolerance: f64) -> Result<()> {
    ensure!(
        decoded_seconds + tolerance >= stated_seconds,
        "the file is truncated or damaged: {decoded_seconds:.2} s could be decoded, and its header states \
         {stated_seconds:.2} s"
    );
    Ok(())
}

impl TruncationCheck {
    /// Fails at once if the file size shows that the file is truncated.
    pub fn new(header: &HeaderLengths, demuxer: &Demuxer, stream_index: usize) -> Result<Self> {
        let stated_length = header.get_stated_length(demuxer, stream_index).unwrap_or(StatedLength::Unknown);
        if let StatedLength::DataEnd(data_end) = stated_length
            && let Some(file_size) = demuxer.bytes().and_then(|bytes| bytes.size())
        {
            check_size(file_size, data_end)?;
        }
        Ok(Self { stated_length, packet_end: 0.0, packet_end_offset: 0 })
    }

    /// Whether [`Self::add_packet`] needs the packets of every stream.
    pub fn needs_all_streams(&self) -> bool {
        matches!(self.stated_length, StatedLength::FileDuration(_) | StatedLength::OggPages)
    }

    pub fn add_packet(&mut self, packet: &Packet, demuxer: &Demuxer) {
        if !self.needs_all_streams() {
            return;
        }
        let end = packet.pts().unwrap_or_default().saturating_add(packet.duration());
        let end_seconds = to_seconds(end, demuxer.stream(packet.stream()).time_base());
        self.packet_end = self.packet_end.max(end_seconds.unwrap_or_default());
        self.packet_end_offset = demuxer.bytes().map_or(0, |bytes| bytes.position());
    }

    /// Checks the length after the last packet. `track_end` is the end timestamp of the decoded audio in seconds.
    pub fn finish(&self, demuxer: &Demuxer, track_end: f64) -> Result<()> {
        let Some(bytes) = demuxer.bytes() else { return Ok(()) };
        let file_size = bytes.size().unwrap_or(bytes.position());
        match self.stated_length {
            StatedLength::Unknown => Ok(()),
            StatedLength::DataEnd(data_end) => check_size(file_size, data_end),
            StatedLength::TrackDuration { seconds, tolerance } => check_duration(track_end, seconds, tolerance),
            StatedLength::FileDuration(seconds) => {
                check_duration(self.packet_end.max(track_end), seconds, APPROXIMATE_DURATION_TOLERANCE)
            }
            StatedLength::OggPages => {
                let trailer_size = file_size.saturating_sub(self.packet_end_offset);
                ensure!(
                    trailer_size <= MAX_OGG_TRAILER_SIZE,
                    "the file is truncated: its last {trailer_size} bytes are not a complete Ogg page"
                );
                Ok(())
            }
        }
    }
}
