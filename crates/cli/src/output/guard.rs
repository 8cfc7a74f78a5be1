//! Protects the inputs and other existing files from being overwritten.

use anyhow::{Result, ensure};
use file_id::{FileId, get_file_id};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub struct OutputGuard {
    input_paths: Vec<PathBuf>,
    /// Identifies the inputs through any link. Computed when the first existing output is checked.
    input_ids: OnceLock<HashSet<FileId>>,
    force: bool,
}

impl OutputGuard {
    /// `force` allows an existing file to be replaced, unless it is an input.
    pub fn new(input_paths: impl IntoIterator<Item = PathBuf>, force: bool) -> Self {
        Self { input_paths: input_paths.into_iter().collect(), input_ids: OnceLock::new(), force }
    }

    /// Whether `path` is a regular file that is also an input.
    pub fn is_input(&self, path: &Path) -> bool {
        let collect_ids = || self.input_paths.iter().filter_map(|path| get_file_id(path).ok()).collect();
        path.is_file() && get_file_id(path).is_ok_and(|id| self.input_ids.get_or_init(collect_ids).contains(&id))
    }

    pub fn ensure_not_input(&self, path: &Path) -> Result<()> {
        ensure!(
            !self.is_input(path),
            "the output file {} is an input file, and writing would replace it; choose a different output location",
            path.display()
        );
        Ok(())
    }

    /// Fails if `path` is an input, or if it exists and `force` is not set.
    pub fn check(&self, path: &Path) -> Result<()> {
        self.ensure_not_input(path)?;
        ensure!(self.force || !path.is_file(), "{} exists: add --force to replace it", path.display());
        Ok(())
    }
}
