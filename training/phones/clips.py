"""Audio with the teacher's targets, and changes of its timing."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acoustics import change_speed, time_stretch_wsola
from corpus import Audio
from phones.labels import CENTER_SAMPLE, CLASS_COUNT, FIRST_CLASS_COLUMN, HOP_SAMPLES, PAUSE, RELEASE, VOWEL

STRETCH_HOP_SAMPLES = 2 * HOP_SAMPLES
# Final lengthening affects the last 80 ms.
FINAL_HOP_COUNT = 8


@dataclass(frozen=True)
class LabeledClip:
    """Row `i` of `targets` describes sample `HOP_SAMPLES * i + CENTER_SAMPLE`."""

    audio: Audio
    targets: NDArray[np.floating]

    def interpolate_targets(self, sample_positions: np.ndarray) -> np.ndarray:
        frames = ((sample_positions - CENTER_SAMPLE) / HOP_SAMPLES).clip(0, len(self.targets) - 1.001)
        indices = frames.astype(int)
        fractions = (frames - indices)[:, None]
        return np.asarray((1 - fractions) * self.targets[indices] + fractions * self.targets[indices + 1])


def list_frame_centers(sample_count: int) -> np.ndarray:
    return np.arange(CENTER_SAMPLE, sample_count, HOP_SAMPLES)


def create_pause(sample_count: int) -> LabeledClip:
    targets = np.zeros((len(list_frame_centers(sample_count)), FIRST_CLASS_COLUMN + CLASS_COUNT))
    targets[:, FIRST_CLASS_COLUMN + PAUSE] = 1
    return LabeledClip(np.zeros(sample_count, np.float32), targets)


def cut_clip(clip: LabeledClip, start_sample: int, max_sample_count: int, speed: float) -> LabeledClip:
    """Returns an excerpt whose tempo and pitch are multiplied by `speed`."""
    audio = change_speed(clip.audio[start_sample:][: int(max_sample_count * speed) + 1], speed)[:max_sample_count]
    return LabeledClip(audio, clip.interpolate_targets(start_sample + speed * list_frame_centers(len(audio))))


def slow_down_clip(rng: Generator, clip: LabeledClip, final_lengthening: float = 1) -> LabeledClip:
    """Imitates careful speech: vowels lengthen most, and bursts not at all."""
    hop_centers = (np.arange(len(clip.audio) // STRETCH_HOP_SAMPLES) + 1) * STRETCH_HOP_SAMPLES
    hop_classes = clip.interpolate_targets(hop_centers)[:, FIRST_CLASS_COLUMN:].argmax(axis=1)
    vowel_rate = rng.uniform(0.35, 0.9)
    stretch_rates = np.where(hop_classes == VOWEL, vowel_rate, vowel_rate**0.6)
    stretch_rates[-FINAL_HOP_COUNT:] /= final_lengthening
    is_release = hop_classes == RELEASE
    for burst_index in np.flatnonzero(np.diff(is_release.astype(int), prepend=0) > 0):
        stretch_rates[max(0, burst_index - 2) : burst_index + 1] = 1
    audio, source_hops = time_stretch_wsola(clip.audio, stretch_rates, STRETCH_HOP_SAMPLES)
    # A hop is centered one hop after its start, so the last ones would extend past the input.
    audio = audio[: np.searchsorted(source_hops, len(hop_centers) - 1) * STRETCH_HOP_SAMPLES]
    output_positions = np.arange(1, len(source_hops) + 1) * STRETCH_HOP_SAMPLES
    source_positions = np.interp(
        list_frame_centers(len(audio)), output_positions, (source_hops + 1) * STRETCH_HOP_SAMPLES
    )
    return LabeledClip(audio, clip.interpolate_targets(source_positions))
