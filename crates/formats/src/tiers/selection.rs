//! Selects the tiers to read.

use super::pauses::is_possible_pause;
use super::{SelectOptions, Tier, TierKind};
use crate::ReadError;
use crate::text::{clean_name, normalize_name};

// Each list is in order of preference.
const SPEECH_TIER_NAMES: [&str; 5] = ["speech", "vad", "silences", "utterances", "utterance"];
const WORD_TIER_NAMES: [&str; 7] = ["words", "word", "ort-mau", "ort", "wrd", "tokens", "tokensalign"];
const PHONE_TIER_NAMES: [&str; 10] =
    ["phones", "phone", "phonemes", "phoneme", "segments", "segment", "phn", "mau", "phonetic", "phonalign"];
/// Followed by a number or a letter, these name the tier of one speaker.
const SPEAKER_PREFIXES: [&str; 5] = ["channel", "speaker", "spkr", "spk", "participant"];

/// Splits the name of one speaker's tier, as the Montreal Forced Aligner (`A - words`) and ELAN (`words@A`) form it.
fn has_type(name: &str, tier_type: &str) -> bool {
    let parts = name.split(" - ").flat_map(|part| part.split('@'));
    parts.map(str::trim).any(|part| part.eq_ignore_ascii_case(tier_type))
}

/// Returns whether `name` is `tier_type` with a prefix or a suffix, as in `A_words` or `words 2`.
fn has_affix(name: &str, tier_type: &str) -> bool {
    let separators = [' ', '_', '-', '.', ':'];
    let first = name.split(separators).next().unwrap_or_default();
    let last = name.rsplit(separators).next().unwrap_or_default();
    !is_possible_pause(name) && (first.eq_ignore_ascii_case(tier_type) || last.eq_ignore_ascii_case(tier_type))
}

fn is_speaker_name(name: &str) -> bool {
    let name = normalize_name(name);
    let suffix = SPEAKER_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
    suffix.is_some_and(|suffix| (suffix.len() == 1 && suffix != "s") || suffix.parse::<u32>().is_ok())
}

pub fn is_word_tier(name: &str) -> bool {
    WORD_TIER_NAMES.iter().any(|known| has_type(name, known) || has_affix(name, known))
}

/// Returns whether the name states that the labels are phones or classes, and so not words.
pub fn is_phone_or_class_tier(name: &str) -> bool {
    let is_phone_tier = PHONE_TIER_NAMES.iter().any(|known| !known.starts_with("segment") && has_type(name, known));
    is_phone_tier || SPEECH_TIER_NAMES[..3].iter().any(|known| has_type(name, known))
}

pub fn is_known_tier_name(name: &str) -> bool {
    WORD_TIER_NAMES.iter().chain(&PHONE_TIER_NAMES).any(|known| name.eq_ignore_ascii_case(known))
}

fn is_point_tier(tier: &Tier) -> bool {
    !tier.labels.is_empty() && tier.labels.iter().all(|label| label.start == label.end)
}

fn format_tiers(tiers: &[Tier]) -> String {
    let names: Vec<_> =
        tiers.iter().zip(1..).take(30).map(|(tier, number)| format!("{number} {:?}", tier.name)).collect();
    names.join(", ")
}

fn check_distinct_names(selected: &[&Tier], tiers: &[Tier]) -> Result<(), ReadError> {
    for (index, tier) in selected.iter().enumerate() {
        if selected[..index].iter().any(|other| other.name.eq_ignore_ascii_case(&tier.name)) {
            return Err(ReadError::File(format!(
                "several tiers are named {:?}; select one by its number with --tier: {}",
                tier.name,
                format_tiers(tiers)
            )));
        }
    }
    Ok(())
}

/// Finds a tier by its name or, if none has that name, by its number.
fn find_tier<'a>(tiers: &'a [Tier], key: &str) -> Result<Option<&'a Tier>, ReadError> {
    let key = clean_name(key);
    let mut named: Vec<_> = tiers.iter().filter(|tier| tier.name == key).collect();
    if named.is_empty() {
        named.extend(tiers.iter().filter(|tier| tier.name.to_lowercase() == key.to_lowercase()));
    }
    check_distinct_names(&named, tiers)?;
    let by_number = || tiers.get(key.parse::<usize>().ok()?.checked_sub(1)?);
    Ok(named.first().copied().or_else(by_number))
}

fn find_requested_tiers<'a>(tiers: &'a [Tier], request: &str) -> Result<Vec<&'a Tier>, ReadError> {
    if let Some(tier) = find_tier(tiers, request)? {
        return Ok(vec![tier]);
    }
    let create_error = || ReadError::File(format!("--tier is {request:?}, but the tiers are {}", format_tiers(tiers)));
    request.split(',').map(|key| find_tier(tiers, key)?.ok_or_else(create_error)).collect()
}

/// Returns the tiers of the most preferred type, one for each speaker.
fn find_default_tiers(tiers: &[Tier], kind: TierKind, requires_named_tiers: bool) -> Vec<&Tier> {
    let usable: Vec<_> = tiers.iter().filter(|tier| kind == TierKind::Phones || !is_point_tier(tier)).collect();
    let filter_by_name = |predicate: &dyn Fn(&str) -> bool| -> Vec<&Tier> {
        usable.iter().copied().filter(|tier| predicate(&tier.name)).collect()
    };
    let tier_types = match kind {
        TierKind::Phones => PHONE_TIER_NAMES.to_vec(),
        TierKind::Speech if requires_named_tiers => [&SPEECH_TIER_NAMES[..], &WORD_TIER_NAMES, &["segments"]].concat(),
        TierKind::Speech => [&SPEECH_TIER_NAMES[..], &WORD_TIER_NAMES, &PHONE_TIER_NAMES].concat(),
    };
    let by_type = tier_types.iter().map(|tier_type| filter_by_name(&|name| has_type(name, tier_type)));
    // A single name with an affix, such as `speech errors`, is more likely another kind of tier.
    let by_affix = tier_types.iter().map(|tier_type| filter_by_name(&|name| has_affix(name, tier_type)));
    let by_affix = by_affix.filter(|candidates| candidates.len() > 1);
    let by_speaker = filter_by_name(&|name| kind == TierKind::Speech && is_speaker_name(name));
    let only_tier = filter_by_name(&|_| usable.len() == 1 && !requires_named_tiers);

    let mut candidates: Vec<_> = by_type.chain(by_affix).chain([only_tier]).collect();
    let speaker_rank = if kind == TierKind::Speech { SPEECH_TIER_NAMES.len() } else { 0 };
    candidates.insert(speaker_rank, by_speaker);
    candidates.into_iter().find(|selected| !selected.is_empty()).unwrap_or_default()
}

/// Returns one tier for phones, and one or more for speech. `tiers` is not empty.
pub fn select_tiers<'a>(
    tiers: &'a [Tier],
    options: &SelectOptions,
    requires_named_tiers: bool,
) -> Result<Vec<&'a Tier>, ReadError> {
    let selected = match options.tier {
        Some(request) => find_requested_tiers(tiers, request)?,
        None => {
            let selected = find_default_tiers(tiers, options.kind, requires_named_tiers);
            check_distinct_names(&selected, tiers)?;
            selected
        }
    };
    let create_error = |reason: &str| Err(ReadError::MissingTier(format!("{reason}: {}", format_tiers(tiers))));
    match options.kind {
        TierKind::Phones if selected.len() != 1 => create_error("expected one tier of phones; select it with --tier"),
        TierKind::Speech if selected.is_empty() || selected.iter().copied().any(is_point_tier) => {
            create_error("expected an interval tier of speech; select one, or a comma-separated list, with --tier")
        }
        _ => Ok(selected),
    }
}
