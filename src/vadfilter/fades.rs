//! Selects the fades for a buffer.

use super::settings::{Mode, VadSettings};
use super::tracks::Track;
use speechseg_engine::segments::{Fade, FadeDirection};
use speechseg_engine::time::samples_in;
use std::ops::Range;

pub struct ChannelFade {
    pub fade: Fade,
    /// `None` selects all channels.
    pub channel: Option<usize>,
}

/// Returns the fades that overlap `span`, which contains no edge.
///
/// `audio_span` is the audio since the latest gap. Its ends are not edges that this element makes, and have no padding.
pub fn list_fades(
    tracks: &[Track],
    span: &Range<u64>,
    audio_span: &Range<u64>,
    settings: &VadSettings,
    rate: u32,
) -> Vec<ChannelFade> {
    let mut fades = Vec::new();
    let duration = settings.get_fade_duration();
    if duration.is_zero() {
        return fades;
    }
    let fade_in_length = samples_in(duration.min(settings.vad.pre_roll), rate);
    let fade_out_length = samples_in(duration.min(settings.vad.post_roll), rate);
    for (index, track) in tracks.iter().enumerate() {
        let Some(segment) = track.find_segment(span.start) else { continue };
        let channel = (settings.per_channel && settings.mode == Mode::Mute).then_some(index);
        let is_cut_at = |position| match settings.mode {
            Mode::Segment => true,
            Mode::Drop => tracks.iter().all(|other| other.find_segment(position).is_none()),
            Mode::Mark | Mode::Mute => track.find_segment(position).is_none(),
        };
        let mut add_fade = |direction, fade_span: Range<u64>| {
            let is_duplicate = |other: &ChannelFade| other.channel == channel && other.fade.span == fade_span;
            if fade_span.start < span.end && span.start < fade_span.end && !fades.iter().any(is_duplicate) {
                fades.push(ChannelFade { fade: Fade { direction, span: fade_span }, channel });
            }
        };
        if segment.start > audio_span.start && is_cut_at(segment.start - 1) {
            add_fade(FadeDirection::In, segment.start..segment.start + fade_in_length);
        }
        if segment.end < audio_span.end && is_cut_at(segment.end) {
            add_fade(FadeDirection::Out, segment.end.saturating_sub(fade_out_length)..segment.end);
        }
    }
    fades
}
