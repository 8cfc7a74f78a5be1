//! Compares each of the papers' methods with a direct implementation of its definition, on a whole utterance.

use super::margin::{WINDOW_FRAMES, cluster_frames};
use super::tests::find_boundaries;
use super::*;
use crate::cepstra::{self, Cepstra, Energy};
use crate::dsp::simd::vectorized;
use crate::testing::{generate_noise, generate_spectral_steps};

/// The second stage's default frames, in blocks of 2 ms.
const BLOCK_FRAMES: usize = 4;
const BLOCK_SAMPLES: u64 = 32;
const FIRST_BLOCK_POSITION: u64 = 12;

/// Each is shorter than a chunk.
fn generate_utterances() -> Vec<Vec<f32>> {
    let noisy: Vec<_> =
        generate_spectral_steps(50).0.iter().zip(generate_noise(1, 72_000, 0.02)).map(|(a, b)| a + b).collect();
    noisy.chunks(12_000).map(Vec::from).collect()
}

fn compute_rows(settings: &cepstra::Settings, signal: &[f32]) -> Vec<Vec<f32>> {
    let mut cepstra = Cepstra::new(settings, RATE).unwrap();
    let columns = cepstra.columns();
    cepstra.advance(signal, true).chunks(columns).map(Vec::from).collect()
}

fn find_maxima(curve: &[f32]) -> impl Iterator<Item = usize> {
    (1..curve.len() - 1).filter(|&i| curve[i] > curve[i - 1].max(curve[i + 1]))
}

#[track_caller]
fn assert_method(settings: &Settings, compute_expected: impl Fn(&[f32]) -> Vec<u64>) {
    for signal in generate_utterances() {
        let actual: Vec<_> =
            find_boundaries(settings, RATE, &[&signal]).iter().map(|boundary| boundary.position).collect();
        assert!(!actual.is_empty());
        assert_eq!(actual, compute_expected(&signal));
    }
}

/// ΔBIC from the frames themselves, and the first stage's candidates as blocks with their heights.
struct ReferenceImplementation {
    frames: Vec<Vec<f32>>,
    candidates: Vec<(usize, f32)>,
    lambda: f64,
    min_blocks: usize,
}

impl ReferenceImplementation {
    #[track_caller]
    fn assert_method(method: Method, compute_expected: impl Fn(&Self, usize) -> Vec<usize>) {
        let settings = Settings::of(method);
        let stage = cepstra::Settings {
            energy: Energy::C0,
            pre_emphasis: 0.9,
            fft_size: 32,
            ..settings.second.to_cepstra_settings()
        };
        assert_method(&settings, |signal| {
            let peaks = find_boundaries(&Settings { method: Method::Svf, ..settings.clone() }, RATE, &[signal]);
            let block = |position| ((position + BLOCK_SAMPLES / 2 - FIRST_BLOCK_POSITION) / BLOCK_SAMPLES) as usize;
            let reference = Self {
                frames: compute_rows(&stage, signal),
                candidates: peaks.iter().map(|peak| (block(peak.position), peak.strength)).collect(),
                lambda: settings.lambda,
                min_blocks: settings.min_samples().div_ceil(BLOCK_SAMPLES) as usize,
            };
            let blocks = compute_expected(&reference, reference.frames.len() / BLOCK_FRAMES);
            blocks.into_iter().map(|block| FIRST_BLOCK_POSITION + block as u64 * BLOCK_SAMPLES).collect()
        });
    }

    /// The log likelihood ratio over the penalty. ΔBIC is positive where this is above 1.
    fn compute_confidence(&self, start: usize, index: usize, end: usize) -> f64 {
        if index < start + self.min_blocks || index + self.min_blocks > end {
            return 0.0;
        }
        let cost = |start, end| {
            let frames = &self.frames[start * BLOCK_FRAMES..end * BLOCK_FRAMES];
            let count = frames.len() as f64;
            let variance = |column: usize| {
                let values = || frames.iter().map(|frame| f64::from(frame[column]));
                let mean = values().sum::<f64>() / count;
                values().map(|x| (x - mean).powi(2)).sum::<f64>() / count + bic::VARIANCE_FLOOR
            };
            count / 2.0 * (0..13).map(|column| variance(column).ln()).sum::<f64>()
        };
        let penalty = self.lambda * 13.0 * (((end - start) * BLOCK_FRAMES) as f64).ln();
        (cost(start, end) - cost(start, index) - cost(index, end)) / penalty
    }

    fn find_best_split(&self, start: usize, end: usize) -> Option<(usize, f64)> {
        let candidate_blocks = start + self.min_blocks..=end.checked_sub(self.min_blocks)?;
        candidate_blocks
            .map(|index| (index, self.compute_confidence(start, index, end)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// `divide` returns a block index, and whether that needs no verification.
    fn run_dacdec(
        &self,
        start: usize,
        end: usize,
        divide: &impl Fn(usize, usize) -> Option<(usize, bool)>,
    ) -> Vec<usize> {
        let Some((index, is_verified)) = divide(start, end) else { return Vec::new() };
        let (left, right) = (self.run_dacdec(start, index, divide), self.run_dacdec(index, end, divide));
        let accepted = is_verified
            || self.compute_confidence(*left.last().unwrap_or(&start), index, *right.first().unwrap_or(&end)) > 1.0;
        [left, Vec::from_iter(accepted.then_some(index)), right].concat()
    }

    /// Windows of 100 ms that grow by 20 ms to 300 ms.
    fn run_growing_windows(&self, end: usize) -> Vec<(usize, f64)> {
        let mut splits = Vec::new();
        let mut start = 0;
        let mut length = 50;
        loop {
            let stop = (start + length).min(end);
            match self.find_best_split(start.max(stop.saturating_sub(150)), stop).filter(|split| split.1 > 1.0) {
                Some(split) => {
                    splits.push(split);
                    start = split.0;
                    length = 50;
                }
                None if stop == end => return splits,
                None => length += 10,
            }
        }
    }
}

#[test]
fn svf_gives_the_maxima_of_the_norm_of_the_delta_cepstrum() {
    let settings = Settings { alpha: 0.0, min_duration: Duration::ZERO, ..Settings::of(Method::Svf) };
    assert_method(&settings, |signal| {
        let rows = compute_rows(&cepstra::Settings { deltas: 1, ..settings.first.to_cepstra_settings() }, signal);
        let curve: Vec<_> = rows.iter().map(|row| row[12..].iter().map(|x| x * x).sum::<f32>().sqrt()).collect();
        find_maxima(&curve).map(|frame| 96 * frame as u64 + 128).collect()
    });
}

#[test]
fn distbic_verifies_each_candidate_between_the_last_one_kept_and_the_next() {
    ReferenceImplementation::assert_method(Method::DistBic, |reference, end| {
        let (blocks, mut accepted): (Vec<_>, _) =
            (reference.candidates.iter().map(|peak| peak.0).chain([end]).collect(), vec![0]);
        for pair in blocks.windows(2) {
            let start = accepted[accepted.len() - 1].max(pair[0].saturating_sub(150));
            accepted.extend(
                (reference.compute_confidence(start, pair[0], pair[1].min(pair[0] + 150)) > 1.0).then_some(pair[0]),
            );
        }
        accepted.split_off(1)
    });
}

#[test]
fn dacdec2_divides_at_the_greatest_delta_bic() {
    ReferenceImplementation::assert_method(Method::DacDec2, |reference, end| {
        reference.run_dacdec(0, end, &|start, end| {
            reference.find_best_split(start, end).map(|(index, confidence)| (index, confidence > 1.0))
        })
    });
}

#[test]
fn dacdec3_divides_at_the_highest_peak() {
    ReferenceImplementation::assert_method(Method::DacDec3, |reference, end| {
        reference.run_dacdec(0, end, &|start, end| {
            let inside = reference
                .candidates
                .iter()
                .filter(|(index, _)| start + reference.min_blocks <= *index && index + reference.min_blocks <= end);
            inside.max_by(|a, b| a.1.total_cmp(&b.1)).map(|highest| (highest.0, false))
        })
    });
}

#[test]
fn wingrow_joins_a_pass_over_the_frames_and_one_over_their_mirror_image() {
    ReferenceImplementation::assert_method(Method::WinGrow, |reference, end| {
        let frames = reference.frames[..end * BLOCK_FRAMES].iter().rev().cloned().collect();
        let backwards =
            ReferenceImplementation { frames, candidates: Vec::new(), ..*reference }.run_growing_windows(end);
        let mut both = [
            reference.run_growing_windows(end),
            backwards.iter().map(|&(index, confidence)| (end - index, confidence)).collect(),
        ]
        .concat();
        both.sort_by_key(|split| split.0);
        while let Some(i) = both.windows(2).position(|pair| pair[1].0 - pair[0].0 < reference.min_blocks) {
            both.remove(i + usize::from(both[i + 1].1 <= both[i].1));
        }
        both.into_iter().map(|split| split.0).collect()
    });
}

#[test]
fn mmc_joins_the_mask_detector_and_the_distance_detector() {
    let settings = Settings { alpha: 0.0, min_duration: Duration::ZERO, ..Settings::of(Method::Mmc) };
    let squared_distance = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    let cluster_window = |window: &[Vec<f32>]| {
        let distance = |i: usize, j| window.get(j).map_or(0.0, |other: &Vec<_>| squared_distance(&window[i], other));
        let distances = std::array::from_fn(|i| std::array::from_fn(|j| distance(i, j)));
        let labels = vectorized!(simd => cluster_frames(simd, &distances));
        let mean = |group| {
            let members: Vec<_> = (0..WINDOW_FRAMES).filter(|i| labels >> i & 1 == group).collect();
            Vec::from_iter((0..13).map(|c| members.iter().map(|&i| window[i][c]).sum::<f32>() / members.len() as f32))
        };
        ([7, 8, 9, 10].map(|i| (labels >> i ^ labels >> 7) & 1), squared_distance(&mean(0), &mean(1)).sqrt())
    };
    assert_method(&settings, |signal| {
        let rows =
            compute_rows(&cepstra::Settings { energy: Energy::Log, ..settings.first.to_cepstra_settings() }, signal);
        let (middles, distances): (Vec<_>, Vec<_>) = rows.windows(WINDOW_FRAMES).map(cluster_window).unzip();
        let masked =
            (1..middles.len() - 1).filter(|&i| middles[i - 1..=i + 1] == [[0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 1, 1]]);
        let windows = std::collections::BTreeSet::from_iter(masked.chain(find_maxima(&distances)));
        windows.into_iter().map(|window| 80 * window as u64 + 800).collect()
    });
}
