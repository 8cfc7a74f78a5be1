//! The values that `training/export.py` records beside a model, for comparison with the engine's.

use super::Weights;

/// A signal, the features that the model was trained with, and the logits that PyTorch computed from them with the
/// rounding of the fixed-point formats.
pub struct Reference {
    pub audio: Vec<f32>,
    pub features: Vec<f32>,
    pub logits: Vec<f32>,
}

impl Reference {
    pub fn new(bytes: &'static [u8]) -> Self {
        let tensors = Weights::new(bytes);
        Self {
            audio: tensors.load_values("audio"),
            features: tensors.load_values("features"),
            logits: tensors.load_values("logits"),
        }
    }

    #[track_caller]
    pub fn assert_features_match(&self, actual: &[f32]) {
        assert_eq!(actual.len(), self.features.len());
        for (index, (actual, expected)) in actual.iter().zip(&self.features).enumerate() {
            assert!((actual - expected).abs() < 2e-3, "feature {index} is {actual}; expected {expected}");
        }
    }

    /// Compares each row of `actual` with the sigmoid of the first `COLUMNS` logits of the reference's row.
    #[track_caller]
    pub fn assert_probabilities_match<const COLUMNS: usize>(&self, actual: &[[f32; COLUMNS]], logit_count: usize) {
        assert_eq!(actual.len() * logit_count, self.logits.len());
        for (index, (probabilities, logits)) in actual.iter().zip(self.logits.chunks(logit_count)).enumerate() {
            for (actual, logit) in probabilities.iter().zip(logits) {
                let expected = 1.0 / (1.0 + (-logit).exp());
                assert!((actual / expected - 1.0).abs() < 5e-3, "row {index} has {actual}; expected {expected}");
            }
        }
    }
}
