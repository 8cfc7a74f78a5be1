//! The files that `speechsegsink` writes.

use crate::audio::{generate_low_noise, load_two_sentences};
use crate::fixture::{PipelineFixture, SOURCE, get_element, play_to_end, play_until_eos, preroll, stop_pipeline};
use crate::harness::TestHarness;
use gst::prelude::*;

const ALL_ANALYZERS: &str = "vadfilter ! phonesegmenter ! hfccextract";

#[test]
fn files_have_the_original_times_in_every_mode() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    fixture.write_file("vadfilter", "a.TXT");
    assert_eq!(fixture.read_segments("a.TXT"), TestHarness::run("vadfilter", &load_two_sentences()).segments());
    let modes = ["mode=mute", "mode=drop", "mode=drop squash=true", "mode=segment", "mode=segment squash=true"];
    for name in ["a.TextGrid", "a.json", "a.scores"] {
        let expected = fixture.write_file(ALL_ANALYZERS, name);
        for options in modes {
            let elements = format!("vadfilter {options} ! queue ! phonesegmenter ! hfccextract");
            assert!(fixture.write_file(&elements, name) == expected, "{name}, {options}");
        }
    }
}

#[test]
fn speech_formats_list_each_segment() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    for (name, marker) in [("a.srt", "-->"), ("a.segments", " a "), ("a.rttm", "SPEAKER a"), ("a.ffconcat", "/in'")] {
        fixture.write_file("vadfilter", name);
        assert_eq!(fixture.read_text(name).matches(marker).count(), 2, "{}", fixture.read_text(name));
    }
}

#[test]
fn ffconcat_refers_to_the_given_media_and_its_start_time() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let sink = "speechsegsink location=@/a.ffconcat media-location=/videos/a.ts media-start-time=100000000000";
    fixture.run(&format!("{SOURCE} ! vadfilter ! {sink}")).unwrap();
    let text = fixture.read_text("a.ffconcat");
    let start = TestHarness::run("vadfilter", &load_two_sentences()).segments()[0].start;
    assert!(text.contains("/videos/a.ts"), "{text}");
    assert!(text.contains(&format!("inpoint {:.6}", 100.0 + start)), "{text}");
}

#[test]
fn results_survive_elements_that_merge_split_or_encode_buffers() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let transforms = [
        "audiobuffersplit output-buffer-duration=1/2",
        "audiobuffersplit output-buffer-duration=1/200 ! audiobuffersplit output-buffer-duration=3/10",
        "audioconvert ! flacenc ! flacparse ! flacdec",
    ];
    let unaligned = "vadfilter align-metas=false ! phonesegmenter align-metas=false ! hfccextract align-metas=false";
    for analyzers in [ALL_ANALYZERS, unaligned, "vadfilter mode=drop ! phonesegmenter ! hfccextract"] {
        for name in ["a.json", "a.scores", "a.npz"] {
            let expected = fixture.write_file(analyzers, name);
            for transform in transforms {
                let actual = fixture.write_file(&format!("{analyzers} ! {transform}"), name);
                assert!(actual == expected, "{analyzers} ! {transform}, {name}");
            }
        }
    }
}

#[test]
fn reader_returns_each_result_once_behind_opusenc() {
    let expected = TestHarness::run(ALL_ANALYZERS, &load_two_sentences()).read_results();
    let actual =
        TestHarness::run(&format!("{ALL_ANALYZERS} ! audioconvert ! opusenc"), &load_two_sentences()).read_results();
    assert_eq!(actual["features"].len(), 999);
    assert!(actual == expected);
}

#[test]
fn metas_that_vadfilter_copies_count_once() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    assert!(fixture.write_file("hfccextract ! vadfilter", "a.npy") == fixture.write_file("hfccextract", "a.npy"));
    assert!(fixture.read_text("a.npy").contains("'shape': (999, 12)"));
    let read_boundaries =
        |elements| TestHarness::run(elements, &load_two_sentences()).read_results().remove("phones").unwrap();
    assert_eq!(read_boundaries("phonesegmenter ! vadfilter"), read_boundaries("phonesegmenter"));
}

#[test]
fn praat_opens_the_textgrid() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    fixture.write_file("vadfilter ! phonesegmenter", "a.TextGrid");
    let script = "Read from file: \"a.TextGrid\"\nn = Count intervals where: 1, \"is equal to\", \"speech\"\n\
        t$ = Get tier name: 2\nd = Get total duration\nwriteInfo: n, \" \", t$, \" \", d\n";
    std::fs::write(fixture.path("check.praat"), script).unwrap();
    assert_eq!(String::from_utf8(fixture.run_shell("praat_nogui --run check.praat")).unwrap(), "2 phones 10");
}

#[test]
fn silence_prerolls_a_tee_and_gives_valid_empty_files() {
    let fixture = PipelineFixture::new(&generate_low_noise(5.0));
    let branches = "vadfilter mode=drop ! tee name=u ! queue ! wavenc ! filesink location=@/a.wav \
        u. ! queue ! hfccextract ! speechsegsink location=@/a.npy u. ! queue ! speechsegsink location=@/a.json";
    fixture.run(&format!("{SOURCE} ! tee name=t ! queue ! fakesink t. ! queue ! {branches}")).unwrap();
    assert_eq!(fixture.read("a.wav")[36..], *b"data\0\0\0\0");
    assert!(fixture.read_text("a.npy").contains("'shape': (0, 12)"));
    assert_eq!(fixture.read_text("a.json"), "{\n  \"duration\": 5.000000,\n  \"speech\": [\n  ]\n}\n");
}

#[test]
fn sink_does_not_block_a_tee_without_queues() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    for options in ["", "async=false"] {
        let branches = format!("tee name=t ! speechsegsink {options} location=@/a.txt t. ! hfccextract ! fakesink");
        fixture.run(&format!("{SOURCE} ! vadfilter mode=drop ! {branches}")).unwrap();
        assert_eq!(fixture.read_segments("a.txt").len(), 2);
    }
}

#[test]
fn stop_without_eos_writes_the_results_so_far() {
    let fixture = PipelineFixture::new(&[]);
    let description =
        fixture.expand("vadfilter ! tee name=t ! speechsegsink async=false location=@/a.txt t. ! identity");
    let mut harness = TestHarness::new(&description);
    harness.push(&load_two_sentences()[..80_000], 1000);
    assert_eq!(fixture.list_outputs(), [""; 0]);
    harness.inner.element().unwrap().set_state(gst::State::Null).unwrap();
    assert_eq!(fixture.read_segments("a.txt").len(), 1);
}

#[test]
fn pipeline_is_reusable_through_ready() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let pipeline = fixture.create_pipeline(&format!("{SOURCE} ! vadfilter name=vad ! speechsegsink name=sink"));
    for (name, channel) in [("a.csv", -1), ("b.csv", -1), ("b.csv", -1), ("failed.csv", 5), ("c.csv", -1)] {
        get_element(&pipeline, "sink").set_property("location", fixture.path(name));
        get_element(&pipeline, "vad").set_property("channel", channel);
        assert_eq!(play_until_eos(&pipeline).is_ok(), channel < 0, "{name}");
        stop_pipeline(&pipeline, gst::State::Ready);
        pipeline.bus().unwrap().iter().for_each(drop);
    }
    pipeline.set_state(gst::State::Null).unwrap();
    assert_eq!(fixture.list_outputs(), ["a.csv", "b.csv", "c.csv"]);
    assert_eq!(fixture.read_text("a.csv").lines().count(), 3);
    assert_eq!(fixture.read_text("b.csv"), fixture.read_text("a.csv"));
    assert_eq!(fixture.read_text("c.csv"), fixture.read_text("a.csv"));
}

#[test]
fn flushing_seek_restarts_the_output_with_the_original_times() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let sinks = "tee name=t ! speechsegsink location=@/a.txt t. ! speechsegsink location=@/%d.wav";
    let pipeline = fixture.create_pipeline(&format!("{SOURCE} ! vadfilter ! {sinks}"));
    preroll(&pipeline);
    pipeline.seek_simple(gst::SeekFlags::FLUSH | gst::SeekFlags::ACCURATE, 4500.mseconds()).unwrap();
    play_to_end(&pipeline).unwrap();
    let segments = fixture.read_segments("a.txt");
    assert_eq!(fixture.list_outputs(), ["1.wav", "a.txt"]);
    assert_eq!(segments.len(), 1);
    assert!((5.0..6.0).contains(&segments[0].start), "{segments:?}");
}

#[test]
fn preroll_alone_writes_no_file() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let pipeline = fixture.create_pipeline(&format!("{SOURCE} ! vadfilter ! speechsegsink location=@/a.txt"));
    preroll(&pipeline);
    pipeline.set_state(gst::State::Null).unwrap();
    assert_eq!(fixture.list_outputs(), [""; 0]);
}

#[test]
fn concatenated_files_give_consecutive_times_and_contiguous_speech() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let sinks =
        "tee name=t ! queue ! speechsegsink location=@/a.txt t. ! queue ! audiorate ! filesink location=@/speech";
    fixture
        .run(&format!("concat name=c ! vadfilter mode=drop squash=true ! {sinks} {SOURCE} ! c. {SOURCE} ! c."))
        .unwrap();
    let segments = fixture.read_segments("a.txt");
    assert_eq!(segments.len(), 4);
    // The detector's state carries over, and 10 s is not a whole number of its 32 ms steps.
    assert!((segments[2].start - segments[0].start - 10.0).abs() < 0.033, "{segments:?}");
    let speech_duration: f64 = segments.iter().map(|segment| segment.end - segment.start).sum();
    assert!((fixture.read("speech").len() as f64 / 64_000.0 - speech_duration).abs() < 1e-3);
}
