import io
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import soundfile
import soxr

import speechseg
from speechseg import get_speech_timestamps


def to_spans(segments):
    return [[segment["start"], segment["end"]] for segment in segments]


@pytest.mark.parametrize(
    ("rate", "channel_count", "arguments", "options"),
    [
        (16000, 1, {}, []),
        (44100, 2, {}, []),
        (8000, 1, {"method": "amr2"}, ["--method", "amr2"]),
        (
            48000,
            2,
            {"threshold": 0.7, "max_speech_duration_s": 3, "speech_pad_ms": 30},
            ["--threshold=0.7", "--max-speech-duration=3s", "--pre-roll=30ms", "--post-roll=30ms"],
        ),
    ],
)
def test_segments_equal_the_commands(talk, run_command, tmp_path, rate, channel_count, arguments, options):
    mono = soxr.resample(talk, 16000, rate)
    audio = np.stack([mono, mono // -3], axis=1)[:, :channel_count]
    soundfile.write(tmp_path / "talk.wav", audio, rate)
    times = np.loadtxt(io.StringIO(run_command("vad", tmp_path / "talk.wav", *options)), usecols=(0, 1))
    assert len(times) >= 5
    assert to_spans(get_speech_timestamps(audio, sampling_rate=rate, **arguments)) == np.round(times * rate).tolist()


class GradientTensor:
    requires_grad = True

    def __init__(self, array):
        self.array = array

    def detach(self):
        return self.array


def test_every_dtype_and_layout_gives_the_same_segments(talk, talk_float):
    expected = get_speech_timestamps(talk)
    assert len(expected) >= 5
    stereo = np.stack([talk_float, talk_float])
    unaligned = np.frombuffer(b"\0" + talk.tobytes(), np.int16, offset=1)
    for audio in [
        talk_float,
        talk_float.astype(np.float64),
        talk.astype(np.int32) << 16,
        talk.astype(">i2"),
        unaligned,
        np.repeat(talk, 2)[::2],
        talk[::-1].copy()[::-1],
        talk[None],
        talk[None, None],
        talk[:, None],
        stereo,
        stereo.T.copy(),
        talk_float.tolist(),
        GradientTensor(talk_float),
    ]:
        assert get_speech_timestamps(audio) == expected


@pytest.mark.parametrize("audio", [[], np.zeros(0), np.zeros((0, 2)), np.zeros((2, 0)), [0.1], np.full(16000, np.nan)])
def test_empty_or_invalid_samples_give_no_segments(audio):
    assert get_speech_timestamps(audio) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"audio": np.zeros((100, 100))}, "audio has the ambiguous shape"),
        ({"audio": np.zeros((2, 2))}, "audio has the ambiguous shape"),
        ({"audio": np.zeros((2, 2, 1000))}, "audio has the ambiguous shape"),
        ({"audio": np.full(1000, 3000.0)}, "audio has the floating-point sample 3000"),
        ({"audio": np.zeros(1000, np.int64)}, "audio has the dtype int64"),
        ({"audio": "talk.wav"}, "audio has the dtype"),
        ({"sampling_rate": 0}, "sampling_rate is 0"),
        ({"sampling_rate": -16000}, "sampling_rate is -16000"),
        ({"sampling_rate": 44.1}, "sampling_rate is 44.1"),
        ({"sampling_rate": None}, "sampling_rate is None"),
        ({"model": 16000}, "model is 16000"),
        ({"threshold": float("nan")}, "threshold is nan"),
        ({"speech_pad_ms": -1}, "speech_pad_ms is -1"),
        ({"method": "silero"}, "method is 'silero'"),
        ({"channel": 1}, "channel is 1"),
        ({"channel": 0, "per_channel": True}, "channel is 0"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        get_speech_timestamps(**{"audio": np.zeros(1000), **arguments})


def test_program_written_for_silero_runs(talk, tmp_path):
    soundfile.write(tmp_path / "talk.wav", soxr.resample(talk, 16000, 44100), 44100)
    model = speechseg.load_silero_vad(onnx=True)
    wav = speechseg.read_audio(tmp_path / "talk.wav")
    progress = []
    segments = get_speech_timestamps(
        wav, model, 0.5, 16000, max_speech_duration_s=float("inf"), progress_tracking_callback=progress.append
    )
    assert progress[-1] == 100
    np.testing.assert_allclose(to_spans(segments), to_spans(get_speech_timestamps(talk)), atol=800)
    in_seconds = get_speech_timestamps(wav, model, return_seconds=True)
    np.testing.assert_allclose(to_spans(in_seconds), np.divide(to_spans(segments), 16000), atol=0.051)

    speech = speechseg.collect_chunks(segments, wav)
    assert len(speech) == sum(end - start for start, end in to_spans(segments))
    assert len(speech) + len(speechseg.drop_chunks(segments, wav)) == len(wav)
    assert len(speechseg.collect_chunks([], wav)) == 0
    speechseg.save_audio(tmp_path / "speech.wav", speech)
    np.testing.assert_allclose(soundfile.read(tmp_path / "speech.wav")[0], speech, atol=2e-5)
    with pytest.warns(UserWarning, match="neg_threshold"):
        get_speech_timestamps(wav[:100], model, neg_threshold=0.1)


def test_unsupported_file_is_named(tmp_path):
    soundfile.write(tmp_path / "talk.flac", np.zeros(100), 16000)
    with pytest.raises(ValueError, match=r"talk\.flac"):
        speechseg.read_audio(tmp_path / "talk.flac")


def test_threads_and_processes_give_the_same_segments(talk):
    model = speechseg.load_silero_vad()
    model(talk[:512], 16000)
    detect = partial(get_speech_timestamps, model=pickle.loads(pickle.dumps(model)))
    expected = [detect(talk)] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detect, [talk] * 4)) == expected
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert pool.map(detect, [talk] * 4) == expected


def test_import_needs_only_numpy():
    script = "import sys, numpy; old = set(sys.modules); import speechseg; print(*set(sys.modules) - old)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {"speechseg"}
