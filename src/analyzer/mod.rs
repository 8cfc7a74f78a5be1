//! The abstract base class of the three analyzers.
//!
//! It owns the pads, queues buffers until their results are final, maps sample positions to timestamps, and reports
//! the latency. A subclass supplies its properties and an [`Analysis`]. `GstBaseTransform` does not fit, because
//! buffers are queued and split.

mod analysis;
mod context;
mod environment;
mod format;
mod imp;
mod input;
mod segment_mapper;
mod settings;
mod state;
mod timeline;
mod timeout;

pub use analysis::{Analysis, PendingBuffer, StreamEvent, Timing};
pub use context::Context;
pub use format::Format;
pub use settings::{Behavior, ElementSettings, Settings, SettingsStore, create_property_table};
pub use timeline::Timeline;

use gst::prelude::*;
use gst::subclass::prelude::*;
use settings::SettingsSource;

glib::wrapper! {
    pub struct Analyzer(ObjectSubclass<imp::Analyzer>) @extends gst::Element, gst::Object;
}

/// The virtual methods of [`Analyzer`].
pub trait AnalyzerImpl: ElementImpl + ObjectSubclass<Type: IsA<Analyzer>> {
    type Settings: ElementSettings;

    fn settings(&self) -> &SettingsStore<Self::Settings>;

    /// The category that the base class logs to.
    fn debug_category() -> gst::DebugCategory;
}

#[repr(C)]
pub struct Class {
    parent_class: gst::ffi::GstElementClass,
    get_settings: Option<fn(&Analyzer) -> &dyn SettingsSource>,
    get_debug_category: Option<fn() -> gst::DebugCategory>,
}

// SAFETY: `Class` is `repr(C)`, and its first field is the parent's class struct.
#[expect(unsafe_code, reason = "GObject class structs are an FFI interface")]
unsafe impl ClassStruct for Class {
    type Type = imp::Analyzer;
}

// SAFETY: `class_init` chains up before it sets the virtual methods.
#[expect(unsafe_code, reason = "GObject class structs are an FFI interface")]
unsafe impl<T: AnalyzerImpl> IsSubclassable<T> for Analyzer {
    fn class_init(class: &mut glib::Class<Self>) {
        Self::parent_class_init::<T>(class);
        let class = class.as_mut();
        class.get_settings = Some(|analyzer| {
            let instance = analyzer.dynamic_cast_ref::<T::Type>().expect("the class belongs to this subclass");
            T::from_obj(instance).settings()
        });
        class.get_debug_category = Some(T::debug_category);
    }
}

/// Builds the metadata that `gst-inspect-1.0` prints.
pub fn create_metadata(title: &str, description: &str, messages: &str, meta: &str) -> gst::subclass::ElementMetadata {
    let additional = [("messages", messages), ("meta", meta), crate::MANUAL_METADATA];
    gst::subclass::ElementMetadata::with_additional(
        title,
        "Filter/Analyzer/Audio",
        description,
        crate::AUTHORS,
        &additional,
    )
}
