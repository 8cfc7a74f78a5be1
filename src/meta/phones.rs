//! `PhoneBoundaryMeta`.

use super::fields::set_field;
use super::vectors::{encode_classes, encode_floats, encode_times, read_classes, read_floats, read_times};
use super::{Extent, Meta};
use gst::{ClockTime, StructureRef};
use speechseg_engine::phones::PhoneClass;

/// The boundaries that `phonesegmenter` found in a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct PhoneBoundaries {
    /// The audio that the meta describes.
    pub extent: Extent,
    /// The boundaries, on the timeline of `extent.timestamp`.
    pub times: Vec<ClockTime>,
    /// The strength of each boundary, from 0 to 1.
    pub strengths: Vec<f32>,
}

impl Meta for PhoneBoundaries {
    const NAME: &str = "PhoneBoundaryMeta";

    fn read(fields: &StructureRef) -> Option<Self> {
        Some(Self {
            extent: Extent::read(fields)?,
            times: read_times(fields, quark!("times"))?,
            strengths: read_floats(fields, quark!("strengths"))?,
        })
    }

    fn write(self, fields: &mut StructureRef) {
        self.extent.write(fields);
        set_field(fields, quark!("times"), encode_times(&self.times));
        set_field(fields, quark!("strengths"), encode_floats(&self.strengths));
    }
}

/// [`PhoneBoundaries`] with the classes of the intervals.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PhoneIntervals {
    /// The boundaries.
    pub boundaries: PhoneBoundaries,
    /// The class at the start of the audio, or `None` if the method does not classify.
    pub initial_class: Option<PhoneClass>,
    /// The class of the interval after each boundary. Empty if the method does not classify.
    pub classes: Vec<PhoneClass>,
}

impl Meta for PhoneIntervals {
    const NAME: &str = PhoneBoundaries::NAME;

    fn read(fields: &StructureRef) -> Option<Self> {
        let initial_class = fields.get_by_quark::<u32>(quark!("initial-class")).ok();
        Some(Self {
            boundaries: PhoneBoundaries::read(fields)?,
            initial_class: initial_class.and_then(|number| PhoneClass::from_repr(number.try_into().ok()?)),
            classes: read_classes(fields, quark!("classes")).unwrap_or_default(),
        })
    }

    fn write(self, fields: &mut StructureRef) {
        self.boundaries.write(fields);
        if let Some(initial_class) = self.initial_class {
            set_field(fields, quark!("initial-class"), initial_class as u32);
            set_field(fields, quark!("classes"), encode_classes(&self.classes));
        }
    }
}
