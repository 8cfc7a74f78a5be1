//! The GObject implementation.

use super::preroll;
use super::session::Session;
use super::settings::{self, Settings};
use crate::lock;
use crate::properties::PropertyTable;
use gst::subclass::ElementMetadata;
use gst::{EventType, StateChange};
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use once_cell::sync::Lazy;
use std::sync::Mutex;

const TITLE: &str = "Speech label and feature sink";

static CATEGORY: Lazy<gst::DebugCategory> =
    Lazy::new(|| gst::DebugCategory::new("speechsegsink", gst::DebugColorFlags::empty(), Some(TITLE)));
static PROPERTIES: Lazy<PropertyTable<Settings>> = Lazy::new(settings::create_property_table);
static METADATA: Lazy<ElementMetadata> = Lazy::new(|| {
    let description = "Writes the results of vadfilter, phonesegmenter and hfccextract to files";
    let additional = [("messages", "file-written"), crate::MANUAL_METADATA];
    ElementMetadata::with_additional(TITLE, "Sink/File/Audio", description, crate::AUTHORS, &additional)
});
static PAD_TEMPLATE: Lazy<gst::PadTemplate> = Lazy::new(|| {
    let caps = gst::Caps::new_empty_simple("audio/x-raw");
    gst::PadTemplate::new("sink", gst::PadDirection::Sink, gst::PadPresence::Always, &caps)
        .expect("the template is valid")
});

#[derive(Default)]
pub struct SpeechsegSink {
    settings: Mutex<Settings>,
    session: Mutex<Option<Session>>,
}

impl SpeechsegSink {
    /// Calls `callback` if a session exists, and posts the messages after unlocking. Returns false after an error.
    fn with_session(&self, callback: impl FnOnce(&mut Session) -> Result<(), gst::ErrorMessage>) -> bool {
        let mut guard = lock(&self.session);
        let Some(session) = guard.as_mut() else { return true };
        let result = callback(session).inspect_err(|_| session.discard());
        let committed_paths = session.take_committed_paths();
        drop(guard);

        for path in committed_paths {
            gst::debug!(CATEGORY, imp = self, "Committed {}", path.display());
            let fields = gst::Structure::builder("file-written").field("location", path.display().to_string()).build();
            let _ = self.obj().post_message(gst::message::Element::builder(fields).src(&*self.obj()).build());
        }
        result.map_err(|error| self.post_error_message(error)).is_ok()
    }

    fn start_session(&self) -> Result<(), gst::ErrorMessage> {
        let destination = lock(&self.settings).resolve()?;
        gst::debug!(CATEGORY, imp = self, "Starting {} as {:?}", destination.path.display(), destination.format);
        let session = Session::new(destination, self.obj().upcast_ref(), self.obj().sink_pad())?;
        *lock(&self.session) = Some(session);
        Ok(())
    }
}

#[glib::object_subclass]
impl ObjectSubclass for SpeechsegSink {
    const NAME: &str = "GstSpeechsegSink";
    type Type = super::SpeechsegSink;
    type ParentType = gst_base::BaseSink;

    fn class_init(class: &mut Self::Class) {
        preroll::install_preroll_method(class.upcast_ref_mut());
    }
}

impl ObjectImpl for SpeechsegSink {
    fn properties() -> &'static [glib::ParamSpec] {
        PROPERTIES.specs()
    }

    fn property(&self, id: usize, _: &glib::ParamSpec) -> glib::Value {
        PROPERTIES.get_value(&mut lock(&self.settings), id)
    }

    fn set_property(&self, id: usize, value: &glib::Value, _: &glib::ParamSpec) {
        PROPERTIES.set_value(&mut lock(&self.settings), id, value);
    }

    fn constructed(&self) {
        self.parent_constructed();
        self.obj().set_sync(false);
    }
}

impl GstObjectImpl for SpeechsegSink {}

impl ElementImpl for SpeechsegSink {
    fn metadata() -> Option<&'static ElementMetadata> {
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        std::slice::from_ref(&PAD_TEMPLATE)
    }

    /// `GstBaseSink` calls `start` and `stop` between NULL and READY, which is too rarely to reuse a pipeline.
    fn change_state(&self, transition: StateChange) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        if transition == StateChange::ReadyToPaused
            && let Err(error) = self.start_session()
        {
            self.post_error_message(error);
            return Err(gst::StateChangeError);
        }
        if transition == StateChange::PausedToPlaying && !self.with_session(Session::handle_playing) {
            return Err(gst::StateChangeError);
        }
        let success = self.parent_change_state(transition)?;
        if transition == StateChange::PausedToReady {
            self.with_session(Session::handle_stop);
            *lock(&self.session) = None;
        }
        Ok(success)
    }
}

impl BaseSinkImpl for SpeechsegSink {
    fn render(&self, buffer: &gst::Buffer) -> Result<gst::FlowSuccess, gst::FlowError> {
        if self.with_session(|session| session.push_buffer(buffer)) {
            Ok(gst::FlowSuccess::Ok)
        } else {
            Err(gst::FlowError::Error)
        }
    }

    fn event(&self, event: gst::Event) -> bool {
        if matches!(event.type_(), EventType::Gap | EventType::Eos) {
            preroll::preroll_on_event(self.obj().upcast_ref());
        }
        self.with_session(|session| session.push_event(&event)) && self.parent_event(event)
    }
}
