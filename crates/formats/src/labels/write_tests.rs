use crate::boundaries::tests::create_boundaries;
use crate::{Annotation, Boundaries, Boundary, Format, Seconds, write_labels, write_score};
use serde_json::{Value, json};
use std::time::Duration;

fn ms(millis: u64) -> Seconds {
    Duration::from_millis(millis).into()
}

fn create_speech_annotation() -> Annotation {
    let speech = Some(vec![ms(500)..ms(1000), ms(1000)..ms(2500)]);
    Annotation { name: "=a 'b' ü".into(), duration: ms(2000), rate: 8000, speech, ..Annotation::default() }
}

fn create_phone_annotation() -> Annotation {
    Annotation {
        speech: None,
        phones: Some(create_boundaries([0, 700, 700, 2000].map(ms))),
        ..create_speech_annotation()
    }
}

fn create_channel_annotation() -> Annotation {
    let channels = vec![vec![ms(0)..ms(1000)], vec![ms(600)..ms(1200), ms(1500)..ms(1600)], vec![ms(700)..ms(1100)]];
    Annotation { name: "call".into(), channels, ..create_speech_annotation() }
}

fn format_labels(format: Format, mut annotation: Annotation) -> String {
    let mut output = Vec::new();
    write_labels(&mut output, format, &mut annotation).unwrap();
    String::from_utf8(output).unwrap()
}

fn format_json(annotation: Annotation) -> Value {
    serde_json::from_str(&format_labels(Format::Json, annotation)).unwrap()
}

fn list_values(textgrid: &str, key: &str) -> Vec<String> {
    textgrid.lines().filter_map(|line| Some(line.trim().strip_prefix(key)?.replace('"', ""))).collect()
}

#[test]
fn speech_segments_are_clipped_and_names_stay_one_field() {
    for (format, expected_end) in [
        (Format::Audacity, "0.500000\t1.000000\tspeech\n1.000000\t2.000000\tspeech\n"),
        (Format::Rttm, "\nSPEAKER _a__b__ü 1 1.000000 1.000000 <NA> <NA> speech <NA> <NA>\n"),
        (Format::Segments, "\n_a__b__ü-000001000-000002000 _a__b__ü 1.000000 2.000000\n"),
        (Format::Srt, "\n\n2\n00:00:01,000 --> 00:00:02,000\nspeech\n\n"),
        (Format::Ffconcat, "version 1.0\nfile '=a '\\''b'\\'' ü'\ninpoint 0.500000\noutpoint 2.000000\n"),
        (Format::Csv, "tier,start,end,strength\nspeech,0.500000,1.000000,\nspeech,1.000000,2.000000,\n"),
    ] {
        let actual = format_labels(format, create_speech_annotation());
        assert!(actual.ends_with(expected_end), "{actual}");
    }
}

#[test]
fn ffconcat_times_are_container_timestamps() {
    let actual =
        format_labels(Format::Ffconcat, Annotation { media_start_time: ms(1400), ..create_speech_annotation() });
    assert!(actual.ends_with("inpoint 1.900000\noutpoint 3.400000\n"), "{actual}");
}

#[test]
fn line_break_in_an_ffconcat_location_is_rejected() {
    let mut annotation = Annotation { media_location: Some("a\nfile b".into()), ..create_speech_annotation() };
    let error = write_labels(&mut Vec::new(), Format::Ffconcat, &mut annotation).unwrap_err();
    assert!(error.to_string().contains("line break"), "{error}");
}

#[test]
fn empty_phone_intervals_are_omitted() {
    assert_eq!(format_labels(Format::Phn, create_phone_annotation()), "0 5600 phone\n5600 16000 phone\n");
    assert_eq!(format_json(create_phone_annotation())["phones"][1], json!({"start": 0.7, "end": 2.0, "strength": 0.5}));
    assert_eq!(list_values(&format_labels(Format::TextGrid, create_phone_annotation()), "intervals: size = "), ["2"]);
}

#[test]
fn pauses_between_speech_segments_are_not_phones() {
    let create_annotation = || Annotation {
        speech: Some(vec![ms(100)..ms(500), ms(800)..ms(900), ms(1500)..ms(2000)]),
        phones: Some(create_boundaries([200, 400, 1600].map(ms))),
        ..create_speech_annotation()
    };
    let expected = "0.200000\t0.400000\tphone\n0.800000\t0.900000\tphone\n1.600000\t2.000000\tphone\n";
    assert_eq!(format_labels(Format::Audacity, create_annotation()), expected);
    assert_eq!(list_values(&format_labels(Format::TextGrid, create_annotation()), "intervals: size = "), ["6", "6"]);
}

#[test]
fn phone_classes_and_syllables_are_written() {
    let create_annotation = || {
        let mut phones = Boundaries::default();
        for (label, end) in [("", 500), ("nasal", 600), ("vowel", 1000)] {
            phones.set_label(label);
            phones.push(Boundary { time: ms(end), strength: 1.0 }).unwrap();
        }
        phones.set_label("");
        Annotation { phones: Some(phones), syllables: Some(vec![ms(800)]), ..create_phone_annotation() }
    };
    assert_eq!(format_labels(Format::Phn, create_annotation()), "4000 4800 nasal\n4800 8000 vowel\n");
    assert!(format_labels(Format::Csv, create_annotation()).contains("\nphones,0.600000,1.000000,1.000,vowel\n"));
    let textgrid = format_labels(Format::TextGrid, create_annotation());
    assert_eq!(list_values(&textgrid, "text = "), ["", "nasal", "vowel", ""]);
    assert_eq!(list_values(&textgrid, "number = "), ["0.800000"]);
    let json = format_json(create_annotation());
    assert_eq!(json["phones"][0]["label"], "nasal");
    assert_eq!([&json["syllables"][0], &json["speech_rate"], &json["articulation_rate"]], [0.8, 0.5, 2.0]);
}

#[test]
fn channels_have_their_own_tiers_talk_time_and_overlap() {
    let textgrid = format_labels(Format::TextGrid, create_channel_annotation());
    assert_eq!(list_values(&textgrid, "name = "), ["channel0", "channel1", "channel2"]);
    let rttm = format_labels(Format::Rttm, create_channel_annotation());
    assert_eq!(rttm.lines().nth(1), Some("SPEAKER call 2 0.600000 0.600000 <NA> <NA> channel1 <NA> <NA>"));
    let segments = format_labels(Format::Segments, create_channel_annotation());
    assert_eq!(segments.lines().nth(2), Some("call-channel1-000001500-000001600 call 1.500000 1.600000 1"));
    let json = format_json(create_channel_annotation());
    assert_eq!(json["speech"], json!([{"start": 0.0, "end": 1.2}, {"start": 1.5, "end": 1.6}]));
    assert_eq!(json["channels"][1]["talk_time"], 0.7);
    assert_eq!(json["overlap"], 0.5);
}

#[test]
fn binary_scores_are_single_digits() {
    let mut output = Vec::new();
    for probability in [0.0, 0.0625, 1.0] {
        write_score(&mut output, ms(0)..ms(10), probability).unwrap();
    }
    assert_eq!(output, b"0.000000\t0.010000\t0\n0.000000\t0.010000\t0.062500\n0.000000\t0.010000\t1\n");
}
