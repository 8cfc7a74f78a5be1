//! Reads each result of a stream exactly once.
//!
//! ```
//! use gstspeechseg::reader::{AnalysisResult, ResultReader};
//!
//! fn print_segments(pad: &gst::Pad) {
//!     use gst::prelude::*;
//!
//!     let reader = std::sync::Mutex::new(ResultReader::default());
//!     pad.add_probe(gst::PadProbeType::DATA_DOWNSTREAM, move |_, info| {
//!         let mut reader = reader.lock().unwrap();
//!         reader.push_probe_data(info);
//!         for result in reader.take_results() {
//!             if let AnalysisResult::Segment { span, .. } = result {
//!                 println!("speech from {} to {}", span.start, span.end);
//!             }
//!         }
//!         gst::PadProbeReturn::Ok
//!     });
//! }
//! ```

mod sequencer;
mod stream_time;

pub(crate) use sequencer::Sequencer;

use crate::meta::{
    self, ActivityGroup, Cepstra, ChannelActivity, FeatureRows, Meta, PhoneBoundaries, PhoneClass, PhoneIntervals,
    UnclampedRows,
};
use crate::upstream_query::UpstreamAnalyzers;
use gst::{BufferRef, ClockTime, EventRef, EventView};
use std::collections::BTreeMap;
use std::ops::Range;
use stream_time::StreamTimeMapper;

/// The number of metas by which an encoder or a splitter may reorder buffers and events.
const MAX_REORDER_COUNT: usize = 256;
/// A longer distance between two metas is a gap in the audio.
const MAX_TIMESTAMP_ERROR: ClockTime = ClockTime::from_mseconds(40);

/// A result. Times are stream times of the original recording, even behind `vadfilter squash=true`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum AnalysisResult {
    /// A complete speech segment.
    Segment {
        /// The channel index, or `None` for the downmix and for the union of the channels.
        channel: Option<u32>,
        /// The start and the end.
        span: Range<ClockTime>,
    },
    /// The unsmoothed scores of consecutive frames.
    Scores {
        /// The channel index, or `None` for the downmix and for the maximum over the channels.
        channel: Option<u32>,
        /// The start of each frame, and the end of the last one.
        edges: Vec<ClockTime>,
        /// The speech probability of each frame.
        probabilities: Vec<f32>,
    },
    /// A boundary between two phones.
    PhoneBoundary {
        /// The time of the boundary.
        time: ClockTime,
        /// From 0 to 1.
        strength: f32,
    },
    /// The class of the audio from `time` on, if the method classifies. It follows each [`Self::PhoneBoundary`], and
    /// also occurs at the start of the stream and at the edges of a gap, which is a pause.
    PhoneClass {
        /// The start of the interval.
        time: ClockTime,
        /// The class of the interval.
        class: PhoneClass,
    },
    /// The features of consecutive frames.
    #[non_exhaustive]
    Features {
        /// The time of the first frame.
        time: ClockTime,
        /// The rows.
        cepstra: Cepstra,
        /// Present if the exact values depend on the whole signal.
        unclamped: Option<UnclampedRows>,
    },
}

/// Converts the metas and events that pass a pad to [`AnalysisResult`]s.
///
/// The results are the same in every mode of `vadfilter`, with and without `align-metas`, and behind elements that
/// merge, split, encode or duplicate buffers.
pub struct ResultReader {
    activities: Sequencer<ActivityGroup>,
    phones: Sequencer<PhoneIntervals>,
    features: Sequencer<FeatureRows>,
    times: StreamTimeMapper,
    open_segments: BTreeMap<Option<u32>, Range<ClockTime>>,
    /// The class and the end of the audio in the latest phone meta.
    phone_class: Option<PhoneClass>,
    phones_end: ClockTime,
    analyzers: UpstreamAnalyzers,
    results: Vec<AnalysisResult>,
}

impl Default for ResultReader {
    fn default() -> Self {
        Self {
            activities: Sequencer::new(MAX_REORDER_COUNT),
            phones: Sequencer::new(MAX_REORDER_COUNT),
            features: Sequencer::new(MAX_REORDER_COUNT),
            times: StreamTimeMapper::default(),
            open_segments: BTreeMap::new(),
            phone_class: None,
            phones_end: ClockTime::ZERO,
            analyzers: UpstreamAnalyzers::default(),
            results: Vec::new(),
        }
    }
}

fn read_buffer_metas<M: Meta>(buffer: &BufferRef, sequencer: &mut Sequencer<M>) {
    let mut items = Vec::new();
    meta::for_each_meta(buffer, M::NAME, |fields| {
        items.extend(M::read(fields).map(|item| (meta::read_sequence(fields), item)));
    });
    sequencer.push_buffer_items(items);
}

fn read_event_meta<M: Meta>(event: &EventRef, sequencer: &mut Sequencer<M>) {
    if let Some(fields) = meta::get_event_fields(event, M::NAME)
        && let Some(item) = M::read(fields)
    {
        sequencer.push_event_item(meta::read_sequence(fields), item);
    }
}

impl ResultReader {
    /// Reads the metas of the next buffer.
    pub fn push_buffer(&mut self, buffer: &BufferRef) {
        let mut groups = Vec::new();
        ActivityGroup::read_from_buffer(buffer, &mut groups);
        self.activities.push_buffer_items(groups);
        read_buffer_metas(buffer, &mut self.phones);
        read_buffer_metas(buffer, &mut self.features);
        self.convert_ready_items();
    }

    /// Reads the next serialized event. EOS calls [`Self::finish`], and a flush resets the reader.
    pub fn push_event(&mut self, event: &EventRef) {
        match event.view() {
            EventView::StreamStart(_) => {
                self.activities.expect_restart();
                self.phones.expect_restart();
                self.features.expect_restart();
            }
            EventView::Segment(segment) => {
                self.flush_sequencers();
                self.times.set_segment(segment.segment().downcast_ref().cloned().unwrap_or_default());
            }
            EventView::Gap(_) | EventView::CustomDownstream(_) => {
                if let Some((sequence, group)) = ActivityGroup::read_from_event(event) {
                    self.activities.push_event_item(sequence, group);
                }
                read_event_meta(event, &mut self.phones);
                read_event_meta(event, &mut self.features);
                self.convert_ready_items();
            }
            EventView::Eos(_) => self.finish(),
            EventView::FlushStop(_) => *self = Self::default(),
            _ => {}
        }
    }

    /// Reads the buffer, buffer list or event of a pad probe.
    pub fn push_probe_data(&mut self, info: &gst::PadProbeInfo) {
        match &info.data {
            Some(gst::PadProbeData::Buffer(buffer)) => self.push_buffer(buffer),
            Some(gst::PadProbeData::BufferList(list)) => list.iter().for_each(|buffer| self.push_buffer(buffer)),
            Some(gst::PadProbeData::Event(event)) => self.push_event(event),
            _ => {}
        }
    }

    /// Ends the stream, and closes each open speech segment.
    pub fn finish(&mut self) {
        self.flush_sequencers();
        if self.phone_class.is_some() {
            self.classify_gap_before(self.duration());
        }
        for (channel, span) in std::mem::take(&mut self.open_segments) {
            self.results.push(AnalysisResult::Segment { channel, span });
        }
    }

    /// Returns the results since the previous call. The results of each kind and channel are in order of time.
    pub fn take_results(&mut self) -> impl Iterator<Item = AnalysisResult> {
        self.results.drain(..)
    }

    /// The end of the audio that has been read so far.
    pub fn duration(&self) -> ClockTime {
        self.times.end()
    }

    /// The analyzers from which a meta has arrived.
    pub(crate) fn analyzers(&self) -> UpstreamAnalyzers {
        self.analyzers
    }

    fn flush_sequencers(&mut self) {
        self.activities.flush();
        self.phones.flush();
        self.features.flush();
        self.convert_ready_items();
    }

    fn convert_ready_items(&mut self) {
        while let Some(group) = self.activities.pop() {
            self.analyzers.has_vadfilter = true;
            self.analyzers.vad_channel_count = self.analyzers.vad_channel_count.max(group.channels.len() as u32);
            for activity in std::iter::once(group.combined).chain(group.channels) {
                self.convert_activity(activity);
            }
        }
        while let Some(phones) = self.phones.pop() {
            self.analyzers.has_phonesegmenter = true;
            self.convert_phones(phones);
        }
        while let Some(features) = self.features.pop() {
            self.analyzers.feature_column_count = features.cepstra.columns;
            self.convert_features(features);
        }
    }

    fn convert_activity(&mut self, meta: ChannelActivity) {
        let channel = meta.channel;
        let span = meta.activity.extent.original();
        if !span.is_empty() {
            self.times.advance(&span);
        }
        meta.for_each_interval(|interval| {
            if interval.is_segment_start || !interval.is_speech {
                self.close_segment(channel);
            }
            if interval.is_speech && !interval.span.is_empty() {
                let start = self.times.map_timestamp(interval.span.start);
                let segment = self.open_segments.entry(channel).or_insert(start..start);
                segment.end = self.times.map_timestamp(interval.span.end);
            }
            if interval.is_segment_end {
                self.close_segment(channel);
            }
        });
        if !meta.activity.scores.is_empty() {
            let edges = meta.activity.score_edges.into_iter().map(|edge| self.times.map_timestamp(edge)).collect();
            self.results.push(AnalysisResult::Scores { channel, edges, probabilities: meta.activity.scores });
        }
    }

    fn close_segment(&mut self, channel: Option<u32>) {
        if let Some(span) = self.open_segments.remove(&channel) {
            self.results.push(AnalysisResult::Segment { channel, span });
        }
    }

    fn convert_phones(&mut self, intervals: PhoneIntervals) {
        let PhoneBoundaries { extent, times, strengths } = intervals.boundaries;
        let span = extent.original();
        self.times.advance(&span);
        if let Some(initial_class) = intervals.initial_class.filter(|_| !span.is_empty()) {
            let start = self.times.map_timestamp(span.start);
            self.classify_gap_before(start);
            self.change_phone_class(start, initial_class);
            self.phones_end = self.times.map_timestamp(span.end);
        }
        for (index, (timestamp, strength)) in times.into_iter().zip(strengths).enumerate() {
            let time = self.times.map_timestamp(timestamp.saturating_add(extent.squash_offset()));
            self.results.push(AnalysisResult::PhoneBoundary { time, strength });
            self.phone_class = intervals.classes.get(index).copied();
            self.results.extend(self.phone_class.map(|class| AnalysisResult::PhoneClass { time, class }));
        }
    }

    /// The time between the latest phone meta and `time` is a pause.
    fn classify_gap_before(&mut self, time: ClockTime) {
        if time > self.phones_end.saturating_add(MAX_TIMESTAMP_ERROR) {
            self.change_phone_class(self.phones_end, PhoneClass::Pause);
        }
    }

    fn change_phone_class(&mut self, time: ClockTime, class: PhoneClass) {
        if self.phone_class.replace(class) != Some(class) {
            self.results.push(AnalysisResult::PhoneClass { time, class });
        }
    }

    fn convert_features(&mut self, features: FeatureRows) {
        let FeatureRows { cepstra, original_timestamp, unclamped } = features;
        if let Some(last_row) = cepstra.rows.checked_sub(1) {
            let last_row_offset = cepstra.step.saturating_mul(last_row.into());
            self.times.advance(&(original_timestamp..original_timestamp.saturating_add(last_row_offset)));
        } else if !unclamped.as_ref().is_some_and(|rows| rows.is_run_end) {
            return;
        }
        let time = self.times.map_timestamp(original_timestamp);
        self.results.push(AnalysisResult::Features { time, cepstra, unclamped });
    }
}
