//! `speechsegsink`: writes the results of the analyzers upstream to files.

mod error_monitor;
mod feature_writer;
mod imp;
mod phone_tier;
mod preroll;
mod result_writer;
mod session;
mod settings;
mod wav_writer;

use gst::prelude::*;

glib::wrapper! {
    pub struct SpeechsegSink(ObjectSubclass<imp::SpeechsegSink>) @extends gst_base::BaseSink, gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), "speechsegsink", gst::Rank::NONE, SpeechsegSink::static_type())
}
