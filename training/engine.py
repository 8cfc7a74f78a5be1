"""The engine's own feature extraction, from the library that `training/features` builds."""

import ctypes
import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpus import Audio

FeatureRows = NDArray[np.float32]
LIBRARY_NAME = "libspeechseg_training_features.so"
_FLOAT_POINTER = ctypes.POINTER(ctypes.c_float)
_RESULT_CALLBACK = ctypes.CFUNCTYPE(None, _FLOAT_POINTER, ctypes.c_size_t, ctypes.c_size_t)


@cache
def _load_library() -> ctypes.CDLL:
    """Loads the build whose Cargo profile `SPEECHSEG_PROFILE` names: "release" by default, or "debug"."""
    target_directory = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target"))
    return ctypes.CDLL(str(target_directory / os.environ.get("SPEECHSEG_PROFILE", "release") / LIBRARY_NAME))


def _compute_features(audio: Audio, for_phones: bool) -> FeatureRows:
    results: list[FeatureRows] = []

    def copy_result(values: "ctypes._Pointer[ctypes.c_float]", value_count: int, column_count: int) -> None:
        results.append(np.ctypeslib.as_array(values, (value_count // column_count, column_count)).copy())

    samples = np.ascontiguousarray(audio, dtype=np.float32)
    pointer = samples.ctypes.data_as(_FLOAT_POINTER)
    sample_count = ctypes.c_size_t(len(samples))
    _load_library().compute_features(ctypes.c_bool(for_phones), pointer, sample_count, _RESULT_CALLBACK(copy_result))
    return results[0]


def compute_detector_features(audio: Audio) -> FeatureRows:
    """Returns one row per 256 samples."""
    return _compute_features(audio, for_phones=False)


def compute_phone_features(audio: Audio) -> FeatureRows:
    """Returns one row per 80 samples."""
    return _compute_features(audio, for_phones=True)
