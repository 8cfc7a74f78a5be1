"""Times the elements and the command beside their peers: speed.py RECORDINGS_DIRECTORY PEERS_EXECUTABLE.

A speed is a multiple of real time, in CPU time, from the fastest of several rounds. The times of speechseg and of the
Rust peers include starting the process and reading the file. Those of the Python peers include neither. The live rows
read a pipe in 10 ms buffers, and subtract the time of the same pipeline with `identity`.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import kaldi_native_fbank
import librosa
import numpy as np
import onnxruntime
import python_speech_features
import soundfile
import soxr

from common import list_methods, measure_cpu_and_memory, print_table

RATE = 16_000
LONG_SECONDS = 1200
LIVE_SECONDS = 300
SLOW_PEER_SECONDS = 60
SHORT_FILE_SECONDS = 3
ROUND_COUNT = 5
# With these properties, hfccextract computes as many values from as many samples as the peers do.
MFCC_PROPERTIES = "frame-length=25000000 energy=c0"


class Benchmark(NamedTuple):
    name: str
    input_description: str
    audio_seconds: float
    measure_cpu_seconds: Callable[[], float]
    measure_baseline_seconds: Callable[[], float] = lambda: 0.0


class Recording(NamedTuple):
    description: str
    path: Path
    rate: int
    channel_count: int


def write_recording(path: Path, audio: np.ndarray, rate: int, channel_gains: list[float]) -> Recording:
    soundfile.write(path, np.outer(soxr.resample(audio, RATE, rate), channel_gains), rate, "PCM_16")
    layout = "mono" if len(channel_gains) == 1 else "stereo"
    return Recording(f"{rate // 1000} kHz {layout}", path, rate, len(channel_gains))


def write_short_files(directory: Path, audio: np.ndarray) -> Path:
    directory.mkdir()
    for index, samples in enumerate(audio.reshape(-1, SHORT_FILE_SECONDS * RATE)):
        soundfile.write(directory / f"{index}.wav", samples, RATE, "PCM_16")
    return directory


def time_process(command: list[str]) -> float:
    return measure_cpu_and_memory(command).cpu_seconds


def time_call(analyze: Callable[[np.ndarray], object], audio: np.ndarray) -> float:
    # The first call also pays for page faults and just-in-time compilation.
    analyze(audio)
    start = time.process_time()
    analyze(audio)
    return time.process_time() - start


def time_live_pipeline(elements: str, recording: Recording) -> float:
    parser = f"rawaudioparse pcm-format=s16le sample-rate={recording.rate} num-channels={recording.channel_count}"
    description = f"fdsrc ! {parser} ! audiobuffersplit output-buffer-duration=1/100 ! {elements} ! fakesink"
    with subprocess.Popen(["cat", str(recording.path)], stdout=subprocess.PIPE) as source:
        return measure_cpu_and_memory(["gst-launch-1.0", "-q", *description.split()], source.stdout).cpu_seconds


def create_pipeline_benchmark(elements: str, recording: Recording) -> Benchmark:
    command = ["gst-launch-1.0", "-q", "filesrc", f"location={recording.path}"]
    command += f"! wavparse ! {elements} ! fakesink".split()
    return Benchmark(f"`{elements}`", recording.description, LONG_SECONDS, partial(time_process, command))


def create_live_benchmark(elements: str, recording: Recording) -> Benchmark:
    measure = partial(time_live_pipeline, elements, recording)
    measure_baseline = partial(time_live_pipeline, "identity", recording)
    return Benchmark(f"`{elements}`", f"{recording.description}, live", LIVE_SECONDS, measure, measure_baseline)


def create_command_benchmark(subcommand: str, input_description: str, path: Path) -> Benchmark:
    command = ["speechseg", subcommand, str(path), "--force", "--out-dir", str(path.parent / "results")]
    return Benchmark(f"`speechseg {subcommand}`", input_description, LONG_SECONDS, partial(time_process, command))


def create_call_benchmark(name: str, analyze: Callable[[np.ndarray], object], audio: np.ndarray) -> Benchmark:
    return Benchmark(name, "16 kHz mono", len(audio) / RATE, partial(time_call, analyze, audio))


def compute_librosa_mfcc(audio: np.ndarray) -> object:
    return librosa.feature.mfcc(y=audio, sr=RATE, n_mfcc=13, n_mels=29, n_fft=512, win_length=400, hop_length=160)


def compute_kaldi_mfcc(audio: np.ndarray) -> None:
    options = kaldi_native_fbank.MfccOptions()
    options.mel_opts.num_bins = 29
    options.frame_opts.dither = 0
    kaldi_native_fbank.OnlineMfcc(options).accept_waveform(RATE, audio)


def load_silero() -> Callable[[np.ndarray], None]:
    """Returns a function that runs Silero VAD one frame at a time, as a stream does."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model_path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    model = onnxruntime.InferenceSession(str(model_path), options)

    def run_inference(audio: np.ndarray) -> None:
        state = np.zeros((2, 1, 128), np.float32)
        rate = np.array(RATE)
        for frame in np.lib.stride_tricks.sliding_window_view(audio, 576)[::512]:
            _, state = model.run(None, {"input": frame[None], "state": state, "sr": rate})

    return run_inference


def print_speeds(title: str, benchmarks: list[Benchmark]) -> None:
    """Prints each speed and its ratio to the first. Rounds are interleaved, so a slow period affects all rows alike."""
    cpu_seconds = np.empty((ROUND_COUNT, len(benchmarks), 2))
    for round_seconds in cpu_seconds:
        round_seconds[:] = [(row.measure_cpu_seconds(), row.measure_baseline_seconds()) for row in benchmarks]
    total_seconds, baseline_seconds = cpu_seconds.min(axis=0).T
    speeds = np.array([row.audio_seconds for row in benchmarks]) / (total_seconds - baseline_seconds)
    rows = (
        [row.name, row.input_description, f"{speed:,.0f}", f"{speed / speeds[0]:.2f}"]
        for row, speed in zip(benchmarks, speeds, strict=True)
    )
    print_table(title, ["", "Input", "Speed", f"× {benchmarks[0].name}"], rows)


def run_benchmarks(audio: np.ndarray, directory: Path, peers_executable: str) -> None:
    live_audio = audio[: LIVE_SECONDS * RATE]
    slow_peer_audio = audio[: SLOW_PEER_SECONDS * RATE]
    narrowband = write_recording(directory / "narrowband.wav", audio, 8000, [1.0])
    mono = write_recording(directory / "mono.wav", audio, RATE, [1.0])
    stereo = write_recording(directory / "stereo.wav", audio, 48_000, [1.0, 0.7])
    raw_mono = write_recording(directory / "mono.raw", audio, RATE, [1.0])
    live_mono = write_recording(directory / "live_mono.raw", live_audio, RATE, [1.0])
    live_stereo = write_recording(directory / "live_stereo.raw", live_audio, 48_000, [1.0, 0.7])
    short_files = write_short_files(directory / "short", audio)

    def create_rust_peer_benchmark(name: str, peer: str) -> Benchmark:
        command = [peers_executable, peer, str(raw_mono.path)]
        return Benchmark(name, raw_mono.description, LONG_SECONDS, partial(time_process, command))

    detection = [
        create_rust_peer_benchmark("earshot", "earshot"),
        create_call_benchmark("Silero VAD", load_silero(), slow_peer_audio),
        create_rust_peer_benchmark("WebRTC, mode 3", "webrtc"),
        create_pipeline_benchmark("removesilence", mono),
        create_pipeline_benchmark("vadfilter", mono),
        create_pipeline_benchmark("vadfilter", stereo),
        create_live_benchmark("vadfilter", live_mono),
        create_live_benchmark("vadfilter", live_stereo),
        create_command_benchmark("vad", mono.description, mono.path),
        create_command_benchmark("vad", stereo.description, stereo.path),
        create_command_benchmark("vad", f"{mono.description}, {SHORT_FILE_SECONDS} s files", short_files),
        *(create_pipeline_benchmark(f"vadfilter method={method}", narrowband) for method in list_methods("vad")[1:]),
    ]
    print_speeds("Voice activity", detection)

    segmenter = "phonesegmenter post-messages=false"
    features_and_phones = [
        create_call_benchmark("librosa", compute_librosa_mfcc, audio),
        create_call_benchmark("python_speech_features", partial(python_speech_features.mfcc, nfilt=29), live_audio),
        create_call_benchmark("kaldi-native-fbank", compute_kaldi_mfcc, slow_peer_audio),
        create_pipeline_benchmark(f"hfccextract {MFCC_PROPERTIES}", mono),
        create_live_benchmark("hfccextract", live_mono),
        create_command_benchmark("features", mono.description, mono.path),
        create_pipeline_benchmark(segmenter, mono),
        create_live_benchmark(segmenter, live_mono),
        create_command_benchmark("phones", mono.description, mono.path),
        *(create_pipeline_benchmark(f"{segmenter} method={method}", mono) for method in list_methods("phones")[1:]),
        create_pipeline_benchmark("vadfilter ! phonesegmenter ! hfccextract", mono),
    ]
    print_speeds("Cepstra and phones", features_and_phones)


def main(recordings_directory: Path, peers_executable: str) -> None:
    sentences = [soundfile.read(path, dtype="float32")[0] for path in sorted(recordings_directory.glob("*.wav"))]
    audio = np.resize(np.concatenate(sentences), LONG_SECONDS * RATE)
    with tempfile.TemporaryDirectory() as directory:
        run_benchmarks(audio, Path(directory), peers_executable)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
