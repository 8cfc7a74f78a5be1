//! Power spectra of several frames at once, one frame in each SIMD lane.
//!
//! With one frame per lane, a transform needs no shuffles: it is the scalar algorithm on vectors.

mod single_frame;

pub use single_frame::SingleFrameFft;

use fearless_simd::prelude::*;
use realfft::{RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex32;
use std::f64::consts::TAU;
use std::sync::Arc;

/// The real and imaginary parts of one point of each frame.
type Point<S> = [<S as Simd>::f32s; 2];

/// A real DFT of a fixed size.
#[derive(Clone)]
pub enum Fft {
    Vector(VectorFft),
    Scalar(ScalarFft),
}

impl Fft {
    pub fn new(size: usize) -> Self {
        VectorFft::new(size).map_or_else(|| Self::Scalar(ScalarFft::new(size)), Self::Vector)
    }

    /// Writes the squared magnitudes of bins 0 … size/2 to at least the first `lane_count` lanes of `power`.
    /// Overwrites `frames`.
    #[inline(always)]
    pub fn compute_power<S: Simd>(&mut self, frames: &mut [S::f32s], lane_count: usize, power: &mut [S::f32s]) {
        match self {
            Self::Vector(fft) => {
                // Even and odd samples are the real and imaginary parts of half as many points.
                let points = frames.as_chunks_mut().0;
                let span = fft.run_radix5_passes::<S>(points);
                fft.run_radix4_passes::<S>(points, span);
                fft.compute_real_power_spectrum::<S>(points, power);
            }
            Self::Scalar(fft) => fft.compute_power::<S>(frames, lane_count, power),
        }
    }
}

/// Decimation in frequency for sizes of 4 · 2ᵃ · 5ᵇ. The result stays in digit-reversed order.
#[derive(Clone)]
pub struct VectorFft {
    /// For each pass in turn, the twiddle factors of each butterfly of a group.
    radix5_twiddles: Vec<[Complex32; 4]>,
    radix4_twiddles: Vec<[Complex32; 3]>,
    /// For each bin k up to size/4: the indices of points k and −k, and e^(−2πik/size).
    bin_pairs: Vec<(u32, u32, Complex32)>,
}

/// e^(−2πik/n).
fn compute_twiddle(k: usize, n: usize) -> Complex32 {
    let (sin, cos) = (-TAU * k as f64 / n as f64).sin_cos();
    Complex32::new(cos as f32, sin as f32)
}

/// The index at which a transform of `point_count` points leaves its output `k`.
fn get_output_index(k: usize, point_count: usize) -> usize {
    if point_count.is_multiple_of(5) {
        k % 5 * (point_count / 5) + get_output_index(k / 5, point_count / 5)
    } else {
        k.reverse_bits() >> (usize::BITS - point_count.ilog2())
    }
}

#[inline(always)]
fn splat_twiddle<S: Simd>(simd: S, twiddle: Complex32) -> Point<S> {
    [S::f32s::splat(simd, twiddle.re), S::f32s::splat(simd, twiddle.im)]
}

/// Multiplies each lane by its own twiddle factor.
#[inline(always)]
fn rotate_lanes<S: Simd>([re, im]: Point<S>, [cos, sin]: Point<S>) -> Point<S> {
    [re.mul_add(cos, -(im * sin)), re.mul_add(sin, im * cos)]
}

#[inline(always)]
fn rotate<S: Simd>(point: Point<S>, twiddle: Complex32) -> Point<S> {
    rotate_lanes::<S>(point, splat_twiddle(point[0].token(), twiddle))
}

/// Separates the spectra of the even and the odd samples at the points k and −k, and combines them into the powers of
/// the bins k and size/2 − k.
#[inline(always)]
fn compute_bin_pair_powers<S: Simd>(point: Point<S>, mirror: Point<S>, twiddle: Point<S>) -> [S::f32s; 2] {
    let even = [point[0] + mirror[0], point[1] - mirror[1]];
    let odd = rotate_lanes::<S>([point[1] + mirror[1], mirror[0] - point[0]], twiddle);
    let [low, high] = compute_dft2::<S>(even, odd);
    [low[0].mul_add(low[0], low[1] * low[1]) * 0.25, high[0].mul_add(high[0], high[1] * high[1]) * 0.25]
}

/// a + b and a − b.
#[inline(always)]
fn compute_dft2<S: Simd>(a: Point<S>, b: Point<S>) -> [Point<S>; 2] {
    [[a[0] + b[0], a[1] + b[1]], [a[0] - b[0], a[1] - b[1]]]
}

/// a − ib and a + ib.
#[inline(always)]
fn combine_in_quadrature<S: Simd>(a: Point<S>, b: Point<S>) -> [Point<S>; 2] {
    [[a[0] + b[1], a[1] - b[0]], [a[0] - b[1], a[1] + b[0]]]
}

/// The four-point DFT, in bit-reversed order.
#[inline(always)]
fn compute_dft4<S: Simd>([a, b, c, d]: [Point<S>; 4]) -> [Point<S>; 4] {
    let [sum_ac, difference_ac] = compute_dft2::<S>(a, c);
    let [sum_bd, difference_bd] = compute_dft2::<S>(b, d);
    let [y0, y2] = compute_dft2::<S>(sum_ac, sum_bd);
    let [y1, y3] = combine_in_quadrature::<S>(difference_ac, difference_bd);
    [y0, y2, y1, y3]
}

/// The five-point DFT, in natural order.
#[inline(always)]
fn compute_dft5<S: Simd>([a, b, c, d, e]: [Point<S>; 5]) -> [Point<S>; 5] {
    // The cosines and sines of 72° and 144°.
    const COS: [f32; 2] = [0.309_017, -0.809_017];
    const SIN: [f32; 2] = [0.951_056_54, 0.587_785_24];
    let [sum_be, difference_be] = compute_dft2::<S>(b, e);
    let [sum_cd, difference_cd] = compute_dft2::<S>(c, d);
    let [mut y0, mut even1, mut even2, mut odd1, mut odd2] = [a; 5];
    for part in 0..2 {
        y0[part] = a[part] + sum_be[part] + sum_cd[part];
        even1[part] = sum_be[part].mul_add(COS[0], sum_cd[part].mul_add(COS[1], a[part]));
        even2[part] = sum_be[part].mul_add(COS[1], sum_cd[part].mul_add(COS[0], a[part]));
        odd1[part] = difference_be[part].mul_add(SIN[0], difference_cd[part] * SIN[1]);
        odd2[part] = difference_be[part].mul_add(SIN[1], difference_cd[part] * -SIN[0]);
    }
    let [y1, y4] = combine_in_quadrature::<S>(even1, odd1);
    let [y2, y3] = combine_in_quadrature::<S>(even2, odd2);
    [y0, y1, y2, y3, y4]
}

/// Splits `points` into `N` parts of `length`.
#[inline(always)]
fn split_evenly<T, const N: usize>(mut points: &mut [T], length: usize) -> [&mut [T]; N] {
    let mut parts = std::array::from_fn(|_| Default::default());
    for part in &mut parts {
        (*part, points) = points.split_at_mut(length);
    }
    parts
}

impl VectorFft {
    /// Returns `None` if `size` is not 4 · 2ᵃ · 5ᵇ.
    fn new(size: usize) -> Option<Self> {
        if !size.is_multiple_of(4) {
            return None;
        }
        let point_count = size / 2;
        let mut span = point_count;
        let mut radix5_twiddles = Vec::new();
        while span.is_multiple_of(5) {
            radix5_twiddles.extend((0..span / 5).map(|i| [1, 2, 3, 4].map(|m| compute_twiddle(m * i, span))));
            span /= 5;
        }
        if !span.is_power_of_two() {
            return None;
        }
        let mut radix4_twiddles = Vec::new();
        while span > 4 {
            radix4_twiddles.extend((0..span / 4).map(|i| [2, 1, 3].map(|m| compute_twiddle(m * i, span))));
            span /= 4;
        }
        let get_index = |k: usize| get_output_index(k % point_count, point_count) as u32;
        let bin_pairs =
            (0..=point_count / 2).map(|k| (get_index(k), get_index(point_count - k), compute_twiddle(k, size)));
        Some(Self { radix5_twiddles, radix4_twiddles, bin_pairs: bin_pairs.collect() })
    }

    /// Returns the size of the transforms that remain, which is a power of two.
    #[inline(always)]
    fn run_radix5_passes<S: Simd>(&self, points: &mut [Point<S>]) -> usize {
        let mut span = points.len();
        let mut remaining_twiddles = &self.radix5_twiddles[..];
        while !remaining_twiddles.is_empty() {
            let fifth = span / 5;
            let twiddles = &remaining_twiddles[..fifth];
            for group in points.chunks_exact_mut(span) {
                let [a, b, c, d, e] = split_evenly(group, fifth);
                for i in 0..fifth {
                    let outputs = compute_dft5::<S>([a[i], b[i], c[i], d[i], e[i]]);
                    a[i] = outputs[0];
                    b[i] = rotate::<S>(outputs[1], twiddles[i][0]);
                    c[i] = rotate::<S>(outputs[2], twiddles[i][1]);
                    d[i] = rotate::<S>(outputs[3], twiddles[i][2]);
                    e[i] = rotate::<S>(outputs[4], twiddles[i][3]);
                }
            }
            span = fifth;
            remaining_twiddles = &remaining_twiddles[fifth..];
        }
        span
    }

    /// Transforms each group of `span` points.
    #[inline(always)]
    fn run_radix4_passes<S: Simd>(&self, points: &mut [Point<S>], mut span: usize) {
        let mut remaining_twiddles = &self.radix4_twiddles[..];
        while span > 4 {
            let quarter = span / 4;
            let twiddles = &remaining_twiddles[..quarter];
            for group in points.chunks_exact_mut(span) {
                let [a, b, c, d] = split_evenly(group, quarter);
                for i in 0..quarter {
                    let outputs = compute_dft4::<S>([a[i], b[i], c[i], d[i]]);
                    a[i] = outputs[0];
                    b[i] = rotate::<S>(outputs[1], twiddles[i][0]);
                    c[i] = rotate::<S>(outputs[2], twiddles[i][1]);
                    d[i] = rotate::<S>(outputs[3], twiddles[i][2]);
                }
            }
            span = quarter;
            remaining_twiddles = &remaining_twiddles[quarter..];
        }
        if span == 4 {
            for group in points.as_chunks_mut().0 {
                *group = compute_dft4::<S>(*group);
            }
        } else {
            for group in points.as_chunks_mut::<2>().0 {
                *group = compute_dft2::<S>(group[0], group[1]);
            }
        }
    }

    #[inline(always)]
    fn compute_real_power_spectrum<S: Simd>(&self, points: &[Point<S>], power: &mut [S::f32s]) {
        for (k, &(index, mirror_index, twiddle)) in self.bin_pairs.iter().enumerate() {
            let point = points[index as usize];
            let twiddle = splat_twiddle(point[0].token(), twiddle);
            let [low, high] = compute_bin_pair_powers::<S>(point, points[mirror_index as usize], twiddle);
            power[k] = low;
            power[points.len() - k] = high;
        }
    }
}

/// RustFFT, one frame at a time, for any size.
#[derive(Clone)]
pub struct ScalarFft {
    plan: Arc<dyn RealToComplex<f32>>,
    input: Vec<f32>,
    output: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl ScalarFft {
    fn new(size: usize) -> Self {
        let plan = RealFftPlanner::new().plan_fft_forward(size);
        Self { input: plan.make_input_vec(), output: plan.make_output_vec(), scratch: plan.make_scratch_vec(), plan }
    }

    #[inline(always)]
    fn compute_power<S: Simd>(&mut self, frames: &[S::f32s], lane_count: usize, power: &mut [S::f32s]) {
        for lane in 0..lane_count.min(S::f32s::LEN) {
            for (sample, vector) in self.input.iter_mut().zip(frames) {
                *sample = vector[lane];
            }
            self.plan
                .process_with_scratch(&mut self.input, &mut self.output, &mut self.scratch)
                .expect("the buffers have the sizes that the plan requires");
            for (vector, bin) in power.iter_mut().zip(&self.output) {
                vector[lane] = bin.norm_sqr();
            }
        }
    }
}
