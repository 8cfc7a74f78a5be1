//! Finds syllable nuclei in the sequence of classified intervals.

use super::PhoneClass;
use std::ops::Range;
use std::time::Duration;

/// A shorter vowel is a transition between two consonants.
const MIN_NUCLEUS_DURATION: Duration = Duration::from_millis(25);
/// Two adjacent vowel intervals are two nuclei if both last this long, and one diphthong otherwise.
const MIN_HIATUS_VOWEL_DURATION: Duration = Duration::from_millis(50);

/// Collects the syllable nuclei of a recording. A nucleus is the midpoint of a vowel.
#[derive(Clone, Debug, Default)]
pub struct NucleusDetector {
    /// The start of the current interval, if it is a vowel.
    vowel_start: Option<Duration>,
    /// The latest vowel, which the next interval may extend.
    pending_vowel: Option<Range<Duration>>,
    nuclei: Vec<Duration>,
}

impl NucleusDetector {
    /// Ends the current interval at `start`, and starts one of `class`.
    pub fn start_interval(&mut self, start: Duration, class: PhoneClass) {
        if let Some(vowel_start) = self.vowel_start {
            self.add_vowel(vowel_start..start.max(vowel_start));
        }
        self.vowel_start = (class == PhoneClass::Vowel).then_some(start);
    }

    /// Ends the last interval at `end`, and returns the times of all nuclei.
    pub fn finish(mut self, end: Duration) -> Vec<Duration> {
        self.start_interval(end, PhoneClass::Pause);
        self.emit_pending_vowel();
        self.nuclei
    }

    fn add_vowel(&mut self, vowel: Range<Duration>) {
        let is_short = |span: &Range<Duration>| span.end - span.start < MIN_HIATUS_VOWEL_DURATION;
        match &mut self.pending_vowel {
            Some(previous) if previous.end == vowel.start && (is_short(previous) || is_short(&vowel)) => {
                previous.end = vowel.end;
            }
            _ => {
                self.emit_pending_vowel();
                self.pending_vowel = Some(vowel);
            }
        }
    }

    fn emit_pending_vowel(&mut self) {
        if let Some(vowel) = self.pending_vowel.take()
            && vowel.end - vowel.start >= MIN_NUCLEUS_DURATION
        {
            self.nuclei.push((vowel.start + vowel.end) / 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use PhoneClass::{Fricative, Nasal, Vowel};

    fn find_nuclei(interval_starts_ms: &[(u64, PhoneClass)], end_ms: u64) -> Vec<u128> {
        let mut detector = NucleusDetector::default();
        for &(start, class) in interval_starts_ms {
            detector.start_interval(Duration::from_millis(start), class);
        }
        detector.finish(Duration::from_millis(end_ms)).iter().map(Duration::as_millis).collect()
    }

    #[test]
    fn each_vowel_has_a_nucleus_at_its_midpoint() {
        assert_eq!(find_nuclei(&[(0, Vowel), (100, Nasal), (160, Vowel)], 200), [50, 180]);
    }

    #[test]
    fn adjacent_vowels_are_two_nuclei_only_if_both_are_long() {
        assert_eq!(find_nuclei(&[(0, Vowel), (100, Vowel)], 140), [70]);
        assert_eq!(find_nuclei(&[(0, Vowel), (100, Vowel)], 200), [50, 150]);
    }

    #[test]
    fn transition_between_consonants_is_not_a_nucleus() {
        assert_eq!(find_nuclei(&[(0, Fricative), (100, Vowel), (115, Nasal)], 200), []);
    }
}
