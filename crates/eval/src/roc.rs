//! Threshold-independent metrics of frame scores.

use crate::divide_counts;

/// Pauses shorter than 0.5 s are filled by a morphological closing with this radius, in frames.
const CLOSING_RADIUS: usize = 25;
/// Frames within 100 ms of a reference edge are excluded from the equal error rate.
const COLLAR_RADIUS: usize = 10;

/// A score, and whether the reference has speech there.
pub type ScoredFrame = (f32, bool);

/// Replaces each value by the extreme of the values within `radius`. Each pass up to doubles the radius.
fn filter_extremes(values: &[f32], radius: usize, select: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut filtered = values.to_vec();
    let mut covered_radius = 0;
    while covered_radius < radius {
        let step = (covered_radius + 1).min(radius - covered_radius);
        let combine = |index: usize| {
            let before = filtered[index.saturating_sub(step)];
            let after = filtered[(index + step).min(filtered.len() - 1)];
            select(select(before, after), filtered[index])
        };
        filtered = (0..filtered.len()).map(combine).collect();
        covered_radius += step;
    }
    filtered
}

fn fill_short_pauses(values: &[f32]) -> Vec<f32> {
    filter_extremes(&filter_extremes(values, CLOSING_RADIUS, f32::max), CLOSING_RADIUS, f32::min)
}

/// Returns the frames of one recording that count toward the equal error rate, with short pauses filled in both the
/// reference and the scores. This makes the rate independent of a corpus's conventions for pauses and edges.
pub fn select_eer_frames(reference: &[bool], scores: &[f32]) -> Vec<ScoredFrame> {
    let reference: Vec<_> = reference.iter().copied().map(f32::from).collect();
    let reference = fill_short_pauses(&reference);
    let dilated = filter_extremes(&reference, COLLAR_RADIUS, f32::max);
    let eroded = filter_extremes(&reference, COLLAR_RADIUS, f32::min);
    let scores = fill_short_pauses(scores);
    let indices = (0..scores.len()).filter(|&index| dilated[index] == eroded[index]);
    indices.map(|index| (scores[index], reference[index] > 0.0)).collect()
}

/// Returns the false alarm rate at the rank where it is closest to the miss rate. Equal scores rank in order of time.
pub fn compute_eer(mut frames: Vec<ScoredFrame>) -> Option<f64> {
    frames.sort_by(|(first, _), (second, _)| second.total_cmp(first));
    let speech_count = frames.iter().filter(|(_, is_speech)| *is_speech).count() as u64;
    let non_speech_count = frames.len() as u64 - speech_count;
    let mut hit_count = 0;
    let mut smallest_difference = f64::INFINITY;
    let mut eer = None;
    for ((_, is_speech), rank) in frames.into_iter().zip(1..) {
        hit_count += u64::from(is_speech);
        let miss_rate = 1.0 - divide_counts(hit_count, speech_count)?;
        let false_alarm_rate = divide_counts(rank - hit_count, non_speech_count)?;
        let difference = (miss_rate - false_alarm_rate).abs();
        if difference < smallest_difference {
            smallest_difference = difference;
            eer = Some(false_alarm_rate);
        }
    }
    eer
}

/// Returns the probability that a speech frame scores above a non-speech frame. Ties count as one half.
pub fn compute_auc(mut frames: Vec<ScoredFrame>) -> Option<f64> {
    frames.sort_unstable_by(|(first, _), (second, _)| first.total_cmp(second));
    let mut speech_count = 0;
    let mut non_speech_count = 0;
    let mut doubled_win_count = 0;
    for tied in frames.chunk_by(|(first, _), (second, _)| first == second) {
        let tied_speech_count = tied.iter().filter(|(_, is_speech)| *is_speech).count() as u64;
        let tied_non_speech_count = tied.len() as u64 - tied_speech_count;
        doubled_win_count += tied_speech_count * (2 * non_speech_count + tied_non_speech_count);
        speech_count += tied_speech_count;
        non_speech_count += tied_non_speech_count;
    }
    divide_counts(doubled_win_count, 2 * speech_count * non_speech_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extreme_filter_equals_its_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in [0, 1, 7, 200] {
            let values: Vec<_> = (0..length).map(|_| rng.f32()).collect();
            for radius in [COLLAR_RADIUS, CLOSING_RADIUS] {
                let get_window = |index: usize| &values[index.saturating_sub(radius)..length.min(index + radius + 1)];
                let expected: Vec<_> =
                    (0..length).map(|index| get_window(index).iter().copied().fold(0.0, f32::max)).collect();
                assert_eq!(filter_extremes(&values, radius, f32::max), expected);
            }
        }
    }

    #[test]
    fn eer_ignores_short_pauses_and_edges() {
        // Speech from 2 to 4 s. The reference has a pause of 0.4 s, and the scores are 80 ms late.
        let reference: Vec<_> =
            (0..600).map(|frame| (200..400).contains(&frame) && !(280..320).contains(&frame)).collect();
        let scores: Vec<_> = (0..600).map(|frame| f32::from((208..408).contains(&frame))).collect();
        assert_eq!(compute_eer(select_eer_frames(&reference, &scores)), Some(0.0));
    }

    #[test]
    fn eer_is_the_rate_at_which_both_errors_are_equal() {
        let ranked = [true, true, false, true, true, false, false, false];
        assert_eq!(
            compute_eer(ranked.into_iter().zip(0u8..).map(|(is_speech, rank)| (-f32::from(rank), is_speech)).collect()),
            Some(0.25)
        );
        assert_eq!(compute_eer(vec![(0.5, false)]), None);
    }
}
