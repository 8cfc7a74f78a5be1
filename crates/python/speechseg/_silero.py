"""The interface of the package `silero_vad`, on speechseg's detectors."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._arrays import convert_audio
from ._detector import Event, VadMethod, VoiceActivityDetector
from ._segments import Segment

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# A long signal is processed in blocks of this many frames, between which progress is reported and Ctrl-C is handled.
BLOCK_FRAMES = 1 << 22
# A minimum speech duration below 30 ms selects the neural detector's low-latency output.
LOW_LATENCY_MIN_SPEECH_MS = 20


class Model:
    """Selects a detection method. Calling it on consecutive chunks gives speech probabilities."""

    def __init__(self, method: VadMethod | None = None) -> None:
        self.method = method
        self.reset_states()

    def reset_states(self) -> None:
        """Starts a new stream."""
        self._detector: VoiceActivityDetector | None = None
        self._probability = np.float32(0)

    def __call__(self, x: ArrayLike, sr: int) -> np.float32:
        """Adds the chunk `x` at `sr` Hz, and returns the speech probability of the latest complete frame."""
        if self._detector is None or self._detector.sampling_rate != sr:
            self._detector = VoiceActivityDetector(
                sr, method=self.method, min_speech_duration_ms=LOW_LATENCY_MIN_SPEECH_MS
            )
        self._detector.process(x)
        probabilities = self._detector.probabilities
        if len(probabilities):
            self._probability = probabilities[-1]
        return self._probability


def load_silero_vad(onnx: bool = False, opset_version: int = 16, *, method: VadMethod | None = None) -> Model:
    """Returns a `Model`. The weights are built in, so `onnx` and `opset_version` have no effect."""
    return Model(method)


def get_speech_timestamps(
    audio: ArrayLike,
    model: object = None,
    threshold: float | None = None,
    sampling_rate: int = 16000,
    min_speech_duration_ms: float | None = None,
    max_speech_duration_s: float | None = None,
    min_silence_duration_ms: float | None = None,
    speech_pad_ms: float | None = None,
    return_seconds: bool = False,
    time_resolution: int = 1,
    visualize_probs: bool = False,
    progress_tracking_callback: Callable[[float], None] | None = None,
    neg_threshold: float | None = None,
    window_size_samples: int | None = None,
    min_silence_at_max_speech: float | None = None,
    use_max_poss_sil_at_max_speech: bool | None = None,
    *,
    method: VadMethod | None = None,
    pre_roll_ms: float | None = None,
    post_roll_ms: float | None = None,
    channel: int | None = None,
    per_channel: bool = False,
) -> list[Segment]:
    """Returns the speech segments of `audio` in order, as `[{"start": sample, "end": sample}, ...]`.

    A setting of `None` selects the default of `vadfilter`. `speech_pad_ms` sets both `pre_roll_ms` and `post_roll_ms`.
    With `return_seconds`, the times are in seconds, rounded to `time_resolution` decimals. With `per_channel`, each
    segment also has a "channel". `progress_tracking_callback` receives a percentage.

    `visualize_probs`, `neg_threshold`, `window_size_samples`, `min_silence_at_max_speech` and
    `use_max_poss_sil_at_max_speech` are specific to Silero. Setting one gives a warning and has no other effect.
    """
    _warn_about_unused(
        visualize_probs=visualize_probs or None,
        neg_threshold=neg_threshold,
        window_size_samples=window_size_samples,
        min_silence_at_max_speech=min_silence_at_max_speech,
        use_max_poss_sil_at_max_speech=use_max_poss_sil_at_max_speech,
    )
    options = {
        "method": method or _get_method(model),
        "threshold": threshold,
        "min_speech_duration_ms": min_speech_duration_ms,
        "max_speech_duration_s": max_speech_duration_s,
        "min_silence_duration_ms": min_silence_duration_ms,
        "speech_pad_ms": speech_pad_ms,
        "pre_roll_ms": pre_roll_ms,
        "post_roll_ms": post_roll_ms,
        "channel": channel,
        "per_channel": per_channel,
    }
    detector = _native.Detector(sampling_rate, options)
    array = convert_audio(audio)
    events = []
    for start in range(0, len(array), BLOCK_FRAMES):
        events += detector.process(array[start : start + BLOCK_FRAMES], "audio")
        if progress_tracking_callback is not None:
            progress_tracking_callback(min(100.0, 100 * (start + BLOCK_FRAMES) / len(array)))
    segments = _pair_events(events + detector.finish(), per_channel)
    if return_seconds:
        for segment in segments:
            segment["start"] = round(segment["start"] / sampling_rate, time_resolution)
            segment["end"] = min(round(segment["end"] / sampling_rate, time_resolution), len(array) / sampling_rate)
    return segments


class VADIterator:
    """Reports at most one start or end for each chunk of a stream. `None` selects `vadfilter`'s default."""

    def __init__(
        self,
        model: object = None,
        threshold: float | None = None,
        sampling_rate: int = 16000,
        min_silence_duration_ms: float | None = None,
        speech_pad_ms: float | None = None,
        neg_threshold: float | None = None,
        *,
        min_speech_duration_ms: float | None = None,
    ) -> None:
        _warn_about_unused(neg_threshold=neg_threshold)
        self.sampling_rate = sampling_rate
        self._detector = VoiceActivityDetector(
            sampling_rate,
            method=_get_method(model),
            threshold=threshold,
            min_speech_duration_ms=min_speech_duration_ms,
            min_silence_duration_ms=min_silence_duration_ms,
            speech_pad_ms=speech_pad_ms,
        )
        self._events: deque[Event] = deque()
        self.triggered = False

    def reset_states(self) -> None:
        """Starts a new stream."""
        self._detector.reset()
        self._events.clear()
        self.triggered = False

    def __call__(self, x: ArrayLike, return_seconds: bool = False, time_resolution: int = 1) -> dict[str, Any] | None:
        """Adds the chunk `x`, and returns `{"start": time}`, `{"end": time}` or `None`. Further events are queued."""
        self._events.extend(self._detector.process(x))
        if not self._events:
            return None
        event = self._events.popleft()
        self.triggered = event.type == "start"
        return {
            event.type: round(event.sample / self.sampling_rate, time_resolution) if return_seconds else event.sample
        }


def _get_method(model: object) -> VadMethod | None:
    if isinstance(model, int | float | str):
        raise ValueError(f"model is {model!r}; expected None or a Model. Pass sampling_rate and method by keyword")
    return model.method if isinstance(model, Model) else None


def _warn_about_unused(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            warnings.warn(f"{name} is {value!r}, but has no effect in speechseg", stacklevel=3)


def _pair_events(events: list[tuple[bool, int, int]], per_channel: bool) -> list[Segment]:
    segments = []
    starts = {}
    for is_start, sample, channel in events:
        if is_start:
            starts[channel] = sample
        else:
            segments.append({"start": starts[channel], "end": sample} | ({"channel": channel} if per_channel else {}))
    return sorted(segments, key=lambda segment: segment["start"])
