//! A minimal neural network runtime for the embedded models.
//!
//! Signals are rows of channels, one row per time step. A row's result never depends on how many rows
//! are computed together.

mod conv;
mod dense;
mod fixed_point;
mod gru;
#[cfg(test)]
mod reference;
mod weights;

pub use conv::{Conv, History};
pub use dense::Dense;
pub use fixed_point::{FixedBlock, quantize_values};
pub use gru::{Gru, GruState};
#[cfg(test)]
pub use reference::Reference;
pub use weights::Weights;
