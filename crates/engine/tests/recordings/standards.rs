//! Agreement of the standard detectors with reference decisions.

use crate::audio::load_sentences;
use speechseg_engine::vad::{Method, Settings, Vad};

/// 37 s at 8 kHz: five sentences, each after a pause of 2.5 s and in white noise of another level.
fn generate_signal() -> Vec<f32> {
    let mut signal = Vec::new();
    let mut state = 1u32;
    for (sentence, noise_divisor) in load_sentences().iter().zip([512, 32, 128, 16, 64]) {
        let speech = sentence.as_chunks().0.iter().map(|&[a, b]| (i32::from(a) + i32::from(b)) >> 1);
        for sample in std::iter::repeat_n(0, 20_000).chain(speech) {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let noise = ((state >> 16) as i32 - 32768).div_euclid(noise_divisor);
            signal.push((sample + noise) as f32 / 32768.0);
        }
    }
    signal
}

#[track_caller]
fn assert_agreement(method: Method, reference: &str, min_agreement: f64) {
    let mut vad = Vad::new(&Settings::of(method), 8000);
    vad.push(&generate_signal());
    vad.finish();
    let actual: Vec<_> = vad.take_scores().map(|score| score.probability > 0.7).collect();
    let expected: Vec<_> = reference.trim().chars().map(|decision| decision == '1').collect();
    assert_eq!(actual.len(), expected.len());
    let agreement = actual.iter().zip(&expected).filter(|(a, b)| a == b).count() as f64 / expected.len() as f64;
    assert!(agreement >= min_agreement, "{method:?} agrees on {agreement} of the frames");
}

#[test]
fn amr1_agrees_with_the_fixed_point_encoder() {
    assert_agreement(Method::Amr1, include_str!("reference/amr1.txt"), 0.99);
}

#[test]
fn sohn_agrees_with_voicebox() {
    assert_agreement(Method::Sohn, include_str!("reference/sohn.txt"), 0.995);
}

/// Debian has no reference program for these two. The files hold the decisions of speechseg 0.1.0, whose agreement with
/// the reference programs `make accuracy` measures on other recordings.
#[test]
fn g729b_and_amr2_keep_their_validated_decisions() {
    assert_agreement(Method::G729b, include_str!("reference/g729b.txt"), 0.998);
    assert_agreement(Method::Amr2, include_str!("reference/amr2.txt"), 0.998);
}
