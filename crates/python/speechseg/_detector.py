"""The streaming voice activity detector."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np

from . import _native
from ._arrays import MAX_CHANNELS, convert_audio

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

VadMethod = Literal["neural", "sohn", "g729b", "amr1", "amr2"]


class VadOptions(TypedDict, total=False):
    """The properties of `vadfilter`. `None` selects the default. `speech_pad_ms` sets both rolls."""

    method: VadMethod | None
    threshold: float | None
    min_speech_duration_ms: float | None
    min_silence_duration_ms: float | None
    max_speech_duration_s: float | None
    speech_pad_ms: float | None
    pre_roll_ms: float | None
    post_roll_ms: float | None
    channel: int | None


class Event(NamedTuple):
    """The start or the end of a segment. `sample` counts from the start of the stream, and includes the padding."""

    type: Literal["start", "end"]
    sample: int
    channel: int


class VoiceActivityDetector:
    """Finds speech in a stream of chunks of any length. The results do not depend on the chunks' lengths.

    With `per_channel`, each channel has its own events, and crosstalk from other channels is not speech. `channels` is
    needed only if the first chunk is so short that its shape is ambiguous. Pickling keeps the settings, not the stream.
    """

    def __init__(
        self,
        sampling_rate: int = 16000,
        *,
        per_channel: bool = False,
        channels: int | None = None,
        **options: Unpack[VadOptions],
    ) -> None:
        if channels is not None and channels not in range(1, MAX_CHANNELS + 1):
            raise ValueError(f"channels is {channels!r}; expected an integer from 1 to {MAX_CHANNELS}")
        self._detector = _native.Detector(sampling_rate, {**options, "per_channel": per_channel})
        self._per_channel = per_channel
        self._channels = channels
        self._options = options
        self._stream_channel_count = channels

    @property
    def sampling_rate(self) -> int:
        """The rate of the stream, in Hz."""
        return self._detector.rate

    def process(self, chunk: ArrayLike) -> list[Event]:
        """Adds `chunk` to the stream, and returns the events that became known."""
        array = convert_audio(chunk, "chunk", self._stream_channel_count)
        if self._channels not in (None, array.shape[1]):
            raise ValueError(f"chunk has {array.shape[1]} channels; expected {self._channels}, the value of channels")
        events = self._detector.process(array, "chunk")
        if len(array):
            self._stream_channel_count = array.shape[1]
        return _convert_events(events) if events else []

    def finish(self) -> list[Event]:
        """Ends the stream, and returns the remaining events. The next chunk starts a new stream at sample 0."""
        self._stream_channel_count = self._channels
        return _convert_events(self._detector.finish())

    def reset(self) -> None:
        """Discards the stream. The next chunk starts a new stream at sample 0."""
        self._stream_channel_count = self._channels
        self._detector.reset()

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """The speech probabilities of the frames that the last `process` or `finish` call completed.

        The shape is (frames,), or (frames, channels) with `per_channel`.
        """
        probabilities = self._detector.get_probabilities()
        return probabilities.T if self._per_channel else probabilities.ravel()

    @property
    def frame_starts(self) -> NDArray[np.int64]:
        """The first sample of each frame of `probabilities`."""
        return self._detector.get_frame_starts()

    def __getstate__(self) -> dict[str, Any]:
        return {
            "sampling_rate": self.sampling_rate,
            "per_channel": self._per_channel,
            "channels": self._channels,
            **self._options,
        }

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        VoiceActivityDetector.__init__(self, **arguments)


def _convert_events(events: list[tuple[bool, int, int]]) -> list[Event]:
    return [Event("start" if is_start else "end", sample, channel) for is_start, sample, channel in events]
