"""Phone boundaries and features of a complete signal."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

import numpy as np

from . import _native
from ._arrays import convert_audio

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Filterbank = Literal["hfcc", "mel"]


class PhoneOptions(TypedDict, total=False):
    """The properties of `phonesegmenter`."""

    method: Literal["twostage", "svf", "distbic", "wingrow", "dacdec2", "dacdec3", "mmc"]
    curve: Literal["svf", "dcf", "kl", "stm", "mel"]
    sensitivity: float
    alpha: float
    lambda_: float
    min_duration_ms: float
    split_stops: bool
    first_filterbank: Filterbank
    first_frame_length_ms: float
    first_frame_step_ms: float
    second_filterbank: Filterbank
    second_frame_length_ms: float
    second_frame_step_ms: float
    channel: int | None


class FeatureOptions(TypedDict, total=False):
    """The properties of `hfccextract`."""

    convention: Literal["voicebox", "kaldi", "librosa", "whisper"]
    output: Literal["cepstra", "filterbank"]
    filterbank: Filterbank
    e_factor: float
    filters: int
    coefficients: int
    frame_length_ms: float
    frame_step_ms: float
    fft_size: int
    min_frequency: float
    max_frequency: float
    pre_emphasis: float
    energy: Literal["none", "c0", "log"]
    deltas: int
    delta_window: int
    delta_method: Literal["voicebox", "kaldi", "librosa"]
    normalize: bool
    channel: int | None


# `position`, `start` and `end` are in samples or seconds. `strength` is the confidence, from 0 to 1. `class` is
# the class of the interval, or of the interval after the boundary. It is None for a method that does not classify.
PhoneBoundary = TypedDict("PhoneBoundary", {"position": float, "strength": float, "class": str | None})
PhoneInterval = TypedDict("PhoneInterval", {"start": float, "end": float, "class": str | None})


def _convert_position(position: int, sampling_rate: int, return_seconds: bool) -> float:
    return position / sampling_rate if return_seconds else position


def get_phone_boundaries(
    audio: ArrayLike, sampling_rate: int = 16000, *, return_seconds: bool = False, **options: Unpack[PhoneOptions]
) -> list[PhoneBoundary]:
    """Returns the boundaries between phones, in order. It needs no transcript."""
    starts, _, _ = _native.segment_phones(convert_audio(audio), sampling_rate, options)
    return [
        {"position": _convert_position(position, sampling_rate, return_seconds), "strength": strength, "class": name}
        for position, strength, name in starts
        if strength is not None
    ]


def get_phone_intervals(
    audio: ArrayLike, sampling_rate: int = 16000, *, return_seconds: bool = False, **options: Unpack[PhoneOptions]
) -> list[PhoneInterval]:
    """Returns the intervals between the boundaries, in order, without the pauses."""
    starts, _, sample_count = _native.segment_phones(convert_audio(audio), sampling_rate, options)
    classes = {0: None} | {position: name for position, _, name in starts}
    edges = [_convert_position(position, sampling_rate, return_seconds) for position in [*classes, sample_count]]
    return [
        {"start": start, "end": end, "class": name}
        for (start, end), name in zip(pairwise(edges), classes.values(), strict=True)
        if name != "pause" and start < end
    ]


def get_syllable_nuclei(
    audio: ArrayLike, sampling_rate: int = 16000, *, return_seconds: bool = False, **options: Unpack[PhoneOptions]
) -> list[float]:
    """Returns the position of each syllable's nucleus, which is the middle of its vowel."""
    _, nuclei, _ = _native.segment_phones(convert_audio(audio), sampling_rate, options)
    if nuclei is None:
        raise ValueError(f"method is {options.get('method')!r}, which finds no syllables; expected 'twostage'")
    return [_convert_position(position, sampling_rate, return_seconds) for position in nuclei]


def compute_features(
    audio: ArrayLike, sampling_rate: int = 16000, **options: Unpack[FeatureOptions]
) -> NDArray[np.float32]:
    """Returns cepstra or log filter bank energies, with the shape (frames, columns).

    `convention` selects the tool whose values and defaults are reproduced. librosa and Whisper return the transpose.
    """
    return _native.compute_features(convert_audio(audio), sampling_rate, options)
