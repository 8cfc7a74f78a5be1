//! Praat's TextGrid.

mod read;
mod write;

pub use read::{has_signature, parse};
pub use write::write;
