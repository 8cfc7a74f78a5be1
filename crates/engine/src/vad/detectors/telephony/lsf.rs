//! Line spectral frequencies, found as G.729 finds them, with all ten roots in the lanes of one vector.

use super::lpc::{M, Predictor};
use crate::dsp::simd::{LANES, load};
use fearless_simd::{f32x16, prelude::*};
use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

/// The degree of the sum and difference polynomials.
const NC: usize = M / 2;
const GRID_POINTS: usize = 60;

/// The cosines of equal steps in angle from 0 to π, padded to whole vectors.
static GRID: LazyLock<[f32; 4 * LANES]> =
    LazyLock::new(|| std::array::from_fn(|i| (PI * i.min(GRID_POINTS) as f32 / GRID_POINTS as f32).cos()));

/// T₅(x) + c₁T₄(x) + … + c₄T₁(x) + c₅/2, by Clenshaw's recurrence.
#[inline(always)]
fn evaluate_chebyshev<S: Simd>(x: f32x16<S>, c: &[f32x16<S>; NC]) -> f32x16<S> {
    let mut newer = x + x + c[0];
    let mut older = f32x16::splat(x.simd, 1.0);
    for &c in &c[1..NC - 1] {
        (newer, older) = ((x + x).mul_add(newer, c - older), newer);
    }
    x.mul_add(newer, c[NC - 1].mul_sub(0.5, older))
}

/// The arc cosine, by Abramowitz and Stegun's formula 4.4.46.
#[inline(always)]
fn acos<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let mut series = f32x16::splat(x.simd, -0.001_262_491);
    for c in [0.006_670_09, -0.017_088_126, 0.030_891_88, -0.050_174_303, 0.088_978_99, -0.214_598_8, PI / 2.0] {
        series = series.mul_add(x.abs(), c);
    }
    let angle = (-x.abs() + 1.0).max(0.0).sqrt() * series;
    x.simd_lt(0.0).select(-angle + PI, angle)
}

/// The frequencies in cycles per sample, in rising order. `None` if the grid misses some.
#[inline(always)]
pub fn find_lsf<S: Simd>(simd: S, a: &Predictor) -> Option<[f32; M]> {
    let grid = &*GRID;
    let zeros = [f32x16::splat(simd, 0.0); NC];
    let mut root_polynomials = zeros;
    let mut xhigh = [0.0; LANES];
    let mut xlow = [0.0; LANES];
    // The roots of the sum and the difference polynomial alternate, so they take the even and odd lanes.
    for (parity, sign) in [1.0, -1.0].into_iter().enumerate() {
        let lanes = fearless_simd::mask32x16::from_bitmask(simd, 0x5555 << parity);
        let mut polynomial = zeros;
        let mut coefficient = 1.0;
        for i in 0..NC {
            coefficient = a[i + 1] + sign * (a[M - i] - coefficient);
            polynomial[i] = f32x16::splat(simd, coefficient as f32);
            root_polynomials[i] = lanes.select(polynomial[i], root_polynomials[i]);
        }
        let mut negative = 0;
        for index in (0..grid.len()).step_by(LANES) {
            negative |= evaluate_chebyshev(load(simd, grid, index), &polynomial).simd_lt(0.0).to_bitmask() << index;
        }
        let mut crossings = (negative ^ (negative >> 1)) & ((1 << GRID_POINTS) - 1);
        if crossings.count_ones() as usize != NC {
            return None;
        }
        for root in (parity..M).step_by(2) {
            let step = crossings.trailing_zeros() as usize;
            xhigh[root] = grid[step];
            xlow[root] = grid[step + 1];
            crossings &= crossings - 1;
        }
    }
    let mut xhigh = load(simd, &xhigh, 0);
    let mut xlow = load(simd, &xlow, 0);
    let mut yhigh = evaluate_chebyshev(xhigh, &root_polynomials);
    let mut ylow = evaluate_chebyshev(xlow, &root_polynomials);
    for _ in 0..4 {
        let xmid = (xhigh + xlow) * 0.5;
        let ymid = evaluate_chebyshev(xmid, &root_polynomials);
        let has_same_sign = (ymid * yhigh).simd_gt(0.0);
        xhigh = has_same_sign.select(xmid, xhigh);
        yhigh = has_same_sign.select(ymid, yhigh);
        xlow = has_same_sign.select(xlow, xmid);
        ylow = has_same_sign.select(ylow, ymid);
    }
    let fraction = yhigh.abs() / (yhigh.abs() + ylow.abs() + 1e-20);
    (acos(fraction.mul_add(xlow - xhigh, xhigh)) / TAU).as_slice().first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dsp::simd::vectorized, vad::detectors::telephony::lpc::FLAT};

    #[test]
    fn a_flat_spectrum_has_evenly_spaced_frequencies() {
        let actual = vectorized!(simd => find_lsf(simd, &FLAT)).unwrap();
        assert!(actual.iter().zip(1..).all(|(f, j)| (f - j as f32 / 22.0).abs() < 1e-5), "{actual:?}");
    }

    #[test]
    fn each_frequency_is_a_root_of_its_polynomial() {
        let a = [1.0, -1.2, 0.7, 0.1, -0.1, 0.05, 0.0, 0.02, 0.0, -0.03, 0.01];
        let actual = vectorized!(simd => find_lsf(simd, &a)).unwrap();
        for (j, f) in actual.into_iter().enumerate() {
            // On the unit circle, A(z) ± z⁻¹¹A(1/z) is a sum of cosines or of sines.
            let wave = if j % 2 == 0 { f32::cos } else { f32::sin };
            let value: f32 = a.iter().zip(0..).map(|(&a, k)| a as f32 * wave(TAU * f * (5.5 - k as f32))).sum();
            assert!(value.abs() < 1e-3, "root {j}");
        }
    }
}
