//! `twostage`'s network, as `training/phones/network.py` defines it.

use crate::dsp::simd::{Block, exp, vectorized};
use crate::nn::{Conv, Dense, FixedBlock, History, Weights, quantize_values};
use crate::phones::auditory::{HOP_SAMPLES, RowLayout};
use std::sync::LazyLock;

pub const FEATURE_COUNT: usize = RowLayout::Relative.row_length();
/// The network classifies into the variants of `PhoneClass` before `Stop`, in their order.
pub const CLASS_COUNT: usize = 7;
pub const FRAMES_PER_STEP: usize = 2;
/// The output for a row of features describes the frame this many before it.
pub const LAG_FRAMES: usize = 27;
/// Each block's dilation and look-ahead, in steps.
const BLOCKS: [(usize, usize); 5] = [(1, 1), (3, 3), (12, 0), (7, 7), (2, 2)];
/// Each frame of a step has two boundary logits. The class logits follow, and the frames share them.
const FIRST_CLASS_INDEX: usize = 2 * FRAMES_PER_STEP;

pub static NETWORK: LazyLock<Network> = LazyLock::new(|| {
    let weights = Weights::new(include_bytes!("../../../../models/phones.safetensors"));
    weights.assert_metadata(&[("frame_step_samples", HOP_SAMPLES), ("look_ahead_frames", LAG_FRAMES)]);
    Network {
        embed: weights.load_dense("embed"),
        downsample: Conv::strided(&weights, "downsample", 4, FRAMES_PER_STEP),
        blocks: std::array::from_fn(|index| {
            let (dilation, look_ahead) = BLOCKS[index];
            Conv::residual(&weights, &format!("blocks.{index}"), dilation, look_ahead)
        }),
        logits: weights.load_dense("logits"),
    }
});

pub struct Network {
    embed: Dense,
    downsample: Conv,
    blocks: [Conv; BLOCKS.len()],
    logits: Dense,
}

/// The network's state for one run, and scratch space.
pub struct State {
    downsample: History,
    blocks: [History; BLOCKS.len()],
    features: Vec<FixedBlock>,
    embedded: Vec<FixedBlock>,
    output: Vec<Block>,
}

/// The network's probabilities for one frame.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    /// That a phone starts, other than the release after a closure.
    pub phone_start: f32,
    /// That a closure ends in a release.
    pub release_start: f32,
    pub classes: [f32; CLASS_COUNT],
}

impl Network {
    pub fn create_state(&self) -> State {
        State {
            downsample: self.downsample.create_history(),
            blocks: self.blocks.each_ref().map(Conv::create_history),
            features: Vec::new(),
            embedded: Vec::new(),
            output: Vec::new(),
        }
    }

    /// Adds rows of features, and returns a prediction for each row of the steps that they complete.
    pub fn run_inference(&self, state: &mut State, features: &[f32]) -> impl Iterator<Item = Prediction> {
        quantize_values(features, &mut state.features);
        self.embed.apply(&state.features, &mut state.embedded);
        let mut hidden = self.downsample.apply(&mut state.downsample, &state.embedded);
        for (block, history) in self.blocks.iter().zip(&mut state.blocks) {
            hidden = block.apply(history, hidden);
        }
        self.logits.apply(hidden, &mut state.output);
        vectorized!(simd => for row in &mut state.output {
            row.store(exp(row.load(simd)));
        });
        state.output.iter().flat_map(normalize_step)
    }
}

/// Converts the exponentials of a step's logits to probabilities: by the logistic function and by softmax.
fn normalize_step(Block(odds): &Block) -> [Prediction; FRAMES_PER_STEP] {
    let class_odds = &odds[FIRST_CLASS_INDEX..][..CLASS_COUNT];
    let class_scale = class_odds.iter().sum::<f32>().recip();
    let classes = std::array::from_fn(|index| class_odds[index] * class_scale);
    let get_probability = |index: usize| odds[index] / (1.0 + odds[index]);
    std::array::from_fn(|frame| Prediction {
        phone_start: get_probability(2 * frame),
        release_start: get_probability(2 * frame + 1),
        classes,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::Reference;

    #[test]
    fn features_and_inference_match_the_training_reference() {
        let reference = Reference::new(include_bytes!("../../../../models/phones.reference.safetensors"));
        let (features, _) = crate::training::phone_features(&reference.audio);
        reference.assert_features_match(&features);
        // The last bits of `features` depend on the instruction set, and fixed-point rounding would amplify them.
        let predictions: Vec<_> = NETWORK.run_inference(&mut NETWORK.create_state(), &reference.features).collect();
        let boundaries: Vec<_> = predictions.iter().map(|frame| [frame.phone_start, frame.release_start]).collect();
        reference.assert_probabilities_match(&boundaries, 2 + CLASS_COUNT);
        for (prediction, logits) in predictions.iter().zip(reference.logits.chunks(2 + CLASS_COUNT)) {
            let total: f32 = logits[2..].iter().map(|logit| logit.exp()).sum();
            for (actual, logit) in prediction.classes.iter().zip(&logits[2..]) {
                assert!((actual - logit.exp() / total).abs() < 2e-3, "{prediction:?} from {logits:?}");
            }
        }
    }
}
