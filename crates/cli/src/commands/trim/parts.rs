//! Writes the WAV files and the time map of one recording. No file appears before all are complete.

use crate::corpus::batch::Batch;
use crate::output::{append_suffix, format_write_error};
use anyhow::{Context, Result};
use speechseg_engine::time::duration_of;
use speechseg_formats::{
    AtomicFile, AtomicFileSet, Overwrite, TimeMapEntry, WavFormat, WavWriter, read_time_map, write_time_map,
};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

pub const MAP_SUFFIX: &str = ".map.csv";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartNaming {
    /// `NAME.wav`.
    Single,
    /// `NAME-0001.wav` and so on.
    Numbered,
}

impl PartNaming {
    /// Returns the path of a part without its extension. Parts are numbered from 1.
    pub fn get_stem(self, base_path: &Path, part_number: usize) -> PathBuf {
        match self {
            Self::Single => base_path.into(),
            Self::Numbered => append_suffix(base_path, &format!("-{part_number:04}")),
        }
    }

    pub fn get_path(self, base_path: &Path, part_number: usize) -> PathBuf {
        append_suffix(&self.get_stem(base_path, part_number), ".wav")
    }

    /// The inverse of [`Self::get_path`].
    pub fn get_base_path(self, part_path: &Path) -> Option<&Path> {
        let stem = part_path.to_str()?.strip_suffix(".wav")?;
        match self {
            Self::Single => Some(Path::new(stem)),
            Self::Numbered => Some(Path::new(stem.rsplit_once('-')?.0)),
        }
    }
}

pub struct PartWriter<'a> {
    base_path: PathBuf,
    naming: PartNaming,
    format: WavFormat,
    batch: &'a Batch,
    part_count: usize,
    open_part: Option<WavWriter<AtomicFile>>,
    finished_files: AtomicFileSet,
    time_map: Vec<TimeMapEntry>,
}

impl<'a> PartWriter<'a> {
    pub fn new(base_path: PathBuf, naming: PartNaming, format: WavFormat, batch: &'a Batch) -> Result<Self> {
        let mut writer = Self {
            base_path,
            naming,
            format,
            batch,
            part_count: 0,
            open_part: None,
            finished_files: AtomicFileSet::default(),
            time_map: Vec::new(),
        };
        // A recording without speech gives an empty file, or no numbered files.
        if naming == PartNaming::Single {
            writer.start_part()?;
        }
        Ok(writer)
    }

    /// The directory of the output files.
    pub fn directory(&self) -> &Path {
        self.base_path.parent().expect("the base path is inside the output directory")
    }

    fn get_current_path(&self) -> PathBuf {
        self.naming.get_path(&self.base_path, self.part_count)
    }

    fn finish_part(&mut self) -> Result<()> {
        if let Some(part) = self.open_part.take() {
            let file = part.finish().with_context(|| format_write_error(&self.get_current_path()))?;
            self.finished_files.push(file)?;
        }
        Ok(())
    }

    pub fn start_part(&mut self) -> Result<()> {
        self.finish_part()?;
        self.part_count += 1;
        let path = self.get_current_path();
        match self.batch.overwrite() {
            // The commit compares the contents.
            Overwrite::IfIdentical => self.batch.guard().ensure_not_input(&path)?,
            Overwrite::Always | Overwrite::Never => self.batch.guard().check(&path)?,
        }
        let part = AtomicFile::create(&path).and_then(|file| WavWriter::new(file, self.format));
        self.open_part = Some(part.with_context(|| format_write_error(&path))?);
        Ok(())
    }

    fn get_part_duration(&self) -> Duration {
        duration_of(self.open_part.as_ref().map_or(0, WavWriter::frame_count), self.format.rate)
    }

    /// Starts an entry of the time map. `original_position` is the index of the next frame in the recording.
    pub fn start_segment(&mut self, original_position: u64) {
        self.time_map.push(TimeMapEntry {
            part: self.part_count,
            start: self.get_part_duration(),
            original_start: duration_of(original_position, self.format.rate),
            duration: Duration::ZERO,
        });
    }

    /// Appends frames to the current part and segment.
    pub fn append_frames(&mut self, frames: &[u8]) -> Result<()> {
        let part = self.open_part.as_mut().expect("a part has been started");
        part.append(frames).with_context(|| format_write_error(&self.get_current_path()))?;
        let end = self.get_part_duration();
        let segment = self.time_map.last_mut().expect("a segment has been started");
        segment.duration = end - segment.start;
        Ok(())
    }

    /// Removes the time map of a previous run, so that the input counts as incomplete until the new map exists.
    /// Also removes that run's parts that this run does not replace.
    fn remove_previous_results(&self, map_path: &Path) -> io::Result<()> {
        let Ok(previous_map) = read_time_map(map_path) else { return Ok(()) };
        if !map_path.is_symlink() {
            fs::remove_file(map_path)?;
        }
        if self.naming == PartNaming::Numbered {
            for entry in previous_map.iter().filter(|entry| entry.part > self.part_count) {
                let path = self.naming.get_path(&self.base_path, entry.part);
                if path.is_file() && !self.batch.guard().is_input(&path) {
                    fs::remove_file(path)?;
                }
            }
        }
        Ok(())
    }

    /// Publishes the parts, and then the time map.
    pub fn commit(mut self) -> Result<()> {
        self.finish_part()?;
        let map_path = append_suffix(&self.base_path, MAP_SUFFIX);
        let mut map_file = AtomicFile::create(&map_path).with_context(|| format_write_error(&map_path))?;
        write_time_map(&mut map_file, &self.time_map).with_context(|| format_write_error(&map_path))?;
        self.finished_files.push(map_file)?;
        if self.batch.overwrite() == Overwrite::Always {
            self.remove_previous_results(&map_path)
                .with_context(|| format!("cannot remove the previous results in {}", map_path.display()))?;
        }
        match self.finished_files.commit(self.batch.overwrite()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                anyhow::bail!("{error}: add --force to replace it")
            }
            result => Ok(result?),
        }
    }
}
