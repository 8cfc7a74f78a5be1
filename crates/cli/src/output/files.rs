//! Creates files and directories, with errors that name the path.

use anyhow::{Context, Result};
use speechseg_formats::AtomicFile;
use std::io;
use std::path::{Path, PathBuf};

/// Appends text to a file name. `Path::with_extension` would shorten a name that contains a dot.
pub fn append_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

pub fn format_write_error(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Writes a file that appears complete or not at all.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut AtomicFile) -> io::Result<()>) -> Result<()> {
    let write_file = || {
        let mut file = AtomicFile::create(path)?;
        write(&mut file)?;
        file.commit()
    };
    write_file().with_context(|| format_write_error(path))
}

pub fn create_directory(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).with_context(|| format!("cannot create the directory {}", path.display()))
}
