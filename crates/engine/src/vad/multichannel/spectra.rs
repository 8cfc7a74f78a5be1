//! One channel's recent log mel spectra, in the forms that crosstalk detection compares.

use crate::dsp::filterbank::design_mel_bank;
use crate::dsp::simd::{Block, LANES, ln, load};
use crate::dsp::{BandAnalyzer, BandSpec, Window};
use fearless_simd::prelude::*;

pub const RATE: u32 = 16_000;
/// 32 ms frames every 8 ms.
pub const FRAME_SAMPLES: usize = 512;
pub const HOP_SAMPLES: usize = 128;
pub const BLOCKS: usize = 2;
pub const BANDS: usize = BLOCKS * LANES;
/// The frames in the history, one for each delay from 0 to 120 ms.
pub const DELAY_COUNT: usize = LANES;

/// About twice the power that 16-bit rounding leaves in a bin.
const POWER_FLOOR: f32 = 3e-8;
/// The envelope's decay per frame, which matches a reverberation time of about 0.4 s.
const ENVELOPE_DECAY: f32 = 0.3;
/// The noise level is the minimum of the smoothed level over one to two blocks of this many frames.
const NOISE_BLOCK_FRAMES: u64 = 125;
const NOISE_SMOOTHING_WEIGHT: f32 = 0.15;
/// Stationary noise rarely exceeds that minimum by more than this.
const NOISE_MARGIN: f32 = 2.3;

/// A value for each band. Levels are natural logarithms of powers.
pub type Spectrum = [Block; BLOCKS];

pub fn create_analyzer() -> BandAnalyzer {
    let bank = design_mel_bank(BANDS, 100.0..7000.0, 1.0);
    let filters = bank.iter().map(|triangle| triangle.sample(RATE, FRAME_SAMPLES).with_unit_sum()).collect();
    let window = Window::PeriodicHann.compute_weights(FRAME_SAMPLES);
    BandAnalyzer::new(BandSpec::power(window, HOP_SAMPLES, FRAME_SAMPLES, filters))
}

#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub level: Spectrum,
    /// The maximum of the level and its decaying earlier values.
    pub envelope: Spectrum,
    /// The change over two frames of the level, limited below by the noise.
    pub flux: Spectrum,
}

/// In each array, the index is the age in frames.
#[derive(Clone, Default)]
pub struct SpectrumHistory {
    pub frames: [Frame; DELAY_COUNT],
    /// The sum of the squares of each frame's flux.
    pub flux_energies: Block,
    /// The logarithm of each frame's total power.
    pub total_levels: Block,
    /// The level that the noise rarely exceeds.
    pub noise_ceiling: Spectrum,
    /// The sum over the bands of the envelope's height above `noise_ceiling`.
    pub activity: f32,
    smoothed_level: Spectrum,
    /// The minima of the previous and the current block.
    minima: [Spectrum; 2],
    frame_count: u64,
}

impl SpectrumHistory {
    /// Adds a frame's band powers.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, powers: &[f32]) {
        let mut frame = Frame::default();
        let mut total_power = 0.0;
        for (i, level) in frame.level.iter_mut().enumerate() {
            let power = load(simd, powers, i * LANES) + POWER_FLOOR;
            total_power += power.reduce_sum();
            level.store(ln(power));
        }
        if self.frame_count == 0 {
            self.initialize();
        }
        self.update_noise(simd, &frame.level);

        let mut flux_energy = 0.0;
        self.activity = 0.0;
        for i in 0..BLOCKS {
            let level = frame.level[i].load(simd);
            let ceiling = self.noise_ceiling[i].load(simd);
            let envelope = level.max(self.frames[0].envelope[i].load(simd) - ENVELOPE_DECAY);
            let flux_floor = ceiling - NOISE_MARGIN / 2.0;
            let flux = level.max(flux_floor) - self.frames[1].level[i].load(simd).max(flux_floor);
            frame.envelope[i].store(envelope);
            frame.flux[i].store(flux);
            flux_energy += (flux * flux).reduce_sum();
            self.activity += (envelope - ceiling).max(0.0).reduce_sum();
        }
        shift_in(&mut self.frames, frame);
        shift_in(&mut self.flux_energies.0, flux_energy);
        shift_in(&mut self.total_levels.0, total_power.ln());
    }

    /// Treats the time before the stream as silence.
    fn initialize(&mut self) {
        let silence = [Block([POWER_FLOOR.ln(); LANES]); BLOCKS];
        self.frames.fill(Frame { level: silence, envelope: silence, flux: Spectrum::default() });
        self.total_levels = silence[0];
        self.minima = [[Block([f32::MAX; LANES]); BLOCKS]; 2];
    }

    #[inline(always)]
    fn update_noise<S: Simd>(&mut self, simd: S, level: &Spectrum) {
        self.frame_count += 1;
        let weight = NOISE_SMOOTHING_WEIGHT.max(1.0 / self.frame_count as f32);
        for (i, level) in level.iter().enumerate() {
            let previous = self.smoothed_level[i].load(simd);
            let smoothed = (level.load(simd) - previous).mul_add(weight, previous);
            self.smoothed_level[i].store(smoothed);
            // Until enough frames are averaged, the smoothed level varies too much for its minimum to be used.
            let is_warming_up = weight > NOISE_SMOOTHING_WEIGHT;
            let minimum = if is_warming_up { smoothed } else { smoothed.min(self.minima[1][i].load(simd)) };
            self.minima[1][i].store(minimum);
            self.noise_ceiling[i].store(minimum.min(self.minima[0][i].load(simd)) + NOISE_MARGIN);
        }
        if self.frame_count.is_multiple_of(NOISE_BLOCK_FRAMES) {
            self.minima = [self.minima[1], self.smoothed_level];
        }
    }
}

#[inline(always)]
fn shift_in<T: Copy>(history: &mut [T; DELAY_COUNT], newest: T) {
    history.copy_within(..DELAY_COUNT - 1, 1);
    history[0] = newest;
}
