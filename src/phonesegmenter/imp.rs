//! The GObject implementation.

use crate::analyzer::{self, Analyzer, AnalyzerImpl, Settings, SettingsStore};
use crate::properties::PropertyTable;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;
use speechseg_engine::phones;

const TITLE: &str = "Phone segmenter";

static CATEGORY: Lazy<gst::DebugCategory> =
    Lazy::new(|| gst::DebugCategory::new("phonesegmenter", gst::DebugColorFlags::empty(), Some(TITLE)));
static PROPERTIES: Lazy<PropertyTable<Settings<phones::Settings>>> = Lazy::new(analyzer::create_property_table);
static METADATA: Lazy<ElementMetadata> = Lazy::new(|| {
    analyzer::create_metadata(
        TITLE,
        "Finds the boundaries between phones and their classes, without a transcript",
        "phone-boundary",
        "PhoneBoundaryMeta (times, strengths, classes)",
    )
});

pub struct PhoneSegmenter {
    settings: SettingsStore<phones::Settings>,
}

#[glib::object_subclass]
impl ObjectSubclass for PhoneSegmenter {
    const NAME: &str = "GstSpeechsegPhoneSegmenter";
    type Type = super::PhoneSegmenter;
    type ParentType = Analyzer;

    fn new() -> Self {
        Self { settings: SettingsStore::new(&PROPERTIES) }
    }
}

impl ObjectImpl for PhoneSegmenter {
    fn properties() -> &'static [glib::ParamSpec] {
        PROPERTIES.specs()
    }

    fn property(&self, id: usize, _: &glib::ParamSpec) -> glib::Value {
        self.settings.get_property(id)
    }

    fn set_property(&self, id: usize, value: &glib::Value, _: &glib::ParamSpec) {
        self.settings.set_property(&*self.obj(), id, value);
    }
}

impl GstObjectImpl for PhoneSegmenter {}

impl ElementImpl for PhoneSegmenter {
    fn metadata() -> Option<&'static ElementMetadata> {
        Some(&METADATA)
    }
}

impl AnalyzerImpl for PhoneSegmenter {
    type Settings = phones::Settings;

    fn settings(&self) -> &SettingsStore<Self::Settings> {
        &self.settings
    }

    fn debug_category() -> gst::DebugCategory {
        *CATEGORY
    }
}
