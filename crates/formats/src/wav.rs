//! WAV files, written incrementally by `waveadapter`.

use std::fs::File;
use std::io::{self, BufReader, Seek, Write};
use std::path::Path;
use waveadapter::{SampleFormat, WavError, WavSpec};

/// The mask of front center, which a header without a mask implies for one channel.
const MONO_MASK: u32 = 0x4;
/// The mask of front left and front right, which a header without a mask implies for two channels.
const STEREO_MASK: u32 = 0x3;

/// The layout of interleaved little-endian samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WavFormat {
    /// The sample rate in Hz.
    pub rate: u32,
    /// The number of channels.
    pub channels: u16,
    /// The bits per sample: 8 (unsigned), 16, 24 or 32 for integers, and 32 or 64 for floating-point samples.
    pub bits: u16,
    /// Whether the samples are floating-point numbers.
    pub float: bool,
    /// The `dwChannelMask` of `WAVEFORMATEXTENSIBLE`, with one bit for each channel, or 0 for no positions.
    pub channel_mask: u32,
}

impl WavFormat {
    /// The size of one sample of every channel.
    pub fn frame_bytes(&self) -> u32 {
        u32::from(self.channels) * u32::from(self.bits / 8)
    }

    fn to_spec(self) -> io::Result<WavSpec> {
        let sample_format = match (self.float, self.bits) {
            (false, 8) => SampleFormat::U8,
            (false, 16) => SampleFormat::I16,
            (false, 24) => SampleFormat::I24_3,
            (false, 32) => SampleFormat::I32,
            (true, 32) => SampleFormat::F32,
            (true, 64) => SampleFormat::F64,
            (float, bits) => {
                return Err(io::Error::other(format!("WAV has no format with bits={bits}, float={float}")));
            }
        };
        // Python's `wave` module before 3.12 and other simple readers reject the extensible header.
        let is_implied = matches!((self.channels, self.channel_mask), (1, MONO_MASK) | (2, STEREO_MASK));
        let channel_mask = (!is_implied).then_some(self.channel_mask);
        Ok(WavSpec { channels: self.channels.into(), sample_rate: self.rate as usize, sample_format, channel_mask })
    }
}

fn convert_error(error: WavError) -> io::Error {
    match error {
        WavError::Io(error) => error,
        other => io::Error::other(other),
    }
}

/// Writes a WAV file whose length is not known at the start.
pub struct WavWriter<W: Write> {
    writer: waveadapter::WavWriter<W>,
}

impl<W: Write> WavWriter<W> {
    /// Starts a stream whose header states an unknown length, for an output that cannot seek.
    pub fn new_streaming(output: W, format: WavFormat) -> io::Result<Self> {
        Ok(Self { writer: waveadapter::WavWriter::new_streaming(output, format.to_spec()?).map_err(convert_error)? })
    }

    /// The number of frames written so far.
    pub fn frame_count(&self) -> u64 {
        self.writer.frames_written() as u64
    }

    /// Appends complete frames.
    pub fn append(&mut self, frames: &[u8]) -> io::Result<()> {
        self.writer.write_raw_interleaved(frames).map_err(|error| match error {
            WavError::InvalidSpec(_) => {
                io::Error::new(io::ErrorKind::FileTooLarge, "the audio exceeds the WAV format's limit of 4 GiB")
            }
            other => convert_error(other),
        })
    }

    /// Flushes a stream from [`Self::new_streaming`], and returns the output.
    pub fn finish_streaming(self) -> io::Result<W> {
        self.writer.into_inner().map_err(convert_error)
    }
}

impl<W: Write + Seek> WavWriter<W> {
    /// Starts a file at the start of `output`.
    pub fn new(output: W, format: WavFormat) -> io::Result<Self> {
        Ok(Self { writer: waveadapter::WavWriter::new(output, format.to_spec()?).map_err(convert_error)? })
    }

    /// Writes the sizes into the header, and returns the output.
    pub fn finish(mut self) -> io::Result<W> {
        // RIFF pads a chunk to an even size, but `waveadapter` writes the pad byte only before another chunk.
        if !self.writer.data_bytes().is_multiple_of(2) {
            self.writer.write_chunk(*b"JUNK", &[]).map_err(convert_error)?;
        }
        self.writer.finalize().map_err(convert_error)
    }
}

/// Reads the format and the frame count of a file that [`WavWriter`] wrote.
pub fn read_wav_info(path: &Path) -> io::Result<(WavFormat, u64)> {
    let header = waveadapter::header::read_wav_header(BufReader::new(File::open(path)?)).map_err(convert_error)?;
    let spec = header.spec().ok_or_else(|| io::Error::other("the WAV file is compressed; expected PCM samples"))?;
    let format = WavFormat {
        rate: spec.sample_rate as u32,
        channels: spec.channels as u16,
        bits: 8 * spec.sample_format.bytes_per_sample() as u16,
        float: matches!(spec.sample_format, SampleFormat::F32 | SampleFormat::F64),
        channel_mask: spec.channel_mask.unwrap_or(0),
    };
    Ok((format, header.data_length / spec.frame_bytes() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(format: WavFormat, frame_count: usize) -> Vec<u8> {
        let mut writer = WavWriter::new(io::Cursor::new(Vec::new()), format).unwrap();
        writer.append(&vec![1; frame_count * format.frame_bytes() as usize]).unwrap();
        writer.finish().unwrap().into_inner()
    }

    #[test]
    fn format_and_channel_mask_round_trip() {
        for (channels, bits, float, channel_mask) in
            [(1, 8, false, 0), (3, 24, false, 0xB), (6, 16, false, 0x60F), (2, 64, true, 0), (8, 32, false, 0)]
        {
            let format = WavFormat { rate: 44_100, channels, bits, float, channel_mask };
            let bytes = encode(format, 5);
            assert!(bytes.len().is_multiple_of(2));
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(read_wav_info(file.path()).unwrap(), (format, 5));
        }
    }

    #[test]
    fn ordinary_stereo_has_the_44_byte_header() {
        let format = WavFormat { rate: 8000, channels: 2, bits: 16, float: false, channel_mask: STEREO_MASK };
        assert_eq!(encode(format, 0).len(), 44);
    }
}
