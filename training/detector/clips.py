"""Decoded clips with their soft labels, cached in one file per source, and weighted sampling from them."""

from bisect import bisect
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from corpus import Audio
from manifest import Source

# The detector's frame step: 16 ms.
HOP_SAMPLES = 256
# The length of a training example, about 8 s. A track of short sounds has one sound per slot.
TRACK_FRAMES = 512
TRACK_SAMPLES = TRACK_FRAMES * HOP_SAMPLES
SLOT_FRAMES = 128


@dataclass
class Clip:
    """A whole number of frames of audio, and the speech probability of each frame."""

    name: str
    audio: Audio
    probabilities: NDArray[np.float32]


def get_cache_path(cache_directory: Path, source: Source) -> Path:
    """The name includes the source's digest, so that changed data is labeled again."""
    return cache_directory / f"{source.name}-{source.sha256[:12]}.npz"


def save_clips(path: Path, clips: list[Clip]) -> None:
    temporary_path = path.with_suffix(".partial.npz")
    np.savez(
        temporary_path,
        names=[clip.name for clip in clips],
        frame_counts=[len(clip.probabilities) for clip in clips],
        audio=np.concatenate([clip.audio for clip in clips]),
        probabilities=np.concatenate([clip.probabilities for clip in clips]),
    )
    temporary_path.replace(path)


def load_clips(cache_directory: Path, source: Source) -> list[Clip]:
    with np.load(get_cache_path(cache_directory, source)) as arrays:
        boundaries = np.cumsum(arrays["frame_counts"])[:-1]
        signals = np.split(arrays["audio"], boundaries * HOP_SAMPLES)
        probabilities = np.split(arrays["probabilities"], boundaries)
        return [Clip(*fields) for fields in zip(arrays["names"].tolist(), signals, probabilities, strict=True)]


Item = TypeVar("Item")


class WeightedItems(Generic[Item]):
    """Samples a group in proportion to its weight, then one of its items uniformly."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.groups: list[list[Item]] = []
        self.cumulative_weights = [0.0]

    def add_group(self, items: list[Item], weight: float) -> None:
        if items:
            self.groups.append(items)
            self.cumulative_weights.append(self.cumulative_weights[-1] + weight)

    def sample_item(self) -> Item:
        group = self.groups[bisect(self.cumulative_weights, self.rng.random() * self.cumulative_weights[-1]) - 1]
        return group[self.rng.integers(len(group))]
