//! Label files. Each format's reader and writer are in one module.

mod audacity;
mod csv;
mod ctm;
mod ffconcat;
mod htk;
mod json;
mod kaldi_segments;
#[cfg(test)]
mod read_tests;
mod rttm;
mod scores;
mod srt;
mod textgrid;
mod timed_rows;
mod timit;
#[cfg(test)]
mod write_tests;
mod xlabel;

pub use scores::{Score, read_scores, write_score};

use crate::{Annotation, Format, LabelFile, ReadError, TierKind, read_text};
use std::io::{self, Write};
use std::path::Path;

/// A label format that can be read. If a recording has several label files, the earliest variant is preferred: beside
/// a `.phn`, TIMIT has a `.txt` that holds the sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum InputFormat {
    /// NIST's RTTM.
    Rttm,
    /// Praat's TextGrid, in the long, short or chronological text format.
    TextGrid,
    /// TIMIT's phones, in samples.
    Phn,
    /// Audacity's labels, or another table.
    Audacity,
    /// A table with any separator.
    Csv,
    /// JSON.
    Json,
    /// HTK's, WaveSurfer's or Festival's labels.
    Lab,
    /// Buckeye's phones.
    BuckeyePhones,
    /// Buckeye's words.
    BuckeyeWords,
    /// TIMIT's words, in samples.
    Wrd,
    /// Kaldi's `segments`.
    Segments,
    /// NIST's time-marked words or phones.
    Ctm,
    /// SubRip subtitles.
    Srt,
}

const EXTENSIONS: [(&str, InputFormat); 14] = [
    ("TextGrid", InputFormat::TextGrid),
    ("txt", InputFormat::Audacity),
    ("rttm", InputFormat::Rttm),
    ("csv", InputFormat::Csv),
    ("tsv", InputFormat::Csv),
    ("json", InputFormat::Json),
    ("phn", InputFormat::Phn),
    ("wrd", InputFormat::Wrd),
    ("lab", InputFormat::Lab),
    ("phones", InputFormat::BuckeyePhones),
    ("words", InputFormat::BuckeyeWords),
    ("segments", InputFormat::Segments),
    ("ctm", InputFormat::Ctm),
    ("srt", InputFormat::Srt),
];

impl InputFormat {
    /// The format that a file's extension stands for, in any letter case. Kaldi's `segments` has no extension.
    pub fn from_path(path: &Path) -> Option<Self> {
        let extension = path.extension().or(path.file_name().filter(|name| *name == "segments"))?;
        EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, format)| format)
    }

    /// The known extensions, for an error message.
    pub fn format_extensions() -> String {
        EXTENSIONS.map(|(extension, _)| format!(".{extension}")).join(", ")
    }

    /// Returns whether the format can hold labels of this kind.
    pub fn supports(self, kind: TierKind) -> bool {
        kind == TierKind::Speech
            || !matches!(self, Self::Rttm | Self::BuckeyeWords | Self::Wrd | Self::Segments | Self::Srt)
    }
}

impl LabelFile {
    /// Reads a file in the format that its extension stands for. `rate` converts times that are in samples.
    pub fn read(path: &Path, rate: u32) -> Result<Self, ReadError> {
        let format = InputFormat::from_path(path).ok_or_else(|| {
            ReadError::File(format!(
                "unknown label format; expected the extension {}",
                InputFormat::format_extensions()
            ))
        })?;
        Self::parse(&read_text(path)?, format, rate)
    }

    /// Parses text whose lines end in `\n`. `rate` converts times that are in samples.
    pub fn parse(text: &str, format: InputFormat, rate: u32) -> Result<Self, ReadError> {
        match format {
            InputFormat::Rttm => rttm::parse(text),
            InputFormat::TextGrid => textgrid::parse(text),
            InputFormat::Phn => timit::parse(text, "phones", rate),
            InputFormat::Wrd => timit::parse(text, "words", rate),
            InputFormat::Audacity | InputFormat::Csv if textgrid::has_signature(text) => textgrid::parse(text),
            InputFormat::Audacity => audacity::parse(text, rate),
            InputFormat::Csv => csv::parse(text, rate),
            InputFormat::Json => json::parse(text),
            InputFormat::Lab if xlabel::has_signature(text) => xlabel::parse(text, ""),
            InputFormat::Lab => htk::parse(text, rate),
            InputFormat::BuckeyePhones => xlabel::parse(text, "phones"),
            InputFormat::BuckeyeWords => xlabel::parse(text, "words"),
            InputFormat::Segments => kaldi_segments::parse(text),
            InputFormat::Ctm => ctm::parse(text),
            InputFormat::Srt => srt::parse(text),
        }
    }
}

/// Writes an annotation in a format for which [`Format::is_labels`] is true.
pub fn write_labels(output: &mut impl Write, format: Format, annotation: &mut Annotation) -> io::Result<()> {
    match format {
        Format::TextGrid => textgrid::write(output, annotation),
        Format::Audacity => audacity::write(output, annotation),
        Format::Rttm => rttm::write(output, annotation),
        Format::Phn => timit::write(output, annotation),
        Format::Json => json::write(output, annotation),
        Format::Csv => csv::write(output, annotation),
        Format::Srt => srt::write(output, annotation),
        Format::Segments => kaldi_segments::write(output, annotation),
        Format::Ffconcat => ffconcat::write(output, annotation),
        Format::Npy | Format::Npz | Format::Ark | Format::Scores | Format::Wav => {
            Err(io::Error::other(format!("format is {}; expected a label format", <&str>::from(format))))
        }
    }
}
