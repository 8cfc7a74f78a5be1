//! Converts between sample formats, channel layouts and rates with libswresample.

#![expect(unsafe_code, reason = "ffmpeg-next's resampler cannot describe channels without speaker positions")]

use crate::pipeline::audio_format::AudioFormat;
use anyhow::{Result, ensure};
use ffmpeg_next::format::sample::{Sample, Type};
use ffmpeg_next::{codec, ffi, frame};
use speechseg_engine::input::SampleFormat;
use std::ffi::c_int;
use std::ptr;

/// The format of a frame, in FFmpeg's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SampleLayout {
    sample: Sample,
    rate: u32,
    channel_count: usize,
    channel_mask: u64,
}

impl SampleLayout {
    pub fn from_frame(frame: &frame::Audio) -> Self {
        // SAFETY: the frame is allocated.
        let channels = unsafe { &(*frame.as_ptr()).ch_layout };
        Self::new(frame.format(), frame.rate(), channels)
    }

    pub fn from_parameters(parameters: &codec::Parameters, sample: Sample) -> Self {
        // SAFETY: the parameters are allocated.
        let fields = unsafe { &*parameters.as_ptr() };
        Self::new(sample, fields.sample_rate.max(0) as u32, &fields.ch_layout)
    }

    fn new(sample: Sample, rate: u32, channels: &ffi::AVChannelLayout) -> Self {
        let channel_mask = match channels.order {
            // SAFETY: `mask` is the active member of the union for this order.
            ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE => unsafe { channels.u.mask },
            _ => 0,
        };
        let channel_count = channels.nb_channels as usize;
        // One plane is the same as interleaved samples.
        let sample = if channel_count == 1 { sample.packed() } else { sample };
        Self { sample, rate, channel_count, channel_mask }
    }

    /// The nearest format that the elements accept.
    pub fn to_audio_format(self) -> AudioFormat {
        let sample_format = match self.sample {
            Sample::U8(_) | Sample::I16(_) => SampleFormat::S16,
            Sample::I32(_) | Sample::I64(_) => SampleFormat::S32,
            Sample::F64(_) => SampleFormat::F64,
            _ => SampleFormat::F32,
        };
        let Self { rate, channel_count, channel_mask, .. } = self;
        AudioFormat { sample_format, rate, channel_count, channel_mask }
    }

    fn frame_size(&self) -> usize {
        self.sample.bytes() * self.channel_count
    }

    /// Without speaker positions, libswresample assumes the usual ones for the number of channels.
    fn to_channel_layout(self, has_positions: bool) -> ffi::AVChannelLayout {
        // SAFETY: all zeros is a valid layout, with unspecified order.
        let mut layout: ffi::AVChannelLayout = unsafe { std::mem::zeroed() };
        layout.nb_channels = self.channel_count as c_int;
        if has_positions && self.channel_mask != 0 {
            layout.order = ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE;
            layout.u.mask = self.channel_mask;
        }
        layout
    }
}

impl From<AudioFormat> for SampleLayout {
    fn from(format: AudioFormat) -> Self {
        let sample = match format.sample_format {
            SampleFormat::S16 => Sample::I16(Type::Packed),
            SampleFormat::S32 => Sample::I32(Type::Packed),
            SampleFormat::F32 => Sample::F32(Type::Packed),
            SampleFormat::F64 => Sample::F64(Type::Packed),
        };
        let AudioFormat { rate, channel_count, channel_mask, .. } = format;
        Self { sample, rate, channel_count, channel_mask }
    }
}

/// Appends interleaved output. The output is aligned in time with the input.
pub struct Converter {
    context: *mut ffi::SwrContext,
    input_layout: SampleLayout,
    output_layout: SampleLayout,
}

impl Converter {
    pub fn new(input_layout: SampleLayout, output_layout: SampleLayout) -> Result<Self> {
        assert!(output_layout.sample.is_packed());
        let needs_remix = input_layout.channel_count != output_layout.channel_count;
        let mut converter = Self { context: ptr::null_mut(), input_layout, output_layout };
        // SAFETY: the channel layouts outlive the call, and the context is initialized only if it was allocated.
        let is_initialized = unsafe {
            let status = ffi::swr_alloc_set_opts2(
                &raw mut converter.context,
                ptr::from_mut(&mut output_layout.to_channel_layout(needs_remix)),
                output_layout.sample.into(),
                output_layout.rate as c_int,
                ptr::from_mut(&mut input_layout.to_channel_layout(needs_remix)),
                input_layout.sample.into(),
                input_layout.rate as c_int,
                0,
                ptr::null_mut(),
            );
            status >= 0 && ffi::swr_init(converter.context) >= 0
        };
        ensure!(
            is_initialized,
            "cannot convert {} channels at {} Hz to {} channels at {} Hz",
            input_layout.channel_count,
            input_layout.rate,
            output_layout.channel_count,
            output_layout.rate
        );
        Ok(converter)
    }

    pub fn input_layout(&self) -> SampleLayout {
        self.input_layout
    }

    pub fn convert_frame(&mut self, frame: &frame::Audio, output: &mut Vec<u8>) -> Result<()> {
        assert_eq!(SampleLayout::from_frame(frame), self.input_layout);
        // SAFETY: the frame has the input layout, and owns its planes.
        unsafe { self.convert_planes((*frame.as_ptr()).extended_data.cast(), frame.samples(), output) }
    }

    pub fn convert_interleaved(&mut self, input: &[u8], output: &mut Vec<u8>) -> Result<()> {
        assert!(self.input_layout.sample.is_packed());
        let frame_count = input.len() / self.input_layout.frame_size();
        // SAFETY: interleaved input has one plane, which contains `frame_count` frames.
        unsafe { self.convert_planes([input.as_ptr()].as_mut_ptr(), frame_count, output) }
    }

    /// Appends the samples that remain in the resampler's filter.
    pub fn flush(&mut self, output: &mut Vec<u8>) -> Result<()> {
        // SAFETY: null input with no frames requests a flush.
        unsafe { self.convert_planes(ptr::null_mut(), 0, output) }
    }

    /// # Safety
    /// `planes` must point to the planes of `frame_count` frames in the input layout.
    unsafe fn convert_planes(
        &mut self,
        planes: *mut *const u8,
        frame_count: usize,
        output: &mut Vec<u8>,
    ) -> Result<()> {
        let frame_count = c_int::try_from(frame_count)?;
        // SAFETY: the context is initialized.
        let max_output_count = unsafe { ffi::swr_get_out_samples(self.context, frame_count) };
        let start = output.len();
        output.resize(start + usize::try_from(max_output_count)? * self.output_layout.frame_size(), 0);
        let mut output_planes = [output[start..].as_mut_ptr()];
        // SAFETY: the one output plane has space for `max_output_count` frames.
        let output_count = unsafe {
            ffi::swr_convert(self.context, output_planes.as_mut_ptr(), max_output_count, planes, frame_count)
        };
        ensure!(output_count >= 0, "sample conversion failed: {}", ffmpeg_next::Error::from(output_count));
        output.truncate(start + output_count as usize * self.output_layout.frame_size());
        Ok(())
    }
}

impl Drop for Converter {
    fn drop(&mut self) {
        // SAFETY: the context is null or owned by this value.
        unsafe { ffi::swr_free(&raw mut self.context) }
    }
}
