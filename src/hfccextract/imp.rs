//! The GObject implementation.

use crate::analyzer::{self, Analyzer, AnalyzerImpl, Settings, SettingsStore};
use crate::properties::PropertyTable;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;
use speechseg_engine::cepstra;

const TITLE: &str = "Cepstral feature extractor";

static CATEGORY: Lazy<gst::DebugCategory> =
    Lazy::new(|| gst::DebugCategory::new("hfccextract", gst::DebugColorFlags::empty(), Some(TITLE)));
static PROPERTIES: Lazy<PropertyTable<Settings<cepstra::Settings>>> = Lazy::new(analyzer::create_property_table);
static METADATA: Lazy<ElementMetadata> = Lazy::new(|| {
    analyzer::create_metadata(
        TITLE,
        "Computes HFCC, MFCC or log filter bank features",
        "cepstra (if post-messages is true)",
        "CepstraMeta (timestamp, index, step, rows, columns, data)",
    )
});

pub struct HfccExtract {
    settings: SettingsStore<cepstra::Settings>,
}

#[glib::object_subclass]
impl ObjectSubclass for HfccExtract {
    const NAME: &str = "GstSpeechsegHfccExtract";
    type Type = super::HfccExtract;
    type ParentType = Analyzer;

    fn new() -> Self {
        Self { settings: SettingsStore::new(&PROPERTIES) }
    }
}

impl ObjectImpl for HfccExtract {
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

impl GstObjectImpl for HfccExtract {}

impl ElementImpl for HfccExtract {
    fn metadata() -> Option<&'static ElementMetadata> {
        Some(&METADATA)
    }
}

impl AnalyzerImpl for HfccExtract {
    type Settings = cepstra::Settings;

    fn settings(&self) -> &SettingsStore<Self::Settings> {
        &self.settings
    }

    fn debug_category() -> gst::DebugCategory {
        *CATEGORY
    }
}
