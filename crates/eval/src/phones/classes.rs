//! Compares the class of the result at the middle of each reference phone with that phone's class.

use crate::divide_counts;
use crate::features::{Alphabet, FeatureTable};
use speechseg_formats::Label;
use std::collections::BTreeMap;
use strum::{EnumString, IntoStaticStr, VariantArray};

/// A broad phone class, as `phonesegmenter` labels its intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum PhoneClass {
    /// Includes diphthongs and rhotic vowels.
    Vowel,
    /// Includes laterals, trills and taps.
    Approximant,
    /// A nasal consonant.
    Nasal,
    /// Includes affricates.
    Fricative,
    /// The closure of a stop.
    Closure,
    /// The burst and aspiration of a stop.
    Release,
    /// A closure and its release as one interval.
    Stop,
    /// No speech.
    Pause,
}

impl PhoneClass {
    fn merge_stop(self) -> Self {
        if matches!(self, Self::Closure | Self::Release) { Self::Stop } else { self }
    }
}

/// Returns the class of `result` at the middle of each of `segments`, or `None` if `result` has no class labels.
pub fn sample_result_classes(segments: &[Label], result: &[Label]) -> Option<Vec<PhoneClass>> {
    let phones: Vec<_> = result.iter().filter(|label| !label.is_pause).collect();
    let classes = phones.iter().map(|label| label.text.parse().ok()).collect::<Option<Vec<PhoneClass>>>()?;
    let find_class = |segment: &Label| {
        let middle = segment.start.midpoint(segment.end);
        let index = phones.partition_point(|phone| phone.start <= middle).checked_sub(1);
        index.filter(|&index| middle < phones[index].end).map_or(PhoneClass::Pause, |index| classes[index])
    };
    (!classes.is_empty()).then(|| segments.iter().map(find_class).collect())
}

fn is_timit_closure(label: &Label) -> bool {
    label.text.len() == 3 && label.text.to_ascii_lowercase().ends_with("cl")
}

/// Returns `None` for a pause or an unknown symbol.
fn classify_reference(label: &Label, alphabet: Alphabet, has_closures: bool) -> Option<PhoneClass> {
    if label.is_pause {
        return None;
    }
    if let Ok(class) = label.text.parse() {
        return Some(class);
    }
    let is_symbol = |symbol| alphabet == Alphabet::Timit && label.text.eq_ignore_ascii_case(symbol);
    Some(match FeatureTable::built_in().get_manner(label, alphabet) {
        "retroflex" if is_symbol("r") => PhoneClass::Approximant,
        "vowel" | "retroflex" => PhoneClass::Vowel,
        "approximant" => PhoneClass::Approximant,
        "nasal" => PhoneClass::Nasal,
        "fricative" => PhoneClass::Fricative,
        "stop" if is_timit_closure(label) => PhoneClass::Closure,
        // TIMIT does not split its flap and its glottal stop.
        "stop" if has_closures && !is_symbol("dx") && !is_symbol("q") => PhoneClass::Release,
        "stop" => PhoneClass::Stop,
        _ => return None,
    })
}

/// The numbers of reference phones by their class and the result's.
#[derive(Debug, Default)]
pub struct ConfusionMatrix {
    counts: BTreeMap<(PhoneClass, PhoneClass), u64>,
}

impl ConfusionMatrix {
    /// Adds one recording. If either side has `stop` for a phone, `closure` and `release` count as `stop` too.
    pub fn add_recording(&mut self, segments: &[Label], alphabet: Alphabet, result_classes: &[PhoneClass]) {
        let has_closures = segments.iter().any(is_timit_closure);
        for (segment, &actual) in segments.iter().zip(result_classes) {
            let Some(expected) = classify_reference(segment, alphabet, has_closures) else { continue };
            let is_unsplit = expected == PhoneClass::Stop || actual == PhoneClass::Stop;
            let key = if is_unsplit { (expected.merge_stop(), actual.merge_stop()) } else { (expected, actual) };
            *self.counts.entry(key).or_default() += 1;
        }
    }

    /// The number of phones of class `expected` whose result is `actual`.
    pub fn get_count(&self, expected: PhoneClass, actual: PhoneClass) -> u64 {
        self.counts.get(&(expected, actual)).copied().unwrap_or(0)
    }

    /// The classes that occur in the reference or in the result.
    pub fn list_classes(&self) -> Vec<PhoneClass> {
        let occurs =
            |class: &PhoneClass| self.counts.keys().any(|(expected, actual)| class == expected || class == actual);
        PhoneClass::VARIANTS.iter().copied().filter(occurs).collect()
    }

    /// The fraction of phones whose class is correct.
    pub fn compute_accuracy(&self) -> Option<f64> {
        let correct_count = PhoneClass::VARIANTS.iter().map(|&class| self.get_count(class, class)).sum();
        divide_counts(correct_count, self.counts.values().sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::phones::create_segments;

    fn compare_classes(reference: &str, alphabet: Alphabet, result: &str) -> ConfusionMatrix {
        let segments = create_segments(reference);
        let mut matrix = ConfusionMatrix::default();
        matrix.add_recording(&segments, alphabet, &sample_result_classes(&segments, &create_segments(result)).unwrap());
        matrix
    }

    #[test]
    fn timit_phones_are_compared_by_class() {
        let result = "vowel closure release approximant vowel closure fricative sil";
        let matrix = compare_classes("h# tcl t r er dx m s", Alphabet::Timit, result);
        assert_eq!(matrix.compute_accuracy(), Some(5.0 / 7.0));
        assert_eq!(matrix.get_count(PhoneClass::Nasal, PhoneClass::Fricative), 1);
        assert_eq!(matrix.get_count(PhoneClass::Fricative, PhoneClass::Pause), 1);
    }

    #[test]
    fn unsplit_stop_matches_either_part() {
        assert_eq!(compare_classes("kʰ y t͡ʃ", Alphabet::Ipa, "release vowel fricative").compute_accuracy(), Some(1.0));
        assert_eq!(compare_classes("kcl k", Alphabet::Timit, "stop stop").compute_accuracy(), Some(1.0));
    }

    #[test]
    fn unlabeled_result_has_no_classes() {
        assert_eq!(sample_result_classes(&create_segments("s"), &create_segments("phone")), None);
    }
}
