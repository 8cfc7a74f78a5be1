//! Lower bounds on the accuracy of the detectors on speech in noise.

use crate::audio::{add_utterance, compute_agreement, detect_segments, generate_noise, load_sentences, to_samples};
use speechseg_engine::vad::{Method, Settings};

/// The fraction of correct frames for five sentences in white noise. 61 % of the frames are speech.
fn measure_accuracy(method: Method, snr_db: f32) -> f64 {
    const SPEECH_RMS: f32 = 0.05;
    let mut signal = generate_noise(1, to_samples(40.5), SPEECH_RMS / 10f32.powf(snr_db / 20.0));
    let sentences = load_sentences().into_iter().zip([3.0, 12.5, 18.0, 26.0, 34.5]);
    let expected: Vec<_> =
        sentences.map(|(sentence, start)| add_utterance(&mut signal, &sentence, start, SPEECH_RMS)).collect();
    compute_agreement(&detect_segments(&Settings::of(method), &signal), &expected, signal.len())
}

#[test]
fn default_detector_finds_speech_in_noise() {
    for snr_db in [30.0, 10.0, 0.0] {
        let accuracy = measure_accuracy(Method::default(), snr_db);
        assert!(accuracy > 0.93, "{accuracy} at {snr_db} dB");
    }
}

#[test]
fn standard_detectors_find_speech_in_moderate_noise() {
    for method in [Method::Sohn, Method::G729b, Method::Amr1, Method::Amr2] {
        let accuracy = measure_accuracy(method, 20.0);
        assert!(accuracy > 0.85, "{method:?}: {accuracy}");
    }
}
