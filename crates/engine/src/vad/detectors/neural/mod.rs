//! The default detector: a small recurrent network on log mel spectra. `docs/detector.md` describes it.

pub mod features;
mod network;

use crate::dsp::BandAnalyzer;
use crate::vad::detector::{Detector, Timing};
use features::{FRAME_SAMPLES, FeatureExtractor, HOP_SAMPLES, SAMPLE_RATE};
use network::{LOOK_AHEAD_FRAMES, NETWORK, NetworkState};
use std::collections::VecDeque;

pub struct Neural {
    band_analyzer: BandAnalyzer,
    stream: StreamState,
}

#[derive(Clone)]
struct StreamState {
    features: FeatureExtractor,
    network: NetworkState,
    uses_early_output: bool,
    /// The early probabilities of the frames that wait for their late ones, oldest first.
    pending_frames: VecDeque<f32>,
}

impl Neural {
    pub fn new() -> Self {
        let stream = StreamState {
            features: FeatureExtractor::new(),
            network: NETWORK.create_state(),
            uses_early_output: false,
            pending_frames: VecDeque::new(),
        };
        Self { band_analyzer: features::create_band_analyzer(), stream }
    }
}

impl StreamState {
    fn push(&mut self, band_analyzer: &mut BandAnalyzer, samples: &[f32], scores: &mut Vec<f32>) {
        let rows = self.features.push(band_analyzer, samples);
        let probabilities = (!rows.is_empty()).then(|| NETWORK.run_inference(&mut self.network, rows));
        for [early, late] in probabilities.into_iter().flatten() {
            self.pending_frames.push_back(early);
            // With a shorter queue, `late` describes a frame before the stream, or one that was already scored.
            if !self.uses_early_output && self.pending_frames.len() > LOOK_AHEAD_FRAMES {
                self.pending_frames.pop_front();
                scores.push(late);
            }
        }
        if self.uses_early_output {
            scores.extend(self.pending_frames.drain(..));
        }
    }
}

impl Detector for Neural {
    fn timing(&self) -> Timing {
        let look_ahead_frames = if self.stream.uses_early_output { 0 } else { LOOK_AHEAD_FRAMES };
        // The analysis window extends one hop past its frame, and the first frame of a pair waits for the second.
        let look_ahead_samples = look_ahead_frames * HOP_SAMPLES + FRAME_SAMPLES;
        Timing { rate: SAMPLE_RATE, frame_samples: HOP_SAMPLES, first_sample: 0, look_ahead_samples }
    }

    fn push(&mut self, samples: &[f32], scores: &mut Vec<f32>) {
        self.stream.push(&mut self.band_analyzer, samples, scores);
    }

    /// Pads the signal by reflection. Padding with silence would make the start of a word resemble a click.
    fn estimate_pending_scores(&mut self, unscored_samples: &[f32], scores: &mut Vec<f32>) {
        let padding_length = self.timing().look_ahead_samples + 2 * HOP_SAMPLES;
        let mut period = unscored_samples.repeat(2);
        period[..unscored_samples.len()].reverse();
        let mut reflection_padding = period.repeat(padding_length.div_ceil(period.len().max(1)));
        reflection_padding.truncate(padding_length);
        self.stream.clone().push(&mut self.band_analyzer, &reflection_padding, scores);
    }

    fn select_early_output(&mut self, is_selected: bool) {
        self.stream.uses_early_output = is_selected;
    }
}
