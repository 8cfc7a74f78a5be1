//! The xlabel format of Festival and Buckeye: a header that ends in a `#` line, then `end color text` on each line.

use crate::table::{Separator, split_rows};
use crate::{Label, LabelFile, ReadError, parse_number};

const MAX_HEADER_LINES: usize = 50;

/// Returns the number of lines up to and including the `#` line.
fn count_header_lines(text: &str) -> Option<usize> {
    text.lines().take(MAX_HEADER_LINES).position(|line| line.trim() == "#").map(|index| index + 1)
}

pub fn has_signature(text: &str) -> bool {
    count_header_lines(text).is_some()
}

pub fn parse(text: &str, tier_name: &str) -> Result<LabelFile, ReadError> {
    let header_line_count = count_header_lines(text)
        .ok_or_else(|| ReadError::File("the file has no xlabel header; expected a line that holds only #".into()))?;
    let mut file = LabelFile::default();
    let mut start = 0.0;
    for row in split_rows(text, Separator::Whitespace).filter(|row| row.line_number > header_line_count) {
        let end = parse_number(row.get(0)).filter(|_| row.get(1).parse::<i32>().is_ok());
        let end = end.ok_or_else(|| row.create_error("expected an end time, a color number and a text"))?;
        // Buckeye appends pronunciations and a part of speech, separated by semicolons.
        let fields = row.fields[2..].join(" ");
        let text = fields.split(';').next().unwrap_or_default();
        let mut label = Label::new(start, end, text).map_err(|reason| row.create_error(reason))?;
        label.is_pause = label.text.is_empty();
        file.add_label("", tier_name, label)?;
        start = end;
    }
    file.ignore_tier_option();
    Ok(file)
}
