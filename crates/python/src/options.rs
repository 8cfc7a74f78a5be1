//! Validation of keyword arguments. Every error names the argument, its value, and what was expected.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use speechseg_engine::{SAMPLE_RATES, SettingsError};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;
use strum::VariantArray;

/// Keyword arguments that are consumed one at a time. An argument that is absent or `None` leaves its target unchanged.
pub struct Options<'py>(Bound<'py, PyDict>);

fn create_value_error(name: &str, value: &Bound<PyAny>, expected: impl Display) -> PyErr {
    PyValueError::new_err(format!("{name} is {value:?}; expected {expected}"))
}

/// Converts an engine error, and renames its parameter from the property to the argument.
pub fn convert_settings_error(error: SettingsError) -> PyErr {
    let mut name = error.parameter().replace('-', "_");
    if name.ends_with("frame_length") || name.ends_with("frame_step") {
        name.push_str("_ms");
    }
    PyValueError::new_err(error.with_parameter(name).to_string())
}

fn parse_integer(name: &str, value: &Bound<PyAny>, range: RangeInclusive<u32>) -> PyResult<u32> {
    let bounds = f64::from(*range.start())..=f64::from(*range.end());
    match value.extract::<f64>() {
        Ok(number) if number.fract() == 0.0 && bounds.contains(&number) => Ok(number as u32),
        _ => Err(create_value_error(name, value, format!("an integer from {} to {}", range.start(), range.end()))),
    }
}

#[pyfunction(name = "check_rate")]
pub fn parse_rate(value: &Bound<PyAny>) -> PyResult<u32> {
    parse_integer("sampling_rate", value, SAMPLE_RATES)
}

impl<'py> Options<'py> {
    pub fn new(arguments: &Bound<'py, PyDict>) -> PyResult<Self> {
        arguments.copy().map(Self)
    }

    fn take(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let value = self.0.get_item(name)?;
        if value.is_some() {
            self.0.del_item(name)?;
        }
        Ok(value.filter(|value| !value.is_none()))
    }

    pub fn take_float(&self, name: &str, range: RangeInclusive<f64>) -> PyResult<Option<f64>> {
        let Some(value) = self.take(name)? else { return Ok(None) };
        match value.extract::<f64>() {
            Ok(number) if range.contains(&number) => Ok(Some(number)),
            _ => Err(create_value_error(name, &value, format!("a number from {} to {}", range.start(), range.end()))),
        }
    }

    pub fn take_integer(&self, name: &str, range: RangeInclusive<u32>) -> PyResult<Option<u32>> {
        self.take(name)?.map(|value| parse_integer(name, &value, range)).transpose()
    }

    pub fn read_float(&self, name: &str, range: RangeInclusive<f64>, target: &mut f64) -> PyResult<()> {
        *target = self.take_float(name, range)?.unwrap_or(*target);
        Ok(())
    }

    pub fn read_integer(&self, name: &str, range: RangeInclusive<u32>, target: &mut u32) -> PyResult<()> {
        *target = self.take_integer(name, range)?.unwrap_or(*target);
        Ok(())
    }

    pub fn read_milliseconds(&self, name: &str, range: RangeInclusive<f64>, target: &mut Duration) -> PyResult<()> {
        if let Some(milliseconds) = self.take_float(name, range)? {
            *target = Duration::from_secs_f64(milliseconds / 1000.0);
        }
        Ok(())
    }

    pub fn read_bool(&self, name: &str, target: &mut bool) -> PyResult<()> {
        if let Some(value) = self.take(name)? {
            *target = value.extract().map_err(|_| create_value_error(name, &value, "True or False"))?;
        }
        Ok(())
    }

    pub fn read_enum<T: VariantArray + Copy + Into<&'static str>>(&self, name: &str, target: &mut T) -> PyResult<()> {
        let Some(value) = self.take(name)? else { return Ok(()) };
        let names: Vec<&str> = T::VARIANTS.iter().map(|&variant| variant.into()).collect();
        let text = value.extract::<String>().unwrap_or_default();
        let index = names.iter().position(|&name| name == text);
        *target = T::VARIANTS[index.ok_or_else(|| create_value_error(name, &value, format!("one of {names:?}")))?];
        Ok(())
    }

    /// Returns an error if an argument has not been consumed.
    pub fn finish(self) -> PyResult<()> {
        match self.0.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("unexpected keyword argument {name:?}"))),
            None => Ok(()),
        }
    }
}
