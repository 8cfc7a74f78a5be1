//! Matrices of single-precision features, written a row at a time.

mod ark;
mod numpy;
mod spool;

pub use spool::RowSpool;

use crate::text_fields::sanitize_identifier;
use crate::{AtomicFile, AtomicFileSet, Format, Overwrite};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const VALUE_SIZE_BYTES: usize = size_of::<f32>();
const ROWS_PER_BLOCK: u64 = 256;

/// Reads the next rows of a matrix into `values`. `remaining_bytes` is the size of the unread rows.
fn read_block(
    input: &mut impl Read,
    column_count: u32,
    remaining_bytes: u64,
    values: &mut Vec<f32>,
) -> io::Result<u64> {
    let size_bytes = remaining_bytes.min(ROWS_PER_BLOCK * u64::from(column_count.max(1)) * VALUE_SIZE_BYTES as u64);
    let mut bytes = vec![0; size_bytes as usize];
    input.read_exact(&mut bytes)?;
    values.clear();
    values.extend(bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)));
    Ok(size_bytes)
}

enum Container {
    Npy,
    /// `times` is a second `.npy` file. The commit copies both into the archive.
    Npz {
        times: AtomicFile,
        time_count: u64,
    },
    Ark {
        key: String,
        path: PathBuf,
    },
}

/// Writes a matrix whose row count is not known at the start, as `npy`, `npz` or `ark`.
pub struct ArrayWriter {
    container: Container,
    /// A header of constant size, then the rows.
    matrix: AtomicFile,
    column_count: u32,
    data_size_bytes: u64,
}

impl ArrayWriter {
    /// Starts a file. `key` names the matrix in a Kaldi archive.
    pub fn create(path: &Path, format: Format, key: &str, column_count: u32) -> io::Result<Self> {
        let matrix = AtomicFile::create(path)?;
        let container = match format {
            Format::Npy => Container::Npy,
            Format::Npz => {
                let mut times = matrix.create_sibling()?;
                times.write_all(&numpy::format_times_header(0))?;
                Container::Npz { times, time_count: 0 }
            }
            Format::Ark => Container::Ark { key: sanitize_identifier(key), path: path.into() },
            other => {
                return Err(io::Error::other(format!("format is {}; expected npy, npz or ark", <&str>::from(other))));
            }
        };
        let mut writer = Self { container, matrix, column_count, data_size_bytes: 0 };
        writer.write_header()?;
        Ok(writer)
    }

    /// The number of values in a row.
    pub fn column_count(&self) -> u32 {
        self.column_count
    }

    fn row_count(&self) -> u64 {
        self.data_size_bytes / VALUE_SIZE_BYTES as u64 / u64::from(self.column_count.max(1))
    }

    fn write_header(&mut self) -> io::Result<()> {
        let header = match &self.container {
            Container::Ark { key, .. } => ark::format_header(key, self.row_count(), self.column_count)?,
            _ => numpy::format_matrix_header(self.row_count(), self.column_count),
        };
        self.matrix.rewind()?;
        self.matrix.write_all(&header)
    }

    /// Appends complete rows, as little-endian bytes. Only `npz` consumes `frame_times`, and needs one for each row
    /// by the time of the commit.
    pub fn append(&mut self, rows: &[u8], frame_times: impl IntoIterator<Item = Duration>) -> io::Result<()> {
        if let Container::Npz { times, time_count } = &mut self.container {
            for time in frame_times {
                times.write_all(&time.as_secs_f64().to_le_bytes())?;
                *time_count += 1;
            }
        }
        self.data_size_bytes += rows.len() as u64;
        self.matrix.write_all(rows)
    }

    /// Rewrites the rows in place. `update` is called with blocks of complete rows, in order.
    pub fn update_rows(&mut self, mut update: impl FnMut(&mut [f32])) -> io::Result<()> {
        let mut remaining_bytes = self.data_size_bytes;
        let mut values = Vec::new();
        self.matrix.seek(SeekFrom::End(-(remaining_bytes as i64)))?;
        while remaining_bytes > 0 {
            let size_bytes = read_block(&mut self.matrix, self.column_count, remaining_bytes, &mut values)?;
            remaining_bytes -= size_bytes;
            update(&mut values);
            let bytes: Vec<_> = values.iter().map(|value| value.to_le_bytes()).collect();
            self.matrix.seek_relative(-(size_bytes as i64))?;
            self.matrix.write_all(bytes.as_flattened())?;
        }
        Ok(())
    }

    /// Completes and publishes the file. `NAME.ark` gets the index `NAME.scp`, unless it is a device or a pipe.
    pub fn commit(mut self, overwrite: Overwrite) -> io::Result<()> {
        self.write_header()?;
        let row_count = self.row_count();
        match self.container {
            Container::Npz { time_count, .. } if time_count != row_count => {
                Err(io::Error::other(format!("the array has {row_count} rows but {time_count} frame times")))
            }
            Container::Npz { mut times, time_count } => {
                times.rewind()?;
                times.write_all(&numpy::format_times_header(time_count))?;
                let archive = self.matrix.create_sibling()?;
                numpy::write_archive(archive, [("features", self.matrix), ("times", times)])?.commit_with(overwrite)
            }
            Container::Ark { key, path } if !self.matrix.is_stream() => {
                let mut files = AtomicFileSet::default();
                files.push(ark::create_index(&path, &key)?)?;
                files.push(self.matrix)?;
                files.commit(overwrite)
            }
            Container::Npy | Container::Ark { .. } => self.matrix.commit_with(overwrite),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
        values.into_iter().flat_map(f32::to_le_bytes).collect()
    }

    /// Writes `row_count` rows of two values, floored at 3.
    fn write_example(path: &Path, row_count: u16) -> Vec<u8> {
        let mut writer = ArrayWriter::create(path, Format::from_path(path).unwrap(), "a b", 2).unwrap();
        let frame_times = (0..row_count).map(|row| Duration::from_millis(500) * row.into());
        writer.append(&encode((0..2 * row_count).map(f32::from)), frame_times).unwrap();
        writer.update_rows(|values| values.iter_mut().for_each(|value| *value = value.max(3.0))).unwrap();
        writer.commit(Overwrite::Never).unwrap();
        std::fs::read(path).unwrap()
    }

    fn split_npy(bytes: &[u8]) -> (&str, &[u8]) {
        let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
        (str::from_utf8(header).unwrap(), data)
    }

    #[test]
    fn npy_has_the_shape_and_the_updated_rows() {
        let directory = tempfile::tempdir().unwrap();
        let bytes = write_example(&directory.path().join("a.npy"), 700);
        let (header, data) = split_npy(&bytes);
        assert!(header.contains("'shape': (700, 2)"), "{header}");
        assert_eq!(data, encode((0..1400u16).map(|value| value.max(3).into())));
    }

    #[test]
    fn npz_has_features_and_times() {
        let directory = tempfile::tempdir().unwrap();
        let bytes = write_example(&directory.path().join("a.npz"), 2);
        let mut archive = zip::ZipArchive::new(io::Cursor::new(bytes)).unwrap();
        let mut read_member = |name| {
            let mut bytes = Vec::new();
            archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
            bytes
        };
        assert_eq!(split_npy(&read_member("features.npy")).1, encode([3.0; 4]));
        let times = read_member("times.npy");
        assert!(split_npy(&times).0.contains("'<f8', 'fortran_order': False, 'shape': (2,)"));
        assert_eq!(split_npy(&times).1, [0.0, 0.5].map(f64::to_le_bytes).as_flattened());
    }

    #[test]
    fn ark_index_points_to_the_matrix() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.ark");
        let expected = [b"a_b \0BFM \x04\x01\0\0\0\x04\x02\0\0\0", &encode([3.0; 2])[..]].concat();
        assert_eq!(write_example(&path, 1), expected);
        let index = std::fs::read_to_string(path.with_extension("scp")).unwrap();
        assert_eq!(index, format!("a_b {}:4\n", path.display()));
    }

    #[test]
    fn spool_returns_blocks_of_complete_rows() {
        let expected: Vec<_> = (0..3000u16).map(f32::from).collect();
        let mut spool = RowSpool::new(3);
        spool.append(&encode(expected.clone())).unwrap();
        let mut actual = Vec::new();
        let collect_block = |values: &mut [f32]| {
            assert!(values.len().is_multiple_of(3));
            actual.extend_from_slice(values);
            Ok(())
        };
        spool.for_each_block(collect_block).unwrap();
        assert_eq!(actual, expected);
    }
}
