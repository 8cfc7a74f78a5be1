//! The kernel for one frame, with consecutive samples, bins or filters in the SIMD lanes. Live streams use it.

use super::spec::{BandSpec, Conditioning, EnergySource, Scale};
use crate::dsp::fft::SingleFrameFft;
use crate::dsp::filterbank::Filter;
use crate::dsp::simd::{LANES, sum_in_fixed_order, sum_squared_deviations, transpose};
use fearless_simd::prelude::*;
use std::ops::Range;

#[derive(Clone)]
pub struct SingleFrameKernel<S: Simd> {
    simd: S,
    fft: SingleFrameFft<S>,
    covered_bins: Range<usize>,
    filter_groups: Vec<FilterGroup<S>>,
    conditioned: Vec<f32>,
    /// Followed by zeros, which the padded weights of the filter groups cover.
    spectrum: Vec<f32>,
}

/// One filter in each lane.
#[derive(Clone)]
struct FilterGroup<S: Simd> {
    first_bins: [usize; LANES],
    /// Vector `i` has the weight of each filter's bin `i`. The count is a multiple of the lane count.
    weights: Vec<S::f32s>,
}

impl<S: Simd> FilterGroup<S> {
    fn new(simd: S, filters: &[Filter]) -> Self {
        let length = filters.iter().map(|filter| filter.weights.len()).max().unwrap_or(0);
        let mut first_bins = [0; LANES];
        let mut weights = vec![S::f32s::splat(simd, 0.0); length.next_multiple_of(S::f32s::LEN)];
        for (lane, filter) in filters.iter().enumerate() {
            first_bins[lane] = filter.first_bin;
            for (vector, &weight) in weights.iter_mut().zip(&filter.weights) {
                vector[lane] = weight;
            }
        }
        Self { first_bins, weights }
    }

    #[inline(always)]
    fn apply(&self, simd: S, spectrum: &[f32]) -> S::f32s {
        let lanes = S::f32s::LEN;
        let mut sums = S::f32s::splat(simd, 0.0);
        for (index, weights) in self.weights.chunks_exact(lanes).enumerate() {
            let mut square = [sums; LANES];
            for (row, first_bin) in square[..lanes].iter_mut().zip(self.first_bins) {
                *row = S::f32s::from_slice(simd, &spectrum[first_bin + index * lanes..][..lanes]);
            }
            transpose(&mut square);
            for (bins, &weight) in square.iter().zip(weights) {
                sums = bins.mul_add(weight, sums);
            }
        }
        sums
    }
}

impl<S: Simd> SingleFrameKernel<S> {
    /// Returns `None` if there is no single-frame FFT of the size that `spec` needs.
    pub fn new(simd: S, spec: &BandSpec) -> Option<Self> {
        let fft = SingleFrameFft::new(simd, spec.fft_size)?;
        let filter_groups: Vec<_> =
            spec.filters.chunks(S::f32s::LEN).map(|filters| FilterGroup::new(simd, filters)).collect();
        let padding_length = filter_groups.iter().map(|group| group.weights.len()).max().unwrap_or(0);
        Some(Self {
            simd,
            fft,
            covered_bins: Filter::covered_bins(&spec.filters),
            filter_groups,
            conditioned: vec![0.0; spec.window.len()],
            spectrum: vec![0.0; spec.fft_size / 2 + 1 + padding_length],
        })
    }

    #[inline(always)]
    pub fn compute_row(&mut self, spec: &BandSpec, frame: &[f32], row: &mut [f32]) {
        let mut energy = 0.0;
        let mut frame = frame;
        if let Conditioning::Centered { pre_emphasis } = spec.conditioning {
            let mean = sum_in_fixed_order(frame, 0.0) / frame.len() as f32;
            if spec.energy == EnergySource::Samples {
                energy = sum_squared_deviations(frame, mean, 0.0);
            }
            let first = frame[0] - mean;
            self.conditioned[0] = first - first * pre_emphasis;
            for ((value, sample), previous) in self.conditioned[1..].iter_mut().zip(&frame[1..]).zip(frame) {
                *value = (sample - mean) - (previous - mean) * pre_emphasis;
            }
            frame = &self.conditioned;
        }
        let bins = &mut self.spectrum[..=spec.fft_size / 2];
        self.fft.compute_power(frame, &spec.window, bins);
        if spec.energy == EnergySource::Spectrum {
            let sum = sum_in_fixed_order(&bins[self.covered_bins.clone()], 0.0);
            energy = if spec.scale == Scale::Magnitude { sum.sqrt() } else { sum };
        }
        if spec.scale == Scale::Magnitude {
            for bin in bins {
                *bin = bin.sqrt();
            }
        }
        for (bands, group) in row.chunks_exact_mut(S::f32s::LEN).zip(&self.filter_groups) {
            group.apply(self.simd, &self.spectrum).store_slice(bands);
        }
        if let [first, padding @ ..] = &mut row[spec.filters.len()..] {
            *first = energy;
            padding.fill(0.0);
        }
    }
}
