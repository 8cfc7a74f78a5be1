//! Derives the layout of a table without a header from its values.

use super::{Layout, RowOptions, TimeColumn};
use crate::table::{MAX_PREAMBLE_ROWS, Row, Separator, split_rows};
use crate::text::parse_time;
use crate::tiers::is_possible_pause;
use crate::{ReadError, parse_number};

/// White space comes first: it includes tabs, and a comma may be a decimal comma.
const SEPARATORS: [Separator; 5] = [
    Separator::Whitespace,
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b','),
    Separator::Byte(b'|'),
];
/// ELAN's export has a tier and a participant before the times.
const MAX_LEADING_COLUMNS: usize = 2;

/// Returns whether the row is `0,1,2`, which pandas writes for columns without names.
pub fn is_numbered_header(row: &Row) -> bool {
    let names = row.fields.iter().skip(usize::from(row.get(0).is_empty()));
    row.fields.len() > 2 && names.zip(0u32..).all(|(name, number)| name.parse() == Ok(number))
}

pub fn has_times_at(row: &Row, column: usize) -> bool {
    parse_time(row.get(column)).is_some() && parse_time(row.get(column + 1)).is_some()
}

fn find_start_column(row: &Row) -> Option<usize> {
    (0..=MAX_LEADING_COLUMNS).find(|&column| has_times_at(row, column))
}

/// Finds the earliest row that starts with two times or, failing that, that has them after one or two other fields.
pub fn find_first_data_row(text: &str) -> Option<(Separator, Row<'_>)> {
    let find_earliest = |separators: &[Separator], predicate: &dyn Fn(&Row) -> bool| {
        let find_row = |&separator: &Separator| {
            let mut rows = split_rows(text, separator).take(MAX_PREAMBLE_ROWS);
            Some((separator, rows.find(|row| predicate(row) && !is_numbered_header(row))?))
        };
        separators.iter().filter_map(find_row).min_by_key(|(_, row)| row.line_number)
    };
    find_earliest(&SEPARATORS, &|row| has_times_at(row, 0))
        .or_else(|| find_earliest(&Separator::ALL, &|row| find_start_column(row).is_some()))
}

/// Returns whether the first column numbers the rows, or an error if that is ambiguous.
fn detect_index_column(text: &str, layout: &Layout) -> Result<bool, ReadError> {
    let mut previous_index = None;
    let mut is_consecutive = true;
    let mut has_other_number_format = false;
    let mut is_valid_without_index = true;
    let mut row_count = 0;
    for row in layout.split_data_rows(text) {
        let [Some(index), Some(start), Some(end)] = [0, 1, 2].map(|column| parse_time(row.get(column))) else {
            return Ok(false);
        };
        let is_increasing = previous_index.is_none_or(|previous| index > previous);
        // Audacity writes every time with decimals, and a numbered label without.
        let has_numbered_label = row.get(0).parse::<u64>().is_err() && row.get(2).parse::<u64>().is_ok();
        if index.fract() != 0.0 || has_numbered_label || !is_increasing || end <= start {
            return Ok(false);
        }
        is_consecutive &= previous_index.map_or(index <= 1.0, |previous| index == previous + 1.0);
        has_other_number_format |= row.get(0).parse::<u64>().is_ok() && row.get(1).parse::<u64>().is_err();
        is_valid_without_index &= index < start;
        previous_index = Some(index);
        row_count += 1;
    }
    if !is_valid_without_index || (is_consecutive && has_other_number_format && row_count > 1) {
        return Ok(true);
    }
    let reason = "the first column is ambiguous: it can be a row number or the start time; \
                  add a header that names the columns, such as \"index start end\" or \"start end label\"";
    Err(ReadError::Line(layout.first_line_number, reason.into()))
}

/// Returns the number of columns from the start to the end, and the number of time columns. ELAN can write the start,
/// the end and the duration, each in several notations.
fn measure_time_columns(row: &Row, start_column: usize) -> Option<(usize, usize)> {
    let times: Vec<_> = row.fields[start_column..].iter().map_while(|field| parse_time(field)).collect();
    let count = times.len();
    let stride = count / 3;
    if count == 2 {
        Some((1, 2))
    } else if count.is_multiple_of(3) && (times[stride] - times[0] - times[2 * stride]).abs() < 0.002 {
        Some((stride, count))
    } else if count.is_multiple_of(2) && row.get(start_column).contains(':') {
        Some((count / 2, count))
    } else {
        None
    }
}

/// Interprets the fields before the times: a text, ELAN's tier, or a recording as in AVA.
fn assign_leading_columns(text: &str, row: &Row, layout: &mut Layout) -> Result<(), ReadError> {
    let start_column = layout.start.index;
    let (stride, time_count) = measure_time_columns(row, start_column).ok_or_else(|| {
        row.create_error("the columns of the start and the end are ambiguous; add a header that names the columns")
    })?;
    layout.end.index = start_column + stride;
    layout.text_column = Some(start_column + time_count);
    let has_trailing_text = layout.split_data_rows(text).any(|row| !layout.get_text(&row).is_empty());
    let has_leading_pause = layout.split_data_rows(text).any(|row| is_possible_pause(row.get(start_column - 1)));
    if has_leading_pause && !has_trailing_text {
        layout.text_column = Some(start_column - 1);
        layout.text_is_last = false;
    } else if start_column == 1 && time_count == 2 && layout.separator == Separator::Byte(b',') {
        layout.recording_column = Some(0);
    } else {
        layout.tier_column = Some(0);
    }
    Ok(())
}

pub fn detect_layout(text: &str, separator: Separator, row: &Row, options: &RowOptions) -> Result<Layout, ReadError> {
    let create_layout = |start_column: usize| {
        let [start, end] =
            [start_column, start_column + 1].map(|index| TimeColumn { index, unit: options.default_unit() });
        Layout { text_column: Some(start_column + 2), ..Layout::new(separator, row.line_number, start, end) }
    };
    let start_column = find_start_column(row).expect("a data row has two times");
    let mut layout = create_layout(start_column);
    if start_column > 0 {
        assign_leading_columns(text, row, &mut layout)?;
        return Ok(layout);
    }
    let starts_with_four_integers = (0..4).all(|column| row.get(column).parse::<u64>().is_ok());
    if separator == Separator::Byte(b',') && starts_with_four_integers {
        let reason =
            "the commas are ambiguous: they can be separators or decimal commas; add a header, or use semicolons";
        return Err(row.create_error(reason));
    }
    // A score file has a row number only if it has a fourth column.
    let may_have_index = !options.has_scores || parse_number(row.get(3)).is_some();
    if may_have_index && detect_index_column(text, &layout)? {
        return Ok(create_layout(1));
    }
    Ok(layout)
}
