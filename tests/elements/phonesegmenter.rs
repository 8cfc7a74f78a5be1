//! `phonesegmenter`, alone and behind a `vadfilter`.

use crate::audio::{RATE, generate_low_noise, generate_noise, generate_signal, load_sentence, load_two_sentences};
use crate::harness::{TestHarness, list_methods};
use gst::prelude::*;
use gstspeechseg::meta::{PhoneBoundaries, PhoneClass, PhoneIntervals};
use std::f64::consts::TAU;

#[test]
fn boundary_is_attached_to_the_buffer_that_contains_it() {
    let output = TestHarness::run("phonesegmenter", &load_sentence(0));
    let metas = output.metas::<PhoneBoundaries>();
    assert!(metas.iter().all(|meta| meta.times.len() == meta.strengths.len()));
    assert!(metas.iter().all(|meta| meta.times.iter().all(|time| meta.extent.original().contains(time))));
    assert_eq!(
        metas.iter().flat_map(|meta| &meta.times).map(|time| time.seconds_f64()).collect::<Vec<_>>(),
        output.boundaries()
    );
}

#[test]
fn pauses_have_no_boundaries() {
    for quiet in [vec![0.0; 48_000], generate_low_noise(3.0), generate_noise(1, 3.0, 0.05)] {
        assert_eq!(TestHarness::run("phonesegmenter", &quiet).boundaries().len(), 0);
    }
    assert!(
        !TestHarness::run("phonesegmenter", &load_two_sentences())
            .boundaries()
            .iter()
            .any(|time| (4.1..5.4).contains(time))
    );
}

#[test]
fn only_speech_is_analyzed_behind_every_vad_mode() {
    let marked = TestHarness::run("vadfilter ! phonesegmenter method=svf", &load_two_sentences());
    let inside =
        |time: &f64| marked.segments().iter().any(|segment| segment.start + 0.01 < *time && *time < segment.end - 0.01);
    assert!(marked.boundaries().len() > 40 && marked.boundaries().iter().all(inside));
    for options in [
        "mode=mute",
        "mode=drop",
        "mode=drop squash=true",
        "mode=segment",
        "align-metas=false",
        "! audiobuffersplit output-buffer-duration=1/3",
    ] {
        assert_eq!(
            TestHarness::run(&format!("vadfilter {options} ! phonesegmenter method=svf"), &load_two_sentences())
                .boundaries(),
            marked.boundaries()
        );
    }
}

/// Returns the start in seconds and the class of each interval, after checking that each meta continues the previous one.
fn list_classes(description: &str, signal: &[f32]) -> Vec<(f64, PhoneClass)> {
    let mut classes = Vec::<(f64, PhoneClass)>::new();
    for meta in TestHarness::run(description, signal).metas::<PhoneIntervals>() {
        if classes.is_empty() {
            classes.push((0.0, meta.initial_class.unwrap()));
        }
        assert_eq!(meta.initial_class, classes.last().map(|(_, class)| *class));
        assert_eq!(meta.classes.len(), meta.boundaries.times.len());
        classes.extend(meta.boundaries.times.iter().map(|time| time.seconds_f64()).zip(meta.classes));
    }
    classes
}

#[test]
fn pause_between_sentences_has_the_class_pause() {
    let classes = list_classes("phonesegmenter", &load_two_sentences());
    for time in [0.5, 4.7, 9.5] {
        assert_eq!(classes.iter().rfind(|(start, _)| *start <= time).unwrap().1, PhoneClass::Pause, "at {time} s");
    }
}

#[test]
fn stops_are_split_into_closure_and_release_only_with_split_stops() {
    for split_stops in [true, false] {
        let classes = list_classes(&format!("phonesegmenter split-stops={split_stops}"), &load_sentence(4));
        let has_class = |expected| classes.iter().any(|(_, class)| *class == expected);
        assert_eq!(has_class(PhoneClass::Closure), split_stops);
        assert_eq!(has_class(PhoneClass::Release), split_stops);
        assert_eq!(has_class(PhoneClass::Stop), !split_stops);
    }
}

#[test]
fn methods_of_the_papers_report_no_classes() {
    let metas = TestHarness::run("phonesegmenter method=svf", &load_sentence(0)).metas::<PhoneIntervals>();
    assert!(metas.iter().any(|meta| !meta.boundaries.times.is_empty()));
    assert!(metas.iter().all(|meta| meta.initial_class.is_none() && meta.classes.is_empty()));
}

#[test]
fn split_stops_adds_boundaries() {
    let count =
        |split| TestHarness::run(&format!("phonesegmenter split-stops={split}"), &load_sentence(4)).boundaries().len();
    assert!((3..20).contains(&(count(true) - count(false))));
}

#[test]
fn default_latency_is_at_most_500_ms() {
    assert!(TestHarness::new("phonesegmenter").push(&[0.0; 320], 320).inner.query_latency().unwrap() <= 500.mseconds());
}

/// Synthesizes alternating vowels and fricatives. Returns the signal and its boundaries in seconds.
fn synthesize_phones() -> (Vec<f32>, Vec<f64>) {
    let mut signal = generate_low_noise(0.5);
    let mut boundaries = Vec::new();
    let formants = [[730.0, 1090.0], [270.0, 2290.0], [570.0, 840.0], [530.0, 1840.0], [300.0, 870.0]];
    for (index, formants) in formants.iter().cycle().take(10).enumerate() {
        let gain = |hz: f64| formants.iter().map(|formant| 1.0 / (1.0 + ((hz - formant) / 90.0).powi(2))).sum::<f64>();
        let harmonics = (1..30).map(|number| 125.0 * f64::from(number));
        let vowel = |time: f64| harmonics.clone().map(|hz| 0.08 * gain(hz) * (TAU * hz * time).sin()).sum();
        let white_noise = generate_noise(index as u64, 0.09 + 0.013 * (index % 4) as f64, 0.05);
        let fricative = white_noise.array_windows().map(|[a, b, c]| a - 2.0 * b + c).collect();
        for phone in [generate_signal(0.1 + 0.017 * (index % 3) as f64, vowel), fricative] {
            boundaries.push(signal.len() as f64 / f64::from(RATE));
            signal.extend(phone);
        }
    }
    boundaries.push(signal.len() as f64 / f64::from(RATE));
    signal.extend(generate_low_noise(0.5));
    (signal, boundaries)
}

#[test]
fn every_method_locates_known_boundaries_within_20_ms() {
    let (signal, expected) = synthesize_phones();
    for description in list_methods("phonesegmenter") {
        let actual = TestHarness::run(&description, &signal).boundaries();
        let hits = expected.iter().filter(|time| actual.iter().any(|other| (*time - other).abs() <= 0.02)).count();
        // Evenly spaced boundaries of the same number would hit a third.
        assert!(hits * 10 >= expected.len() * 9, "{description}: {hits} of {}, {actual:?}", expected.len());
        assert!(hits * 2 >= actual.len(), "{description}: {hits} of {} are correct", actual.len());
    }
}

#[test]
fn every_method_finds_a_plausible_boundary_count_in_real_speech() {
    // "He was not an ill disposed young man" has 25 phones, and four stops that can count twice.
    for description in list_methods("phonesegmenter") {
        let count = TestHarness::run(&description, &load_sentence(0)).boundaries().len();
        assert!((18..=48).contains(&count), "{description}: {count}");
    }
}

#[test]
fn adjacent_segments_give_the_same_boundaries_in_every_vad_mode() {
    let find_boundaries = |options| {
        let description = format!("vadfilter max-speech-duration=1000000000 {options} ! phonesegmenter");
        TestHarness::run(&description, &load_two_sentences()).boundaries()
    };
    let expected = find_boundaries("mode=drop");
    assert_eq!(find_boundaries("mode=mark"), expected);
    assert_eq!(find_boundaries("align-metas=false"), expected);
}
