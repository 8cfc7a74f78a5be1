//! The default detector finds every kind of voice, and reacts in time.
//!
//! Debian's sox and praat transform the recordings.

use crate::audio::{DATA_DIRECTORY, RATE, detect_segments, load_sentences, to_samples};
use speechseg_engine::vad::{Settings, Vad};
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// Recordings of two speakers, with the seconds at which their speech starts and ends.
const SENTENCES: [(&str, Range<f64>); 3] = [
    ("librivox/sense_and_sensibility_01_austen_64kb-0870.wav", 0.25..6.7),
    ("librivox/sense_and_sensibility_01_austen_64kb-0880.wav", 0.25..2.7),
    ("cards/005.wav", 0.25..3.2),
];
/// Praat resynthesizes unvoiced parts with random periods.
const PRAAT_SEED_COMMAND: &str = "random_initializeWithSeedUnsafelyButPredictably (1)";

fn run_tool(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Reads a file through sox's `effects`, rounded to 16 bits, with one second of silence on each side.
fn load_with_effects(path: &Path, effects: &str) -> Vec<f32> {
    let mut sox = Command::new("sox");
    sox.arg("-R").arg(path).args(["-t", "s16", "-L", "-", "pad", "1", "1"]).args(effects.split_whitespace());
    run_tool(&mut sox).as_chunks().0.iter().map(|&bytes| f32::from(i16::from_le_bytes(bytes)) / 32768.0).collect()
}

fn load_recording(name: &str, effects: &str) -> Vec<f32> {
    load_with_effects(&Path::new(DATA_DIRECTORY).join(name), effects)
}

/// Applies Praat's `commands` to a recording, and then sox's `effects`.
fn load_through_praat(name: &str, commands: &str, effects: &str) -> Vec<f32> {
    let directory = tempfile::tempdir().unwrap();
    let script_path = directory.path().join("transform.praat");
    let script = format!(
        "{PRAAT_SEED_COMMAND}\nRead from file: \"{DATA_DIRECTORY}/{name}\"\n{commands}\nScale peak: 0.5\nSave as WAV file: \"output.wav\"\n"
    );
    std::fs::write(&script_path, script).unwrap();
    run_tool(Command::new("praat").args(["--no-pref-files", "--run"]).arg(script_path));
    load_with_effects(&directory.path().join("output.wav"), effects)
}

/// Returns the seconds of `speech_seconds`, which do not count the leading second of silence, in default segments.
fn measure_kept_seconds(signal: &[f32], speech_seconds: &Range<f64>) -> f64 {
    let [start, end] = [speech_seconds.start, speech_seconds.end].map(|time| to_samples(time + 1.0) as u64);
    let segments = detect_segments(&Settings::default(), signal);
    let kept_samples: u64 = segments.iter().map(|span| span.end.min(end).saturating_sub(span.start.max(start))).sum();
    kept_samples as f64 / f64::from(RATE)
}

#[track_caller]
fn assert_speech_is_kept(signal: &[f32], speech_seconds: &Range<f64>, case: &str) {
    let kept_fraction = measure_kept_seconds(signal, speech_seconds) / (speech_seconds.end - speech_seconds.start);
    assert!(kept_fraction >= 0.95, "{case}: segments cover {kept_fraction:.2} of the speech");
}

#[test]
fn steeply_filtered_speech_is_kept() {
    let total_seconds: f64 = SENTENCES.iter().map(|(_, seconds)| seconds.end - seconds.start).sum();
    for band in ["500-3400", "400-2700", "800-2500", "-500", "-1000", "1000"] {
        let mut kept_seconds = 0.0;
        for (name, speech_seconds) in &SENTENCES {
            let signal = load_recording(name, &format!("norm -6 sinc {band}"));
            kept_seconds += measure_kept_seconds(&signal, speech_seconds);
        }
        assert!(kept_seconds >= 0.95 * total_seconds, "sinc {band}: {kept_seconds:.2} of {total_seconds:.2} s");
    }
}

#[test]
fn falsetto_is_kept() {
    for (pitch_hz, effects) in [(400, ""), (520, "lowpass 600 sinc 350 norm -6")] {
        for (name, speech_seconds) in &SENTENCES {
            let signal = load_through_praat(name, &format!("Change gender: 60, 400, 1, {pitch_hz}, 0.5, 1"), effects);
            assert_speech_is_kept(&signal, speech_seconds, &format!("{name} at {pitch_hz} Hz"));
        }
    }
}

#[test]
fn sustained_vowel_is_kept() {
    // The vowel of "five", lengthened by a factor of 27.
    let commands = "Extract part: 0.41, 0.5, \"rectangular\", 1, \"no\"\n".to_owned()
        + &"Lengthen (overlap-add): 75, 500, 3\n".repeat(3);
    let signal = load_through_praat("cards/004.wav", &commands, "");
    assert_speech_is_kept(&signal, &(0.0..0.09 * 27.0), "a sustained vowel");
}

#[test]
fn quiet_speech_is_kept() {
    for (name, speech_seconds) in &SENTENCES {
        assert_speech_is_kept(&load_recording(name, "norm -60"), speech_seconds, name);
    }
}

#[test]
fn segments_are_independent_of_the_gain() {
    for (name, _) in &SENTENCES {
        let signal = load_recording(name, "norm -1");
        let attenuated: Vec<_> = signal.iter().map(|sample| sample / 56.0).collect();
        let expected = detect_segments(&Settings::default(), &signal);
        let actual = detect_segments(&Settings::default(), &attenuated);
        assert_eq!(actual.len(), expected.len(), "{name}");
        for (actual, expected) in actual.iter().zip(&expected) {
            assert!(actual.start.abs_diff(expected.start) <= 1024, "{name}: {actual:?} is not {expected:?}");
            assert!(actual.end.abs_diff(expected.end) <= 1024, "{name}: {actual:?} is not {expected:?}");
        }
    }
}

#[test]
fn isolated_words_are_found_without_surrounding_silence() {
    // "Ten", "four", "seven" and "five".
    for (name, start_seconds, end_seconds) in
        [("001", 0.1, 0.4), ("002", 0.1, 0.6), ("003", 0.05, 0.55), ("004", 0.1, 0.7)]
    {
        let word = load_recording(
            &format!("cards/{name}.wav"),
            &format!("trim {} ={}", 1.0 + start_seconds, 1.0 + end_seconds),
        );
        assert_eq!(detect_segments(&Settings::default(), &word).len(), 1, "cards/{name}");
    }
}

/// Returns the median duration from the onset of a sentence to the first edge, with buffers of 10 ms.
fn measure_median_start_delay(settings: &Settings) -> Duration {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut delays = Vec::new();
    // Each sentence's first 10 ms within 14 dB of its mean level.
    let sentences = load_sentences();
    let onsets = sentences.iter().zip([0.25, 0.27, 0.29, 0.31, 0.28]);
    // The delay depends on the onset's offset within a network step, so each sentence is used ten times.
    for (sentence, onset_seconds) in onsets.cycle().take(50) {
        let onset = to_samples(1.0) + rng.usize(..512);
        let mut signal = vec![0.0; onset];
        signal.extend(sentence[to_samples(onset_seconds)..].iter().map(|&sample| f32::from(sample) / 32768.0));
        let signal: Vec<_> = signal.iter().map(|sample| sample + 0.004 * (rng.f32() - 0.5)).collect();
        let mut vad = Vad::new(settings, RATE);
        let buffer_index = signal.chunks(to_samples(0.01)).position(|buffer| {
            vad.push(buffer);
            vad.take_edges().next().is_some()
        });
        let pushed_samples = buffer_index.map_or(signal.len(), |index| (index + 1) * to_samples(0.01));
        assert!(pushed_samples > onset, "a segment started before the speech");
        delays.push(Duration::from_secs_f64((pushed_samples - onset) as f64 / f64::from(RATE)));
    }
    delays.sort();
    delays[delays.len() / 2]
}

#[test]
fn speech_start_is_reported_within_the_target_delay() {
    let barge_in_settings = Settings { min_speech: Duration::from_millis(20), ..Settings::default() };
    for (settings, max_delay_ms) in [(barge_in_settings, 80), (Settings::default(), 280)] {
        let delay = measure_median_start_delay(&settings);
        assert!(delay <= Duration::from_millis(max_delay_ms), "{delay:?} with {settings:?}");
    }
}

#[test]
fn long_speech_is_split_at_low_energy_without_loss() {
    let sentence = load_recording(SENTENCES[0].0, "trim 1.25 =7.7");
    let signal = sentence.repeat(8);
    let settings = Settings { max_speech: Duration::from_secs(5), ..Settings::default() };
    let segments = detect_segments(&settings, &signal);
    let compute_power = |samples: &[f32]| samples.iter().map(|x| x * x).sum::<f32>() / samples.len() as f32;
    assert!(segments.len() > 10);
    for [segment, next_segment] in segments.array_windows() {
        assert_eq!(segment.end, next_segment.start);
        assert!(segment.end - segment.start <= 5 * u64::from(RATE));
        let split_power = compute_power(&signal[segment.end as usize - 128..][..256]);
        assert!(split_power < 0.1 * compute_power(&sentence), "the split at {} is in loud speech", segment.end);
    }
}
