//! Stores the detector's segments and scores until their audio is output, and builds the metas from them.

use crate::analyzer::Timeline;
use crate::meta::{ActivityGroup, ChannelActivity, Extent};
use speechseg_engine::vad::{Edge, Score};
use std::collections::VecDeque;
use std::ops::Range;

/// The end of a segment that the detector has not closed.
const UNKNOWN_END: u64 = u64::MAX;

/// The results for the downmix, or for one channel.
#[derive(Default)]
pub struct Track {
    /// The segments that can have audio still to be output.
    segments: VecDeque<Range<u64>>,
    /// The segment that was removed from `segments` last.
    previous_segment: Range<u64>,
    pub scores: VecDeque<Score>,
    latest_probability: f32,
    /// Whether `segment-start` has been output for the first of `segments`.
    is_open: bool,
}

impl Track {
    pub fn add_edge(&mut self, edge: &Edge) {
        match edge {
            Edge::Start(start) => self.segments.push_back(*start..UNKNOWN_END),
            Edge::End(span) => *self.segments.back_mut().expect("a start precedes each end") = span.clone(),
        }
    }

    /// Returns the segment that contains `position`, which must not precede the audio that was output last.
    pub fn find_segment(&self, position: u64) -> Option<&Range<u64>> {
        let segments = std::iter::once(&self.previous_segment).chain(&self.segments);
        segments.take_while(|segment| segment.start <= position).find(|segment| position < segment.end)
    }

    fn find_edge(&self, span: &Range<u64>) -> Option<u64> {
        let mut edges = self.segments.iter().flat_map(|segment| [segment.start, segment.end]);
        edges.find(|&edge| edge > span.start).filter(|&edge| edge < span.end)
    }

    fn remove_first_segment(&mut self) {
        self.previous_segment = self.segments.pop_front().unwrap_or_default();
        self.is_open = false;
    }

    /// Removes the segments that end by `position`. Returns whether one of them still lacks its `segment-end`.
    fn remove_segments_before(&mut self, position: u64) -> bool {
        let was_open = self.is_open;
        while self.segments.front().is_some_and(|segment| segment.end <= position) {
            self.remove_first_segment();
        }
        was_open && !self.is_open
    }

    /// Fills in `meta` for `span`, which contains no edge.
    fn describe(&mut self, span: &Range<u64>, is_last: bool, timeline: &Timeline, meta: &mut ChannelActivity) {
        let activity = &mut meta.activity;
        if let Some(segment) = self.segments.front().filter(|segment| segment.start <= span.start) {
            activity.speech = true;
            if !span.is_empty() {
                activity.segment_start = !std::mem::replace(&mut self.is_open, true);
                // A closed segment that extends past the last audio ends in a gap.
                meta.segment_end = segment.end <= span.end || (is_last && segment.end != UNKNOWN_END);
            }
        }

        let score_count = self.scores.partition_point(|score| score.span.start < span.end);
        if let Some(last_index) = score_count.checked_sub(1) {
            let squash_offset = timeline.get_squash_offset(span.start);
            let last_end = timeline.get_end_time(self.scores[last_index].span.end);
            let starts = self.scores.range(..score_count).map(|score| timeline.get_time(score.span.start));
            activity.score_edges = starts.chain([last_end]).map(|time| time.saturating_add(squash_offset)).collect();
            activity.scores = self.scores.drain(..score_count).map(|score| score.probability).collect();
            self.latest_probability = activity.scores[last_index];
        }
        activity.probability = self.latest_probability.into();
        activity.update_probability();
        if meta.segment_end {
            self.remove_first_segment();
        }
    }
}

pub struct Tracks {
    pub tracks: Vec<Track>,
    is_per_channel: bool,
    /// An empty extent at the end of the audio that was described last.
    latest_end: Option<Extent>,
}

impl Tracks {
    /// `channel_count` is `None` for a single track of the downmix.
    pub fn new(channel_count: Option<usize>) -> Self {
        let tracks = (0..channel_count.unwrap_or(1)).map(|_| Track::default()).collect();
        Self { tracks, is_per_channel: channel_count.is_some(), latest_end: None }
    }

    /// Whether the output is inside a speech segment.
    pub fn is_open(&self) -> bool {
        self.tracks.iter().any(|track| track.is_open)
    }

    /// Whether the detector is inside a speech segment.
    pub fn has_unknown_end(&self) -> bool {
        self.tracks.iter().any(|track| track.segments.back().is_some_and(|segment| segment.end == UNKNOWN_END))
    }

    /// Returns the first start or end of a segment inside `span`.
    pub fn find_edge(&self, span: &Range<u64>) -> Option<u64> {
        self.tracks.iter().filter_map(|track| track.find_edge(span)).min()
    }

    /// Removes the segments that end by `position`. If a drain has output the last audio of one before its end was
    /// known, returns metas without audio that have `segment-end` set.
    pub fn take_late_ends(&mut self, position: u64) -> Option<ActivityGroup> {
        let mut ended_channels = Vec::new();
        for (channel, track) in self.tracks.iter_mut().enumerate() {
            if track.remove_segments_before(position) {
                ended_channels.push(channel);
            }
        }
        let extent = self.latest_end.filter(|_| !ended_channels.is_empty())?;
        Some(self.build_group(extent, true, |channel, track, meta| {
            meta.segment_end = ended_channels.contains(&channel);
            meta.activity.speech = meta.segment_end || track.is_open;
            meta.activity.probability = track.latest_probability.into();
        }))
    }

    /// Builds the metas for `span`, which contains no edge. Call [`Self::take_late_ends`] first.
    pub fn describe(&mut self, span: &Range<u64>, is_last: bool, timeline: &Timeline) -> ActivityGroup {
        let extent = timeline.get_extent(span);
        self.latest_end = Some(Extent {
            timestamp: extent.timestamp.saturating_add(extent.duration),
            original_timestamp: extent.original().end,
            duration: gst::ClockTime::ZERO,
        });
        self.build_group(extent, self.is_open(), |_, track, meta| track.describe(span, is_last, timeline, meta))
    }

    fn build_group(
        &mut self,
        extent: Extent,
        was_open: bool,
        mut fill_meta: impl FnMut(usize, &mut Track, &mut ChannelActivity),
    ) -> ActivityGroup {
        let mut combined = ChannelActivity::new(extent, None);
        if !self.is_per_channel {
            fill_meta(0, &mut self.tracks[0], &mut combined);
            return ActivityGroup { combined, channels: Vec::new() };
        }
        let mut channels = Vec::with_capacity(self.tracks.len());
        for (channel, track) in self.tracks.iter_mut().enumerate() {
            let mut meta = ChannelActivity::new(extent, Some(channel as u32));
            fill_meta(channel, track, &mut meta);
            add_to_union(&mut combined, &meta);
            channels.push(meta);
        }
        combined.activity.segment_start &= !was_open;
        combined.segment_end &= !self.is_open();
        ActivityGroup { combined, channels }
    }
}

/// Combines the flags by logical OR, and the scores by their maximum.
fn add_to_union(union: &mut ChannelActivity, channel: &ChannelActivity) {
    union.segment_end |= channel.segment_end;
    let union = &mut union.activity;
    let channel = &channel.activity;
    union.speech |= channel.speech;
    union.segment_start |= channel.segment_start;
    if union.scores.is_empty() {
        union.scores.clone_from(&channel.scores);
        union.score_edges.clone_from(&channel.score_edges);
    }
    for (maximum, &score) in union.scores.iter_mut().zip(&channel.scores) {
        *maximum = maximum.max(score);
    }
    union.probability = union.probability.max(channel.probability);
    union.update_probability();
}
