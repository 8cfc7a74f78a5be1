//! Reads the embedded models.

use super::Dense;
use half::f16;
use safetensors::{Dtype, SafeTensors};

/// A safetensors file that `training/export.py` wrote. Tensors have PyTorch's names and shapes, and the columns of a
/// convolution's matrix are ordered by tap, oldest first, then by channel.
///
/// The files are compiled in and every test loads them, so a file that does not match the code causes a panic.
pub struct Weights {
    bytes: &'static [u8],
    tensors: SafeTensors<'static>,
}

impl Weights {
    pub fn new(bytes: &'static [u8]) -> Self {
        let tensors = SafeTensors::deserialize(bytes).expect("an embedded model is a valid safetensors file");
        Self { bytes, tensors }
    }

    /// Checks that the model was exported for the frame step, look-ahead and other constants that the code uses.
    pub fn assert_metadata(&self, expected_entries: &[(&str, usize)]) {
        let (_, header) = SafeTensors::read_metadata(self.bytes).expect("the header was parsed before");
        for (key, expected) in expected_entries {
            let actual = header.metadata().as_ref().and_then(|metadata| metadata.get(*key));
            assert_eq!(actual, Some(&expected.to_string()), "metadata {key} of an embedded model");
        }
    }

    /// Returns a tensor's values in row-major order.
    pub fn load_values(&self, name: &str) -> Vec<f32> {
        let tensor = self.tensors.tensor(name).unwrap_or_else(|error| panic!("tensor {name}: {error}"));
        let bytes = tensor.data();
        match tensor.dtype() {
            Dtype::F16 => bytes.as_chunks().0.iter().map(|&value| f16::from_le_bytes(value).to_f32()).collect(),
            Dtype::F32 => bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect(),
            other => panic!("tensor {name} has type {other:?}; expected F16 or F32"),
        }
    }

    /// Loads the tensors `LAYER.weight` and `LAYER.bias`.
    pub fn load_dense(&self, layer_name: &str) -> Dense {
        Dense::new(&self.load_values(&format!("{layer_name}.weight")), &self.load_values(&format!("{layer_name}.bias")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "metadata frame_step_samples")]
    fn model_for_another_frame_step_is_rejected() {
        let weights = Weights::new(include_bytes!("../../models/detector.safetensors"));
        weights.assert_metadata(&[("frame_step_samples", 160)]);
    }
}
