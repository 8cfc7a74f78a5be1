//! Frame scores: a start, an end and a speech probability on each line, separated by tabs.

use super::timed_rows;
use crate::{ReadError, Seconds, parse_number, read_text};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

/// A frame's start and end in seconds, and its speech probability.
pub type Score = (Range<f64>, f32);

/// Writes one row of the `scores` format.
pub fn write_score(output: &mut impl Write, span: Range<Seconds>, probability: f32) -> io::Result<()> {
    write!(output, "{}\t{}\t", span.start, span.end)?;
    match (f64::from(probability) * 1e6).round() as u32 {
        0 => writeln!(output, "0"),
        1_000_000.. => writeln!(output, "1"),
        millionths => writeln!(output, "0.{millionths:06}"),
    }
}

/// Reads a `scores` file, sorted by start. `rate` converts times that a header declares to be in samples.
pub fn read_scores(path: &Path, rate: u32) -> Result<Vec<Score>, ReadError> {
    let mut scores = Vec::new();
    timed_rows::for_each_score_row(&read_text(path)?, rate, |span, text| {
        let probability = parse_number(text).ok_or_else(|| format!("the score is {text:?}; expected a number"))?;
        scores.push((span, probability as f32));
        Ok(())
    })?;
    scores.sort_by(|(first, _), (second, _)| first.start.total_cmp(&second.start));
    Ok(scores)
}
