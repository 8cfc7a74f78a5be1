//! The default segmenter. A change curve measures how fast the spectrum changes. A network, trained on model-labelled
//! speech, estimates which changes are boundaries, and the class of each frame.

mod decoder;
mod network;

use crate::dsp::simd::vectorized;
use crate::dsp::{RunningMoments, SlidingWindow};
use crate::error::SettingsError;
use crate::phones::auditory::{self, AuditoryFeatures, BANDS, RowLayout};
use crate::phones::class::PhoneClass;
use crate::phones::curve::{ChangeCurve, MEL_RADIUS, compute_mel_change};
use crate::phones::detector::{Boundary, BoundaryDetector};
use crate::phones::frame_grid::FrameGrid;
use crate::phones::settings::{Curve, Method, Settings, Stage};
use decoder::Decoder;
use network::{FEATURE_COUNT, FRAMES_PER_STEP, LAG_FRAMES, NETWORK, State};
use std::collections::VecDeque;

/// The mel change of a typical boundary, in the units of the network's features.
const TYPICAL_MEL_CHANGE: f32 = 0.45;
/// The first frame of a step also waits for the rest of that step.
const NETWORK_LOOK_AHEAD_FRAMES: usize = LAG_FRAMES + FRAMES_PER_STEP - 1;

/// The change curve, scaled to about 1 at a typical boundary.
enum FirstStage {
    /// Computed from the network's features.
    Mel(SlidingWindow),
    Other(Box<ChangeCurve>, RunningMoments),
}

impl FirstStage {
    fn new(settings: &Settings) -> Result<Self, SettingsError> {
        if settings.curve == Curve::Mel {
            return Ok(Self::Mel(SlidingWindow::new(FEATURE_COUNT, MEL_RADIUS)));
        }
        // The curve must have the network's frames, which are those of the defaults.
        let stage = Stage { filterbank: settings.first.filterbank, ..Settings::of(Method::TwoStage).first };
        Ok(Self::Other(Box::new(ChangeCurve::new(settings.curve, &stage)?), RunningMoments::new(1000.0)))
    }

    fn push(&mut self, samples: &[f32], features: &[f32], is_last: bool, changes: &mut VecDeque<f32>) {
        match self {
            Self::Mel(window) => window.push(features, is_last, |view| {
                changes.push_back(vectorized!(simd => compute_mel_change(simd, view, BANDS)) / TYPICAL_MEL_CHANGE);
            }),
            Self::Other(curve, moments) => {
                for &value in curve.push(samples, is_last) {
                    moments.add(value);
                    changes.push_back(value / (moments.mean() + moments.deviation() + 1e-6));
                }
            }
        }
    }
}

pub struct TwoStage {
    auditory: AuditoryFeatures,
    first_stage: FirstStage,
    /// The first stage's values for the frames that have no prediction yet.
    changes: VecDeque<f32>,
    network_state: State,
    /// The number of predictions still to discard, because they describe the time before the run.
    warmup_frame_count: usize,
    latest_row: [f32; FEATURE_COUNT],
    release_weight: f32,
    decoder: Decoder,
}

impl TwoStage {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        Ok(Self {
            auditory: AuditoryFeatures::new(RowLayout::Relative),
            first_stage: FirstStage::new(settings)?,
            changes: VecDeque::new(),
            network_state: NETWORK.create_state(),
            warmup_frame_count: LAG_FRAMES,
            latest_row: [0.0; FEATURE_COUNT],
            release_weight: settings.split_stops.into(),
            decoder: Decoder::new(settings),
        })
    }
}

impl BoundaryDetector for TwoStage {
    fn push(&mut self, samples: &[f32], is_last: bool, boundaries: &mut Vec<Boundary>) {
        let features = self.auditory.push(samples, is_last);
        self.first_stage.push(samples, features, is_last, &mut self.changes);
        self.latest_row = *features.last_chunk().unwrap_or(&self.latest_row);
        let padding = self.latest_row.repeat(if is_last { NETWORK_LOOK_AHEAD_FRAMES } else { 0 });
        for rows in [features, &padding].into_iter().filter(|rows| !rows.is_empty()) {
            for prediction in NETWORK.run_inference(&mut self.network_state, rows) {
                if self.warmup_frame_count > 0 {
                    self.warmup_frame_count -= 1;
                    continue;
                }
                // The padding may complete one frame more than the run has.
                let Some(change) = self.changes.pop_front() else { break };
                let probability = prediction.phone_start + self.release_weight * prediction.release_start;
                let score = probability * change.sqrt().sqrt();
                self.decoder.push(score, prediction.classes, boundaries);
            }
        }
        if is_last {
            self.decoder.finish_run(boundaries);
            self.network_state = NETWORK.create_state();
            self.warmup_frame_count = LAG_FRAMES;
        }
    }

    fn delay_samples(&self) -> u64 {
        let look_ahead_frames = auditory::LOOK_AHEAD_FRAMES + NETWORK_LOOK_AHEAD_FRAMES;
        FrameGrid::AUDITORY.delay_samples(look_ahead_frames) + self.decoder.delay_samples()
    }

    fn pop_class(&mut self) -> Option<PhoneClass> {
        self.decoder.classes.pop_front()
    }
}
