//! SubRip subtitles.

use crate::annotation::{SpeechSegment, format_speech_tier_name};
use crate::text::parse_time;
use crate::{Annotation, Label, LabelFile, ReadError, Seconds};
use std::io::{self, Write};

fn format_time(time: Seconds) -> String {
    let millis = time.round_to_millis();
    let seconds = millis / 1000;
    format!("{:02}:{:02}:{:02},{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, millis % 1000)
}

pub fn write(output: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
    for (SpeechSegment { span, channel }, number) in annotation.list_speech_segments().into_iter().zip(1..) {
        writeln!(output, "{number}\n{} --> {}", format_time(span.start), format_time(span.end))?;
        writeln!(output, "{}\n", format_speech_tier_name(channel))?;
    }
    Ok(())
}

/// Reads each cue as a label. A cue's text is a transcript, so only a marker such as `[music]` is a pause.
pub fn parse(text: &str) -> Result<LabelFile, ReadError> {
    let mut file = LabelFile::default();
    let mut lines = text.lines().zip(1..).peekable();
    while let Some((line, line_number)) = lines.next() {
        let Some((start, rest)) = line.split_once("-->") else { continue };
        let times = parse_time(start).zip(rest.split_whitespace().next().and_then(parse_time));
        let create_error = |reason| ReadError::Line(line_number, reason);
        let (start, end) =
            times.ok_or_else(|| create_error(format!("the cue's times are {line:?}; expected HH:MM:SS,mmm")))?;
        let mut cue_lines = Vec::new();
        while let Some((line, _)) = lines.next_if(|(line, _)| !line.trim().is_empty() && !line.contains("-->")) {
            cue_lines.push(line);
        }
        file.add_label("", "words", Label::new(start, end, &cue_lines.join(" ")).map_err(create_error)?)?;
    }
    if file.is_empty() && !text.trim().is_empty() {
        return Err(ReadError::File("the file has no cue; expected lines with START --> END".into()));
    }
    Ok(file)
}
