//! Posts the `speech-start`, `speech-end` and `speech-summary` messages.

use super::squash::Squasher;
use crate::analyzer::Context;
use crate::message::{ChannelSummary, Finding};
use gst::ClockTime;
use speechseg_engine::segments::TalkTime;
use speechseg_engine::vad::Edge;

/// The totals span the whole stream, including earlier analyses at another rate or with another method.
#[derive(Default)]
pub struct Reporter {
    /// With `squash=true`, the timestamp of an edge is known only when the audio around it is output.
    pending_edges: Vec<(Option<usize>, Edge)>,
    segment_count: u64,
    speech_duration: ClockTime,
    duration: ClockTime,
    channel_summary: Option<ChannelSummary>,
}

impl Reporter {
    pub fn add_edge(&mut self, channel: Option<usize>, edge: Edge) {
        self.pending_edges.push((channel, edge));
    }

    /// Posts the edges of the audio before `position`.
    pub fn post_edges(&mut self, position: u64, squasher: Option<&Squasher>, context: &mut Context) {
        let is_due = |(_, edge): &mut (_, Edge)| match edge {
            Edge::Start(start) => *start < position,
            Edge::End(span) => span.end <= position,
        };
        for (channel, edge) in self.pending_edges.extract_if(.., is_due) {
            let timeline = &context.timeline;
            let (at, finding) = match edge {
                Edge::Start(start) => {
                    let output_time = squasher.map(|squasher| squasher.map_time(timeline.get_time(start)));
                    (timeline.get_moment(start, output_time), Finding::SpeechStart)
                }
                Edge::End(span) => {
                    let duration = timeline.to_duration(span.end) - timeline.to_duration(span.start);
                    self.segment_count += 1;
                    if channel.is_none() {
                        self.speech_duration += duration;
                    }
                    let output_time = squasher.map(|squasher| squasher.map_time(timeline.get_end_time(span.end)));
                    (timeline.get_end_moment(span.end, output_time), Finding::SpeechEnd { duration })
                }
            };
            context.post_extended_message(at, finding, |fields| {
                fields.set_if_some("channel", channel.map(|index| index as i32))
            });
        }
    }

    /// Adds a finished analysis of `sample_count` samples to the totals.
    pub fn add_totals(&mut self, sample_count: u64, talk_time: Option<&TalkTime>, context: &Context) {
        let timeline = &context.timeline;
        self.duration += timeline.to_duration(sample_count);
        let Some(talk_time) = talk_time else { return };
        let channel_count = context.format.channel_count;
        let summary = self.channel_summary.get_or_insert_default();
        summary.talk_times.resize(summary.talk_times.len().max(channel_count), ClockTime::ZERO);
        for (channel, total) in summary.talk_times[..channel_count].iter_mut().enumerate() {
            *total += timeline.to_duration(talk_time.talk_length(channel));
        }
        summary.overlap += timeline.to_duration(talk_time.overlap_length());
        self.speech_duration += timeline.to_duration(talk_time.speech_length());
    }

    pub fn post_summary(&self, end_position: u64, squasher: Option<&Squasher>, context: &mut Context) {
        let output_time = squasher.map(|squasher| squasher.map_time(context.timeline.get_end_time(end_position)));
        let at = context.timeline.get_end_moment(end_position, output_time);
        let summary = Finding::SpeechSummary {
            segments: self.segment_count,
            speech_duration: self.speech_duration,
            duration: self.duration,
        };
        context.post_extended_message(at, summary, |fields| {
            if let Some(channel_summary) = &self.channel_summary {
                channel_summary.write(fields);
            }
        });
    }
}
