//! A gated recurrent unit, as PyTorch defines it.

use super::{Dense, FixedBlock, Weights};
use crate::dsp::simd::{Block, sigmoid, tanh, vectorized};
use fearless_simd::prelude::*;

/// Both layers give the reset gate, the update gate and the candidate, in that order.
#[derive(Debug)]
pub struct Gru {
    from_input: Dense,
    from_hidden: Dense,
}

/// One stream's hidden state, and scratch space.
#[derive(Clone, Debug, Default)]
pub struct GruState {
    hidden: Vec<Block>,
    quantized_hidden: Vec<FixedBlock>,
    input_gates: Vec<Block>,
    hidden_gates: Vec<Block>,
    output: Vec<FixedBlock>,
}

impl Gru {
    pub fn new(weights: &Weights, layer_name: &str) -> Self {
        let load_layer = |source: &str| {
            let matrix = weights.load_values(&format!("{layer_name}.weight_{source}_l0"));
            Dense::new(&matrix, &weights.load_values(&format!("{layer_name}.bias_{source}_l0")))
        };
        Self { from_input: load_layer("ih"), from_hidden: load_layer("hh") }
    }

    /// Appends input rows, and returns the hidden state after each.
    pub fn apply<'s>(&self, state: &'s mut GruState, input: &[FixedBlock]) -> &'s [FixedBlock] {
        let width = self.from_hidden.input_block_count();
        state.hidden.resize(width, Block::default());
        state.quantized_hidden.resize(width, FixedBlock::default());
        state.hidden_gates.resize(3 * width, Block::default());
        state.output.clear();
        self.from_input.apply(input, &mut state.input_gates);
        vectorized!(simd => self.run_recurrence(simd, state));
        &state.output
    }

    #[inline(always)]
    fn run_recurrence<S: Simd>(&self, simd: S, state: &mut GruState) {
        let GruState { hidden, quantized_hidden, input_gates, hidden_gates: h, output } = state;
        let width = hidden.len();
        for x in input_gates.chunks_exact(3 * width) {
            self.from_hidden.apply_to_row(simd, quantized_hidden, h);
            // The gates come first, in a loop of their own, because the candidates depend on them.
            let (gates, h_candidates) = h.split_at_mut(2 * width);
            for (gate, x) in gates.iter_mut().zip(x) {
                gate.store(sigmoid(x.load(simd) + gate.load(simd)));
            }
            for i in 0..width {
                let candidate =
                    tanh(gates[i].load(simd).mul_add(h_candidates[i].load(simd), x[2 * width + i].load(simd)));
                let value = gates[width + i].load(simd).mul_add(hidden[i].load(simd) - candidate, candidate);
                hidden[i].store(value);
                quantized_hidden[i] = FixedBlock::quantize(value);
            }
            output.extend_from_slice(quantized_hidden);
        }
    }
}
