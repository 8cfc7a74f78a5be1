//! The subcommand `features`, compared with the tools whose conventions it follows.

use crate::fixture::{TestDirectory, encode_wav, load_sentence};

const TOLERANCE: f64 = 0.002;

/// Quiet speech before loud speech, so that a clamp against the running maximum gives wrong values.
fn create_directory_with_late_peak() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("loud.wav", encode_wav(&load_sentence(1)));
    directory.run("sox -v 0.02 talk.wav -v 1 loud.wav in.wav");
    directory
}

#[track_caller]
fn assert_agrees(directory: &TestDirectory, options: &str, reference: &str) {
    directory.run(&format!("speechseg features in.wav {options} > actual.npy"));
    let script = format!(
        r#"
import numpy, soundfile
samples, rate = soundfile.read("in.wav", dtype="float32")
{reference}
actual = numpy.load("actual.npy")
assert actual.shape == expected.shape, (actual.shape, expected.shape)
print(abs(actual - expected).max())
"#
    );
    let max_error: f64 = directory.run_python(&script).trim().parse().unwrap();
    assert!(max_error <= TOLERANCE, "{options}: {max_error}");
}

#[test]
fn librosa_convention_is_exact_with_deltas() {
    let directory = create_directory_with_late_peak();
    let reference = "import librosa
mfcc = librosa.feature.mfcc(y=samples, sr=rate)
expected = numpy.vstack([mfcc, librosa.feature.delta(mfcc), librosa.feature.delta(mfcc, order=2)]).T";
    assert_agrees(&directory, "--convention librosa --deltas 2", reference);
    directory.run("sox in.wav -r 44100 upsampled.wav; mv upsampled.wav in.wav");
    assert_agrees(&directory, "--convention librosa --deltas 2", reference);
}

#[test]
fn whisper_convention_is_exact() {
    let reference = r#"import librosa
mel = librosa.feature.melspectrogram(y=samples, sr=rate, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect")
log_mel = numpy.log10(numpy.maximum(mel[:, :-1], 1e-10))
expected = (numpy.maximum(log_mel, log_mel.max() - 8).T + 4) / 4"#;
    assert_agrees(&create_directory_with_late_peak(), "--convention whisper", reference);
}

#[test]
fn npz_has_the_original_time_of_each_speech_frame() {
    let directory = TestDirectory::new();
    directory.run("speechseg features talk.wav --vad --format npz --out-dir out");
    let edges = directory.detect_edges("talk.wav");
    let script = format!(
        r#"
import numpy
archive = numpy.load("out/talk.npz")
times = archive["times"]
assert len(times) == len(archive["features"])
runs = numpy.split(times, numpy.flatnonzero(numpy.diff(times) > 0.011) + 1)
numpy.testing.assert_allclose([time for run in runs for time in (run[0], run[-1])], {edges:?}, atol=0.03)
"#
    );
    directory.run_python(&script);
}

#[test]
fn kaldiio_loads_the_archives_by_relative_name() {
    let directory = TestDirectory::new();
    directory.run("mkdir -p in/a in/b; cp talk.wav in/a; cp talk.wav in/b; speechseg features talk.wav > expected.npy");
    directory.run("speechseg features in --format ark --out-dir out; cat out/*/*.scp > feats.scp");
    let script = r#"
import kaldiio, numpy
matrices = kaldiio.load_scp("feats.scp")
assert all(numpy.array_equal(matrix, numpy.load("expected.npy")) for matrix in matrices.values())
print(*matrices)
"#;
    assert_eq!(directory.run_python(script), "a_talk b_talk\n");
}

#[test]
fn mixed_sample_rates_require_the_rate_option() {
    let directory = TestDirectory::new();
    directory.run("mkdir in; cp talk.wav in/a.wav; sox talk.wav -r 48000 -c 2 in/b.wav");
    for options in ["", "--skip-existing", "--shard 2/2"] {
        let stderr = directory.run_expecting_failure(&format!("speechseg features in -o out {options}"));
        assert!(stderr.contains("in/b.wav: the sample rate is 48000 Hz"), "{options}: {stderr}");
        assert_eq!(directory.list_files("out"), ["a.npy"]);
    }
    directory.run("speechseg features in -o whisper --convention whisper");
    directory.run("speechseg features in -o resampled --rate 16000 --mono --convention kaldi --output filterbank");
    let script = r#"
import numpy
original, resampled = (numpy.load(f"resampled/{name}.npy")[120:380, :-1] for name in "ab")
print(abs(original - resampled).mean())
"#;
    let mean_error: f64 = directory.run_python(script).trim().parse().unwrap();
    assert!(mean_error < 0.05, "{mean_error}");
}
