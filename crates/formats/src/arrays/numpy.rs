//! NumPy's `.npy` format, version 1.0, and its `.npz` archive.

use crate::AtomicFile;
use std::io::{self, Seek};
use zip::write::SimpleFileOptions;

/// Sufficient for any shape, so that the header can be rewritten in place when the row count is known.
const HEADER_SIZE_BYTES: usize = 128;
/// The magic string, the version, and the size of the rest of the header.
const HEADER_PREFIX: &[u8] = b"\x93NUMPY\x01\x00\x76\x00";

fn format_header(data_type: &str, shape: &str) -> Vec<u8> {
    let description = format!("{{'descr': '{data_type}', 'fortran_order': False, 'shape': ({shape}), }}");
    let padded_description = format!("{description:<0$}\n", HEADER_SIZE_BYTES - HEADER_PREFIX.len() - 1);
    [HEADER_PREFIX, padded_description.as_bytes()].concat()
}

pub fn format_matrix_header(row_count: u64, column_count: u32) -> Vec<u8> {
    format_header("<f4", &format!("{row_count}, {column_count}"))
}

pub fn format_times_header(time_count: u64) -> Vec<u8> {
    format_header("<f8", &format!("{time_count},"))
}

/// Stores named `.npy` files without compression, as `numpy.savez` does.
pub fn write_archive(output: AtomicFile, arrays: [(&str, AtomicFile); 2]) -> io::Result<AtomicFile> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
    let mut archive = zip::ZipWriter::new(output);
    for (name, mut array) in arrays {
        archive.start_file(format!("{name}.npy"), options)?;
        array.rewind()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 16, array), &mut archive)?;
    }
    Ok(archive.finish()?)
}
