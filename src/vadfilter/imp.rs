//! The GObject implementation.

use super::downstream;
use super::settings::VadSettings;
use crate::analyzer::{self, Analyzer, AnalyzerImpl, Settings, SettingsStore};
use crate::properties::PropertyTable;
use gst::prelude::*;
use gst::subclass::ElementMetadata;
use gst::subclass::prelude::*;
use once_cell::sync::Lazy;

const TITLE: &str = "Voice activity filter";

static CATEGORY: Lazy<gst::DebugCategory> =
    Lazy::new(|| gst::DebugCategory::new("vadfilter", gst::DebugColorFlags::empty(), Some(TITLE)));
static PROPERTIES: Lazy<PropertyTable<Settings<VadSettings>>> = Lazy::new(analyzer::create_property_table);
static METADATA: Lazy<ElementMetadata> = Lazy::new(|| {
    analyzer::create_metadata(
        TITLE,
        "Finds speech, and marks, mutes or drops the non-speech",
        "speech-start, speech-end, speech-summary",
        "SpeechActivityMeta (speech, segment-start, segment-end, probability, scores), GstAudioLevelMeta",
    )
});

pub struct VadFilter {
    settings: SettingsStore<VadSettings>,
}

#[glib::object_subclass]
impl ObjectSubclass for VadFilter {
    const NAME: &str = "GstSpeechsegVadFilter";
    type Type = super::VadFilter;
    type ParentType = Analyzer;

    fn new() -> Self {
        Self { settings: SettingsStore::new(&PROPERTIES) }
    }
}

impl ObjectImpl for VadFilter {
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

impl GstObjectImpl for VadFilter {}

impl ElementImpl for VadFilter {
    fn metadata() -> Option<&'static ElementMetadata> {
        Some(&METADATA)
    }

    fn change_state(&self, transition: gst::StateChange) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        // The sinks have paused already, and need to preroll again.
        if transition == gst::StateChange::PlayingToPaused && self.settings.get().element.mode.drops_audio() {
            self.obj().src_pads().iter().for_each(downstream::preroll_sinks_behind_encoders);
        }
        self.parent_change_state(transition)
    }
}

impl AnalyzerImpl for VadFilter {
    type Settings = VadSettings;

    fn settings(&self) -> &SettingsStore<Self::Settings> {
        &self.settings
    }

    fn debug_category() -> gst::DebugCategory {
        *CATEGORY
    }
}
