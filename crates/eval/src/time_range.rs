//! Detects labels whose times are in another unit than seconds.

use speechseg_formats::Label;

/// Labels may end this many times later than the audio, plus `MARGIN_SECONDS`, as those of an excerpt do.
const MAX_DURATION_RATIO: f64 = 2.0;
const MARGIN_SECONDS: f64 = 1.0;
/// Milliseconds make times 1,000 times larger.
const MIN_UNIT_RATIO: f64 = 100.0;

/// Labels that end far after their recording.
#[derive(Debug, thiserror::Error)]
#[error(
    "the labels end at {label_end} s, far past the end of the {compared_with} at {expected_end:.3} s; expected times \
     in seconds, or a header that names the unit, such as \"start (ms),end (ms)\""
)]
pub struct TimeRangeError {
    label_end: f64,
    expected_end: f64,
    compared_with: &'static str,
}

/// Returns the latest end of any label, or 0.
pub fn find_last_end(labels: &[Label]) -> f64 {
    labels.iter().map(|label| label.end).fold(0.0, f64::max)
}

/// Checks the end of some labels against the duration of their recording.
pub fn check_against_duration(label_end: f64, duration: f64) -> Result<(), TimeRangeError> {
    if label_end > MAX_DURATION_RATIO * duration + MARGIN_SECONDS {
        return Err(TimeRangeError { label_end, expected_end: duration, compared_with: "audio" });
    }
    Ok(())
}

/// Checks labels against other labels of a recording whose duration is unknown. Those may cover only its start, so
/// the check fails only if a median label is also longer than all of them together.
pub fn check_against_labels(labels: &[Label], other_end: f64) -> Result<(), TimeRangeError> {
    let label_end = find_last_end(labels);
    if other_end == 0.0 || label_end < MIN_UNIT_RATIO * other_end {
        return Ok(());
    }
    let long_label_count = labels.iter().filter(|label| label.end - label.start > other_end).count();
    if 2 * long_label_count > labels.len() {
        return Err(TimeRangeError { label_end, expected_end: other_end, compared_with: "other file's labels" });
    }
    Ok(())
}
