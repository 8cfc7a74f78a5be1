//! A Kaldi archive that holds one binary matrix, and its `scp` index.

use crate::AtomicFile;
use crate::text_fields::{format_absolute_path, require_single_line};
use std::io::{self, Write};
use std::path::Path;

/// The key, the binary marker, the token of a float matrix, and each dimension preceded by its size in bytes.
pub fn format_header(key: &str, row_count: u64, column_count: u32) -> io::Result<Vec<u8>> {
    let row_count = i32::try_from(row_count)
        .map_err(|_| io::Error::other(format!("the matrix has {row_count} rows; Kaldi's limit is {}", i32::MAX)))?;
    // Kaldi requires both dimensions of an empty matrix to be zero.
    let column_count = if row_count == 0 { 0 } else { column_count };
    Ok([key.as_bytes(), b" \0BFM \x04", &row_count.to_le_bytes(), b"\x04", &column_count.to_le_bytes()].concat())
}

/// Creates the index of the archive at `archive_path`. The offset is that of the binary marker.
pub fn create_index(archive_path: &Path, key: &str) -> io::Result<AtomicFile> {
    let mut index_path = archive_path.with_extension("scp");
    if index_path == archive_path {
        index_path.add_extension("scp");
    }
    let location = format_absolute_path(archive_path)?;
    let mut index = AtomicFile::create(&index_path)?;
    writeln!(index, "{key} {}:{}", require_single_line(&location, "an scp file")?, key.len() + 1)?;
    Ok(index)
}
