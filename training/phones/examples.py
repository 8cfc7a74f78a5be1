"""Generates training examples: augmented audio, with the targets that the teacher computed from the clean audio."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acoustics import ChannelSimulator, apply_telephone_channel, db_to_gain, normalize_rms
from corpus import SAMPLE_RATE, Audio, read_audio
from engine import compute_phone_features
from manifest import Source, list_files_of_kind
from phones.clips import LabeledClip, create_pause, cut_clip, slow_down_clip
from phones.isolated_words import add_word, cut_word
from phones.labels import CENTER_SAMPLE, HOP_SAMPLES

SAMPLE_COUNT = 4 * SAMPLE_RATE
FRAME_COUNT = (SAMPLE_COUNT - 2 * CENTER_SAMPLE) // HOP_SAMPLES + 1
AMBIENT_SOURCES = ("noise-ambientsounds", "noise-blanket", "noise-speechcommands")
ISOLATED_WORDS_PROBABILITY = 0.22
SLOW_SPEECH_PROBABILITY = 0.2
MAX_WORD_ATTEMPT_COUNT = 5
HalfRows = NDArray[np.float16]


@dataclass(frozen=True)
class TrainingExample:
    features: HalfRows
    targets: HalfRows
    snr_db: float


class ExampleGenerator:
    def __init__(self, rng: Generator, sources: list[Source]) -> None:
        self.rng = rng
        self.channels = ChannelSimulator(rng, list_files_of_kind(sources, "rir"), SAMPLE_COUNT)
        ambient_sources = [source for source in sources if source.name in AMBIENT_SOURCES]
        self.ambient_noises = [normalize_rms(read_audio(path)) for path in list_files_of_kind(ambient_sources, "noise")]

    def generate_example(self, clip: LabeledClip) -> TrainingExample:
        rng = self.rng
        latest_start = max(1, len(clip.audio) - SAMPLE_COUNT * 3 // 4)
        start = max(0, int(rng.integers(-2 * SAMPLE_RATE, latest_start)))
        excerpt = cut_clip(clip, start, SAMPLE_COUNT, speed=rng.uniform(0.85, 1.18))
        track = create_pause(SAMPLE_COUNT)
        has_words = rng.random() < ISOLATED_WORDS_PROBABILITY and self._add_words(track, excerpt)
        if not has_words:
            if rng.random() < SLOW_SPEECH_PROBABILITY:
                excerpt = slow_down_clip(rng, excerpt)
            track.audio[: len(excerpt.audio)] = excerpt.audio[:SAMPLE_COUNT]
            track.targets[: len(excerpt.targets)] = excerpt.targets[: len(track.targets)]
        audio, snr_db = self._degrade(track.audio, has_words)
        features = compute_phone_features(audio).astype(np.float16)
        return TrainingExample(features, track.targets[:FRAME_COUNT].astype(np.float16), snr_db)

    def _add_words(self, track: LabeledClip, excerpt: LabeledClip) -> bool:
        """Fills `track` with words from `excerpt`, between pauses. Returns whether `excerpt` yields any."""
        start_frame = int(self.rng.integers(20, 100))
        for _ in range(MAX_WORD_ATTEMPT_COUNT):
            word = cut_word(self.rng, excerpt)
            if word and start_frame * HOP_SAMPLES + len(word.audio) <= SAMPLE_COUNT:
                add_word(track, word, start_frame)
                start_frame += len(word.targets) + int(self.rng.integers(50, 100))
        return bool(track.audio.any())

    def _degrade(self, audio: Audio, has_words: bool) -> tuple[Audio, float]:
        """Applies an equalizer, a room, noise and a codec at random. Also returns the SNR of the noise in dB.

        The pauses between isolated words are digital silence, so words always get noise, and more often a room.
        """
        rng = self.rng
        speech_fraction = np.count_nonzero(audio) / SAMPLE_COUNT
        has_reverb = rng.random() < (0.5 if has_words else 0.15)
        audio = self.channels.apply_channel(audio, self.channels.near_field_rirs if has_reverb else None)
        audio = normalize_rms(audio) * np.float32(np.sqrt(speech_fraction))
        snr_db = 60.0
        if has_words or rng.random() < 0.65:
            snr_db = rng.uniform(4, 20) if rng.random() < (0.2 if has_words else 0.5) else rng.uniform(20, 50)
            audio = audio + self._sample_noise() * db_to_gain(-snr_db)
        audio = audio * db_to_gain(rng.uniform(-45, -20))
        return (apply_telephone_channel(rng, audio) if rng.random() < 0.06 else audio), snr_db

    def _sample_noise(self) -> Audio:
        if self.rng.random() < 0.15:
            return np.resize(self.ambient_noises[self.rng.integers(len(self.ambient_noises))], SAMPLE_COUNT)
        return self.channels.generate_stationary_noise()
