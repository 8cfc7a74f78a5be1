//! `phonesegmenter`: finds the boundaries between phones.

mod analysis;
mod imp;
mod settings;

use gst::prelude::*;

glib::wrapper! {
    pub struct PhoneSegmenter(ObjectSubclass<imp::PhoneSegmenter>) @extends crate::analyzer::Analyzer, gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), "phonesegmenter", gst::Rank::NONE, PhoneSegmenter::static_type())
}
