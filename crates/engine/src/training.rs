//! The networks' inputs for a whole signal, so that training uses the features that inference does.

use crate::phones::auditory::{AuditoryFeatures, RowLayout};
use crate::vad::detectors::neural::features as detector;

/// Returns the neural detector's feature rows for 16 kHz audio, and the length of a row.
pub fn detector_features(samples: &[f32]) -> (Vec<f32>, usize) {
    let rows = detector::FeatureExtractor::new().push(&mut detector::create_band_analyzer(), samples).to_vec();
    (rows, detector::FEATURE_COUNT)
}

/// Returns the feature rows of `twostage`'s network for 16 kHz audio, and the length of a row.
pub fn phone_features(samples: &[f32]) -> (Vec<f32>, usize) {
    (AuditoryFeatures::new(RowLayout::Relative).push(samples, true).to_vec(), RowLayout::Relative.row_length())
}
