//! The format of decoded audio.

use speechseg_engine::input::SampleFormat;
use speechseg_engine::time::samples_in;
use std::time::Duration;

/// A long block fills the SIMD lanes with frames, and amortizes the cost of a buffer and its metas.
const FILE_BLOCK_DURATION: Duration = Duration::from_millis(4096);
/// A pipe may carry live audio, which must not wait long for a block to fill.
const PIPE_BLOCK_DURATION: Duration = Duration::from_millis(100);
/// In bytes. A block of this size stays in the processor's cache between the read and the analysis.
const MAX_BLOCK_SIZE: usize = 384 << 10;

/// Interleaved samples in native byte order, as the elements accept them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AudioFormat {
    pub sample_format: SampleFormat,
    /// In Hz.
    pub rate: u32,
    pub channel_count: usize,
    /// The speaker positions, with the bit assignment of WAV and FFmpeg. 0 if they are unknown.
    pub channel_mask: u64,
}

/// The precision of the samples in the source, which can be lower than that of the decoded format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleDepth {
    /// Integers of 8, 16, 24 or 32 bits.
    Integer(u16),
    /// Floating-point numbers of 32 or 64 bits.
    Float(u16),
}

impl AudioFormat {
    pub fn new_mono_float(rate: u32) -> Self {
        Self { sample_format: SampleFormat::F32, rate, channel_count: 1, channel_mask: 0 }
    }

    /// The number of bytes in one sample of every channel.
    pub fn frame_size(&self) -> usize {
        self.sample_format.size() * self.channel_count
    }

    /// The size in bytes of the blocks in which a file or a pipe is read.
    pub fn compute_block_size(&self, is_seekable: bool) -> usize {
        let duration = if is_seekable { FILE_BLOCK_DURATION } else { PIPE_BLOCK_DURATION };
        let frame_count = (samples_in(duration, self.rate) as usize).min(MAX_BLOCK_SIZE / self.frame_size());
        frame_count.max(1) * self.frame_size()
    }

    pub fn to_caps(self) -> gst::Caps {
        let sample_format = match self.sample_format {
            SampleFormat::S16 => gst_audio::AUDIO_FORMAT_S16,
            SampleFormat::S32 => gst_audio::AUDIO_FORMAT_S32,
            SampleFormat::F32 => gst_audio::AUDIO_FORMAT_F32,
            SampleFormat::F64 => gst_audio::AUDIO_FORMAT_F64,
        };
        // GStreamer assigns the mask's bits differently, and the elements do not use speaker positions.
        gst_audio::AudioCapsBuilder::new_interleaved()
            .format(sample_format)
            .rate(self.rate as i32)
            .channels(self.channel_count as i32)
            .channel_mask_if(0, self.channel_count > 2)
            .build()
    }
}
