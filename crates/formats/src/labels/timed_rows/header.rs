//! Derives a table's layout from a header such as `Start (ms); End (ms); Label`.

use super::{Layout, RowOptions, TimeColumn, Unit};
use crate::table::{MAX_PREAMBLE_ROWS, Row, Separator, split_row, split_rows};
use crate::text::normalize_name;
use crate::tiers::{is_known_tier_name, is_possible_pause};
use crate::{ReadError, parse_number};

// Names are normalized by `normalize_name`, and each list is in order of preference.
const START_NAMES: &[&str] = &["start", "begin", "beg", "onset", "xmin", "tmin", "mintime", "from"];
const END_NAMES: &[&str] = &["end", "stop", "finish", "offset", "xmax", "tmax", "maxtime", "to"];
const DURATION_NAMES: &[&str] = &["duration", "dur", "length"];
const TIME_PREFIXES: &[&str] = &["", "t", "time", "sample", "segment", "seg", "speech", "utterance", "word", "phone"];
const SCORE_NAMES: &[&str] = &["probability", "score", "prob", "speechprobability", "speechprob", "label", "text"];
const TEXT_NAMES: &[&str] = &[
    "label",
    "labels",
    "text",
    "phone",
    "phoneme",
    "annotation",
    "isspeech",
    "speech",
    "vad",
    "word",
    "words",
    "ort",
    "mau",
    "token",
    "transcript",
    "transcription",
];
const TIER_NAMES: &[&str] = &["tier", "tiername", "level"];
const RECORDING_NAMES: &[&str] = &[
    "recording",
    "recordingid",
    "file",
    "filename",
    "fileid",
    "filepath",
    "audiofile",
    "audiofilepath",
    "audio",
    "wav",
    "uri",
    "videoid",
    "bundle",
];

/// Parses what follows the stem of a time column's name. ELAN writes `ss.msec` and `hh:mm:ss.ms`.
fn parse_unit(suffix: &str, default_unit: Unit) -> Option<Unit> {
    let suffix = suffix.strip_prefix("time").unwrap_or(suffix);
    match suffix.strip_prefix("in").unwrap_or(suffix) {
        "" => Some(default_unit),
        "s" | "sec" | "secs" | "second" | "seconds" | "ssmsec" | "hhmmssms" => Some(Unit::PerSecond(1.0)),
        "ms" | "msec" | "millis" | "milliseconds" => Some(Unit::PerSecond(1e3)),
        "us" | "µs" | "usec" | "microseconds" => Some(Unit::PerSecond(1e6)),
        "ns" | "nsec" | "nanoseconds" => Some(Unit::PerSecond(1e9)),
        "sample" | "samples" => Some(Unit::Samples),
        _ => None,
    }
}

struct Header {
    names: Vec<String>,
    default_unit: Unit,
}

impl Header {
    fn find_column(&self, known_names: &[&str]) -> Option<usize> {
        known_names.iter().find_map(|known| self.names.iter().position(|name| name == known))
    }

    fn find_time_column(&self, stems: &[&str]) -> Option<TimeColumn> {
        for prefix in TIME_PREFIXES {
            let default_unit = if *prefix == "sample" { Unit::Samples } else { self.default_unit };
            for stem in stems {
                let parse_name = |name: &str| parse_unit(name.strip_prefix(prefix)?.strip_prefix(stem)?, default_unit);
                let mut columns = self.names.iter().enumerate();
                if let Some(column) =
                    columns.find_map(|(index, name)| Some(TimeColumn { index, unit: parse_name(name)? }))
                {
                    return Some(column);
                }
            }
        }
        None
    }

    /// Returns a layout of the time columns, if this row names them.
    fn find_times(&self, separator: Separator, first_line_number: usize) -> Option<Layout> {
        // Beside a duration, as in NeMo's manifests, `offset` is the start.
        let start = self.find_time_column(START_NAMES).or_else(|| self.find_time_column(&["offset"]))?;
        let end = self.find_time_column(END_NAMES).filter(|end| end.index != start.index);
        let end_or_duration = end.or_else(|| self.find_time_column(DURATION_NAMES))?;
        Some(Layout {
            end_is_duration: end.is_none(),
            ..Layout::new(separator, first_line_number, start, end_or_duration)
        })
    }

    /// R's `write.table` and pandas's `to_string` start each row with an index that the header does not name.
    fn has_unnamed_index(&self, text: &str, layout: &Layout, rate: u32) -> bool {
        let is_indexed = |mut row: Row| {
            let has_extra_field = row.fields.len() > self.names.len() && !row.get(self.names.len()).is_empty();
            let has_index = row.get(0).parse::<u64>().is_ok();
            has_extra_field && has_index && {
                row.fields.remove(0);
                layout.parse_span(&row, rate).is_ok()
            }
        };
        layout.split_data_rows(text).all(is_indexed)
    }

    /// Finds the text column by its name or, failing that, by the pause labels in it.
    fn find_text_column(&self, text: &str, layout: &Layout, options: &RowOptions) -> Option<usize> {
        let reserved = [Some(layout.start.index), Some(layout.end.index), layout.tier_column, layout.recording_column];
        let free_columns: Vec<_> = (0..self.names.len()).filter(|column| !reserved.contains(&Some(*column))).collect();
        if options.has_scores {
            return self.find_column(SCORE_NAMES).or(free_columns.last().copied());
        }
        let find_pause = |row: Row| free_columns.iter().copied().find(|&column| is_possible_pause(row.get(column)));
        let find_first_text = || {
            let row = layout.split_data_rows(text).find(|row| row.fields.iter().all(|field| !field.is_empty()))?;
            let mut text_columns =
                free_columns.iter().copied().filter(|&column| parse_number(row.get(column)).is_none());
            text_columns.next()
        };
        self.find_column(TEXT_NAMES)
            .or_else(|| layout.split_data_rows(text).find_map(find_pause))
            .or_else(|| self.find_column(&["class", "type", "category", "value", "name"]))
            .or_else(find_first_text)
    }
}

/// Returns the candidates for a header. NumPy's `savetxt` writes the header as a comment.
fn list_header_rows(text: &str, separator: Separator) -> impl Iterator<Item = Row<'_>> {
    let first_line = text.lines().next().and_then(|line| line.strip_prefix('#'));
    split_rows(text, separator).take(MAX_PREAMBLE_ROWS).chain(first_line.map(|line| split_row(line, 1, separator)))
}

/// An unquoted decimal comma in a comma-separated table shifts the columns.
fn check_field_counts(text: &str, layout: &Layout, column_count: usize) -> Result<(), ReadError> {
    let is_shifted = |row: &Row| {
        let has_extra_field = row.fields.iter().skip(column_count).any(|field| !field.is_empty());
        let last_time_column = layout.start.index.max(layout.end.index);
        has_extra_field && row.get(last_time_column + 1).starts_with(|character: char| character.is_ascii_digit())
    };
    match layout.split_data_rows(text).find(is_shifted) {
        Some(row) if layout.separator == Separator::Byte(b',') => Err(row.create_error(format!(
            "the row has {} fields, but the header has {column_count}; quote the fields that contain a comma",
            row.fields.len()
        ))),
        _ => Ok(()),
    }
}

/// Returns the layout of the earliest header before line `end_line_number`.
pub fn detect_layout(text: &str, end_line_number: usize, options: &RowOptions) -> Result<Option<Layout>, ReadError> {
    let find_header = |separator| {
        let mut rows = list_header_rows(text, separator).filter(|row| row.line_number < end_line_number);
        rows.find_map(|row| {
            let names = row.fields.iter().map(|name| normalize_name(name)).collect();
            let header = Header { names, default_unit: options.default_unit() };
            let layout = header.find_times(separator, row.line_number + 1)?;
            // A comment need not use the separator of the data.
            let first_row = layout.split_data_rows(text).next();
            let is_consistent =
                row.line_number > 1 || !text.starts_with('#') || first_row?.fields.len() >= row.fields.len();
            is_consistent.then_some((header, layout))
        })
    };
    let candidates = Separator::ALL.into_iter().filter_map(find_header);
    let Some((mut header, mut layout)) = candidates.min_by_key(|(_, layout)| layout.first_line_number) else {
        return Ok(None);
    };
    if header.has_unnamed_index(text, &layout, options.rate) {
        header.names.insert(0, String::new());
        layout.start.index += 1;
        layout.end.index += 1;
    }
    check_field_counts(text, &layout, header.names.len())?;

    // The Montreal Forced Aligner names the tier column `Type`.
    let holds_tier_names =
        |&column: &usize| layout.split_data_rows(text).all(|row| is_known_tier_name(row.get(column)));
    layout.tier_column =
        header.find_column(TIER_NAMES).or_else(|| header.find_column(&["type"]).filter(holds_tier_names));
    layout.recording_column = header.find_column(RECORDING_NAMES);
    layout.text_column = header.find_text_column(text, &layout, options);
    if let Some(column) = layout.text_column {
        layout.text_is_last = column + 1 == header.names.len();
        layout.text_tier_name = match header.names[column].as_str() {
            "word" | "words" | "ort" | "token" => Some("words"),
            "phone" | "phoneme" | "mau" => Some("phones"),
            "isspeech" | "speech" | "vad" => Some("speech"),
            _ => None,
        };
    }
    Ok(Some(layout))
}
