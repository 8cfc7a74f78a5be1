//! A matrix product plus biases in single precision, for the cepstra's DCT.

use super::simd::{Block, LANES, store, vectorized};
use fearless_simd::prelude::*;

/// The outputs are padded with zeros to a multiple of [`LANES`].
#[derive(Clone, Debug)]
pub struct Matrix {
    inputs: usize,
    /// A panel for each [`LANES`] outputs: their weights for each input in turn.
    panels: Vec<Block>,
    biases: Vec<Block>,
}

impl Matrix {
    /// A matrix with one output for each bias, and weights given by `weight(output, input)`.
    pub fn new(inputs: usize, biases: &[f32], weight: impl Fn(usize, usize) -> f32) -> Self {
        let panel_count = biases.len().div_ceil(LANES);
        let mut panels = vec![Block::default(); panel_count * inputs];
        let mut bias_blocks = vec![Block::default(); panel_count];
        for (output, &bias) in biases.iter().enumerate() {
            let panel = output / LANES;
            let lane = output % LANES;
            bias_blocks[panel].0[lane] = bias;
            for input in 0..inputs {
                panels[panel * inputs + input].0[lane] = weight(output, input);
            }
        }
        Self { inputs, panels, biases: bias_blocks }
    }

    /// The length of an output row, padding included.
    pub fn row_length(&self) -> usize {
        self.biases.len() * LANES
    }

    /// Fills the rows of `output`. The input of row `i` starts at `input[i * stride]`.
    pub fn apply(&self, input: &[f32], stride: usize, output: &mut [f32]) {
        vectorized!(simd => self.apply_with(simd, input, stride, output));
    }

    #[inline(always)]
    fn apply_with<S: Simd>(&self, simd: S, input: &[f32], stride: usize, output: &mut [f32]) {
        let width = self.row_length();
        let mut row_index = 0;
        // Several rows share each load of weights, and hide the latency of a multiply-add.
        let mut row_groups = output.chunks_exact_mut(4 * width);
        for rows in &mut row_groups {
            self.compute_rows::<S, 4>(simd, &input[row_index * stride..], stride, rows);
            row_index += 4;
        }
        for row in row_groups.into_remainder().chunks_exact_mut(width) {
            self.compute_rows::<S, 1>(simd, &input[row_index * stride..], stride, row);
            row_index += 1;
        }
    }

    #[inline(always)]
    fn compute_rows<S: Simd, const ROWS: usize>(&self, simd: S, input: &[f32], stride: usize, output: &mut [f32]) {
        let mut rows = [input; ROWS];
        for (i, row) in rows.iter_mut().enumerate() {
            *row = &input[i * stride..][..self.inputs];
        }
        for (panel_index, bias) in self.biases.iter().enumerate() {
            let panel = &self.panels[panel_index * self.inputs..][..self.inputs];
            let mut sums = [bias.load(simd); ROWS];
            for (input, weights) in panel.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = weights.load(simd).mul_add(row[input], *sum);
                }
            }
            for (row_index, &sum) in sums.iter().enumerate() {
                store(sum, output, row_index * self.row_length() + panel_index * LANES);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::generate_noise;

    #[test]
    fn product_matches_scalar_reference() {
        let (inputs, outputs, stride, rows) = (13, 70, 5, 7);
        let (matrix, biases, input) =
            (generate_noise(1, inputs * outputs, 1.0), generate_noise(2, outputs, 1.0), generate_noise(3, 43, 1.0));
        let product = Matrix::new(inputs, &biases, |o, i| matrix[o * inputs + i]);
        let mut result = vec![f32::NAN; rows * 80];
        product.apply(&input, stride, &mut result);
        for (r, row) in result.chunks(80).enumerate() {
            for o in 0..outputs {
                let sum: f32 = (0..inputs).map(|i| matrix[o * inputs + i] * input[r * stride + i]).sum();
                assert!((row[o] - (sum + biases[o])).abs() < 1e-5);
            }
            assert_eq!(row[outputs..], [0.0; 10]);
        }
    }
}
