//! Properties as a table. Each entry is declared once, and refers to a field of the element's settings.

mod enums;

pub use enums::EnumProperty;

use enums::GEnumWrapper;
use glib::prelude::*;
use glib::value::FromValue;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

/// Selects a field of the settings `S`.
type FieldSelector<S, T> = fn(&mut S) -> &mut T;

/// A field of `S` with its type erased.
trait Accessor<S>: Send + Sync {
    fn get(&self, settings: &mut S) -> glib::Value;
    fn set(&self, settings: &mut S, value: &glib::Value);
    fn copy(&self, source: &mut S, destination: &mut S);
    fn differs(&self, first: &mut S, second: &mut S) -> bool;
}

struct Field<S, T> {
    select: FieldSelector<S, T>,
    to_value: fn(&T) -> glib::Value,
    from_value: fn(&glib::Value) -> T,
}

impl<S, T: Clone + PartialEq> Accessor<S> for Field<S, T> {
    fn get(&self, settings: &mut S) -> glib::Value {
        (self.to_value)((self.select)(settings))
    }

    fn set(&self, settings: &mut S, value: &glib::Value) {
        *(self.select)(settings) = (self.from_value)(value);
    }

    fn copy(&self, source: &mut S, destination: &mut S) {
        (self.select)(destination).clone_from((self.select)(source));
    }

    fn differs(&self, first: &mut S, second: &mut S) -> bool {
        (self.select)(first) != (self.select)(second)
    }
}

fn extract_value<T: for<'a> FromValue<'a>>(value: &glib::Value) -> T {
    value.get().expect("GObject checks the type of a property value")
}

/// GLib's builders for the basic property types have the same methods, but no common trait.
macro_rules! build_spec {
    ($kind:ident, $table:ident, $name:ident, $blurb:expr, $default:expr $(, $range:ident)?) => {
        glib::$kind::builder($name)
            $(.minimum(*$range.start()).maximum(*$range.end()))?
            .default_value($default)
            .blurb($blurb)
            .flags($table.flags)
            .build()
    };
}

/// The properties of an element whose settings are `S`. The defaults come from `S::default()`.
///
/// An `id` is GObject's property ID, which starts at 1.
pub struct PropertyTable<S> {
    specs: Vec<glib::ParamSpec>,
    accessors: Vec<Box<dyn Accessor<S>>>,
    flags: glib::ParamFlags,
}

impl<S: Default + 'static> PropertyTable<S> {
    /// `mutability` is one of the `gst::PARAM_FLAG_MUTABLE_*` flags, and applies to all properties.
    pub fn new(mutability: glib::ParamFlags) -> Self {
        Self { specs: Vec::new(), accessors: Vec::new(), flags: glib::ParamFlags::READWRITE | mutability }
    }

    pub fn specs(&self) -> &[glib::ParamSpec] {
        &self.specs
    }

    pub fn get_value(&self, settings: &mut S, id: usize) -> glib::Value {
        self.accessors[id - 1].get(settings)
    }

    pub fn set_value(&self, settings: &mut S, id: usize, value: &glib::Value) {
        self.accessors[id - 1].set(settings, value);
    }

    pub fn copy_value(&self, source: &mut S, destination: &mut S, id: usize) {
        self.accessors[id - 1].copy(source, destination);
    }

    /// Returns the properties whose values differ between `first` and `second`.
    pub fn list_differences(&self, first: &mut S, second: &mut S) -> Vec<&glib::ParamSpec> {
        let entries = self.specs.iter().zip(&self.accessors);
        entries.filter(|(_, accessor)| accessor.differs(first, second)).map(|(spec, _)| spec).collect()
    }

    fn add_field<T: Clone + PartialEq + 'static>(mut self, spec: glib::ParamSpec, field: Field<S, T>) -> Self {
        self.specs.push(spec);
        self.accessors.push(Box::new(field));
        self
    }

    fn add_basic<T>(self, spec: glib::ParamSpec, select: FieldSelector<S, T>) -> Self
    where
        T: Clone + PartialEq + ToValue + for<'a> FromValue<'a> + 'static,
    {
        self.add_field(spec, Field { select, to_value: T::to_value, from_value: extract_value })
    }

    pub fn add_bool(self, name: &str, blurb: &str, select: FieldSelector<S, bool>) -> Self {
        let spec = build_spec!(ParamSpecBoolean, self, name, blurb, *select(&mut S::default()));
        self.add_basic(spec, select)
    }

    pub fn add_string(self, name: &str, blurb: &str, select: FieldSelector<S, Option<String>>) -> Self {
        let spec = build_spec!(ParamSpecString, self, name, blurb, None);
        self.add_basic(spec, select)
    }

    pub fn add_path(self, name: &str, blurb: &str, select: FieldSelector<S, Option<PathBuf>>) -> Self {
        let spec = build_spec!(ParamSpecString, self, name, blurb, None);
        self.add_basic(spec, select)
    }

    pub fn add_int(self, name: &str, blurb: &str, range: RangeInclusive<i32>, select: FieldSelector<S, i32>) -> Self {
        let spec = build_spec!(ParamSpecInt, self, name, blurb, *select(&mut S::default()), range);
        self.add_basic(spec, select)
    }

    pub fn add_uint(self, name: &str, blurb: &str, range: RangeInclusive<u32>, select: FieldSelector<S, u32>) -> Self {
        let spec = build_spec!(ParamSpecUInt, self, name, blurb, *select(&mut S::default()), range);
        self.add_basic(spec, select)
    }

    pub fn add_double(
        self,
        name: &str,
        blurb: &str,
        range: RangeInclusive<f64>,
        select: FieldSelector<S, f64>,
    ) -> Self {
        let spec = build_spec!(ParamSpecDouble, self, name, blurb, *select(&mut S::default()), range);
        self.add_basic(spec, select)
    }

    /// Adds a property in nanoseconds. The command treats every 64-bit property as a duration.
    pub fn add_duration(
        self,
        name: &str,
        blurb: &str,
        range_ms: RangeInclusive<u64>,
        select: FieldSelector<S, Duration>,
    ) -> Self {
        let blurb = format!("{blurb} (in nanoseconds)");
        let range = range_ms.start() * 1_000_000..=range_ms.end() * 1_000_000;
        let spec = build_spec!(ParamSpecUInt64, self, name, &blurb, select(&mut S::default()).as_nanos() as u64, range);
        let field = Field {
            select,
            to_value: |duration| (duration.as_nanos() as u64).to_value(),
            from_value: |value| Duration::from_nanos(extract_value(value)),
        };
        self.add_field(spec, field)
    }

    pub fn add_enum<T: EnumProperty>(self, name: &str, blurb: &str, select: FieldSelector<S, T>) -> Self {
        let default = GEnumWrapper(*select(&mut S::default()));
        let spec = glib::ParamSpecEnum::builder_with_default(name, default).blurb(blurb).flags(self.flags).build();
        self.add_field(spec, Field { select, to_value: enums::to_value, from_value: enums::from_value })
    }
}
