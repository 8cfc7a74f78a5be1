//! NIST's CTM, which Kaldi's aligners write: `recording channel start duration text`, and optionally a confidence.

use crate::table::{Separator, split_rows};
use crate::{Label, LabelFile, ReadError, parse_number};

pub fn parse(text: &str) -> Result<LabelFile, ReadError> {
    let mut file = LabelFile::default();
    for row in split_rows(text, Separator::Whitespace).filter(|row| !row.get(0).starts_with(";;")) {
        let times = parse_number(row.get(2)).zip(parse_number(row.get(3)));
        let (start, duration) =
            times.ok_or_else(|| row.create_error("expected a recording, a channel, a start, a duration and a text"))?;
        let label = Label::new(start, start + duration, row.get(4)).map_err(|reason| row.create_error(reason))?;
        file.add_label(row.get(0), "tokens", label)?;
    }
    file.ignore_tier_option();
    Ok(file)
}
