//! Scores phone segmentation.

mod boundaries;
mod classes;
mod error_analysis;
mod error_cases;

pub use boundaries::{
    BoundaryCounts, BoundaryMetrics, MatchOptions, Matching, is_point_tier, list_edges, list_reference_boundaries,
};
pub use classes::{ConfusionMatrix, PhoneClass, sample_result_classes};
pub use error_analysis::{ErrorAnalysis, ErrorGroup, ErrorKind, ErrorRate, MatchedFile};

/// Returns consecutive segments of 100 ms, one for each word of `phones`.
#[cfg(test)]
pub(crate) fn create_segments(phones: &str) -> Vec<speechseg_formats::Label> {
    let create_label = |(text, index): (&str, i32)| speechseg_formats::Label {
        start: f64::from(index) / 10.0,
        end: f64::from(index + 1) / 10.0,
        text: text.into(),
        is_pause: matches!(text, "h#" | "sil"),
    };
    phones.split(' ').zip(0..).map(create_label).collect()
}
