//! Every label reader either fails or returns sorted labels with valid times.

#![no_main]

use speechseg_formats::{InputFormat, LabelFile, SelectOptions, TierKind};
use strum::VariantArray;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = InputFormat::VARIANTS.iter().filter_map(|&format| LabelFile::parse(text, format, 16_000).ok());
    for file in files {
        for kind in [TierKind::Speech, TierKind::Phones] {
            let options = SelectOptions { kind, tier: None, recording: "a", pause_labels: None };
            let Ok(labels) = file.select(&options) else { continue };
            assert!(labels.items.is_sorted_by_key(|label| label.start));
            assert!(labels.items.iter().all(|label| (0.0..=label.end).contains(&label.start)));
            assert!(labels.items.iter().all(|label| label.end.is_finite()));
            assert!(labels.duration.is_none_or(|duration| (0.0..f64::INFINITY).contains(&duration)));
        }
    }
});
