//! `hfccextract`: computes cepstral coefficients or log filter bank energies.

mod analysis;
mod imp;
mod settings;

use gst::prelude::*;

glib::wrapper! {
    pub struct HfccExtract(ObjectSubclass<imp::HfccExtract>) @extends crate::analyzer::Analyzer, gst::Element, gst::Object;
}

pub fn register(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), "hfccextract", gst::Rank::NONE, HfccExtract::static_type())
}
