//! The settings of voice activity detection.

use super::Method;
use std::time::Duration;

/// Two frames of the neural detector, whose late output has already rejected short noises. A smaller `min_speech`
/// requests a faster reaction than that output can give.
const LATE_OUTPUT_MIN_SPEECH: Duration = Duration::from_millis(30);

/// The settings of a [`Vad`](super::Vad). Start from [`Settings::of`] a method.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// How frames are scored.
    pub method: Method,
    /// The probability at which speech begins. Methods whose scores are 0 or 1 ignore it.
    pub threshold: f64,
    /// A shorter run of speech opens no segment. Below 30 ms, [`Method::Neural`] uses its early output, which has 192 ms
    /// less delay and more false alarms.
    pub min_speech: Duration,
    /// A shorter pause closes no segment.
    pub min_silence: Duration,
    /// The audio kept before speech.
    pub pre_roll: Duration,
    /// The audio kept after speech.
    pub post_roll: Duration,
    /// The maximum duration of a segment, including pre-roll and post-roll. Zero sets no limit.
    pub max_speech: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self::of(Method::default())
    }
}

impl Settings {
    /// Returns a method's defaults.
    pub fn of(method: Method) -> Self {
        Self {
            method,
            threshold: if method == Method::Sohn { 0.7 } else { 0.5 },
            min_speech: if method == Method::Neural { LATE_OUTPUT_MIN_SPEECH } else { Duration::from_millis(80) },
            min_silence: Duration::from_millis(300),
            pre_roll: Duration::from_millis(240),
            post_roll: Duration::from_millis(160),
            max_speech: Duration::ZERO,
        }
    }

    pub(super) fn uses_early_output(&self) -> bool {
        self.min_speech < LATE_OUTPUT_MIN_SPEECH
    }
}
