//! A custom query that lists the analyzers upstream of a pad, even before a buffer has arrived.

use gst::ClockTime;
use gst::prelude::*;

const QUERY_NAME: &str = "speechseg-upstream-analyzers";

#[derive(Clone, Copy, Debug, Default)]
pub struct UpstreamAnalyzers {
    pub has_vadfilter: bool,
    /// The number of channels that `vadfilter per-channel=true` analyzes, or 0.
    pub vad_channel_count: u32,
    /// The maximum delay of the metas of `vadfilter align-metas=false` after their audio, or 0.
    pub vad_meta_delay: ClockTime,
    pub has_phonesegmenter: bool,
    /// The number of values per row of `hfccextract`, or 0 without that element.
    pub feature_column_count: u32,
}

impl UpstreamAnalyzers {
    pub fn query_upstream(sink_pad: &gst::Pad) -> Self {
        let mut query = gst::query::Custom::new(gst::Structure::new_empty(QUERY_NAME));
        sink_pad.peer_query(&mut query);
        query.structure().map_or_else(Self::default, |fields| Self {
            has_vadfilter: fields.get("vadfilter").unwrap_or_default(),
            vad_channel_count: fields.get("vad-channels").unwrap_or_default(),
            vad_meta_delay: fields.get("vad-meta-delay").unwrap_or_default(),
            has_phonesegmenter: fields.get("phonesegmenter").unwrap_or_default(),
            feature_column_count: fields.get("feature-columns").unwrap_or_default(),
        })
    }

    /// Returns the analyzers that are in either list.
    pub fn merge(self, other: Self) -> Self {
        Self {
            has_vadfilter: self.has_vadfilter || other.has_vadfilter,
            vad_channel_count: self.vad_channel_count.max(other.vad_channel_count),
            vad_meta_delay: self.vad_meta_delay.max(other.vad_meta_delay),
            has_phonesegmenter: self.has_phonesegmenter || other.has_phonesegmenter,
            feature_column_count: self.feature_column_count.max(other.feature_column_count),
        }
    }

    pub fn write_to_query(self, query: &mut gst::QueryRef) {
        let fields = query.structure_mut();
        fields.set("vadfilter", self.has_vadfilter);
        fields.set("vad-channels", self.vad_channel_count);
        fields.set("vad-meta-delay", self.vad_meta_delay);
        fields.set("phonesegmenter", self.has_phonesegmenter);
        fields.set("feature-columns", self.feature_column_count);
    }
}

pub fn is_upstream_query(query: &gst::QueryRef) -> bool {
    query.structure().is_some_and(|fields| fields.has_name(QUERY_NAME))
}
