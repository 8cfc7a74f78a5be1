//! Pairs references with results by name.

use crate::corpus::batch::Jobs;
use crate::corpus::file_groups::{FileGroup, FileIndex, expand_corpus_files, index_files};
use crate::corpus::labeled::{DEFAULT_RATE, LabelOptions};
use crate::interrupt;
use crate::pipeline::decoder::TrackOption;
use crate::pipeline::recording::get_rate_and_sample_count;
use crate::pipeline::source::Source;
use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;
use speechseg_eval::time_range::{check_against_duration, check_against_labels, find_last_end};
use speechseg_formats::{InputFormat, Labels, Score, TierKind, read_scores};
use std::path::{Path, PathBuf};

#[derive(clap::Args, Debug)]
pub struct PairingOptions {
    /// A label file, a directory of them, or one RTTM for a corpus. An audio file of the same name gives the duration
    /// and the sample rate
    reference: PathBuf,
    /// A result file, or a directory of results with the same names
    results: PathBuf,
    /// Print one JSON object: the pooled metrics, and each file's under "files"
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    labels: LabelOptions,
    /// The results' tier, as for --tier
    #[arg(long, value_name = "TIER")]
    result_tier: Option<String>,
    /// The sample rate of .phn files that have no audio beside the reference
    #[arg(long, value_name = "HZ", default_value_t = DEFAULT_RATE, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    #[command(flatten)]
    track: TrackOption,
    #[command(flatten)]
    jobs: Jobs,
}

/// A reference with its result, which has labels, scores or both.
pub struct Pair<'a> {
    pub name: &'a Path,
    pub reference: Labels,
    pub result: Option<Labels>,
    pub scores: Option<Vec<Score>>,
    /// In seconds, if the audio is beside the reference.
    pub audio_duration: Option<f64>,
}

pub struct ScoredFiles<T> {
    pub files: Vec<(PathBuf, T)>,
    /// A message for each file that has no partner or cannot be read.
    pub errors: Vec<String>,
    pub input_paths: Vec<PathBuf>,
}

fn find_scores(group: &FileGroup, kind: TierKind) -> Option<&Path> {
    group.find_scores().filter(|_| kind == TierKind::Speech)
}

fn find_result_path(group: &FileGroup, kind: TierKind) -> Option<PathBuf> {
    group.find_labels(kind).map(|labels| labels.path).or_else(|| find_scores(group, kind).map(PathBuf::from))
}

fn list_names(index: &FileIndex) -> Vec<PathBuf> {
    index.keys().cloned().collect()
}

impl Pair<'_> {
    /// Without audio, each side's times are checked against the other side.
    fn check_time_ranges(&self, reference_path: &Path, result_path: &Path) -> Result<()> {
        let no_labels = Labels::default();
        let result = self.result.as_ref().unwrap_or(&no_labels);
        let scores_end = self.scores.iter().flatten().last().map(|(span, _)| span.end);
        let has_empty_scores = self.scores.as_ref().is_some_and(Vec::is_empty);
        ensure!(
            !has_empty_scores || self.reference.items.is_empty(),
            "{}: the score file is empty",
            result_path.display()
        );
        if let Some(duration) = self.audio_duration {
            return check_against_duration(scores_end.unwrap_or(0.0), duration)
                .context(result_path.display().to_string());
        }
        for (labels, path, other, other_duration) in [
            (&self.reference, reference_path, result, result.duration.or(scores_end)),
            (result, result_path, &self.reference, self.reference.duration),
        ] {
            let outcome = match other_duration {
                Some(duration) => check_against_duration(find_last_end(&labels.items), duration),
                None => check_against_labels(&labels.items, find_last_end(&other.items)),
            };
            outcome.context(path.display().to_string())?;
        }
        Ok(())
    }
}

impl PairingOptions {
    /// Returns the references and the results, so that partners have the same name.
    fn index_pairs(&self, kind: TierKind) -> Result<(FileIndex, FileIndex)> {
        let mut references = index_files(&self.reference)?;
        let mut results = index_files(&self.results)?;
        references.retain(|_, group| group.find_labels(kind).is_some() || group.find_audio().is_some());
        results.retain(|_, group| find_result_path(group, kind).is_some());
        let has_corpus_result = expand_corpus_files(&mut results, &list_names(&references), kind, self.rate)?;
        let has_corpus_reference = expand_corpus_files(&mut references, &list_names(&results), kind, self.rate)?;
        references.retain(|_, group| group.find_labels(kind).is_some());
        for (index, path) in [(&references, &self.reference), (&results, &self.results)] {
            ensure!(
                !index.is_empty(),
                "{} has no {} labels; expected the extension {}",
                path.display(),
                if kind == TierKind::Speech { "speech" } else { "phone" },
                InputFormat::format_extensions()
            );
        }

        // A file for a single recording selects its partner by name, and two such files are partners.
        let is_single_reference = !self.reference.is_dir() && !has_corpus_reference;
        let is_single_result = !self.results.is_dir() && !has_corpus_result;
        if is_single_reference && is_single_result {
            results = references.keys().cloned().zip(results.into_values()).collect();
        } else if is_single_reference {
            results.retain(|name, _| references.contains_key(name));
        } else if is_single_result {
            references.retain(|name, _| results.contains_key(name));
        }
        Ok((references, results))
    }

    /// Returns the sample rate and the duration of the audio beside a reference.
    fn measure_audio(&self, reference: &FileGroup) -> Result<(u32, Option<f64>)> {
        let Some(path) = reference.find_audio() else { return Ok((self.rate, None)) };
        let (rate, sample_count) = get_rate_and_sample_count(&Source::File(path.into()), self.track.track)
            .with_context(|| path.display().to_string())?;
        Ok((rate, Some(sample_count as f64 / f64::from(rate))))
    }

    fn read_pair<'a>(
        &self,
        name: &'a Path,
        reference: &FileGroup,
        result: Option<&FileGroup>,
        kind: TierKind,
    ) -> Result<Pair<'a>> {
        interrupt::check()?;
        let reference_source = reference.find_labels(kind).expect("every reference has labels");
        let reference_path = &reference_source.path;
        let result =
            result.ok_or_else(|| anyhow!("{}: no result is named {}", reference_path.display(), name.display()))?;
        let (rate, audio_duration) = self.measure_audio(reference)?;
        let reference = self.labels.read_labels(&reference_source, kind, rate, audio_duration)?;
        // A recording may have no speech, but a reference without phones is a failed export.
        ensure!(
            kind == TierKind::Speech || !reference.items.is_empty(),
            "{}: the file has no labels",
            reference_path.display()
        );

        let result_options = LabelOptions { tier: self.result_tier.clone(), ..self.labels.clone() };
        let read_result = |source| result_options.read_labels(&source, kind, rate, audio_duration);
        let read_score_file = |path: &Path| read_scores(path, rate).with_context(|| path.display().to_string());
        let pair = Pair {
            name,
            reference,
            result: result.find_labels(kind).map(read_result).transpose()?,
            scores: find_scores(result, kind).map(read_score_file).transpose()?,
            audio_duration,
        };
        pair.check_time_ranges(reference_path, &find_result_path(result, kind).expect("every result has a file"))?;
        Ok(pair)
    }

    /// Scores every pair. A file that has no partner or cannot be read is named on standard error.
    pub fn score_pairs<T: Send>(
        &self,
        kind: TierKind,
        score_pair: impl Fn(Pair) -> T + Sync,
    ) -> Result<ScoredFiles<T>> {
        let (references, results) = self.index_pairs(kind)?;
        let score_reference = |(name, reference): (&PathBuf, &FileGroup)| {
            Ok((name.clone(), score_pair(self.read_pair(name, reference, results.get(name), kind)?)))
        };
        let outcomes: Vec<Result<_>> =
            self.jobs.install(|| Ok(references.par_iter().map(score_reference).collect()))?;
        interrupt::check()?;

        let input_paths = references.values().chain(results.values()).flat_map(FileGroup::paths).collect();
        let mut scored = ScoredFiles { files: Vec::new(), errors: Vec::new(), input_paths };
        for outcome in outcomes {
            match outcome {
                Ok(file) => scored.files.push(file),
                Err(error) => scored.errors.push(format!("{error:#}")),
            }
        }
        for (name, result) in results.iter().filter(|(name, _)| !references.contains_key(*name)) {
            let path = find_result_path(result, kind).expect("every result has a file");
            scored.errors.push(format!("{}: no reference is named {}", path.display(), name.display()));
        }
        for error in &scored.errors {
            eprintln!("speechseg: {error}");
        }
        ensure!(!scored.files.is_empty(), "no pair of files could be scored");
        Ok(scored)
    }
}
