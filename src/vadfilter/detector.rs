//! One interface to the engine's mono and per-channel detectors.

use super::settings::VadSettings;
use crate::analyzer::Format;
use speechseg_engine::segments::TalkTime;
use speechseg_engine::vad::{Edge, MultichannelVad, Score, Settings, Vad};
use std::collections::VecDeque;
use std::time::Duration;

pub enum Detector {
    Mono(Box<Vad>),
    PerChannel(Box<MultichannelVad>),
}

/// Evaluates `$call` with `$vad` bound to either detector. They have the same methods, but no common trait.
macro_rules! dispatch {
    ($detector:expr, $vad:ident => $call:expr) => {
        match $detector {
            Detector::Mono($vad) => $call,
            Detector::PerChannel($vad) => $call,
        }
    };
}

impl Detector {
    pub fn new(settings: &VadSettings, format: Format) -> Self {
        let detector_settings = settings.get_detector_settings();
        if settings.per_channel {
            Self::PerChannel(Box::new(MultichannelVad::new(&detector_settings, format.rate, format.channel_count)))
        } else {
            Self::Mono(Box::new(Vad::new(&detector_settings, format.rate)))
        }
    }

    pub fn update_settings(&mut self, settings: &Settings) {
        dispatch!(self, vad => vad.adjust(settings));
    }

    pub fn delay(&self) -> Duration {
        dispatch!(self, vad => vad.delay())
    }

    pub fn batch_frame_count(&self) -> usize {
        dispatch!(self, vad => vad.batch_samples())
    }

    pub fn finalized_position(&self) -> u64 {
        dispatch!(self, vad => vad.decided())
    }

    pub fn push(&mut self, samples: &[f32]) {
        dispatch!(self, vad => vad.push(samples));
    }

    pub fn drain(&mut self, gap_sample_count: u64) {
        dispatch!(self, vad => vad.drain(gap_sample_count));
    }

    pub fn finish(&mut self) {
        dispatch!(self, vad => vad.finish());
    }

    pub fn discard_pending(&mut self) {
        dispatch!(self, vad => vad.abandon());
    }

    /// Returns the new edges, each with its channel index if the detector is per channel.
    pub fn take_edges(&mut self) -> Vec<(Option<usize>, Edge)> {
        match self {
            Self::Mono(vad) => vad.take_edges().map(|edge| (None, edge)).collect(),
            Self::PerChannel(vad) => vad.take_edges().map(|(channel, edge)| (Some(channel), edge)).collect(),
        }
    }

    /// Appends the new scores of `channel` to `scores`.
    pub fn take_scores(&mut self, channel: usize, scores: &mut VecDeque<Score>) {
        match self {
            Self::Mono(vad) => scores.extend(vad.take_scores()),
            Self::PerChannel(vad) => scores.extend(vad.take_scores(channel)),
        }
    }

    pub fn talk_time(&self) -> Option<&TalkTime> {
        match self {
            Self::Mono(_) => None,
            Self::PerChannel(vad) => Some(vad.talk_time()),
        }
    }
}
