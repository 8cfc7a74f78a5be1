//! Tables with a start, an end and a text on each row: the reader that Audacity's, TIMIT's, HTK's, CSV and score
//! files share.

mod header;
mod positional;

use crate::table::{Row, Separator, split_rows};
use crate::text::parse_time;
use crate::tiers::check_span;
use crate::{Label, LabelFile, ReadError, parse_number};
use std::borrow::Cow;
use std::ops::Range;

/// What a format specifies about its rows. A header overrides the unit.
pub struct RowOptions<'a> {
    /// The name of the tier, in a table without a tier column.
    pub tier_name: &'a str,
    /// Whether times are integer sample counts. If so, `units_per_second` is ignored.
    pub counts_samples: bool,
    pub units_per_second: f64,
    pub rate: u32,
    /// Whether the text is a number, which then cannot be mistaken for a time.
    pub has_scores: bool,
}

impl RowOptions<'_> {
    pub fn in_seconds(rate: u32) -> Self {
        Self { tier_name: "", counts_samples: false, units_per_second: 1.0, rate, has_scores: false }
    }

    fn default_unit(&self) -> Unit {
        if self.counts_samples { Unit::Samples } else { Unit::PerSecond(self.units_per_second) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    PerSecond(f64),
    Samples,
}

#[derive(Clone, Copy)]
struct TimeColumn {
    index: usize,
    unit: Unit,
}

/// The meaning of a table's columns.
struct Layout {
    separator: Separator,
    first_line_number: usize,
    start: TimeColumn,
    end: TimeColumn,
    end_is_duration: bool,
    text_column: Option<usize>,
    /// The name that the header gives to the text column, if it describes the tier.
    text_tier_name: Option<&'static str>,
    tier_column: Option<usize>,
    recording_column: Option<usize>,
    /// Whether white space in the text column separates words rather than columns.
    text_is_last: bool,
}

impl Layout {
    fn new(separator: Separator, first_line_number: usize, start: TimeColumn, end: TimeColumn) -> Self {
        Self {
            separator,
            first_line_number,
            start,
            end,
            end_is_duration: false,
            text_column: None,
            text_tier_name: None,
            tier_column: None,
            recording_column: None,
            text_is_last: true,
        }
    }

    /// Uses a header if one precedes the first row of times. Returns `None` for a file without rows.
    fn detect(text: &str, options: &RowOptions) -> Result<Option<Self>, ReadError> {
        let first_data_row = positional::find_first_data_row(text);
        let last_header_line_number = match &first_data_row {
            Some((_, row)) if positional::has_times_at(row, 0) => row.line_number,
            // Times after other fields may also be part of a title.
            _ => usize::MAX,
        };
        if let Some(layout) = header::detect_layout(text, last_header_line_number, options)? {
            return Ok(Some(layout));
        }
        if let Some((separator, row)) = first_data_row {
            return positional::detect_layout(text, separator, &row, options).map(Some);
        }
        match split_rows(text, Separator::Whitespace).next() {
            Some(row) => Err(row.create_error("expected a start and an end, or a header that names these columns")),
            None => Ok(None),
        }
    }

    /// The data rows. An earlier row is included if it resembles data, so that it is reported and not skipped as a
    /// title.
    fn split_data_rows<'a>(&self, text: &'a str) -> impl Iterator<Item = Row<'a>> {
        split_rows(text, self.separator).filter(|row| {
            let is_damaged = || resembles_data(row) && !positional::is_numbered_header(row);
            row.line_number >= self.first_line_number || is_damaged()
        })
    }

    fn parse_span(&self, row: &Row, rate: u32) -> Result<Range<f64>, String> {
        let parse_seconds = |name: &str, column: TimeColumn| {
            let field = row.get(column.index);
            let value = parse_time(field).ok_or_else(|| format!("the {name} is {field:?}; expected a time"))?;
            match column.unit {
                _ if field.contains(':') => Ok(value),
                Unit::PerSecond(units_per_second) => Ok(value / units_per_second),
                Unit::Samples if value.fract() == 0.0 => Ok(value / f64::from(rate)),
                Unit::Samples => Err(format!("the {name} is {field}; expected whole samples (use .txt for seconds)")),
            }
        };
        let start = parse_seconds("start", self.start)?;
        let end = if self.end_is_duration {
            start + parse_seconds("duration", self.end)?
        } else {
            parse_seconds("end", self.end)?
        };
        check_span(start, end)?;
        Ok(start..end)
    }

    fn get_text<'a>(&self, row: &'a Row) -> Cow<'a, str> {
        let Some(column) = self.text_column else { return "".into() };
        if self.separator != Separator::Whitespace || !self.text_is_last || row.fields.len() <= column + 1 {
            return row.get(column).into();
        }
        // The words up to the next tab are one text.
        let mut word_count = 0;
        for cell in row.line.split('\t') {
            word_count += cell.split_whitespace().count();
            if word_count > column {
                break;
            }
        }
        row.fields[column..word_count.clamp(column + 1, row.fields.len())].join(" ").into()
    }
}

/// Distinguishes a damaged first row from a title, which seldom starts with a time or has a fraction after one word.
fn resembles_data(row: &Row) -> bool {
    let is_fraction = |field: &str| field.matches(['.', ',']).count() == 1 && parse_number(field).is_some();
    parse_time(row.get(0)).is_some() || (row.fields.len() > 2 && is_fraction(row.get(1)))
}

pub fn parse(text: &str, options: &RowOptions) -> Result<LabelFile, ReadError> {
    let mut file = LabelFile::default();
    let Some(layout) = Layout::detect(text, options)? else { return Ok(file) };
    for row in layout.split_data_rows(text) {
        let parse_label = || {
            let span = layout.parse_span(&row, options.rate)?;
            Label::new(span.start, span.end, &layout.get_text(&row))
        };
        let label = parse_label().map_err(|reason| row.create_error(reason))?;
        let recording = layout.recording_column.map_or("", |column| row.get(column));
        let default_tier_name = layout.text_tier_name.unwrap_or(options.tier_name);
        let tier_name = layout.tier_column.map_or(default_tier_name, |column| row.get(column).trim_end_matches('.'));
        file.add_label(recording, tier_name, label)?;
    }
    if layout.tier_column.is_none() {
        file.ignore_tier_option();
    }
    if layout.start.unit == Unit::Samples {
        file.set_sample_times();
    }
    Ok(file)
}

/// Calls `callback` with the span and the score field of each row.
pub fn for_each_score_row(
    text: &str,
    rate: u32,
    mut callback: impl FnMut(Range<f64>, &str) -> Result<(), String>,
) -> Result<(), ReadError> {
    let options = RowOptions { has_scores: true, ..RowOptions::in_seconds(rate) };
    let Some(layout) = Layout::detect(text, &options)? else { return Ok(()) };
    for row in layout.split_data_rows(text) {
        let field = layout.text_column.map_or("", |column| row.get(column));
        layout
            .parse_span(&row, rate)
            .and_then(|span| callback(span, field))
            .map_err(|reason| row.create_error(reason))?;
    }
    Ok(())
}
