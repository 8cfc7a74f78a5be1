//! A list of phone boundaries whose memory use is bounded.

use crate::Seconds;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use tempfile::SpooledTempFile;

/// Above this size, about half an hour of speech, the list moves to a temporary file.
const MAX_BYTES_IN_MEMORY: usize = 1 << 18;

/// A boundary between two phones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boundary {
    /// From the start of the recording.
    pub time: Seconds,
    /// From 0 to 1.
    pub strength: f32,
}

/// Boundaries in order of time, and the labels of the intervals between them.
#[derive(Debug)]
pub struct Boundaries {
    /// Each record is a time, a strength, and the index of the label of the interval that ends there.
    records: BufWriter<SpooledTempFile>,
    record_count: u64,
    /// The distinct labels. Index 0 is `None`, for an unlabeled interval.
    labels: Vec<Option<&'static str>>,
    open_label_index: usize,
}

impl Default for Boundaries {
    fn default() -> Self {
        let records = BufWriter::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY));
        Self { records, record_count: 0, labels: vec![None], open_label_index: 0 }
    }
}

pub(crate) fn add_temp_directory_context(error: io::Error) -> io::Error {
    let directory = tempfile::env::temp_dir();
    io::Error::new(error.kind(), format!("cannot use a temporary file in {}: {error}", directory.display()))
}

fn read_bytes<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Boundaries {
    /// Appends a boundary, which ends the open interval and starts an unlabeled one.
    pub fn push(&mut self, boundary: Boundary) -> io::Result<()> {
        let label_index = std::mem::take(&mut self.open_label_index) as u16;
        self.record_count += 1;
        let fields: [&[u8]; 3] =
            [&boundary.time.micros.to_ne_bytes(), &boundary.strength.to_ne_bytes(), &label_index.to_ne_bytes()];
        fields.into_iter().try_for_each(|field| self.records.write_all(field)).map_err(add_temp_directory_context)
    }

    /// Labels the interval after the last boundary. An empty label marks a pause.
    pub fn set_label(&mut self, label: &'static str) {
        let known_index = self.labels.iter().position(|known| *known == Some(label));
        self.open_label_index = known_index.unwrap_or(self.labels.len());
        if known_index.is_none() {
            self.labels.push(Some(label));
        }
    }

    pub(crate) fn has_labels(&self) -> bool {
        self.labels.len() > 1
    }

    /// The label of the interval after the last boundary.
    pub(crate) fn last_label(&self) -> Option<&'static str> {
        self.labels[self.open_label_index]
    }

    /// Calls `callback` with each boundary and the label of the interval that ends there.
    pub(crate) fn for_each(
        &mut self,
        mut callback: impl FnMut(Boundary, Option<&'static str>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.records.rewind().map_err(add_temp_directory_context)?;
        let mut records = BufReader::new(self.records.get_mut());
        for _ in 0..self.record_count {
            let time = Seconds { micros: u64::from_ne_bytes(read_bytes(&mut records)?) };
            let strength = f32::from_ne_bytes(read_bytes(&mut records)?);
            let label_index = u16::from_ne_bytes(read_bytes(&mut records)?);
            callback(Boundary { time, strength }, self.labels[usize::from(label_index)])?;
        }
        Ok(())
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn create_boundaries(times: impl IntoIterator<Item = Seconds>) -> Boundaries {
        let mut boundaries = Boundaries::default();
        for time in times {
            boundaries.push(Boundary { time, strength: 0.5 }).unwrap();
        }
        boundaries
    }

    #[test]
    fn long_list_moves_to_a_file_and_can_be_read_twice() {
        let expected: Vec<_> = (0..50_000).map(|micros| Seconds { micros }).collect();
        let mut boundaries = create_boundaries(expected.clone());
        assert!(boundaries.records.get_ref().is_rolled());
        for _ in 0..2 {
            let mut actual = Vec::new();
            let collect_time = |boundary: Boundary, _| {
                actual.push(boundary.time);
                Ok(())
            };
            boundaries.for_each(collect_time).unwrap();
            assert_eq!(actual, expected);
        }
    }
}
