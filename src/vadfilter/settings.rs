//! The properties.

use super::analysis::VadAnalysis;
use super::detector::Detector;
use crate::analyzer::{Analysis, Behavior, ElementSettings, Format, Settings};
use crate::meta::{Meta, SpeechActivity};
use crate::properties::PropertyTable;
use crate::upstream_query::UpstreamAnalyzers;
use gst::ClockTime;
use speechseg_engine::input::Downmix;
use speechseg_engine::vad;
use std::any::Any;
use std::time::Duration;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// The value of `max-speech-duration` that 0 stands for in `segment` mode, which buffers a whole segment.
const DEFAULT_MAX_SEGMENT_DURATION: Duration = Duration::from_secs(30);
const MINUTE_MS: u64 = 60_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    /// Pass all audio unchanged
    #[default]
    Mark,
    /// Replace non-speech with silence, flagged GAP
    Mute,
    /// Replace non-speech with GAP events
    Drop,
    /// Like drop, with one buffer for each speech segment
    Segment,
}

impl Mode {
    pub fn drops_audio(self) -> bool {
        matches!(self, Self::Drop | Self::Segment)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VadSettings {
    pub vad: vad::Settings,
    pub mode: Mode,
    pub squash: bool,
    pub per_channel: bool,
    pub fade_duration: Duration,
}

impl VadSettings {
    pub fn get_detector_settings(&self) -> vad::Settings {
        let mut settings = self.vad.clone();
        if self.mode == Mode::Segment && settings.max_speech.is_zero() {
            settings.max_speech = DEFAULT_MAX_SEGMENT_DURATION;
        }
        settings
    }

    /// `mark` mode makes no edges in the audio, so it has no fades.
    pub fn get_fade_duration(&self) -> Duration {
        if self.mode == Mode::Mark { Duration::ZERO } else { self.fade_duration }
    }
}

impl ElementSettings for VadSettings {
    const META_NAME: &str = SpeechActivity::NAME;

    fn add_properties(table: PropertyTable<Settings<Self>>) -> PropertyTable<Settings<Self>> {
        table
            .add_enum("method", "The detector that scores each frame", |s| &mut s.element.vad.method)
            .add_enum("mode", "How to output non-speech", |s| &mut s.element.mode)
            .add_bool("squash", "With mode=drop or segment: whether to remove the gaps from the timestamps", |s| {
                &mut s.element.squash
            })
            .add_double(
                "threshold",
                "The probability at which speech starts; 0.7 by default for sohn; g729b, amr1 and amr2 ignore it",
                0.0..=1.0,
                |s| &mut s.element.vad.threshold,
            )
            .add_duration("min-speech-duration", "The minimum speech that starts a segment", 0..=MINUTE_MS, |s| {
                &mut s.element.vad.min_speech
            })
            .add_duration("min-silence-duration", "The minimum pause that ends a segment", 0..=MINUTE_MS, |s| {
                &mut s.element.vad.min_silence
            })
            .add_duration("pre-roll", "The padding before speech", 0..=MINUTE_MS, |s| &mut s.element.vad.pre_roll)
            .add_duration("post-roll", "The padding after speech", 0..=MINUTE_MS, |s| &mut s.element.vad.post_roll)
            .add_duration(
                "max-speech-duration",
                "The maximum duration of a segment with its padding; 0 is unlimited, or 30 s with mode=segment",
                0..=24 * 60 * MINUTE_MS,
                |s| &mut s.element.vad.max_speech,
            )
            .add_duration(
                "fade-duration",
                "The fade inside the padding at each edge where audio is muted or dropped",
                0..=1000,
                |s| &mut s.element.fade_duration,
            )
            .add_bool("per-channel", "Whether to find each channel's own segments, ignoring crosstalk", |s| {
                &mut s.element.per_channel
            })
    }

    fn get_defaults(&self) -> Self {
        Self { vad: vad::Settings::of(self.vad.method), ..Self::default() }
    }

    fn behavior(&self) -> Behavior {
        Behavior {
            keeps_channels: self.per_channel,
            drops_audio: self.mode.drops_audio(),
            squashes_timestamps: self.squash && self.mode.drops_audio(),
            ..Behavior::default()
        }
    }

    fn validate(settings: &Settings<Self>) -> Result<(), String> {
        let Settings { common, element } = settings;
        let mode: &str = element.mode.into();
        if !common.align_metas && element.mode != Mode::Mark {
            return Err(format!(
                "align-metas=false requires mode=mark, but mode={mode} changes the audio and must queue it"
            ));
        }
        if element.per_channel && common.channel >= 0 {
            return Err(format!("per-channel=true requires channel=-1, but channel is {}", common.channel));
        }
        if element.per_channel && element.mode == Mode::Segment {
            return Err("per-channel=true requires mode=mark, mute or drop, but mode=segment cannot output overlapping segments".into());
        }
        Ok(())
    }

    fn create_analysis(
        settings: &Settings<Self>,
        format: Format,
        previous: Option<Box<dyn Any>>,
    ) -> Result<Box<dyn Analysis>, String> {
        let previous = previous.and_then(|previous| previous.downcast::<VadAnalysis>().ok());
        Ok(Box::new(VadAnalysis::new(&settings.element, format, previous.map(|previous| *previous))))
    }

    fn fill_upstream_query(settings: &Settings<Self>, format: Format, analyzers: &mut UpstreamAnalyzers) {
        analyzers.has_vadfilter = true;
        analyzers.vad_channel_count = if settings.element.per_channel { format.channel_count as u32 } else { 0 };
        analyzers.vad_meta_delay = ClockTime::ZERO;
        if !settings.common.align_metas {
            let delay = Detector::new(&settings.element, format).delay() + Downmix::DELAY;
            analyzers.vad_meta_delay = delay.try_into().unwrap_or_default();
        }
    }
}
