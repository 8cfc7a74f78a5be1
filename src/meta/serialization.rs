//! Serialization of the metas, which `unixfdsink` and `gst_meta_serialize` use from GStreamer 1.24 on.
//!
//! GStreamer writes a `GBytes` field as unquoted Base64, and then fails to parse it if it is empty or ends in `=`. Its
//! parser accepts the quoted form, so only the serializer of these metas is replaced.

#![expect(unsafe_code, reason = "GStreamer has no API to set the serializer of a custom meta")]

use glib::ffi::gboolean;
use glib::translate::{IntoGlib, ToGlibPtr};
use std::fmt::Write;

/// The public fields of `GstByteArrayInterface`. The bindings declare it only if they require GStreamer 1.24.
#[repr(C)]
struct ByteArrayInterface {
    data: *mut u8,
    length: usize,
    resize: Option<unsafe extern "C" fn(*mut Self, usize) -> gboolean>,
}

type SerializeFunction = unsafe extern "C" fn(*const gst::ffi::GstMeta, *mut ByteArrayInterface, *mut u8) -> gboolean;

/// The start of `GstMetaInfo` in GStreamer 1.24 and later.
#[repr(C)]
struct MetaInfo {
    api: glib::ffi::GType,
    type_: glib::ffi::GType,
    size: usize,
    init_free_and_transform_functions: [glib::ffi::gpointer; 3],
    serialize_function: Option<SerializeFunction>,
}

/// Formats `fields` like `gst_structure_serialize`, but with quotes around each `GBytes` value.
fn format_structure(fields: &gst::StructureRef) -> Option<String> {
    let mut other_fields = fields.to_owned();
    let mut vectors = String::new();
    for (name, value) in fields.iter() {
        if let Ok(bytes) = value.get::<&glib::Bytes>() {
            write!(vectors, ", {name}=(GBytes)\"{}\"", glib::base64_encode(bytes)).ok()?;
            other_fields.remove_field(name);
        }
    }
    Some(format!("{}{vectors};\0", other_fields.to_string().strip_suffix(';')?))
}

unsafe extern "C" fn serialize_meta(
    meta: *const gst::ffi::GstMeta,
    output: *mut ByteArrayInterface,
    _version: *mut u8,
) -> gboolean {
    // SAFETY: GStreamer calls this function only with one of the custom metas and a valid `output`. After a successful
    // `resize`, `data` points to `length` bytes.
    unsafe {
        let fields = gst::ffi::gst_custom_meta_get_structure(meta.cast_mut().cast());
        let Some(text) = format_structure(gst::StructureRef::from_glib_borrow(fields)) else {
            return false.into_glib();
        };
        let start = (*output).length;
        let is_resized = (*output).resize.is_some_and(|resize| resize(output, start + text.len()) != 0);
        if is_resized {
            (*output).length = start + text.len();
            (*output).data.add(start).copy_from_nonoverlapping(text.as_ptr(), text.len());
        }
        is_resized.into_glib()
    }
}

/// Replaces the serializer of the custom meta `name`, which the caller has just registered.
pub fn install_serializer(name: &str) {
    let (major, minor, ..) = gst::version();
    if (major, minor) < (1, 24) {
        return;
    }
    // SAFETY: this version of GStreamer allocates each `GstMetaInfo` on the heap with the layout of `MetaInfo`. No
    // buffer has the meta yet, so no other thread reads the field.
    unsafe {
        let info = gst::ffi::gst_meta_get_info(name.to_glib_none().0).cast::<MetaInfo>().cast_mut();
        if !info.is_null() {
            (*info).serialize_function = Some(serialize_meta);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_and_padded_vectors_are_quoted() {
        gst::init().unwrap();
        let fields = gst::Structure::builder("meta")
            .field("empty", glib::Bytes::from_static(&[]))
            .field("rows", 2u32)
            .field("padded", glib::Bytes::from_static(&[0; 4]))
            .build();
        let expected = "meta, rows=(uint)2, empty=(GBytes)\"\", padded=(GBytes)\"AAAAAA==\";\0";
        assert_eq!(format_structure(&fields).unwrap(), expected);
    }
}
