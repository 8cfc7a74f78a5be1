"""Generates non-speech tracks at unit RMS, from recorded sounds, music and synthesized sounds."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from acoustics import ChannelSimulator, change_speed, db_to_gain, interpolate_knots, normalize_rms, sample_log_uniform
from corpus import SAMPLE_RATE, Audio
from detector import synthetic
from detector.clips import HOP_SAMPLES, SLOT_FRAMES, TRACK_SAMPLES, Clip, WeightedItems
from manifest import Source

# The sounds that most resemble a word, by a part of their file names, and the relative frequency of each.
VOCAL_BURST_WEIGHTS = {"sneeze": 3, "cough": 2, "laugh": 2, "cry": 1, "bark": 1, "rooster": 0.5, "cat": 1, "sheep": 0.5}
# The standard deviation of the natural logarithm of a sound's speed, and a wider one for a fraction of the sounds.
SPEED_DEVIATION = 0.2
WIDE_SPEED_DEVIATION = 0.6
WIDE_SPEED_PROBABILITY = 0.3
MODULATION_PROBABILITY = 0.12


class NoiseTrackGenerator:
    def __init__(self, rng: Generator, clips: dict[Source, list[Clip]], channels: ChannelSimulator) -> None:
        self.rng = rng
        self.channels = channels
        self.music: WeightedItems[Audio] = WeightedItems(rng)
        self.sounds: WeightedItems[Audio] = WeightedItems(rng)
        for source, source_clips in clips.items():
            if source.kind in ("music", "noise"):
                items = self.music if source.kind == "music" else self.sounds
                items.add_group([clip.audio for clip in source_clips], source.weight)
        noise_clips = [clip for source in clips if source.kind == "noise" for clip in clips[source]]
        self.vocal_bursts: WeightedItems[Audio] = WeightedItems(rng)
        for keyword, weight in VOCAL_BURST_WEIGHTS.items():
            self.vocal_bursts.add_group([clip.audio for clip in noise_clips if keyword in clip.name.lower()], weight)
        self.synthesizers: WeightedItems[Callable[[Generator, int], Audio]] = WeightedItems(rng)
        for synthesizer, weight in synthetic.GENERATOR_WEIGHTS.items():
            self.synthesizers.add_group([synthesizer], weight)

    def _cut_excerpt(self, audio: Audio, max_samples: int) -> Audio:
        """Returns up to `max_samples` samples at a random speed, sometimes reversed."""
        rng = self.rng
        deviation = WIDE_SPEED_DEVIATION if rng.random() < WIDE_SPEED_PROBABILITY else SPEED_DEVIATION
        speed = float(np.exp(rng.normal(0, deviation)).clip(0.3, 2.5))
        input_samples = int(max_samples * speed) + 64
        start = rng.integers(max(1, len(audio) - input_samples))
        excerpt = normalize_rms(change_speed(audio[start : start + input_samples], speed)[:max_samples])
        return excerpt[::-1] if rng.random() < 0.1 else excerpt

    def _concatenate_sounds(self, mean_gap_seconds: float) -> Audio:
        rng = self.rng
        track = np.zeros(TRACK_SAMPLES, np.float32)
        position = int(min(rng.exponential(mean_gap_seconds), 4) * SAMPLE_RATE)
        sound = self.sounds.sample_item()
        while position < TRACK_SAMPLES - HOP_SAMPLES:
            excerpt = self._cut_excerpt(sound, min(TRACK_SAMPLES - position, 5 * SAMPLE_RATE))
            track[position : position + len(excerpt)] += excerpt * db_to_gain(rng.uniform(-10, 0))
            position += len(excerpt) + int(rng.exponential(mean_gap_seconds) * SAMPLE_RATE) + 200
            if rng.random() < 0.6:
                sound = self.sounds.sample_item()
        return track

    def _mix_music(self) -> Audio:
        excerpts = [
            self._cut_excerpt(self.music.sample_item(), TRACK_SAMPLES) for _ in range(self.rng.choice([1, 1, 2]))
        ]
        return np.asarray(np.sum([np.resize(excerpt, TRACK_SAMPLES) for excerpt in excerpts], axis=0), np.float32)

    def _modulate(self, track: Audio) -> Audio:
        """Varies the speed and, in half of the calls, the level at the rate of syllables."""
        rng = self.rng
        speeds = np.exp(rng.normal(0, rng.uniform(0.03, 0.25), int(sample_log_uniform(rng, 10, 70))))
        positions = np.cumsum(interpolate_knots(speeds, TRACK_SAMPLES)) % (TRACK_SAMPLES - 1)
        modulated = np.interp(positions, np.arange(TRACK_SAMPLES), track)
        if rng.random() < 0.5:
            gains = rng.normal(0.4, 0.6, int(rng.integers(40, 110))).clip(0.02)
            modulated *= interpolate_knots(gains, TRACK_SAMPLES)
        return np.asarray(modulated, np.float32)

    def _apply_channel(self, track: Audio) -> Audio:
        if self.rng.random() < 0.8:
            rirs = self.channels.near_field_rirs if self.rng.random() < 0.4 else None
            track = self.channels.apply_channel(track, rirs)
        return normalize_rms(track)

    def generate_interferer(self) -> Audio:
        """Returns a sound that can mask speech or be mistaken for it."""
        rng = self.rng
        kind = rng.choice(["sounds", "music", "synthetic"], p=[0.58, 0.28, 0.14])
        if kind == "sounds":
            track = self._concatenate_sounds(rng.choice([0.02, 0.3, 1.0]))
        elif kind == "music":
            track = self._mix_music()
        else:
            track = self.synthesizers.sample_item()(rng, TRACK_SAMPLES)
        if rng.random() < MODULATION_PROBABILITY:
            track = self._modulate(track)
        return self._apply_channel(track)

    def generate_isolated_sounds(self) -> Audio:
        """Puts one sound, often a vocal burst, in each slot, as `generate_isolated_words` does with words."""
        rng = self.rng
        track = np.zeros(TRACK_SAMPLES, np.float32)
        for slot in track.reshape(-1, SLOT_FRAMES * HOP_SAMPLES):
            sound = (self.vocal_bursts if rng.random() < 0.5 else self.sounds).sample_item()
            # Many clips are mostly silence, so the excerpt starts shortly before a loud frame.
            power = np.mean(sound.reshape(-1, HOP_SAMPLES) ** 2, axis=1)
            loud_frame = int(rng.choice(np.flatnonzero(power >= 0.3 * power.max())))
            sound = sound[max(0, loud_frame - int(rng.integers(40))) * HOP_SAMPLES :][: len(slot)]
            start = int(rng.uniform(0, 1) ** 2 * 32) * HOP_SAMPLES
            excerpt = self._cut_excerpt(sound, len(slot) - start)
            slot[start : start + len(excerpt)] = excerpt
        return self._apply_channel(track)

    def generate_ambient_events(self) -> Audio:
        """Returns the knocks, rustles and breaths of a meeting room."""
        if self.rng.random() < 0.5:
            track = self._concatenate_sounds(1.5)
        elif self.rng.random() < 0.5:
            track = synthetic.generate_noise_bursts(self.rng, TRACK_SAMPLES)
        else:
            track = synthetic.generate_knocks(self.rng, TRACK_SAMPLES)
        return normalize_rms(self.channels.apply_channel(track, self.channels.far_field_rirs))
