//! Groups the audio, label and score files that belong to one recording.

use super::inputs::{is_media_file, list_files};
use anyhow::{Context, Result};
use speechseg_formats::{Format, InputFormat, LabelFile, TierKind, sanitize_identifier};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The location of one recording's labels.
#[derive(Clone, Debug)]
pub struct LabelSource {
    pub path: PathBuf,
    /// The recording's name, for a file that covers several.
    pub recording: String,
    /// The contents of a file that covers a corpus, so that it is parsed only once.
    pub corpus_file: Option<Arc<LabelFile>>,
}

/// The files whose names differ only in the extension.
#[derive(Clone, Debug, Default)]
pub struct FileGroup {
    paths: Vec<PathBuf>,
    /// The recording's entry in a label file that covers a corpus.
    corpus_labels: Option<LabelSource>,
}

/// The groups by relative path without an extension.
pub type FileIndex = BTreeMap<PathBuf, FileGroup>;

fn list_siblings(file: &Path) -> Result<Vec<PathBuf>> {
    let directory = std::path::absolute(file)?.with_file_name("");
    let mut paths: Vec<_> = std::fs::read_dir(directory)?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

impl FileGroup {
    /// Groups an audio file with the label files beside it, or a label file with the audio beside it.
    pub fn from_file(file: &Path) -> Result<Self> {
        file.metadata().with_context(|| file.display().to_string())?;
        let is_complement =
            |other: &PathBuf| other.file_stem() == file.file_stem() && is_media_file(other) != is_media_file(file);
        let complements = list_siblings(file)?.into_iter().filter(is_complement);
        Ok(Self { paths: [file.to_owned()].into_iter().chain(complements).collect(), corpus_labels: None })
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().chain(self.corpus_labels.as_ref().map(|labels| &labels.path)).cloned()
    }

    pub fn find_audio(&self) -> Option<&Path> {
        self.paths.iter().map(PathBuf::as_path).find(|path| is_media_file(path))
    }

    pub fn find_scores(&self) -> Option<&Path> {
        self.paths.iter().map(PathBuf::as_path).find(|path| Format::from_path(path) == Some(Format::Scores))
    }

    /// Returns the label file of the most preferred format that can hold labels of this kind.
    pub fn find_labels(&self, kind: TierKind) -> Option<LabelSource> {
        let get_format = |path: &Path| InputFormat::from_path(path).filter(|format| format.supports(kind));
        let candidates = self.paths.iter().filter_map(|path| Some((get_format(path)?, path)));
        let Some((_, path)) = candidates.min() else { return self.corpus_labels.clone() };
        let recording = path.file_stem().unwrap_or_default().to_string_lossy().into();
        Some(LabelSource { path: path.clone(), recording, corpus_file: None })
    }
}

/// Indexes the files in and below a directory, or one file under its stem.
pub fn index_files(path: &Path) -> Result<FileIndex> {
    if !path.is_dir() {
        return Ok([(path.file_stem().unwrap_or_default().into(), FileGroup::from_file(path)?)].into());
    }
    let mut index = FileIndex::new();
    for (name, file) in
        list_files(path, None).with_context(|| format!("cannot list the directory {}", path.display()))?
    {
        index.entry(name).or_default().paths.push(file);
    }
    Ok(index)
}

/// Finds the name in an index for a recording's name in a label file.
struct NameResolver {
    /// `None` for an identifier that fits several names.
    names: HashMap<String, Option<PathBuf>>,
}

impl NameResolver {
    fn new<'a>(known_names: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut names = HashMap::new();
        for name in known_names {
            for key in [name.as_os_str(), name.file_name().unwrap_or_default()] {
                let entry =
                    names.entry(sanitize_identifier(&key.to_string_lossy())).or_insert_with(|| Some(name.clone()));
                entry.take_if(|other| other != name);
            }
        }
        Self { names }
    }

    fn resolve(&self, recording: &str) -> Option<PathBuf> {
        let stem = Path::new(recording).file_stem().filter(|_| is_media_file(Path::new(recording)));
        let mut keys = [recording].into_iter().chain(stem.and_then(|stem| stem.to_str()));
        keys.find_map(|key| self.names.get(&sanitize_identifier(key))?.clone())
    }
}

/// Replaces each label file that covers a corpus, such as one RTTM for all recordings, by an entry for each of its
/// recordings. `partner_names` are the names that the index will be paired with. Returns whether there was such a file.
pub fn expand_corpus_files(
    index: &mut FileIndex,
    partner_names: &[PathBuf],
    kind: TierKind,
    rate: u32,
) -> Result<bool> {
    let audio_names = index.iter().filter(|(_, group)| group.find_audio().is_some()).map(|(name, _)| name);
    let resolver = NameResolver::new(audio_names.chain(partner_names));
    let mut corpus_files = Vec::new();
    for (name, group) in index.iter().filter(|(_, group)| group.find_audio().is_none()) {
        let Some(source) = group.find_labels(kind) else { continue };
        let has_partner = partner_names.binary_search(name).is_ok();
        let format = InputFormat::from_path(&source.path);
        if has_partner && !matches!(format, Some(InputFormat::Rttm | InputFormat::Segments | InputFormat::Ctm)) {
            continue;
        }
        // An invalid file is reported when its labels are needed.
        let Ok(file) = LabelFile::read(&source.path, rate) else { continue };
        let is_corpus_file = match file.list_recordings()[..] {
            [] => false,
            [recording] => !has_partner && resolver.resolve(recording).is_some(),
            _ => file.find_recording(&source.recording).is_none(),
        };
        if is_corpus_file {
            corpus_files.push((name.clone(), source.path, Arc::new(file)));
        }
    }

    for (name, ..) in &corpus_files {
        index.remove(name);
    }
    for (_, path, file) in &corpus_files {
        let siblings = list_siblings(path)?;
        let audio_files: HashMap<_, _> = siblings
            .iter()
            .filter(|path| is_media_file(path))
            .filter_map(|path| Some((path.file_stem()?, path)))
            .collect();
        for recording in file.list_recordings() {
            let name = resolver.resolve(recording).unwrap_or_else(|| recording.into());
            let audio = audio_files.get(name.as_os_str()).map(|&path| path.clone());
            let group =
                index.entry(name).or_insert_with(|| FileGroup { paths: Vec::from_iter(audio), corpus_labels: None });
            let source =
                LabelSource { path: path.clone(), recording: recording.into(), corpus_file: Some(file.clone()) };
            group.corpus_labels.get_or_insert(source);
        }
    }
    Ok(!corpus_files.is_empty())
}
