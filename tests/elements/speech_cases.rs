//! Inputs that have misled other detectors, under the default settings.

use crate::audio::{
    RATE, generate_low_noise, generate_noise, generate_signal, load_recording, load_sentence, load_two_sentences,
    scale_signal, to_sample_count,
};
use crate::harness::{TestHarness, compute_frame_agreement};
use gstspeechseg::message::Finding;
use std::f64::consts::TAU;
use std::ops::Range;

fn detect_segments(signal: &[f32]) -> Vec<Range<f64>> {
    TestHarness::run("vadfilter", signal).segments()
}

#[track_caller]
fn assert_matches_clean_signal(actual: &[Range<f64>], case: &str) {
    assert!(
        compute_frame_agreement(actual, &detect_segments(&load_two_sentences()), 10.0) >= 0.96,
        "{case}: {actual:?}"
    );
}

#[test]
fn isolated_short_word_is_a_segment() {
    for (word, start) in [("he", 0.23), ("was", 0.39), ("no", 0.58)] {
        let audio = &load_sentence(0)[to_sample_count(start)..to_sample_count(start + 0.15)];
        let actual = detect_segments(&[&generate_low_noise(2.0), audio, &generate_low_noise(2.0)].concat());
        assert!(actual.len() == 1 && actual[0].start < 2.0 && actual[0].end > 2.15, "{word}: {actual:?}");
    }
}

#[test]
fn speech_at_both_ends_of_the_stream_is_kept() {
    assert_eq!(detect_segments(&load_sentence(1)[to_sample_count(0.5)..to_sample_count(2.0)]), [0.0..1.5]);
}

#[test]
fn level_clipping_and_offset_change_little() {
    let rounded = |gain: f32| load_two_sentences().iter().map(|x| (x * gain * 32768.0).round() / 32768.0).collect();
    let cases: [(&str, Vec<f32>); 5] = [
        ("20 dB down", rounded(0.1)),
        ("35 dB down", rounded(0.0178)),
        ("40 dB down", rounded(0.01)),
        ("clipped", scale_signal(&load_two_sentences(), 20.0).iter().map(|x| x.clamp(-1.0, 1.0)).collect()),
        ("offset", load_two_sentences().iter().map(|x| x + 0.1).collect()),
    ];
    for (case, signal) in cases {
        assert_matches_clean_signal(&detect_segments(&signal), case);
    }
}

#[test]
fn rates_and_codecs_change_little() {
    for conversion in [
        "audio/x-raw,rate=8000,format=S16LE ! mulawenc ! mulawdec",
        "audio/x-raw,rate=44100,channels=2",
        "audio/x-raw,rate=96000",
        "audio/x-raw,rate=192000,format=S32LE",
    ] {
        let output = TestHarness::run(
            &format!("audioresample ! audioconvert ! {conversion} ! vadfilter"),
            &load_two_sentences(),
        );
        assert_matches_clean_signal(&output.segments(), conversion);
    }
}

#[test]
fn inverted_or_dead_channel_changes_nothing() {
    for gains in [[1.0, -1.0], [0.0, 1.0], [1.0, 0.0]] {
        let stereo: Vec<_> = load_two_sentences().iter().flat_map(|x| gains.map(|gain| gain * x)).collect();
        assert_eq!(
            TestHarness::new("vadfilter").set_format("F32LE", RATE, 2).push(&stereo, 2000).finish().segments(),
            detect_segments(&load_two_sentences())
        );
    }
}

#[test]
fn whisper_is_speech() {
    // Noise through the speech's own resonances, found by adaptive linear prediction.
    let (speech, mut weights) = (load_two_sentences(), [0.0f32; 16]);
    let emphasized: Vec<_> = speech.windows(2).map(|pair| pair[1] - 0.95 * pair[0]).collect();
    let mut whisper = vec![0.0; 16];
    for (index, frame) in emphasized.windows(400).step_by(160).enumerate() {
        let frame: Vec<_> = frame.iter().zip(0..).map(|(x, i)| x * (TAU * f64::from(i) / 800.0).sin() as f32).collect();
        let lag = |k: usize| frame.iter().zip(&frame[k..]).map(|(a, b)| a * b).sum::<f32>();
        let (r, mut error): (Vec<_>, _) = ((0..=16).map(lag).collect(), lag(0) * 1.001);
        for order in 0..16 {
            let (before, predicted) = (weights, (0..order).map(|j| weights[j] * r[order - j]).sum::<f32>());
            weights[order] = (r[order + 1] - predicted) / error;
            (0..order).for_each(|j| weights[j] -= weights[order] * before[order - 1 - j]);
            error *= 1.0 - weights[order].powi(2);
        }
        for breath in generate_noise(index as u64, 0.01, (error / 30.0).sqrt()) {
            whisper.push(breath + weights.iter().zip(whisper.iter().rev()).map(|(w, y)| w * y).sum::<f32>());
        }
    }
    assert!(
        compute_frame_agreement(&detect_segments(&whisper), &detect_segments(&speech), 10.0) > 0.9,
        "{:?}",
        detect_segments(&whisper)
    );
}

#[test]
fn non_speech_gives_only_a_summary() {
    let sine = |hz: f64, time: f64| (TAU * hz * time).sin();
    let rumble = generate_noise(2, 10.0, 0.02)
        .into_iter()
        .scan(0.0, |level, x| Some(*level * 0.99 + x).inspect(|&next| *level = next));
    let touch_tones = |t: f64| {
        let key = (t * 5.0) as usize;
        if (t * 5.0).fract() < 0.6 {
            0.2 * (sine([697., 770., 852., 941.][key % 4], t) + sine([1209., 1336., 1477.][key * 7 % 3], t))
        } else {
            0.0
        }
    };
    let piano = |t: f64| {
        let (hz, age) = (220.0 * 2f64.powf([0., 4., 7., 12., 5., 9., 2., -5.][(t * 2.5) as usize % 8] / 12.0), t % 0.4);
        (1..9)
            .map(f64::from)
            .map(|k| 0.2 / k * (-age * (3.0 + k)).exp() * sine(hz * k * (1.0 + 2e-4 * k * k), age))
            .sum()
    };
    for (case, signal) in [
        ("zeros", vec![0.0; to_sample_count(10.0)]),
        ("the lowest bit", generate_noise(1, 10.0, 1.4).iter().map(|x| x.round() / 32768.0).collect()),
        ("white noise", generate_noise(1, 10.0, 0.3)),
        ("a car", rumble.collect()),
        ("hum", generate_signal(10.0, |t| (1..12).map(f64::from).map(|k| 0.1 / k * sine(50.0 * k, t)).sum())),
        ("touch tones", generate_signal(10.0, touch_tones)),
        ("a piano", generate_signal(10.0, piano)),
    ] {
        let output = TestHarness::run("vadfilter ! phonesegmenter", &signal);
        assert!(
            matches!(output.messages[..], [ref only] if matches!(only.finding, Finding::SpeechSummary { segments: 0, .. })),
            "{case}"
        );
    }
}

#[test]
fn repeated_recording_gives_repeated_results() {
    let minute = &load_two_sentences()[..160_000 / 512 * 512];
    let (actual, period) = (detect_segments(&minute.repeat(12)), minute.len() as f64 / f64::from(RATE));
    let last: Vec<_> =
        actual.last_chunk::<2>().unwrap().iter().map(|s| s.start - 11.0 * period..s.end - 11.0 * period).collect();
    assert_eq!(actual.len(), 24);
    assert_matches_clean_signal(&last, "the last repeat");
}

/// Returns the start of the first 10 ms frame whose high-frequency power is 6 dB above that of the first 40 ms.
fn find_fricative_onset(signal: &[f32]) -> f64 {
    let compute_power =
        |frame: &[f32]| frame.array_windows().map(|[a, b]| (b - a).powi(2)).sum::<f32>() / frame.len() as f32;
    let background = compute_power(&signal[..to_sample_count(0.04)]);
    signal.chunks(160).position(|frame| compute_power(frame) > 4.0 * background).unwrap() as f64 * 0.01
}

#[test]
fn leading_fricative_is_inside_the_segment() {
    // "Four queen of clubs", "seven of clubs" and "five five".
    for name in ["cards/002", "cards/003", "cards/004"] {
        let signal = load_recording(name);
        let onset = 1.0 + find_fricative_onset(&signal);
        let start = detect_segments(&[vec![0.0; to_sample_count(1.0)], signal].concat())[0].start;
        assert!(
            (onset - 0.4..=onset).contains(&start),
            "{name}: the segment starts at {start}, the fricative at {onset}"
        );
    }
}
