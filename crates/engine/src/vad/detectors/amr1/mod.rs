//! The AMR codec's detector, option 1 (3GPP TS 26.094), with the decisions of its fixed-point program: sub-band SNRs,
//! with pitch and tone detection that prevents the noise estimate from adapting to speech or music.
//!
//! Constants, state and functions have the names of the program's `vad1.c`.

mod filter_tree;

use super::telephony::pitch::{CODED_START, L_FRAME, OpenLoop, Pitch};
use super::telephony::{HighPass, L_NEXT, RATE, lpc::L_WINDOW};
use crate::dsp::simd::{dot, vectorized};
use crate::vad::detector::{Detector, Timing};
use filter_tree::{COMPLEN, FilterTree};

/// The frame powers below which a frame is not speech, and below which the pitch flag is cleared.
const VAD_POW_LOW: f32 = 7500.0;
const POW_PITCH_THR: f32 = 171_520.0;
/// The maximum lag difference, exclusive, within a steady pitch.
const LTHRESH: usize = 4;

/// The initial, minimum and maximum noise level of a band.
const NOISE_INIT: f32 = 150.0;
const NOISE_MIN: f32 = 40.0;
const NOISE_MAX: f32 = 16000.0;
/// The SNR threshold falls linearly from `VAD_THR_HIGH` to `VAD_THR_LOW` as the noise level rises to `VAD_P2`.
const VAD_THR_HIGH: f32 = 1260.0;
const VAD_THR_LOW: f32 = 720.0;
const VAD_P2: f32 = 6300.0;

/// The active but stationary frames after which the noise estimate may rise.
const STAT_COUNT: u32 = 20;
const CAD_MIN_STAT_COUNT: u32 = 5;
/// The floor of the levels in the stationarity measure, and the measure's threshold.
const STAT_THR_LEVEL: f32 = 184.0;
const STAT_THR: f32 = 1000.0;

/// The noise level above which the burst and hangover lengths for high noise apply.
const HANG_NOISE_THR: f32 = 100.0;
const BURST_LEN_HIGH_NOISE: u32 = 4;
const HANG_LEN_HIGH_NOISE: u32 = 7;
const BURST_LEN_LOW_NOISE: u32 = 5;
const HANG_LEN_LOW_NOISE: u32 = 4;

/// The minimum and the thresholds of the high-pass correlation, which detects complex signals such as music.
const CVAD_LOWPOW_RESET: f32 = 0.4;
const CVAD_THRESH_ADAPT_LOW: f32 = 0.5;
const CVAD_THRESH_ADAPT_HIGH: f32 = 0.6;
const CVAD_THRESH_IN_NOISE: f32 = 0.65;
const CVAD_THRESH_HANG: f32 = 0.7;
/// A complex signal of more than `CVAD_HANG_LIMIT` frames gets a hangover of `CVAD_HANG_LENGTH` frames.
const CVAD_HANG_LIMIT: u32 = 100;
const CVAD_HANG_LENGTH: u32 = 250;

/// A shift register of flags, with the newest in the lowest bit.
#[derive(Clone, Copy, Default)]
struct FlagHistory(u32);

impl FlagHistory {
    fn push(&mut self, flag: bool) {
        self.0 = self.0 << 1 | u32::from(flag);
    }

    fn are_all_set(self, latest_count: u32) -> bool {
        self.0.trailing_ones() >= latest_count
    }

    fn are_all_clear(self, latest_count: u32) -> bool {
        self.0.trailing_zeros() >= latest_count
    }
}

pub struct Amr1 {
    input: HighPass,
    tree: FilterTree,
    open_loop: Box<OpenLoop>,
    state: DecisionState,
}

#[derive(Default)]
struct DecisionState {
    /// For each band: the noise estimate, the average level, and the previous frame's level.
    bckr_est: [f32; COMPLEN],
    ave_level: [f32; COMPLEN],
    old_level: [f32; COMPLEN],
    /// The intermediate decisions, before the hangover.
    vadreg: FlagHistory,
    pitch: FlagHistory,
    tone: FlagHistory,
    /// Whether each lag was within [`LTHRESH`] of the previous one, `oldlag`.
    steady_lag: FlagHistory,
    oldlag: usize,
    /// The high-pass correlation of the previous frame, and its smoothed value.
    best_corr_hp: f32,
    corr_hp_fast: f32,
    complex_low: FlagHistory,
    complex_high: FlagHistory,
    complex_hang_timer: u32,
    complex_hang_count: u32,
    stat_count: u32,
    burst_count: u32,
    hang_count: u32,
}

impl Amr1 {
    pub fn new() -> Self {
        Self {
            input: HighPass::new(L_FRAME, 13),
            tree: FilterTree::default(),
            open_loop: Box::new(OpenLoop::new()),
            state: DecisionState::new(),
        }
    }
}

impl Detector for Amr1 {
    fn timing(&self) -> Timing {
        Timing { rate: RATE, frame_samples: L_FRAME, first_sample: -(L_NEXT as i64), look_ahead_samples: L_NEXT }
    }

    fn push(&mut self, samples: &[f32], scores: &mut Vec<f32>) {
        let (frame_count, samples) = self.input.push(samples);
        vectorized!(simd => for frame_index in 0..frame_count {
            let window = &samples[frame_index * L_FRAME..][..L_WINDOW];
            let coded_frame = &window[CODED_START..][..L_FRAME];
            let levels = self.tree.compute_levels(window.last_chunk().expect("L_WINDOW exceeds L_FRAME"));
            let is_speech = self.state.vad_decision(levels, dot(simd, coded_frame, coded_frame));
            scores.push(is_speech.into());
            // The encoder analyzes the pitch after the decision, so only the next decision uses it.
            let halves = self.open_loop.analyze_frame(simd, window);
            self.state.vad_pitch_detection(halves);
            self.state.best_corr_hp = self.open_loop.compute_high_pass_correlation(simd);
        });
    }
}

impl DecisionState {
    fn new() -> Self {
        Self {
            bckr_est: [NOISE_INIT; COMPLEN],
            ave_level: [NOISE_INIT; COMPLEN],
            old_level: [NOISE_INIT; COMPLEN],
            best_corr_hp: CVAD_LOWPOW_RESET,
            corr_hp_fast: CVAD_LOWPOW_RESET,
            ..Self::default()
        }
    }

    /// Updates the tone and pitch flags from the two halves of a frame.
    fn vad_pitch_detection(&mut self, halves: [Pitch; 2]) {
        for half in halves {
            self.tone.push(half.is_tone);
            self.steady_lag.push(half.lag.abs_diff(self.oldlag) < LTHRESH);
            self.oldlag = half.lag;
        }
        self.pitch.push(self.steady_lag.are_all_set(4));
    }

    /// Returns whether the frame with the band `levels` and the power `pow_sum` is speech.
    fn vad_decision(&mut self, levels: [f32; COMPLEN], pow_sum: f32) -> bool {
        if pow_sum < POW_PITCH_THR {
            self.pitch.0 &= !1;
        }
        // The program divides these nine terms by eight.
        let noise_level = self.bckr_est.iter().sum::<f32>() / 8.0;
        let snr_sum: f32 = levels.iter().zip(self.bckr_est).map(|(level, noise)| (level / noise).powi(2)).sum();
        let vad_thr = (VAD_THR_HIGH - noise_level * (VAD_THR_HIGH - VAD_THR_LOW) / VAD_P2).max(VAD_THR_LOW);
        self.vadreg.push(512.0 / 9.0 * snr_sum > vad_thr);
        let low_power = pow_sum < VAD_POW_LOW;
        self.complex_estimate_adapt(low_power);
        let complex_warning = self.complex_vad();
        self.update_cntrl(&levels, complex_warning);
        self.noise_estimate_update();
        self.old_level = levels;
        self.hangover_addition(noise_level, low_power)
    }

    /// Smooths the high-pass correlation.
    fn complex_estimate_adapt(&mut self, low_power: bool) {
        let difference = self.best_corr_hp - self.corr_hp_fast;
        let alpha = match self.corr_hp_fast {
            ..CVAD_THRESH_ADAPT_HIGH => 0.08,
            _ if difference < 0.0 => 0.2,
            _ => 0.02,
        };
        let smoothed = (self.corr_hp_fast + alpha * difference).max(CVAD_LOWPOW_RESET);
        self.corr_hp_fast = if low_power { CVAD_LOWPOW_RESET } else { smoothed };
    }

    /// Returns whether the correlation has been high for long enough to indicate a complex signal.
    fn complex_vad(&mut self) -> bool {
        self.complex_low.push(self.corr_hp_fast > CVAD_THRESH_ADAPT_LOW);
        self.complex_high.push(self.corr_hp_fast > CVAD_THRESH_ADAPT_HIGH);
        let is_complex = self.corr_hp_fast > CVAD_THRESH_HANG;
        self.complex_hang_timer = if is_complex { self.complex_hang_timer.saturating_add(1) } else { 0 };
        self.complex_high.are_all_set(8) || self.complex_low.are_all_set(15)
    }

    /// Updates the stationarity counter, which controls the noise estimate's adaptation, and the average levels.
    fn update_cntrl(&mut self, levels: &[f32; COMPLEN], complex_warning: bool) {
        if complex_warning {
            self.stat_count = self.stat_count.max(CAD_MIN_STAT_COUNT);
        }
        let mut stat_rat = 0.0;
        for (&level, average) in levels.iter().zip(self.ave_level) {
            stat_rat += level.max(average).max(STAT_THR_LEVEL) / level.min(average).max(STAT_THR_LEVEL);
        }
        let is_periodic = self.pitch.are_all_set(2) || self.tone.are_all_set(5);
        let is_active = self.vadreg.are_all_set(1);
        if is_periodic || self.vadreg.are_all_clear(8) || 64.0 * stat_rat > STAT_THR {
            self.stat_count = STAT_COUNT;
        } else if is_active {
            self.stat_count = self.stat_count.saturating_sub(1);
        }
        let alpha = match self.stat_count {
            STAT_COUNT => 1.0,
            _ if is_active => 0.1,
            _ => 0.5,
        };
        for (average, level) in self.ave_level.iter_mut().zip(levels) {
            *average += alpha * (level - *average);
        }
    }

    /// Moves the noise estimate toward the previous frame's levels.
    fn noise_estimate_update(&mut self) {
        let (alpha_up, alpha_down, bckr_add) = match self.complex_hang_count {
            0 if self.vadreg.are_all_clear(4) && self.pitch.are_all_clear(4) => (0.05, 0.064, 2.0),
            0 if self.stat_count == 0 => (0.015, 0.057, 2.0),
            _ => (0.0, 0.05, 0.0),
        };
        for (noise, level) in self.bckr_est.iter_mut().zip(self.old_level) {
            let difference = level - *noise;
            let change =
                if difference < 0.0 { alpha_down * difference - 2.0 } else { alpha_up * difference + bckr_add };
            *noise = (*noise + change).clamp(NOISE_MIN, NOISE_MAX);
        }
    }

    /// Returns the final decision.
    fn hangover_addition(&mut self, noise_level: f32, low_power: bool) -> bool {
        if low_power {
            self.burst_count = 0;
            self.hang_count = 0;
            self.complex_hang_count = 0;
            self.complex_hang_timer = 0;
            return false;
        }
        if self.complex_hang_timer > CVAD_HANG_LIMIT {
            self.complex_hang_count = CVAD_HANG_LENGTH;
        }
        if self.complex_hang_count > 0 {
            self.complex_hang_count -= 1;
            self.burst_count = BURST_LEN_HIGH_NOISE;
            return true;
        }
        let previous_decisions = FlagHistory(self.vadreg.0 >> 1);
        if previous_decisions.are_all_clear(10) && self.corr_hp_fast > CVAD_THRESH_IN_NOISE {
            return true;
        }
        if self.vadreg.are_all_set(1) {
            let (burst_len, hang_len) = if noise_level > HANG_NOISE_THR {
                (BURST_LEN_HIGH_NOISE, HANG_LEN_HIGH_NOISE)
            } else {
                (BURST_LEN_LOW_NOISE, HANG_LEN_LOW_NOISE)
            };
            self.burst_count = self.burst_count.saturating_add(1);
            if self.burst_count >= burst_len {
                self.hang_count = hang_len;
            }
            return true;
        }
        self.burst_count = 0;
        let is_in_hangover = self.hang_count > 0;
        self.hang_count = self.hang_count.saturating_sub(1);
        is_in_hangover
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_speech_frames(state: &mut DecisionState, level: f32, frame_count: usize) -> usize {
        (0..frame_count).filter(|_| state.vad_decision([level; COMPLEN], 1e6)).count()
    }

    #[test]
    fn hangover_of_seven_frames_needs_a_burst_of_four() {
        for (burst_length, hangover_length) in [(3, 0), (4, 7)] {
            let mut state = DecisionState::new();
            assert_eq!(count_speech_frames(&mut state, 1000.0, burst_length), burst_length);
            assert_eq!(count_speech_frames(&mut state, 150.0, 20), hangover_length);
        }
    }

    #[test]
    fn low_power_frame_is_never_speech() {
        assert!(!DecisionState::new().vad_decision([1000.0; COMPLEN], 7000.0));
    }

    #[test]
    fn stationary_signal_becomes_noise_unless_it_is_a_tone() {
        assert!((20..150).contains(&count_speech_frames(&mut DecisionState::new(), 1000.0, 300)));
        let mut tonal_state = DecisionState { tone: FlagHistory(u32::MAX), ..DecisionState::new() };
        assert_eq!(count_speech_frames(&mut tonal_state, 1000.0, 300), 300);
    }

    #[test]
    fn long_complex_signal_gets_a_hangover_of_five_seconds() {
        let mut state = DecisionState { best_corr_hp: 1.0, ..DecisionState::new() };
        count_speech_frames(&mut state, 150.0, 200);
        state.best_corr_hp = 0.0;
        assert_eq!(count_speech_frames(&mut state, 150.0, 400), 250);
    }
}
