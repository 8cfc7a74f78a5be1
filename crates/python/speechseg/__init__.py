"""Voice activity detection, phone boundaries and speech features on NumPy arrays.

`audio` is a float32, float64, int16 or int32 array, a CPU tensor or another array-like. Floats have full scale at 1.0.
Its shape is (samples,), (samples, channels) or (channels, samples). Channels are mixed unless `channel` selects one.
"""

from ._analyses import (
    PhoneBoundary,
    PhoneInterval,
    compute_features,
    get_phone_boundaries,
    get_phone_intervals,
    get_syllable_nuclei,
)
from ._detector import Event, VoiceActivityDetector
from ._native import VERSION
from ._segments import Chunk, Segment, collect_chunks, drop_chunks, pack_segments
from ._silero import Model, VADIterator, get_speech_timestamps, load_silero_vad
from ._wav import read_audio, save_audio

__version__ = VERSION

__all__ = [
    "Chunk",
    "Event",
    "Model",
    "PhoneBoundary",
    "PhoneInterval",
    "Segment",
    "VADIterator",
    "VoiceActivityDetector",
    "collect_chunks",
    "compute_features",
    "drop_chunks",
    "get_phone_boundaries",
    "get_phone_intervals",
    "get_speech_timestamps",
    "get_syllable_nuclei",
    "load_silero_vad",
    "pack_segments",
    "read_audio",
    "save_audio",
]
