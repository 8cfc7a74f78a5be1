//! Keeps the elements downstream working when GAP events replace the buffers.

use crate::topology::{has_class, list_connected_elements, list_connected_pads};
use gst::prelude::*;

/// Sends a GAP event directly to each sink that waits for preroll behind an encoder.
///
/// `GstAudioEncoder` queues GAP events until its next output. During a long pause its sink would not preroll, and a
/// parallel branch that has prerolled would block the stream.
pub fn preroll_sinks_behind_encoders(src_pad: &gst::Pad) {
    let encoders = list_connected_elements(src_pad).into_iter().filter(|element| has_class(element, "Encoder"));
    for pad in encoders.flat_map(|encoder| encoder.src_pads()).flat_map(|pad| list_connected_pads(&pad)) {
        let Some(sink) = pad.parent_element().filter(|element| element.is::<gst_base::BaseSink>()) else { continue };
        // The sink blocks the sending thread until it is playing.
        sink.call_async(move |sink| {
            if sink.pending_state() != gst::State::VoidPending {
                pad.send_event(gst::event::Gap::builder(gst::ClockTime::ZERO).build());
            }
        });
    }
}

/// Gives each `wavenc` downstream an empty buffer before the next EOS event.
///
/// Without any buffer, `wavenc` writes a header that states hours of audio. Other elements must not get the buffer:
/// `whispertranscriber` fails on it.
pub fn initialize_wav_encoders(src_pad: &gst::Pad) {
    for pad in list_connected_pads(src_pad) {
        let factory = pad.parent_element().and_then(|element| element.factory());
        if factory.is_some_and(|factory| factory.name() == "wavenc") {
            pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, |pad, info| {
                if info.event().is_none_or(|event| event.type_() != gst::EventType::Eos) {
                    return gst::PadProbeReturn::Ok;
                }
                let _ = pad.chain(gst::Buffer::new());
                gst::PadProbeReturn::Remove
            });
        }
    }
}

pub fn warn_about_muxer(src_pad: &gst::Pad) {
    if let Some(element) = src_pad.parent_element() {
        gst::element_warning!(
            element,
            gst::StreamError::Mux,
            ("non-speech is muted instead of dropped, because a muxer downstream needs continuous audio; set mode=mute")
        );
    }
}
