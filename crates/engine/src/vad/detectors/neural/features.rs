//! The input features of the detector's network. Training calls this same code.

use crate::dsp::simd::{Block, LANES, ln, load, store, vectorized};
use crate::dsp::{BandAnalyzer, BandSpec, Framer, Window, filterbank::design_mel_bank};
use fearless_simd::{f32x16, prelude::*};
use std::sync::LazyLock;

pub const SAMPLE_RATE: u32 = 16_000;
/// 32 ms frames, long enough to resolve the harmonics of a voice, every 16 ms.
pub const FRAME_SAMPLES: usize = 512;
pub const HOP_SAMPLES: usize = 256;
/// The network takes one step per this many frames, so they are analyzed together.
pub const STEP_FRAMES: usize = 2;

const BAND_COUNT: usize = 64;
const BLOCK_COUNT: usize = BAND_COUNT / LANES;
/// The index of each group of features in a row. The spectral shape comes first.
const SNR_OFFSET: usize = BAND_COUNT;
const CHANGE_OFFSET: usize = SNR_OFFSET + BAND_COUNT / 2;
const RIPPLE_OFFSET: usize = CHANGE_OFFSET + BAND_COUNT / 2;
/// The length of a row of features.
pub const FEATURE_COUNT: usize = RIPPLE_OFFSET + BAND_COUNT / 4;

/// Keeps the logarithm of digital silence finite. It is 20 dB below the noise of 16-bit rounding.
const ABSOLUTE_POWER_FLOOR: f32 = 1e-10;
/// Band powers are limited to 60 dB below the frame's level, so that all stop bands look alike.
const RELATIVE_POWER_FLOOR: f32 = 1e-6;
/// The fractions by which the noise floor follows a band down and up in one frame.
const NOISE_DECAY_RATE: f32 = 0.08;
const NOISE_ATTACK_RATE: f32 = 0.01;
/// The decay of the peak level in natural-log units: 1 dB per second.
const PEAK_DECAY_PER_FRAME: f32 = 0.0037;

/// Designed once, because that is a noticeable part of the time that a short file takes.
static BAND_ANALYZER: LazyLock<BandAnalyzer> = LazyLock::new(|| {
    // From 50 Hz, so that no filter reaches the bins that a DC offset leaks into.
    let bank = design_mel_bank(BAND_COUNT, 50.0..7600.0, 1.0);
    let filters = bank.iter().map(|triangle| triangle.sample(SAMPLE_RATE, FRAME_SAMPLES).with_unit_sum()).collect();
    let window = Window::PeriodicHann.compute_weights(FRAME_SAMPLES);
    BandAnalyzer::new(BandSpec::power(window, HOP_SAMPLES, FRAME_SAMPLES, filters))
});

/// Creates the spectral analysis that [`FeatureExtractor`] needs.
pub fn create_band_analyzer() -> BandAnalyzer {
    BAND_ANALYZER.clone()
}

/// Converts audio to rows of features, none of which depends on the gain. From the log mel spectrum, a row has:
///
/// 1. the spectral shape: each band minus the frame's mean, plus the frame's level relative to the recent peak;
/// 2. the ratio of each pair of bands to its noise floor;
/// 3. the change of each pair of bands over two frames;
/// 4. the ripple that harmonics cause in the lower half of the bands.
///
/// The scales and offsets in [`FeatureState::compute_feature_row`] bring each group to about ±1.
#[derive(Clone, Debug)]
pub struct FeatureExtractor {
    framer: Framer,
    state: FeatureState,
    rows: Vec<f32>,
}

#[derive(Clone, Debug, Default)]
struct FeatureState {
    frame_count: u64,
    noise_floor: [Block; BLOCK_COUNT],
    /// The log powers of the previous two frames, indexed by the parity of the frame index.
    previous_log_powers: [[Block; BLOCK_COUNT]; 2],
    peak_log_level: f32,
}

impl FeatureExtractor {
    pub fn new() -> Self {
        Self {
            framer: Framer::new(FRAME_SAMPLES + (STEP_FRAMES - 1) * HOP_SAMPLES, STEP_FRAMES * HOP_SAMPLES),
            state: FeatureState { peak_log_level: f32::MIN, ..FeatureState::default() },
            rows: Vec::new(),
        }
    }

    /// Appends samples, and returns the rows of the steps that they complete.
    pub fn push(&mut self, band_analyzer: &mut BandAnalyzer, samples: &[f32]) -> &[f32] {
        let (step_count, samples) = self.framer.push(samples);
        if step_count == 0 {
            return &[];
        }
        let frame_count = step_count * STEP_FRAMES;
        let powers = band_analyzer.compute(frame_count, samples);
        self.rows.resize(frame_count * FEATURE_COUNT, 0.0);
        vectorized!(simd => {
            for (power, row) in powers.as_chunks().0.iter().zip(self.rows.as_chunks_mut().0) {
                self.state.compute_feature_row(simd, power, row);
            }
        });
        &self.rows
    }
}

#[inline(always)]
fn sum_adjacent_pairs<S: Simd>(low: f32x16<S>, high: f32x16<S>) -> f32x16<S> {
    let (even, odd) = low.deinterleave(high);
    even + odd
}

impl FeatureState {
    #[inline(always)]
    fn compute_feature_row<S: Simd>(&mut self, simd: S, power: &[f32; BAND_COUNT], row: &mut [f32; FEATURE_COUNT]) {
        // The frame's level is the power of its strongest band between 350 Hz and 2.6 kHz.
        let level = load(simd, power, 8).max(load(simd, power, 8 + LANES)).reduce_max();
        let power_floor = level * RELATIVE_POWER_FLOOR + ABSOLUTE_POWER_FLOOR;
        let log_level = ln(f32x16::splat(simd, level + ABSOLUTE_POWER_FLOOR))[0];
        self.peak_log_level = log_level.max(self.peak_log_level - PEAK_DECAY_PER_FRAME);

        let parity = (self.frame_count % 2) as usize;
        self.frame_count += 1;
        // At the start of a stream, the noise floor is the mean of the frames so far.
        let warmup_weight = 1.0 / self.frame_count as f32;
        let decay_rate = NOISE_DECAY_RATE.max(warmup_weight);
        let attack_rate = NOISE_ATTACK_RATE.max(warmup_weight);

        let zeros = [f32x16::splat(simd, 0.0); BLOCK_COUNT];
        let mut log_power = zeros;
        let mut snr = zeros;
        let mut change = zeros;
        for i in 0..BLOCK_COUNT {
            log_power[i] = ln(load(simd, power, i * LANES) + power_floor);
            let noise_floor = self.noise_floor[i].load(simd);
            let difference = log_power[i] - noise_floor;
            let noise_floor = noise_floor + difference.min(0.0) * decay_rate + difference.max(0.0) * attack_rate;
            snr[i] = (log_power[i] - noise_floor).max(-6.0).min(10.0);
            if self.frame_count > 2 {
                change[i] = (log_power[i] - self.previous_log_powers[parity][i].load(simd)).abs().min(6.0);
            }
            self.noise_floor[i].store(noise_floor);
            self.previous_log_powers[parity][i].store(log_power[i]);
        }

        let mean = (log_power[0] + log_power[1] + log_power[2] + log_power[3]).reduce_sum() / BAND_COUNT as f32;
        let relative_level = (log_level - self.peak_log_level).max(-14.0) * 0.05 + 0.15;
        for (i, &block) in log_power.iter().enumerate() {
            store((block - mean).mul_add(0.25, relative_level), row, i * LANES);
        }
        let mut ripple = [zeros[0]; 2];
        for i in 0..2 {
            let snr_pairs = sum_adjacent_pairs(snr[2 * i], snr[2 * i + 1]);
            store(snr_pairs * 0.2, row, SNR_OFFSET + i * LANES);
            let change_pairs = sum_adjacent_pairs(change[2 * i], change[2 * i + 1]);
            store(change_pairs.mul_add(0.4, -0.7), row, CHANGE_OFFSET + i * LANES);
            let middle = log_power[i].slide::<2>(log_power[i + 1]);
            let upper = log_power[i].slide::<4>(log_power[i + 1]);
            ripple[i] = (log_power[i] + upper).mul_add(-0.5, middle).abs().min(6.0);
        }
        store(sum_adjacent_pairs(ripple[0], ripple[1]).mul_add(0.4, -0.9), row, RIPPLE_OFFSET);
    }
}
