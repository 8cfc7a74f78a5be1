//! Writes TextGrids.

use crate::annotation::format_speech_tier_name;
use crate::{Annotation, Seconds};
use std::io::{self, Write};
use std::ops::Range;

type IntervalCallback<'a> = &'a mut dyn FnMut(Range<Seconds>, &str) -> io::Result<()>;

/// Calls `callback` with the intervals that `visit_labeled` yields, and with an empty interval for each gap.
fn fill_gaps(
    end: Seconds,
    visit_labeled: &mut impl FnMut(IntervalCallback) -> io::Result<()>,
    callback: IntervalCallback,
) -> io::Result<()> {
    let mut position = Seconds::default();
    visit_labeled(&mut |span, label| {
        if position < span.start {
            callback(position..span.start, "")?;
        }
        position = span.end;
        callback(span, label)
    })?;
    if position < end { callback(position..end, "") } else { Ok(()) }
}

struct TierWriter<'a, W> {
    output: &'a mut W,
    end: Seconds,
    tier_count: usize,
}

impl<W: Write> TierWriter<'_, W> {
    fn write_header(&mut self, class: &str, name: &str) -> io::Result<()> {
        self.tier_count += 1;
        writeln!(self.output, "    item [{}]:\n        class = \"{class}\"", self.tier_count)?;
        writeln!(self.output, "        name = \"{name}\"\n        xmin = 0\n        xmax = {}", self.end)
    }

    /// Calls `visit_labeled` twice, because the interval count precedes the intervals.
    fn write_interval_tier(
        &mut self,
        name: &str,
        mut visit_labeled: impl FnMut(IntervalCallback) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut interval_count = 0;
        fill_gaps(self.end, &mut visit_labeled, &mut |_, _| {
            interval_count += 1;
            Ok(())
        })?;
        self.write_header("IntervalTier", name)?;
        writeln!(self.output, "        intervals: size = {interval_count}")?;
        let mut number = 0;
        fill_gaps(self.end, &mut visit_labeled, &mut |span, label| {
            number += 1;
            writeln!(self.output, "        intervals [{number}]:\n            xmin = {}", span.start)?;
            writeln!(self.output, "            xmax = {}\n            text = \"{label}\"", span.end)
        })
    }

    fn write_point_tier(&mut self, name: &str, times: &[Seconds]) -> io::Result<()> {
        self.write_header("TextTier", name)?;
        writeln!(self.output, "        points: size = {}", times.len())?;
        for (time, number) in times.iter().zip(1..) {
            writeln!(self.output, "        points [{number}]:\n            number = {time}\n            mark = \"\"")?;
        }
        Ok(())
    }
}

/// Writes the long text format. A phone without a class has an empty text, for a transcriber to fill in.
pub fn write(output: &mut impl Write, annotation: &mut Annotation) -> io::Result<()> {
    let speech_tiers = annotation.list_speech_tiers();
    let end = annotation.end();
    let tier_count =
        speech_tiers.len() + usize::from(annotation.phones.is_some()) + usize::from(annotation.syllables.is_some());
    writeln!(output, "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n")?;
    writeln!(output, "xmin = 0\nxmax = {end}\ntiers? <exists>\nsize = {tier_count}\nitem []:")?;
    let mut writer = TierWriter { output, end, tier_count: 0 };
    for (channel, spans) in speech_tiers {
        writer.write_interval_tier(&format_speech_tier_name(channel), |callback| {
            spans.iter().try_for_each(|span| callback(span.clone(), "speech"))
        })?;
    }
    if annotation.phones.is_some() {
        writer.write_interval_tier("phones", |callback| {
            annotation.for_each_phone(|phone| callback(phone.span, phone.label.unwrap_or_default()))
        })?;
    }
    if let Some(syllables) = &annotation.syllables {
        writer.write_point_tier("syllables", syllables)?;
    }
    Ok(())
}
