//! Activations in 16-bit fixed point. Compared with single precision, each instruction multiplies twice as many values.

use crate::dsp::simd::{LANES, vectorized};
use fearless_simd::{f32x16, i16x16, i32x8, i32x16, prelude::*};

/// Activations saturate at ±32.
pub const ACTIVATION_SCALE: f32 = 1024.0;
pub const BLOCK_PAIRS: usize = LANES / 2;

/// [`LANES`] activations. Each element holds two adjacent ones, which a matrix product loads together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub struct FixedBlock(pub [i32; BLOCK_PAIRS]);

impl FixedBlock {
    #[inline(always)]
    pub fn quantize<S: Simd>(values: f32x16<S>) -> Self {
        let (low, high) = (values * ACTIVATION_SCALE).round_ties_even().to_int::<i32x16<S>>().split();
        Self::from_vector(low.saturating_narrow(high))
    }

    #[inline(always)]
    pub fn saturating_add<S: Simd>(&self, simd: S, other: &Self) -> Self {
        Self::from_vector(self.load(simd).saturating_add(other.load(simd)))
    }

    #[inline(always)]
    fn from_vector<S: Simd>(vector: i16x16<S>) -> Self {
        Self(vector.bitcast::<i32x8<S>>().into())
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> i16x16<S> {
        i32x8::load_array_ref(simd, &self.0).bitcast()
    }
}

/// Replaces `blocks` by `values`, whose length is a multiple of [`LANES`].
pub fn quantize_values(values: &[f32], blocks: &mut Vec<FixedBlock>) {
    blocks.resize(values.len() / LANES, FixedBlock::default());
    vectorized!(simd => for (block, values) in blocks.iter_mut().zip(values.as_chunks().0) {
        *block = FixedBlock::quantize(f32x16::load_array_ref(simd, values));
    });
}
