//! Insertion and miss rates by articulatory feature, context and duration.

use super::Matching;
use super::error_cases::{Case, list_cases};
use crate::features::{Alphabet, FeatureTable};
use speechseg_formats::{Label, escape_formula};
use std::collections::BTreeMap;
use std::io::{self, Write};

/// The upper edges of the duration classes.
const DURATION_EDGES_MS: [f64; 5] = [30.0, 50.0, 80.0, 120.0, 200.0];
/// The 97.5th percentile of the standard normal distribution.
const Z_95: f64 = 1.959_964;

/// One recording's matching.
pub struct MatchedFile<'a> {
    /// The recording's name.
    pub name: String,
    /// The speaker's name.
    pub speaker: String,
    /// The alphabet of the reference's labels.
    pub alphabet: Alphabet,
    /// The boundaries.
    pub matching: &'a Matching,
}

/// The two kinds of error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ErrorKind {
    /// A segment contains a detected boundary.
    Extra,
    /// A reference boundary was not detected.
    Missed,
}

/// The cases that have one value of one factor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ErrorGroup {
    /// The error that these cases can have.
    pub kind: ErrorKind,
    /// For example, `manner before`.
    pub factor: String,
    /// For example, `nasal`. A duration class is padded with spaces, so that it sorts by duration.
    pub value: String,
}

/// The errors among the cases of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ErrorRate {
    /// The number of errors.
    pub error_count: u32,
    /// The number of cases.
    pub case_count: u32,
}

impl ErrorRate {
    /// The fraction of cases that are errors.
    pub fn fraction(&self) -> f64 {
        f64::from(self.error_count) / f64::from(self.case_count)
    }

    /// Wilson's 95 % confidence interval of the fraction.
    pub fn compute_interval(&self) -> [f64; 2] {
        let errors = f64::from(self.error_count);
        let cases = f64::from(self.case_count);
        let half_width = Z_95 * (errors * (cases - errors) / cases + Z_95 * Z_95 / 4.0).sqrt();
        [-half_width, half_width].map(|offset| ((errors + Z_95 * Z_95 / 2.0 + offset) / (cases + Z_95 * Z_95)).max(0.0))
    }
}

fn format_duration_class(segment: &Label) -> String {
    let duration_ms = (segment.end - segment.start) * 1000.0 + 1e-6;
    let index = DURATION_EDGES_MS.partition_point(|&edge| edge <= duration_ms);
    let lower_edge = if index == 0 { 0.0 } else { DURATION_EDGES_MS[index - 1] };
    match DURATION_EDGES_MS.get(index) {
        Some(upper_edge) => format!("{lower_edge:>3} to {upper_edge} ms"),
        None => format!("{lower_edge:>3} ms and more"),
    }
}

/// The error analysis of some recordings.
pub struct ErrorAnalysis<'a> {
    /// The phones' features.
    pub features: &'a FeatureTable,
    /// The recordings.
    pub files: &'a [MatchedFile<'a>],
}

impl ErrorAnalysis<'_> {
    /// Returns each factor of a case with its value.
    fn list_factors(&self, case: &Case, alphabet: Alphabet) -> Vec<(String, String)> {
        let mut factors = vec![("all".into(), "all".into())];
        let sides = match case.segment {
            Some(_) => vec![(case.segment, "")],
            None => vec![(case.before, " before"), (case.after, " after")],
        };
        for (label, suffix) in sides.into_iter().filter_map(|(label, suffix)| Some((label?, suffix))) {
            for (name, value) in self.features.names().iter().zip(self.features.get_values(label, alphabet)) {
                factors.push((format!("{name}{suffix}"), value.into()));
            }
            factors.push((format!("duration{suffix}"), format_duration_class(label)));
        }
        let get_manner =
            |label: Option<&Label>| label.map_or("none", |label| self.features.get_manner(label, alphabet));
        let [before, after] = [case.before, case.after].map(get_manner);
        match case.segment {
            Some(_) => factors.extend([("manner before".into(), before.into()), ("manner after".into(), after.into())]),
            None => factors.push(("manners".into(), format!("{before} to {after}"))),
        }
        factors
    }

    /// Counts the errors in each group.
    pub fn count_errors(&self) -> BTreeMap<ErrorGroup, ErrorRate> {
        let mut rates = BTreeMap::<_, ErrorRate>::new();
        for file in self.files {
            for case in list_cases(file.matching).into_iter().filter(|case| case.is_counted) {
                let kind = if case.segment.is_some() { ErrorKind::Extra } else { ErrorKind::Missed };
                for (factor, value) in self.list_factors(&case, file.alphabet) {
                    let rate = rates.entry(ErrorGroup { kind, factor, value }).or_default();
                    rate.error_count += u32::from(case.is_error);
                    rate.case_count += 1;
                }
            }
        }
        rates
    }

    fn format_label_fields(&self, label: Option<&Label>, alphabet: Alphabet) -> Vec<String> {
        let Some(label) = label else { return vec!["NA".into(); 2 + self.features.names().len()] };
        let mut fields = vec![escape_formula(&label.text).into(), format!("{:.6}", label.end - label.start)];
        fields.extend(self.features.get_values(label, alphabet).into_iter().map(|value| escape_formula(value).into()));
        fields
    }

    /// Writes a row for every segment and boundary. A boundary has only the columns of its two sides.
    pub fn write_csv(&self, output: &mut impl Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(output);
        let mut header = ["unit", "file", "speaker", "time", "error", "counted"].map(String::from).to_vec();
        for suffix in ["", "_before", "_after"] {
            let names = ["phone", "duration"].into_iter().chain(self.features.names().iter().map(String::as_str));
            header.extend(names.map(|name| format!("{}{suffix}", escape_formula(name))));
        }
        writer.write_record(header)?;
        for file in self.files {
            for case in list_cases(file.matching) {
                let mut fields = vec![
                    if case.segment.is_some() { "segment" } else { "boundary" }.into(),
                    escape_formula(&file.name).into(),
                    escape_formula(&file.speaker).into(),
                    format!("{:.6}", case.time),
                    u8::from(case.is_error).to_string(),
                    u8::from(case.is_counted).to_string(),
                ];
                for label in [case.segment, case.before, case.after] {
                    fields.extend(self.format_label_fields(label, file.alphabet));
                }
                writer.write_record(fields)?;
            }
        }
        writer.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phones::{MatchOptions, create_segments};

    #[test]
    fn shifted_boundary_is_neither_extra_nor_missed() {
        // An insertion in "ay", a miss after "n", and the boundary after "s" detected 40 ms late.
        let detected = [0.1, 0.15, 0.2, 0.4, 0.54, 0.6];
        let matching = Matching::new(&create_segments("h# ay n d s iy h#"), &detected, 0.7, &MatchOptions::default());
        let file =
            MatchedFile { name: "a".into(), speaker: "a".into(), alphabet: Alphabet::Timit, matching: &matching };
        let rates = ErrorAnalysis { features: FeatureTable::built_in(), files: &[file] }.count_errors();
        for (kind, factor, value, error_count, case_count) in [
            (ErrorKind::Extra, "all", "all", 1, 1),
            (ErrorKind::Extra, "staticity", "dynamic", 1, 1),
            (ErrorKind::Missed, "all", "all", 1, 2),
            (ErrorKind::Missed, "manners", "nasal to stop", 1, 1),
        ] {
            let group = ErrorGroup { kind, factor: factor.into(), value: value.into() };
            assert_eq!(rates[&group], ErrorRate { error_count, case_count }, "{group:?}");
        }
    }

    #[test]
    fn wilson_interval_matches_a_textbook_example() {
        let [lower, upper] = ErrorRate { error_count: 81, case_count: 263 }.compute_interval();
        assert!((lower - 0.2553).abs() < 1e-4);
        assert!((upper - 0.3662).abs() < 1e-4);
    }
}
