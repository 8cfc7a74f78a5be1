//! `hfccextract`'s metas, and its conventions against the tools that they come from.

use crate::audio::{generate_noise, generate_signal, load_sentence, load_two_sentences, scale_signal, to_sample_count};
use crate::fixture::PipelineFixture;
use crate::harness::{TestHarness, to_bytes};
use gst::prelude::*;
use gstspeechseg::meta::Cepstra;
use std::io::Write;
use std::process::{Command, Stdio};

fn extract_values(description: &str, signal: &[f32]) -> Vec<f32> {
    TestHarness::run(description, signal).metas::<Cepstra>().iter().flat_map(Cepstra::values).collect()
}

/// Runs `tests/reference_cepstra.py` on `signal`.
fn compute_reference(arguments: &[&str], signal: &[f32]) -> Vec<f32> {
    let python = std::env::var("SPEECHSEG_PYTHON").expect("`make test` sets SPEECHSEG_PYTHON to a Python with librosa");
    let mut command = Command::new(python);
    command.arg("tests/reference_cepstra.py").args(arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&to_bytes(signal)).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    output.stdout.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect()
}

#[test]
fn frame_is_attached_to_the_buffer_that_it_starts_in() {
    let output = TestHarness::run("hfccextract deltas=2 energy=log", &load_sentence(0));
    let mut index = 0;
    for (buffer, meta) in output.buffers().zip(output.metas::<Cepstra>()).filter(|(_, meta)| meta.rows > 0) {
        let span = buffer.pts().unwrap()..buffer.pts().unwrap() + buffer.duration().unwrap();
        assert_eq!(
            (meta.index, meta.timestamp, meta.step, meta.columns),
            (index, 10.mseconds() * index, 10.mseconds(), 39)
        );
        assert!(
            span.contains(&meta.timestamp) && span.contains(&(meta.timestamp + meta.step * u64::from(meta.rows - 1)))
        );
        assert_eq!(meta.values().len(), 39 * meta.rows as usize);
        index += u64::from(meta.rows);
    }
    assert_eq!((index, output.messages.len()), (298, 0));
}

#[test]
fn framing_restarts_after_a_gap() {
    let output = TestHarness::new("hfccextract")
        .push(&[0.1; 1000], 1000)
        .skip_with_discont(1.seconds())
        .push(&[0.1; 1000], 1000)
        .finish();
    let metas: Vec<_> =
        output.metas::<Cepstra>().iter().map(|meta| (meta.timestamp.useconds(), meta.index, meta.rows)).collect();
    assert_eq!(metas, [(0, 0, 5), (1_062_500, 5, 5)]);
}

#[test]
fn features_are_causal() {
    let quiet: Vec<_> = load_sentence(0).iter().map(|x| x * 0.001).collect();
    for description in ["hfccextract normalize=true", "hfccextract convention=kaldi", "hfccextract convention=librosa"]
    {
        let before = extract_values(description, &quiet[..to_sample_count(2.0)]).len();
        let [plain, with_loud_end] = [vec![], generate_noise(1, 0.5, 1.0)]
            .map(|end| extract_values(description, &[quiet.clone(), end].concat()));
        assert!(plain[..before] == with_loud_end[..before], "{description}");
    }
}

/// Returns the values of a `.npy` file.
fn parse_npy(bytes: &[u8]) -> Vec<f32> {
    let header_size = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
    bytes[header_size..].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

#[test]
fn sink_output_matches_the_reference_tools() {
    // The loudest frame comes last, so a clamp against the maximum so far would differ from librosa's and Whisper's.
    let signal = [vec![0.0; 5600], scale_signal(&load_sentence(0), 0.01), load_sentence(1)].concat();
    let fixture = PipelineFixture::new(&signal);
    let custom = "fft-size=512 frame-length=25000000 frame-step=10000000 filters=29 coefficients=12";
    for (options, arguments) in [
        ("convention=kaldi deltas=2", "kaldi 16000 deltas=2"),
        ("filters=40 energy=c0 convention=kaldi", "kaldi 44100 num_bins=40 use_energy=0"),
        ("output=filterbank filters=80 convention=kaldi", "kaldi 16000 filterbank=1 num_bins=80"),
        ("convention=librosa deltas=2 delta-window=3", "librosa 22050 deltas=2 delta_window=3"),
        (
            &format!("convention=librosa {custom}"),
            "librosa 16000 n_fft=512 win_length=400 hop_length=160 n_mels=29 n_mfcc=13",
        ),
        (
            "convention=librosa fft-size=401 filters=40 output=filterbank",
            "librosa 8000 n_fft=401 n_mels=40 filterbank=1",
        ),
        ("convention=whisper", "whisper 16000"),
        ("convention=whisper filters=128 align-metas=false", "whisper 16000 n_mels=128"),
    ] {
        let arguments: Vec<_> = arguments.split(' ').collect();
        let source = format!(
            "filesrc location=@/in ! rawaudioparse pcm-format=f32le num-channels=1 sample-rate={}",
            arguments[1]
        );
        fixture.run(&format!("{source} ! hfccextract {options} ! speechsegsink location=@/a.npy")).unwrap();
        let actual = parse_npy(&fixture.read("a.npy"));
        let expected = compute_reference(&arguments, &signal);
        assert_eq!(actual.len(), expected.len(), "{options}");
        let max_error = actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(max_error < 0.002, "{options}: {max_error}");
    }
}

#[test]
fn exact_clamp_restarts_the_deltas_at_each_gap() {
    // The loudest frame comes first, so the metas are exact too.
    let signal = [generate_signal(0.3, |time| (2000.0 * time).sin()), load_two_sentences()].concat();
    let elements = "hfccextract convention=librosa deltas=2";
    let fixture = PipelineFixture::new(&signal);
    let path = fixture.path("a.npy");
    let mut harness =
        TestHarness::new(&format!("{elements} ! tee name=t ! speechsegsink async=false location={path} t. ! identity"));
    for run in signal.chunks(50_000) {
        harness.push(run, 1000).skip_with_discont(1.seconds());
    }
    let streamed: Vec<_> = harness.finish().metas::<Cepstra>().iter().flat_map(Cepstra::values).collect();
    let written = parse_npy(&fixture.read("a.npy"));
    assert_eq!(written.len(), streamed.len());
    // The maximum is known after the first 0.3 s.
    let max_error = written.iter().zip(streamed).skip(60 * 20).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!(max_error < 1e-3, "{max_error}");
}

#[test]
fn defaults_follow_the_convention_and_the_output_in_any_order() {
    let count_columns =
        |options| TestHarness::run(&format!("hfccextract {options}"), &[0.0; 1000]).metas::<Cepstra>()[0].columns;
    assert_eq!(count_columns("convention=whisper"), 80);
    assert_eq!(count_columns("output=filterbank convention=kaldi"), 23);
    assert_eq!(count_columns("convention=kaldi output=filterbank"), 23);
    assert_eq!(count_columns("convention=whisper convention=kaldi"), 13);
}
