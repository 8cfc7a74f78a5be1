//! The positions of analysis frames.

use super::auditory::{FRAME_SAMPLES, HOP_SAMPLES};
use crate::cepstra::Cepstra;

/// The length and the hop of frames, in samples.
#[derive(Clone, Copy, Debug)]
pub struct FrameGrid {
    pub length: u64,
    pub hop: u64,
}

impl FrameGrid {
    pub const AUDITORY: Self = Self { length: FRAME_SAMPLES as u64, hop: HOP_SAMPLES as u64 };

    pub fn from_cepstra(cepstra: &Cepstra) -> Self {
        Self { length: cepstra.frame_samples() as u64, hop: cepstra.hop_samples() as u64 }
    }

    /// The position of a frame's center.
    pub fn center(self, frame_index: u64) -> u64 {
        frame_index * self.hop + self.length / 2
    }

    /// The number of samples from a frame's center until `look_ahead_frames` more frames are complete.
    pub fn delay_samples(self, look_ahead_frames: usize) -> u64 {
        self.length.div_ceil(2) + look_ahead_frames as u64 * self.hop
    }
}
