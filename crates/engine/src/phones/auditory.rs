//! Log mel spectra with masking by the noise floor and by the nearby peak level. They are the input of the `mel` curve
//! and of `twostage`'s network, in training as well.

use crate::dsp::simd::{Block, LANES, exp, ln, load, store, vectorized};
use crate::dsp::{BandAnalyzer, BandSpec, Conditioning, Framer, SliceQueue, Window, filterbank::design_mel_bank};
use fearless_simd::prelude::*;
use std::sync::LazyLock;

pub const RATE: u32 = 16_000;
/// 12 ms frames every 5 ms.
pub const FRAME_SAMPLES: usize = 192;
pub const HOP_SAMPLES: usize = 80;
pub const BANDS: usize = 32;
/// The look-ahead of the noise and peak estimates.
pub const LOOK_AHEAD_FRAMES: usize = 20;
const BLOCKS: usize = BANDS / LANES;
const FFT_SIZE: usize = 256;

/// About a tenth of what 16-bit rounding leaves in a band.
const POWER_FLOOR: f32 = 1e-9;
/// In nepers a frame: the noise floor may rise by 4 dB a second, and the peak falls by 9.
const NOISE_RISE: f32 = 0.005;
const PEAK_FALL: f32 = 0.01;
/// The reference level is at least this many nepers above the noise, which matters before speech and in long pauses.
const MIN_SNR: f32 = 6.0;
/// A band's mask is its noise floor times `NOISE_MASK`, plus the reference power times `PEAK_MASK`.
const NOISE_MASK: f32 = 6.0;
const PEAK_MASK: f32 = 1e-5;

/// The weight of a new frame in the smoothed levels, and the frames for which the noise floor equals them.
const SMOOTHING_WEIGHT: f32 = 0.12;
const WARMUP_FRAMES: u64 = 8;

/// Designed once, because that is a noticeable part of the time that a short file takes.
static BAND_ANALYZER: LazyLock<BandAnalyzer> = LazyLock::new(|| {
    let filters =
        design_mel_bank(BANDS, 40.0..7600.0, 1.0).iter().map(|triangle| triangle.sample(RATE, FFT_SIZE)).collect();
    let spec = BandSpec::power(Window::PeriodicHann.compute_weights(FRAME_SAMPLES), HOP_SAMPLES, FFT_SIZE, filters);
    BandAnalyzer::new(BandSpec { conditioning: Conditioning::Centered { pre_emphasis: 0.9 }, ..spec })
});

/// The values in a row.
#[derive(Clone, Copy, PartialEq)]
pub enum RowLayout {
    /// The logarithm of each band with its mask added, which keeps pauses flat.
    Masked,
    /// The unmasked and the masked bands, both relative to the reference level and scaled for a network.
    Relative,
}

impl RowLayout {
    pub const fn row_length(self) -> usize {
        match self {
            Self::Masked => BANDS,
            Self::Relative => 2 * BANDS,
        }
    }
}

pub struct AuditoryFeatures {
    layout: RowLayout,
    framer: Framer,
    analyzer: BandAnalyzer,
    tracker: NoiseAndPeakTracker,
    /// The powers of the frames that wait for their look-ahead.
    pending_powers: SliceQueue<f32>,
    rows: Vec<f32>,
}

/// Levels in nepers. They are kept across gaps.
#[derive(Default)]
struct NoiseAndPeakTracker {
    frame_count: u64,
    smoothed: [Block; BLOCKS],
    noise: [Block; BLOCKS],
    peak: f32,
    /// The peak level, smoothed.
    reference: f32,
}

impl AuditoryFeatures {
    pub fn new(layout: RowLayout) -> Self {
        Self {
            layout,
            framer: Framer::new(FRAME_SAMPLES, HOP_SAMPLES),
            analyzer: BAND_ANALYZER.clone(),
            tracker: NoiseAndPeakTracker::default(),
            pending_powers: SliceQueue::default(),
            rows: Vec::new(),
        }
    }

    /// Adds samples, and returns the rows that have become final. If `is_last`, it returns all rows, and the next push
    /// starts a new frame.
    pub fn push(&mut self, samples: &[f32], is_last: bool) -> &[f32] {
        let (new_count, samples) = self.framer.push(samples);
        let previous_count = self.pending_powers.len() / BANDS;
        self.pending_powers.push(self.analyzer.compute(new_count, samples));
        let ready_count = (previous_count + new_count).saturating_sub(if is_last { 0 } else { LOOK_AHEAD_FRAMES });
        let powers = self.pending_powers.as_chunks().0;
        let width = self.layout.row_length();
        self.rows.resize(ready_count * width, 0.0);
        vectorized!(simd => for newest in previous_count..(previous_count + new_count).max(ready_count + LOOK_AHEAD_FRAMES) {
            if let Some(power) = powers.get(newest) {
                self.tracker.update_estimates(simd, power);
            }
            if let Some(frame) = newest.checked_sub(LOOK_AHEAD_FRAMES) {
                self.tracker.compute_feature_row(simd, self.layout, &powers[frame], &mut self.rows[frame * width..]);
            }
        });
        self.pending_powers.consume(ready_count * BANDS);
        if is_last {
            self.framer.reset();
        }
        &self.rows
    }
}

impl NoiseAndPeakTracker {
    #[inline(always)]
    fn update_estimates<S: Simd>(&mut self, simd: S, power: &[f32; BANDS]) {
        let total = (load(simd, power, 0) + load(simd, power, LANES)).reduce_sum();
        // Digital silence does not predict the noise that follows it.
        if total < POWER_FLOOR {
            return;
        }
        self.frame_count += 1;
        let weight = (1.0 / self.frame_count as f32).max(SMOOTHING_WEIGHT);
        for i in 0..BLOCKS {
            let smoothed = self.smoothed[i].load(simd);
            let smoothed = (ln(load(simd, power, i * LANES) + POWER_FLOOR) - smoothed).mul_add(weight, smoothed);
            self.smoothed[i].store(smoothed);
            let max_noise = self.noise[i].load(simd) + NOISE_RISE;
            self.noise[i].store(if self.frame_count < WARMUP_FRAMES { smoothed } else { smoothed.min(max_noise) });
        }
        self.peak = if self.frame_count == 1 { total.ln() } else { total.ln().max(self.peak - PEAK_FALL) };
        let noise = (exp(self.noise[0].load(simd)) + exp(self.noise[1].load(simd))).reduce_sum().ln();
        self.reference += weight * (self.peak.max(noise + MIN_SNR) - self.reference);
    }

    #[inline(always)]
    fn compute_feature_row<S: Simd>(&self, simd: S, layout: RowLayout, power: &[f32; BANDS], row: &mut [f32]) {
        let reference_power = self.reference.exp();
        for i in 0..BLOCKS {
            let column = i * LANES;
            let power = load(simd, power, column) + POWER_FLOOR;
            let masked = ln(exp(self.noise[i].load(simd)).mul_add(NOISE_MASK, power + PEAK_MASK * reference_power));
            if layout == RowLayout::Masked {
                store(masked, row, column);
            } else {
                store((ln(power + 1e-7 * reference_power) - (self.reference - 8.0)) * 0.3, row, column);
                store((masked - (self.reference - 7.0)) * 0.3, row, BANDS + column);
            }
        }
    }
}
