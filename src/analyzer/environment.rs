//! The properties of the surrounding pipeline that affect an analyzer.

use super::Behavior;
use crate::topology::{has_class, list_connected_elements, list_connected_pads};
use crate::upstream_query::UpstreamAnalyzers;
use gst::ClockTime;
use gst::prelude::*;

#[derive(Clone, Copy, Debug, Default)]
pub struct Environment {
    /// The minimum upstream latency, or `None` if upstream is not live.
    pub live_latency: Option<ClockTime>,
    /// Whether upstream is seekable and not live.
    pub is_file: bool,
    /// See [`UpstreamAnalyzers::vad_meta_delay`]. Zero unless the analysis skips non-speech.
    pub vad_meta_delay: ClockTime,
    /// Whether a muxer downstream blocks another stream while it waits for this one. It is only checked behind a file,
    /// and if the element drops audio.
    pub feeds_blocking_muxer: bool,
}

impl Environment {
    pub fn query(sink_pad: &gst::Pad, src_pad: &gst::Pad, behavior: Behavior) -> Self {
        let mut latency = gst::query::Latency::new();
        let is_live = sink_pad.peer_query(&mut latency) && latency.result().0;
        let mut seeking = gst::query::Seeking::new(gst::Format::Time);
        let mut environment = Self {
            live_latency: is_live.then(|| latency.result().1),
            is_file: !is_live && sink_pad.peer_query(&mut seeking) && seeking.result().0,
            ..Self::default()
        };
        if behavior.skips_non_speech {
            environment.vad_meta_delay = UpstreamAnalyzers::query_upstream(sink_pad).vad_meta_delay;
        }
        if behavior.drops_audio || environment.is_file {
            environment.feeds_blocking_muxer = feeds_blocking_muxer(sink_pad, src_pad, is_live);
        }
        environment
    }
}

/// Whether an encoder downstream feeds a muxer whose other inputs cannot wait for the end of a pause.
///
/// `GstAudioEncoder` queues GAP events until its next output, so the muxer waits for audio and stops reading its other
/// inputs. That overflows a live input, and blocks a demuxer or `tee` that also supplies this element.
fn feeds_blocking_muxer(sink_pad: &gst::Pad, src_pad: &gst::Pad, is_live: bool) -> bool {
    let encoders = list_connected_elements(src_pad).into_iter().filter(|element| has_class(element, "Encoder"));
    let encoded_pads = encoders.flat_map(|encoder| encoder.src_pads()).flat_map(|pad| list_connected_pads(&pad));
    let mut other_inputs = encoded_pads.flat_map(|pad| {
        let muxer = pad.parent_element().filter(|element| has_class(element, "Muxer"));
        muxer.into_iter().flat_map(|muxer| muxer.sink_pads()).filter(move |input| *input != pad)
    });
    other_inputs.any(|input| is_live || may_share_source(sink_pad, &input))
}

/// Whether an element is upstream of both pads, or can be once a demuxer has added its pads.
fn may_share_source(own_pad: &gst::Pad, other_pad: &gst::Pad) -> bool {
    let own_elements = list_connected_elements(own_pad);
    let has_unlinked_input = |element: &gst::Element| element.sink_pads().iter().any(|pad| !pad.is_linked());
    !other_pad.is_linked()
        || list_connected_elements(other_pad)
            .iter()
            .any(|element| has_unlinked_input(element) || (own_elements.contains(element) && !element.is::<gst::Bin>()))
}
