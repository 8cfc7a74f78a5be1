//! The error for invalid settings.

/// A setting that is invalid, alone or at the stream's sample rate. The message names the parameter as the elements'
/// properties do, its value, and what was expected.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{parameter} is {value}; expected {expected}")]
pub struct SettingsError {
    parameter: String,
    value: String,
    expected: String,
}

impl SettingsError {
    pub(crate) fn new(parameter: &str, value: impl ToString, expected: impl ToString) -> Self {
        Self { parameter: parameter.to_owned(), value: value.to_string(), expected: expected.to_string() }
    }

    /// The name of the invalid parameter, such as `fft-size`.
    pub fn parameter(&self) -> &str {
        &self.parameter
    }

    /// Renames the parameter, for an interface that exposes it under another name.
    #[must_use]
    pub fn with_parameter(self, parameter: String) -> Self {
        Self { parameter, ..self }
    }
}
