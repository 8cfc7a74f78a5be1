//! The CSV file that maps times in trimmed audio to times in the original.

use crate::{ReadError, Seconds, parse_number, parse_table, read_text};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

const COLUMN_NAMES: [&str; 5] = ["part", "start", "end", "original_start", "original_end"];

/// Audio that is contiguous both in an output file and in the original.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeMapEntry {
    /// The number of the output file, from 1.
    pub part: usize,
    /// The start in the output file.
    pub start: Duration,
    /// The start in the original.
    pub original_start: Duration,
    /// The duration in both.
    pub duration: Duration,
}

impl TimeMapEntry {
    /// The names and values of the columns that hold times.
    pub(crate) fn list_times(&self) -> impl Iterator<Item = (&'static str, Seconds)> {
        let times = [self.start, self.start + self.duration, self.original_start, self.original_start + self.duration];
        COLUMN_NAMES.into_iter().skip(1).zip(times.map(Seconds::from))
    }
}

/// Writes a time map.
pub fn write_time_map(output: &mut impl Write, entries: &[TimeMapEntry]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(COLUMN_NAMES)?;
    for entry in entries {
        writer.write_field(entry.part.to_string())?;
        writer.write_record(entry.list_times().map(|(_, time)| time.to_string()))?;
    }
    writer.flush()
}

/// Reads a time map.
pub fn read_time_map(path: &Path) -> Result<Vec<TimeMapEntry>, ReadError> {
    let rows = parse_table(&read_text(path)?, COLUMN_NAMES[0])?;
    let (header, rows) = rows.split_first().expect("a table has a header");
    let parse_field = |row: &[String], name: &str| {
        let column = header.iter().position(|column_name| column_name.eq_ignore_ascii_case(name));
        let field = &row[column.ok_or_else(|| ReadError::File(format!("the time map has no column {name}")))?];
        let value = parse_number(field).filter(|value| (0.0..1e12).contains(value));
        value.ok_or_else(|| ReadError::File(format!("{name} is {field:?}; expected a non-negative number")))
    };
    let parse_time = |row, name| parse_field(row, name).map(|time| Duration::from_micros((time * 1e6).round() as u64));
    let mut entries = Vec::with_capacity(rows.len());
    for row in rows {
        let start = parse_time(row, "start")?;
        entries.push(TimeMapEntry {
            part: parse_field(row, "part")? as usize,
            start,
            original_start: parse_time(row, "original_start")?,
            duration: parse_time(row, "end")?.saturating_sub(start),
        });
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_map_round_trips() {
        let [start, original_start, duration] = [250, 1500, 2000].map(Duration::from_millis);
        let entries = [TimeMapEntry { part: 2, start, original_start, duration }];
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write_time_map(&mut file, &entries).unwrap();
        let expected = "part,start,end,original_start,original_end\n2,0.250000,2.250000,1.500000,3.500000\n";
        assert_eq!(std::fs::read_to_string(&file).unwrap(), expected);
        assert_eq!(read_time_map(file.path()).unwrap(), entries);
    }
}
