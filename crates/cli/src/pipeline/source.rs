//! The location of a recording.

use std::fmt;
use std::path::{Path, PathBuf};

/// The argument that stands for standard input or standard output.
pub const STANDARD_STREAM: &str = "-";

#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    /// A URI with any scheme but `file`.
    Uri(String),
    Stdin,
}

impl Source {
    /// Interprets a command-line argument.
    pub fn new(argument: &Path) -> Self {
        if argument == STANDARD_STREAM {
            return Self::Stdin;
        }
        match argument.to_str() {
            Some(uri) if uri.contains("://") && !argument.exists() => match glib::filename_from_uri(uri) {
                Ok((path, _hostname)) => Self::File(path),
                Err(_) => Self::Uri(uri.into()),
            },
            _ => Self::File(argument.into()),
        }
    }

    /// The path of the local file or stream, if there is one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Uri(_) => None,
            Self::Stdin => Some(Path::new("/dev/stdin")),
        }
    }

    /// Whether the source can be opened and read more than once.
    pub fn is_regular_file(&self) -> bool {
        matches!(self, Self::File(path) if path.is_file())
    }

    /// The absolute path or the URI, for a reference from an output file.
    pub fn get_absolute_location(&self) -> std::io::Result<String> {
        Ok(match self {
            Self::File(path) => std::path::absolute(path)?.display().to_string(),
            Self::Uri(uri) => uri.clone(),
            Self::Stdin => STANDARD_STREAM.into(),
        })
    }

    /// The file name without its extension.
    pub fn stem(&self) -> PathBuf {
        let path = match self {
            Self::File(path) => path,
            Self::Uri(uri) => Path::new(uri.split(['?', '#']).next().unwrap_or_default()),
            Self::Stdin => Path::new("stdin"),
        };
        path.file_stem().unwrap_or("stream".as_ref()).into()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Uri(uri) => uri.fmt(formatter),
            Self::Stdin => "standard input".fmt(formatter),
        }
    }
}
