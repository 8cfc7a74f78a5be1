//! GStreamer elements that find speech (`vadfilter`), phone boundaries (`phonesegmenter`) and cepstra
//! (`hfccextract`) in streaming audio, and a sink that writes the results to files (`speechsegsink`).
//!
//! An application that links this crate calls [`plugin_register_static`] after `gst::init`. It parses bus messages with
//! [`message`], a single buffer's metas with [`meta`], and the results of a whole stream with [`reader`].

mod alignment;
mod analyzer;
mod buffers;
mod hfccextract;
pub mod message;
pub mod meta;
mod phonesegmenter;
mod properties;
pub mod reader;
mod speechsegsink;
mod topology;
mod upstream_query;
mod vadfilter;

pub use plugin::plugin_register_static;

use std::sync::{Mutex, MutexGuard, PoisonError};

const AUTHORS: &str = "The speechseg developers";
/// The entry of each element's metadata that points to the description of its messages and metas.
const MANUAL_METADATA: (&str, &str) = ("manual", "docs/elements.md in the speechseg source");

type TimeSegment = gst::FormattedSegment<gst::ClockTime>;

/// Locks `mutex` even if it is poisoned: a panic is posted as an element error, and the element must still stop.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns an error message unless `segment` is in TIME format and plays forward.
fn check_segment(segment: &gst::Segment) -> Result<(), String> {
    if segment.format() != gst::Format::Time {
        return Err(format!(
            "the segment format is {:?}, expected Time; set format=time on appsrc, or add rawaudioparse upstream",
            segment.format()
        ));
    }
    if segment.rate() < 0.0 {
        return Err(format!(
            "the segment rate is {}, expected a positive rate; reverse playback is not supported",
            segment.rate()
        ));
    }
    Ok(())
}

#[expect(missing_docs, reason = "GStreamer's macro generates these functions")]
mod plugin {
    fn init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
        crate::meta::register();
        crate::vadfilter::register(plugin)?;
        crate::phonesegmenter::register(plugin)?;
        crate::hfccextract::register(plugin)?;
        crate::speechsegsink::register(plugin)
    }

    gst::plugin_define!(
        speechseg,
        env!("CARGO_PKG_DESCRIPTION"),
        init,
        concat!(env!("CARGO_PKG_VERSION"), "-", env!("COMMIT_ID")),
        // GStreamer 1.20 does not accept a dual license.
        "MIT/X11",
        env!("CARGO_PKG_NAME"),
        env!("CARGO_PKG_NAME"),
        "Unknown package origin",
        env!("BUILD_REL_DATE")
    );
}
