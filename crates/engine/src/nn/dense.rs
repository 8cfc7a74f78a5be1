//! A matrix product plus biases, in 16-bit fixed point.

use super::fixed_point::{ACTIVATION_SCALE, BLOCK_PAIRS, FixedBlock};
use crate::dsp::simd::{Block, LANES, vectorized};
use fearless_simd::{f32x16, i16x32, i32x16, prelude::*};

/// Weights must lie within ±4. A sum then has 23 fractional bits, and a range of ±256.
const WEIGHT_SCALE: f32 = 8192.0;

/// The weights from one block of inputs to one block of outputs. For each pair of inputs, the two weights of an output
/// are adjacent.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct WeightBlock([[i16; 2 * LANES]; BLOCK_PAIRS]);

/// The input of each output row consists of `tap_count` slices of equal length. Distances are in blocks.
#[derive(Clone, Copy, Debug)]
pub struct InputLayout {
    pub row_stride: usize,
    pub tap_count: usize,
    pub tap_stride: usize,
}

/// A block of a layer's output.
pub trait OutputBlock: Copy + Default {
    fn from_sums<S: Simd>(sums: f32x16<S>) -> Self;
}

/// The input of another layer, after a ReLU.
impl OutputBlock for FixedBlock {
    #[inline(always)]
    fn from_sums<S: Simd>(sums: f32x16<S>) -> Self {
        Self::quantize(sums.max(0.0))
    }
}

/// Logits.
impl OutputBlock for Block {
    #[inline(always)]
    fn from_sums<S: Simd>(sums: f32x16<S>) -> Self {
        Self(sums.into())
    }
}

/// The outputs are padded with zeros to whole blocks.
#[derive(Clone, Debug)]
pub struct Dense {
    input_block_count: usize,
    /// For each block of outputs, the weights of each block of inputs.
    weights: Vec<WeightBlock>,
    biases: Vec<Block>,
}

impl Dense {
    /// `matrix` has one row of weights for each bias. The length of a row must be a multiple of [`LANES`].
    pub fn new(matrix: &[f32], biases: &[f32]) -> Self {
        let input_count = matrix.len() / biases.len();
        assert!(input_count.is_multiple_of(LANES), "unsupported input count {input_count}");
        let input_block_count = input_count / LANES;
        let mut bias_blocks = vec![Block::default(); biases.len().div_ceil(LANES)];
        let mut weights = vec![WeightBlock([[0; _]; _]); bias_blocks.len() * input_block_count];
        for (output, (row, &bias)) in matrix.chunks_exact(input_count).zip(biases).enumerate() {
            bias_blocks[output / LANES].0[output % LANES] = bias;
            let blocks = &mut weights[output / LANES * input_block_count..];
            for (input, weight) in row.iter().enumerate() {
                let quantized = i16::try_from((weight * WEIGHT_SCALE).round() as i32).expect("weights lie within ±4");
                blocks[input / LANES].0[input % LANES / 2][2 * (output % LANES) + input % 2] = quantized;
            }
        }
        Self { input_block_count, weights, biases: bias_blocks }
    }

    pub fn input_block_count(&self) -> usize {
        self.input_block_count
    }

    pub fn output_block_count(&self) -> usize {
        self.biases.len()
    }

    /// Replaces `output` by one row for each row of `input`.
    pub fn apply<Output: OutputBlock>(&self, input: &[FixedBlock], output: &mut Vec<Output>) {
        let layout = InputLayout { row_stride: self.input_block_count, tap_count: 1, tap_stride: 0 };
        self.apply_to_taps(input, layout, input.len() / self.input_block_count, output);
    }

    /// Replaces `output` by `row_count` rows.
    pub fn apply_to_taps<Output: OutputBlock>(
        &self,
        input: &[FixedBlock],
        layout: InputLayout,
        row_count: usize,
        output: &mut Vec<Output>,
    ) {
        let width = self.output_block_count();
        output.resize(row_count * width, Output::default());
        vectorized!(simd => {
            // The rows of a group share each load of weights.
            let mut row_index = 0;
            while row_index < row_count {
                let input = &input[row_index * layout.row_stride..];
                let output = &mut output[row_index * width..];
                row_index += match row_count - row_index {
                    1 => self.compute_rows::<_, _, 1>(simd, input, layout, output),
                    2 | 3 => self.compute_rows::<_, _, 2>(simd, input, layout, output),
                    _ => self.compute_rows::<_, _, 4>(simd, input, layout, output),
                };
            }
        });
    }

    /// [`Self::apply`] for one row, inside another kernel.
    #[inline(always)]
    pub fn apply_to_row<S: Simd>(&self, simd: S, input: &[FixedBlock], output: &mut [Block]) {
        self.compute_rows::<S, _, 1>(simd, input, InputLayout { row_stride: 0, tap_count: 1, tap_stride: 0 }, output);
    }

    /// Returns `ROWS`.
    #[inline(always)]
    fn compute_rows<S: Simd, Output: OutputBlock, const ROWS: usize>(
        &self,
        simd: S,
        input: &[FixedBlock],
        layout: InputLayout,
        output: &mut [Output],
    ) -> usize {
        let tap_length = (self.input_block_count as u32 / layout.tap_count as u32) as usize;
        let mut remaining_weights = &self.weights[..];
        for (output_index, bias) in self.biases.iter().enumerate() {
            let mut sums = [i32x16::splat(simd, 0); ROWS];
            for tap in 0..layout.tap_count {
                let weights;
                (weights, remaining_weights) = remaining_weights.split_at(tap_length);
                let mut rows = [input; ROWS];
                for (index, row) in rows.iter_mut().enumerate() {
                    *row = &input[index * layout.row_stride + tap * layout.tap_stride..][..tap_length];
                }
                for (block_index, block) in weights.iter().enumerate() {
                    for (pair_index, pair_weights) in block.0.iter().enumerate() {
                        let pair_weights = i16x32::load_array_ref(simd, pair_weights);
                        for (sum, row) in sums.iter_mut().zip(rows) {
                            let pair: i16x32<S> = i32x16::splat(simd, row[block_index].0[pair_index]).bitcast();
                            *sum += pair_weights.pairwise_dot_product(pair);
                        }
                    }
                }
            }
            for (index, sum) in sums.iter().enumerate() {
                let scale = 1.0 / (ACTIVATION_SCALE * WEIGHT_SCALE);
                let values = sum.to_float::<f32x16<S>>().mul_add(scale, bias.load(simd));
                output[index * self.biases.len() + output_index] = Output::from_sums(values);
            }
        }
        ROWS
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::simd::for_each_level;
    use crate::nn::quantize_values;
    use crate::testing::generate_noise;

    const INPUT_COUNT: usize = 64;
    const OUTPUT_COUNT: usize = 20;
    /// Two taps of 32 inputs, 48 inputs apart. Each row starts 16 inputs after the previous one.
    const LAYOUT: InputLayout = InputLayout { row_stride: 1, tap_count: 2, tap_stride: 3 };

    fn generate_parameters() -> (Vec<f32>, Vec<f32>) {
        (generate_noise(1, INPUT_COUNT * OUTPUT_COUNT, 0.3), generate_noise(2, OUTPUT_COUNT, 1.0))
    }

    fn compute_logits(input: &[f32], row_count: usize) -> Vec<f32> {
        let (matrix, biases) = generate_parameters();
        let mut blocks = Vec::new();
        let mut output = Vec::<Block>::new();
        quantize_values(input, &mut blocks);
        Dense::new(&matrix, &biases).apply_to_taps(&blocks, LAYOUT, row_count, &mut output);
        output.iter().flat_map(|block| block.0).collect()
    }

    #[test]
    fn product_is_close_to_the_floating_point_product() {
        let (matrix, biases) = generate_parameters();
        let input = generate_noise(3, 176, 4.0);
        for_each_level(|level| {
            for (row_index, row) in compute_logits(&input, 7).chunks(2 * LANES).enumerate() {
                let start = row_index * LANES;
                let taps = [&input[start..][..32], &input[start + 48..][..32]].concat();
                for ((actual, weights), bias) in row.iter().zip(matrix.chunks(INPUT_COUNT)).zip(&biases) {
                    let expected = bias + weights.iter().zip(&taps).map(|(weight, tap)| weight * tap).sum::<f32>();
                    assert!((actual - expected).abs() < 3e-3, "{actual} is not {expected} with {level:?}");
                }
                assert_eq!(row[OUTPUT_COUNT..], [0.0; 12]);
            }
        });
    }

    #[test]
    fn row_is_independent_of_the_row_count() {
        let input = generate_noise(3, 176, 4.0);
        let expected = compute_logits(&input, 7);
        for row_count in 1..7 {
            assert_eq!(compute_logits(&input, row_count), expected[..row_count * 2 * LANES]);
        }
    }

    #[test]
    fn large_inputs_saturate() {
        assert_eq!(compute_logits(&[1000.0; 80], 1), compute_logits(&[32.0; 80], 1));
    }
}
