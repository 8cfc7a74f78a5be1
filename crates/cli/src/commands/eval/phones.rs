//! `eval phones`.

use super::pairing::{Pair, PairingOptions};
use super::report::{NamedMetrics, Report};
use crate::corpus::labeled::get_speaker;
use crate::duration::parse_duration;
use crate::output::{OutputGuard, format_table, write_atomically};
use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use speechseg_eval::features::{Alphabet, FeatureTable};
use speechseg_eval::phones::{
    BoundaryCounts, ConfusionMatrix, ErrorAnalysis, MatchOptions, MatchedFile, Matching, PhoneClass, is_point_tier,
    list_edges, sample_result_classes,
};
use speechseg_eval::time_range::find_last_end;
use speechseg_formats::{Labels, TierKind, read_text};
use std::ops::Add;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A result that ends this many seconds before its reference ends with a pause, not with the recording.
const MIN_FINAL_PAUSE_SECONDS: f64 = 0.02;

#[derive(clap::Args, Clone, Debug)]
pub struct MatchArguments {
    /// The maximum distance from a reference boundary. Each boundary is matched at most once
    #[arg(long, value_name = "TIME", default_value = "20ms", value_parser = parse_duration)]
    tolerance: Duration,
    /// Count a TIMIT closure and its release as one segment, as Scharenborg et al. do
    #[arg(long)]
    merge_stops: bool,
    /// Ignore the boundaries within this time of the start or the end. Scharenborg et al. use 45ms
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = parse_duration)]
    ignore_edges: Duration,
}

impl MatchArguments {
    pub fn to_options(&self) -> MatchOptions {
        MatchOptions { tolerance: self.tolerance, merge_stops: self.merge_stops, ignore_edges: self.ignore_edges }
    }
}

#[derive(clap::Args, Debug)]
pub struct ErrorOptions {
    /// Also count extra and missed boundaries by articulatory feature, context and duration
    #[arg(long)]
    errors: bool,
    /// Write a row for every segment and boundary, for a mixed model in R
    #[arg(long, value_name = "FILE")]
    errors_csv: Option<PathBuf>,
    /// A table with a column `phone` and one for each feature [default: the built-in table for TIMIT and the IPA]
    #[arg(long, value_name = "FILE")]
    feature_table: Option<PathBuf>,
    /// Overwrite the --errors-csv file
    #[arg(long)]
    force: bool,
}

struct Comparison {
    matching: Matching,
    /// The result's class at each reference segment, if the result has classes.
    result_classes: Option<Vec<PhoneClass>>,
}

/// Returns the duration that a file states or, failing that, the end of the result's intervals.
fn get_duration(pair: &Pair, result: &Labels) -> f64 {
    let result_end = find_last_end(&result.items);
    let reference_end = find_last_end(&pair.reference.items);
    match pair.audio_duration.or(result.duration) {
        Some(duration) => duration,
        None if is_point_tier(&result.items) => f64::MAX,
        None if reference_end > result_end + MIN_FINAL_PAUSE_SECONDS => reference_end,
        None => result_end,
    }
}

fn compare_pair(pair: Pair, options: &MatchOptions) -> Comparison {
    let result = pair.result.as_ref().expect("a result for phones has labels");
    let matching =
        Matching::new(&pair.reference.items, &list_edges(&result.items), get_duration(&pair, result), options);
    Comparison { result_classes: sample_result_classes(&matching.segments, &result.items), matching }
}

fn build_confusion_matrix(files: &[(PathBuf, Comparison)], alphabets: &[Alphabet]) -> ConfusionMatrix {
    let mut matrix = ConfusionMatrix::default();
    for ((_, comparison), &alphabet) in files.iter().zip(alphabets) {
        // A result without any phone has no class labels.
        let only_pauses = vec![PhoneClass::Pause; comparison.matching.segments.len()];
        let result_classes = comparison.result_classes.as_ref().unwrap_or(&only_pauses);
        matrix.add_recording(&comparison.matching.segments, alphabet, result_classes);
    }
    matrix
}

fn compute_boundary_metrics(files: &[(PathBuf, Comparison)]) -> NamedMetrics {
    let counts = files.iter().map(|(_, comparison)| comparison.matching.count_boundaries());
    let metrics = counts.fold(BoundaryCounts::default(), Add::add).compute_metrics();
    vec![
        ("hit_rate", metrics.hit_rate),
        ("oversegmentation", metrics.oversegmentation),
        ("false_alarm_rate", metrics.false_alarm_rate),
        ("precision", metrics.precision),
        ("f1", metrics.f1),
        ("r_value", metrics.r_value),
    ]
}

fn add_confusion_matrix(report: &mut Report, matrix: &ConfusionMatrix) {
    let classes = matrix.list_classes();
    let names: Vec<String> = classes.iter().map(|class| <&str>::from(class).into()).collect();
    let mut rows = vec![[vec!["reference \\ result".to_owned()], names.clone()].concat()];
    let mut json = Map::new();
    for (&expected, name) in classes.iter().zip(&names) {
        let counts: Vec<_> = classes.iter().map(|&actual| matrix.get_count(expected, actual)).collect();
        if counts.iter().any(|&count| count > 0) {
            rows.push([name.clone()].into_iter().chain(counts.iter().map(u64::to_string)).collect());
            json.insert(name.clone(), names.iter().zip(counts).collect());
        }
    }
    report.json.insert("confusion_matrix".into(), json.into());
    report.tables.push(format_table(&rows));
}

fn add_error_rates(report: &mut Report, analysis: &ErrorAnalysis) {
    let mut rows = vec![["", "errors", "cases", "rate", "95 % interval"].map(String::from).to_vec()];
    let mut entries = Vec::new();
    for (group, rate) in analysis.count_errors() {
        let [lower, upper] = rate.compute_interval();
        rows.push(vec![
            format!("{}, {}: {}", group.kind, group.factor, group.value),
            rate.error_count.to_string(),
            rate.case_count.to_string(),
            format!("{:.3}", rate.fraction()),
            format!("{lower:.3} to {upper:.3}"),
        ]);
        entries.push(json!({
            "error": group.kind.to_string(),
            "factor": group.factor,
            "value": group.value.trim(),
            "errors": rate.error_count,
            "cases": rate.case_count,
            "rate": rate.fraction(),
            "interval": [lower, upper],
        }));
    }
    report.json.insert("errors".into(), Value::Array(entries));
    report.tables.push(format_table(&rows));
}

fn read_feature_table(path: &Path) -> Result<FeatureTable> {
    read_text(path).and_then(|text| FeatureTable::parse(&text)).with_context(|| path.display().to_string())
}

pub fn evaluate(pairing: &PairingOptions, matching: &MatchArguments, options: &ErrorOptions) -> Result<Report> {
    let custom_features = options.feature_table.as_deref().map(read_feature_table).transpose()?;
    let match_options = matching.to_options();
    let scored = pairing.score_pairs(TierKind::Phones, |pair| compare_pair(pair, &match_options))?;
    let files = &scored.files;
    let alphabets = Alphabet::detect(&files.iter().map(|(_, file)| &file.matching.segments[..]).collect::<Vec<_>>());

    let has_classes = files.iter().any(|(_, comparison)| comparison.result_classes.is_some());
    let mut report = Report::new(&scored, |indices| {
        let mut metrics = compute_boundary_metrics(&files[indices.clone()]);
        if has_classes {
            let matrix = build_confusion_matrix(&files[indices.clone()], &alphabets[indices]);
            metrics.push(("class_accuracy", matrix.compute_accuracy()));
        }
        metrics
    });
    let matrix = has_classes.then(|| build_confusion_matrix(files, &alphabets));
    if let Some(matrix) = matrix.filter(|matrix| matrix.compute_accuracy().is_some()) {
        add_confusion_matrix(&mut report, &matrix);
    }

    let mut matched_files = Vec::new();
    for ((name, Comparison { matching, .. }), alphabet) in files.iter().zip(alphabets) {
        matched_files.push(MatchedFile {
            name: name.display().to_string(),
            speaker: get_speaker(name),
            alphabet,
            matching,
        });
    }
    let analysis =
        ErrorAnalysis { features: custom_features.as_ref().unwrap_or(FeatureTable::built_in()), files: &matched_files };
    if options.errors {
        add_error_rates(&mut report, &analysis);
    }
    if let Some(path) = &options.errors_csv {
        let input_paths = scored.input_paths.iter().chain(&options.feature_table).cloned();
        OutputGuard::new(input_paths, options.force).check(path)?;
        write_atomically(path, |file| analysis.write_csv(file))?;
    }
    Ok(report)
}
