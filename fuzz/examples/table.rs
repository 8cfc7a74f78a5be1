//! A parsed table is rectangular, and has at least two columns.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(rows) = speechseg_formats::parse_table(text, "phone") {
        assert!(rows[0].len() > 1);
        assert!(rows.iter().all(|row| row.len() == rows[0].len()));
    }
});
