//! Sample formats.

use crate::dsp::simd::{LANES, dot, vectorized};
use fearless_simd::{f32x16, i16x32, prelude::*, u8x64};
use std::borrow::Cow;

/// How a sample is stored, in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleFormat {
    /// 16-bit signed integers.
    S16,
    /// 32-bit signed integers.
    S32,
    /// Single-precision numbers, with full scale at ±1.
    F32,
    /// Double-precision numbers, with full scale at ±1.
    F64,
}

const MIN_MAGNITUDE: f32 = 1e-12;
const MAX_MAGNITUDE: f32 = 65536.0;

/// Returns 0 for a sample that is not finite or whose square is denormal. Clamps other samples so that their spectra
/// cannot overflow.
#[inline(always)]
fn sanitize_sample(sample: f32) -> f32 {
    if (MIN_MAGNITUDE..=f32::MAX).contains(&sample.abs()) { sample.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE) } else { 0.0 }
}

/// The samples as [`SampleFormat::decode`] would give them. They are copied only if that changes any.
pub fn sanitize_samples(samples: &[f32]) -> Cow<'_, [f32]> {
    let (min_bits_minus_one, max_bits) = vectorized!(_ => find_magnitude_extremes(samples));
    let unchanged = min_bits_minus_one >= MIN_MAGNITUDE.to_bits() - 1 && max_bits <= MAX_MAGNITUDE.to_bits();
    if unchanged { samples.into() } else { samples.iter().copied().map(sanitize_sample).collect() }
}

/// The bits of the minimum nonzero magnitude minus 1, and of the maximum magnitude. Bits order as magnitudes do, with
/// NaN above infinity, and subtracting 1 moves zero to the top.
#[inline(always)]
fn find_magnitude_extremes(samples: &[f32]) -> (u32, u32) {
    let mut min = u32::MAX;
    let mut max = 0;
    for sample in samples {
        let bits = sample.abs().to_bits();
        min = min.min(bits.wrapping_sub(1));
        max = max.max(bits);
    }
    (min, max)
}

#[inline(always)]
fn convert<const SIZE: usize>(bytes: &[u8], samples: &mut [f32], read: impl Fn([u8; SIZE]) -> f32) {
    for (sample, bytes) in samples.iter_mut().zip(bytes.as_chunks().0) {
        *sample = read(*bytes);
    }
}

/// The sum of the squares of 16-bit samples, with full scale at ±1.
#[inline(always)]
fn compute_s16_energy<S: Simd>(simd: S, vectors: &[[u8; 4 * LANES]]) -> f32 {
    let mut sums = f32x16::splat(simd, 0.0);
    for bytes in vectors {
        let samples: i16x32<S> = u8x64::load_array_ref(simd, bytes).bitcast();
        // Two samples of −32768 overflow to −2³¹.
        sums += samples.pairwise_dot_product(samples).to_float::<f32x16<S>>().abs();
    }
    sums.reduce_sum() / (32768.0 * 32768.0)
}

fn map_in_place<const SIZE: usize>(bytes: &mut [u8], map_sample: impl Fn([u8; SIZE]) -> [u8; SIZE]) {
    for sample in bytes.as_chunks_mut().0 {
        *sample = map_sample(*sample);
    }
}

impl SampleFormat {
    /// The bytes in one sample.
    pub fn size(self) -> usize {
        match self {
            Self::S16 => 2,
            Self::S32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    #[inline(always)]
    fn decode_into(self, bytes: &[u8], samples: &mut [f32]) {
        match self {
            Self::S16 => convert(bytes, samples, |b| f32::from(i16::from_ne_bytes(b)) / 32768.0),
            Self::S32 => convert(bytes, samples, |b| i32::from_ne_bytes(b) as f32 / 2_147_483_648.0),
            Self::F32 => convert(bytes, samples, |b| sanitize_sample(f32::from_ne_bytes(b))),
            Self::F64 => convert(bytes, samples, |b| sanitize_sample(f64::from_ne_bytes(b) as f32)),
        }
    }

    /// Appends the samples as finite numbers with full scale at ±1. NaN and infinity become zero.
    pub fn decode(self, bytes: &[u8], samples: &mut Vec<f32>) {
        let start = samples.len();
        samples.resize(start + bytes.len() / self.size(), 0.0);
        vectorized!(_ => self.decode_into(bytes, &mut samples[start..]));
    }

    /// Multiplies the samples in `bytes` by `gain`, in place. Integers are rounded to the nearest value.
    pub(crate) fn apply_gain(self, bytes: &mut [u8], gain: f64) {
        match self {
            Self::S16 => {
                map_in_place(bytes, |b| ((f64::from(i16::from_ne_bytes(b)) * gain).round() as i16).to_ne_bytes())
            }
            Self::S32 => {
                map_in_place(bytes, |b| ((f64::from(i32::from_ne_bytes(b)) * gain).round() as i32).to_ne_bytes())
            }
            Self::F32 => map_in_place(bytes, |b| (f32::from_ne_bytes(b) * gain as f32).to_ne_bytes()),
            Self::F64 => map_in_place(bytes, |b| (f64::from_ne_bytes(b) * gain).to_ne_bytes()),
        }
    }

    /// The level as RFC 6464 states it: decibels below full scale, from 0 to 127 for silence.
    pub fn level_dbov(self, bytes: &[u8]) -> u8 {
        let mut samples = [0.0; 256];
        let (s16_vectors, remainder) = if self == Self::S16 { bytes.as_chunks() } else { (&[][..], bytes) };
        let mut energy = vectorized!(simd => compute_s16_energy(simd, s16_vectors));
        vectorized!(simd => for chunk in remainder.chunks(samples.len() * self.size()) {
            let samples = &mut samples[..chunk.len() / self.size()];
            self.decode_into(chunk, samples);
            energy += dot(simd, samples, samples);
        });
        let power = energy / (bytes.len() / self.size()).max(1) as f32;
        (-10.0 * power.log10()).round().clamp(0.0, 127.0) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn non_finite_and_denormal_samples_become_zero() {
        let bytes = [f32::NAN, f32::INFINITY, 1e-40, -0.5].map(f32::to_ne_bytes);
        let mut samples = Vec::new();
        SampleFormat::F32.decode(bytes.as_flattened(), &mut samples);
        assert_eq!(samples, [0.0, 0.0, 0.0, -0.5]);
        assert_eq!(sanitize_samples(&bytes.map(f32::from_ne_bytes)), samples);
    }

    #[test]
    fn level_is_in_decibels_below_full_scale() {
        let level = |sample: i16| SampleFormat::S16.level_dbov([sample.to_ne_bytes(); 700].as_flattened());
        assert_eq!([level(i16::MIN), level(3277), level(0)], [0, 20, 127]);
    }
}
