//! `mode=segment`, `segment-end`, fades, and one WAV file per segment.

use crate::audio::{generate_low_noise, load_sentence, load_two_sentences, to_sample_count};
use crate::fixture::PipelineFixture;
use crate::harness::{TestHarness, to_bytes};
use crate::vadfilter::{extract_speech, format_pattern};
use gst::prelude::*;
use gstspeechseg::meta::ChannelActivity;

fn to_samples(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect()
}

#[test]
fn segment_mode_pushes_one_buffer_per_segment() {
    let signal = load_two_sentences();
    let output = TestHarness::run("vadfilter mode=segment", &signal);
    assert_eq!(format_pattern(&output), "gDgDg");
    assert!(output.bytes() == to_bytes(&extract_speech(&signal, &output)));
    let get_span = |buffer: &gst::Buffer| {
        buffer.pts().unwrap().seconds_f64()..(buffer.pts().unwrap() + buffer.duration().unwrap()).seconds_f64()
    };
    assert_eq!(output.buffers().map(get_span).collect::<Vec<_>>(), output.segments());
    assert!(output.metas::<ChannelActivity>().iter().all(|meta| meta.activity.segment_start && meta.segment_end));
}

#[test]
fn segment_buffer_is_pushed_with_the_speech_end_message() {
    let mut harness = TestHarness::new("vadfilter mode=segment");
    let mut counts = Vec::new();
    for chunk in load_two_sentences().chunks(700) {
        let output = harness.push(chunk, 700).take();
        counts.extend((!output.messages.is_empty()).then(|| output.buffers().count()));
    }
    assert_eq!(counts, [0, 1, 0, 1]);
}

#[test]
fn segment_mode_limits_segments_to_30_seconds_by_default() {
    let signal = load_sentence(0).repeat(12);
    let output = TestHarness::run("vadfilter mode=segment min-silence-duration=2000000000", &signal);
    assert_eq!(output.buffers().count(), 2);
    assert!(output.buffers().all(|buffer| buffer.duration() <= Some(30.seconds())));
    assert!(output.bytes() == to_bytes(&extract_speech(&signal, &output)));
}

#[test]
fn segment_mode_fills_a_lost_packet_with_silence() {
    let signal = load_two_sentences();
    let (before, after) = signal.split_at(to_sample_count(2.5));
    let mut harness = TestHarness::new("vadfilter mode=segment");
    let output = harness.push(before, 320).skip_with_discont(20.mseconds()).push(&after[320..], 320).finish();
    let expected = [before, &[0.0; 320], &after[320..]].concat();
    assert_eq!(output.buffers().count(), 2);
    assert!(output.bytes() == to_bytes(&extract_speech(&expected, &output)));
}

#[test]
fn segment_end_marks_the_last_buffer_of_each_segment() {
    // With 10 ms buffers, each edge is at the end of a buffer.
    for (mode, buffer_size) in [("mark", 160), ("mute", 1000), ("drop", 160)] {
        let output =
            TestHarness::new(&format!("vadfilter mode={mode}")).push(&load_two_sentences(), buffer_size).finish();
        let last_metas = output.metas::<ChannelActivity>().into_iter().filter(|meta| meta.segment_end);
        let ends: Vec<_> = last_metas.map(|meta| meta.activity.extent.original().end.seconds_f64()).collect();
        assert_eq!(ends, output.segments().iter().map(|segment| segment.end).collect::<Vec<_>>(), "{mode}");
    }
}

#[test]
fn fades_change_only_the_ends_of_the_padding() {
    // The offset makes each cut a step.
    let signal: Vec<_> = load_two_sentences().iter().map(|sample| sample + 0.1).collect();
    for mode in ["mute", "drop", "segment"] {
        let run = |fade_ns: u64, buffer_size| {
            let description = format!("vadfilter mode={mode} fade-duration={fade_ns}");
            to_samples(&TestHarness::new(&description).push(&signal, buffer_size).finish().bytes())
        };
        let unfaded = run(0, 1000);
        let faded = run(10_000_000, 1000);
        assert!(faded == run(10_000_000, 37), "{mode}");
        assert_eq!(faded.len(), unfaded.len());
        let changed: Vec<_> = (0..faded.len()).filter(|&index| faded[index] != unfaded[index]).collect();
        assert!((4 * 150..=4 * 160).contains(&changed.len()), "{mode}: {}", changed.len());
        let padded = [&[0.0], &faded[..], &[0.0]].concat();
        let max_step =
            changed.iter().flat_map(|&index| padded[index..index + 3].array_windows()).map(|[a, b]| (a - b).abs());
        assert!(max_step.fold(0.0, f32::max) < 0.02, "{mode}");
    }
}

#[test]
fn fade_is_limited_to_the_padding() {
    let run = |fade_ns: u64| {
        let description = format!("vadfilter mode=drop pre-roll=20000000 post-roll=20000000 fade-duration={fade_ns}");
        TestHarness::run(&description, &load_two_sentences()).bytes()
    };
    assert!(run(500_000_000) == run(20_000_000));
}

#[test]
fn sink_writes_the_same_wav_files_in_every_mode() {
    let signal = load_two_sentences();
    let segments = TestHarness::run("vadfilter", &signal).segments();
    for options in [
        "",
        "mode=mute",
        "mode=drop squash=true",
        "mode=segment",
        "align-metas=false",
        "! audiobuffersplit output-buffer-duration=7/10",
        "mode=segment ! audiobuffersplit output-buffer-duration=1/50",
        "align-metas=false ! audiobuffersplit output-buffer-duration=7/10",
    ] {
        let fixture = PipelineFixture::new(&signal);
        let source = crate::fixture::SOURCE;
        fixture.run(&format!("{source} ! vadfilter {options} ! speechsegsink location=@/a-%04d.wav")).unwrap();
        assert_eq!(fixture.list_outputs(), ["a-0001.wav", "a-0002.wav"], "{options}");
        for (name, segment) in fixture.list_outputs().iter().zip(&segments) {
            let expected = to_bytes(&signal[to_sample_count(segment.start)..to_sample_count(segment.end)]);
            let actual = fixture.read(name);
            assert!(actual.ends_with(&expected), "{options}: {name}");
            assert_eq!(
                String::from_utf8(fixture.run_shell(&format!("soxi -s {name}"))).unwrap().trim(),
                (expected.len() / 4).to_string()
            );
        }
    }
}

#[test]
fn wav_file_appears_when_its_segment_ends() {
    for options in ["mode=mark", "mode=drop", "mode=segment", "align-metas=false"] {
        let fixture = PipelineFixture::new(&[]);
        let sink = fixture.expand("speechsegsink async=false location=@/%02d.wav");
        let mut harness = TestHarness::new(&format!("vadfilter {options} ! tee name=t ! {sink} t. ! identity"));
        let mut message_count = 0;
        for chunk in [load_two_sentences(), generate_low_noise(1.0)].concat().chunks(320) {
            message_count += harness.push(chunk, 320).take().messages.len();
            assert_eq!(fixture.list_outputs().len(), message_count / 2, "{options} at {}", harness.now());
        }
        assert_eq!(fixture.list_outputs(), ["01.wav", "02.wav"]);
    }
}
