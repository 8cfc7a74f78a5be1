"""Simulates words that are spoken in isolation, from excerpts of continuous speech."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from corpus import SAMPLE_RATE, Audio
from phones.clips import LabeledClip, slow_down_clip
from phones.labels import (
    CENTER_SAMPLE,
    CLOSURE,
    FIRST_CLASS_COLUMN,
    HOP_SAMPLES,
    PAUSE,
    PHONE_START_COLUMN,
    TARGET_WIDTH_FRAMES,
    VOWEL,
)

# The probability that a word may end in a consonant.
FINAL_CONSONANT_PROBABILITY = 0.45
MIN_FINAL_PHONE_FRAMES = 12
# A word's boundary targets are erased within this distance from its start, and twice that from its end.
EDGE_FRAMES = 4
# The level falls by FADE_DEPTH_DB at the end of a word, and the high frequencies fall first.
FADE_DEPTH_DB = 30
FADE_LOWPASS = signal.butter(1, 700, fs=SAMPLE_RATE)
MAX_ATTEMPT_COUNT = 10


def _select_word_frames(rng: Generator, clip: LabeledClip) -> tuple[int, int] | None:
    """Returns the first and the end frame of two to seven phones without a pause, or None if none are found."""
    boundary_probabilities = clip.targets[:, :FIRST_CLASS_COLUMN].sum(axis=1, dtype=np.float32)
    boundaries = signal.find_peaks(boundary_probabilities, height=0.5, distance=EDGE_FRAMES)[0]
    classes = clip.targets[(boundaries[:-1] + boundaries[1:]) // 2, FIRST_CLASS_COLUMN:].argmax(axis=1)
    for _ in range(MAX_ATTEMPT_COUNT if len(classes) >= 2 else 0):
        first = int(rng.integers(len(classes) - 1))
        end = min(first + int(rng.integers(2, 8)), len(classes))
        word = classes[first:end]
        has_valid_end = word[-1] == VOWEL or (word[-1] != CLOSURE and rng.random() < FINAL_CONSONANT_PROBABILITY)
        has_valid_end &= boundaries[end] - boundaries[end - 1] >= MIN_FINAL_PHONE_FRAMES
        if has_valid_end and word[0] != CLOSURE and VOWEL in word and PAUSE not in word:
            # The last frames of a phone already contain the transition to the next one.
            return int(boundaries[first]), int(boundaries[end]) - 2
    return None


def _apply_fades(rng: Generator, audio: Audio, max_fade_samples: int) -> Audio:
    onset = np.linspace(0, 1, int(rng.uniform(0.003, 0.025) * SAMPLE_RATE), dtype=np.float32)
    progress = np.linspace(0, 1, int(rng.uniform(0.2, 1) * max_fade_samples), dtype=np.float32)
    faded = audio.copy()
    faded[: len(onset)] *= onset
    tail = faded[-len(progress) :]
    tail += progress * rng.random() * (signal.lfilter(*FADE_LOWPASS, tail) - tail)
    tail *= 10 ** (-FADE_DEPTH_DB / 20 * progress ** rng.uniform(1, 3))
    faded[-HOP_SAMPLES:] *= np.linspace(1, 0, HOP_SAMPLES)
    return faded


def cut_word(rng: Generator, clip: LabeledClip) -> LabeledClip | None:
    """Returns a few phones, slowed down and fading out. Its targets have no boundaries near the edges."""
    frames = _select_word_frames(rng, clip)
    if frames is None:
        return None
    first, end = frames
    word = LabeledClip(
        clip.audio[first * HOP_SAMPLES + CENTER_SAMPLE :][: (end - first) * HOP_SAMPLES],
        clip.targets[first + 1 : end + 1].copy(),
    )
    word.targets[:EDGE_FRAMES, :FIRST_CLASS_COLUMN] = 0
    word.targets[-2 * EDGE_FRAMES :, :FIRST_CLASS_COLUMN] = 0
    word.targets[-EDGE_FRAMES:] = word.targets[-EDGE_FRAMES]
    word = slow_down_clip(rng, word, final_lengthening=rng.uniform(1, 2))
    max_fade_samples = min(len(word.audio) // 2, int(0.2 * SAMPLE_RATE))
    return LabeledClip(_apply_fades(rng, word.audio, max_fade_samples), word.targets)


def add_word(track: LabeledClip, word: LabeledClip, start_frame: int) -> None:
    """Copies `word` into a pause of `track`, with a boundary at each edge."""
    track.audio[start_frame * HOP_SAMPLES :][: len(word.audio)] = word.audio
    track.targets[start_frame:][: len(word.targets)] = word.targets
    edges = start_frame + (np.array([0, len(word.audio)]) - CENTER_SAMPLE) / HOP_SAMPLES
    distances = np.abs(np.arange(len(track.targets))[:, None] - edges).min(axis=1) / TARGET_WIDTH_FRAMES
    phone_starts = track.targets[:, PHONE_START_COLUMN]
    np.maximum(phone_starts, np.exp(-0.5 * distances.clip(max=7) ** 2), out=phone_starts)
