//! The `tune` subcommand: searches an element's properties on labeled recordings.

mod objective;
mod parameters;

use crate::commands::eval::MatchArguments;
use crate::corpus::batch::{Jobs, create_progress_bar};
use crate::corpus::labeled::{LabelOptions, LabeledRecording, get_speaker, list_labeled_recordings};
use crate::output::{format_table, print_line};
use crate::pipeline::decoder::TrackOption;
use crate::pipeline::element_config::ElementConfig;
use anyhow::{Context, Result, ensure};
use objective::{CorpusObjective, Metric};
use parameters::parse_search_parameter;
use speechseg_eval::search::{Objective, ROUND_COUNT, SearchParameter, run_coordinate_search};
use speechseg_formats::TierKind;
use std::collections::BTreeSet;
use std::path::PathBuf;

const DEFAULT_PHONE_PARAMETERS: &[&str] = &["sensitivity"];
const DEFAULT_VAD_PARAMETERS: &[&str] = &["threshold", "pre-roll", "post-roll", "min-silence-duration"];

#[derive(clap::Subcommand, Debug)]
pub enum Tune {
    /// Search phonesegmenter's properties for the best R-value [default: --search sensitivity]
    #[command(
        after_help = "Example:\n  speechseg tune phones corpus --method dacdec3 --search lambda=1:4 --search curve"
    )]
    Phones {
        #[command(flatten)]
        options: SearchOptions,
        #[command(flatten)]
        matching: MatchArguments,
        /// Maximize F1 instead
        #[arg(long)]
        f1: bool,
    },
    /// Search vadfilter's properties for the best F1 [default: threshold, pre-roll, post-roll and min-silence-duration]
    #[command(after_help = "Example:\n  speechseg tune vad corpus --search threshold --search post-roll=0:400ms")]
    Vad {
        #[command(flatten)]
        options: SearchOptions,
    },
}

#[derive(clap::Args, Debug)]
pub struct SearchOptions {
    /// A directory of recordings with label files. Every second speaker is held out to validate the result. The
    /// speaker is a recording's subdirectory, or else its name up to the first _ or -
    corpus: PathBuf,
    /// A property to search: over a range, over a list, or by default around its value
    #[arg(long, value_name = "NAME[=LOW:HIGH|=A,B,...]")]
    search: Vec<String>,
    #[command(flatten)]
    labels: LabelOptions,
    #[command(flatten)]
    track: TrackOption,
    #[command(flatten)]
    jobs: Jobs,
}

fn list_speakers(recordings: &[&LabeledRecording]) -> BTreeSet<String> {
    recordings.iter().map(|recording| get_speaker(&recording.name)).collect()
}

/// Formats the scores of the initial and the best settings on one subset.
fn format_scores(name: &str, objective: &CorpusObjective, configs: &[ElementConfig]) -> Result<Vec<String>> {
    let speaker_count = list_speakers(&objective.recordings).len();
    let mut row = vec![name.into(), speaker_count.to_string(), objective.recordings.len().to_string()];
    for trial in objective.evaluate(configs)? {
        let score = trial.inspect_err(|reason| eprintln!("speechseg: {name}: {reason}"));
        row.push(score.map_or_else(|_| "-".into(), |score| format!("{score:.4}")));
    }
    Ok(row)
}

impl SearchOptions {
    /// Without `--search`, the default parameters are searched unless an option fixes them.
    fn parse_parameters(&self, default_names: &[&str], start: &ElementConfig) -> Result<Vec<SearchParameter>> {
        let defaults = default_names.iter().copied().filter(|name| self.search.is_empty() && start.get(name).is_none());
        let texts = self.search.iter().map(String::as_str).chain(defaults);
        texts.map(|text| parse_search_parameter(text, start).with_context(|| format!("--search {text}"))).collect()
    }

    /// Returns the best settings, and a table of the scores.
    fn search_corpus(
        &self,
        start: &ElementConfig,
        parameters: Vec<SearchParameter>,
        metric: Metric,
    ) -> Result<(ElementConfig, String)> {
        let kind = if matches!(metric, Metric::SpeechF1) { TierKind::Speech } else { TierKind::Phones };
        let recordings = list_labeled_recordings(&self.corpus, kind)?;
        let speakers = list_speakers(&Vec::from_iter(&recordings));
        ensure!(
            speakers.len() > 1,
            "all recordings in {} are by one speaker, {}; expected at least two, each in a subdirectory",
            self.corpus.display(),
            get_speaker(&recordings[0].name)
        );
        let tuning_speakers: BTreeSet<_> = speakers.into_iter().step_by(2).collect();
        let (tuning, held_out) =
            recordings.iter().partition(|recording| tuning_speakers.contains(&get_speaker(&recording.name)));
        // One pass for the initial settings, one for each parameter in each round, and two for the table.
        let progress_bar = create_progress_bar(3 + ROUND_COUNT * parameters.len());
        let [tuning, held_out] = [tuning, held_out].map(|recordings| CorpusObjective {
            recordings,
            metric,
            track: self.track.track,
            label_options: &self.labels,
            progress_bar: progress_bar.clone(),
        });

        let best = run_coordinate_search(&tuning, start.clone(), parameters)?;
        let configs = [start.clone(), best.clone()];
        let rows = [
            [metric.name(), "speakers", "files", "before", "after"].map(String::from).to_vec(),
            format_scores("tuned on", &tuning, &configs)?,
            format_scores("held out", &held_out, &configs)?,
        ];
        progress_bar.finish_and_clear();
        Ok((best, format_table(&rows)))
    }
}

impl Tune {
    pub fn run(&self, start: &ElementConfig) -> Result<()> {
        let (subcommand, options, metric, default_names) = match self {
            Self::Phones { options, matching, f1 } => {
                let create_metric = if *f1 { Metric::BoundaryF1 } else { Metric::RValue };
                ("phones", options, create_metric(matching.to_options()), DEFAULT_PHONE_PARAMETERS)
            }
            Self::Vad { options } => ("vad", options, Metric::SpeechF1, DEFAULT_VAD_PARAMETERS),
        };
        let parameters = options.parse_parameters(default_names, start)?;
        let (best, table) = options.jobs.install(|| options.search_corpus(start, parameters, metric))?;
        let command = format!("speechseg {subcommand} {}", best.format_options(""));
        print_line(format!("{table}\n\n{}\n{best}", command.trim_end()))
    }
}
