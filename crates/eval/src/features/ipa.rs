//! Describes IPA symbols in the features of the TIMIT table.
//!
//! The base symbols' distinctive features are PanPhon's (Mortensen et al., COLING 2016; `ipa_bases.csv` of version
//! 0.22.2, © 2015 Carnegie Mellon University, MIT license). The constants below add distinctions of the IPA chart
//! that those features do not make.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;

const PANPHON_TABLE: &str = include_str!("../../data/panphon_ipa_bases.csv");

const CENTRAL_VOWELS: &str = "ɨʉɘɵəɜɞɐ";
const PLACE_OVERRIDES: [(&str, &str); 5] =
    [("ɱʋ", "labiodental"), ("ɰʟxɣ", "velar"), ("ɥ", "palatal"), ("ɮɹ", "alveolar"), ("ʘ", "bilabial")];
/// Common typed forms and ligatures, with the table's spelling.
const SPELLINGS: [(char, &str); 9] = [
    ('g', "ɡ"),
    ('ʧ', "tʃ"),
    ('ʤ', "dʒ"),
    ('ʦ', "ts"),
    ('ʣ', "dz"),
    ('ʨ', "tɕ"),
    ('ʥ', "dʑ"),
    ('ɚ', "ə˞"),
    ('ɝ', "ɜ˞"),
];
/// A triphthong has the most base letters in one phone.
const MAX_LETTER_COUNT: usize = 3;

const CEDILLA: char = '\u{327}';
const VOICELESS: [char; 2] = ['\u{325}', '\u{30a}'];
const VOICED: char = '\u{32c}';
const DENTAL: char = '\u{32a}';
const RETRACTED: char = '\u{320}';
const CENTRALIZED: char = '\u{308}';
const NON_SYLLABIC: char = '\u{32f}';
const RHOTIC: char = '˞';

/// The features whose value is `+`.
type FeatureSet = HashSet<&'static str>;

/// The features of each base symbol without tie bars.
static BASE_SYMBOLS: LazyLock<HashMap<String, FeatureSet>> = LazyLock::new(|| {
    let mut rows = PANPHON_TABLE.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().expect("the table has a header");
    let mut symbols = HashMap::new();
    for row in rows.filter(|row| !row[0].contains(DENTAL)) {
        let features = header.iter().zip(&row).filter(|(_, value)| **value == "+").map(|(name, _)| *name).collect();
        symbols.insert(remove_diacritics(row[0]), features);
    }
    // The tone letters have become empty.
    symbols.remove("");
    symbols
});

/// Combining marks, modifier letters, and the ASCII characters that are typed for ejectives, length and tone. The
/// cedilla is part of the letter `ç`.
fn is_diacritic(character: char) -> bool {
    let is_modifier = matches!(character, '\u{2b0}'..='\u{36f}' | '\u{1d2c}'..='\u{1d6a}' | '\u{1d9b}'..='\u{1dff}');
    (is_modifier && character != CEDILLA) || character.is_numeric() || "ⁿ'’:.‿↗↘".contains(character)
}

/// Returns the canonical decomposition, in which each diacritic is a separate character.
pub fn normalize_symbol(symbol: &str) -> String {
    symbol.nfd().collect()
}

pub fn remove_diacritics(symbol: &str) -> String {
    symbol.nfd().filter(|&character| !is_diacritic(character)).collect()
}

/// Returns the base symbol that determines a phone's features, and whether the phone is a sequence of several. That is
/// the vowel of a diphthong, or the last consonant of a prenasalized or doubly articulated one.
fn find_base_symbol(letters: &str) -> Option<(&'static str, bool)> {
    let find_symbol = |letters: &str| BASE_SYMBOLS.get_key_value(letters).map(|(symbol, _)| symbol.as_str());
    if let Some(symbol) = find_symbol(letters) {
        return Some((symbol, false));
    }
    let symbols = letters.split_inclusive(|_| true).map(find_symbol).collect::<Option<Vec<_>>>()?;
    let vowel = symbols.iter().find(|symbol| BASE_SYMBOLS[**symbol].contains("syl"));
    let affricate = symbols.first().and_then(|first| find_symbol(&letters[first.len()..]));
    let base = vowel.copied().or(affricate).or(symbols.last().copied())?;
    (symbols.len() <= MAX_LETTER_COUNT).then_some((base, true))
}

fn derive_consonant_manner(features: &FeatureSet) -> &'static str {
    let has = |name| features.contains(name);
    let is_glottal_fricative = has("cons") && has("cont") && derive_place(features) == "glottal";
    if has("nas") {
        "nasal"
    } else if !has("cont") && !has("delrel") {
        "stop"
    } else if !has("son") || is_glottal_fricative {
        "fricative"
    } else {
        "approximant"
    }
}

fn derive_place(features: &FeatureSet) -> &'static str {
    let has = |name| features.contains(name);
    if has("lab") {
        return match (has("hi"), has("strid")) {
            (true, _) => "labiovelar",
            (false, true) => "labiodental",
            (false, false) => "bilabial",
        };
    }
    if has("cor") {
        return match (has("ant"), has("distr"), has("hi")) {
            (true, true, _) => "dental",
            (true, false, _) => "alveolar",
            (false, true, true) => "palatal",
            (false, true, false) => "postalveolar",
            (false, false, _) => "retroflex",
        };
    }
    match (has("hi"), has("back"), has("lo")) {
        (true, false, _) => "palatal",
        (true, true, _) => "velar",
        (false, true, false) => "uvular",
        (false, true, true) => "pharyngeal",
        (false, false, _) => "glottal",
    }
}

/// A base symbol with the diacritics that were attached to it.
struct Phone {
    base: &'static str,
    features: &'static FeatureSet,
    /// The complete symbol, decomposed.
    symbol: String,
    is_sequence: bool,
}

impl Phone {
    fn voice(&self) -> &'static str {
        let is_voiced = self.features.contains("voi") && !self.symbol.contains(VOICELESS);
        if is_voiced || self.symbol.contains(VOICED) { "voiced" } else { "voiceless" }
    }

    fn describe_vowel(&self) -> [&'static str; 7] {
        let has = |name| self.features.contains(name);
        // TIMIT's table has a manner of its own for the rhotic vowel.
        let manner = if self.symbol.contains(RHOTIC) { "retroflex" } else { "vowel" };
        let height = match (has("hi"), has("lo")) {
            (true, _) => "high",
            (false, true) => "low",
            (false, false) => "mid",
        };
        let backness = match (CENTRAL_VOWELS.contains(self.base) || self.symbol.contains(CENTRALIZED), has("back")) {
            (true, _) => "central",
            (false, true) => "back",
            (false, false) => "front",
        };
        let roundness = if has("round") { "round" } else { "unround" };
        [manner, "nil", self.voice(), height, backness, roundness, if self.is_sequence { "dynamic" } else { "static" }]
    }

    fn describe_consonant(&self) -> [&'static str; 7] {
        let manner = derive_consonant_manner(self.features);
        let overridden_place =
            PLACE_OVERRIDES.iter().find(|(letters, _)| self.base.ends_with(|letter| letters.contains(letter)));
        let place = match overridden_place.map_or_else(|| derive_place(self.features), |(_, place)| place) {
            "alveolar" if self.symbol.contains(DENTAL) => "dental",
            "alveolar" if self.symbol.contains(RETRACTED) => "postalveolar",
            place => place,
        };
        let is_static = manner == "nasal" || (manner == "fricative" && self.features.contains("cont"));
        [manner, place, self.voice(), "nil", "nil", "nil", if is_static { "static" } else { "dynamic" }]
    }
}

/// Returns a phone's manner, place, voice, height, backness, roundness and staticity, or `None` if `symbol` is not IPA.
pub fn describe_phone(symbol: &str) -> Option<[&'static str; 7]> {
    let symbol =
        SPELLINGS.iter().fold(normalize_symbol(symbol), |symbol, &(typed, spelling)| symbol.replace(typed, spelling));
    let (base, is_sequence) = find_base_symbol(&remove_diacritics(&symbol))?;
    let is_glide = symbol.contains(NON_SYLLABIC) && !is_sequence;
    let phone = Phone { base, features: &BASE_SYMBOLS[base], symbol, is_sequence };
    Some(if phone.features.contains("syl") && !is_glide { phone.describe_vowel() } else { phone.describe_consonant() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_with_diacritics_are_described() {
        for (symbol, expected) in [
            ("ˈõː", "vowel nil voiced mid back round static"),
            ("aɪ̯", "vowel nil voiced low front unround dynamic"),
            ("ɨ̥˥˩", "vowel nil voiceless high central unround static"),
            ("t̪ʰ", "stop dental voiceless nil nil nil dynamic"),
            ("ᵑgʷ", "stop velar voiced nil nil nil dynamic"),
            ("q'", "stop uvular voiceless nil nil nil dynamic"),
            ("ʔ", "stop glottal voiceless nil nil nil dynamic"),
            ("t͡ʃ", "fricative postalveolar voiceless nil nil nil dynamic"),
            ("ndʒ", "fricative postalveolar voiced nil nil nil dynamic"),
            ("ç", "fricative palatal voiceless nil nil nil static"),
            ("ɦ", "fricative glottal voiced nil nil nil static"),
            ("ŋ͡m", "nasal bilabial voiced nil nil nil static"),
            ("l̥", "approximant alveolar voiceless nil nil nil dynamic"),
            ("ʋ", "approximant labiodental voiced nil nil nil dynamic"),
            ("i̯", "approximant palatal voiced nil nil nil dynamic"),
        ] {
            assert_eq!(describe_phone(symbol).map(|values| values.join(" ")).as_deref(), Some(expected), "{symbol}");
        }
    }

    #[test]
    fn other_text_is_not_ipa() {
        for text in ["", "ː", "phone", "t_S", "@"] {
            assert_eq!(describe_phone(text), None, "{text}");
        }
    }
}
