//! The `mix` subcommand: builds a labeled test database from a labeled corpus.

mod noise;
mod options;

pub use options::{Mix, SNR_DIRECTORY_PREFIX};

use crate::corpus::labeled::{LabeledRecording, get_speaker, list_labeled_recordings};
use crate::output::{OutputGuard, append_suffix, create_directory, write_atomically};
use crate::pipeline::recording::LoadOptions;
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use noise::NoiseSet;
use rayon::prelude::*;
use speechseg_engine::time::duration_of;
use speechseg_eval::activity::compute_speech_spans;
use speechseg_eval::mixing::Signal;
use speechseg_formats::{Annotation, Format, TierKind, WavFormat, WavWriter, write_labels};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The relative paths of one output recording.
struct OutputNames {
    audio: PathBuf,
    labels: PathBuf,
}

/// The validated recordings.
struct Corpus {
    recordings: Vec<LabeledRecording>,
    has_speech: Vec<bool>,
    rate: u32,
}

fn write_audio(path: &Path, samples: &[f32], rate: u32) -> Result<()> {
    let encoded: Vec<_> = samples.iter().map(|sample| ((sample * 32768.0).round() as i16).to_le_bytes()).collect();
    write_atomically(path, |file| {
        let mut writer =
            WavWriter::new(file, WavFormat { rate, channels: 1, bits: 16, float: false, channel_mask: 0 })?;
        writer.append(encoded.as_flattened())?;
        writer.finish().map(drop)
    })
}

/// Formats a signal's speech segments as Audacity labels.
fn format_labels(signal: &Signal, rate: u32) -> Result<Vec<u8>> {
    let to_time = |sample_index: usize| duration_of(sample_index as u64, rate).into();
    let speech = Some(signal.speech.iter().map(|span| to_time(span.start)..to_time(span.end)).collect());
    let mut annotation = Annotation { duration: to_time(signal.samples.len()), speech, ..Annotation::default() };
    let mut text = Vec::new();
    write_labels(&mut text, Format::Audacity, &mut annotation)?;
    Ok(text)
}

impl Mix {
    /// Returns a recording's signal and its sample rate.
    fn load_signal(&self, files: &LabeledRecording) -> Result<(Signal, u32)> {
        let options = LoadOptions { track: self.track.track, channel: self.channel, rate: None };
        let (recording, mut labels) = files.load(&options, &self.labels)?;
        labels.retain(|label| !(self.epenthetic_silence && label.text.eq_ignore_ascii_case("epi")));
        let spans = compute_speech_spans(&labels).into_iter();
        let ranges = spans.map(|span| recording.sample_index_at(span.start)..recording.sample_index_at(span.end));
        let speech = ranges.filter(|range| !range.is_empty()).collect();
        Ok((Signal { speech, samples: recording.samples }, recording.rate))
    }

    /// Reads every recording once, so that an invalid one is reported before any file is written.
    fn validate_corpus(&self) -> Result<Corpus> {
        let recordings = list_labeled_recordings(&self.corpus, TierKind::Speech)?;
        let summarize = |files| self.load_signal(files).map(|(signal, rate)| (!signal.speech.is_empty(), rate));
        let (has_speech, rates): (Vec<_>, Vec<_>) = recordings.par_iter().map(summarize).collect::<Result<_>>()?;
        for (files, rate) in recordings.iter().zip(&rates) {
            ensure!(
                *rate == rates[0],
                "the sample rate of {} is {rate} Hz; expected {} Hz, as in {}",
                files.audio_path.display(),
                rates[0],
                recordings[0].audio_path.display()
            );
        }
        Ok(Corpus { recordings, has_speech, rate: rates[0] })
    }

    /// Writes, at every SNR, the signal and the label file that `create_file` returns for each index into `names`. The
    /// random numbers depend only on the seed and that index.
    fn write_files(
        &self,
        corpus: &Corpus,
        names: &[OutputNames],
        create_file: impl Fn(usize, &mut Rng) -> Result<(Signal, Vec<u8>)> + Sync,
    ) -> Result<()> {
        let conditions = self.list_conditions();
        let noises = NoiseSet::new(self.noise.as_deref(), corpus.rate)?;
        let input_paths = corpus.recordings.iter().flat_map(LabeledRecording::list_paths).chain(noises.list_paths());
        let guard = OutputGuard::new(input_paths, self.force);
        for (_, directory) in &conditions {
            for name in names {
                guard.check(&directory.join(&name.audio))?;
                guard.check(&directory.join(&name.labels))?;
            }
        }
        names.par_iter().enumerate().try_for_each(|(file_index, name)| {
            let mut rng = Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ file_index as u64).fork();
            let (signal, label_text) = create_file(file_index, &mut rng)?;
            let noise = noises.sample_noise(signal.samples.len(), &mut rng)?;
            for (snr_db, directory) in &conditions {
                let audio_path = directory.join(&name.audio);
                create_directory(&audio_path.with_file_name(""))?;
                write_audio(&audio_path, &signal.add_noise(&noise, *snr_db), corpus.rate)?;
                write_atomically(&directory.join(&name.labels), |file| file.write_all(&label_text))?;
            }
            Ok(())
        })
    }

    /// Copies each label file. A file that covers a corpus is split into Audacity label files.
    fn add_noise_to_each_file(&self, corpus: &Corpus) -> Result<()> {
        ensure!(
            self.out_dir.canonicalize().ok() != self.corpus.canonicalize().ok(),
            "--out-dir is {}, the corpus itself; expected a different directory",
            self.out_dir.display()
        );
        let mut names = Vec::new();
        for (files, has_speech) in corpus.recordings.iter().zip(&corpus.has_speech) {
            if !has_speech {
                let path = files.labels.path.display();
                eprintln!(
                    "speechseg: {path}: the labels have no speech, so the SNR is undefined and no noise is added"
                );
            }
            let labels = match files.labels.corpus_file {
                Some(_) => append_suffix(&files.name, ".txt"),
                None => files.name.with_file_name(files.labels.path.file_name().unwrap_or_default()),
            };
            names.push(OutputNames { audio: append_suffix(&files.name, ".wav"), labels });
        }
        self.write_files(corpus, &names, |file_index, _| {
            let files = &corpus.recordings[file_index];
            let (signal, rate) = self.load_signal(files)?;
            let label_text = match files.labels.corpus_file {
                Some(_) => format_labels(&signal, rate)?,
                None => std::fs::read(&files.labels.path).with_context(|| files.labels.path.display().to_string())?,
            };
            Ok((signal, label_text))
        })
    }

    /// Returns the sets of sentences from which one file can be drawn.
    fn group_sentences<'a>(&self, corpus: &'a Corpus) -> Result<Vec<Vec<&'a LabeledRecording>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (files, _) in corpus.recordings.iter().zip(&corpus.has_speech).filter(|(_, has_speech)| **has_speech) {
            let speaker = self.has_one_speaker_per_file().then(|| get_speaker(&files.name));
            groups.entry(speaker).or_default().push(files);
        }
        let largest_size = groups.values().map(Vec::len).max().unwrap_or(0);
        ensure!(
            largest_size >= self.sentences as usize,
            "{} has too few sentences{}: {largest_size}, but --sentences is {}",
            self.corpus.display(),
            if self.has_one_speaker_per_file() { " by one speaker" } else { "" },
            self.sentences
        );
        Ok(groups.into_values().filter(|group| group.len() >= self.sentences as usize).collect())
    }

    fn build_database(&self, corpus: &Corpus) -> Result<()> {
        let groups = self.group_sentences(corpus)?;
        let digit_count = self.files.to_string().len().max(3);
        let create_names = |number| OutputNames {
            audio: format!("{number:0digit_count$}.wav").into(),
            labels: format!("{number:0digit_count$}.txt").into(),
        };
        let names: Vec<_> = (1..=self.files).map(create_names).collect();
        self.write_files(corpus, &names, |_, rng| {
            let group = &groups[rng.usize(..groups.len())];
            let mut selected = rng.choose_multiple(group, self.sentences as usize);
            rng.shuffle(&mut selected);
            let sentences =
                selected.into_iter().map(|files| Ok(self.load_signal(files)?.0)).collect::<Result<Vec<_>>>()?;
            let signal = Signal::join(&sentences, self.get_non_speech_fraction(), rng);
            let label_text = format_labels(&signal, corpus.rate)?;
            Ok((signal, label_text))
        })
    }

    pub fn run(&self) -> Result<()> {
        self.validate_options()?;
        self.jobs.install(|| {
            let corpus = self.validate_corpus()?;
            if self.keep_files { self.add_noise_to_each_file(&corpus) } else { self.build_database(&corpus) }
        })
    }
}
