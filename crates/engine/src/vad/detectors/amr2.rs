//! The AMR codec's detector, option 2 (3GPP TS 26.094), with the decisions of its fixed-point program: a voice metric
//! from sixteen channels' SNRs, compared with a threshold that depends on the peak SNR.
//!
//! Constants and state have the names of the program's `vad2.c`, or give them in backticks.

use super::telephony::pitch::{L_FRAME, OpenLoop};
use super::telephony::{HighPass, RATE, convert_to_decibels, lpc::L_WINDOW};
use crate::dsp::simd::{Block, LANES, ln, load, vectorized};
use crate::dsp::{BandAnalyzer, BandSpec, Filter};
use crate::vad::detector::{Detector, Timing};
use fearless_simd::{f32x16, prelude::*};
use std::f32::consts::LN_10;

/// The samples in a block. A frame is speech if either of its two blocks is.
const FRM_LEN: usize = L_FRAME / 2;
const FFT_LEN: usize = 128;
const NUM_CHAN: usize = LANES;
const PRE_EMP_FAC: f32 = 0.8;
/// The first bin of each channel, and the end of the last channel.
const CH_TBL: [usize; NUM_CHAN + 1] = [2, 4, 6, 8, 10, 12, 14, 17, 20, 23, 27, 31, 36, 42, 49, 56, 64];
const MIN_CHAN_ENRG: f32 = 0.0625;
/// The noise estimate is initialized from the first `INIT_FRAMES` blocks, and is then at least `INE`.
const INIT_FRAMES: u64 = 4;
const INE: f32 = 16.0;
/// The maximum voice metric of a normal noise update.
const UPDATE_THLD: u32 = 35;
/// A block counts toward a forced update if its energy exceeds `NOISE_FLOOR` and its spectral deviation is below
/// `DEV_THLD`.
const NOISE_FLOOR: f32 = 1.0;
const DEV_THLD: f32 = 28.0;
/// The count that forces an update, and the blocks without a change after which the count is cleared.
const UPDATE_CNT_THLD: u32 = 50;
const HYSTER_CNT_THLD: u32 = 6;
/// `vm_tbl`: a channel's voice metric for each 0.375 dB of its SNR.
#[rustfmt::skip]
const VOICE_METRIC_TABLE: [u8; 90] = [
    2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 7, 8, 8, 9,
    9, 10, 10, 11, 12, 12, 13, 13, 14, 15, 15, 16, 17, 17, 18, 19, 20, 20, 21, 22, 23, 24, 24, 25, 26, 27, 28, 28, 29, 30,
    31, 32, 33, 34, 35, 36, 37, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 50, 50, 50, 50, 50, 50, 50, 50, 50,
];
/// For each 3 dB of peak SNR from 15 dB up: `vm_threshold_table`, `burstcount_table` and `hangover_table`.
#[rustfmt::skip]
const OPERATING_POINTS: [(f32, u32, u32); 15] = [
    (34., 8, 30), (34., 8, 28), (34., 8, 26), (34., 7, 24), (34., 6, 22), (34., 5, 20), (40., 4, 18), (51., 4, 16),
    (71., 4, 14), (100., 4, 12), (139., 4, 10), (191., 4, 8), (257., 4, 8), (337., 4, 8), (432., 4, 8),
];

pub struct Amr2 {
    input: HighPass,
    emphasized: Vec<f32>,
    channel_analyzer: BandAnalyzer,
    open_loop: Box<OpenLoop>,
    state: Box<DecisionState>,
}

#[derive(Default)]
struct DecisionState {
    /// `Lframe_cnt`.
    block_count: u64,
    /// For each channel: the smoothed energy, the noise estimate, and the long-term energy in dB.
    ch_enrg: Block,
    ch_noise: Block,
    ch_enrg_long_db: Block,
    /// The long-term peak SNR, in dB.
    tsnr: f32,
    /// `negSNRvar`: the mean square of the negative SNRs, which measures the noise's fluctuation.
    neg_snr_var: f32,
    burstcount: u32,
    hangover: u32,
    /// Whether the previous frame was periodic.
    ltp_flag: bool,
    /// Whether the previous block forced a noise update.
    fupdate_flag: bool,
    /// `update_cnt`, `last_update_cnt` and `hyster_cnt`: the blocks that count toward a forced update, that count
    /// after the previous block, and the number of blocks for which the two have been equal.
    update_count: u32,
    last_update_count: u32,
    hysteresis_count: u32,
}

impl Amr2 {
    pub fn new() -> Self {
        let filters = CH_TBL.array_windows().map(|&[start, end]| Filter::mean_of(start..end)).collect();
        // A rectangular window, with the standard's scale of 1/1024 in power.
        let window = vec![1.0 / 32.0; FRM_LEN];
        Self {
            input: HighPass::new(L_FRAME, 13),
            emphasized: Vec::new(),
            channel_analyzer: BandAnalyzer::new(BandSpec::power(window, FRM_LEN, FFT_LEN, filters)),
            open_loop: Box::new(OpenLoop::new()),
            state: Box::default(),
        }
    }
}

impl Detector for Amr2 {
    fn timing(&self) -> Timing {
        Timing { rate: RATE, frame_samples: L_FRAME, first_sample: 0, look_ahead_samples: 0 }
    }

    fn push(&mut self, samples: &[f32], scores: &mut Vec<f32>) {
        let (frame_count, samples) = self.input.push(samples);
        let new_samples = &samples[L_WINDOW - L_FRAME - 1..][..=frame_count * L_FRAME];
        self.emphasized.clear();
        self.emphasized.extend(new_samples.array_windows().map(|[previous, sample]| sample - PRE_EMP_FAC * previous));
        let powers = self.channel_analyzer.compute(2 * frame_count, &self.emphasized);
        vectorized!(simd => for (frame_index, powers) in powers.as_chunks::<{ 2 * NUM_CHAN }>().0.iter().enumerate() {
            let is_first_speech = self.state.classify_block(load(simd, powers, 0));
            let is_second_speech = self.state.classify_block(load(simd, powers, NUM_CHAN));
            scores.push((is_first_speech || is_second_speech).into());
            let [first, second] = self.open_loop.analyze_frame(simd, &samples[frame_index * L_FRAME..][..L_WINDOW]);
            self.state.ltp_flag = first.correlation + second.correlation > 0.65 * (first.energy + second.energy);
        });
    }
}

/// `vm_sum`, from the channels' linear SNRs.
#[inline(always)]
fn compute_voice_metric<S: Simd>(snrs: f32x16<S>) -> u32 {
    let indices = (ln(snrs) * (10.0 / LN_10 / 0.375) + 0.5).max(0.0).min(89.0);
    let mut vm_sum = 0;
    for index in indices.to_array() {
        vm_sum += u32::from(VOICE_METRIC_TABLE[index as usize]);
    }
    vm_sum
}

impl DecisionState {
    /// Returns whether the block with the channel powers `power` is speech.
    #[inline(always)]
    fn classify_block<S: Simd>(&mut self, power: f32x16<S>) -> bool {
        let simd = power.simd;
        self.block_count += 1;
        let smoothed = if self.block_count == 1 { power } else { self.ch_enrg.load(simd) * 0.45 + power * 0.55 };
        let energy = smoothed.max(MIN_CHAN_ENRG);
        self.ch_enrg.store(energy);
        let total_energy = energy.reduce_sum();
        // `p2a_flag`: the peak-to-average ratio, without the two lowest channels.
        let is_sinewave = energy.shift_elements_left::<2>(0.0).reduce_max() > 0.625 * total_energy;
        if self.block_count <= INIT_FRAMES {
            self.ch_noise.store(if is_sinewave { f32x16::splat(simd, INE) } else { energy.max(INE) });
        }
        let noise = self.ch_noise.load(simd);
        let snrs = energy / noise;
        let vm_sum = compute_voice_metric(snrs);
        let snr_db = self.update_peak_snr(snrs.reduce_sum() / NUM_CHAN as f32, noise.reduce_sum());
        let is_speech = self.apply_threshold_and_hangover(vm_sum);

        let deviation = self.update_long_term_spectrum(energy, snr_db);
        let is_stationary = total_energy > NOISE_FLOOR && deviation < DEV_THLD && !is_sinewave && !self.ltp_flag;
        if self.decide_noise_update(vm_sum, is_stationary) {
            self.ch_noise.store((noise * 0.9 + energy * 0.1).max(MIN_CHAN_ENRG));
        }
        is_speech
    }

    /// Updates `tsnr` and `neg_snr_var`, and returns the block's SNR in dB.
    fn update_peak_snr(&mut self, mean_snr: f32, total_noise: f32) -> f32 {
        let is_reset = self.block_count <= INIT_FRAMES || self.fupdate_flag;
        if is_reset {
            self.tsnr = 55.9375 - convert_to_decibels(total_noise);
            self.neg_snr_var = 0.0;
        }
        let snr_db = if is_reset { self.tsnr } else { convert_to_decibels(mean_snr) };
        if snr_db > self.tsnr {
            self.tsnr += 0.1 * (snr_db - self.tsnr);
        } else if snr_db > 0.625 * self.tsnr {
            self.tsnr += 0.002 * (snr_db - self.tsnr);
        }
        if snr_db < 0.0 {
            self.neg_snr_var = (0.99 * self.neg_snr_var + 0.01 * snr_db * snr_db).min(4.0);
        }
        snr_db
    }

    /// Returns whether the block is speech.
    fn apply_threshold_and_hangover(&mut self, vm_sum: u32) -> bool {
        let tsnrq = ((self.tsnr / 3.0) as usize).clamp(5, 19);
        let (threshold, burst_length, hangover_length) = OPERATING_POINTS[tsnrq - 5];
        let neg_snr_bias = (12.0 * (self.neg_snr_var - 0.65)).max(0.0);
        if vm_sum as f32 > threshold + neg_snr_bias {
            self.burstcount = self.burstcount.saturating_add(1);
            if self.burstcount > burst_length {
                self.hangover = hangover_length;
            }
            true
        } else {
            self.burstcount = 0;
            self.hangover = self.hangover.saturating_sub(1);
            self.hangover > 0
        }
    }

    /// Returns `ch_enrg_dev`, the block's deviation from the long-term spectrum before the update.
    #[inline(always)]
    fn update_long_term_spectrum<S: Simd>(&mut self, energy: f32x16<S>, snr_db: f32) -> f32 {
        let energy_db = ln(energy) * (10.0 / LN_10);
        let long_term_db = if self.block_count == 1 { energy_db } else { self.ch_enrg_long_db.load(energy.simd) };
        let alpha = if self.tsnr > 0.0 { (0.7 + 0.2 * snr_db / self.tsnr).clamp(0.7, 0.9) } else { 0.9 };
        let difference = long_term_db - energy_db;
        self.ch_enrg_long_db.store(difference.mul_add(alpha, energy_db));
        difference.abs().reduce_sum()
    }

    /// Returns `update_flag`: whether the block updates the noise estimate.
    fn decide_noise_update(&mut self, vm_sum: u32, is_stationary: bool) -> bool {
        let is_normal_update = vm_sum <= UPDATE_THLD && self.burstcount == 0;
        self.fupdate_flag = false;
        if is_normal_update {
            self.update_count = 0;
        } else if vm_sum > UPDATE_THLD && is_stationary {
            self.update_count = self.update_count.saturating_add(1);
            self.fupdate_flag = self.update_count >= UPDATE_CNT_THLD;
        }
        let is_unchanged = self.update_count == self.last_update_count;
        self.hysteresis_count = if is_unchanged { self.hysteresis_count.saturating_add(1) } else { 0 };
        self.last_update_count = self.update_count;
        if self.hysteresis_count > HYSTER_CNT_THLD {
            self.update_count = 0;
        }
        is_normal_update || self.fupdate_flag
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count_speech_blocks(state: &mut DecisionState, power: f32, block_count: usize) -> usize {
        (0..block_count).filter(|_| vectorized!(simd => state.classify_block(f32x16::splat(simd, power)))).count()
    }

    #[test]
    fn first_blocks_initialize_the_noise() {
        assert_eq!(count_speech_blocks(&mut DecisionState::default(), 5000.0, 100), 0);
    }

    #[test]
    fn stationary_rise_forces_an_update_unless_it_is_periodic() {
        for (ltp_flag, expected) in [(false, 50..150), (true, 300..301)] {
            let mut state = DecisionState { ltp_flag, ..DecisionState::default() };
            count_speech_blocks(&mut state, 1000.0, 20);
            assert!(expected.contains(&count_speech_blocks(&mut state, 100_000.0, 300)));
        }
    }

    #[test]
    fn hangover_needs_a_run_longer_than_the_burst_length() {
        for (run_length, hangover_length) in [(8, 0), (9, 29)] {
            let mut state = DecisionState::default();
            for _ in 0..run_length {
                assert!(state.apply_threshold_and_hangover(100));
            }
            assert_eq!((0..50).filter(|_| state.apply_threshold_and_hangover(32)).count(), hangover_length);
        }
    }

    #[test]
    fn unchanged_update_count_is_cleared() {
        let mut state = DecisionState::default();
        for is_stationary in [[true; 7], [false; 7]].concat() {
            assert!(!state.decide_noise_update(100, is_stationary));
        }
        assert_eq!((state.last_update_count, state.update_count), (7, 0));
    }
}
