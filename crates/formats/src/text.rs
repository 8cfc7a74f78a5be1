//! Reads text files, and the numbers in them.

use std::io::Read;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

/// The size of the scores of 20 hours.
const MAX_FILE_SIZE_BYTES: u64 = 256 << 20;

/// The reason why a file could not be read. The caller names the file.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// An error of the operating system.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// An invalid line, with its number from 1.
    #[error("line {0}: {1}")]
    Line(usize, String),
    /// An error that concerns the entire file.
    #[error("{0}")]
    File(String),
    /// The file is valid, but no tier can be identified as the requested kind.
    #[error("{0}")]
    MissingTier(String),
}

/// Reads UTF-8, or UTF-16 with a byte order mark, and converts every line ending to `\n`.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    let create_size_error =
        || ReadError::File(format!("the file exceeds the limit of {} MiB", MAX_FILE_SIZE_BYTES >> 20));
    let file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_SIZE_BYTES {
        return Err(create_size_error());
    }
    // A pipe or a device has no size in its metadata.
    let mut bytes = Vec::new();
    file.take(MAX_FILE_SIZE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_SIZE_BYTES {
        return Err(create_size_error());
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Parses a finite number with a decimal point or a decimal comma.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let number: f64 = if text.contains(',') { text.replace(',', ".").parse() } else { text.parse() }.ok()?;
    number.is_finite().then_some(number)
}

/// Parses a number, or a clock time such as `1:02.5` as seconds.
pub(crate) fn parse_time(text: &str) -> Option<f64> {
    text.split(':').try_fold(0.0, |total, part| Some(total * 60.0 + parse_number(part)?))
}

/// Replaces compatibility forms, such as full-width letters, and removes padding from both ends.
pub(crate) fn clean_name(name: &str) -> String {
    name.trim_matches(|character: char| character.is_whitespace() || character.is_control()).nfkc().collect()
}

/// Returns the letters and digits of a name, in lower case.
pub(crate) fn normalize_name(name: &str) -> String {
    name.nfkc().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
