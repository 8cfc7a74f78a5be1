"""Generates speech tracks: natural recordings, assembled conversations, isolated words and sustained vowels."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from acoustics import ChannelSimulator, db_to_gain, normalize_rms, sample_log_uniform
from detector.clips import HOP_SAMPLES, SLOT_FRAMES, TRACK_FRAMES, TRACK_SAMPLES, Clip, WeightedItems
from detector.voices import (
    AUDIBLE,
    LEVEL_DB,
    PROBABILITY,
    Speech,
    Vowel,
    change_speech_speed,
    cut_loudest_vowel,
    fill_short_gaps,
    label_speech,
    lengthen_vowels,
    raise_pitch,
    stretch_speech,
    sustain_vowel,
    synthesize_whisper,
)
from manifest import Source

# Each transform, and the fraction of the clean utterances and words that are also used in its form.
VOICE_TRANSFORMS: dict[Callable[[Generator, Speech], Speech], float] = {
    synthesize_whisper: 0.05,
    raise_pitch: 0.14,
    lengthen_vowels: 0.1,
}
MAX_TRANSFORMED_FRAMES = 220
FADE_IN = np.linspace(0, 1, HOP_SAMPLES, dtype=np.float32)


def create_silent_track() -> Speech:
    return Speech(np.zeros(TRACK_SAMPLES, np.float32), np.zeros((TRACK_FRAMES, 3), np.float32))


def add_to_track(track: Speech, speech: Speech, start_frame: int, gain: float = 1.0) -> None:
    """Mixes in the part of `speech` that falls inside the track. `start_frame` may be negative."""
    first = max(start_frame, 0)
    end = min(start_frame + speech.frame_count, TRACK_FRAMES)
    if first < end:
        part = speech.slice_frames(first - start_frame, end - start_frame)
        track.audio[first * HOP_SAMPLES : end * HOP_SAMPLES] += part.audio * np.float32(gain)
        track.labels[first:end] = np.maximum(track.labels[first:end], part.labels)


def relabel_from_audibility(track: Speech) -> None:
    """Replaces the teachers' probabilities, which do not apply to excerpts, by labels with similar margins."""
    track.labels[:, PROBABILITY] = ndimage.maximum_filter1d(fill_short_gaps(track.labels[:, AUDIBLE], 17), 5)


class SpeechTrackGenerator:
    def __init__(self, rng: Generator, clips: dict[Source, list[Clip]], channels: ChannelSimulator) -> None:
        self.rng = rng
        self.channels = channels
        self.recordings: WeightedItems[Speech] = WeightedItems(rng)
        self.utterances: WeightedItems[Speech] = WeightedItems(rng)
        self.words: WeightedItems[Speech] = WeightedItems(rng)
        for source, source_clips in clips.items():
            if source.kind != "speech":
                continue
            recordings = [speech for clip in source_clips if (speech := label_speech(clip, source.isolated_words))]
            self.recordings.add_group(recordings, source.weight)
            clean = [speech for speech in recordings if speech.is_clean]
            transformed = self._transform_voices(clean)
            self.utterances.add_group(clean + transformed, source.weight)
            if source.isolated_words:
                self.words.add_group(recordings + transformed, source.weight)

    def _transform_voices(self, utterances: list[Speech]) -> list[Speech]:
        transformed = []
        for transform, fraction in VOICE_TRANSFORMS.items():
            selected = [speech for speech in utterances if self.rng.random() < fraction]
            excerpts = [self._cut_excerpt(speech, MAX_TRANSFORMED_FRAMES) for speech in selected]
            transformed += [transform(self.rng, excerpt) for excerpt in excerpts]
        return transformed

    def _cut_excerpt(self, utterance: Speech, frame_count: int) -> Speech:
        """Returns about `frame_count` frames around a loud one, cut at energy minima, at a random speed."""
        rng = self.rng
        level_db = utterance.labels[:, LEVEL_DB]
        loud_frames = np.flatnonzero(utterance.is_audible & (level_db > -6))
        center = int(rng.choice(loud_frames)) if len(loud_frames) else int(level_db.argmax())
        start = max(0, center - frame_count // 2)
        end = min(len(level_db), center + frame_count // 2 + 1)
        start -= int(level_db[max(0, start - 8) : start + 1][::-1].argmin())
        end += int(level_db[end - 1 : end + 8].argmin())
        excerpt = change_speech_speed(utterance.slice_frames(start, end), rng.uniform(0.8, 1.2))
        excerpt.audio[:HOP_SAMPLES] *= FADE_IN
        excerpt.audio[-HOP_SAMPLES:] *= FADE_IN[::-1]
        return excerpt

    def _apply_channel(self, track: Speech, rirs: list[np.ndarray] | None) -> Speech:
        """Filters the track, and restores its speech to unit RMS."""
        audio = self.channels.apply_channel(track.audio, rirs)
        speech_frames = audio.reshape(TRACK_FRAMES, HOP_SAMPLES)[track.is_audible]
        power = np.mean(speech_frames**2) if len(speech_frames) > 3 else 1
        return Speech(audio / np.float32(np.sqrt(power) + 1e-6), track.labels)

    def _select_near_field_rirs(self, probability: float) -> list[np.ndarray] | None:
        return self.channels.near_field_rirs if self.rng.random() < probability else None

    def generate_natural(self) -> Speech:
        """Concatenates uncut recordings, with their own pauses and noise, and keeps the teachers' soft labels."""
        rng = self.rng
        track = create_silent_track()
        position = 0
        while position < TRACK_FRAMES:
            recording = self.recordings.sample_item()
            surplus_frames = recording.frame_count - (TRACK_FRAMES - position)
            start = int(rng.integers(surplus_frames)) if surplus_frames > 0 and position == 0 else 0
            recording = recording.slice_frames(start, start + TRACK_FRAMES)
            if rng.random() < 0.6:
                recording = change_speech_speed(recording, rng.uniform(0.82, 1.2))
            add_to_track(track, recording, position, float(db_to_gain(-14 * rng.random() ** 2)))
            position += recording.frame_count + int(rng.exponential(60) * (rng.random() < 0.5))
        rirs = self.channels.far_field_rirs if rng.random() < 0.25 else self._select_near_field_rirs(0.2)
        return self._apply_channel(track, rirs)

    def generate_conversation(self, is_far_field: bool) -> Speech:
        """Assembles turns from excerpts. Far-field turns are shorter, differ more in level and may overlap."""
        rng = self.rng
        track = create_silent_track()
        is_disfluent = is_far_field or rng.random() < 0.3
        level_range_db = 20 if is_far_field else 8
        position = int(rng.integers(-60, 1) if rng.random() < 0.35 else rng.integers(0, 300))
        while position < TRACK_FRAMES:
            utterance = self.utterances.sample_item()
            gain = float(db_to_gain(-level_range_db * rng.random() ** 2))
            for frame_count in self._sample_phrase_lengths(is_disfluent):
                phrase = self._cut_excerpt(utterance, int(frame_count))
                add_to_track(track, phrase, position, gain)
                position += phrase.frame_count + int(sample_log_uniform(rng, 3, 70))
            is_interrupted = is_far_field and rng.random() < 0.35
            position += int(rng.integers(-40, 10) if is_interrupted else rng.exponential(130))
        relabel_from_audibility(track)
        rirs = self.channels.far_field_rirs if is_far_field else self._select_near_field_rirs(0.4)
        return self._apply_channel(track, rirs)

    def _sample_phrase_lengths(self, is_disfluent: bool) -> list[float]:
        """Returns the frame count of each phrase of one turn."""
        rng = self.rng
        if rng.random() < (0.3 if is_disfluent else 0.1):
            return [rng.uniform(6, 30)]
        if is_disfluent:
            return [sample_log_uniform(rng, 20, 160) for _ in range(rng.integers(1, 6))]
        return [rng.uniform(100, 600)]

    def _sample_word(self) -> Speech:
        """Returns a recorded word, or a syllable or two from a sentence. Isolated words are often slow."""
        rng = self.rng
        if rng.random() < 0.4:
            word = change_speech_speed(self.words.sample_item(), rng.uniform(0.8, 1.25))
            first_audible = int(word.is_audible.argmax())
            return word.slice_frames(max(0, first_audible - int(rng.integers(20))), word.frame_count)
        word = self._cut_excerpt(self.utterances.sample_item(), int(sample_log_uniform(rng, 3, 36)))
        return stretch_speech(word, rng.uniform(0.4, 1.3)) if rng.random() < 0.7 else word

    def generate_isolated_words(self) -> Speech:
        """Puts one word in each slot. Some tracks have the hiss and distortion of excerpts from tape."""
        rng = self.rng
        track = create_silent_track()
        noise_mask = np.zeros(TRACK_SAMPLES, np.bool_)
        for slot_start in range(0, TRACK_FRAMES, SLOT_FRAMES):
            word = self._sample_word().slice_frames(0, SLOT_FRAMES - 48)
            start = slot_start + int(rng.uniform(0, 1) ** 2 * 32)
            add_to_track(track, Speech(normalize_rms(word.audio), word.labels), start)
            noise_start = max(0, start - int(rng.integers(25)))
            noise_end = start + word.frame_count + int(rng.integers(40))
            noise_mask[noise_start * HOP_SAMPLES : noise_end * HOP_SAMPLES] = True
        relabel_from_audibility(track)
        track = self._apply_channel(track, self._select_near_field_rirs(0.4))
        if rng.random() < 0.35:
            drive = np.float32(rng.uniform(0.5, 4) / (np.abs(track.audio).max() + 1e-6))
            track = self._apply_channel(Speech(np.tanh(track.audio * drive), track.labels), None)
        if rng.random() < 0.5:
            track.audio += self.channels.generate_stationary_noise() * db_to_gain(rng.uniform(-50, -15)) * noise_mask
        return track

    def _sample_vowel(self) -> Vowel:
        """Returns the more periodic of two vowels."""
        vowels = [cut_loudest_vowel(self._cut_excerpt(self.utterances.sample_item(), 40)) for _ in range(2)]
        return max(vowels, key=lambda vowel: vowel.periodicity)

    def generate_sustained_vowels(self) -> Speech:
        """Lengthens vowels to between 0.6 and 4 seconds."""
        rng = self.rng
        track = create_silent_track()
        position = int(rng.integers(80))
        while position < TRACK_FRAMES:
            frame_count = int(rng.uniform(40, 250))
            vowel = self._sample_vowel()
            audio = sustain_vowel(rng, vowel.audio, vowel.period, frame_count * HOP_SAMPLES)
            add_to_track(track, Speech(audio, np.ones((frame_count, 3), np.float32)), position)
            position += frame_count + int(rng.integers(30, 120))
        return self._apply_channel(track, self._select_near_field_rirs(0.3))
