//! The broad classes that label the intervals between boundaries.

use strum::{EnumString, FromRepr, IntoStaticStr, VariantArray};

/// The manner class of an interval. It converts to and from its lowercase name and its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, FromRepr, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum PhoneClass {
    /// No speech sound.
    Pause = 0,
    /// A monophthong or a diphthong.
    Vowel = 1,
    /// A glide or a liquid.
    Approximant = 2,
    /// A nasal consonant.
    Nasal = 3,
    /// A fricative, or the frication of an affricate.
    Fricative = 4,
    /// The closure of a stop or of an affricate.
    Closure = 5,
    /// The burst and the aspiration of a stop.
    Release = 6,
    /// A closure together with its release, if [`Settings::split_stops`](super::Settings::split_stops) is false.
    Stop = 7,
}

impl PhoneClass {
    /// The label in a label file: the class name, or an empty string for a pause.
    pub fn to_label(self) -> &'static str {
        if self == Self::Pause { "" } else { self.into() }
    }
}
