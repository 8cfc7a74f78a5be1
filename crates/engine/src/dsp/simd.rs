//! Vector arithmetic, written once for every instruction set and chosen at run time.
//!
//! Kernels are `#[inline(always)]` and hold no closures, so that they are compiled inside the
//! function that [`vectorized!`] gives the instruction set to.

use fearless_simd::{Level, f32x16, i32x16, prelude::*};
use std::f32::consts::{LN_2, LOG2_E, SQRT_2};
use std::ops::{AddAssign, Mul, Sub};
use std::sync::LazyLock;

/// The values that portable kernels work on at once. Rows are padded to a multiple of it.
pub const LANES: usize = 16;

/// The best instruction set of this processor.
static BEST_LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

#[cfg(test)]
thread_local! {
    static FORCED_LEVEL: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) };
}

/// The instruction set that kernels use.
#[inline]
pub fn get_level() -> Level {
    #[cfg(test)]
    if let Some(level) = FORCED_LEVEL.get() {
        return level;
    }
    *BEST_LEVEL
}

/// Calls `test` with each instruction set that this processor supports, which kernels on this thread then use.
#[cfg(test)]
pub fn for_each_level(test: impl Fn(Level)) {
    let mut levels = vec![Level::baseline()];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    levels.extend(
        [BEST_LEVEL.as_sse4_2().map(Level::Sse4_2), BEST_LEVEL.as_avx2().map(Level::Avx2)].into_iter().flatten(),
    );
    levels.push(*BEST_LEVEL);
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    for level in levels {
        FORCED_LEVEL.set(Some(level));
        test(level);
    }
    FORCED_LEVEL.set(None);
}

/// Evaluates `simd => expression` with the best instruction set.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::dsp::simd::get_level(), $simd => $body)
    };
}
pub(crate) use vectorized;

/// [`LANES`] values on a cache line of their own.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Block(pub [f32; LANES]);

impl Block {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }
}

/// The vector at `values[index..]`.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], index: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[index..index + LANES])
}

/// Writes a vector to `values[index..]`.
#[inline(always)]
pub fn store<S: Simd>(vector: f32x16<S>, values: &mut [f32], index: usize) {
    vector.store_slice(&mut values[index..index + LANES]);
}

/// The natural logarithm of positive, normal numbers, to a few units in the last place.
#[inline(always)]
pub fn ln<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // x = m·2^e with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
    let bits: i32x16<S> = x.bitcast();
    let exponent = (bits - (SQRT_2 / 2.0).to_bits() as i32) >> 23;
    let mantissa: f32x16<S> = (bits - (exponent << 23)).bitcast();
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let s2 = s * s;
    let series = s2.mul_add(2.0 / 7.0, 2.0 / 5.0).mul_add(s2, 2.0 / 3.0).mul_add(s2, 2.0);
    exponent.to_float::<f32x16<S>>().mul_add(LN_2, s * series)
}

/// The exponential, to about six digits, of arguments limited to ±40.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let x = x.max(-40.0).min(40.0);
    let exponent = (x * LOG2_E).round_ties_even();
    let r = exponent.mul_add(-LN_2, x);
    let mut series = r.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(r, coefficient);
    }
    (series.bitcast::<i32x16<S>>() + (exponent.to_int::<i32x16<S>>() << 23)).bitcast()
}

/// The logistic function.
#[inline(always)]
pub fn sigmoid<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    (exp(-x) + 1.0).recip()
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    sigmoid(x + x).mul_add(2.0, -1.0)
}

/// Replaces each value by `ln(max(value, floor))`. The length is a multiple of [`LANES`].
pub fn apply_floored_ln(values: &mut [f32], floor: f32) {
    vectorized!(simd => for chunk in values.as_chunks_mut().0 {
        ln(f32x16::load_array_ref(simd, chunk).max(floor)).store_array(chunk);
    });
}

/// The sum of the products of two slices of one length.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks(), b.as_chunks::<LANES>());
    let mut sum = f32x16::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum = f32x16::load_array_ref(simd, a).mul_add(f32x16::load_array_ref(simd, b), sum);
    }
    let mut sum = sum.reduce_sum();
    for (a, b) in a_rest.iter().zip(b_rest) {
        sum += a * b;
    }
    sum
}

/// The sum of scalars or of vectors. Its order is the same for both, and has enough partial sums to hide the latency.
#[inline(always)]
pub fn sum_in_fixed_order<T: Copy + AddAssign>(values: &[T], zero: T) -> T {
    let (chunks, remainder) = values.as_chunks::<8>();
    let mut partial_sums = [zero; 8];
    for chunk in chunks {
        for (sum, &value) in partial_sums.iter_mut().zip(chunk) {
            *sum += value;
        }
    }
    let mut sum = zero;
    for value in partial_sums {
        sum += value;
    }
    for &value in remainder {
        sum += value;
    }
    sum
}

/// The sum of the squared distances from `mean`, in an order that is likewise the same for scalars and vectors.
#[inline(always)]
pub fn sum_squared_deviations<T: Copy + AddAssign + Mul<Output = T> + Sub<Output = T>>(
    values: &[T],
    mean: T,
    zero: T,
) -> T {
    let (chunks, remainder) = values.as_chunks::<8>();
    let mut partial_sums = [zero; 8];
    for chunk in chunks {
        for (sum, &value) in partial_sums.iter_mut().zip(chunk) {
            *sum += (value - mean) * (value - mean);
        }
    }
    let mut sum = sum_in_fixed_order(&partial_sums, zero);
    for &value in remainder {
        sum += (value - mean) * (value - mean);
    }
    sum
}

/// The maximum of `values` and `initial`, none of which is NaN.
#[inline(always)]
pub fn find_max<S: Simd>(simd: S, values: &[f32], initial: f32) -> f32 {
    let (chunks, remainder) = values.as_chunks();
    let mut maxima = f32x16::splat(simd, initial);
    for chunk in chunks {
        maxima = maxima.max(f32x16::load_array_ref(simd, chunk));
    }
    remainder.iter().copied().fold(maxima.reduce_max(), f32::max)
}

/// Transposes the square matrix in the first `V::LEN` vectors.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>>(rows: &mut [V; LANES]) {
    let half = V::LEN / 2;
    for _ in 0..V::LEN.ilog2() {
        let previous = *rows;
        for i in 0..half {
            (rows[2 * i], rows[2 * i + 1]) = previous[i].interleave(previous[i + half]);
        }
    }
}

/// Adds the adjacent lanes of `2 * COUNT` vectors, if a vector has that many lanes.
#[inline(always)]
fn add_pairs<S: Simd, V: SimdFloat<S>, const COUNT: usize>(vectors: &mut [V; LANES]) {
    if COUNT < V::LEN {
        for i in 0..COUNT {
            let (even, odd) = vectors[2 * i].deinterleave(vectors[2 * i + 1]);
            vectors[i] = even + odd;
        }
    }
}

/// Lane `i` of the result is the sum of vector `i`, added in the same order for every lane.
#[inline(always)]
pub fn sum_each<S: Simd, V: SimdFloat<S>>(mut vectors: [V; LANES]) -> V {
    // Written out, so that the sums stay in registers.
    add_pairs::<S, V, 8>(&mut vectors);
    add_pairs::<S, V, 4>(&mut vectors);
    add_pairs::<S, V, 2>(&mut vectors);
    add_pairs::<S, V, 1>(&mut vectors);
    vectors[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elementary_functions_match_the_standard_library() {
        for step in -3900..3900 {
            let x = step as f32 / 100.0;
            let [e, l, t] = vectorized!(simd => {
                let v = f32x16::splat(simd, x);
                [exp(v)[0], ln(f32x16::splat(simd, x.exp()))[0], tanh(v)[0]]
            });
            assert!((e / x.exp() - 1.0).abs() < 5e-6, "exp({x})");
            assert!((l - x).abs() < 5e-6, "ln(exp({x}))");
            assert!((t - x.tanh()).abs() < 1e-6, "tanh({x})");
        }
    }
}
