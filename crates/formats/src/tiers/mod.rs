//! The contents of a label file in any format, and the selection of labels from it.

mod pauses;
mod selection;

pub(crate) use pauses::is_possible_pause;
pub(crate) use selection::is_known_tier_name;

use crate::text::clean_name;
use crate::{ReadError, sanitize_identifier};
use std::collections::BTreeMap;
use std::path::Path;

/// 200 hours.
const MAX_TIME_SECONDS: f64 = 720_000.0;
const MAX_TIER_COUNT: usize = 1000;

/// An interval in seconds, or a point if `end` equals `start`.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// The start time.
    pub start: f64,
    /// The end time.
    pub end: f64,
    /// The text. An empty text that marks a pause is replaced by `sil`.
    pub text: String,
    /// Whether the label marks an interval without speech.
    pub is_pause: bool,
}

pub(crate) fn check_span(start: f64, end: f64) -> Result<(), String> {
    if start < 0.0 {
        Err(format!("the start is {start}; expected a time of at least 0"))
    } else if end < start {
        Err(format!("the end, {end}, is before the start, {start}"))
    } else if end > MAX_TIME_SECONDS {
        Err(format!("the time {end} exceeds the limit of 200 hours; expected times in seconds"))
    } else {
        Ok(())
    }
}

impl Label {
    pub(crate) fn new(start: f64, end: f64, text: &str) -> Result<Self, String> {
        check_span(start, end)?;
        // `abs` removes the sign of -0.
        Ok(Self { start: start.abs(), end: end.abs(), text: text.trim().into(), is_pause: false })
    }
}

/// The labels of one tier, or of the union of several.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    /// Sorted by start.
    pub items: Vec<Label>,
    /// The recording's duration in seconds, if the file states it.
    pub duration: Option<f64>,
}

/// What the labels describe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TierKind {
    /// Speech and pauses.
    Speech,
    /// Phones.
    Phones,
}

/// Selects labels from a [`LabelFile`].
#[derive(Clone, Copy, Debug)]
pub struct SelectOptions<'a> {
    /// Determines the tier if `tier` is `None`.
    pub kind: TierKind,
    /// A tier's name or its number from 1. For speech, also a comma-separated list, whose union is read.
    pub tier: Option<&'a str>,
    /// The recording, in a file that covers several.
    pub recording: &'a str,
    /// The texts that mark pauses, in place of the known ones.
    pub pause_labels: Option<&'a [String]>,
}

#[derive(Clone, Debug)]
struct Tier {
    /// Empty in a format without tiers.
    name: String,
    labels: Vec<Label>,
}

/// All recordings and tiers of a label file.
#[derive(Clone, Debug, Default)]
pub struct LabelFile {
    /// The tiers of each recording. The key is empty in a format without recording names.
    recordings: BTreeMap<String, Vec<Tier>>,
    duration: Option<f64>,
    /// Whether a tier is read only for the kind that its name states, even if it is the only tier.
    requires_named_tiers: bool,
    /// Whether the file states that there is no speech, whatever its tiers contain.
    is_speech_absent: bool,
    /// Whether the format has a single tier, so that [`SelectOptions::tier`] does not apply.
    ignores_tier_option: bool,
    has_sample_times: bool,
}

impl LabelFile {
    /// Adds a tier, even if another has the same name.
    pub(crate) fn add_tier(&mut self, name: &str, labels: Vec<Label>) -> Result<(), ReadError> {
        push_tier(self.recordings.entry(String::new()).or_default(), name, labels)
    }

    /// Adds a label to the tier with this name, in any letter case.
    pub(crate) fn add_label(&mut self, recording: &str, tier_name: &str, label: Label) -> Result<(), ReadError> {
        let tiers = self.recordings.entry(recording.into()).or_default();
        let tier_name = &clean_name(tier_name);
        match tiers.iter_mut().find(|tier| tier.name.eq_ignore_ascii_case(tier_name)) {
            Some(tier) => tier.labels.push(label),
            None => push_tier(tiers, tier_name, vec![label])?,
        }
        Ok(())
    }

    pub(crate) fn set_duration(&mut self, duration: f64) -> Result<(), String> {
        check_span(0.0, duration)?;
        self.duration = Some(duration.abs());
        Ok(())
    }

    pub(crate) fn require_named_tiers(&mut self) {
        self.requires_named_tiers = true;
    }

    pub(crate) fn set_speech_absent(&mut self) {
        self.is_speech_absent = true;
    }

    pub(crate) fn ignore_tier_option(&mut self) {
        self.ignores_tier_option = true;
    }

    pub(crate) fn set_sample_times(&mut self) {
        self.has_sample_times = true;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.recordings.is_empty()
    }

    pub(crate) fn list_tier_names(&self) -> impl Iterator<Item = &str> {
        self.recordings.values().flatten().map(|tier| tier.name.as_str())
    }

    pub(crate) fn labels_mut(&mut self) -> impl Iterator<Item = &mut Label> {
        self.recordings.values_mut().flatten().flat_map(|tier| &mut tier.labels)
    }

    /// Returns whether the times were converted from samples, and so depend on the rate that was passed.
    pub fn has_sample_times(&self) -> bool {
        self.has_sample_times
    }

    /// The names of the recordings, in a format that states them.
    pub fn list_recordings(&self) -> Vec<&str> {
        self.recordings.keys().map(String::as_str).filter(|name| !name.is_empty()).collect()
    }

    /// Finds the recording whose name equals `name`, ignoring its directory, its extension and the characters that
    /// RTTM cannot represent.
    pub fn find_recording(&self, name: &str) -> Option<&str> {
        if let Some((recording, _)) = self.recordings.get_key_value(name) {
            return Some(recording);
        }
        let expected = sanitize_identifier(name);
        let get_stem = |recording| Path::new(recording).file_stem().unwrap_or_default().to_string_lossy();
        let recordings = self.list_recordings();
        let by_name = recordings.iter().find(|recording| sanitize_identifier(recording) == expected);
        by_name.or_else(|| recordings.iter().find(|recording| get_stem(**recording) == name)).copied()
    }

    fn get_tiers(&self, name: &str) -> Result<&[Tier], ReadError> {
        if self.recordings.len() <= 1 {
            return Ok(self.recordings.values().next().map_or(&[], Vec::as_slice));
        }
        let recording = self.find_recording(name).ok_or_else(|| {
            let examples: Vec<_> = self.list_recordings().into_iter().take(3).collect();
            let count = self.recordings.len();
            ReadError::File(format!(
                "the file covers {count} recordings ({}), and none is named {name}",
                examples.join(", ")
            ))
        })?;
        Ok(&self.recordings[recording])
    }

    /// Returns the labels that `options` select, with their pauses marked.
    pub fn select(&self, options: &SelectOptions) -> Result<Labels, ReadError> {
        let tiers = self.get_tiers(options.recording)?;
        let mut items = Vec::new();
        let is_known_silent = self.is_speech_absent && options.kind == TierKind::Speech && options.tier.is_none();
        if !tiers.is_empty() && !is_known_silent {
            let has_one_unnamed_tier = self.ignores_tier_option || matches!(tiers, [tier] if tier.name.is_empty());
            let selected = if has_one_unnamed_tier {
                vec![&tiers[0]]
            } else {
                selection::select_tiers(tiers, options, self.requires_named_tiers)?
            };
            for tier in selected {
                let mut labels = tier.labels.clone();
                sort_labels(&mut labels);
                pauses::mark_pauses(&mut labels, &tier.name, options)?;
                items.append(&mut labels);
            }
        }
        sort_labels(&mut items);
        Ok(Labels { items, duration: self.duration })
    }
}

fn sort_labels(labels: &mut [Label]) {
    labels.sort_by(|first, second| first.start.total_cmp(&second.start));
}

fn push_tier(tiers: &mut Vec<Tier>, name: &str, labels: Vec<Label>) -> Result<(), ReadError> {
    if tiers.len() == MAX_TIER_COUNT {
        return Err(ReadError::File(format!("the file exceeds the limit of {MAX_TIER_COUNT} tiers")));
    }
    tiers.push(Tier { name: clean_name(name), labels });
    Ok(())
}
