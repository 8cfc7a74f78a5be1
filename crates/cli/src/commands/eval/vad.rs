//! `eval vad`.

use super::pairing::{Pair, PairingOptions};
use super::report::Report;
use anyhow::Result;
use speechseg_eval::activity::{ActivityComparison, ActivityMetrics, compute_speech_spans};
use speechseg_eval::time_range::find_last_end;
use speechseg_formats::TierKind;

/// Returns the duration that a file states or, failing that, the end of the last label or score.
fn get_duration(pair: &Pair) -> f64 {
    let result_duration = pair.result.as_ref().and_then(|result| result.duration);
    if let Some(duration) = pair.audio_duration.or(pair.reference.duration).or(result_duration) {
        return duration;
    }
    let scores_end = pair.scores.iter().flatten().last().map(|(span, _)| span.end);
    if scores_end.is_none() {
        let name = pair.name.display();
        eprintln!("speechseg: {name}: no audio is beside the reference, so the recording ends with the last label");
    }
    let result_end = pair.result.as_ref().map(|result| find_last_end(&result.items));
    scores_end.into_iter().chain(result_end).fold(find_last_end(&pair.reference.items), f64::max)
}

fn compare_pair(pair: Pair) -> ActivityComparison {
    let reference = compute_speech_spans(&pair.reference.items);
    let detected = pair.result.as_ref().map(|result| compute_speech_spans(&result.items));
    ActivityComparison::new(&reference, detected.as_deref(), pair.scores.as_deref(), get_duration(&pair))
}

pub fn evaluate(pairing: &PairingOptions) -> Result<Report> {
    let scored = pairing.score_pairs(TierKind::Speech, compare_pair)?;
    let comparisons: Vec<_> = scored.files.iter().map(|(_, comparison)| comparison).collect();
    Ok(Report::new(&scored, |indices| {
        let ActivityMetrics { hr0, hr1, f1, auc, eer } = ActivityMetrics::compute(&comparisons[indices]);
        vec![("hr0", hr0), ("hr1", hr1), ("f1", f1), ("auc", auc), ("eer", eer)]
    }))
}
