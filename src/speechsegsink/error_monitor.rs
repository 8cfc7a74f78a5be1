//! Detects errors in the pipeline without the application's bus.
//!
//! A source that fails still sends EOS, so that event does not show that the results are complete. The error is only
//! a message, which the application's sync handler can drop. Therefore the children of the top-level bin get a bus
//! that records each error, and forwards every message to the bin's own child bus.

use crate::lock;
use crate::topology::list_connected_elements;
use gst::prelude::*;
use std::sync::{Arc, Mutex, Weak};

type ErrorSources = Mutex<Vec<glib::WeakRef<gst::Object>>>;
type Subscribers = Mutex<Vec<Weak<ErrorSources>>>;

/// Each bin is monitored once, however many sinks it contains.
static MONITORED_BINS: Mutex<Vec<(glib::WeakRef<gst::Bin>, Arc<Subscribers>)>> = Mutex::new(Vec::new());

fn create_recording_bus(child_bus: gst::Bus, subscribers: Arc<Subscribers>) -> gst::Bus {
    let bus = glib::Object::builder::<gst::Bus>().property("enable-async", false).build();
    bus.set_sync_handler(move |_, message| {
        if let Some(source) = message.src().filter(|_| message.type_() == gst::MessageType::Error) {
            for sources in lock(&subscribers).iter().filter_map(Weak::upgrade) {
                lock(&sources).push(source.downgrade());
            }
        }
        let _ = child_bus.post(message.clone());
        gst::BusSyncReply::Drop
    });
    bus
}

/// Returns the subscriber list of `bin`, and starts to monitor `bin` on the first call. `child` is a child of `bin`.
fn monitor_bin(bin: &gst::Bin, child: &gst::Element) -> Option<Arc<Subscribers>> {
    let mut bins = lock(&MONITORED_BINS);
    bins.retain(|(monitored, _)| monitored.upgrade().is_some());
    if let Some((_, subscribers)) = bins.iter().find(|(monitored, _)| monitored == bin) {
        return Some(subscribers.clone());
    }
    let subscribers = Arc::<Subscribers>::default();
    let bus = create_recording_bus(child.bus()?, subscribers.clone());
    bins.push((bin.downgrade(), subscribers.clone()));
    drop(bins);

    let bus_for_new_children = bus.clone();
    bin.connect_element_added(move |_, child| child.set_bus(Some(&bus_for_new_children)));
    for child in bin.children() {
        child.set_bus(Some(&bus));
    }
    Some(subscribers)
}

/// The errors that have been posted since a sink started.
#[derive(Default)]
pub struct ErrorMonitor {
    sources: Arc<ErrorSources>,
    /// Whether the pipeline failed during its start, before this sink was added, as in `playbin`.
    has_earlier_error: bool,
}

impl ErrorMonitor {
    pub fn new(sink: &gst::Element) -> Self {
        let mut monitor = Self::default();
        let ancestors: Vec<gst::Element> =
            std::iter::successors(Some(sink.clone()), |child| child.parent().and_downcast()).collect();
        let Some([child, top_level]) = ancestors.last_chunk() else { return monitor };
        if let Some(subscribers) = top_level.downcast_ref().and_then(|bin| monitor_bin(bin, child)) {
            let mut subscribers = lock(&subscribers);
            subscribers.retain(|sources| sources.strong_count() > 0);
            subscribers.push(Arc::downgrade(&monitor.sources));
        }
        // A bin marks its state change as failed when a child posts an error.
        let (result, current_state, _) = top_level.state(gst::ClockTime::ZERO);
        monitor.has_earlier_error = result.is_err() && current_state < gst::State::Paused;
        monitor
    }

    pub fn reset(&mut self) {
        lock(&self.sources).clear();
        self.has_earlier_error = false;
    }

    pub fn has_any_error(&self) -> bool {
        self.has_earlier_error || !lock(&self.sources).is_empty()
    }

    pub fn has_upstream_error(&self, sink_pad: &gst::Pad) -> bool {
        let sources: Vec<_> = lock(&self.sources).iter().filter_map(glib::WeakRef::upgrade).collect();
        let is_source = |element: &gst::Element| sources.contains(element.upcast_ref());
        self.has_earlier_error || (!sources.is_empty() && list_connected_elements(sink_pad).iter().any(is_source))
    }
}
