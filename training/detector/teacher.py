"""Decodes every source, and labels its speech with two models: Silero VAD and pyannote's segmentation-3.0."""

import argparse
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from corpus import SAMPLE_RATE, Audio, read_audio
from detector.clips import HOP_SAMPLES, Clip, get_cache_path, save_clips
from manifest import Source, load_sources

PYANNOTE_REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
PYANNOTE_REVISION = "733a93b6473d019a773298e08cefa686894b1854"
# The duration that pyannote's model was trained on, and the step and receptive field of its output frames.
PYANNOTE_WINDOW_SAMPLES = 10 * SAMPLE_RATE
PYANNOTE_HOP_SAMPLES = 270
PYANNOTE_FRAME_SAMPLES = 991
PYANNOTE_PADDING_SAMPLES = SAMPLE_RATE // 4
SILERO_HOP_SAMPLES = 512
SILERO_CONTEXT_SAMPLES = 64
Probabilities = NDArray[np.float32]


def _create_session(path: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


@cache
def _load_silero() -> onnxruntime.InferenceSession:
    return _create_session(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")))


@cache
def _load_pyannote() -> onnxruntime.InferenceSession:
    return _create_session(hf_hub_download(PYANNOTE_REPOSITORY, "onnx/model.onnx", revision=PYANNOTE_REVISION))


def run_silero(audio: Audio) -> Probabilities:
    """Returns the speech probability of each frame, advanced by the model's lag of 32 ms."""
    padded = np.pad(audio, (SILERO_CONTEXT_SAMPLES, 2 * SILERO_HOP_SAMPLES))
    windows = np.lib.stride_tricks.sliding_window_view(padded, SILERO_CONTEXT_SAMPLES + SILERO_HOP_SAMPLES)
    state = np.zeros((1, 1, 128), np.float32)
    inputs = {"input": windows[::SILERO_HOP_SAMPLES].copy(), "h": state, "c": state}
    probabilities = np.asarray(_load_silero().run(["speech_probs"], inputs)[0], np.float32)
    return np.repeat(probabilities[1:], SILERO_HOP_SAMPLES // HOP_SAMPLES)[: len(audio) // HOP_SAMPLES]


def run_pyannote(audio: Audio) -> Probabilities:
    """Returns the probability that any speaker is active in each frame. Long audio is analyzed in windows."""
    padded = np.pad(audio, PYANNOTE_PADDING_SAMPLES)
    window_count = -(-len(padded) // PYANNOTE_WINDOW_SAMPLES)
    window_start = -PYANNOTE_PADDING_SAMPLES
    centers, probabilities = [], []
    for window in np.array_split(padded, window_count):
        session = _load_pyannote()
        # Class 0 of the log probabilities is "no speaker".
        log_probabilities = session.run(None, {session.get_inputs()[0].name: window[None, None]})[0][0]
        probabilities.append(1 - np.exp(log_probabilities[:, 0]))
        frame_starts = window_start + np.arange(len(log_probabilities)) * PYANNOTE_HOP_SAMPLES
        centers.append(frame_starts + PYANNOTE_FRAME_SAMPLES / 2)
        window_start += len(window)
    frame_centers = (np.arange(len(audio) // HOP_SAMPLES) + 0.5) * HOP_SAMPLES
    return np.asarray(np.interp(frame_centers, np.concatenate(centers), np.concatenate(probabilities)), np.float32)


def label_file(source: Source, path: Path) -> Clip:
    """Labels speech with the mean of both models. Other sources are non-speech, which the models often misclassify."""
    audio = read_audio(path)
    audio = np.pad(audio, (0, -len(audio) % HOP_SAMPLES))
    audio *= np.float32(0.5 / (np.abs(audio).max() + 1e-9))
    if source.kind == "speech":
        probabilities = (run_silero(audio) + run_pyannote(audio)) / np.float32(2)
    else:
        probabilities = np.zeros(len(audio) // HOP_SAMPLES, np.float32)
    return Clip(path.name, audio, probabilities)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("cache_directory", type=Path, help="receives one file per source; existing files are kept")
    arguments = parser.parse_args()
    arguments.cache_directory.mkdir(parents=True, exist_ok=True)
    for source in load_sources(arguments.data_directory):
        cache_path = get_cache_path(arguments.cache_directory, source)
        if source.kind != "rir" and not cache_path.exists():
            save_clips(cache_path, [label_file(source, path) for path in source.list_files()])
            print(f"labeled {source.name}", flush=True)


if __name__ == "__main__":
    main()
