"""Reads the training audio, which is mono at 16 kHz."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
AUDIO_SUFFIXES = {".opus", ".flac", ".wav"}
Audio = NDArray[np.float32]


def list_audio_files(directory: Path) -> list[Path]:
    """Returns the audio files directly inside `directory`, sorted by name."""
    return sorted(path for path in directory.glob("*") if path.suffix in AUDIO_SUFFIXES)


def read_audio(path: Path) -> Audio:
    """Decodes a file that `manifest.validate_sources` has accepted."""
    samples, _ = soundfile.read(path, dtype="float32")
    return np.asarray(samples, dtype=np.float32)
