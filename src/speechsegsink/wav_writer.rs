//! Writes each speech segment to its own WAV file.

use crate::alignment::{ActivityAligner, AlignedItem};
use crate::buffers::samples_to_time;
use gst::{ClockTime, EventView};
use speechseg_formats::{AtomicFile, AtomicFileSet, Overwrite, WavFormat, WavWriter};
use std::io;
use std::path::{Path, PathBuf};

/// The sample formats that WAV can store, each with its bit count and whether it is floating-point.
const SAMPLE_FORMATS: [(&str, u16, bool); 6] = [
    ("U8", 8, false),
    ("S16LE", 16, false),
    ("S24LE", 24, false),
    ("S32LE", 32, false),
    ("F32LE", 32, true),
    ("F64LE", 64, true),
];

/// A file name with one `%d` or `%0Nd` for the segment number.
struct FileNamePattern {
    prefix: String,
    width: usize,
    suffix: String,
}

impl FileNamePattern {
    fn parse(location: &Path) -> Option<Self> {
        let (prefix, rest) = location.to_str()?.rsplit_once('%')?;
        let (digits, suffix) = rest.split_once('d')?;
        let width = if digits.is_empty() { 0 } else { digits.parse::<u8>().ok()? };
        Some(Self { prefix: prefix.into(), width: width.into(), suffix: suffix.into() })
    }

    fn format_path(&self, number: u64) -> PathBuf {
        let Self { prefix, width, suffix } = self;
        format!("{prefix}{number:0width$}{suffix}").into()
    }
}

/// Converts GStreamer's channel mask to WAV's. Returns 0 if WAV lacks one of the positions.
fn convert_channel_mask(mask: u64) -> u32 {
    // Bits 0 to 8 are the same. GStreamer then has LFE2 before the two side channels.
    const COMMON_BITS: u64 = 0x1ff;
    const SIDE_BITS: u64 = 0xc00;
    if mask & !(COMMON_BITS | SIDE_BITS) == 0 { ((mask & COMMON_BITS) | ((mask & SIDE_BITS) >> 1)) as u32 } else { 0 }
}

fn parse_wav_format(caps: &gst::CapsRef) -> Option<WavFormat> {
    let fields = caps.structure(0).filter(|fields| fields.get("layout") != Ok("non-interleaved"))?;
    let name: &str = fields.get("format").ok()?;
    let &(_, bits, float) = SAMPLE_FORMATS.iter().find(|(candidate, ..)| *candidate == name)?;
    let get_positive = |name| fields.get::<i32>(name).ok().filter(|&value| value > 0);
    let channels = get_positive("channels")?.try_into().ok()?;
    let mask = fields.get::<gst::Bitmask>("channel-mask").ok().filter(|_| channels > 2);
    let channel_mask = mask.map_or(0, |mask| convert_channel_mask(mask.0));
    Some(WavFormat { rate: get_positive("rate")? as u32, channels, bits, float, channel_mask })
}

pub struct SegmentWavWriter {
    pattern: FileNamePattern,
    format: Option<WavFormat>,
    aligner: ActivityAligner,
    /// The time of the next buffer, if it has no timestamp.
    next_time: ClockTime,
    is_in_segment: bool,
    open_file: Option<WavWriter<AtomicFile>>,
    complete_files: AtomicFileSet,
    committed_count: u64,
}

impl SegmentWavWriter {
    /// Returns `None` unless `location` is a pattern.
    pub fn new(location: &Path) -> Option<Self> {
        Some(Self {
            pattern: FileNamePattern::parse(location)?,
            format: None,
            aligner: ActivityAligner::default(),
            next_time: ClockTime::ZERO,
            is_in_segment: false,
            open_file: None,
            complete_files: AtomicFileSet::default(),
            committed_count: 0,
        })
    }

    pub fn push_buffer(&mut self, buffer: &gst::Buffer) -> io::Result<()> {
        let format = self.format.ok_or_else(|| io::Error::other("a buffer arrived before the caps"))?;
        let frame_count = buffer.size() as u64 / u64::from(format.frame_bytes());
        let time = buffer.pts().unwrap_or(self.next_time);
        self.next_time = time.saturating_add(samples_to_time(frame_count, format.rate));
        if buffer.flags().contains(gst::BufferFlags::DISCONT) {
            self.aligner.drain();
        }
        self.aligner.push_buffer(buffer, time, frame_count, format.rate).map_err(io::Error::other)?;
        self.write_aligned_audio()
    }

    pub fn push_event(&mut self, event: &gst::EventRef) -> io::Result<()> {
        let EventView::Caps(caps) = event.view() else {
            self.aligner.push_event(event);
            return self.write_aligned_audio();
        };
        let format = parse_wav_format(caps.caps()).ok_or_else(|| {
            let names = SAMPLE_FORMATS.map(|(name, ..)| name).join(", ");
            io::Error::other(format!("the caps are {}, expected interleaved {names}", caps.caps()))
        })?;
        if self.format != Some(format) {
            self.finish()?;
            self.format = Some(format);
        }
        Ok(())
    }

    /// Completes the open file.
    pub fn finish(&mut self) -> io::Result<()> {
        self.aligner.drain();
        self.write_aligned_audio()?;
        self.close_file()
    }

    /// Discards the audio that is not committed. The numbering continues.
    pub fn discard(&mut self) {
        self.aligner = ActivityAligner::default();
        self.is_in_segment = false;
        self.open_file = None;
        self.complete_files = AtomicFileSet::default();
    }

    pub fn has_complete_files(&self) -> bool {
        !self.complete_files.is_empty()
    }

    /// Gives the complete files their names, and returns the names.
    pub fn commit_complete_files(&mut self) -> io::Result<Vec<PathBuf>> {
        let first_number = self.committed_count + 1;
        self.committed_count += self.complete_files.len() as u64;
        std::mem::take(&mut self.complete_files).commit(Overwrite::Always)?;
        Ok((first_number..=self.committed_count).map(|number| self.pattern.format_path(number)).collect())
    }

    fn write_aligned_audio(&mut self) -> io::Result<()> {
        while let Some(item) = self.aligner.pop() {
            match item {
                AlignedItem::SegmentStart => self.is_in_segment = true,
                AlignedItem::SegmentEnd => {
                    self.is_in_segment = false;
                    self.close_file()?;
                }
                AlignedItem::Audio { buffer, frames, .. } => {
                    let Some(format) = self.format.filter(|_| self.is_in_segment && !frames.is_empty()) else {
                        continue;
                    };
                    let frame_size = format.frame_bytes() as usize;
                    let bytes = buffer.map_readable().map_err(io::Error::other)?;
                    let bytes = &bytes[frames.start as usize * frame_size..frames.end as usize * frame_size];
                    self.get_open_file(format)?.append(bytes)?;
                }
            }
        }
        Ok(())
    }

    fn get_open_file(&mut self, format: WavFormat) -> io::Result<&mut WavWriter<AtomicFile>> {
        let file = match self.open_file.take() {
            Some(file) => file,
            None => {
                let path = self.pattern.format_path(self.committed_count + self.complete_files.len() as u64 + 1);
                WavWriter::new(AtomicFile::create(&path)?, format)?
            }
        };
        Ok(self.open_file.insert(file))
    }

    fn close_file(&mut self) -> io::Result<()> {
        self.open_file.take().map_or(Ok(()), |file| self.complete_files.push(file.finish()?))
    }
}
