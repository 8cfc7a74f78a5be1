"""Mixes speech and noise tracks into labeled training examples."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from acoustics import ChannelSimulator, apply_steep_filter, apply_telephone_channel, db_to_gain, normalize_voice_band
from corpus import Audio
from detector.clips import HOP_SAMPLES, SLOT_FRAMES, TRACK_FRAMES, TRACK_SAMPLES, Clip, Item
from detector.noise_tracks import NoiseTrackGenerator
from detector.speech_tracks import SpeechTrackGenerator, create_silent_track
from detector.voices import AUDIBLE, PROBABILITY, Speech, fill_short_gaps
from engine import FeatureRows, compute_detector_features
from manifest import Source

# A pause of up to TURN_PAUSE_FRAMES usually lies inside a speaker's turn. Its late target is PAUSE_TARGET, not 0.
TURN_PAUSE_FRAMES = 100
PAUSE_TARGET = 0.45
STEEP_FILTER_PROBABILITY = 0.17
NO_SPEECH = create_silent_track()


class SamplePool(Generic[Item]):
    """Keeps `size` generated items, and returns each `mean_use_count` times on average before it is replaced."""

    def __init__(self, rng: Generator, generate_item: Callable[[], Item], mean_use_count: int, size: int = 400) -> None:
        self.rng = rng
        self.generate_item = generate_item
        self.mean_use_count = mean_use_count
        self.size = size
        self.items: dict[int, Item] = {}

    def sample_item(self) -> Item:
        index = int(self.rng.integers(self.size))
        if index not in self.items or self.rng.integers(self.mean_use_count) == 0:
            self.items[index] = self.generate_item()
        return self.items[index]


@dataclass
class TrainingExample:
    """One row of features per frame, and the targets of the early and late outputs for that frame."""

    features: FeatureRows
    targets: NDArray[np.float32]


class ExampleGenerator:
    def __init__(self, rng: Generator, clips: dict[Source, list[Clip]], rir_paths: list[Path]) -> None:
        self.rng = rng
        channels = ChannelSimulator(rng, rir_paths, TRACK_SAMPLES)
        speech = SpeechTrackGenerator(rng, clips, channels)
        noise = NoiseTrackGenerator(rng, clips, channels)
        self.natural_speech = SamplePool(rng, speech.generate_natural, 3)
        self.near_field_speech = SamplePool(rng, lambda: speech.generate_conversation(is_far_field=False), 4)
        self.far_field_speech = SamplePool(rng, lambda: speech.generate_conversation(is_far_field=True), 4)
        self.isolated_words = SamplePool(rng, speech.generate_isolated_words, 2)
        self.sustained_vowels = SamplePool(rng, speech.generate_sustained_vowels, 3)
        self.interferers = SamplePool(rng, noise.generate_interferer, 3)
        self.isolated_sounds = SamplePool(rng, noise.generate_isolated_sounds, 2)
        self.ambient_events = SamplePool(rng, noise.generate_ambient_events, 16)
        self.stationary_noise = SamplePool(rng, channels.generate_stationary_noise, 32)
        self.room_noise = SamplePool(rng, lambda: normalize_voice_band(self.stationary_noise.sample_item()), 32)

    def _sample_layer(
        self, pool: SamplePool[Audio], probability: float, min_db: float, max_db: float
    ) -> Audio | np.float32:
        """Returns a track at a random level with the given probability, else zero."""
        if self.rng.random() >= probability:
            return np.float32(0)
        return pool.sample_item() * db_to_gain(self.rng.uniform(min_db, max_db))

    def _mix_room_noise(self, speech: Speech, background_probability: float = 0.35) -> Audio:
        """Simulates a table microphone. A background voice is reverberant, within 9 dB of the noise floor, and far
        below the speech and the other sounds in the room. It is labeled non-speech."""
        rng = self.rng
        audio = speech.audio + self._sample_layer(self.interferers, 0.12, -25, -3)
        if rng.random() < background_probability:
            background_db = rng.uniform(-44, -24)
            audio += self.far_field_speech.sample_item().audio * db_to_gain(background_db)
            audio += self._sample_layer(self.ambient_events, 1, background_db - 2, min(background_db + 28, -5))
            noise_db = background_db + rng.uniform(-9, 5)
        else:
            audio += self._sample_layer(self.ambient_events, 0.75, -28, 0)
            noise_db = rng.uniform(-45, -14)
        return audio + self.room_noise.sample_item() * db_to_gain(noise_db)

    def _apply_channel_effects(self, audio: Audio) -> Audio:
        """Applies a peak level from −64 dBFS to heavy clipping, clicks, codecs and 16-bit rounding."""
        rng = self.rng
        min_db, max_db = rng.choice([(-30, 0), (-64, -30), (3, 28)], p=[0.72, 0.23, 0.05])
        gain = db_to_gain(rng.uniform(min_db, max_db)) / np.float32(max(audio.max(), -audio.min()) + 1e-6)
        audio = (audio * gain).clip(-1, 1)
        if rng.random() < 0.08:
            # A loud click raises the features' peak level, which must not turn the speech after it into background.
            click_start = rng.integers(SLOT_FRAMES * HOP_SAMPLES // 2)
            audio[click_start : click_start + HOP_SAMPLES] = rng.uniform(-1, 1, HOP_SAMPLES) * rng.random()
        if rng.random() < 0.12:
            audio = apply_telephone_channel(rng, audio)
        if rng.random() < 0.88:
            audio = np.asarray(np.rint(audio * 32768) / 32768, np.float32)
        return audio

    def _create_example(
        self, audio: Audio, speech: Speech, has_slots: bool = False, is_noisy: bool = False
    ) -> TrainingExample:
        """With `has_slots`, each slot may be analyzed as a stream of its own. With `is_noisy`, a steep filter could
        leave no audible speech, so none is applied. With either, pauses are labeled non-speech."""
        rng = self.rng
        if not is_noisy and rng.random() < STEEP_FILTER_PROBABILITY:
            audio = apply_steep_filter(rng, audio)
        audio = self._apply_channel_effects(audio)
        leading_frames = int(rng.integers(10, 200))
        if rng.random() < 0.08 and not speech.labels[:leading_frames, PROBABILITY].any():
            audio[: leading_frames * HOP_SAMPLES] = 0
        stream_count = TRACK_FRAMES // SLOT_FRAMES if has_slots and rng.random() < 0.6 else 1
        streams = np.pad(audio.reshape(stream_count, -1), ((0, 0), (0, HOP_SAMPLES)), mode="reflect")
        features = np.concatenate([compute_detector_features(stream) for stream in streams])
        late_targets = speech.labels[:, PROBABILITY]
        if not has_slots and not is_noisy:
            late_targets = np.maximum(late_targets, PAUSE_TARGET * fill_short_gaps(late_targets, TURN_PAUSE_FRAMES))
        return TrainingExample(features, np.stack([speech.labels[:, AUDIBLE], late_targets], axis=1))

    def generate_natural_speech(self) -> TrainingExample:
        speech = self.natural_speech.sample_item()
        if self.rng.random() < 0.25:
            return self._create_example(self._mix_room_noise(speech), speech)
        audio = speech.audio + self._sample_layer(self.stationary_noise, 0.7, -55, -10)
        audio += self._sample_layer(self.interferers, 0.25, -30, -3)
        return self._create_example(audio, speech)

    def generate_far_field_speech(self) -> TrainingExample:
        speech = self.far_field_speech.sample_item()
        return self._create_example(self._mix_room_noise(speech), speech)

    def generate_near_field_speech(self) -> TrainingExample:
        speech = self.near_field_speech.sample_item()
        audio = speech.audio + self._sample_layer(self.stationary_noise, 0.6, -60, -20)
        audio += self._sample_layer(self.ambient_events, 0.3, -35, -10)
        return self._create_example(audio, speech)

    def generate_noisy_speech(self) -> TrainingExample:
        speech = (self.far_field_speech if self.rng.random() < 0.15 else self.near_field_speech).sample_item()
        if self.rng.random() < 0.8:
            audio = speech.audio + self._sample_layer(self.interferers, 1, -12, 9)
            audio += self._sample_layer(self.stationary_noise, 0.5, -45, -10)
        else:
            audio = speech.audio + self._sample_layer(self.stationary_noise, 1, -12, 11)
        return self._create_example(audio, speech, is_noisy=True)

    def generate_isolated_words(self) -> TrainingExample:
        speech = self.isolated_words.sample_item()
        audio = speech.audio + self._sample_layer(self.stationary_noise, 0.55, -60, -12)
        return self._create_example(audio, speech, has_slots=True)

    def generate_sustained_vowels(self) -> TrainingExample:
        speech = self.sustained_vowels.sample_item()
        return self._create_example(speech.audio + self._sample_layer(self.stationary_noise, 0.6, -60, -20), speech)

    def generate_isolated_sounds(self) -> TrainingExample:
        audio = self.isolated_sounds.sample_item() + self._sample_layer(self.stationary_noise, 0.55, -60, -12)
        return self._create_example(audio, NO_SPEECH, has_slots=True)

    def generate_background_speech(self) -> TrainingExample:
        return self._create_example(self._mix_room_noise(NO_SPEECH, background_probability=1), NO_SPEECH)

    def generate_non_speech(self) -> TrainingExample:
        condition = self.rng.choice(["interferer", "room", "stationary"], p=[0.87, 0.08, 0.05])
        if condition == "interferer":
            audio = self.interferers.sample_item() + self._sample_layer(self.interferers, 0.25, -20, 0)
            audio += self._sample_layer(self.stationary_noise, 0.5, -50, -5)
        elif condition == "room":
            audio = self._mix_room_noise(NO_SPEECH, background_probability=0)
        else:
            audio = self.stationary_noise.sample_item() + self._sample_layer(self.ambient_events, 0.8, -10, 20)
        return self._create_example(audio, NO_SPEECH)
