//! NIST's RTTM: `SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>`.

use crate::annotation::{SpeechSegment, format_speech_tier_name};
use crate::table::{Row, Separator, split_rows};
use crate::text_fields::sanitize_identifier;
use crate::{Annotation, Label, LabelFile, ReadError, parse_number};
use std::io::{self, Write};

pub fn write(output: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
    let recording = sanitize_identifier(&annotation.name);
    for SpeechSegment { span, channel } in annotation.list_speech_segments() {
        // RTTM numbers channels from 1.
        let channel_number = channel.unwrap_or(0) + 1;
        let duration = span.end - span.start;
        let speaker = format_speech_tier_name(channel);
        writeln!(
            output,
            "SPEAKER {recording} {channel_number} {} {duration} <NA> <NA> {speaker} <NA> <NA>",
            span.start
        )?;
    }
    Ok(())
}

/// Returns the column of the start time, the start and the duration. Some tools leave spaces in the recording's name,
/// so the times are the last two numbers of the first run of numbers.
fn find_times(row: &Row) -> Option<(usize, f64, f64)> {
    let get_number = |column: usize| parse_number(row.get(column));
    let get_times = |column| Some((column, get_number(column)?, get_number(column + 1)?));
    (3..row.fields.len()).filter(|column| get_number(column + 2).is_none()).find_map(get_times)
}

/// Reads the turns of all speakers as one tier for each recording.
pub fn parse(text: &str) -> Result<LabelFile, ReadError> {
    const EXPECTED: &str = "expected SPEAKER, a recording, a channel, a start and a duration";
    let mut file = LabelFile::default();
    let mut first_invalid_line = None;
    for row in split_rows(text, Separator::Whitespace).filter(|row| !row.get(0).starts_with(";;")) {
        if !row.get(0).eq_ignore_ascii_case("SPEAKER") {
            let is_other_record_type = row.fields.iter().any(|field| field == "<NA>");
            if !is_other_record_type {
                first_invalid_line.get_or_insert(row.line_number);
            }
            continue;
        }
        let (column, start, duration) = find_times(&row).ok_or_else(|| row.create_error(EXPECTED))?;
        let label = Label::new(start, start + duration, "speech").map_err(|reason| row.create_error(reason))?;
        file.add_label(&row.fields[1..column - 1].join(" "), "", label)?;
    }
    match first_invalid_line {
        Some(line_number) if file.is_empty() => Err(ReadError::Line(line_number, EXPECTED.into())),
        _ => Ok(file),
    }
}
