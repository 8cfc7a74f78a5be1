//! A script for FFmpeg's concat demuxer that plays the spans in which any channel has speech.

use crate::Annotation;
use crate::text_fields::require_single_line;
use std::io::{self, Write};

pub fn write(output: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
    let location = annotation.media_location.as_deref().unwrap_or(&annotation.name);
    // Between single quotes every character is literal, so a quote is written outside them.
    let quoted_location = require_single_line(location, "ffconcat")?.replace('\'', r"'\''");
    writeln!(output, "ffconcat version 1.0")?;
    for span in annotation.compute_speech_union().unwrap_or_default() {
        let [inpoint, outpoint] = [span.start, span.end].map(|time| time + annotation.media_start_time);
        writeln!(output, "file '{quoted_location}'\ninpoint {inpoint}\noutpoint {outpoint}")?;
    }
    Ok(())
}
