//! The buffer metas, as Rust types.
//!
//! Each is a `GstCustomMeta`. Times are absolute, in nanoseconds, and vectors are little-endian bytes. An element that
//! merges or splits buffers copies their metas, so use [`ResultReader`](crate::reader::ResultReader) behind one.

#![expect(deprecated, reason = "quarks are the fastest way to access fields before GStreamer 1.26")]

/// Interns a field name once per call site. Metas are accessed for every buffer, and interning takes a global lock.
macro_rules! quark {
    ($name:literal) => {{
        static QUARK: once_cell::sync::OnceCell<glib::Quark> = once_cell::sync::OnceCell::new();
        *QUARK.get_or_init(|| glib::Quark::from_str($name))
    }};
}

mod activity;
mod cepstra;
mod fields;
mod phones;
mod serialization;
mod vectors;

pub(crate) use activity::{ActivityGroup, Interval};
pub use activity::{ChannelActivity, SegmentEdges, SpeechActivity};
pub(crate) use cepstra::FeatureRows;
pub use cepstra::{Cepstra, UnclampedRows};
pub use phones::{PhoneBoundaries, PhoneIntervals};
pub use speechseg_engine::phones::PhoneClass;
pub(crate) use vectors::{decode_floats, encode_floats};

use fields::set_field;
use glib::translate::ToGlibPtr;
use gst::buffer::BufferMetaForeachAction;
use gst::meta::CustomMeta;
use gst::{BufferRef, ClockTime, StructureRef};
use once_cell::sync::Lazy;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicPtr, Ordering};

const META_NAMES: [&str; 3] = [SpeechActivity::NAME, PhoneBoundaries::NAME, Cepstra::NAME];

/// Results that are stored as the fields of a structure.
pub trait Meta: Sized {
    /// The name of the custom meta.
    const NAME: &str;

    /// Parses the fields. Returns `None` if one is missing.
    fn read(fields: &StructureRef) -> Option<Self>;

    /// Writes the fields.
    fn write(self, fields: &mut StructureRef);

    /// Parses the buffer's first meta of this name.
    fn from_buffer(buffer: &BufferRef) -> Option<Self> {
        Self::read(CustomMeta::from_buffer(buffer, Self::NAME).ok()?.structure())
    }

    /// Parses all of the buffer's metas of this name, in order.
    fn list_from_buffer(buffer: &BufferRef) -> Vec<Self> {
        let mut metas = Vec::new();
        for_each_meta(buffer, Self::NAME, |fields| metas.extend(Self::read(fields)));
        metas
    }

    /// Adds the meta to `buffer`, replacing all metas of this name.
    fn attach(self, buffer: &mut BufferRef) {
        remove_metas(buffer, Self::NAME);
        add_meta(buffer, Self::NAME, |fields| self.write(fields));
    }
}

pub(crate) fn register() {
    for name in META_NAMES {
        if !CustomMeta::is_registered(name) {
            CustomMeta::register(name, &[]);
            serialization::install_serializer(name);
        }
    }
}

/// Calls `callback` with the fields of each custom meta named `name`.
pub(crate) fn for_each_meta(buffer: &BufferRef, name: &str, mut callback: impl FnMut(&StructureRef)) {
    for meta in buffer.iter_meta::<gst::Meta>() {
        if let Some(custom) = meta.try_as_custom_meta()
            && custom.structure().name() == name
        {
            callback(custom.structure());
        }
    }
}

/// Whether an analyzer has added a meta to `buffer`.
pub(crate) fn has_results(buffer: &BufferRef) -> bool {
    META_NAMES.iter().any(|name| CustomMeta::from_buffer(buffer, name).is_ok())
}

pub(crate) fn add_meta(buffer: &mut BufferRef, name: &str, write: impl FnOnce(&mut StructureRef)) {
    match META_NAMES.iter().position(|candidate| *candidate == name) {
        Some(index) => write(add_registered_meta(buffer, index)),
        None => write(CustomMeta::add(buffer, name).expect("the meta is registered").mut_structure()),
    }
}

/// Adds the meta `META_NAMES[index]` without the lookup by name, which allocates and takes a global lock.
#[expect(unsafe_code, reason = "the bindings add a custom meta only by name")]
fn add_registered_meta(buffer: &mut BufferRef, index: usize) -> &mut StructureRef {
    static INFOS: Lazy<[AtomicPtr<gst::ffi::GstMetaInfo>; 3]> = Lazy::new(|| {
        META_NAMES.map(|name| {
            // SAFETY: the name is a valid C string during the call.
            let info = unsafe { gst::ffi::gst_meta_get_info(name.to_glib_none().0) };
            assert!(!info.is_null(), "the plugin registers {name} when it is loaded");
            AtomicPtr::new(info.cast_mut())
        })
    });
    // SAFETY: a registered `GstMetaInfo` is never freed, and this one describes a `GstCustomMeta`. `buffer` is
    // writable, so the call succeeds, and it owns the structure for as long as it is borrowed.
    unsafe {
        let info = INFOS[index].load(Ordering::Relaxed);
        let meta = gst::ffi::gst_buffer_add_meta(buffer.as_mut_ptr(), info, std::ptr::null_mut());
        StructureRef::from_glib_borrow_mut(gst::ffi::gst_custom_meta_get_structure(meta.cast()))
    }
}

pub(crate) fn has_any_meta(buffer: &BufferRef) -> bool {
    buffer.iter_meta::<gst::Meta>().next().is_some()
}

pub(crate) fn remove_metas(buffer: &mut BufferRef, name: &str) {
    if !has_any_meta(buffer) {
        return;
    }
    buffer.foreach_meta_mut(|meta| {
        let is_match = meta.try_as_custom_meta().is_some_and(|custom| custom.structure().name() == name);
        ControlFlow::Continue(if is_match { BufferMetaForeachAction::Remove } else { BufferMetaForeachAction::Keep })
    });
}

/// Returns the fields of a custom event that carries the meta `name` because no buffer was available for it.
pub(crate) fn get_event_fields<'a>(event: &'a gst::EventRef, name: &str) -> Option<&'a StructureRef> {
    event.structure().filter(|fields| event.type_() == gst::EventType::CustomDownstream && fields.name() == name)
}

/// Reads the number that identifies and orders a meta in its stream. Metas that an application wrote have none.
pub(crate) fn read_sequence(fields: &StructureRef) -> Option<u64> {
    fields.get_by_quark(quark!("sequence")).ok()
}

pub(crate) fn write_sequence(fields: &mut StructureRef, sequence: u64) {
    set_field(fields, quark!("sequence"), sequence);
}

/// The audio that a meta describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The start, on the timeline of the buffer timestamps.
    pub timestamp: ClockTime,
    /// The start before `vadfilter squash=true` removed the gaps.
    pub original_timestamp: ClockTime,
    /// The duration.
    pub duration: ClockTime,
}

impl Extent {
    /// The start and the end in the original stream.
    pub fn original(&self) -> Range<ClockTime> {
        self.original_timestamp..self.original_timestamp.saturating_add(self.duration)
    }

    /// The duration that `vadfilter squash=true` removed before this audio.
    pub(crate) fn squash_offset(&self) -> ClockTime {
        self.original_timestamp.saturating_sub(self.timestamp)
    }

    pub(crate) fn read(fields: &StructureRef) -> Option<Self> {
        Some(Self {
            timestamp: fields.get_by_quark(quark!("timestamp")).ok()?,
            original_timestamp: fields.get_by_quark(quark!("original-timestamp")).ok()?,
            duration: fields.get_by_quark(quark!("duration")).ok()?,
        })
    }

    fn write(self, fields: &mut StructureRef) {
        set_field(fields, quark!("timestamp"), self.timestamp);
        set_field(fields, quark!("original-timestamp"), self.original_timestamp);
        set_field(fields, quark!("duration"), self.duration);
    }
}
