//! `.lab` files: a start, an end and a text on each line. HTK's times are integers in units of 100 ns. WaveSurfer's
//! and pyannote's are in seconds.

use super::timed_rows::{self, RowOptions};
use crate::table::{Separator, split_rows};
use crate::{LabelFile, ReadError};

const HTK_UNITS_PER_SECOND: f64 = 1e7;
/// 5 ms. A smaller mean duration is implausible in HTK's units.
const MIN_MEAN_HTK_DURATION: f64 = 50_000.0;
/// A larger mean duration is implausible in seconds.
const MAX_MEAN_DURATION_SECONDS: f64 = 30.0;

/// Returns the mean duration of the rows in the file's unit, if all times are integers.
fn compute_mean_integer_duration(text: &str) -> Option<f64> {
    let mut total = 0.0;
    let mut row_count = 0u32;
    let is_data = |field: &str| field.starts_with(|character: char| character.is_ascii_digit());
    for row in split_rows(text, Separator::Whitespace).filter(|row| is_data(row.get(0))) {
        total += row.get(1).parse::<u64>().ok()? as f64 - row.get(0).parse::<u64>().ok()? as f64;
        row_count += 1;
    }
    (row_count > 0).then(|| total / f64::from(row_count))
}

/// Returns the phone `b` of a context-dependent model's name, such as `a-b+c` or HTS's `x^a-b+c=d@...`.
fn remove_context(model: &str) -> &str {
    let without_left = model.split_once('-').map(|(_, rest)| rest);
    match without_left.unwrap_or(model).split_once('+') {
        Some((phone, _)) if !phone.is_empty() => phone,
        _ => model,
    }
}

pub fn parse(text: &str, rate: u32) -> Result<LabelFile, ReadError> {
    let mean_duration = compute_mean_integer_duration(text).unwrap_or(0.0);
    if mean_duration <= MAX_MEAN_DURATION_SECONDS {
        return timed_rows::parse(text, &RowOptions::in_seconds(rate));
    }
    if mean_duration < MIN_MEAN_HTK_DURATION {
        return Err(ReadError::File(format!(
            "the unit of the times is ambiguous: the mean label duration is {mean_duration:.0}; \
             expected seconds, or HTK's units of 100 ns"
        )));
    }
    let options = RowOptions { units_per_second: HTK_UNITS_PER_SECOND, ..RowOptions::in_seconds(rate) };
    let mut file = timed_rows::parse(text, &options)?;
    for label in file.labels_mut() {
        // A score and the labels of higher levels may follow the name.
        label.text = remove_context(label.text.split(' ').next().unwrap_or_default()).into();
    }
    Ok(file)
}
