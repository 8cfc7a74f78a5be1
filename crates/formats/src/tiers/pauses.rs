//! Decides which labels mark pauses. A label is matched as a whole, in any letter case.

use super::selection::{is_phone_or_class_tier, is_word_tier};
use super::{Label, SelectOptions, TierKind};
use crate::text::normalize_name;
use crate::{ReadError, parse_number};
use std::collections::{HashMap, HashSet};

/// Markers that are matched with their punctuation, because without it they are phones or empty.
#[rustfmt::skip]
const SYMBOLS: &[&str] = &[
    "h#",                                           // TIMIT. Its `epi` is a gap within a word, and counts as speech.
    "#", "+", "*", "_", "__", "_:", "...", "(...)", // SPPAS, SAMPA, EasyAlign
    "<p:>", "<p>", "<nib>", "<usb>",                // MAUS: pause, noise, human noise
    "<eps>", "<s>", "</s>", "!enter", "!exit",      // Kaldi, Sphinx, HTK
    "{br}", "{cg}", "{lg}", "{ls}", "{sl}",         // P2FA, FAVE: breath, cough, laugh, lip smack, silence
    "(.)", "(..)", "(-)", "(--)", "(---)",          // Jefferson, CHAT, GAT
];

/// Markers that are no ordinary words, as normalized by `normalize_name`. Kaldi's `spn` is an unknown word, and so is
/// speech.
#[rustfmt::skip]
const MARKERS: &[&str] = &[
    "sil", "sp", "pau", "ssil", "silb", "sile", "brth", "nsn", "sentstart", "sentend", // HTK, Kaldi, Festival, Julius
    "nospeech", "nonspeech", "notspeech", "novoice", "nonvoice", "noenergy",           // AVA, Praat, inaSpeechSegmenter
    "vocnoise", "vocalizednoise", "btrans", "etrans", "blankaudio",                    // Buckeye, Switchboard, Whisper
    "backgroundnoise", "shortpause", "longpause", "silentpause", "intersegmentgap",
];

/// Ordinary words. They mark pauses if they are in brackets, or if the tier is not a transcript.
const PAUSE_WORDS: &[&str] = &[
    "silence",
    "silent",
    "pause",
    "noise",
    "music",
    "breath",
    "laugh",
    "laughter",
    "cough",
    "applause",
    "background",
    "ns",
];

/// Names of speech classes, whose presence does not indicate a transcript.
const SPEECH_CLASSES: &[&str] = &[
    "speech",
    "sounding",
    "sound",
    "voice",
    "voiced",
    "unvoiced",
    "talk",
    "talking",
    "speaking",
    "speaker",
    "male",
    "female",
    "child",
    "adult",
    "overlap",
    "utterance",
    "phone",
    "vowel",
    "approximant",
    "nasal",
    "fricative",
    "closure",
    "release",
    "stop",
    "other",
    "unknown",
];

/// With this many distinct words, a tier of any name is a transcript.
const MIN_TRANSCRIPT_VOCABULARY: usize = 8;
/// A repeated word that makes up more than this fraction of a transcript may be its label for pauses.
const MAX_WORD_FRACTION: f64 = 0.1;
/// A gap between labels above this duration in seconds is an unlabeled pause, not a rounding error.
const MAX_ROUNDING_GAP: f64 = 0.011;

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Pause,
    /// One of `PAUSE_WORDS`, without brackets.
    PauseWord,
    /// Empty, or what R, pandas or Praat export for an empty text.
    Missing,
    Other,
}

/// Removes Kaldi's word position (`sil_S`), and numbers after the text (`silence 2`, `sil -53.2`).
fn remove_suffixes(text: &str) -> &str {
    let mut text = ["_B", "_E", "_I", "_S"].iter().find_map(|suffix| text.strip_suffix(suffix)).unwrap_or(text);
    while let Some((rest, _)) = text.rsplit_once(' ').filter(|(_, last)| parse_number(last).is_some()) {
        text = rest.trim_end();
    }
    text
}

fn categorize(text: &str) -> Category {
    if matches!(text, "" | "NA" | "NaN" | "<NA>" | "?") {
        return Category::Missing;
    }
    let text = remove_suffixes(text);
    let is_timed_pause = text.strip_prefix('(').and_then(|text| parse_number(text.strip_suffix(')')?)).is_some();
    if is_timed_pause || SYMBOLS.iter().any(|symbol| text.eq_ignore_ascii_case(symbol)) {
        return Category::Pause;
    }
    let name = normalize_name(text);
    let is_bracketed = text.starts_with(['<', '[', '{', '(', '+', '!', '*', '_', '#']);
    if MARKERS.contains(&name.as_str()) {
        Category::Pause
    } else if PAUSE_WORDS.contains(&name.as_str()) {
        if is_bracketed { Category::Pause } else { Category::PauseWord }
    } else {
        Category::Other
    }
}

/// Returns whether the text marks a pause in some context.
pub fn is_possible_pause(text: &str) -> bool {
    matches!(categorize(text), Category::Pause | Category::PauseWord)
}

/// The properties of a tier that determine the meaning of its ambiguous labels.
struct TierContext<'a> {
    name: &'a str,
    labels: &'a [Label],
    categories: HashMap<&'a str, Category>,
    /// Whether the labels leave gaps, so that pauses need no label.
    has_gaps: bool,
    starts_at_zero: bool,
    /// Whether the reader marked pauses, as it does for a TextGrid's empty intervals.
    has_marked_pauses: bool,
    starts_or_ends_with_question_mark: bool,
}

impl<'a> TierContext<'a> {
    fn new(name: &'a str, labels: &'a [Label]) -> Self {
        let mut categories = HashMap::new();
        let mut has_gaps = false;
        let mut latest_end = labels.first().map_or(0.0, |label| label.start);
        for label in labels {
            categories.entry(label.text.as_str()).or_insert_with(|| categorize(&label.text));
            has_gaps |= label.start > latest_end + MAX_ROUNDING_GAP;
            latest_end = latest_end.max(label.end);
        }
        Self {
            name,
            labels,
            categories,
            has_gaps,
            starts_at_zero: labels.first().is_some_and(|label| label.start <= MAX_ROUNDING_GAP),
            has_marked_pauses: labels.iter().any(|label| label.is_pause),
            starts_or_ends_with_question_mark: labels
                .first()
                .into_iter()
                .chain(labels.last())
                .any(|label| label.text == "?"),
        }
    }

    fn list_texts(&self, category: Category) -> impl Iterator<Item = &'a str> {
        self.categories.iter().filter(move |(_, actual)| **actual == category).map(|(text, _)| *text)
    }

    fn contains(&self, category: Category) -> bool {
        self.list_texts(category).next().is_some()
    }

    /// An Audacity label without text is speech. In a table that covers the recording and names its speech, such a row
    /// is an exported empty interval. `?` is also SAMPA's glottal stop.
    fn is_missing_text_pause(&self, text: &str) -> bool {
        let covers_recording = self.starts_at_zero && !self.has_gaps;
        let is_exported_tier = covers_recording && !self.has_marked_pauses && self.contains(Category::Other);
        let is_praat_export = self.starts_or_ends_with_question_mark && !self.contains(Category::Pause);
        is_exported_tier && (text != "?" || is_praat_export)
    }

    /// Returns whether `text` is the negative class of a tier of binary decisions. With gaps, 0 and 1 may be speakers.
    fn is_negative_decision(&self, text: &str) -> bool {
        let is_bit = |text: &str| matches!(parse_number(text), Some(0.0 | 1.0));
        let is_boolean = |text: &str| text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
        if text.eq_ignore_ascii_case("false") {
            return !is_word_tier(self.name) && self.categories.keys().copied().all(is_boolean);
        }
        let is_decision_tier = is_phone_or_class_tier(self.name) || (!self.has_gaps && self.categories.len() > 1);
        parse_number(text) == Some(0.0) && is_decision_tier && self.categories.keys().copied().all(is_bit)
    }

    fn is_too_frequent_for_a_word(&self, text: &str) -> bool {
        let count = self.labels.iter().filter(|label| label.text == text).count();
        count > 1 && count as f64 > MAX_WORD_FRACTION * self.labels.len() as f64 && self.contains(Category::Other)
    }

    /// Returns whether `text`, one of `PAUSE_WORDS`, is a spoken word, or `None` if the tier does not show that.
    fn is_spoken_word(&self, text: &str) -> Option<bool> {
        let has_other_pauses = self.has_gaps
            || self.has_marked_pauses
            || self.contains(Category::Pause)
            || self.contains(Category::Missing);
        let is_upper_case = |text: &str| !text.contains(char::is_lowercase);
        let is_emphasized = is_upper_case(text) && !self.list_texts(Category::Other).all(is_upper_case);
        if is_phone_or_class_tier(self.name) || is_emphasized {
            return Some(false);
        }
        let is_word = |text: &str| {
            let is_alphabetic = text.chars().all(|character| character.is_alphabetic() || character == '\'');
            is_alphabetic && text.chars().count() > 3 && !SPEECH_CLASSES.contains(&text.to_lowercase().as_str())
        };
        let word_count = self.list_texts(Category::Other).filter(|text| is_word(text)).count();
        let phrase_count = self.list_texts(Category::Other).filter(|text| text.contains(' ')).count();
        if !has_other_pauses {
            // A tier that covers the recording needs a label for its pauses, but a single sentence may have none.
            let is_usual_pause_label =
                matches!(normalize_name(remove_suffixes(text)).as_str(), "silence" | "silent" | "pause");
            return Some(is_word_tier(self.name) && !is_usual_pause_label);
        }
        if !is_word_tier(self.name) && word_count <= phrase_count {
            Some(false)
        } else if self.is_too_frequent_for_a_word(text) {
            // A recording usually starts with a pause.
            (self.starts_at_zero && self.labels[0].text == text).then_some(false)
        } else if is_word_tier(self.name) {
            Some(true)
        } else {
            (word_count >= MIN_TRANSCRIPT_VOCABULARY).then_some(true)
        }
    }

    fn is_pause(&self, text: &str, kind: TierKind) -> Result<bool, ReadError> {
        match self.categories[text] {
            Category::Pause => Ok(true),
            Category::Missing => Ok(self.is_missing_text_pause(text)),
            Category::Other => Ok(self.is_negative_decision(text)),
            Category::PauseWord if kind == TierKind::Phones => Ok(true),
            Category::PauseWord => self.is_spoken_word(text).map(|is_spoken| !is_spoken).ok_or_else(|| {
                ReadError::File(format!(
                    "the label {text:?} is ambiguous: it can be a pause or a spoken word; \
                     list the labels of pauses with --pause-labels"
                ))
            }),
        }
    }
}

fn find_pause_texts(labels: &[Label], tier_name: &str, options: &SelectOptions) -> Result<HashSet<String>, ReadError> {
    let context = TierContext::new(tier_name, labels);
    let mut texts: Vec<_> = context.categories.keys().copied().collect();
    texts.sort_unstable();
    let mut pause_texts = HashSet::new();
    for text in texts {
        let is_pause = match options.pause_labels {
            Some(_) if text.is_empty() => context.is_missing_text_pause(text),
            Some(pause_labels) => pause_labels.iter().any(|pause| pause.trim().to_lowercase() == text.to_lowercase()),
            None => context.is_pause(text, options.kind)?,
        };
        if is_pause {
            pause_texts.insert(text.to_owned());
        }
    }
    Ok(pause_texts)
}

/// Sets `is_pause` on the labels of one tier, which are sorted by start.
pub fn mark_pauses(labels: &mut [Label], tier_name: &str, options: &SelectOptions) -> Result<(), ReadError> {
    let pause_texts = find_pause_texts(labels, tier_name, options)?;
    for label in labels {
        label.is_pause |= pause_texts.contains(&label.text);
        if label.is_pause && label.text.is_empty() {
            label.text = "sil".into();
        }
    }
    Ok(())
}
