//! Scores element settings on labeled recordings. Only the recordings that are being analyzed are in memory.

use super::parameters::find_property;
use crate::corpus::labeled::{LabelOptions, LabeledRecording};
use crate::interrupt;
use crate::pipeline::element_config::ElementConfig;
use crate::pipeline::property::PropertyKind;
use crate::pipeline::recording::{AnalysisResults, LoadOptions};
use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use speechseg_eval::activity::{FrameCounts, compute_speech_spans};
use speechseg_eval::phones::{BoundaryCounts, MatchOptions, Matching};
use speechseg_eval::search::{Objective, Trial};
use speechseg_formats::Label;

#[derive(Clone, Copy)]
pub enum Metric {
    SpeechF1,
    BoundaryF1(MatchOptions),
    RValue(MatchOptions),
}

/// Only the counts that the metric needs are nonzero.
#[derive(Clone, Copy, Default)]
struct Counts {
    frames: FrameCounts,
    boundaries: BoundaryCounts,
}

/// The counts of one configuration, or the element's error.
type Outcome = Result<Counts, String>;

fn add_outcomes(totals: Vec<Outcome>, outcomes: Vec<Outcome>) -> Vec<Outcome> {
    let add_outcome = |(total, outcome): (Outcome, Outcome)| {
        let (total, counts) = (total?, outcome?);
        Ok(Counts { frames: total.frames + counts.frames, boundaries: total.boundaries + counts.boundaries })
    };
    totals.into_iter().zip(outcomes).map(add_outcome).collect()
}

impl Metric {
    pub fn name(self) -> &'static str {
        if matches!(self, Self::RValue(_)) { "R-value" } else { "F1" }
    }

    fn count_results(self, labels: &[Label], results: &AnalysisResults, duration: f64) -> Counts {
        let mut counts = Counts::default();
        match self {
            Self::SpeechF1 => {
                counts.frames = FrameCounts::from_spans(&compute_speech_spans(labels), &results.speech, duration)
            }
            Self::BoundaryF1(options) | Self::RValue(options) => {
                counts.boundaries = Matching::new(labels, &results.boundaries, duration, &options).count_boundaries();
            }
        }
        counts
    }

    fn compute_score(self, counts: Counts) -> Trial {
        let score = match self {
            Self::SpeechF1 => counts.frames.hr1().and(counts.frames.f1()),
            Self::BoundaryF1(_) => counts.boundaries.compute_metrics().f1,
            Self::RValue(_) => counts.boundaries.compute_metrics().r_value,
        };
        score.ok_or_else(|| {
            format!("the {} is undefined, because the labels have no speech or no boundaries", self.name())
        })
    }
}

pub struct CorpusObjective<'a> {
    pub recordings: Vec<&'a LabeledRecording>,
    pub metric: Metric,
    pub track: Option<usize>,
    pub label_options: &'a LabelOptions,
    /// Advances with each pass over the recordings.
    pub progress_bar: ProgressBar,
}

impl CorpusObjective<'_> {
    /// Decodes a recording once for all consecutive configurations that select the same channel.
    fn evaluate_recording(&self, files: &LabeledRecording, configs: &[ElementConfig]) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::with_capacity(configs.len());
        for group in configs.chunk_by(|first, second| first.channel() == second.channel()) {
            let load_options = LoadOptions { track: self.track, channel: group[0].channel(), rate: None };
            let (recording, labels) = files.load(&load_options, self.label_options)?;
            let evaluate_config = |config| {
                let results = interrupt::check()
                    .and_then(|()| recording.analyze(config))
                    .map_err(|error| format!("{error:#}"))?;
                Ok(self.metric.count_results(&labels, &results, recording.duration_seconds()))
            };
            outcomes.extend(group.iter().map(evaluate_config));
        }
        Ok(outcomes)
    }
}

impl Objective for CorpusObjective<'_> {
    type Config = ElementConfig;
    type Error = anyhow::Error;

    fn set_parameter(&self, config: &ElementConfig, name: &str, value: &str) -> Option<ElementConfig> {
        let property = find_property(config.factory, name).ok()?;
        let unit = if matches!(property.kind, PropertyKind::Duration(_)) { "ns" } else { "" };
        let value = property.parse_value(&format!("{value}{unit}")).ok()?;
        Some(config.clone().with(name, value))
    }

    fn get_parameter(&self, config: &ElementConfig, name: &str) -> Option<f64> {
        config.get(name)?.parse().ok()
    }

    fn evaluate(&self, configs: &[ElementConfig]) -> Result<Vec<Trial>> {
        let outcomes = self.recordings.par_iter().map(|files| self.evaluate_recording(files, configs));
        let create_totals = || vec![Ok(Counts::default()); configs.len()];
        let totals = outcomes.try_reduce(create_totals, |totals, outcomes| Ok(add_outcomes(totals, outcomes)))?;
        interrupt::check()?;
        self.progress_bar.inc(1);
        Ok(totals.into_iter().map(|total| self.metric.compute_score(total?)).collect())
    }
}
