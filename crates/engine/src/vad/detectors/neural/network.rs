//! The detector's network, as `training/detector/network.py` defines it.

use super::features::{HOP_SAMPLES, SAMPLE_RATE, STEP_FRAMES};
use crate::dsp::SliceQueue;
use crate::dsp::simd::{Block, LANES, sigmoid, vectorized};
use crate::nn::{Conv, Dense, FixedBlock, Gru, GruState, History, Weights, quantize_values};
use std::sync::LazyLock;

/// The late output for a row of features describes the frame this many before it.
pub const LOOK_AHEAD_FRAMES: usize = 12;
const WIDTH_BLOCKS: usize = 64 / LANES;
/// The head also reads the GRU's output of these many steps before.
const HEAD_DELAY_STEPS: [usize; 2] = [3, MAX_DELAY_STEPS];
const MAX_DELAY_STEPS: usize = LOOK_AHEAD_FRAMES / STEP_FRAMES;

pub static NETWORK: LazyLock<Network> = LazyLock::new(|| {
    let weights = Weights::new(include_bytes!("../../../../models/detector.safetensors"));
    weights.assert_metadata(&[
        ("sample_rate", SAMPLE_RATE as usize),
        ("frame_step_samples", HOP_SAMPLES),
        ("look_ahead_frames", LOOK_AHEAD_FRAMES),
    ]);
    Network {
        embed: weights.load_dense("embed"),
        downsample: Conv::strided(&weights, "downsample", 3, STEP_FRAMES),
        context: Conv::residual(&weights, "context", 1, 0),
        gru: Gru::new(&weights, "gru"),
        head: weights.load_dense("head"),
        logits: weights.load_dense("logits"),
    }
});

pub struct Network {
    embed: Dense,
    downsample: Conv,
    context: Conv,
    gru: Gru,
    head: Dense,
    logits: Dense,
}

/// The network's state for one stream, and scratch space.
#[derive(Clone, Default)]
pub struct NetworkState {
    downsample: History,
    context: History,
    gru: GruState,
    /// The GRU's output for the previous [`MAX_DELAY_STEPS`] steps.
    gru_outputs: SliceQueue<FixedBlock>,
    layer_input: Vec<FixedBlock>,
    layer_output: Vec<FixedBlock>,
    output: Vec<Block>,
}

impl Network {
    pub fn create_state(&self) -> NetworkState {
        NetworkState {
            downsample: self.downsample.create_history(),
            context: self.context.create_history(),
            gru_outputs: vec![FixedBlock::default(); MAX_DELAY_STEPS * WIDTH_BLOCKS].into(),
            ..NetworkState::default()
        }
    }

    /// Appends the feature rows of whole steps. Returns the early and the late probability for each row.
    pub fn run_inference(&self, state: &mut NetworkState, features: &[f32]) -> impl Iterator<Item = [f32; 2]> {
        let NetworkState { downsample, context, gru, gru_outputs, layer_input, layer_output, output } = state;
        quantize_values(features, layer_input);
        self.embed.apply(layer_input, layer_output);
        let local_features = self.context.apply(context, self.downsample.apply(downsample, layer_output));
        gru_outputs.push(self.gru.apply(gru, local_features));
        collect_head_input(gru_outputs, local_features, layer_input);
        gru_outputs.consume(local_features.len());
        self.head.apply(layer_input, layer_output);
        self.logits.apply(layer_output, output);
        vectorized!(simd => for row in output.iter_mut() {
            row.store(sigmoid(row.load(simd)));
        });
        output.iter().flat_map(|Block(step)| [[step[0], step[1]], [step[2], step[3]]])
    }
}

/// `gru_outputs` starts [`MAX_DELAY_STEPS`] rows before `local_features`.
fn collect_head_input(gru_outputs: &[FixedBlock], local_features: &[FixedBlock], head_input: &mut Vec<FixedBlock>) {
    let gru_rows = gru_outputs.as_chunks::<WIDTH_BLOCKS>().0;
    head_input.clear();
    for (step, local_row) in local_features.as_chunks::<WIDTH_BLOCKS>().0.iter().enumerate() {
        head_input.extend_from_slice(&gru_rows[MAX_DELAY_STEPS + step]);
        head_input.extend_from_slice(local_row);
        for delay in HEAD_DELAY_STEPS {
            head_input.extend_from_slice(&gru_rows[MAX_DELAY_STEPS + step - delay]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::Reference;

    #[test]
    fn features_and_inference_match_the_training_reference() {
        let reference = Reference::new(include_bytes!("../../../../models/detector.reference.safetensors"));
        let (features, _) = crate::training::detector_features(&reference.audio);
        reference.assert_features_match(&features);
        let probabilities: Vec<_> = NETWORK.run_inference(&mut NETWORK.create_state(), &features).collect();
        reference.assert_probabilities_match(&probabilities, 2);
    }
}
