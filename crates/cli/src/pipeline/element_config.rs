//! An element's factory name and property values.

use super::property::{PropertyKind, list_properties};
use crate::duration::format_duration;
use anyhow::Result;
use std::fmt;
use std::time::Duration;

/// Values are stored in the form that `gst-launch-1.0` takes.
#[derive(Clone, Debug)]
pub struct ElementConfig {
    pub factory: &'static str,
    pub properties: Vec<(String, String)>,
}

impl ElementConfig {
    /// An element with default settings.
    pub fn new(factory: &'static str) -> Self {
        Self { factory, properties: Vec::new() }
    }

    /// The value of a property, if it has been set.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.properties.iter().find(|(property_name, _)| property_name == name)?;
        Some(value)
    }

    /// The value of a duration property, if it has been set.
    pub fn get_duration(&self, name: &str) -> Option<Duration> {
        self.get(name)?.parse().ok().map(Duration::from_nanos)
    }

    /// The channel to analyze, or `None` for all channels.
    pub fn channel(&self) -> Option<usize> {
        self.get("channel")?.parse().ok()
    }

    /// Sets a property.
    pub fn with(self, name: &str, value: impl ToString) -> Self {
        let mut config = self.without(name);
        config.properties.push((name.into(), value.to_string()));
        config
    }

    /// Resets a property to its default.
    pub fn without(mut self, name: &str) -> Self {
        self.properties.retain(|(property_name, _)| property_name != name);
        self
    }

    pub fn build(&self) -> Result<gst::Element> {
        let mut builder = gst::ElementFactory::make(self.factory).property("post-messages", false);
        for (name, value) in &self.properties {
            builder = builder.property_from_str(name, value);
        }
        Ok(builder.build()?)
    }

    /// Formats the properties as command-line options, such as `--threshold 0.4 --pre-roll 100ms`.
    pub fn format_options(&self, prefix: &str) -> String {
        let mut options = Vec::new();
        for property in list_properties(self.factory) {
            let name = property.name();
            let value = match property.kind {
                PropertyKind::Duration(_) => self.get_duration(name).map(format_duration),
                _ => self.get(name).map(String::from),
            };
            options.extend(value.map(|value| format!("--{prefix}{name} {value}")));
        }
        options.join(" ")
    }
}

/// Formats the element as in a pipeline description.
impl fmt::Display for ElementConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.factory)?;
        for (name, value) in &self.properties {
            write!(formatter, " {name}={value}")?;
        }
        Ok(())
    }
}
