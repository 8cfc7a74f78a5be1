//! The raw audio formats that the analyzers accept.

use gst_audio::{AUDIO_FORMAT_F32, AUDIO_FORMAT_F64, AUDIO_FORMAT_S16, AUDIO_FORMAT_S32, AudioFormat, AudioLayout};
use speechseg_engine::SAMPLE_RATES;
use speechseg_engine::input::SampleFormat;

const SAMPLE_FORMATS: [(AudioFormat, SampleFormat); 4] = [
    (AUDIO_FORMAT_S16, SampleFormat::S16),
    (AUDIO_FORMAT_F32, SampleFormat::F32),
    (AUDIO_FORMAT_S32, SampleFormat::S32),
    (AUDIO_FORMAT_F64, SampleFormat::F64),
];

/// The format of interleaved audio.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub sample_format: SampleFormat,
    pub rate: u32,
    pub channel_count: usize,
}

impl Default for Format {
    /// The format that is assumed until caps arrive.
    fn default() -> Self {
        Self { sample_format: SampleFormat::S16, rate: 16_000, channel_count: 1 }
    }
}

impl Format {
    pub fn create_template_caps() -> gst::Caps {
        gst_audio::AudioCapsBuilder::new()
            .layout(AudioLayout::Interleaved)
            .format_list(SAMPLE_FORMATS.map(|(audio_format, _)| audio_format))
            .rate_range(*SAMPLE_RATES.start() as i32..=*SAMPLE_RATES.end() as i32)
            .build()
    }

    /// Parses the fields directly, because `AudioInfo` rejects more than two channels without a channel mask.
    pub fn from_caps(caps: &gst::CapsRef) -> Option<Self> {
        let fields = caps.structure(0)?;
        let name: &str = fields.get("format").ok()?;
        let &(_, sample_format) = SAMPLE_FORMATS.iter().find(|(audio_format, _)| audio_format.to_str() == name)?;
        let get_positive = |name| fields.get::<i32>(name).ok().filter(|&value| value > 0);
        Some(Self {
            sample_format,
            rate: get_positive("rate")? as u32,
            channel_count: get_positive("channels")? as usize,
        })
    }

    /// The size in bytes of one sample of every channel.
    pub fn frame_size(&self) -> usize {
        self.sample_format.size() * self.channel_count
    }
}
