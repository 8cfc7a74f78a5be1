//! The components that the codecs' detectors share. Samples are in 16-bit units, as the standards' thresholds are.

mod high_pass;
pub mod lpc;
pub mod lsf;
pub mod pitch;

pub use high_pass::HighPass;

pub const RATE: u32 = 8000;
pub const FULL_SCALE: f32 = 32768.0;
/// The look-ahead of the codecs' analysis window, in samples.
pub const L_NEXT: usize = 40;
/// Added inside recursive filters, so that silence does not decay into denormal numbers.
pub const DENORMAL_GUARD: f32 = 1e-10;

/// The power in decibels.
pub fn convert_to_decibels(power: f32) -> f32 {
    power.ln() * (10.0 / std::f32::consts::LN_10)
}
