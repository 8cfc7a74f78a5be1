//! Finds the times at which a channel contains only crosstalk from other channels.

use super::canceller::PathEstimate;
use super::path::CrosstalkPath;
use super::spectra::{BANDS, BLOCKS, DELAY_COUNT, FRAME_SAMPLES, HOP_SAMPLES, RATE, SpectrumHistory, create_analyzer};
use crate::dsp::simd::{exp, ln, vectorized};
use crate::dsp::{BandAnalyzer, Framer};
use crate::input::Resampler;
use crate::time::{duration_of, rescale};
use fearless_simd::{f32x16, prelude::*};
use std::ops::Range;
use std::time::Duration;

/// A frame is decided this many frames later, because a detector's score rises before a sound starts.
const LOOK_AHEAD_FRAMES: u64 = 12;
/// The frames after crosstalk, and after a channel's own sound, in which a detector's score still reflects it.
const CROSSTALK_HANGOVER_FRAMES: u64 = 60;
const OWN_SOUND_HANGOVER_FRAMES: u64 = 20;
/// The excess is the sum over the bands of the level above the predicted crosstalk and the noise. A channel has its
/// own sound while the moving average of the limited excess is above the threshold.
const MAX_EXCESS: f32 = 12.0;
const EXCESS_SMOOTHING_WEIGHT: f32 = 0.2;
const EXCESS_THRESHOLD: f32 = 2.5;
/// A detector's score reflects the dominant sound, so the excess counts only if its power is at least these fractions
/// of the frame's power and of the channel's own peak power. Weaker sounds are mostly noises.
const MIN_POWER_FRACTION: f32 = 0.01;
const MIN_PEAK_FRACTION: f32 = 0.003;
/// The peak follows a moving average, so that a click does not raise it. It decays by about 0.5 dB per second.
const POWER_SMOOTHING_WEIGHT: f32 = 0.05;
const PEAK_DECAY: f32 = 0.999;
/// With this padding, frame `k` is centered on hop `k`.
const LEADING_PADDING: [f32; (FRAME_SAMPLES - HOP_SAMPLES) / 2] = [0.0; _];

/// Positions count input samples from the start of the current run, which is the audio since the last drain.
pub struct CrosstalkGate {
    rate: u32,
    analyzer: BandAnalyzer,
    inputs: Vec<ChannelInput>,
    histories: Vec<SpectrumHistory>,
    targets: Vec<Target>,
    /// The frames since the start of the stream, and those before the current run.
    frame_count: u64,
    run_first_frame: u64,
}

struct ChannelInput {
    resampler: Resampler,
    framer: Framer,
    /// The band powers of the latest push.
    powers: Vec<f32>,
}

/// A channel as a receiver of crosstalk.
#[derive(Clone)]
struct Target {
    /// The other channels, each with its path into this one.
    paths: Vec<(usize, CrosstalkPath)>,
    smoothed_excess: f32,
    smoothed_own_power: f32,
    own_peak_power: f32,
    /// The frames at which the hangovers end.
    crosstalk_end: u64,
    own_sound_end: u64,
}

impl CrosstalkGate {
    pub fn new(rate: u32, channel_count: usize) -> Self {
        let create_input = |_| {
            let mut framer = Framer::new(FRAME_SAMPLES, HOP_SAMPLES);
            framer.append(&LEADING_PADDING);
            ChannelInput { resampler: Resampler::new(rate, RATE), framer, powers: Vec::new() }
        };
        let create_target = |target| Target {
            paths: (0..channel_count)
                .filter(|&source| source != target)
                .map(|source| (source, CrosstalkPath::new()))
                .collect(),
            smoothed_excess: 0.0,
            smoothed_own_power: 0.0,
            own_peak_power: 0.0,
            crosstalk_end: 0,
            own_sound_end: 0,
        };
        Self {
            rate,
            analyzer: create_analyzer(),
            inputs: (0..channel_count).map(create_input).collect(),
            histories: vec![SpectrumHistory::default(); channel_count],
            targets: (0..channel_count).map(create_target).collect(),
            frame_count: 0,
            run_first_frame: 0,
        }
    }

    /// The maximum by which [`Self::finalized_position`] lags the input.
    pub fn delay(&self) -> Duration {
        let samples = LOOK_AHEAD_FRAMES * HOP_SAMPLES as u64 + (FRAME_SAMPLES - LEADING_PADDING.len()) as u64;
        duration_of(samples, RATE) + self.inputs[0].resampler.delay()
    }

    /// All spans before this position have been reported.
    pub fn finalized_position(&self) -> u64 {
        let frame_count = (self.frame_count - self.run_first_frame).saturating_sub(LOOK_AHEAD_FRAMES);
        rescale(frame_count * HOP_SAMPLES as u64, RATE, self.rate)
    }

    /// An upper bound of the delays that [`Self::list_paths`] gives.
    pub fn max_path_delay_samples(&self) -> usize {
        rescale((DELAY_COUNT * HOP_SAMPLES) as u64, RATE, self.rate) as usize
    }

    /// The paths into `channel` that currently correlate.
    pub fn list_paths(&self, channel: usize) -> impl Iterator<Item = PathEstimate> {
        self.targets[channel].paths.iter().filter_map(|&(source, ref path)| {
            let (delay_frames, max_energy_ratio) = path.get_delay_and_max_ratio()?;
            let delay_samples = rescale((delay_frames * HOP_SAMPLES) as u64, RATE, self.rate) as usize;
            Some(PathEstimate { source, delay_samples, max_energy_ratio })
        })
    }

    /// Adds the same number of samples to each channel. Calls `report` with a channel and a span of crosstalk, in
    /// order for each channel.
    pub fn push<'a>(&mut self, channels: impl Iterator<Item = &'a [f32]>, mut report: impl FnMut(usize, Range<u64>)) {
        for (input, samples) in self.inputs.iter_mut().zip(channels) {
            let (frame_count, frames) = input.framer.push(input.resampler.push(samples));
            input.powers.clear();
            input.powers.extend_from_slice(self.analyzer.compute(frame_count, frames));
        }
        for offset in (0..self.inputs[0].powers.len()).step_by(BANDS) {
            let start = self.finalized_position();
            vectorized!(simd => {
                for (history, input) in self.histories.iter_mut().zip(&self.inputs) {
                    history.push(simd, &input.powers[offset..]);
                }
                for (target, history) in self.targets.iter_mut().zip(&self.histories) {
                    target.update(simd, history, &self.histories, self.frame_count);
                }
            });
            self.frame_count += 1;
            self.report_gated_channels(start..self.finalized_position(), &mut report);
        }
    }

    /// Extends the latest decisions to `run_length`, and starts a new run. The path models are kept.
    pub fn drain(&mut self, run_length: u64, mut report: impl FnMut(usize, Range<u64>)) {
        self.report_gated_channels(self.finalized_position()..run_length, &mut report);
        self.run_first_frame = self.frame_count;
        for input in &mut self.inputs {
            input.resampler.finish();
            input.framer.reset();
            input.framer.append(&LEADING_PADDING);
        }
    }

    fn report_gated_channels(&self, span: Range<u64>, report: &mut impl FnMut(usize, Range<u64>)) {
        for (channel, target) in self.targets.iter().enumerate() {
            if !span.is_empty() && (target.own_sound_end..target.crosstalk_end).contains(&self.frame_count) {
                report(channel, span.clone());
            }
        }
    }
}

impl Target {
    /// Returns the excess of the newest frame over `explained_powers`, or 0 if its power is insignificant.
    #[inline(always)]
    fn measure_excess<S: Simd>(
        &mut self,
        simd: S,
        history: &SpectrumHistory,
        explained_powers: [f32x16<S>; BLOCKS],
    ) -> f32 {
        let mut excess = 0.0;
        // The initial value prevents a decay into denormal numbers.
        let mut own_power = 1e-12;
        for (level, explained_power) in history.frames[0].level.iter().zip(explained_powers) {
            excess += (level.load(simd) - ln(explained_power)).max(0.0).reduce_sum();
            own_power += (exp(level.load(simd)) - explained_power).max(0.0).reduce_sum();
        }
        self.smoothed_own_power += POWER_SMOOTHING_WEIGHT * (own_power - self.smoothed_own_power);
        self.own_peak_power = self.smoothed_own_power.max(self.own_peak_power * PEAK_DECAY);
        let frame_power = history.total_levels.0[0].exp();
        let min_power = (MIN_POWER_FRACTION * frame_power).max(MIN_PEAK_FRACTION * self.own_peak_power);
        if own_power > min_power { excess } else { 0.0 }
    }

    /// Classifies the newest frame of `history`, whose index is `frame_index`, and updates the paths.
    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, history: &SpectrumHistory, sources: &[SpectrumHistory], frame_index: u64) {
        let mut explained_powers = [f32x16::splat(simd, 0.0); BLOCKS];
        for (power, ceiling) in explained_powers.iter_mut().zip(&history.noise_ceiling) {
            *power = exp(ceiling.load(simd));
        }
        for (source, path) in &mut self.paths {
            let source = &sources[*source];
            path.update_delay(simd, source, history);
            path.add_predicted_power(simd, source, &mut explained_powers);
            if path.is_active(source) {
                self.crosstalk_end = frame_index + LOOK_AHEAD_FRAMES + CROSSTALK_HANGOVER_FRAMES;
            }
        }
        let excess = self.measure_excess(simd, history, explained_powers);
        // The lower limit prevents a decay into denormal numbers.
        self.smoothed_excess += EXCESS_SMOOTHING_WEIGHT * (excess.clamp(1e-6, MAX_EXCESS) - self.smoothed_excess);
        if self.smoothed_excess > EXCESS_THRESHOLD {
            self.own_sound_end = frame_index + LOOK_AHEAD_FRAMES + OWN_SOUND_HANGOVER_FRAMES;
        }
        for (source, path) in &mut self.paths {
            path.update_gains(simd, &sources[*source], history, frame_index < self.own_sound_end);
        }
    }
}
