//! TIMIT's `.phn` and `.wrd` files: a start and an end in samples, and a text, on each line.

use super::timed_rows::{self, RowOptions};
use crate::{Annotation, LabelFile, ReadError, Seconds};
use std::io::{self, Write};
use std::time::Duration;

pub fn write(output: &mut impl Write, annotation: &mut Annotation) -> io::Result<()> {
    let rate = f64::from(annotation.rate);
    let to_samples = |time: Seconds| (Duration::from(time).as_secs_f64() * rate).round() as u64;
    annotation
        .for_each_row(|span, label| writeln!(output, "{} {} {label}", to_samples(span.start), to_samples(span.end)))
}

pub fn parse(text: &str, tier_name: &str, rate: u32) -> Result<LabelFile, ReadError> {
    timed_rows::parse(text, &RowOptions { tier_name, counts_samples: true, ..RowOptions::in_seconds(rate) })
}
