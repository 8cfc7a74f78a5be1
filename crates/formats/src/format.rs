//! The output formats and their file extensions.

use std::path::Path;
use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

/// A kind of result file.
#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// Praat's TextGrid, with a tier for speech and one for phones
    TextGrid,
    /// Audacity's labels: the phones if there are any, else the speech
    Audacity,
    /// NIST's RTTM: the speech
    Rttm,
    /// TIMIT's labels, in samples: the phones if there are any, else the speech
    Phn,
    /// JSON, with speech and phones
    Json,
    /// CSV, with speech and phones
    Csv,
    /// A NumPy array of cepstra, frames by columns
    Npy,
    /// The detector's raw score for each frame
    Scores,
    /// SubRip subtitles, with one cue for each speech segment
    Srt,
    /// Kaldi's segments file: the speech
    Segments,
    /// A cut list for FFmpeg's concat demuxer: the speech
    Ffconcat,
    /// A NumPy archive of features and their frame times
    Npz,
    /// A Kaldi archive of features, with its scp index
    Ark,
    /// One WAV file for each speech segment
    Wav,
}

impl Format {
    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::TextGrid => "TextGrid",
            Self::Audacity => "txt",
            other => other.into(),
        }
    }

    /// Returns whether [`write_labels`](crate::write_labels) writes this format.
    pub fn is_labels(self) -> bool {
        !self.is_array() && !matches!(self, Self::Scores | Self::Wav)
    }

    /// Returns whether [`ArrayWriter`](crate::ArrayWriter) writes this format.
    pub fn is_array(self) -> bool {
        matches!(self, Self::Npy | Self::Npz | Self::Ark)
    }

    /// Returns whether this is a label format that holds speech segments and no phones.
    pub fn is_speech_only(self) -> bool {
        matches!(self, Self::Rttm | Self::Srt | Self::Segments | Self::Ffconcat)
    }

    /// The format that a file's extension stands for, in any letter case.
    pub fn from_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::VARIANTS.iter().copied().find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }
}
