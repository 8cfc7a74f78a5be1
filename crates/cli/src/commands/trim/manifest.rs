//! Lists the results of a run in one manifest.
//!
//! The entries are read back from the output directory, so they include the inputs that an earlier run completed.
//! An existing manifest of the same corpus is extended, which lets shards share one.

use super::parts::{MAP_SUFFIX, PartNaming};
use crate::corpus::batch::Batch;
use crate::corpus::inputs::Input;
use crate::output::{append_suffix, create_directory};
use crate::pipeline::source::STANDARD_STREAM;
use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use speechseg_formats::{
    ManifestEntry, ManifestFormat, Overwrite, read_manifest_audio_paths, read_time_map, read_wav_info, write_manifest,
};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf, absolute};
use strum::VariantArray;

#[derive(clap::Args, Debug)]
pub struct ManifestOptions {
    /// List all audio files of the run in this manifest. For the kaldi format, this is a data directory
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// The format of the manifest. With kaldi, the audio has 16 bits [default: nemo]
    #[arg(long, value_name = "FORMAT", requires = "manifest", ignore_case = true, value_parser = create_format_parser())]
    manifest_format: Option<ManifestFormat>,
}

fn create_format_parser() -> impl TypedValueParser<Value = ManifestFormat> {
    PossibleValuesParser::new(ManifestFormat::VARIANTS.iter().map(<&str>::from)).try_map(|name| name.parse())
}

impl ManifestOptions {
    pub fn get_manifest(&self) -> Option<Manifest<'_>> {
        let path = self.manifest.as_deref()?;
        let path = if path == STANDARD_STREAM { Path::new("/dev/stdout") } else { path };
        Some(Manifest { path, format: self.manifest_format.unwrap_or_default() })
    }

    /// Kaldi reads only 16-bit PCM.
    pub fn requires_16_bits(&self) -> bool {
        self.manifest_format == Some(ManifestFormat::Kaldi)
    }
}

pub struct Manifest<'a> {
    path: &'a Path,
    format: ManifestFormat,
}

/// The contents of an existing manifest.
#[derive(Default)]
struct ExistingEntries {
    /// Absolute paths.
    audio_paths: HashSet<PathBuf>,
    /// Indices in [`Batch::all_inputs`].
    input_indices: HashSet<usize>,
}

/// Returns an entry for each part of an input, or none if the input is incomplete.
fn read_input_entries(input: &Input, batch: &Batch, naming: PartNaming) -> Result<Vec<ManifestEntry>> {
    let base_path = absolute(batch.get_base_path(input))?;
    let map_path = append_suffix(&base_path, MAP_SUFFIX);
    if !map_path.exists() {
        return Ok(Vec::new());
    }
    let time_map = read_time_map(&map_path).with_context(|| map_path.display().to_string())?;
    let mut entries = Vec::new();
    for part_map in time_map.chunk_by(|first, second| first.part == second.part) {
        let part_number = part_map[0].part;
        let audio_path = naming.get_path(&base_path, part_number);
        let (format, frame_count) = read_wav_info(&audio_path)
            .with_context(|| format!("cannot read {}, which {} lists", audio_path.display(), map_path.display()))?;
        entries.push(ManifestEntry {
            id: naming.get_stem(&input.name, part_number).display().to_string(),
            audio_path,
            source: input.source.get_absolute_location()?,
            format,
            frame_count,
            time_map: part_map.to_vec(),
        });
    }
    Ok(entries)
}

impl Manifest<'_> {
    fn format_exists_error(&self) -> String {
        format!("{} exists with other contents: delete it, or add --force to replace it", self.path.display())
    }

    /// Fails if the manifest exists and lists a file that is not a result of this batch.
    fn read_existing_entries(&self, batch: &Batch, naming: PartNaming) -> Result<Option<ExistingEntries>> {
        if !self.format.list_files(self.path).iter().all(|path| path.is_file()) {
            return Ok(None);
        }
        let mut input_indices = HashMap::new();
        for (index, input) in batch.all_inputs().iter().enumerate() {
            input_indices.insert(absolute(batch.get_base_path(input))?, index);
        }
        let mut existing = ExistingEntries::default();
        for audio_path in read_manifest_audio_paths(self.path, self.format)? {
            let input_index = naming.get_base_path(&audio_path).and_then(|base_path| input_indices.get(base_path));
            let input_index = input_index.with_context(|| format!("{} is not from this run", audio_path.display()))?;
            existing.input_indices.insert(*input_index);
            existing.audio_paths.insert(audio_path);
        }
        Ok(Some(existing))
    }

    /// As [`Self::read_existing_entries`], but with `--force`, an unrelated file counts as absent.
    fn find_entries_to_keep(&self, batch: &Batch, naming: PartNaming) -> Result<Option<ExistingEntries>> {
        match self.read_existing_entries(batch, naming) {
            Err(_) if batch.overwrite() == Overwrite::Always => Ok(None),
            result => result.with_context(|| self.format_exists_error()),
        }
    }

    /// Fails if the manifest would replace an input, or an unrelated file without `--force`.
    pub fn check_target(&self, batch: &Batch, naming: PartNaming) -> Result<()> {
        for path in self.format.list_files(self.path) {
            batch.guard().ensure_not_input(&path)?;
        }
        self.find_entries_to_keep(batch, naming)?;
        Ok(())
    }

    /// Locks the manifest's directory until the returned file is closed.
    fn lock_directory(&self) -> Result<File> {
        let path = absolute(self.path)?;
        let directory = path.parent().unwrap_or(&path);
        create_directory(directory)?;
        let lock = File::open(directory).and_then(|file| file.lock().map(|()| file));
        lock.with_context(|| format!("cannot lock the directory {}", directory.display()))
    }

    /// Lists the complete inputs of this shard, and those that the manifest already lists.
    pub fn write(&self, batch: &Batch, naming: PartNaming) -> Result<()> {
        let _lock = batch.is_sharded().then(|| self.lock_directory()).transpose()?;
        let existing = self.find_entries_to_keep(batch, naming)?;
        let mut entries = Vec::new();
        for (index, input) in batch.all_inputs().iter().enumerate() {
            let is_listed = existing.as_ref().is_some_and(|existing| existing.input_indices.contains(&index));
            if is_listed || batch.is_in_shard(index) {
                entries.extend(read_input_entries(input, batch, naming)?);
            }
        }

        let overwrite = match existing {
            _ if batch.overwrite() == Overwrite::Always => Overwrite::Always,
            None => Overwrite::IfIdentical,
            Some(existing) => {
                // This changes nothing, and fails if the user has edited the manifest, for example to add transcripts.
                let mut listed_entries = entries.clone();
                listed_entries.retain(|entry| existing.audio_paths.contains(&entry.audio_path));
                write_manifest(self.path, self.format, &listed_entries, Overwrite::IfIdentical)
                    .with_context(|| self.format_exists_error())?;
                Overwrite::Always
            }
        };
        Ok(write_manifest(self.path, self.format, &entries, overwrite)?)
    }
}
