//! Splits text into rows of fields.

use crate::ReadError;
use std::borrow::Cow;

/// The number of rows in which a header or a first data row is searched.
pub const MAX_PREAMBLE_ROWS: usize = 50;
/// Later columns are ignored, which bounds the memory that one line can take.
const MAX_COLUMNS: usize = 1000;
/// Spreadsheets' error values, which start like comments.
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    /// Any run of white space.
    Whitespace,
    Byte(u8),
}

impl Separator {
    /// In order of preference for a row of names, which may contain spaces.
    pub const ALL: [Self; 5] =
        [Self::Byte(b'\t'), Self::Byte(b';'), Self::Byte(b','), Self::Byte(b'|'), Self::Whitespace];

    fn split_line(self, line: &str) -> Vec<Cow<'_, str>> {
        let has_quoted_field = |start: &str| line.contains(start) || line.trim_start().starts_with('"');
        match self {
            Self::Whitespace if has_quoted_field(" \"") && !line.contains('\t') => {
                let mut fields = split_quoted_line(line, b' ');
                fields.retain(|field| !field.is_empty());
                fields
            }
            Self::Whitespace => line.split_whitespace().take(MAX_COLUMNS).map(Cow::from).collect(),
            Self::Byte(byte) if line.contains('"') => split_quoted_line(line, byte),
            Self::Byte(byte) => {
                line.split(char::from(byte)).take(MAX_COLUMNS).map(|field| field.trim().into()).collect()
            }
        }
    }
}

fn split_quoted_line(line: &str, delimiter: u8) -> Vec<Cow<'static, str>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().take(MAX_COLUMNS).map(|field| field.trim().trim_matches('"').to_owned().into()).collect()
}

pub struct Row<'a> {
    /// From 1.
    pub line_number: usize,
    pub line: &'a str,
    pub fields: Vec<Cow<'a, str>>,
}

impl Row<'_> {
    /// The field in `column`, or an empty string if the row is shorter.
    pub fn get(&self, column: usize) -> &str {
        self.fields.get(column).map_or("", |field| field)
    }

    pub fn create_error(&self, reason: impl Into<String>) -> ReadError {
        ReadError::Line(self.line_number, reason.into())
    }
}

fn has_content(line: &str) -> bool {
    let is_comment =
        line.trim_start().starts_with('#') && !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error));
    // Audacity follows a label that has a frequency range with a row that starts with a backslash.
    let is_frequency_row = line.trim_start_matches([' ', '"']).starts_with('\\');
    let is_blank = line.chars().all(|character| character.is_whitespace() || ",;|\"".contains(character));
    let is_code_fence = line.starts_with("```");
    !is_comment && !is_code_fence && !is_frequency_row && !is_blank
}

pub fn split_row(line: &str, line_number: usize, separator: Separator) -> Row<'_> {
    Row { line_number, line, fields: separator.split_line(line) }
}

/// Returns the rows that are neither blank nor comments. Each line is one row, so that an unbalanced quote cannot
/// consume the rows after it.
pub fn split_rows(text: &str, separator: Separator) -> impl Iterator<Item = Row<'_>> + Clone {
    let lines = text.lines().zip(1..).filter(|(line, _)| has_content(line));
    lines.map(move |(line, line_number)| split_row(line, line_number, separator))
}

/// Parses a table whose header has a column named `key`, and at least one other. The header is the first row of the
/// result, and `key` is its first column.
pub fn parse_table(text: &str, key: &str) -> Result<Vec<Vec<String>>, ReadError> {
    let list_columns = |row: &Row| {
        let key_column = row.fields.iter().position(|name| name.eq_ignore_ascii_case(key))?;
        let other_columns = (0..row.fields.len()).filter(|&column| column != key_column && !row.get(column).is_empty());
        let columns: Vec<_> = [key_column].into_iter().chain(other_columns).collect();
        (columns.len() > 1).then_some(columns)
    };
    let find_header = |separator| {
        let mut rows = split_rows(text, separator).take(MAX_PREAMBLE_ROWS);
        rows.find_map(|row| Some((separator, row.line_number, list_columns(&row)?)))
    };
    let (separator, header_line_number, columns) =
        Separator::ALL.into_iter().find_map(find_header).ok_or_else(|| {
            ReadError::File(format!("the table has no header with a column named {key} and at least one other column"))
        })?;
    let select_fields = |row: Row| {
        let fields: Option<Vec<_>> = columns.iter().map(|&column| Some(row.fields.get(column)?.to_string())).collect();
        fields
            .ok_or_else(|| row.create_error(format!("the row has {} columns, fewer than the header", row.fields.len())))
    };
    split_rows(text, separator).filter(|row| row.line_number >= header_line_number).map(select_fields).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_column_comes_first_and_needs_another_column() {
        assert_eq!(parse_table("Title\nvoice;Phone;\nno;s;\n", "phone").unwrap(), [["Phone", "voice"], ["s", "no"]]);
        assert!(parse_table("phone\t", "phone").unwrap_err().to_string().contains("one other column"));
    }
}
