//! The arguments of `mix`.

use crate::corpus::batch::Jobs;
use crate::corpus::labeled::LabelOptions;
use crate::pipeline::decoder::TrackOption;
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// The name of each SNR's directory is this prefix and the number.
pub const SNR_DIRECTORY_PREFIX: &str = "snr";
const MAX_SNR_DB: f64 = 200.0;
const MAX_NON_SPEECH_FRACTION: f64 = 0.99;

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum Speakers {
    Mixed,
    Same,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Preset {
    /// Mixed speakers, 60 % non-speech
    Dbvad1,
    /// Mixed speakers, 20 % non-speech
    Dbvad2,
    /// One speaker in each file, 60 % non-speech
    Dbvad3,
    /// One speaker in each file, 20 % non-speech
    Dbvad4,
}

#[derive(clap::Args, Debug)]
pub struct Mix {
    /// A directory of sentences with label files. The speaker is a recording's subdirectory, or else its name up to
    /// the first _ or -
    pub(super) corpus: PathBuf,
    /// The directory for 001.wav, 001.txt and so on. With several SNRs, each gets a subdirectory such as snr10
    #[arg(long, short, value_name = "DIR")]
    pub(super) out_dir: PathBuf,
    /// A database of Winebarger's thesis, which sets the defaults of --speakers and --non-speech
    #[arg(long, default_value = "dbvad1", ignore_case = true)]
    preset: Preset,
    /// The number of files
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub(super) files: u32,
    /// The number of sentences in each file
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(super) sentences: u32,
    /// Whether a file's sentences are by one speaker
    #[arg(long)]
    speakers: Option<Speakers>,
    /// The fraction of each file that is not speech, from 0 to 0.99
    #[arg(long, value_name = "FRACTION")]
    non_speech: Option<f64>,
    /// Only add noise: every recording keeps its name, its duration and its labels
    #[arg(long, requires = "snr", conflicts_with_all = ["preset", "files", "sentences", "speakers", "non_speech"])]
    pub(super) keep_files: bool,
    /// Count TIMIT's epenthetic silence (epi) as non-speech
    #[arg(long)]
    pub(super) epenthetic_silence: bool,
    /// Signal-to-noise ratios in dB, measured on the speech alone [default: no noise]
    #[arg(long, value_name = "DB,...", value_delimiter = ',', allow_hyphen_values = true)]
    snr: Vec<f64>,
    /// A recording of noise, or a directory of them [default: white noise]
    #[arg(long, value_name = "PATH", requires = "snr")]
    pub(super) noise: Option<PathBuf>,
    /// The random seed. The same seed gives the same files
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) seed: u64,
    /// Overwrite existing files
    #[arg(long)]
    pub(super) force: bool,
    #[command(flatten)]
    pub(super) labels: LabelOptions,
    #[command(flatten)]
    pub(super) track: TrackOption,
    /// The channel of the corpus's recordings, from 0 [default: the downmix]
    #[arg(long, value_name = "N")]
    pub(super) channel: Option<usize>,
    #[command(flatten)]
    pub(super) jobs: Jobs,
}

impl Mix {
    pub(super) fn validate_options(&self) -> Result<()> {
        let fraction = self.get_non_speech_fraction();
        ensure!(
            (0.0..=MAX_NON_SPEECH_FRACTION).contains(&fraction),
            "--non-speech is {fraction}; expected a fraction from 0 to {MAX_NON_SPEECH_FRACTION}, such as 0.6 for 60 %"
        );
        for snr in &self.snr {
            ensure!(snr.abs() <= MAX_SNR_DB, "--snr is {snr}; expected -{MAX_SNR_DB} to {MAX_SNR_DB} dB");
        }
        Ok(())
    }

    pub(super) fn get_non_speech_fraction(&self) -> f64 {
        self.non_speech.unwrap_or(match self.preset {
            Preset::Dbvad1 | Preset::Dbvad3 => 0.6,
            Preset::Dbvad2 | Preset::Dbvad4 => 0.2,
        })
    }

    pub(super) fn has_one_speaker_per_file(&self) -> bool {
        match self.speakers {
            Some(speakers) => speakers == Speakers::Same,
            None => matches!(self.preset, Preset::Dbvad3 | Preset::Dbvad4),
        }
    }

    /// Returns each SNR in dB with its output directory.
    pub(super) fn list_conditions(&self) -> Vec<(f64, PathBuf)> {
        match self.snr[..] {
            [] => vec![(f64::INFINITY, self.out_dir.clone())],
            [snr] => vec![(snr, self.out_dir.clone())],
            _ => self.snr.iter().map(|&snr| (snr, self.out_dir.join(format!("{SNR_DIRECTORY_PREFIX}{snr}")))).collect(),
        }
    }
}
