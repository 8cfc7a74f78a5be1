import io
import json
import pickle
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from reference_cepstra import compute_kaldi, compute_librosa, compute_whisper

import speechseg


def resample(talk, rate):
    return soxr.resample(talk[:200000], 16000, rate).astype(np.float32) / 32768


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100, 48000])
@pytest.mark.parametrize(
    ("options", "compute_reference", "reference_options"),
    [
        ({"convention": "kaldi", "deltas": 2}, compute_kaldi, {"deltas": 2}),
        (
            {"convention": "kaldi", "output": "filterbank", "filters": 80},
            compute_kaldi,
            {"filterbank": True, "num_bins": 80},
        ),
        (
            {"convention": "kaldi", "output": "filterbank", "energy": "log", "deltas": 2, "delta_window": 3},
            compute_kaldi,
            {"filterbank": True, "use_energy": True, "deltas": 2, "delta_window": 3},
        ),
        ({"convention": "librosa", "deltas": 2}, compute_librosa, {"deltas": 2}),
        (
            {"convention": "librosa", "output": "filterbank", "deltas": 2, "delta_window": 2},
            compute_librosa,
            {"filterbank": True, "deltas": 2, "delta_window": 2},
        ),
    ],
)
def test_features_match_the_real_tool(talk, rate, options, compute_reference, reference_options):
    signal = resample(talk, rate)
    expected = compute_reference(signal, rate, **reference_options)
    np.testing.assert_allclose(speechseg.compute_features(signal, rate, **options), expected, rtol=0, atol=0.002)


@pytest.mark.parametrize("band_count", [80, 128])
@pytest.mark.parametrize("length", [190, 30079, 30080, 200000])
def test_features_match_whisper(talk_float, band_count, length):
    signal = talk_float[:length]
    actual = speechseg.compute_features(signal, convention="whisper", filters=band_count)
    np.testing.assert_allclose(actual, compute_whisper(signal, 16000, band_count), rtol=0, atol=0.002)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000])
def test_whisper_features_match_ffmpegs_resampling(talk, rate):
    signal = resample(talk, rate)
    command = f"ffmpeg -v error -f f32le -ar {rate} -i - -f f32le -ar 16000 -".split(" ")
    resampled = subprocess.run(command, input=signal.tobytes(), stdout=subprocess.PIPE, check=True).stdout
    expected = compute_whisper(np.frombuffer(resampled, np.float32), 16000)
    actual = speechseg.compute_features(signal, rate, convention="whisper")
    assert actual.shape == expected.shape
    # The resamplers extend the signal differently beyond its ends.
    np.testing.assert_allclose(actual[2:-2], expected[2:-2], rtol=0, atol=0.002)


def test_empty_audio_gives_empty_results():
    assert speechseg.compute_features([], convention="whisper").shape == (0, 80)
    assert speechseg.get_phone_boundaries([]) == []
    assert speechseg.pack_segments([]) == []


def test_invalid_setting_is_named():
    with pytest.raises(ValueError, match="fft_size is 64"):
        speechseg.compute_features([0.0], fft_size=64)
    with pytest.raises(ValueError, match="second_frame_step_ms is"):
        speechseg.get_phone_boundaries([0.0], method="distbic", second_frame_step_ms=0.001)
    with pytest.raises(TypeError, match="n_mels"):
        speechseg.compute_features([0.0], n_mels=80)


@pytest.mark.parametrize("method", ["twostage", "dacdec3"])
def test_phone_boundaries_equal_the_commands(talk, run_command, tmp_path, method):
    sentence = talk[24000:100000]
    soundfile.write(tmp_path / "talk.wav", sentence, 16000)
    output = run_command("phones", tmp_path / "talk.wav", "--method", method, "--sensitivity", 0.6, "-f", "phn")
    expected = set(np.loadtxt(io.StringIO(output), int, usecols=(0, 1)).ravel()) - {0, len(sentence)}
    boundaries = speechseg.get_phone_boundaries(sentence, 16000, method=method, sensitivity=0.6)
    assert len(boundaries) > 30
    assert [boundary["position"] for boundary in boundaries] == sorted(expected)


def test_phone_classes_and_syllables_equal_the_commands(talk, run_command, tmp_path):
    sentence = talk[24000:100000]
    soundfile.write(tmp_path / "talk.wav", sentence, 16000)
    expected = json.loads(run_command("phones", tmp_path / "talk.wav", "-f", "json"))
    intervals = speechseg.get_phone_intervals(sentence, return_seconds=True)
    assert [interval["class"] for interval in intervals] == [phone["label"] for phone in expected["phones"]]
    for key in ("start", "end"):
        expected_times = [phone[key] for phone in expected["phones"]]
        assert [interval[key] for interval in intervals] == pytest.approx(expected_times, abs=1e-6)
    nuclei = speechseg.get_syllable_nuclei(sentence, return_seconds=True)
    assert len(nuclei) > 5
    assert nuclei == pytest.approx(expected["syllables"], abs=1e-4)
    with pytest.raises(ValueError, match="method"):
        speechseg.get_syllable_nuclei(sentence, method="svf")


def test_chunks_keep_all_speech_and_map_back(talk):
    segments = speechseg.get_speech_timestamps(talk, max_speech_duration_s=12)
    chunks = pickle.loads(pickle.dumps(speechseg.pack_segments(segments, max_duration_s=12)))
    assert len(chunks) < len(segments)
    assert [segment for chunk in chunks for segment in chunk.segments] == segments
    for chunk in chunks:
        samples = chunk.extract(talk)
        assert len(samples) / 16000 == chunk.duration <= 12
        indices = np.arange(0, len(samples), 997)
        original_indices = [round(chunk.to_original_time(index / 16000) * 16000) for index in indices]
        assert samples[indices].tolist() == talk[original_indices].tolist()
        assert chunk.to_original_time(99, is_end=True) == chunk.spans[-1][1] / 16000


@pytest.mark.parametrize(
    "segments", [[{"start": 0.5, "end": 1.5}], [{"start": 9, "end": 5}], [{"start": -1, "end": 5}]]
)
def test_invalid_segments_are_rejected(segments):
    with pytest.raises(ValueError, match="segments contains"):
        speechseg.pack_segments(segments)
