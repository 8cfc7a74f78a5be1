//! Sets the fields of a meta, which happens about ten times for each buffer.
//!
//! The bindings build each `GValue` with `g_value_init` and a checked setter, which costs as much as storing it.

#![expect(unsafe_code, reason = "the bindings cannot build a GValue without calls into GObject")]

use glib::gobject_ffi::{GValue, GValue_data};
use glib::prelude::*;
use glib::translate::{IntoGlib, IntoGlibPtr};
use gst::{ClockTime, StructureRef};

/// A type whose `GValue` consists of one data word, which the value owns.
pub trait FieldValue: StaticType {
    fn store(self, word: &mut GValue_data);
}

macro_rules! field_values {
    ($($type:ty => $member:ident = $convert:expr),+) => {$(
        impl FieldValue for $type {
            fn store(self, word: &mut GValue_data) {
                word.$member = $convert(self);
            }
        }
    )+};
}

field_values!(
    bool => v_int = i32::from,
    i32 => v_int = i32::from,
    u32 => v_uint = u32::from,
    u64 => v_uint64 = u64::from,
    f64 => v_double = f64::from,
    ClockTime => v_uint64 = ClockTime::nseconds
);

impl FieldValue for glib::Bytes {
    fn store(self, word: &mut GValue_data) {
        word.v_pointer = IntoGlibPtr::<*mut glib::ffi::GBytes>::into_glib_ptr(self).cast();
    }
}

pub fn set_field<T: FieldValue>(fields: &mut StructureRef, name: glib::Quark, value: T) {
    let mut raw_value = GValue { g_type: T::static_type().into_glib(), data: [GValue_data { v_uint64: 0 }; 2] };
    value.store(&mut raw_value.data[0]);
    // SAFETY: `raw_value` is what GObject's setter for `T` produces, and the structure takes ownership of it.
    unsafe { gst::ffi::gst_structure_id_take_value(fields.as_mut_ptr(), name.into_glib(), &mut raw_value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_equal_those_of_the_bindings() {
        gst::init().unwrap();
        let bytes = glib::Bytes::from(&[1, 2, 3]);
        let mut actual = gst::Structure::new_empty("meta");
        set_field(&mut actual, quark!("bool"), true);
        set_field(&mut actual, quark!("i32"), -1i32);
        set_field(&mut actual, quark!("u32"), u32::MAX);
        set_field(&mut actual, quark!("u64"), u64::MAX);
        set_field(&mut actual, quark!("f64"), 0.25);
        set_field(&mut actual, quark!("time"), ClockTime::SECOND);
        let expected = gst::Structure::builder("meta")
            .field("bool", true)
            .field("i32", -1i32)
            .field("u32", u32::MAX)
            .field("u64", u64::MAX)
            .field("f64", 0.25)
            .field("time", ClockTime::SECOND)
            .build();
        assert_eq!(actual, expected);
        set_field(&mut actual, quark!("bytes"), bytes.clone());
        assert_eq!(actual.get::<glib::Bytes>("bytes"), Ok(bytes));
    }
}
