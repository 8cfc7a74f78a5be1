//! Converts the extractor's rows to metas and messages. A row belongs to the buffer that its frame starts in.

use crate::analyzer::{Analysis, Context, StreamEvent, Timing};
use crate::message::Finding;
use crate::meta::{self, FeatureRows, UnclampedRows, encode_floats};
use gst::ClockTime;
use speechseg_engine::cepstra::Cepstra;
use speechseg_engine::time::duration_of;
use std::ops::Range;

/// Rows count from the start of the current run, which is the audio between two drains.
pub struct FeatureAnalysis {
    extractor: Cepstra,
    rate: u32,
    /// The encoded clamp settings, and the number of values in an unclamped row.
    clamp: Option<(glib::Bytes, usize)>,
    /// The position after the latest sample or gap.
    position: u64,
    is_run_active: bool,
    run_start_position: u64,
    /// The index in the stream of the run's row 0.
    run_start_index: u64,
    /// The rows that `values` and `unclamped_values` hold.
    stored_rows: Range<u64>,
    values: Vec<f32>,
    unclamped_values: Vec<f32>,
    /// With `align-metas=false`, the metas are ahead of the messages.
    next_meta_row: u64,
    next_message_row: u64,
}

impl FeatureAnalysis {
    pub fn new(extractor: Cepstra, rate: u32, first_index: u64) -> Self {
        Self {
            clamp: extractor
                .clamp_spec()
                .map(|spec| (glib::Bytes::from_owned(spec.to_bytes()), spec.unclamped_columns())),
            extractor,
            rate,
            position: 0,
            is_run_active: false,
            run_start_position: 0,
            run_start_index: first_index,
            stored_rows: 0..0,
            values: Vec::new(),
            unclamped_values: Vec::new(),
            next_meta_row: 0,
            next_message_row: 0,
        }
    }

    /// The index in the stream after the latest row.
    pub fn end_index(&self) -> u64 {
        self.run_start_index + self.stored_rows.end
    }

    fn start_run(&mut self) {
        self.is_run_active = true;
        self.run_start_position = self.position;
        self.run_start_index = self.end_index();
        self.stored_rows = 0..0;
        self.next_meta_row = 0;
        self.next_message_row = 0;
    }

    fn remove_output_rows(&mut self) {
        let first_needed_row = self.next_meta_row.min(self.next_message_row);
        let needed_count = (self.stored_rows.end - first_needed_row) as usize;
        let unclamped_column_count = self.clamp.as_ref().map_or(0, |(_, column_count)| *column_count);
        self.values.drain(..self.values.len() - needed_count * self.extractor.columns());
        self.unclamped_values.drain(..self.unclamped_values.len() - needed_count * unclamped_column_count);
        self.stored_rows.start = first_needed_row;
    }

    /// Registers the rows that have just been appended to `values`.
    fn count_new_rows(&mut self) {
        self.unclamped_values.extend_from_slice(self.extractor.unclamped_rows());
        self.stored_rows.end = self.stored_rows.start + (self.values.len() / self.extractor.columns()) as u64;
    }

    /// Returns the rows from `first_row` on that start before `end_position`, or all of them if `is_last` is true.
    fn select_rows(&self, first_row: u64, end_position: u64, is_last: bool) -> Range<u64> {
        let end_row = self.extractor.count_rows_before(end_position.saturating_sub(self.run_start_position));
        first_row..if is_last { self.stored_rows.end } else { end_row.clamp(first_row, self.stored_rows.end) }
    }

    fn encode_rows(&self, values: &[f32], column_count: usize, rows: &Range<u64>) -> glib::Bytes {
        let to_index = |row| (row - self.stored_rows.start) as usize * column_count;
        encode_floats(&values[to_index(rows.start)..to_index(rows.end)])
    }

    /// Returns the position of the first row too.
    fn build_cepstra(&self, rows: &Range<u64>, span: &Range<u64>, context: &Context) -> (u64, meta::Cepstra) {
        let position = span.start.max(self.run_start_position + self.extractor.row_offset(rows.start));
        let cepstra = meta::Cepstra {
            timestamp: context.timeline.get_time(position),
            index: self.run_start_index + rows.start,
            step: ClockTime::from_nseconds(self.extractor.frame_step().as_nanos() as u64),
            rows: (rows.end - rows.start) as u32,
            columns: self.extractor.columns() as u32,
            data: self.encode_rows(&self.values, self.extractor.columns(), rows),
        };
        (position, cepstra)
    }
}

impl Analysis for FeatureAnalysis {
    fn timing(&self) -> Timing {
        Timing::new(duration_of(self.extractor.delay_samples() as u64 + 1, self.rate), self.extractor.batch_samples())
    }

    fn push(&mut self, samples: &[f32], _: &mut Context) {
        if !self.is_run_active {
            self.start_run();
        }
        self.position += samples.len() as u64;
        self.remove_output_rows();
        self.values.extend_from_slice(self.extractor.push(samples));
        self.count_new_rows();
    }

    fn drain(&mut self, gap_sample_count: u64, _: &mut Context) {
        if std::mem::take(&mut self.is_run_active) {
            self.values.extend_from_slice(self.extractor.finish());
            self.count_new_rows();
        }
        self.position += gap_sample_count;
    }

    /// One sample before the next frame: a centered frame can be at the very end of the audio, and needs a buffer.
    fn finalized_position(&self) -> u64 {
        (self.run_start_position + self.extractor.row_offset(self.stored_rows.end)).saturating_sub(1)
    }

    fn write_results(
        &mut self,
        span: Range<u64>,
        is_last: bool,
        buffer: Option<&mut gst::BufferRef>,
        context: &mut Context,
    ) {
        let rows = self.select_rows(self.next_meta_row, span.end, is_last);
        self.next_meta_row = rows.end;
        let (position, cepstra) = self.build_cepstra(&rows, &span, context);
        let unclamped = self.clamp.as_ref().map(|(spec, column_count)| UnclampedRows {
            spec: spec.clone(),
            data: self.encode_rows(&self.unclamped_values, *column_count, &rows),
            is_run_end: is_last,
        });
        let original_timestamp = cepstra.timestamp.saturating_add(context.timeline.get_squash_offset(position));
        context.write_meta(FeatureRows { cepstra, original_timestamp, unclamped }, buffer);
    }

    fn handle_event(&mut self, event: StreamEvent, context: &mut Context) {
        match event {
            StreamEvent::BufferFinalized { .. } if !context.posts_messages => {
                self.next_message_row = self.next_meta_row
            }
            StreamEvent::BufferFinalized { span, is_last } => {
                let first_row = if context.aligns_metas { self.next_meta_row } else { self.next_message_row };
                let rows = self.select_rows(first_row, span.end, is_last);
                self.next_message_row = rows.end;
                if !rows.is_empty() {
                    let (position, cepstra) = self.build_cepstra(&rows, &span, context);
                    context.post_message(context.timeline.get_moment(position, None), Finding::Cepstra(cepstra));
                }
            }
            StreamEvent::Gap { event, .. } => context.push_event(event),
            _ => {}
        }
    }
}
