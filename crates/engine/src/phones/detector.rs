//! The interface that every phone boundary detector implements.

use super::class::PhoneClass;

/// The position at which one phone ends and the next begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boundary {
    /// In samples.
    pub position: u64,
    /// The method's confidence, from 0 to 1.
    pub strength: f32,
}

/// Finds boundaries in 16 kHz audio. A run is the audio between two gaps, and positions count from its start.
pub trait BoundaryDetector: Send {
    /// Adds samples, and appends the boundaries that have become final, in order. If `is_last`, the run ends, and the
    /// next push starts another.
    fn push(&mut self, samples: &[f32], is_last: bool, boundaries: &mut Vec<Boundary>);

    /// The maximum number of samples that follow a boundary before it is final.
    fn delay_samples(&self) -> u64;

    /// Removes the oldest interval class, if the method classifies. There is one for the start of each run, and then
    /// one for each boundary, no later than that boundary.
    fn pop_class(&mut self) -> Option<PhoneClass> {
        None
    }
}
