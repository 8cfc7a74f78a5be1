//! JSON. The writer streams, so that its memory use does not grow with the number of phones. It writes no text from
//! users, so nothing needs escaping.

use crate::annotation::sum_durations;
use crate::{Annotation, Label, LabelFile, ReadError, Seconds, parse_number};
use serde_json::Value;
use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

/// Writes a list with one item on each line.
struct ListWriter<'a, W> {
    output: &'a mut W,
    separator: &'static str,
}

impl<'a, W: Write> ListWriter<'a, W> {
    fn start(output: &'a mut W, key: &str) -> io::Result<Self> {
        write!(output, ",\n  \"{key}\": [")?;
        Ok(Self { output, separator: "" })
    }

    fn write_item(&mut self, item: impl Display) -> io::Result<()> {
        write!(self.output, "{}\n    {item}", std::mem::replace(&mut self.separator, ","))
    }

    fn finish(self) -> io::Result<()> {
        write!(self.output, "\n  ]")
    }
}

fn write_list(output: &mut impl Write, key: &str, items: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
    let mut list = ListWriter::start(output, key)?;
    items.into_iter().try_for_each(|item| list.write_item(item))?;
    list.finish()
}

fn format_span(span: &Range<Seconds>) -> String {
    format!("{{\"start\": {}, \"end\": {}}}", span.start, span.end)
}

fn write_speech(output: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
    let tiers = annotation.list_speech_tiers();
    if annotation.channels.is_empty() {
        return tiers.iter().try_for_each(|(_, spans)| write_list(output, "speech", spans.iter().map(format_span)));
    }
    write_list(output, "speech", annotation.compute_speech_union().iter().flatten().map(format_span))?;
    let channels = tiers.iter().enumerate().map(|(channel, (_, spans))| {
        let talk_time = sum_durations(spans);
        let spans: Vec<_> = spans.iter().map(|span| format!("\n      {}", format_span(span))).collect();
        format!("{{\"channel\": {channel}, \"talk_time\": {talk_time}, \"speech\": [{}\n    ]}}", spans.join(","))
    });
    write_list(output, "channels", channels)?;
    write!(output, ",\n  \"overlap\": {}", annotation.compute_overlap())
}

/// Returns the total duration of the phones.
fn write_phones(output: &mut impl Write, annotation: &mut Annotation) -> io::Result<Seconds> {
    let mut list = ListWriter::start(output, "phones")?;
    let mut total_duration = Seconds::default();
    annotation.for_each_phone(|phone| {
        total_duration = total_duration + (phone.span.end - phone.span.start);
        list.write_item(std::fmt::from_fn(|f| {
            write!(f, "{{\"start\": {}, \"end\": {}", phone.span.start, phone.span.end)?;
            if let Some(strength) = phone.strength {
                write!(f, ", \"strength\": {strength:.3}")?;
            }
            if let Some(label) = phone.label {
                write!(f, ", \"label\": \"{label}\"")?;
            }
            write!(f, "}}")
        }))
    })?;
    list.finish()?;
    Ok(total_duration)
}

pub fn write(output: &mut impl Write, annotation: &mut Annotation) -> io::Result<()> {
    write!(output, "{{\n  \"duration\": {}", annotation.duration)?;
    write_speech(output, annotation)?;
    let phonation_time =
        if annotation.phones.is_some() { write_phones(output, annotation)? } else { Seconds::default() };
    if let Some(syllables) = &annotation.syllables {
        write_list(output, "syllables", syllables)?;
        // As in de Jong and Wempe (2009): syllables per second of the recording, and per second without pauses.
        for (key, time) in [("speech_rate", annotation.duration), ("articulation_rate", phonation_time)] {
            let rate = if time > Seconds::default() { syllables.len() as f64 / time.as_f64() } else { 0.0 };
            write!(output, ",\n  \"{key}\": {rate:.3}")?;
        }
    }
    writeln!(output, "\n}}")
}

fn parse_seconds(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| parse_number(value.as_str()?))
}

/// Parses `{"start": 1, "end": 2, "label": "a"}` or `[1, 2, "a"]`.
fn parse_label(item: &Value) -> Result<Label, String> {
    let get_time = |key: &str, index: usize| item.get(key).or(item.get(index)).and_then(parse_seconds);
    let times = get_time("start", 0).zip(get_time("end", 1));
    let (start, end) = times.ok_or_else(|| format!("the item {item} has no numbers \"start\" and \"end\""))?;
    let text = ["label", "text", "word", "phone", "type"].into_iter().find_map(|key| item.get(key)).or(item.get(2));
    Label::new(start, end, text.and_then(Value::as_str).unwrap_or_default())
}

/// Reads our own files, the Montreal Forced Aligner's, an object with other lists of intervals, or a single list.
pub fn parse(text: &str) -> Result<LabelFile, ReadError> {
    let json: Value = serde_json::from_str(text).map_err(|error| ReadError::File(format!("invalid JSON: {error}")))?;
    let lists: Vec<(&str, &Vec<Value>)> = match json.get("tiers").unwrap_or(&json) {
        Value::Array(list) => vec![("", list)],
        Value::Object(object) => object
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "channels" | "syllables"))
            .filter_map(|(key, value)| Some((key.as_str(), value.get("entries").unwrap_or(value).as_array()?)))
            .collect(),
        _ => Vec::new(),
    };
    if lists.is_empty() {
        return Err(ReadError::MissingTier(
            "the file has no list of intervals, such as \"speech\" or \"phones\"".into(),
        ));
    }
    let mut file = LabelFile::default();
    for (name, list) in lists {
        file.add_tier(name, list.iter().map(parse_label).collect::<Result<_, _>>().map_err(ReadError::File)?)?;
    }
    if let Some(duration) = json.get("duration").and_then(Value::as_f64) {
        file.set_duration(duration).map_err(ReadError::File)?;
        file.require_named_tiers();
    }
    Ok(file)
}
