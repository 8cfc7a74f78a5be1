"""Computes features with the tools that the conventions reproduce.

Usage: reference_cepstra.py TOOL RATE [NAME=INTEGER...], with raw f32 samples on standard input and raw f32 rows on
standard output. TOOL is kaldi, librosa or whisper. The options are filterbank=1, deltas=N, delta_window=N, and
the tool's own.
"""

import importlib.util
import runpy
import sys
from pathlib import Path

import numpy as np


def compute_kaldi(signal, rate, filterbank=False, deltas=0, delta_window=2, num_bins=None, use_energy=None):
    import kaldi_native_fbank as knf

    settings = knf.FbankOptions() if filterbank else knf.MfccOptions()
    settings.frame_opts.samp_freq = rate
    settings.frame_opts.dither = 0
    if num_bins is not None:
        settings.mel_opts.num_bins = num_bins
    if use_energy is not None:
        settings.use_energy = bool(use_energy)
    extractor = knf.OnlineFbank(settings) if filterbank else knf.OnlineMfcc(settings)
    extractor.accept_waveform(rate, signal * 32768)
    extractor.input_finished()
    statics = np.stack([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])
    return np.hstack([compute_kaldi_deltas(statics, order, delta_window) for order in range(deltas + 1)])


def compute_kaldi_deltas(statics, order, window):
    """kaldi-native-fbank lacks add-deltas, which repeats the end rows, then applies the regression `order` times."""
    rows = np.pad(statics, [(order * window, order * window), (0, 0)], mode="edge")
    offsets = np.arange(-window, window + 1)
    for _ in range(order):
        rows = np.lib.stride_tricks.sliding_window_view(rows, len(offsets), axis=0) @ offsets / (offsets @ offsets)
    return rows


def compute_librosa(signal, rate, filterbank=False, deltas=0, delta_window=4, **options):
    import librosa

    if filterbank:
        statics = librosa.power_to_db(librosa.feature.melspectrogram(y=signal, sr=rate, **options))
    else:
        statics = librosa.feature.mfcc(y=signal, sr=rate, **options)
    orders = range(1, deltas + 1)
    derivatives = [librosa.feature.delta(statics, width=2 * delta_window + 1, order=order) for order in orders]
    return np.vstack([statics, *derivatives]).T


def compute_whisper(signal, rate, n_mels=80):
    # Running the one module avoids importing the package's inference dependencies.
    package_directory = Path(importlib.util.find_spec("faster_whisper").origin).parent
    module = runpy.run_path(package_directory / "feature_extractor.py")
    assert rate == 16000, f"rate is {rate}; Whisper expects 16000"
    return module["FeatureExtractor"](feature_size=n_mels)(signal, padding=0).T


TOOLS = {"kaldi": compute_kaldi, "librosa": compute_librosa, "whisper": compute_whisper}

if __name__ == "__main__":
    options = {name: int(value) for name, value in (argument.split("=") for argument in sys.argv[3:])}
    signal = np.frombuffer(sys.stdin.buffer.read(), np.float32)
    rows = TOOLS[sys.argv[1]](signal, int(sys.argv[2]), **options)
    sys.stdout.buffer.write(rows.astype(np.float32).tobytes())
