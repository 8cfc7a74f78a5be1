//! The enums that properties hold, registered as `GEnum`s.
//!
//! The numeric values are part of the ABI. A new variant gets the next unused value.

use crate::vadfilter::Mode;
use glib::gobject_ffi::{GEnumValue, g_enum_register_static};
use glib::prelude::*;
use glib::translate::{FromGlib, IntoGlib, ToGlibPtr, from_glib};
use speechseg_engine::{cepstra, phones, vad};
use speechseg_formats::Format;
use std::ffi::{CString, c_char};
use strum::EnumMessage;

pub trait EnumProperty: Copy + PartialEq + 'static {
    const TYPE_NAME: &str;
    const VALUES: &[(Self, i32)];

    fn nick(self) -> &'static str;
    fn description(self) -> &'static str;
}

/// Implements [`EnumProperty`], with each variant's doc comment as its description.
macro_rules! enum_properties {
    ($($type:ty as $type_name:literal { $($variant:ident = $value:literal),+ })+) => {
        $(impl EnumProperty for $type {
            const TYPE_NAME: &str = $type_name;
            const VALUES: &[(Self, i32)] = &[$((Self::$variant, $value)),+];

            fn nick(self) -> &'static str {
                self.into()
            }

            fn description(self) -> &'static str {
                self.get_documentation().unwrap_or_default()
            }
        })+

        #[test]
        fn every_variant_has_a_value() {
            $(assert_eq!(<$type>::VALUES.len(), <$type as strum::VariantArray>::VARIANTS.len(), $type_name);)+
        }
    };
}

enum_properties! {
    Mode as "GstSpeechsegVadMode" { Mark = 0, Mute = 1, Drop = 2, Segment = 3 }
    vad::Method as "GstSpeechsegVadMethod" { Neural = 0, Sohn = 1, G729b = 2, Amr1 = 3, Amr2 = 4 }
    phones::Method as "GstSpeechsegPhoneMethod" {
        TwoStage = 0, Svf = 1, DistBic = 2, WinGrow = 3, DacDec2 = 4, DacDec3 = 5, Mmc = 6
    }
    phones::Curve as "GstSpeechsegCurve" { Svf = 0, Dcf = 1, Kl = 2, Stm = 3, Mel = 4 }
    cepstra::Convention as "GstSpeechsegConvention" { Voicebox = 0, Kaldi = 1, Librosa = 2, Whisper = 3 }
    cepstra::Filterbank as "GstSpeechsegFilterbank" { Hfcc = 0, Mel = 1 }
    cepstra::Energy as "GstSpeechsegEnergy" { None = 0, C0 = 1, Log = 2 }
    cepstra::Output as "GstSpeechsegFeatureOutput" { Cepstra = 0, Filterbank = 1 }
    cepstra::DeltaMethod as "GstSpeechsegDeltaMethod" { Voicebox = 0, Kaldi = 1, Librosa = 2 }
}

impl EnumProperty for Option<Format> {
    const TYPE_NAME: &str = "GstSpeechsegFormat";
    const VALUES: &[(Self, i32)] = &[
        (None, 0),
        (Some(Format::TextGrid), 1),
        (Some(Format::Audacity), 2),
        (Some(Format::Rttm), 3),
        (Some(Format::Phn), 4),
        (Some(Format::Json), 5),
        (Some(Format::Csv), 6),
        (Some(Format::Npy), 7),
        (Some(Format::Scores), 8),
        (Some(Format::Srt), 9),
        (Some(Format::Segments), 10),
        (Some(Format::Ffconcat), 11),
        (Some(Format::Npz), 12),
        (Some(Format::Ark), 13),
        (Some(Format::Wav), 14),
    ];

    fn nick(self) -> &'static str {
        self.map_or("auto", Into::into)
    }

    fn description(self) -> &'static str {
        self.and_then(|format| format.get_documentation()).unwrap_or("The format that the extension of location names")
    }
}

#[test]
fn every_format_has_a_value() {
    assert_eq!(<Option<Format>>::VALUES.len(), <Format as strum::VariantArray>::VARIANTS.len() + 1);
}

/// Implements GLib's enum traits for an [`EnumProperty`] of another crate.
pub struct GEnumWrapper<T>(pub T);

fn leak_c_string(text: &str) -> *const c_char {
    CString::new(text).expect("nicks and descriptions contain no NUL").into_raw()
}

impl<T: EnumProperty> StaticType for GEnumWrapper<T> {
    #[expect(unsafe_code, reason = "the bindings register only enums that derive glib::Enum")]
    fn static_type() -> glib::Type {
        // The first call comes from a class initializer, and GObject runs those one at a time.
        glib::Type::from_name(T::TYPE_NAME).unwrap_or_else(|| {
            let entries = T::VALUES.iter().map(|&(variant, value)| GEnumValue {
                value,
                value_name: leak_c_string(variant.description()),
                value_nick: leak_c_string(variant.nick()),
            });
            let terminator = GEnumValue { value: 0, value_name: std::ptr::null(), value_nick: std::ptr::null() };
            let table = entries.chain([terminator]).collect::<Vec<_>>().leak();
            // SAFETY: the table ends with a null entry, and neither the table nor its strings are ever freed.
            unsafe { from_glib(g_enum_register_static(T::TYPE_NAME.to_glib_none().0, table.as_ptr())) }
        })
    }
}

impl<T: EnumProperty> IntoGlib for GEnumWrapper<T> {
    type GlibType = i32;

    fn into_glib(self) -> i32 {
        T::VALUES.iter().find(|(variant, _)| *variant == self.0).expect("VALUES lists every variant").1
    }
}

fn find_variant<T: EnumProperty>(value: i32) -> T {
    T::VALUES.iter().find(|(_, candidate)| *candidate == value).expect("GObject validates enum values").0
}

#[expect(unsafe_code, reason = "the trait declares its method unsafe")]
impl<T: EnumProperty> FromGlib<i32> for GEnumWrapper<T> {
    unsafe fn from_glib(value: i32) -> Self {
        Self(find_variant(value))
    }
}

pub fn to_value<T: EnumProperty>(variant: &T) -> glib::Value {
    let class = glib::EnumClass::with_type(GEnumWrapper::<T>::static_type()).expect("the type is an enum");
    class.to_value(GEnumWrapper(*variant).into_glib()).expect("every value is registered")
}

pub fn from_value<T: EnumProperty>(value: &glib::Value) -> T {
    let (_, enum_value) = glib::EnumValue::from_value(value).expect("GObject checks the type of a property value");
    find_variant(enum_value.value())
}
