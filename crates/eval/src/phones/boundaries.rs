//! Matches detected boundaries with the reference's (Winebarger, section 3.3).

use crate::divide_counts;
use speechseg_formats::Label;
use std::ops::Add;
use std::time::Duration;

/// Absorbs the rounding error of times that are exactly the tolerance apart.
const ROUNDING_SECONDS: f64 = 1e-7;
/// A detected edge this close to the start or the end of the recording is not a boundary.
const RECORDING_EDGE_SECONDS: f64 = 0.001;

/// The conventions of the comparison.
#[derive(Clone, Copy, Debug)]
pub struct MatchOptions {
    /// The maximum distance between a detected boundary and the reference boundary that it matches.
    pub tolerance: Duration,
    /// Whether a TIMIT closure and its release count as one segment.
    pub merge_stops: bool,
    /// Boundaries closer than this to the start or the end of the recording are ignored.
    pub ignore_edges: Duration,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { tolerance: Duration::from_millis(20), merge_stops: false, ignore_edges: Duration::ZERO }
    }
}

/// Returns the distinct starts and ends of some labels, in order.
pub fn list_edges(labels: &[Label]) -> Vec<f64> {
    let mut edges: Vec<_> = labels.iter().flat_map(|label| [label.start, label.end]).collect();
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|later, earlier| *later - *earlier < ROUNDING_SECONDS);
    edges
}

/// Returns whether every label is a point.
pub fn is_point_tier(labels: &[Label]) -> bool {
    labels.iter().all(|label| label.start == label.end)
}

/// Returns a reference's points, or the edges of its intervals except the first and the last.
pub fn list_reference_boundaries(labels: &[Label]) -> Vec<f64> {
    let edges = list_edges(labels);
    if is_point_tier(labels) { edges } else { edges.get(1..edges.len() - 1).unwrap_or_default().into() }
}

fn is_release_of(closure: &str, release: &str) -> bool {
    let closure = closure.to_lowercase();
    let release = release.to_lowercase();
    let Some(stop) = closure.strip_suffix("cl") else { return false };
    stop == release || matches!((stop, release.as_str()), ("t", "ch") | ("d", "jh"))
}

/// Joins each closure with the release that follows it.
fn merge_stops(labels: &[Label]) -> Vec<Label> {
    let mut merged: Vec<Label> = Vec::with_capacity(labels.len());
    for label in labels {
        match merged.last_mut() {
            Some(last) if is_release_of(&last.text, &label.text) => {
                *last = Label { start: last.start, ..label.clone() }
            }
            _ => merged.push(label.clone()),
        }
    }
    merged
}

/// The largest one-to-one matching of one recording's boundaries.
#[derive(Debug)]
pub struct Matching {
    /// The reference's segments.
    pub segments: Vec<Label>,
    /// Each reference boundary, with the detected boundary that matches it.
    pub reference: Vec<(f64, Option<f64>)>,
    /// The detected boundaries without a match.
    pub insertions: Vec<f64>,
}

impl Matching {
    /// `detected` is sorted, and may include the start and the end of the recording, which lasts `duration` seconds.
    pub fn new(reference: &[Label], detected: &[f64], duration: f64, options: &MatchOptions) -> Self {
        let segments = if options.merge_stops { merge_stops(reference) } else { reference.into() };
        let margin = options.ignore_edges.as_secs_f64();
        let tolerance = options.tolerance.as_secs_f64() + ROUNDING_SECONDS;
        let is_scored = |time: &f64| margin == 0.0 || (margin..=duration - margin).contains(time);
        let is_interior = |&time: &f64| RECORDING_EDGE_SECONDS < time && time < duration - RECORDING_EDGE_SECONDS;
        let mut detected = detected.iter().copied().filter(is_interior).filter(is_scored).peekable();

        let mut reference = Vec::new();
        let mut insertions = Vec::new();
        for time in list_reference_boundaries(&segments).into_iter().filter(is_scored) {
            while let Some(early_time) = detected.next_if(|&detected_time| time - detected_time > tolerance) {
                insertions.push(early_time);
            }
            reference.push((time, detected.next_if(|&detected_time| detected_time - time <= tolerance)));
        }
        insertions.extend(detected);
        Self { segments, reference, insertions }
    }

    /// Counts the boundaries.
    pub fn count_boundaries(&self) -> BoundaryCounts {
        let hits = self.reference.iter().filter(|(_, detected)| detected.is_some()).count() as u64;
        BoundaryCounts { hits, reference: self.reference.len() as u64, insertions: self.insertions.len() as u64 }
    }
}

/// The numbers of boundaries. The counts of several recordings can be added.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BoundaryCounts {
    hits: u64,
    reference: u64,
    insertions: u64,
}

impl Add for BoundaryCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            reference: self.reference + other.reference,
            insertions: self.insertions + other.insertions,
        }
    }
}

/// The metrics of boundary detection, for H hits among R reference and D detected boundaries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundaryMetrics {
    /// H / R.
    pub hit_rate: Option<f64>,
    /// D / R − 1.
    pub oversegmentation: Option<f64>,
    /// 1 − H / D.
    pub false_alarm_rate: Option<f64>,
    /// H / D.
    pub precision: Option<f64>,
    /// 2H / (R + D).
    pub f1: Option<f64>,
    /// The R-value of Räsänen, Laine and Altosaar (2009).
    pub r_value: Option<f64>,
}

fn compute_r_value(hit_rate: f64, oversegmentation: f64) -> f64 {
    let distance_to_ideal = (1.0 - hit_rate).hypot(oversegmentation);
    let distance_to_no_insertions = (hit_rate - 1.0 - oversegmentation).abs() / 2f64.sqrt();
    1.0 - (distance_to_ideal + distance_to_no_insertions) / 2.0
}

impl BoundaryCounts {
    /// Computes the metrics.
    pub fn compute_metrics(&self) -> BoundaryMetrics {
        let detected = self.hits + self.insertions;
        let hit_rate = divide_counts(self.hits, self.reference);
        let oversegmentation = divide_counts(detected, self.reference).map(|ratio| ratio - 1.0);
        BoundaryMetrics {
            hit_rate,
            oversegmentation,
            false_alarm_rate: divide_counts(self.insertions, detected),
            precision: divide_counts(self.hits, detected),
            f1: divide_counts(2 * self.hits, self.reference + detected),
            r_value: hit_rate.zip(oversegmentation).map(|(hit_rate, excess)| compute_r_value(hit_rate, excess)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phones::create_segments;

    #[test]
    fn r_values_equal_those_of_the_papers() {
        for (hit_rate, oversegmentation, expected) in [
            (0.6565, 0.055, 0.685),
            (0.7287, -0.002941, 0.7694),
            (0.7093, -0.05544, 0.7689),
            (0.732, -0.04071, 0.7841),
            (0.679, -0.014, 0.731),
        ] {
            assert!((compute_r_value(hit_rate, oversegmentation) - expected).abs() < 6e-4, "{expected}");
        }
    }

    #[test]
    fn matching_is_one_to_one_and_excludes_the_recording_edges() {
        let detected = [0.0, 0.08, 0.11, 0.221, 0.32, 0.4];
        let matching = Matching::new(&create_segments("h# s iy h#"), &detected, 0.4, &MatchOptions::default());
        assert_eq!(matching.reference, [(0.1, Some(0.08)), (0.2, None), (0.3, Some(0.32))]);
        assert_eq!(matching.insertions, [0.11, 0.221]);
    }

    #[test]
    fn merged_stops_and_ignored_edges_remove_boundaries() {
        let options =
            MatchOptions { merge_stops: true, ignore_edges: Duration::from_millis(145), ..MatchOptions::default() };
        let matching = Matching::new(&create_segments("h# s tcl ch kcl t h#"), &[0.1, 0.3], 0.7, &options);
        assert_eq!(matching.reference, [(0.2, None), (0.4, None), (0.5, None)]);
        assert_eq!(matching.insertions, [0.3]);
    }
}
