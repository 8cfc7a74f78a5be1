//! Causal convolution over time.

use super::dense::InputLayout;
use super::{Dense, FixedBlock, Weights};
use crate::dsp::SliceQueue;
use crate::dsp::simd::vectorized;

/// A convolution followed by a ReLU. Before the first row the input is zero. Distances are in blocks.
#[derive(Debug)]
pub struct Conv {
    dense: Dense,
    layout: InputLayout,
    /// The length of the input that precedes the rows of a step.
    history_length: usize,
    /// The offset of the tap that is added to the output, if any.
    residual_offset: Option<usize>,
}

/// One stream's input rows that later outputs still need, and scratch space.
#[derive(Clone, Debug, Default)]
pub struct History {
    rows: SliceQueue<FixedBlock>,
    output: Vec<FixedBlock>,
}

impl Conv {
    /// One output row for every `stride` input rows, from the latest `tap_count` of them.
    pub fn strided(weights: &Weights, layer_name: &str, tap_count: usize, stride: usize) -> Self {
        let dense = weights.load_dense(layer_name);
        let width = dense.input_block_count() / tap_count;
        let layout = InputLayout { row_stride: stride * width, tap_count: 1, tap_stride: 0 };
        Self { dense, layout, history_length: (tap_count - stride) * width, residual_offset: None }
    }

    /// Three taps `dilation` rows apart. The input `look_ahead` rows before the latest is added to the result.
    pub fn residual(weights: &Weights, layer_name: &str, dilation: usize, look_ahead: usize) -> Self {
        let dense = weights.load_dense(layer_name);
        let width = dense.output_block_count();
        let tap_stride = dilation * width;
        let layout = InputLayout { row_stride: width, tap_count: 3, tap_stride };
        Self {
            dense,
            layout,
            history_length: 2 * tap_stride,
            residual_offset: Some(2 * tap_stride - look_ahead * width),
        }
    }

    /// Creates the state of a new stream.
    pub fn create_history(&self) -> History {
        History { rows: vec![FixedBlock::default(); self.history_length].into(), output: Vec::new() }
    }

    /// Appends input rows, and returns the output rows that they complete.
    pub fn apply<'h>(&self, history: &'h mut History, input: &[FixedBlock]) -> &'h [FixedBlock] {
        let History { rows, output } = history;
        rows.push(input);
        let row_count = (rows.len() - self.history_length) / self.layout.row_stride;
        self.dense.apply_to_taps(rows, self.layout, row_count, output);
        if let Some(offset) = self.residual_offset {
            vectorized!(simd => for (sum, input) in output.iter_mut().zip(&rows[offset..]) {
                *sum = sum.saturating_add(simd, input);
            });
        }
        rows.consume(row_count * self.layout.row_stride);
        output
    }
}
