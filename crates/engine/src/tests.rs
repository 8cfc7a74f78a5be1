//! Runs every analysis with each instruction set that the host supports.

use crate::cepstra::{self, Convention, compute_features};
use crate::dsp::simd::for_each_level;
use crate::input::{Downmix, SampleFormat};
use crate::phones::{self, Segmenter};
use crate::testing::{generate_noise, generate_spectral_steps};
use crate::vad::{self, Vad};
use strum::VariantArray;

/// A rate that needs resampling for every analysis.
const RATE: u32 = 22_050;

fn generate_signal() -> Vec<f32> {
    [generate_noise(1, 20_000, 1e-3), generate_spectral_steps(20).0].concat()
}

/// Asserts that with every instruction set, at least `min_fraction` of the values are within `tolerance` of those with
/// the best one. Decisions near a threshold may differ, because the sets round differently.
#[track_caller]
fn assert_levels_agree(description: &str, tolerance: f32, min_fraction: f64, compute: impl Fn() -> Vec<f32>) {
    let expected = compute();
    assert!(!expected.is_empty(), "{description}");
    for_each_level(|level| {
        let actual = compute();
        assert_eq!(actual.len(), expected.len(), "{description} with {level:?}");
        let close_count = actual.iter().zip(&expected).filter(|&(a, b)| (a - b).abs() <= tolerance).count();
        let fraction = close_count as f64 / expected.len() as f64;
        assert!(fraction >= min_fraction, "{description} with {level:?}: {fraction} of the values agree");
    });
}

#[test]
fn features_agree_between_instruction_sets() {
    let signal = generate_signal();
    for &convention in Convention::VARIANTS {
        let settings = cepstra::Settings { deltas: 2, ..cepstra::Settings::of(convention) };
        assert_levels_agree(convention.into(), 2e-3, 1.0, || compute_features(&settings, RATE, &signal).unwrap());
    }
}

#[test]
fn scores_agree_between_instruction_sets() {
    let signal = generate_signal();
    for &method in vad::Method::VARIANTS {
        assert_levels_agree(method.into(), 0.02, 0.99, || {
            let mut vad = Vad::new(&vad::Settings::of(method), RATE);
            vad.push(&signal);
            vad.take_scores().map(|score| score.probability).collect()
        });
    }
}

#[test]
fn boundaries_agree_between_instruction_sets() {
    let signal = generate_signal();
    for &method in phones::Method::VARIANTS {
        assert_levels_agree(method.into(), 0.0, 0.98, || {
            let mut segmenter = Segmenter::new(&phones::Settings::of(method), RATE).unwrap();
            segmenter.push(&signal);
            segmenter.drain(0);
            let mut counts = vec![0.0; signal.len() / 400 + 1];
            for boundary in segmenter.take_boundaries() {
                counts[boundary.position as usize / 400] += 1.0;
            }
            counts
        });
    }
}

#[test]
fn downmix_agrees_between_instruction_sets() {
    let bytes: Vec<u8> = generate_signal().into_iter().flat_map(f32::to_ne_bytes).collect();
    for channel_count in [2, 3, 6] {
        assert_levels_agree("downmix", 1e-6, 1.0, || {
            let mut mono = Vec::new();
            Downmix::new(SampleFormat::F32, RATE, channel_count, None).unwrap().push(&bytes, &mut mono);
            mono
        });
    }
}
