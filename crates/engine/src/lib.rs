//! Streaming voice activity detection, phone segmentation and feature extraction.
//!
//! Each analysis is a state machine: push mono samples, take the results that have become final,
//! and finish. Memory is bounded, and results do not depend on the sizes of the pushes.
//! Full scale is ±1; NaN, infinite and denormal samples are treated as zero. The crate does not
//! use GStreamer, files or threads.
//!
//! ```
//! use speechseg_engine::vad::{Edge, Settings, Vad};
//!
//! let mut vad = Vad::new(&Settings::default(), 48_000);
//! vad.push(&[0.0; 48_000]);
//! vad.finish();
//! let segments = vad.take_edges().filter(|edge| matches!(edge, Edge::End(_)));
//! assert_eq!(segments.count(), 0);
//! ```

pub mod cepstra;
mod dsp;
mod error;
pub mod input;
pub mod inspect;
mod nn;
pub mod phones;
pub mod segments;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod time;
pub mod training;
pub mod vad;

pub use error::SettingsError;

/// The sample rates, in Hz, that every analysis supports.
pub const SAMPLE_RATES: std::ops::RangeInclusive<u32> = 1000..=768_000;
