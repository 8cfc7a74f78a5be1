"""Operations on the segments that `get_speech_timestamps` returns."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import find_time_axis

# The keys are "start" and "end", in samples or seconds, and "channel" after per-channel detection.
Segment = dict[str, Any]


class Chunk(NamedTuple):
    """Consecutive segments that are concatenated for a recognizer. `spans` holds their original starts and ends."""

    spans: list[tuple[int, int]]
    sampling_rate: int

    @property
    def segments(self) -> list[Segment]:
        """The spans in the form that `get_speech_timestamps` returns."""
        return [{"start": start, "end": end} for start, end in self.spans]

    @property
    def duration(self) -> float:
        """The length of the concatenation, in seconds."""
        return sum(end - start for start, end in self.spans) / self.sampling_rate

    def extract(self, audio: Any) -> Any:
        """Returns the chunk's samples from the original `audio`."""
        return _concatenate_spans(self.spans, audio, "audio")

    def to_original_time(self, seconds: float, *, is_end: bool = False) -> float:
        """Maps a time in the chunk to the time in the original. A time outside the chunk maps to its nearest end.

        A time on a join maps to the start of the later segment or, with `is_end`, to the end of the earlier one.
        """
        if math.isnan(seconds):
            raise ValueError("seconds is nan; expected a time in the chunk")
        position = round(min(max(seconds, 0), self.duration) * self.sampling_rate)
        return _native.map_to_original(self.spans, position, is_end) / self.sampling_rate


def pack_segments(
    segments: Iterable[Mapping[str, Any]], sampling_rate: int = 16000, max_duration_s: float = 30
) -> list[Chunk]:
    """Joins consecutive `segments`, in samples, into nearly full chunks of at most `max_duration_s`.

    Chunks are cut at the longest pauses that allow it. A longer segment is split into equal parts: to have it cut
    between words instead, pass the same limit to `get_speech_timestamps` as `max_speech_duration_s`.
    """
    _native.check_rate(sampling_rate)
    if not 0.1 <= max_duration_s < 1e9:
        raise ValueError(f"max_duration_s is {max_duration_s!r}; expected a finite duration of at least 0.1")
    spans = _convert_to_spans(segments, "segments")
    previous_end = 0
    for start, end in spans:
        if not previous_end <= start <= end:
            raise ValueError(
                f"segments contains {start} to {end} after {previous_end}; expected ordered, disjoint spans"
            )
        previous_end = end
    chunks = _native.pack_segments(spans, round(max_duration_s * sampling_rate))
    return [Chunk(chunk_spans, sampling_rate) for chunk_spans in chunks]


def collect_chunks(
    tss: Iterable[Mapping[str, Any]], wav: Any, seconds: bool = False, sampling_rate: int | None = None
) -> Any:
    """Concatenates the segments `tss` of `wav`. A PyTorch tensor gives a tensor, and anything else a NumPy array.

    With `seconds`, the segments are in seconds, and `sampling_rate` is required.
    """
    return _concatenate_spans(_convert_to_spans(tss, "tss", seconds, sampling_rate), wav, "wav")


def drop_chunks(
    tss: Iterable[Mapping[str, Any]], wav: Any, seconds: bool = False, sampling_rate: int | None = None
) -> Any:
    """Concatenates the parts of `wav` outside the segments `tss`. The arguments are those of `collect_chunks`."""
    spans = _convert_to_spans(tss, "tss", seconds, sampling_rate)
    starts = [0, *(end for _, end in spans)]
    ends = [*(start for start, _ in spans), sys.maxsize]
    return _concatenate_spans(list(zip(starts, ends, strict=True)), wav, "wav")


def _convert_to_spans(
    segments: Iterable[Mapping[str, Any]], argument: str, seconds: bool = False, sampling_rate: int | None = None
) -> list[tuple[int, int]]:
    if seconds:
        rate = _native.check_rate(sampling_rate)
        return [(round(segment["start"] * rate), round(segment["end"] * rate)) for segment in segments]
    spans = []
    for segment in segments:
        start, end = segment["start"], segment["end"]
        if not isinstance(start, Integral) or not isinstance(end, Integral):
            raise ValueError(f"{argument} contains {segment!r}; expected integer positions in samples")
        spans.append((int(start), int(end)))
    return spans


def _concatenate_spans(spans: list[tuple[int, int]], audio: Any, argument: str) -> Any:
    # If the caller has not imported PyTorch, `audio` is not a tensor.
    torch = sys.modules.get("torch")
    library = torch if torch is not None and isinstance(audio, torch.Tensor) else np
    if library is np:
        audio = np.asarray(audio)
    if 0 in audio.shape:
        return audio
    axis = find_time_axis(tuple(audio.shape), argument)
    parts = [audio[start:end] if axis == 0 else audio[:, start:end] for start, end in spans or [(0, 0)]]
    return library.concatenate(parts, axis)
