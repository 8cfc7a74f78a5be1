"""Reads and writes PCM WAV files with the standard library."""

from __future__ import annotations

import os
import wave
from typing import TYPE_CHECKING

import numpy as np

from . import _native
from ._arrays import convert_audio

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def read_audio(path: str | os.PathLike[str], sampling_rate: int = 16000) -> NDArray[np.float32]:
    """Returns a 16-bit PCM WAV file as mono samples at `sampling_rate`. Read other formats with `soundfile`."""
    expectation = "expected a 16-bit PCM WAV file. Read other formats with a library such as soundfile"
    try:
        with wave.open(os.fspath(path)) as file:
            parameters = file.getparams()
            data = file.readframes(parameters.nframes)
    except (wave.Error, EOFError) as error:
        raise ValueError(f"cannot read {path} ({error!r}); {expectation}") from error
    if parameters.sampwidth != 2:
        raise ValueError(f"{path} has {8 * parameters.sampwidth}-bit samples; {expectation}")
    frame_count = len(data) // (2 * parameters.nchannels)
    samples = np.frombuffer(data, np.int16, frame_count * parameters.nchannels)
    return _native.resample(samples.reshape(frame_count, parameters.nchannels), parameters.framerate, sampling_rate)


def save_audio(path: str | os.PathLike[str], tensor: ArrayLike, sampling_rate: int = 16000) -> None:
    """Writes the audio `tensor` as a 16-bit PCM WAV file."""
    rate = _native.check_rate(sampling_rate)
    samples = convert_audio(tensor, "tensor")
    full_scale = 1 if samples.dtype.kind == "f" else -np.iinfo(samples.dtype).min
    pcm = np.nan_to_num(samples * (32768 / full_scale)).round().clip(-32768, 32767).astype(np.int16)
    with wave.open(os.fspath(path), "wb") as file:
        file.setnchannels(pcm.shape[1])
        file.setsampwidth(2)
        file.setframerate(rate)
        file.writeframes(pcm.tobytes())
