//! Temporary storage for the first pass of a two-pass computation.

use super::read_block;
use crate::boundaries::add_temp_directory_context;
use std::io::{self, BufWriter, Seek, Write};
use tempfile::SpooledTempFile;

/// Above this size the rows move to a temporary file.
const MAX_BYTES_IN_MEMORY: usize = 1 << 22;

/// Rows of single-precision values, stored with bounded memory.
#[derive(Debug)]
pub struct RowSpool {
    rows: BufWriter<SpooledTempFile>,
    column_count: u32,
}

impl RowSpool {
    /// Creates an empty spool.
    pub fn new(column_count: u32) -> Self {
        Self { rows: BufWriter::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)), column_count }
    }

    /// Appends complete rows, as little-endian bytes.
    pub fn append(&mut self, rows: &[u8]) -> io::Result<()> {
        self.rows.write_all(rows).map_err(add_temp_directory_context)
    }

    /// Calls `callback` with blocks of complete rows, in order. Changes to a block are not stored.
    pub fn for_each_block(&mut self, mut callback: impl FnMut(&mut [f32]) -> io::Result<()>) -> io::Result<()> {
        let mut remaining_bytes = self.rows.seek(io::SeekFrom::End(0)).map_err(add_temp_directory_context)?;
        let mut values = Vec::new();
        self.rows.rewind()?;
        while remaining_bytes > 0 {
            remaining_bytes -= read_block(self.rows.get_mut(), self.column_count, remaining_bytes, &mut values)?;
            callback(&mut values)?;
        }
        Ok(())
    }
}
