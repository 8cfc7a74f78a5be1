//! Evaluates speech detection and phone segmentation against reference labels. Times are in seconds, and a metric
//! that is undefined for its input is `None`.

pub mod activity;
pub mod features;
pub mod mixing;
pub mod phones;
mod roc;
pub mod search;
pub mod time_range;

/// Returns `None` if `denominator` is zero.
fn divide_counts(numerator: u64, denominator: u64) -> Option<f64> {
    (denominator > 0).then(|| numerator as f64 / denominator as f64)
}
