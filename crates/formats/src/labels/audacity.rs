//! Audacity's label track: a start, an end and a text on each line, separated by tabs.

use super::timed_rows::{self, RowOptions};
use crate::{Annotation, LabelFile, ReadError};
use std::io::{self, Write};

pub fn write(output: &mut impl Write, annotation: &mut Annotation) -> io::Result<()> {
    annotation.for_each_row(|span, label| writeln!(output, "{}\t{}\t{label}", span.start, span.end))
}

/// Many tools export tables as `.txt`, so any table of times is accepted.
pub fn parse(text: &str, rate: u32) -> Result<LabelFile, ReadError> {
    timed_rows::parse(text, &RowOptions::in_seconds(rate))
}
