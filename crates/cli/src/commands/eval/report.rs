//! Formats metrics as JSON and as tables.

use super::pairing::ScoredFiles;
use crate::output::format_table;
use serde_json::{Map, Value};

/// Metrics with their keys, in the order of a table's columns. `None` is an undefined metric.
pub type NamedMetrics = Vec<(&'static str, Option<f64>)>;

pub struct Report {
    pub json: Map<String, Value>,
    pub tables: Vec<String>,
    /// A message for each file that the metrics exclude.
    pub errors: Vec<String>,
}

fn convert_to_json(metrics: &NamedMetrics) -> Map<String, Value> {
    let round_value = |value: f64| (value * 1e6).round() / 1e6;
    metrics.iter().filter_map(|&(key, value)| Some((key.into(), round_value(value?).into()))).collect()
}

fn format_row(name: &str, metrics: &NamedMetrics) -> Vec<String> {
    let values = metrics.iter().map(|(_, value)| value.map_or_else(|| "-".into(), |value| format!("{value:.4}")));
    [name.to_owned()].into_iter().chain(values).collect()
}

impl Report {
    /// Reports each file's metrics and the pooled ones. `compute_metrics` pools the files with the given indices.
    pub fn new<T>(scored: &ScoredFiles<T>, compute_metrics: impl Fn(std::ops::Range<usize>) -> NamedMetrics) -> Self {
        let pooled = compute_metrics(0..scored.files.len());
        let header = ["file"].into_iter().chain(pooled.iter().map(|(key, _)| *key));
        let mut rows = vec![header.map(String::from).collect()];
        let mut file_json = Map::new();
        for (index, (name, _)) in scored.files.iter().enumerate() {
            let name = name.display().to_string();
            let metrics = compute_metrics(index..index + 1);
            rows.push(format_row(&name, &metrics));
            file_json.insert(name, convert_to_json(&metrics).into());
        }
        rows.push(format_row("all", &pooled));
        let mut json = convert_to_json(&pooled);
        json.insert("files".into(), file_json.into());
        Self { json, tables: vec![format_table(&rows)], errors: scored.errors.clone() }
    }
}
