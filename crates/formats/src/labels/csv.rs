//! CSV, with a row for each interval of each tier.

use super::timed_rows::{self, RowOptions};
use crate::annotation::format_speech_tier_name;
use crate::{Annotation, LabelFile, ReadError};
use std::io::{self, Write};

pub fn write(output: &mut impl Write, annotation: &mut Annotation) -> io::Result<()> {
    let has_labels = annotation.phones.as_ref().is_some_and(|phones| phones.has_labels());
    let mut writer = csv::Writer::from_writer(output);
    let mut write_row = |fields: [&str; 5]| -> io::Result<()> {
        let column_count = if has_labels { 5 } else { 4 };
        Ok(writer.write_record(&fields[..column_count])?)
    };
    write_row(["tier", "start", "end", "strength", "label"])?;
    for (channel, spans) in annotation.list_speech_tiers() {
        let tier = format_speech_tier_name(channel);
        for span in spans {
            write_row([&tier, &span.start.to_string(), &span.end.to_string(), "", "speech"])?;
        }
    }
    annotation.for_each_phone(|phone| {
        let strength = phone.strength.map(|strength| format!("{strength:.3}")).unwrap_or_default();
        let label = phone.label.unwrap_or("phone");
        write_row(["phones", &phone.span.start.to_string(), &phone.span.end.to_string(), &strength, label])
    })?;
    for time in annotation.syllables.iter().flatten() {
        write_row(["syllables", &time.to_string(), &time.to_string(), "", "nucleus"])?;
    }
    writer.flush()
}

pub fn parse(text: &str, rate: u32) -> Result<LabelFile, ReadError> {
    let mut file = timed_rows::parse(text, &RowOptions::in_seconds(rate))?;
    // Our own file has no speech rows if there was no speech. Its phones must not be read as speech then.
    let has_only_phones = file.list_tier_names().all(|name| name == "phones" || name == "syllables");
    if has_only_phones && text.lines().take(5).any(|line| line.to_lowercase().contains("strength")) {
        file.set_speech_absent();
    }
    Ok(file)
}
