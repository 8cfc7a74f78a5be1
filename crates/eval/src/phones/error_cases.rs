//! The units of the error analysis (Scharenborg, Wan and Ernestus, section V).
//!
//! A boundary that is only shifted must count as neither an insertion nor a miss. So a segment is counted only if both
//! of its edges were detected, and a boundary only if neither adjacent segment contains an insertion.

use super::Matching;
use speechseg_formats::Label;

const TIME_TOLERANCE_SECONDS: f64 = 1e-6;

/// A segment, which may contain an insertion, or a boundary, which may be missed.
pub struct Case<'a> {
    pub time: f64,
    pub before: Option<&'a Label>,
    /// `None` for a boundary.
    pub segment: Option<&'a Label>,
    pub after: Option<&'a Label>,
    pub is_error: bool,
    /// Whether no shifted boundary can explain the outcome.
    pub is_counted: bool,
}

/// Returns whether the reference boundary at `time` was detected, or `None` if it is not scored.
fn is_detected(matching: &Matching, time: f64) -> Option<bool> {
    let index = matching.reference.partition_point(|(boundary, _)| *boundary < time - TIME_TOLERANCE_SECONDS);
    let (boundary, detected) = matching.reference.get(index)?;
    (*boundary < time + TIME_TOLERANCE_SECONDS).then_some(detected.is_some())
}

fn contains_insertion(matching: &Matching, segment: &Label) -> bool {
    let index = matching.insertions.partition_point(|&time| time < segment.start);
    matching.insertions.get(index).is_some_and(|&time| time < segment.end)
}

pub fn list_cases(matching: &Matching) -> Vec<Case<'_>> {
    let mut cases = Vec::new();
    for (index, segment) in matching.segments.iter().enumerate() {
        let time = segment.start;
        let before = matching.segments[..index].last();
        let has_insertion = contains_insertion(matching, segment);
        let is_start_detected = is_detected(matching, time);
        if let (Some(previous), Some(is_detected)) = (before, is_start_detected) {
            let is_counted = !contains_insertion(matching, previous) && !has_insertion;
            cases.push(Case { time, before, segment: None, after: Some(segment), is_error: !is_detected, is_counted });
        }
        let is_counted = is_start_detected == Some(true) && is_detected(matching, segment.end) == Some(true);
        let after = matching.segments.get(index + 1);
        cases.push(Case { time, before, segment: Some(segment), after, is_error: has_insertion, is_counted });
    }
    cases
}
