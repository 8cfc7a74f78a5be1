"""Converts array-likes to the (frames, channels) arrays that the native module reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

MAX_CHANNELS = 64
NATIVE_DTYPES = frozenset(np.dtype(name) for name in ["float32", "float64", "int16", "int32"])


def convert_audio(audio: ArrayLike, argument: str = "audio", channel_count: int | None = None) -> NDArray[Any]:
    """Returns `audio` with the shape (frames, channels), without a copy where possible. Errors call it `argument`."""
    array = audio if type(audio) is np.ndarray else _convert_to_array(audio, argument)
    if array.size == 0:
        return np.zeros((0, channel_count or 1), np.float32)
    if array.dtype not in NATIVE_DTYPES or not array.flags.aligned:
        array = _convert_dtype(array, argument)
    if array.ndim == 1:
        return array[:, None]
    while array.ndim > 2 and len(array) == 1:
        array = array[0]
    return array if find_time_axis(array.shape, argument, channel_count) == 0 else array.T


def find_time_axis(shape: tuple[int, ...], argument: str, channel_count: int | None = None) -> int:
    """Returns the axis of `shape` that is not the channels. `channel_count` is their number, if that is known."""
    if len(shape) == 1 or shape == (1, 1):
        return 0
    if len(shape) == 2:
        if channel_count in shape:
            time_axes = [axis for axis in (0, 1) if shape[1 - axis] == channel_count]
        elif 1 in shape:
            time_axes = [1 - shape.index(1)]
        else:
            time_axes = [axis for axis in (0, 1) if shape[1 - axis] <= MAX_CHANNELS]
        if len(time_axes) == 1:
            return time_axes[0]
    raise ValueError(
        f"{argument} has the ambiguous shape {shape}; expected (samples,), or (samples, channels) or "
        f"(channels, samples) with at most {MAX_CHANNELS} channels and more than {MAX_CHANNELS} samples"
    )


def _convert_to_array(audio: Any, argument: str) -> NDArray[Any]:
    # A tensor that requires gradients cannot be converted until it is detached.
    if getattr(audio, "requires_grad", False):
        audio = audio.detach()
    try:
        return np.asarray(audio)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} cannot be converted to a NumPy array: {error}") from error


def _convert_dtype(array: NDArray[Any], argument: str) -> NDArray[Any]:
    native_dtype = array.dtype.newbyteorder("=")
    if native_dtype in NATIVE_DTYPES:
        return array.astype(native_dtype)
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    raise ValueError(f"{argument} has the dtype {array.dtype}; expected float32, float64, int16 or int32")
