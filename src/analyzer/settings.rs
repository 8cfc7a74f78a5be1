//! The settings of an analyzer: the common properties, and those of the subclass.

use super::{Analysis, Analyzer, Format};
use crate::lock;
use crate::properties::PropertyTable;
use crate::upstream_query::UpstreamAnalyzers;
use glib::prelude::*;
use glib::subclass::prelude::*;
use std::any::Any;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// How the base class treats the stream for a subclass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Behavior {
    /// Audio that an upstream `vadfilter` classified as non-speech is a gap for the analysis.
    pub skips_non_speech: bool,
    /// The analysis takes all channels instead of a downmix.
    pub keeps_channels: bool,
    /// The output has GAP events instead of some buffers.
    pub drops_audio: bool,
    /// The output timestamps are contiguous, also across GStreamer segments.
    pub squashes_timestamps: bool,
}

/// The settings of a subclass.
pub trait ElementSettings: Clone + Default + PartialEq + Send + Sync + 'static {
    /// The name of the meta that the element writes.
    const META_NAME: &str;
    const POSTS_MESSAGES_BY_DEFAULT: bool = true;

    fn add_properties(table: PropertyTable<Settings<Self>>) -> PropertyTable<Settings<Self>>;

    /// Returns the defaults of the selected method or convention.
    fn get_defaults(&self) -> Self;

    fn behavior(&self) -> Behavior {
        Behavior::default()
    }

    /// Returns a message that names the properties if their combination is invalid.
    fn validate(_settings: &Settings<Self>) -> Result<(), String> {
        Ok(())
    }

    /// Creates the analysis, or returns a message that names the invalid properties. `previous` is the finished
    /// analysis of the same stream, if the settings or the rate have changed.
    fn create_analysis(
        settings: &Settings<Self>,
        format: Format,
        previous: Option<Box<dyn Any>>,
    ) -> Result<Box<dyn Analysis>, String>;

    /// Adds the element to the answer of the upstream query.
    fn fill_upstream_query(settings: &Settings<Self>, format: Format, analyzers: &mut UpstreamAnalyzers);
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommonSettings {
    /// -1 selects the downmix.
    pub channel: i32,
    pub post_messages: bool,
    pub align_metas: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings<E> {
    pub common: CommonSettings,
    pub element: E,
}

impl<E: ElementSettings> Default for Settings<E> {
    fn default() -> Self {
        let common = CommonSettings { channel: -1, post_messages: E::POSTS_MESSAGES_BY_DEFAULT, align_metas: true };
        Self { common, element: E::default() }
    }
}

/// Builds the table of a subclass. It includes the common properties, because their defaults depend on the subclass.
pub fn create_property_table<E: ElementSettings>() -> PropertyTable<Settings<E>> {
    E::add_properties(PropertyTable::new(gst::PARAM_FLAG_MUTABLE_PLAYING))
        .add_int("channel", "The index of the channel to analyze; -1 analyzes a downmix", -1..=i32::MAX, |s| {
            &mut s.common.channel
        })
        .add_bool("post-messages", "Whether to post the results as element messages", |s| &mut s.common.post_messages)
        .add_bool(
            "align-metas",
            "Whether to queue each buffer until its results are final; if false, metas describe earlier audio",
            |s| &mut s.common.align_metas,
        )
}

/// An immutable [`Settings`] with the subclass's type erased.
pub trait SettingsSnapshot: Any + Send + Sync {
    fn common(&self) -> CommonSettings;
    fn behavior(&self) -> Behavior;
    fn meta_name(&self) -> &'static str;
    fn validate(&self) -> Result<(), String>;
    fn has_same_element_settings(&self, other: &dyn SettingsSnapshot) -> bool;
    fn create_analysis(&self, format: Format, previous: Option<Box<dyn Any>>) -> Result<Box<dyn Analysis>, String>;
    fn fill_upstream_query(&self, format: Format, analyzers: &mut UpstreamAnalyzers);
}

impl<E: ElementSettings> SettingsSnapshot for Settings<E> {
    fn common(&self) -> CommonSettings {
        self.common
    }

    fn behavior(&self) -> Behavior {
        self.element.behavior()
    }

    fn meta_name(&self) -> &'static str {
        E::META_NAME
    }

    fn validate(&self) -> Result<(), String> {
        E::validate(self)
    }

    fn has_same_element_settings(&self, other: &dyn SettingsSnapshot) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| other.element == self.element)
    }

    fn create_analysis(&self, format: Format, previous: Option<Box<dyn Any>>) -> Result<Box<dyn Analysis>, String> {
        E::create_analysis(self, format, previous)
    }

    fn fill_upstream_query(&self, format: Format, analyzers: &mut UpstreamAnalyzers) {
        E::fill_upstream_query(self, format, analyzers);
    }
}

pub trait SettingsSource {
    /// Returns the same `Arc` until a property is set.
    fn get_snapshot(&self) -> Arc<dyn SettingsSnapshot>;
}

struct StoredSettings<E> {
    resolved: Arc<Settings<E>>,
    user_set_property_ids: BTreeSet<usize>,
}

/// Stores the properties of a subclass. One that the user has not set has the default of the selected method.
pub struct SettingsStore<E: 'static> {
    table: &'static PropertyTable<Settings<E>>,
    stored: Mutex<StoredSettings<E>>,
}

impl<E: ElementSettings> SettingsStore<E> {
    pub fn new(table: &'static PropertyTable<Settings<E>>) -> Self {
        let stored = StoredSettings { resolved: Arc::default(), user_set_property_ids: BTreeSet::new() };
        Self { table, stored: Mutex::new(stored) }
    }

    pub fn get(&self) -> Settings<E> {
        Settings::clone(&lock(&self.stored).resolved)
    }

    pub fn get_property(&self, id: usize) -> glib::Value {
        self.table.get_value(&mut self.get(), id)
    }

    /// Sets a property, and emits `notify` on `element` for each other property whose default has changed.
    pub fn set_property(&self, element: &impl IsA<Analyzer>, id: usize, value: &glib::Value) {
        let mut stored = lock(&self.stored);
        stored.user_set_property_ids.insert(id);
        let mut overrides = Settings::clone(&stored.resolved);
        self.table.set_value(&mut overrides, id, value);
        // A default can depend on a property whose own default depends on another: convention, then output.
        let mut resolved = overrides.clone();
        for _ in 0..2 {
            resolved = Settings { element: resolved.element.get_defaults(), ..Settings::default() };
            for &id in &stored.user_set_property_ids {
                self.table.copy_value(&mut overrides, &mut resolved, id);
            }
        }
        let changed_specs = self.table.list_differences(&mut overrides, &mut resolved);
        stored.resolved = Arc::new(resolved);
        drop(stored);
        let element = element.as_ref();
        element.imp().notify_new_settings();
        for spec in changed_specs {
            element.notify_by_pspec(spec);
        }
    }
}

impl<E: ElementSettings> SettingsSource for SettingsStore<E> {
    fn get_snapshot(&self) -> Arc<dyn SettingsSnapshot> {
        lock(&self.stored).resolved.clone()
    }
}
