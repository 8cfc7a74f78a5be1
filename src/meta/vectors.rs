//! Vectors as `GBytes` of little-endian numbers. `GstValueArray` is not readable from Python without overrides.

use gst::{ClockTime, StructureRef};
use once_cell::sync::Lazy;
use speechseg_engine::phones::PhoneClass;

/// Vectors of at most this size are encoded on the stack, which saves two allocations.
const MAX_STACK_BYTES: usize = 128;

static EMPTY: Lazy<glib::Bytes> = Lazy::new(|| glib::Bytes::from_static(&[]));

fn encode<T: Copy, const SIZE: usize>(values: &[T], to_bytes: impl Fn(T) -> [u8; SIZE]) -> glib::Bytes {
    let size = values.len() * SIZE;
    if size == 0 {
        return EMPTY.clone();
    }
    if size > MAX_STACK_BYTES {
        let encoded: Vec<_> = values.iter().copied().map(to_bytes).collect();
        return glib::Bytes::from_owned(encoded.into_flattened());
    }
    let mut encoded = [0; MAX_STACK_BYTES];
    for (bytes, &value) in encoded.as_chunks_mut().0.iter_mut().zip(values) {
        *bytes = to_bytes(value);
    }
    glib::Bytes::from(&encoded[..size])
}

pub fn encode_floats(values: &[f32]) -> glib::Bytes {
    encode(values, f32::to_le_bytes)
}

pub fn encode_times(times: &[ClockTime]) -> glib::Bytes {
    encode(times, |time| time.nseconds().to_le_bytes())
}

pub fn encode_classes(classes: &[PhoneClass]) -> glib::Bytes {
    encode(classes, |class| [class as u8])
}

pub fn read_classes(fields: &StructureRef, name: glib::Quark) -> Option<Vec<PhoneClass>> {
    fields.get_by_quark::<&glib::Bytes>(name).ok()?.iter().copied().map(PhoneClass::from_repr).collect()
}

pub fn decode_floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

pub fn read_floats(fields: &StructureRef, name: glib::Quark) -> Option<Vec<f32>> {
    Some(decode_floats(fields.get_by_quark::<&glib::Bytes>(name).ok()?))
}

pub fn read_times(fields: &StructureRef, name: glib::Quark) -> Option<Vec<ClockTime>> {
    let bytes = fields.get_by_quark::<&glib::Bytes>(name).ok()?;
    bytes.as_chunks().0.iter().map(|&time| ClockTime::try_from(u64::from_le_bytes(time)).ok()).collect()
}
