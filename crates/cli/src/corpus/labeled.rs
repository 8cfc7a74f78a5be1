//! Recordings with reference labels.

use super::file_groups::{LabelSource, expand_corpus_files, index_files};
use crate::interrupt;
use crate::pipeline::recording::{LoadOptions, Recording};
use crate::pipeline::source::Source;
use anyhow::{Context, Result, ensure};
use speechseg_eval::time_range::{check_against_duration, find_last_end};
use speechseg_formats::{Label, LabelFile, Labels, SelectOptions, TierKind};
use std::path::{Path, PathBuf};

/// The rate of times in samples, if no audio states it.
pub const DEFAULT_RATE: u32 = 16_000;

#[derive(clap::Args, Clone, Debug)]
pub struct LabelOptions {
    /// The reference's tier: a name or a number from 1. For speech, also a comma-separated list, whose union is used
    /// [default: the tier named speech, words or phones]
    #[arg(long, value_name = "TIER")]
    pub tier: Option<String>,
    /// The labels that mark pauses [default: those of the common tools, such as sil, sp and <p:>]
    #[arg(long, value_name = "LABEL,...", value_delimiter = ',')]
    pub pause_labels: Option<Vec<String>>,
}

impl LabelOptions {
    /// Reads one recording's labels. `duration` is that of its audio in seconds, if it is known.
    pub fn read_labels(
        &self,
        source: &LabelSource,
        kind: TierKind,
        rate: u32,
        duration: Option<f64>,
    ) -> Result<Labels> {
        let options = SelectOptions {
            kind,
            tier: self.tier.as_deref(),
            recording: &source.recording,
            pause_labels: self.pause_labels.as_deref(),
        };
        let read_and_check = || -> Result<Labels> {
            let labels = match &source.corpus_file {
                Some(file) if !file.has_sample_times() => file.select(&options)?,
                _ => LabelFile::read(&source.path, rate)?.select(&options)?,
            };
            if let Some(duration) = duration {
                check_against_duration(find_last_end(&labels.items), duration)?;
            }
            Ok(labels)
        };
        read_and_check().with_context(|| source.path.display().to_string())
    }
}

/// The speaker is a recording's directory or, in the top directory, its name up to the first `_` or `-`.
pub fn get_speaker(name: &Path) -> String {
    match name.parent().filter(|directory| !directory.as_os_str().is_empty()) {
        Some(directory) => directory.display().to_string(),
        None => name.to_string_lossy().split(['_', '-']).next().unwrap_or_default().into(),
    }
}

/// The files of a recording that has labels. They are read on demand, so a corpus takes little memory.
pub struct LabeledRecording {
    /// The path in the corpus, without the extension.
    pub name: PathBuf,
    pub audio_path: PathBuf,
    pub labels: LabelSource,
    kind: TierKind,
}

impl LabeledRecording {
    /// Decodes the audio, and reads the labels.
    pub fn load(&self, load_options: &LoadOptions, label_options: &LabelOptions) -> Result<(Recording, Vec<Label>)> {
        interrupt::check()?;
        let source = Source::File(self.audio_path.clone());
        let recording = Recording::load(&source, load_options).with_context(|| source.to_string())?;
        let labels =
            label_options.read_labels(&self.labels, self.kind, recording.rate, Some(recording.duration_seconds()))?;
        Ok((recording, labels.items))
    }

    pub fn list_paths(&self) -> [PathBuf; 2] {
        [self.audio_path.clone(), self.labels.path.clone()]
    }
}

/// Lists the labeled recordings in and below a directory. The others are named on standard error.
pub fn list_labeled_recordings(directory: &Path, kind: TierKind) -> Result<Vec<LabeledRecording>> {
    let mut index = index_files(directory)?;
    expand_corpus_files(&mut index, &[], kind, DEFAULT_RATE)?;
    let mut recordings = Vec::new();
    for (name, group) in index {
        let Some(audio_path) = group.find_audio() else { continue };
        match group.find_labels(kind) {
            Some(labels) => recordings.push(LabeledRecording { name, audio_path: audio_path.into(), labels, kind }),
            None => eprintln!("speechseg: {}: skipped, because no label file has the same name", audio_path.display()),
        }
    }
    ensure!(!recordings.is_empty(), "{} has no recordings with a label file of the same name", directory.display());
    Ok(recordings)
}
