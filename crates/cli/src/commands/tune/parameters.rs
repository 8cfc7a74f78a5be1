//! Parses `--search`.

use crate::pipeline::element_config::ElementConfig;
use crate::pipeline::property::{Property, PropertyKind, list_properties};
use anyhow::{Context, Result, bail, ensure};
use gst::prelude::*;
use speechseg_eval::search::{SearchParameter, SearchValues};

/// A default range extends to this multiple of the property's value.
const DEFAULT_RANGE_FACTOR: f64 = 3.0;

pub fn find_property(factory: &str, name: &str) -> Result<Property> {
    let properties = list_properties(factory);
    let format_names = || properties.iter().map(Property::name).collect::<Vec<_>>().join(", ");
    let property = properties.iter().find(|property| property.name() == name).cloned();
    property.with_context(|| format!("{factory} has no property {name}; expected one of {}", format_names()))
}

/// Returns the step of a numeric property's candidates, and the end of its default range if its value is zero.
fn get_step_and_limit(property: &Property) -> Result<(f64, f64)> {
    Ok(match &property.kind {
        PropertyKind::Float(range) => (0.001, *range.end()),
        // 0.1 ms and 600 ms, in nanoseconds.
        PropertyKind::Duration(_) => (1e5, 6e8),
        PropertyKind::Integer(_) => (1.0, 8.0),
        _ => bail!("{} is not numeric; expected a list of values", property.name()),
    })
}

fn parse_range(property: &Property, low: &str, high: &str) -> Result<SearchValues> {
    let (step, _) = get_step_and_limit(property)?;
    let parse_number = |text| Ok::<f64, anyhow::Error>(property.parse_value(text)?.parse()?);
    ensure!(parse_number(low)? <= parse_number(high)?, "the range starts at {low}, after its end, {high}");
    Ok(SearchValues::Range { low: parse_number(low)?, high: parse_number(high)?, step })
}

fn get_default_values(property: &Property, start: &ElementConfig) -> Result<SearchValues> {
    let choices = property.choices();
    if !choices.is_empty() {
        return Ok(SearchValues::List(choices));
    }
    let (step, limit) = get_step_and_limit(property)?;
    let value: f64 = start.build()?.property_value(property.name()).transform::<f64>()?.get()?;
    let high = if value > 0.0 && limit > 1.0 { DEFAULT_RANGE_FACTOR * value } else { limit };
    Ok(SearchValues::Range { low: 0.0, high, step })
}

/// Parses `NAME`, `NAME=LOW:HIGH` or `NAME=A,B,...`.
pub fn parse_search_parameter(text: &str, start: &ElementConfig) -> Result<SearchParameter> {
    let (name, values) = text.split_once('=').unwrap_or((text, ""));
    let property = find_property(start.factory, name)?;
    let values = match values.split_once(':') {
        Some((low, high)) => parse_range(&property, low, high)?,
        None if values.is_empty() => get_default_values(&property, start)?,
        None => SearchValues::List(values.split(',').map(|value| property.parse_value(value)).collect::<Result<_>>()?),
    };
    Ok(SearchParameter { name: name.into(), values })
}
