//! The articulatory features of phones in TIMIT's symbols, ARPAbet and the IPA.

mod ipa;

use speechseg_formats::{Label, ReadError, parse_table};
use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::LazyLock;

/// Tables I and II of Scharenborg, Wan and Ernestus (2010), in TIMIT's symbols. A closure has the features of its
/// stop. The glottal stop, which they do not list, is a voiceless stop without a place.
const TIMIT_TABLE: &str = include_str!("../../data/timit_features.txt");

static BUILT_IN_TABLE: LazyLock<FeatureTable> = LazyLock::new(|| {
    let mut rows = TIMIT_TABLE.lines().map(|line| line.split(' ').map(String::from).collect::<Vec<_>>());
    let names = rows.next().expect("the table has a header").split_off(1);
    let mut phones = HashMap::new();
    for row in rows {
        phones.extend(row[0].split(',').map(|phone| (phone.to_owned(), row[1..].to_vec())));
    }
    FeatureTable { names, phones, is_built_in: true }
});

/// The symbols that a reference uses. Some, such as `y` and `q`, have different meanings in the two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alphabet {
    /// TIMIT's symbols or ARPAbet, in any letter case and with stress digits.
    Timit,
    /// The International Phonetic Alphabet, with diacritics.
    Ipa,
}

/// Returns the number of labels that only the IPA has, minus the number that only TIMIT has.
fn count_ipa_evidence(labels: &[Label]) -> i64 {
    let weigh_label = |label: &Label| {
        let is_single_letter = label.text.len() == 1 && !label.text.contains(char::is_uppercase);
        match BUILT_IN_TABLE.find_row(&label.text) {
            Some(_) => -i64::from(!is_single_letter),
            None => i64::from(ipa::describe_phone(&label.text).is_some()),
        }
    };
    labels.iter().filter(|label| !label.is_pause).map(weigh_label).sum()
}

impl Alphabet {
    /// Detects each file's alphabet. A file whose symbols are valid in both gets that of the majority.
    pub fn detect(files: &[&[Label]]) -> Vec<Self> {
        let evidence: Vec<_> = files.iter().map(|labels| count_ipa_evidence(labels)).collect();
        let majority = if evidence.iter().sum::<i64>() > 0 { Self::Ipa } else { Self::Timit };
        let select_alphabet = |count: i64| match count.cmp(&0) {
            Ordering::Less => Self::Timit,
            Ordering::Equal => majority,
            Ordering::Greater => Self::Ipa,
        };
        evidence.into_iter().map(select_alphabet).collect()
    }
}

/// A value of each feature for each phone.
pub struct FeatureTable {
    names: Vec<String>,
    phones: HashMap<String, Vec<String>>,
    /// Whether IPA symbols are described by `ipa`, rather than looked up in `phones`.
    is_built_in: bool,
}

impl FeatureTable {
    /// Manner, place, voice, height, backness, roundness and staticity, for both alphabets.
    pub fn built_in() -> &'static Self {
        &BUILT_IN_TABLE
    }

    /// Parses a table with a column named `phone`, and one column for each feature.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let mut rows = parse_table(text, "phone")?.into_iter();
        let names = rows.next().expect("a table has a header")[1..].iter().map(|name| name.to_lowercase()).collect();
        let phones = rows.map(|row| (ipa::normalize_symbol(&row[0]), row[1..].to_vec())).collect();
        Ok(Self { names, phones, is_built_in: false })
    }

    /// The names of the features.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Letter case and ARPAbet's stress digits matter only if the table has them.
    fn find_row(&self, phone: &str) -> Option<&Vec<String>> {
        let find_unstressed = || self.phones.get(phone.to_lowercase().trim_end_matches(['0', '1', '2']));
        self.phones.get(phone).or_else(find_unstressed)
    }

    /// Returns a phone's value of each feature. For a phone that the table lacks, each is `unknown`.
    pub fn get_values(&self, label: &Label, alphabet: Alphabet) -> Vec<&str> {
        let unknown = || vec!["unknown"; self.names.len()];
        let row = match (self.is_built_in, alphabet) {
            (true, _) if label.is_pause => self.find_row("sil"),
            (true, Alphabet::Ipa) => return ipa::describe_phone(&label.text).map_or_else(unknown, Vec::from),
            (true, Alphabet::Timit) => self.find_row(&label.text),
            (false, _) => self
                .find_row(&ipa::normalize_symbol(&label.text))
                .or_else(|| self.find_row(&ipa::remove_diacritics(&label.text))),
        };
        row.map_or_else(unknown, |values| values.iter().map(String::as_str).collect())
    }

    /// Returns a phone's manner or, in a table without that feature, the value of its first feature.
    pub fn get_manner(&self, label: &Label, alphabet: Alphabet) -> &str {
        self.get_values(label, alphabet)[self.names.iter().position(|name| name == "manner").unwrap_or(0)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phones::create_segments;

    #[test]
    fn ambiguous_file_gets_the_alphabet_of_the_majority() {
        let [ambiguous, ipa, arpabet] = ["sil s y sil", "ʃ aː ɲ o", "Y EH1 S"].map(create_segments);
        assert_eq!(Alphabet::detect(&[&ambiguous, &ipa, &arpabet]), [Alphabet::Ipa, Alphabet::Ipa, Alphabet::Timit]);
        assert_eq!(Alphabet::detect(&[&ambiguous, &arpabet]), [Alphabet::Timit; 2]);
    }

    #[test]
    fn custom_table_falls_back_to_the_base_symbol() {
        let table = FeatureTable::parse("phone,kind\na,oral\n\u{e3},nasalized\n").unwrap();
        let labels = create_segments("aː a\u{303} o");
        let actual: Vec<_> = labels.iter().map(|label| table.get_manner(label, Alphabet::Ipa)).collect();
        assert_eq!(actual, ["oral", "nasalized", "unknown"]);
    }
}
