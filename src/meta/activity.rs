//! `SpeechActivityMeta`.

use super::fields::set_field;
use super::vectors::{encode_floats, encode_times, read_floats, read_times};
use super::{Extent, Meta};
use gst::prelude::*;
use gst::{BufferRef, ClockTime, EventRef, StructureRef};
use std::ops::Range;

/// The field of a GAP event that describes the dropped audio.
const GAP_FIELD: &str = "speech-activity";
/// The field of an event that lists the activity of each channel.
const CHANNELS_FIELD: &str = "channels";

/// The result of `vadfilter` for a buffer, or for the audio that a GAP event replaces in `drop` mode.
#[derive(Clone, Debug, PartialEq)]
pub struct SpeechActivity {
    /// The audio that the meta describes.
    pub extent: Extent,
    /// Whether the audio is in a speech segment.
    pub speech: bool,
    /// Whether a speech segment starts with this audio.
    pub segment_start: bool,
    /// The mean of `scores`, or the latest score if `scores` is empty.
    pub probability: f64,
    /// The unsmoothed scores of the frames that start in the audio.
    pub scores: Vec<f32>,
    /// The start of each of those frames and the end of the last one, in the original stream.
    pub score_edges: Vec<ClockTime>,
}

fn get_gap_fields(event: &EventRef) -> Option<&StructureRef> {
    event.structure()?.get(GAP_FIELD).ok()
}

impl SpeechActivity {
    /// Parses the description of dropped audio. Returns `None` unless `event` is a GAP event from `vadfilter`.
    pub fn from_gap(event: &EventRef) -> Option<Self> {
        Self::read(get_gap_fields(event)?)
    }

    fn read_without_scores(fields: &StructureRef) -> Option<Self> {
        Some(Self {
            extent: Extent::read(fields)?,
            speech: fields.get_by_quark(quark!("speech")).ok()?,
            segment_start: fields.get_by_quark(quark!("segment-start")).ok()?,
            probability: 0.0,
            scores: Vec::new(),
            score_edges: Vec::new(),
        })
    }

    /// Sets `probability` from `scores`, if there are any.
    pub(crate) fn update_probability(&mut self) {
        if !self.scores.is_empty() {
            self.probability = (self.scores.iter().sum::<f32>() / self.scores.len() as f32).into();
        }
    }
}

impl Meta for SpeechActivity {
    const NAME: &str = "SpeechActivityMeta";

    fn read(fields: &StructureRef) -> Option<Self> {
        Some(Self {
            probability: fields.get_by_quark(quark!("probability")).ok()?,
            scores: read_floats(fields, quark!("scores"))?,
            score_edges: read_times(fields, quark!("score-edges"))?,
            ..Self::read_without_scores(fields)?
        })
    }

    fn write(self, fields: &mut StructureRef) {
        self.extent.write(fields);
        set_field(fields, quark!("speech"), self.speech);
        set_field(fields, quark!("segment-start"), self.segment_start);
        set_field(fields, quark!("probability"), self.probability);
        set_field(fields, quark!("scores"), encode_floats(&self.scores));
        set_field(fields, quark!("score-edges"), encode_times(&self.score_edges));
    }
}

/// The times at which speech segments start and end within a meta's extent, in the original stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SegmentEdges {
    /// The field `segment-starts`.
    pub starts: Vec<ClockTime>,
    /// The field `segment-ends`.
    pub ends: Vec<ClockTime>,
}

/// All fields of a `SpeechActivityMeta`.
///
/// With `per-channel=true`, a buffer has one meta for the union of the channels, followed by one for each channel.
/// [`Meta::list_from_buffer`] returns them all.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChannelActivity {
    /// The classification and the scores.
    pub activity: SpeechActivity,
    /// Whether a speech segment ends with this audio.
    pub segment_end: bool,
    /// The channel index, or `None` for the downmix and for the union of the channels.
    pub channel: Option<u32>,
    /// Present only with `align-metas=false`, where one meta can describe both speech and non-speech.
    pub edges: Option<SegmentEdges>,
}

/// Audio that is all speech or all non-speech.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interval {
    /// In the original stream.
    pub span: Range<ClockTime>,
    pub is_speech: bool,
    pub is_segment_start: bool,
    pub is_segment_end: bool,
}

impl ChannelActivity {
    /// Non-speech without scores.
    pub(crate) fn new(extent: Extent, channel: Option<u32>) -> Self {
        let activity = SpeechActivity {
            extent,
            speech: false,
            segment_start: false,
            probability: 0.0,
            scores: Vec::new(),
            score_edges: Vec::new(),
        };
        Self { activity, segment_end: false, channel, edges: None }
    }

    fn read_with_activity(fields: &StructureRef, activity: SpeechActivity) -> Self {
        let read_edges = || {
            let starts = read_times(fields, quark!("segment-starts"))?;
            Some(SegmentEdges { starts, ends: read_times(fields, quark!("segment-ends"))? })
        };
        Self {
            activity,
            segment_end: fields.get_by_quark(quark!("segment-end")).unwrap_or(false),
            channel: fields.get_by_quark::<i32>(quark!("channel")).ok().and_then(|index| index.try_into().ok()),
            edges: read_edges(),
        }
    }

    /// Faster than [`Meta::read`], for a reader that needs only the classification.
    pub(crate) fn read_without_scores(fields: &StructureRef) -> Option<Self> {
        Some(Self::read_with_activity(fields, SpeechActivity::read_without_scores(fields)?))
    }

    /// Sets `edges` from the flags, so that [`Self::append`] keeps the time of each edge.
    pub(crate) fn record_edges(&mut self) {
        let span = self.activity.extent.original();
        self.edges = Some(SegmentEdges {
            starts: self.activity.segment_start.then_some(span.start).into_iter().collect(),
            ends: self.segment_end.then_some(span.end).into_iter().collect(),
        });
    }

    /// Extends the description to the end of `next`.
    pub(crate) fn append(&mut self, next: Self) {
        let activity = &mut self.activity;
        let end = next.activity.extent.original().end;
        activity.extent.duration = end.saturating_sub(activity.extent.original_timestamp);
        activity.speech = next.activity.speech;
        activity.segment_start |= next.activity.segment_start;
        if !next.activity.scores.is_empty() {
            activity.score_edges.truncate(activity.scores.len());
            activity.score_edges.extend(next.activity.score_edges);
            activity.scores.extend(next.activity.scores);
            activity.update_probability();
        }
        self.segment_end |= next.segment_end;
        if let (Some(edges), Some(next_edges)) = (&mut self.edges, next.edges) {
            edges.starts.extend(next_edges.starts);
            edges.ends.extend(next_edges.ends);
        }
    }

    /// Splits the extent at the segment edges, and calls `callback` for each part in order.
    pub(crate) fn for_each_interval(&self, mut callback: impl FnMut(Interval)) {
        let span = self.activity.extent.original();
        let Some(edges) = self.edges.as_ref().filter(|edges| edges.starts.len() + edges.ends.len() > 0) else {
            return callback(Interval {
                span,
                is_speech: self.activity.speech,
                is_segment_start: self.activity.segment_start,
                is_segment_end: self.segment_end,
            });
        };
        let mut is_speech = edges.ends.first().is_some_and(|end| edges.starts.first().is_none_or(|start| end <= start));
        let mut starts = edges.starts.iter();
        let mut ends = edges.ends.iter();
        let mut time = span.start;
        let mut is_segment_start = false;
        loop {
            let edge = if is_speech { ends.next() } else { starts.next() };
            let end = edge.copied().unwrap_or(span.end);
            if is_speech || time < end {
                let is_segment_end = is_speech && edge.is_some();
                callback(Interval { span: time..end, is_speech, is_segment_start, is_segment_end });
            }
            if edge.is_none() {
                return;
            }
            time = end;
            is_speech = !is_speech;
            is_segment_start = is_speech;
        }
    }
}

impl Meta for ChannelActivity {
    const NAME: &str = SpeechActivity::NAME;

    fn read(fields: &StructureRef) -> Option<Self> {
        Some(Self::read_with_activity(fields, SpeechActivity::read(fields)?))
    }

    fn write(self, fields: &mut StructureRef) {
        self.activity.write(fields);
        set_field(fields, quark!("segment-end"), self.segment_end);
        if let Some(channel) = self.channel {
            set_field(fields, quark!("channel"), channel as i32);
        }
        if let Some(edges) = self.edges {
            set_field(fields, quark!("segment-starts"), encode_times(&edges.starts));
            set_field(fields, quark!("segment-ends"), encode_times(&edges.ends));
        }
    }
}

/// The metas that describe the same audio, and share a sequence number.
pub(crate) struct ActivityGroup {
    /// The downmix, or the union of the channels.
    pub combined: ChannelActivity,
    /// Empty unless `per-channel` is true.
    pub channels: Vec<ChannelActivity>,
}

impl ActivityGroup {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut ChannelActivity> {
        std::iter::once(&mut self.combined).chain(&mut self.channels)
    }

    pub fn append(&mut self, next: Self) {
        let next_activities = std::iter::once(next.combined).chain(next.channels);
        for (activity, next_activity) in self.iter_mut().zip(next_activities) {
            activity.append(next_activity);
        }
    }

    /// Appends the groups on `buffer` to `groups`, each with its sequence number.
    pub fn read_from_buffer(buffer: &BufferRef, groups: &mut Vec<(Option<u64>, Self)>) {
        super::for_each_meta(buffer, SpeechActivity::NAME, |fields| {
            let Some(activity) = ChannelActivity::read(fields) else { return };
            if activity.channel.is_none() {
                groups.push((super::read_sequence(fields), Self { combined: activity, channels: Vec::new() }));
            } else if let Some((_, group)) = groups.last_mut() {
                group.channels.push(activity);
            }
        });
    }

    /// Parses a GAP event or a result event.
    pub fn read_from_event(event: &EventRef) -> Option<(Option<u64>, Self)> {
        let fields = get_gap_fields(event).or_else(|| super::get_event_fields(event, SpeechActivity::NAME))?;
        let channel_values = fields.get::<gst::ArrayRef>(CHANNELS_FIELD).map_or(&[][..], |array| array.as_slice());
        let channels = channel_values.iter().filter_map(|value| ChannelActivity::read(value.get().ok()?)).collect();
        Some((super::read_sequence(fields), Self { combined: ChannelActivity::read(fields)?, channels }))
    }

    /// Adds the metas to `buffer`, replacing those of a `vadfilter` upstream.
    pub fn attach(self, buffer: &mut BufferRef, sequence: u64) {
        super::remove_metas(buffer, SpeechActivity::NAME);
        for activity in std::iter::once(self.combined).chain(self.channels) {
            super::add_meta(buffer, SpeechActivity::NAME, |fields| {
                activity.write(fields);
                super::write_sequence(fields, sequence);
            });
        }
    }

    /// Builds the structure that an event carries.
    pub fn into_structure(self, sequence: u64) -> gst::Structure {
        let build_structure = |activity: ChannelActivity| {
            let mut fields = gst::Structure::new_empty(SpeechActivity::NAME);
            activity.write(&mut fields);
            fields
        };
        let mut fields = build_structure(self.combined);
        super::write_sequence(&mut fields, sequence);
        if !self.channels.is_empty() {
            let channels = self.channels.into_iter().map(|activity| build_structure(activity).to_send_value());
            fields.set(CHANNELS_FIELD, gst::Array::from_values(channels));
        }
        fields
    }

    pub fn attach_to_gap(self, gap: &mut EventRef, sequence: u64) {
        gap.structure_mut().set(GAP_FIELD, self.into_structure(sequence));
    }

    /// Removes the sequence number from a GAP event of another `vadfilter`, where it would conflict with this one's.
    pub fn remove_gap_sequence(gap: &mut gst::Event) {
        if let Some(mut fields) = get_gap_fields(gap).map(StructureRef::to_owned) {
            fields.remove_field("sequence");
            gap.make_mut().structure_mut().set(GAP_FIELD, fields);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the start, the end and the three flags of each interval from 0 to 10 s.
    fn list_intervals(starts: &[u64], ends: &[u64]) -> Vec<(u64, u64, [bool; 3])> {
        let extent = Extent { timestamp: ClockTime::ZERO, original_timestamp: ClockTime::ZERO, duration: 10.seconds() };
        let to_times = |seconds: &[u64]| seconds.iter().map(|time| time.seconds()).collect();
        let mut activity = ChannelActivity::new(extent, None);
        activity.edges = Some(SegmentEdges { starts: to_times(starts), ends: to_times(ends) });
        let mut intervals = Vec::new();
        activity.for_each_interval(|Interval { span, is_speech, is_segment_start, is_segment_end }| {
            intervals.push((span.start.seconds(), span.end.seconds(), [is_speech, is_segment_start, is_segment_end]));
        });
        intervals
    }

    #[test]
    fn edges_split_the_extent_into_intervals() {
        assert_eq!(list_intervals(&[], &[]), [(0, 10, [false; 3])]);
        assert_eq!(list_intervals(&[0], &[10]), [(0, 10, [true; 3])]);
        assert_eq!(list_intervals(&[2], &[5]), [(0, 2, [false; 3]), (2, 5, [true; 3]), (5, 10, [false; 3])]);
        assert_eq!(list_intervals(&[4], &[4]), [(0, 4, [true, false, true]), (4, 10, [true, true, false])]);
    }
}
