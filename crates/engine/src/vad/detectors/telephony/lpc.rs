//! Linear prediction, as G.729 and AMR both do it.

use super::RATE;
use crate::dsp::simd::{LANES, load, store, sum_each};
use fearless_simd::{f32x16, prelude::*};
use std::f64::consts::TAU;
use std::sync::LazyLock;

/// The order of the predictor.
pub const M: usize = 10;
/// The samples in an analysis window.
pub const L_WINDOW: usize = 240;
/// G.729's low-band energy needs two lags more than prediction does.
pub const LAG_COUNT: usize = 13;

/// The coefficients of A(z), from a₀ = 1.
pub type Predictor = [f64; M + 1];
pub const FLAT: Predictor = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];

/// Half a Hamming window, then a quarter of a cosine.
static WINDOW: LazyLock<[f32; L_WINDOW]> = LazyLock::new(|| {
    std::array::from_fn(|i| match i as f64 {
        i @ ..200.0 => (0.54 - 0.46 * (TAU * i / 399.0).cos()) as f32,
        i => (TAU * (i - 200.0) / 159.0).cos() as f32,
    })
});

/// Widens resonances by 60 Hz, and adds white noise at −40 dB.
static LAG_WINDOW: LazyLock<[f64; LAG_COUNT]> = LazyLock::new(|| {
    std::array::from_fn(|lag| match lag {
        0 => 1.0,
        _ => (-0.5 * (TAU * 60.0 * lag as f64 / f64::from(RATE)).powi(2)).exp() / 1.0001,
    })
});

/// The conditioned autocorrelation of the window that starts at the first sample.
#[inline(always)]
pub fn compute_autocorrelation<S: Simd>(simd: S, samples: &[f32]) -> [f64; LAG_COUNT] {
    let window = &*WINDOW;
    let mut windowed = [0.0; L_WINDOW + LANES];
    for index in (0..L_WINDOW).step_by(LANES) {
        store((load(simd, samples, index) * load(simd, window, index)).round_ties_even(), &mut windowed, index);
    }
    let mut sums = [f32x16::splat(simd, 0.0); LANES];
    for (lag, sum) in sums[..LAG_COUNT].iter_mut().enumerate() {
        for index in (0..L_WINDOW).step_by(LANES) {
            *sum = load(simd, &windowed, index).mul_add(load(simd, &windowed, index + lag), *sum);
        }
    }
    let sums = sum_each(sums);
    let mut r = *LAG_WINDOW;
    for (lag, r) in r.iter_mut().enumerate() {
        *r *= f64::from(sums[lag]);
    }
    r[0] += 0.5;
    r
}

/// Levinson and Durbin's recursion. `None` if the filter is nearly unstable.
#[inline(always)]
pub fn solve_levinson(r: &[f64; LAG_COUNT]) -> Option<Predictor> {
    let mut a = FLAT;
    let mut error = r[0];
    for order in 1..=M {
        let mut sum = 0.0;
        for j in 0..order {
            sum += a[j] * r[order - j];
        }
        let reflection = -sum / error;
        if order > 1 && reflection.abs() > 0.99945 {
            return None;
        }
        let previous = a;
        for j in 1..=order {
            a[j] += reflection * previous[order - j];
        }
        error *= 1.0 - reflection * reflection;
    }
    Some(a)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dsp::simd::vectorized, testing::generate_noise};

    #[test]
    fn the_predictor_solves_the_normal_equations() {
        let samples: Vec<f32> = generate_noise(1, L_WINDOW + 2, 3000.0).windows(3).map(|w| w.iter().sum()).collect();
        let r = vectorized!(simd => compute_autocorrelation(simd, &samples));
        let windowed: Vec<f64> = samples.iter().zip(&*WINDOW).map(|(x, w)| (x * w).round().into()).collect();
        for lag in 0..LAG_COUNT {
            let expected: f64 = windowed.iter().zip(&windowed[lag..]).map(|(a, b)| a * b).sum();
            assert!((r[lag] - expected * LAG_WINDOW[lag]).abs() < 1e-5 * r[0]);
        }
        let a = solve_levinson(&r).unwrap();
        for row in 1..=M {
            assert!((0..=M).map(|j| a[j] * r[row.abs_diff(j)]).sum::<f64>().abs() < 1e-9 * r[0]);
        }
    }

    #[test]
    fn pure_tone_is_rejected_as_unstable() {
        assert!(solve_levinson(&std::array::from_fn(|lag| (lag as f64).cos())).is_none());
    }
}
