//! Expands files, directories and URIs into a list of named recordings.

use crate::pipeline::source::Source;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const MEDIA_EXTENSIONS: &str = "3g2 3ga 3gp aac ac3 adts aif aifc aiff amr ape asf au avi awb bwf caf dss dts eac3 ec3 \
    f4a f4v flac flv g722 gsm m2ts m4a m4b m4r m4v mka mkv mov mp2 mp3 mp4 mpc mpeg mpg mpga mts mxf nist nut oga ogg \
    ogv opus ra rf64 rm shn snd sph spx tak ts tta voc vob w64 wav wave weba webm wma wmv wv wv1 wv2";

#[derive(Clone, Debug)]
pub struct Input {
    pub source: Source,
    /// The path of the results relative to the output directory, without an extension.
    pub name: PathBuf,
}

/// Whether a path has the extension of an audio or video format.
pub fn is_media_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    MEDIA_EXTENSIONS.split(' ').any(|media_extension| extension.eq_ignore_ascii_case(media_extension))
}

/// Lists the files in and below a directory in order, as pairs of the relative path without its extension and the
/// path. Hidden files and `excluded_directory` are skipped. A broken link is listed, and fails when it is read.
pub fn list_files(directory: &Path, excluded_directory: Option<&Path>) -> Result<Vec<(PathBuf, PathBuf)>> {
    let excluded_directory = excluded_directory.and_then(|path| path.canonicalize().ok());
    let is_excluded = |entry: &DirEntry| match &excluded_directory {
        Some(excluded) if entry.file_type().is_dir() => entry.path().canonicalize().is_ok_and(|path| path == *excluded),
        _ => false,
    };
    let is_hidden = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_listed = |entry: &DirEntry| entry.depth() == 0 || !(is_hidden(entry) || is_excluded(entry));

    let mut files = Vec::new();
    for entry in WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_listed) {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => error.path().filter(|path| path.is_symlink()).map(PathBuf::from).ok_or(error)?,
        };
        files.push((path.strip_prefix(directory)?.with_extension(""), path));
    }
    Ok(files)
}

/// Returns the recordings that the arguments name. A subdirectory that is `output_directory` is not searched.
pub fn collect_inputs(arguments: &[PathBuf], output_directory: Option<&Path>) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for argument in arguments {
        match Source::new(argument) {
            Source::File(directory) if directory.is_dir() => {
                let files = list_files(&directory, output_directory)
                    .with_context(|| format!("cannot list the directory {}", directory.display()))?;
                let media_files = files.into_iter().filter(|(_, path)| is_media_file(path));
                inputs.extend(media_files.map(|(name, path)| Input { source: Source::File(path), name }));
            }
            source => inputs.push(Input { name: source.stem(), source }),
        }
    }
    ensure!(!inputs.is_empty(), "no audio or video files in {}", arguments[0].display());
    Ok(inputs)
}
