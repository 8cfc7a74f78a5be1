//! The detector of ITU-T G.729 Annex B, with the decisions of its normative fixed-point program.
//!
//! Names in backticks are those of the program's `vad.c`.

use super::telephony::lpc::{self, L_WINDOW, M};
use super::telephony::{HighPass, L_NEXT, RATE, convert_to_decibels, lsf};
use crate::dsp::simd::{LANES, load, vectorized};
use crate::vad::detector::{Detector, Timing};
use fearless_simd::prelude::*;
use std::f32::consts::TAU;

/// The samples in a frame.
const L_FRAME: usize = 80;
/// The autocorrelation of a 1 kHz low-pass filter, times 32768.
const LBF_CORR: [f64; lpc::LAG_COUNT] =
    [7869., 7011., 4838., 2299., 321., -660., -782., -484., -164., 3., 39., 21., 4.];
/// The line spectral pairs before the first frame, as cosines times 32768.
const LSP_OLD: [f32; M] = [30000., 26000., 21000., 15000., 8000., 0., -8000., -15000., -21000., -26000.];
/// The frames that initialize the noise model.
const INIT_FRAME: u64 = 32;
/// The noise model adapts fastest during this many updates.
const INIT_COUNT: u32 = 20;
/// A frame with a lower energy is never speech.
const MIN_ENERGY_DB: f32 = 15.0;
/// The long-term minimum energy is valid after this many frames: 16 blocks of 8.
const MIN_BUFFER_FRAMES: u64 = 128;
/// The spectral distortion below which a frame matches the noise model.
const MAX_NOISE_SPECTRAL_DISTORTION: f32 = 83.0 / 32768.0;

/// The parameters of a frame, or their running means in the noise model.
#[derive(Clone, Copy, Debug, Default)]
struct Features {
    /// `ENERGY` and `MeanSE`: the full-band energy, in dB.
    energy: f32,
    /// `ENERGY_low` and `MeanSLE`: the energy below 1 kHz, in dB.
    energy_low: f32,
    /// `ZC` and `MeanSZC`: zero crossings per sample.
    zc: f32,
    /// `lsf` and `MeanLSF`: the line spectral frequencies, in cycles per sample.
    lsf: [f32; M],
}

pub struct G729b {
    input: HighPass,
    analysis: LpcAnalysis,
    state: DecisionState,
}

/// The latest valid results, which are reused for a frame whose analysis fails.
struct LpcAnalysis {
    lsf: [f32; M],
    /// `rc`.
    reflection_coefficient_2: f32,
}

#[derive(Default)]
struct DecisionState {
    frm_count: u64,
    noise_mean: Features,
    /// The initialization frames with at least [`MIN_ENERGY_DB`]: `INIT_FRAME − less_count`.
    accepted_count: f32,
    /// The updates of the noise model since its last reset.
    count_update: u32,
    /// The minimum energy in each block of eight frames, including the current block.
    min_buffer: [f32; 17],
    /// The previous decision, and the one before it. True is speech.
    prev_marker: bool,
    pprev_marker: bool,
    prev_energy: f32,
    /// The frames that the second smoothing stage has turned into speech.
    count_ext: u32,
    /// The consecutive noise frames.
    count_sil: u32,
}

impl G729b {
    pub fn new() -> Self {
        let lsf = LSP_OLD.map(|cosine| (cosine / 32768.0).acos() / TAU);
        Self {
            input: HighPass::new(L_FRAME, 16),
            analysis: LpcAnalysis { lsf, reflection_coefficient_2: 0.0 },
            state: DecisionState::new(),
        }
    }
}

impl Detector for G729b {
    fn timing(&self) -> Timing {
        Timing { rate: RATE, frame_samples: L_FRAME, first_sample: -(L_NEXT as i64), look_ahead_samples: L_NEXT }
    }

    fn push(&mut self, samples: &[f32], scores: &mut Vec<f32>) {
        let (frame_count, samples) = self.input.push(samples);
        vectorized!(simd => for frame_index in 0..frame_count {
            let features = self.analysis.compute_features(simd, &samples[frame_index * L_FRAME..][..L_WINDOW]);
            let is_speech = self.state.classify_frame(&features, self.analysis.reflection_coefficient_2);
            scores.push(is_speech.into());
        });
    }
}

impl LpcAnalysis {
    #[inline(always)]
    fn compute_features<S: Simd>(&mut self, simd: S, window: &[f32]) -> Features {
        let r = lpc::compute_autocorrelation(simd, window);
        if let Some(predictor) = lpc::solve_levinson(&r) {
            self.reflection_coefficient_2 = ((r[1] * r[1] - r[0] * r[2]) / (r[0] * r[0] - r[1] * r[1])) as f32;
            self.lsf = lsf::find_lsf(simd, &predictor).unwrap_or(self.lsf);
        }
        let mut low_band_power = -LBF_CORR[0] * r[0];
        for (h, r) in LBF_CORR.iter().zip(r) {
            low_band_power += 2.0 * h * r;
        }
        let mut crossing_count = 0;
        for index in (L_WINDOW - L_NEXT - L_FRAME..L_WINDOW - L_NEXT).step_by(LANES) {
            let products = load(simd, window, index) * load(simd, window, index + 1);
            crossing_count += products.simd_lt(0.0).to_bitmask().count_ones();
        }
        Features {
            energy: convert_to_decibels(r[0] as f32 / L_WINDOW as f32),
            energy_low: convert_to_decibels((low_band_power as f32 / (32768.0 * L_WINDOW as f32)).max(1e-10)),
            zc: crossing_count as f32 / L_FRAME as f32,
            lsf: self.lsf,
        }
    }
}

/// `MakeDec`: whether a frame lies beyond any of the fourteen decision boundaries. `dse`, `dsle` and `dszc` are the
/// noise model's energy, low-band energy and zero crossings minus the frame's, and `sd` is the spectral distortion.
fn make_decision(dse: f32, dsle: f32, dszc: f32, sd: f32) -> bool {
    sd > 0.00175 * dszc + 0.00085
        || sd > -0.004_545_455 * dszc + 0.001_159_091
        || dse < -25.0 * dszc - 5.0
        || dse < 20.0 * dszc - 6.0
        // This includes the tenth boundary, which lies at −5.3.
        || dse < -4.7
        || dse < 8800.0 * sd - 12.2
        || sd > 0.0009
        || dse < 25.0 * dszc - 7.0
        || dse < -29.09091 * dszc - 4.8182
        || dsle < 14000.0 * sd - 15.5
        || dsle > 0.928_571 * dse + 1.14285
        || dsle < -1.5 * dse - 9.0
        || dsle < 0.714_285 * dse - 2.142_857
}

impl DecisionState {
    fn new() -> Self {
        Self { prev_marker: true, pprev_marker: true, ..Self::default() }
    }

    /// Returns whether the frame is speech. `rc` is its second reflection coefficient.
    fn classify_frame(&mut self, frame: &Features, rc: f32) -> bool {
        let block_min = &mut self.min_buffer[(self.frm_count / 8) as usize % 17];
        *block_min = if self.frm_count.is_multiple_of(8) { frame.energy } else { block_min.min(frame.energy) };
        self.frm_count += 1;
        let mut marker = frame.energy >= MIN_ENERGY_DB;
        if self.frm_count <= INIT_FRAME && marker {
            self.accumulate_initial_frame(frame);
        }
        if self.frm_count >= INIT_FRAME {
            let sd = self.compute_spectral_distortion(frame);
            if self.frm_count == INIT_FRAME {
                self.initialize_noise_mean();
            }
            let mean = &self.noise_mean;
            marker &=
                make_decision(mean.energy - frame.energy, mean.energy_low - frame.energy_low, mean.zc - frame.zc, sd);
            marker = self.smooth_decision(marker, frame.energy, rc);
            self.update_noise_mean(frame, rc, sd);
        }
        self.pprev_marker = self.prev_marker;
        self.prev_marker = marker;
        self.prev_energy = frame.energy;
        marker
    }

    /// `SD`, rounded down to the program's resolution.
    fn compute_spectral_distortion(&self, frame: &Features) -> f32 {
        let sum: f32 = frame.lsf.iter().zip(self.noise_mean.lsf).map(|(a, b)| (a - b) * (a - b)).sum();
        (sum * 32768.0) as u32 as f32 / 32768.0
    }

    /// During the initialization, `noise_mean` holds sums divided by [`INIT_FRAME`], as in the program.
    fn accumulate_initial_frame(&mut self, frame: &Features) {
        let weight = 1.0 / INIT_FRAME as f32;
        self.noise_mean.energy += weight * frame.energy;
        self.noise_mean.zc += weight * frame.zc;
        for (sum, frequency) in self.noise_mean.lsf.iter_mut().zip(frame.lsf) {
            *sum += weight * frequency;
        }
        self.accepted_count += 1.0;
    }

    fn initialize_noise_mean(&mut self) {
        let sums = self.noise_mean;
        let scale = INIT_FRAME as f32 / self.accepted_count.max(1.0);
        self.noise_mean = Features {
            energy: scale * sums.energy - 10.0,
            energy_low: scale * sums.energy - 12.0,
            zc: scale * sums.zc,
            lsf: sums.lsf.map(|sum| scale * sum),
        };
    }

    /// Applies the four smoothing stages to the initial decision `marker`.
    fn smooth_decision(&mut self, marker: bool, energy: f32, rc: f32) -> bool {
        let above_noise_db = energy - self.noise_mean.energy;
        let rise_db = energy - self.prev_energy;

        let is_held = !marker && self.prev_marker && above_noise_db > 2.0 && energy > MIN_ENERGY_DB;

        let is_flat_after_speech = self.prev_marker && self.pprev_marker && rise_db.abs() <= 3.0;
        let is_extended = !marker && !is_held && is_flat_after_speech && self.count_ext < 5;
        self.count_ext = if self.count_ext == 5 { 0 } else { self.count_ext + u32::from(is_extended) };
        let is_speech = marker || is_held || is_extended;

        let is_isolated = self.count_sil > 10 && rise_db <= 3.0;
        self.count_sil = if is_speech { 0 } else { self.count_sil.saturating_add(1) };

        let is_near_noise = marker && self.frm_count > MIN_BUFFER_FRAMES && above_noise_db < 3.0 && rc < 0.6;
        is_speech && !is_isolated && !is_near_noise
    }

    fn update_noise_mean(&mut self, frame: &Features, rc: f32, sd: f32) {
        let mean = &mut self.noise_mean;
        if frame.energy < mean.energy + 3.0 && rc < 0.75 && sd < MAX_NOISE_SPECTRAL_DISTORTION {
            // These losses and the weight 0.39725 reproduce the program's integer arithmetic.
            const DB_TRUNCATION_LOSS: f32 = 10.0 / 4096.0;
            const TRUNCATION_LOSS: f32 = 1.0 / 65536.0;
            self.count_update = self.count_update.saturating_add(1);
            let (coef, coef_zc, coef_sd, c_coef_sd) = match self.count_update {
                ..INIT_COUNT => (0.75, 0.8, 0.6, 0.39725),
                INIT_COUNT..30 => (0.95, 0.92, 0.65, 0.35),
                30..40 => (0.97, 0.94, 0.7, 0.3),
                40..50 => (0.99, 0.96, 0.75, 0.25),
                50..60 => (0.995, 0.99, 0.75, 0.25),
                _ => (0.995, 0.998, 0.75, 0.25),
            };
            mean.energy += (1.0 - coef) * (frame.energy - mean.energy) - DB_TRUNCATION_LOSS;
            mean.energy_low += (1.0 - coef) * (frame.energy_low - mean.energy_low) - DB_TRUNCATION_LOSS;
            mean.zc += (1.0 - coef_zc) * (frame.zc - mean.zc) - TRUNCATION_LOSS;
            for (mean_frequency, frequency) in mean.lsf.iter_mut().zip(frame.lsf) {
                *mean_frequency = coef_sd * *mean_frequency + c_coef_sd * frequency - TRUNCATION_LOSS;
            }
        }
        let min = self.min_buffer.into_iter().fold(f32::MAX, f32::min);
        let needs_noise_reset = (mean.energy < min && sd < MAX_NOISE_SPECTRAL_DISTORTION) || mean.energy > min + 10.0;
        if self.frm_count > MIN_BUFFER_FRAMES && needs_noise_reset {
            mean.energy = min;
            self.count_update = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_frame(energy: f32) -> Features {
        Features { energy, energy_low: energy, ..Features::default() }
    }

    fn create_adapted_state() -> DecisionState {
        DecisionState { frm_count: 200, noise_mean: create_frame(40.0), prev_energy: 40.0, ..DecisionState::new() }
    }

    #[test]
    fn initialization_classifies_by_energy_and_sets_the_noise_mean_below_it() {
        let mut state = DecisionState::new();
        for index in 0..31 {
            let is_loud = index % 2 == 0;
            assert_eq!(state.classify_frame(&create_frame(if is_loud { 50.0 } else { 14.0 }), 0.0), is_loud);
        }
        state.classify_frame(&create_frame(50.0), 0.0);
        assert!((state.noise_mean.energy - 40.0).abs() < 1e-3);
        assert!((state.noise_mean.energy_low - 38.0).abs() < 1e-3);
    }

    #[test]
    fn each_parameter_can_decide_for_speech() {
        assert!(!make_decision(0.0, 0.0, 0.0, 0.0));
        assert!(make_decision(-4.8, -4.0, 0.0, 0.0));
        assert!(make_decision(0.0, 0.0, 0.0, 0.001));
        assert!(make_decision(0.0, 0.0, 0.3, 0.0));
        assert!(make_decision(0.0, 1.2, 0.0, 0.0));
    }

    #[test]
    fn flat_energy_extends_speech_by_five_frames() {
        let mut state = create_adapted_state();
        assert_eq!([(); 6].map(|()| state.smooth_decision(false, 40.0, 0.0)), [true, true, true, true, true, false]);
    }

    #[test]
    fn onsets_without_a_rise_or_near_the_noise_are_rejected() {
        assert!(!DecisionState { count_sil: 11, ..create_adapted_state() }.smooth_decision(true, 42.0, 0.9));
        assert!(DecisionState { count_sil: 11, ..create_adapted_state() }.smooth_decision(true, 44.0, 0.9));
        assert!(!create_adapted_state().smooth_decision(true, 42.0, 0.5));
        assert!(create_adapted_state().smooth_decision(true, 42.0, 0.7));
    }

    #[test]
    fn noise_energy_resets_to_the_long_term_minimum() {
        let mut state = DecisionState { min_buffer: [25.0; 17], count_update: 70, ..create_adapted_state() };
        state.update_noise_mean(&create_frame(60.0), 0.0, 1.0);
        assert_eq!((state.noise_mean.energy, state.count_update), (25.0, 0));
    }
}
