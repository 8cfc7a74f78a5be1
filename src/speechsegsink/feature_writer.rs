//! Writes the rows of `hfccextract` to an array file.

use super::settings::Destination;
use crate::meta::{Cepstra, UnclampedRows, decode_floats, encode_floats};
use gst::ClockTime;
use speechseg_engine::cepstra::{ClampSpec, WholeSignalClamp};
use speechseg_formats::{ArrayWriter, Overwrite, RowSpool};
use std::io;
use std::time::Duration;

/// Stores the unclamped rows on disk until the maximum of the whole signal is known.
struct ClampStage {
    spec: glib::Bytes,
    column_count: usize,
    clamp: WholeSignalClamp,
    spool: RowSpool,
    row_count: usize,
    /// The row count at each gap, where the deltas restart.
    run_ends: Vec<usize>,
}

impl ClampStage {
    fn new(encoded_spec: &glib::Bytes) -> io::Result<Self> {
        let spec = ClampSpec::from_bytes(encoded_spec)
            .ok_or_else(|| io::Error::other("CepstraMeta has an invalid clamp-spec"))?;
        Ok(Self {
            spec: encoded_spec.clone(),
            column_count: spec.unclamped_columns(),
            clamp: WholeSignalClamp::new(spec),
            spool: RowSpool::new(spec.unclamped_columns() as u32),
            row_count: 0,
            run_ends: Vec::new(),
        })
    }

    fn append(&mut self, rows: &UnclampedRows) -> io::Result<()> {
        let values = decode_floats(&rows.data);
        self.clamp.measure(&values);
        self.row_count += values.len() / self.column_count;
        if rows.is_run_end {
            self.run_ends.push(self.row_count);
        }
        self.spool.append(&rows.data)
    }

    fn write_exact_rows(mut self, array: &mut ArrayWriter) -> io::Result<()> {
        let mut write_rows = |values: &[f32]| array.append(&encode_floats(values), []);
        let mut run_ends = self.run_ends.into_iter().peekable();
        let mut row_index = 0;
        self.spool.for_each_block(|block| {
            let mut remaining: &[f32] = block;
            while let Some(run_end) = run_ends.next_if(|&end| (end - row_index) * self.column_count <= remaining.len())
            {
                let (run_tail, rest) = remaining.split_at((run_end - row_index) * self.column_count);
                write_rows(self.clamp.push(run_tail))?;
                write_rows(self.clamp.finish())?;
                remaining = rest;
                row_index = run_end;
            }
            row_index += remaining.len() / self.column_count;
            write_rows(self.clamp.push(remaining))
        })?;
        write_rows(self.clamp.finish())
    }
}

pub struct FeatureWriter {
    array: ArrayWriter,
    clamp_stage: Option<ClampStage>,
}

impl FeatureWriter {
    pub fn create(destination: &Destination, column_count: u32) -> io::Result<Self> {
        let array =
            ArrayWriter::create(&destination.path, destination.format, &destination.recording_name, column_count)?;
        Ok(Self { array, clamp_stage: None })
    }

    pub fn append(&mut self, time: ClockTime, cepstra: &Cepstra, unclamped: Option<&UnclampedRows>) -> io::Result<()> {
        if cepstra.columns != self.array.column_count() {
            return Err(io::Error::other(format!(
                "the column count of hfccextract changed from {} to {} during the stream",
                self.array.column_count(),
                cepstra.columns
            )));
        }
        if let Some(stage) = self.clamp_stage.take_if(|stage| unclamped.is_none_or(|rows| rows.spec != stage.spec)) {
            stage.write_exact_rows(&mut self.array)?;
        }
        let frame_times = (0..cepstra.rows).map(|row| Duration::from(time) + Duration::from(cepstra.step) * row);
        let Some(rows) = unclamped else { return self.array.append(&cepstra.data, frame_times) };
        let stage = match &mut self.clamp_stage {
            Some(stage) => stage,
            None => self.clamp_stage.insert(ClampStage::new(&rows.spec)?),
        };
        stage.append(rows)?;
        self.array.append(&[], frame_times)
    }

    pub fn commit(mut self) -> io::Result<()> {
        if let Some(stage) = self.clamp_stage {
            stage.write_exact_rows(&mut self.array)?;
        }
        self.array.commit(Overwrite::Always)
    }
}
