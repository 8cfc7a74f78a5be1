//! The README's pipelines on real media files.

use crate::audio::load_two_sentences;
use crate::fixture::{FFMPEG_INPUT, PipelineFixture, SOX_INPUT};
use crate::harness::{TestHarness, compute_frame_agreement};

/// Runs both pipelines of the README on `name`, and compares the segments with those of the uncompressed signal.
fn run_readme_pipelines(fixture: &PipelineFixture, name: &str, source_factory: &str) -> Result<(), String> {
    let source = format!("{source_factory} location=@/{name} ! decodebin ! audioconvert");
    let trim_result = fixture.run(&format!("{source} ! vadfilter mode=drop ! wavenc ! filesink location=@/speech.wav"));
    let analyzers = "vadfilter ! tee name=t ! speechsegsink location=@/a.txt t. ! phonesegmenter ! hfccextract";
    let label_result = fixture.run(&format!("{source} ! {analyzers} ! speechsegsink location=@/a.TextGrid"));
    assert_eq!(trim_result.is_ok(), label_result.is_ok(), "{name}: {trim_result:?} {label_result:?}");
    label_result?;

    let actual = fixture.read_segments("a.txt");
    let expected = TestHarness::run("vadfilter", &load_two_sentences()).segments();
    assert!(compute_frame_agreement(&actual, &expected, 10.0) > 0.94, "{name}: {actual:?}");
    let speech_duration: f64 = actual.iter().map(|segment| segment.end - segment.start).sum();
    let trimmed_duration: f64 =
        String::from_utf8(fixture.run_shell("soxi -D speech.wav")).unwrap().trim().parse().unwrap();
    assert!((trimmed_duration - speech_duration).abs() < 0.01, "{name}: {trimmed_duration} s of speech");
    Ok(())
}

#[test]
fn ordinary_wav_files_give_correct_times() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    for (name, command) in [
        ("ima.wav", format!("{SOX_INPUT} -e ima-adpcm")),
        ("ms.wav", format!("{SOX_INPUT} -e ms-adpcm")),
        ("ima_stereo.wav", format!("{FFMPEG_INPUT} -ar 44100 -ac 2 -c:a adpcm_ima_wav")),
        ("ms_8k.wav", format!("{FFMPEG_INPUT} -ar 8000 -c:a adpcm_ms")),
        ("mulaw.wav", format!("{SOX_INPUT} -r 8000 -e mu-law")),
        ("gsm.wav", format!("{SOX_INPUT} -r 8000 -e gsm-full-rate")),
        ("6k.wav", format!("{SOX_INPUT} -b 16 -r 6000")),
        ("384k.wav", format!("{SOX_INPUT} -b 24 -r 384000")),
    ] {
        fixture.run_shell(&format!("{command} {name}"));
        run_readme_pipelines(&fixture, name, "filesrc").unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    run_readme_pipelines(&fixture, "ima.wav", "pushfilesrc").unwrap();
}

#[test]
fn wav_file_with_odd_data_size_gives_correct_times_or_an_error_with_the_remedy() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    fixture.run_shell(&format!("{SOX_INPUT} -b 24 odd.wav trim 0 159999s"));
    if let Err(error) = run_readme_pipelines(&fixture, "odd.wav", "filesrc") {
        assert!(error.contains("use pushfilesrc"), "{error}");
    }
    run_readme_pipelines(&fixture, "odd.wav", "pushfilesrc").unwrap();
}

#[test]
fn mp3_and_mp4_with_video_give_correct_times() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    fixture.run_shell(&format!("{FFMPEG_INPUT} -ar 44100 -ac 2 a.mp3"));
    fixture
        .run_shell(&format!("{FFMPEG_INPUT} -f lavfi -i testsrc=d=10:s=32x32:r=25 -ar 48000 -pix_fmt yuv420p a.mp4"));
    for name in ["a.mp3", "a.mp4"] {
        run_readme_pipelines(&fixture, name, "filesrc").unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn decodebin_does_not_extend_the_last_segment_over_a_short_final_pause() {
    let signal = load_two_sentences();
    let segments = TestHarness::run("vadfilter", &signal).segments();
    // The pause is longer than the post-roll, but too short to close the segment before the stream ends.
    let duration = segments[0].end + 0.1;
    let fixture = PipelineFixture::new(&signal);
    fixture.run_shell(&format!("{SOX_INPUT} -b 16 -e signed short.wav trim 0 {duration}"));
    let detect_segments = |decoder| {
        let analysis = "vadfilter ! speechsegsink location=@/a.txt";
        fixture.run(&format!("filesrc location=@/short.wav ! {decoder} ! {analysis}")).unwrap();
        fixture.read_segments("a.txt")
    };
    let expected = detect_segments("wavparse");
    assert!(expected[0].end < duration - 0.02, "{expected:?}");
    assert_eq!(detect_segments("decodebin"), expected);
}
