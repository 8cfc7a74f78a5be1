//! Kaldi's `segments` file: `utterance recording start end`, and optionally the channel, from 0.

use crate::annotation::format_speech_tier_name;
use crate::table::{Separator, split_rows};
use crate::text_fields::sanitize_identifier;
use crate::{Annotation, Label, LabelFile, ReadError, parse_number};
use std::io::{self, Write};

pub fn write(output: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
    let recording = sanitize_identifier(&annotation.name);
    let mut tiers = annotation.list_speech_tiers();
    // Kaldi requires the utterance identifiers in byte order.
    tiers.sort_by_key(|(channel, _)| format_speech_tier_name(*channel));
    for (channel, spans) in tiers {
        let infix = channel.map(|_| format!("-{}", format_speech_tier_name(channel))).unwrap_or_default();
        let channel_field = channel.map(|channel| format!(" {channel}")).unwrap_or_default();
        for span in spans {
            let [start_millis, end_millis] = [span.start, span.end].map(|time| time.round_to_millis());
            write!(output, "{recording}{infix}-{start_millis:09}-{end_millis:09} ")?;
            writeln!(output, "{recording} {} {}{channel_field}", span.start, span.end)?;
        }
    }
    Ok(())
}

pub fn parse(text: &str) -> Result<LabelFile, ReadError> {
    let mut file = LabelFile::default();
    for row in split_rows(text, Separator::Whitespace) {
        let times = parse_number(row.get(2)).zip(parse_number(row.get(3)));
        let (start, end) =
            times.ok_or_else(|| row.create_error("expected an utterance, a recording, a start and an end"))?;
        file.add_label(row.get(1), "", Label::new(start, end, "speech").map_err(|reason| row.create_error(reason))?)?;
    }
    Ok(file)
}
