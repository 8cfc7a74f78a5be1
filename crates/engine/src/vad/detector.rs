//! The interface that every voice activity detector implements.

/// Which samples a detector's scores cover. All counts are at the detector's own rate.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub rate: u32,
    /// Each score covers this many samples, directly after those of the previous score.
    pub frame_samples: usize,
    /// The index of the first sample that the first score covers.
    pub first_sample: i64,
    /// The maximum number of samples that must follow a frame before it is scored.
    pub look_ahead_samples: usize,
}

/// Scores frames of audio at its own rate.
pub trait Detector: Send {
    fn timing(&self) -> Timing;

    /// Processes more samples, and appends the speech probability of each frame that can now be scored.
    fn push(&mut self, samples: &[f32], scores: &mut Vec<f32>);

    /// Appends estimates for the frames that still lack their look-ahead, given their samples. The results of later
    /// pushes are unaffected. The standards define no such estimate.
    fn estimate_pending_scores(&mut self, _unscored_samples: &[f32], _scores: &mut Vec<f32>) {}

    /// Selects scores with less look-ahead and lower accuracy, if the detector has them. This changes
    /// [`Timing::look_ahead_samples`] only.
    fn select_early_output(&mut self, _is_selected: bool) {}
}
