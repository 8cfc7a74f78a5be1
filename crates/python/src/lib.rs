//! `speechseg._native`: the bindings of the engine that the Python package wraps.

#![cfg(feature = "bindings")]

mod analyses;
mod audio;
mod detector;
mod options;
mod settings;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::analyses::{compute_features, map_to_original, pack_segments, resample, segment_phones};
    #[pymodule_export]
    use crate::detector::Detector;
    #[pymodule_export]
    use crate::options::parse_rate;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
