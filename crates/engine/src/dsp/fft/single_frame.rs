//! The power spectrum of one frame, with its points spread over the SIMD lanes.
//!
//! Live streams complete one frame at a time, which would leave all but one lane of [`VectorFft`] unused. This
//! transform applies the same operations to each point, so the two give identical results.

use super::{
    Point, VectorFft, compute_bin_pair_powers, compute_dft4, compute_twiddle, get_output_index, rotate_lanes,
    split_evenly,
};
use crate::dsp::simd::{LANES, transpose};
use fearless_simd::prelude::*;
use rustfft::num_complex::Complex32;

#[derive(Clone)]
pub struct SingleFrameFft<S: Simd> {
    simd: S,
    /// The twiddle factors of the first passes, in which a vector holds consecutive points.
    twiddles: Vec<[Point<S>; 3]>,
    /// The transform of the groups that those passes leave, with one group in each lane.
    group_fft: VectorFft,
    /// For each vector of bins k up to size/4: e^(−2πik/size).
    bin_twiddles: Vec<Point<S>>,
    /// For each k modulo the group count, the index in `points` of the group that yields those outputs.
    group_starts: Vec<usize>,
    /// For each point of a transformed group, the first k that it yields.
    output_offsets: Vec<usize>,
    windowed: Vec<f32>,
    points: Vec<Point<S>>,
    group: Vec<Point<S>>,
    /// The real and the imaginary parts of the outputs in natural order, followed by the first output again.
    outputs: [Vec<f32>; 2],
}

/// The vector whose lane `i` is `compute(first + i)`.
fn build_point<S: Simd>(simd: S, first: usize, compute: impl Fn(usize) -> Complex32) -> Point<S> {
    let values: Vec<_> = (first..first + S::f32s::LEN).map(compute).collect();
    let re: Vec<_> = values.iter().map(|value| value.re).collect();
    let im: Vec<_> = values.iter().map(|value| value.im).collect();
    [S::f32s::from_slice(simd, &re), S::f32s::from_slice(simd, &im)]
}

impl<S: Simd> SingleFrameFft<S> {
    /// Returns `None` unless `size` is a power of two that is large enough to fill the lanes.
    pub fn new(simd: S, size: usize) -> Option<Self> {
        let lanes = S::f32s::LEN;
        let point_count = size / 2;
        if !size.is_power_of_two() {
            return None;
        }
        let mut twiddles = Vec::new();
        let mut span = point_count;
        while span >= 4 * lanes {
            for first in (0..span / 4).step_by(lanes) {
                twiddles.push([2, 1, 3].map(|m| build_point(simd, first, |i| compute_twiddle(m * i, span))));
            }
            span /= 4;
        }
        if span < lanes || point_count < span * lanes {
            return None;
        }
        let group_count = point_count / span;
        let first_bins = (0..=point_count / 2).step_by(lanes);
        let zero = [S::f32s::splat(simd, 0.0); 2];
        Some(Self {
            simd,
            twiddles,
            group_fft: VectorFft::new(2 * span)?,
            bin_twiddles: first_bins.map(|first| build_point(simd, first, |k| compute_twiddle(k, size))).collect(),
            group_starts: (0..group_count).map(|k| get_output_index(k, group_count) * span / lanes).collect(),
            output_offsets: (0..span).map(|index| get_output_index(index, span) * group_count).collect(),
            windowed: vec![0.0; size],
            points: vec![zero; point_count / lanes],
            group: vec![zero; span],
            outputs: std::array::from_fn(|_| vec![0.0; point_count + 1]),
        })
    }

    /// Writes the squared magnitudes of bins 0 … size/2 of the windowed `samples` to `power`. `window` has the same
    /// length in every call.
    #[inline(always)]
    pub fn compute_power(&mut self, samples: &[f32], window: &[f32], power: &mut [f32]) {
        self.load_points(samples, window);
        self.run_first_passes();
        self.transform_groups();
        self.compute_real_power_spectrum(power);
    }

    #[inline(always)]
    fn load_points(&mut self, samples: &[f32], window: &[f32]) {
        let lanes = S::f32s::LEN;
        for ((value, sample), weight) in self.windowed.iter_mut().zip(samples).zip(window) {
            *value = sample * weight;
        }
        for (point, values) in self.points.iter_mut().zip(self.windowed.chunks_exact(2 * lanes)) {
            let low = S::f32s::from_slice(self.simd, &values[..lanes]);
            let high = S::f32s::from_slice(self.simd, &values[lanes..]);
            *point = low.deinterleave(high).into();
        }
    }

    #[inline(always)]
    fn run_first_passes(&mut self) {
        let mut span = self.points.len();
        let mut remaining_twiddles = &self.twiddles[..];
        while span >= 4 {
            let quarter = span / 4;
            let twiddles = &remaining_twiddles[..quarter];
            for group in self.points.chunks_exact_mut(span) {
                let [a, b, c, d] = split_evenly(group, quarter);
                for i in 0..quarter {
                    let outputs = compute_dft4::<S>([a[i], b[i], c[i], d[i]]);
                    a[i] = outputs[0];
                    b[i] = rotate_lanes::<S>(outputs[1], twiddles[i][0]);
                    c[i] = rotate_lanes::<S>(outputs[2], twiddles[i][1]);
                    d[i] = rotate_lanes::<S>(outputs[3], twiddles[i][2]);
                }
            }
            span = quarter;
            remaining_twiddles = &remaining_twiddles[quarter..];
        }
    }

    /// Transposes one group into each lane and transforms them. With the groups in bit-reversed order, the lanes of each
    /// result are consecutive outputs.
    #[inline(always)]
    fn transform_groups(&mut self) {
        let lanes = S::f32s::LEN;
        let points = &self.points[..];
        let group = &mut self.group[..];
        let [real_parts, imaginary_parts] = self.outputs.each_mut().map(Vec::as_mut_slice);
        for (batch, group_starts) in self.group_starts.chunks_exact(lanes).enumerate() {
            for (offset, group) in group.chunks_exact_mut(lanes).enumerate() {
                for part in 0..2 {
                    let mut square = [points[0][0]; LANES];
                    for (row, start) in square[..lanes].iter_mut().zip(group_starts) {
                        *row = points[start + offset][part];
                    }
                    transpose(&mut square);
                    for (point, row) in group.iter_mut().zip(&square) {
                        point[part] = *row;
                    }
                }
            }
            self.group_fft.run_radix4_passes::<S>(group, group.len());
            for ([re, im], offset) in group.iter().zip(&self.output_offsets) {
                re.store_slice(&mut real_parts[offset + batch * lanes..][..lanes]);
                im.store_slice(&mut imaginary_parts[offset + batch * lanes..][..lanes]);
            }
        }
        for parts in [real_parts, imaginary_parts] {
            parts[parts.len() - 1] = parts[0];
        }
    }

    #[inline(always)]
    fn compute_real_power_spectrum(&self, power: &mut [f32]) {
        let lanes = S::f32s::LEN;
        let point_count = self.windowed.len() / 2;
        let outputs = self.outputs.each_ref().map(Vec::as_slice);
        for (i, &twiddle) in self.bin_twiddles.iter().enumerate() {
            let first = i * lanes;
            let mirror_first = point_count + 1 - first - lanes;
            let [mut point, mut mirror] = [twiddle; 2];
            for (part, values) in outputs.into_iter().enumerate() {
                point[part] = S::f32s::from_slice(self.simd, &values[first..][..lanes]);
                mirror[part] = S::f32s::from_slice(self.simd, &values[mirror_first..][..lanes]).reverse();
            }
            let [low, high] = compute_bin_pair_powers::<S>(point, mirror, twiddle);
            // The last vector holds only the middle bin, which is its own mirror image.
            if first == point_count / 2 {
                power[first] = high[0];
            } else {
                low.store_slice(&mut power[first..][..lanes]);
                high.reverse().store_slice(&mut power[mirror_first..][..lanes]);
            }
        }
    }
}
