//! The kernel for several frames, with one frame in each SIMD lane throughout.

use super::spec::{BandSpec, Conditioning, EnergySource, Scale};
use crate::dsp::fft::Fft;
use crate::dsp::filterbank::Filter;
use crate::dsp::simd::{LANES, sum_in_fixed_order, sum_squared_deviations, transpose};
use fearless_simd::prelude::*;
use std::ops::Range;

#[derive(Clone)]
pub struct FrameGroupKernel<S: Simd> {
    simd: S,
    fft: Fft,
    covered_bins: Range<usize>,
    frames: Vec<S::f32s>,
    spectrum: Vec<S::f32s>,
    bands: Vec<S::f32s>,
}

impl<S: Simd> FrameGroupKernel<S> {
    pub fn new(simd: S, spec: &BandSpec) -> Self {
        let create_zeros = |length| vec![S::f32s::splat(simd, 0.0); length];
        Self {
            simd,
            fft: Fft::new(spec.fft_size),
            covered_bins: Filter::covered_bins(&spec.filters),
            frames: create_zeros(spec.fft_size.next_multiple_of(LANES)),
            spectrum: create_zeros(spec.fft_size / 2 + 1),
            bands: create_zeros(spec.row_length()),
        }
    }

    /// Fills `rows`, of which there are at most as many as lanes.
    #[inline(always)]
    pub fn compute_rows(&mut self, spec: &BandSpec, samples: &[f32], rows: &mut [f32]) {
        let frame_count = rows.len() / self.bands.len();
        self.gather_frames(spec, samples, frame_count);
        match spec.conditioning {
            Conditioning::None => {
                for (sample, &weight) in self.frames.iter_mut().zip(&spec.window) {
                    *sample *= weight;
                }
            }
            Conditioning::Centered { pre_emphasis } => self.condition_and_window(spec, pre_emphasis),
        }
        for sample in &mut self.frames[spec.window.len()..] {
            *sample = S::f32s::splat(self.simd, 0.0);
        }
        self.fft.compute_power::<S>(&mut self.frames[..spec.fft_size], frame_count, &mut self.spectrum);
        self.apply_filters(spec);
        self.scatter_rows(rows);
    }

    /// Transposes the frames into the lanes. Unused lanes repeat the last frame.
    #[inline(always)]
    fn gather_frames(&mut self, spec: &BandSpec, samples: &[f32], frame_count: usize) {
        let lanes = S::f32s::LEN;
        let length = spec.window.len();
        let mut frames = [samples; LANES];
        for (lane, frame) in frames[..lanes].iter_mut().enumerate() {
            *frame = &samples[lane.min(frame_count - 1) * spec.hop..][..length];
        }
        if length < lanes {
            for (lane, frame) in frames[..lanes].iter().enumerate() {
                for (vector, &sample) in self.frames.iter_mut().zip(*frame) {
                    vector[lane] = sample;
                }
            }
            return;
        }
        for index in 0..length.div_ceil(lanes) {
            // The last square overlaps the previous one.
            let offset = (index * lanes).min(length - lanes);
            let mut square = [S::f32s::splat(self.simd, 0.0); LANES];
            for (row, frame) in square[..lanes].iter_mut().zip(frames) {
                *row = S::f32s::from_slice(self.simd, &frame[offset..offset + lanes]);
            }
            transpose(&mut square);
            for (vector, row) in self.frames[offset..offset + lanes].iter_mut().zip(square) {
                *vector = row;
            }
        }
    }

    #[inline(always)]
    fn condition_and_window(&mut self, spec: &BandSpec, pre_emphasis: f32) {
        let frame = &mut self.frames[..spec.window.len()];
        let zero = S::f32s::splat(self.simd, 0.0);
        let mean = sum_in_fixed_order(frame, zero) / frame.len() as f32;
        let mut previous = frame[0] - mean;
        if spec.energy == EnergySource::Samples {
            self.bands[spec.filters.len()] = sum_squared_deviations(frame, mean, zero);
        }
        for (sample, &weight) in frame.iter_mut().zip(&spec.window) {
            let centered = *sample - mean;
            *sample = (centered - previous * pre_emphasis) * weight;
            previous = centered;
        }
    }

    #[inline(always)]
    fn apply_filters(&mut self, spec: &BandSpec) {
        let zero = S::f32s::splat(self.simd, 0.0);
        if spec.energy == EnergySource::Spectrum {
            let energy = sum_in_fixed_order(&self.spectrum[self.covered_bins.clone()], zero);
            let as_magnitude = spec.scale == Scale::Magnitude;
            self.bands[spec.filters.len()] = if as_magnitude { energy.sqrt() } else { energy };
        }
        if spec.scale == Scale::Magnitude {
            for bin in &mut self.spectrum {
                *bin = bin.sqrt();
            }
        }
        for (band, filter) in self.bands.iter_mut().zip(&spec.filters) {
            let mut sum = zero;
            for (bin, &weight) in self.spectrum[filter.first_bin..].iter().zip(&filter.weights) {
                sum = bin.mul_add(weight, sum);
            }
            *band = sum;
        }
    }

    /// Transposes the lanes back into rows.
    #[inline(always)]
    fn scatter_rows(&self, rows: &mut [f32]) {
        let lanes = S::f32s::LEN;
        for (i, bands) in self.bands.chunks_exact(lanes).enumerate() {
            let mut square = [bands[0]; LANES];
            square[..lanes].copy_from_slice(bands);
            transpose(&mut square);
            for (row, values) in rows.chunks_exact_mut(self.bands.len()).zip(&square) {
                values.store_slice(&mut row[i * lanes..][..lanes]);
            }
        }
    }
}
