//! Durations in command-line options.

use anyhow::{Context, Result};
use std::time::Duration;

/// A smaller number without a unit is more likely to be in seconds or milliseconds than in nanoseconds.
const MIN_UNITLESS_NANOSECONDS: u64 = 100_000;

/// Parses a duration such as `200ms` or `1.5s`. A large number without a unit is in nanoseconds, as in a pipeline.
pub fn parse_duration(text: &str) -> Result<Duration> {
    if let Ok(nanoseconds @ (0 | MIN_UNITLESS_NANOSECONDS..)) = text.parse() {
        return Ok(Duration::from_nanos(nanoseconds));
    }
    let leading_zero = if text.starts_with('.') { "0" } else { "" };
    let duration = humantime::parse_duration(&format!("{leading_zero}{text}")).ok();
    duration.context("expected a number with a unit (h, min, s, ms, us or ns), such as 200ms or 1.5s")
}

/// Formats a duration in milliseconds, as [`parse_duration`] reads it.
pub fn format_duration(duration: Duration) -> String {
    format!("{}ms", duration.as_nanos() as f64 / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_parse_in_every_unit() {
        for text in ["25ms", "0.025 s", ".025s", "25000us", "25000µs", "25000000ns", "25000000"] {
            assert_eq!(parse_duration(text).unwrap(), Duration::from_millis(25), "{text}");
        }
        assert_eq!(parse_duration("1.5min").unwrap(), Duration::from_secs(90));
    }

    #[test]
    fn small_numbers_without_a_valid_unit_are_rejected() {
        for text in ["25", "0.025", "-1s", "25 furlongs", "ms"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn formatted_durations_parse_to_the_same_value() {
        for duration in [Duration::ZERO, Duration::from_micros(33_300), Duration::from_secs(86_400)] {
            assert_eq!(parse_duration(&format_duration(duration)).unwrap(), duration);
        }
    }
}
