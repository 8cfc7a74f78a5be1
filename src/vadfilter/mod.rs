//! `vadfilter`: finds speech, and marks, mutes or drops the non-speech.

mod analysis;
mod detector;
mod downstream;
mod fades;
mod gate;
mod imp;
mod reporter;
mod segment_buffer;
mod settings;
mod squash;
mod tracks;

pub use settings::Mode;

use gst::prelude::*;

glib::wrapper! {
    pub struct VadFilter(ObjectSubclass<imp::VadFilter>) @extends crate::analyzer::Analyzer, gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), "vadfilter", gst::Rank::NONE, VadFilter::static_type())
}
