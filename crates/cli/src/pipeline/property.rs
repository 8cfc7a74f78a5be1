//! Describes the elements' properties, and converts their values from and to text.

use crate::duration::{format_duration, parse_duration};
use anyhow::{Context, Result, ensure};
use gst::prelude::*;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct EnumValue {
    pub nick: String,
    pub description: String,
}

/// The type of a property, with its valid values.
#[derive(Clone, Debug)]
pub enum PropertyKind {
    Duration(RangeInclusive<Duration>),
    Float(RangeInclusive<f64>),
    Integer(RangeInclusive<i64>),
    Boolean,
    Enum(Vec<EnumValue>),
    Text,
}

#[derive(Clone, Debug)]
pub struct Property {
    spec: glib::ParamSpec,
    pub kind: PropertyKind,
}

impl PropertyKind {
    fn from_spec(spec: &glib::ParamSpec) -> Self {
        if let Some(spec) = spec.downcast_ref::<glib::ParamSpecUInt64>() {
            Self::Duration(Duration::from_nanos(spec.minimum())..=Duration::from_nanos(spec.maximum()))
        } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecDouble>() {
            Self::Float(spec.minimum()..=spec.maximum())
        } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecUInt>() {
            Self::Integer(spec.minimum().into()..=spec.maximum().into())
        } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecInt>() {
            Self::Integer(spec.minimum().into()..=spec.maximum().into())
        } else if let Some(spec) = spec.downcast_ref::<glib::ParamSpecEnum>() {
            let describe =
                |value: &glib::EnumValue| EnumValue { nick: value.nick().into(), description: value.name().into() };
            Self::Enum(spec.enum_class().values().iter().map(describe).collect())
        } else if spec.is::<glib::ParamSpecBoolean>() {
            Self::Boolean
        } else {
            Self::Text
        }
    }
}

/// Lists the properties of one of the plugin's elements, without those that it inherits from GStreamer's classes.
pub fn list_properties(factory: &str) -> Vec<Property> {
    let element = gst::ElementFactory::make(factory).build().expect("the plugin is registered");
    let gstreamer_classes = ["GstObject", "GstElement", "GstBaseSink"];
    let specs = element.list_properties();
    let own_specs = specs.iter().filter(|spec| !gstreamer_classes.contains(&spec.owner_type().name()));
    own_specs.map(|spec| Property { kind: PropertyKind::from_spec(spec), spec: spec.clone() }).collect()
}

/// Formats a property value as a command-line option takes it.
pub fn format_value(value: &glib::Value) -> String {
    if let Ok(nanoseconds) = value.get::<u64>() {
        format_duration(Duration::from_nanos(nanoseconds))
    } else if let Ok(number) = value.get::<f64>() {
        number.to_string()
    } else if let Ok(text) = value.get::<Option<String>>() {
        text.unwrap_or_default()
    } else {
        value.serialize().map(String::from).unwrap_or_default()
    }
}

fn check_range<T: PartialOrd + Debug>(value: T, range: &RangeInclusive<T>) -> Result<T> {
    ensure!(
        range.contains(&value),
        "the value is {value:?}, but the range is {:?} to {:?}",
        range.start(),
        range.end()
    );
    Ok(value)
}

impl Property {
    pub fn name(&self) -> &'static str {
        self.spec.name()
    }

    /// The blurb, without the unit that applies only in a pipeline description.
    pub fn description(&self) -> String {
        self.spec.blurb().unwrap_or_default().replace(" (in nanoseconds)", "")
    }

    pub fn default_value(&self) -> &glib::Value {
        self.spec.default_value()
    }

    pub fn is_mutable_while_playing(&self) -> bool {
        self.spec.flags().contains(gst::PARAM_FLAG_MUTABLE_PLAYING)
    }

    /// The values of an enum or a boolean. The list is empty for other kinds.
    pub fn choices(&self) -> Vec<String> {
        match &self.kind {
            PropertyKind::Enum(values) => values.iter().map(|value| value.nick.clone()).collect(),
            PropertyKind::Boolean => vec!["true".into(), "false".into()],
            _ => Vec::new(),
        }
    }

    /// Validates an option's value, and returns it in the form that `gst-launch-1.0` takes.
    pub fn parse_value(&self, text: &str) -> Result<String> {
        match &self.kind {
            PropertyKind::Duration(range) => Ok(check_range(parse_duration(text)?, range)?.as_nanos().to_string()),
            PropertyKind::Float(range) => Ok(check_range(text.parse()?, range)?.to_string()),
            PropertyKind::Integer(range) => Ok(check_range(text.parse()?, range)?.to_string()),
            PropertyKind::Text => Ok(text.into()),
            PropertyKind::Boolean | PropertyKind::Enum(_) => {
                let choices = self.choices();
                let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text));
                choice.cloned().with_context(|| format!("expected one of {}", choices.join(", ")))
            }
        }
    }
}
