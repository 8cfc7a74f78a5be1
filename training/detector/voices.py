"""Labeled speech signals, and transforms that simulate the voices that the recordings lack."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from acoustics import change_speed, interpolate_knots, normalize_rms, sample_log_uniform, time_stretch_wsola
from corpus import SAMPLE_RATE, Audio
from detector.clips import HOP_SAMPLES, Clip

FrameMask = NDArray[np.bool_]
# The columns of `Speech.labels`: 1 where speech is audible; the teachers' probability; the level in dB.
AUDIBLE, PROBABILITY, LEVEL_DB = range(3)
MIN_SPEECH_FRAMES = 8
# A clip whose noise floor is higher, relative to its speech, is not cut into excerpts or transformed.
MAX_CLEAN_FLOOR_DB = -18

STFT_HOP = 96
STFT_WINDOW = signal.get_window("hann", 4 * STFT_HOP).astype(np.float32)
STFT_FREQUENCIES = fft.rfftfreq(len(STFT_WINDOW), 1 / SAMPLE_RATE)
ENVELOPE_CEPSTRA = 26
# In samples: 330 Hz and 75 Hz.
MIN_PITCH_PERIOD = 48
MAX_PITCH_PERIOD = 213
VOWEL_FRAMES = 5
VOICE_HIGHPASS = signal.butter(2, 120, "highpass", fs=SAMPLE_RATE, output="sos")


@dataclass
class Speech:
    """Audio whose speech is at about unit RMS, and one row of labels per frame."""

    audio: Audio
    labels: NDArray[np.float32]

    @property
    def frame_count(self) -> int:
        return len(self.labels)

    @property
    def is_audible(self) -> FrameMask:
        return np.asarray(self.labels[:, AUDIBLE] > 0)

    @property
    def is_clean(self) -> bool:
        return bool(np.percentile(self.labels[:, LEVEL_DB], 5) <= MAX_CLEAN_FLOOR_DB)

    def slice_frames(self, start: int, end: int) -> "Speech":
        return Speech(self.audio[start * HOP_SAMPLES : end * HOP_SAMPLES], self.labels[start:end])


@dataclass(frozen=True)
class Vowel:
    """80 ms at unit RMS, its pitch period in samples, and its normalized autocorrelation at that period."""

    audio: Audio
    period: int
    periodicity: float


def cut_loudest_vowel(speech: Speech) -> Vowel:
    center = int(ndimage.uniform_filter1d(speech.labels[:, LEVEL_DB], VOWEL_FRAMES).argmax())
    start = max(0, center - VOWEL_FRAMES // 2)
    audio = normalize_rms(np.resize(speech.slice_frames(start, start + VOWEL_FRAMES).audio, VOWEL_FRAMES * HOP_SAMPLES))
    autocorrelation = np.correlate(audio, audio[:-MAX_PITCH_PERIOD])
    period = MIN_PITCH_PERIOD + int(autocorrelation[MIN_PITCH_PERIOD:].argmax())
    return Vowel(audio, period, autocorrelation[period] / autocorrelation[0])


def fill_short_gaps(values: np.ndarray, frame_count: int) -> np.ndarray:
    """Morphological closing: fills the dips that are shorter than about `frame_count` frames."""
    size = frame_count | 1
    dilated = ndimage.maximum_filter1d(np.pad(values, size), size)
    return np.asarray(ndimage.minimum_filter1d(dilated, size)[size:-size])


def label_speech(clip: Clip, is_isolated_word: bool) -> Speech | None:
    """Adds labels from the clip's energy to the teachers'. Returns None if the teachers find too little speech."""
    # Silero misses some short words, and one teacher is enough where the clip is known to be a word.
    is_detected = clip.probabilities > (0.4 if is_isolated_word else 0.55)
    if is_detected.sum() < MIN_SPEECH_FRAMES:
        return None
    voice_band = signal.sosfilt(VOICE_HIGHPASS, clip.audio)
    power = np.mean(voice_band.reshape(-1, HOP_SAMPLES) ** 2, axis=1) + 1e-12
    speech_power = power[is_detected].mean()
    level_db = 10 * np.log10(power / speech_power)
    is_above_floor = level_db > np.clip(np.percentile(level_db, 5) + 7, -35, -8)
    # The teachers start late on fricatives, so adjacent frames above the noise floor count too.
    is_audible = ndimage.binary_dilation(is_detected & is_above_floor, iterations=5, mask=is_above_floor)
    is_audible = fill_short_gaps(is_audible, 9)
    probabilities = np.maximum(clip.probabilities, is_audible) if is_isolated_word else clip.probabilities
    labels = np.stack([is_audible, probabilities, level_db], axis=1).astype(np.float32)
    return Speech(clip.audio / np.float32(np.sqrt(speech_power)), labels)


def change_speech_speed(speech: Speech, speed: float) -> Speech:
    audio = change_speed(speech.audio, speed)
    frame_count = len(audio) // HOP_SAMPLES
    source_frames = ((np.arange(frame_count) + 0.5) * speed).astype(int)
    return Speech(audio[: frame_count * HOP_SAMPLES], speech.labels[source_frames])


def stretch_speech(speech: Speech, stretch_rates: np.ndarray | float) -> Speech:
    """Changes the tempo at constant pitch, by one rate or by one rate per frame."""
    frame_rates = np.broadcast_to(stretch_rates, speech.frame_count)
    audio, source_positions = time_stretch_wsola(speech.audio, frame_rates, HOP_SAMPLES)
    return Speech(audio, speech.labels[source_positions.astype(int)])


def lengthen_vowels(rng: Generator, speech: Speech) -> Speech:
    """Simulates hesitations such as "uh" and "so"."""
    stretch_rates = np.full(speech.frame_count, rng.uniform(0.7, 1.3))
    for frame in np.flatnonzero((speech.labels[:, LEVEL_DB] > 0) & (rng.random(speech.frame_count) < 0.05)):
        stretch_rates[frame : frame + 6] = rng.uniform(0.15, 0.5)
    return stretch_speech(speech, stretch_rates)


def sustain_vowel(rng: Generator, vowel: Audio, period: int, sample_count: int) -> Audio:
    """Repeats the pitch periods of `vowel`, from its first to its last, with a drifting pitch.

    Some parts have the jitter and period doubling of a rough voice, and the timbre may change in steps.
    """

    def sample_intermittent_depth() -> np.ndarray:
        return interpolate_knots(rng.normal(rng.uniform(-2, 0), 1, 12), sample_count).clip(0, 1)

    drift = interpolate_knots(rng.normal(1, rng.uniform(0, 0.04), int(rng.integers(2, 14))), sample_count)
    jitter = sample_intermittent_depth() * interpolate_knots(rng.normal(0, 0.12, sample_count // period), sample_count)
    period_count = np.cumsum(drift + jitter) / period
    phase = period_count % 1
    cycle = np.linspace(0, len(vowel) // period - 2, sample_count, endpoint=False)

    def read_cycle(cycle_index: np.ndarray) -> np.ndarray:
        # The end of a period is blended with the end of the one before it, which leads into its own start.
        positions = (cycle_index + phase) * period
        earlier, later = (np.interp(positions + offset, np.arange(len(vowel)), vowel) for offset in (0, period))
        return np.asarray(phase * earlier + (1 - phase) * later)

    fraction = ((cycle % 1 - 0.5) * rng.choice([1, 4, 20]) + 0.5).clip(0, 1)
    audio = (1 - fraction) * read_cycle(np.floor(cycle)) + fraction * read_cycle(np.floor(cycle) + 1)
    audio *= 1 - sample_intermittent_depth() * np.cos(np.pi / 2 * period_count) ** 2
    return np.asarray(audio * signal.windows.tukey(sample_count, sample_log_uniform(rng, 0.003, 0.2)), np.float32)


def _compute_stft(audio: Audio) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, len(STFT_WINDOW)), len(STFT_WINDOW))
    return np.asarray(fft.rfft(frames[::STFT_HOP] * STFT_WINDOW))


def _invert_stft(spectra: np.ndarray, sample_count: int) -> Audio:
    """Overlap-add, at unit RMS."""
    quarters = (fft.irfft(spectra) * STFT_WINDOW).reshape(len(spectra), 4, STFT_HOP)
    output = np.zeros((len(spectra) + 3, STFT_HOP), np.float32)
    for index in range(4):
        output[index : index + len(spectra)] += quarters[:, index]
    return normalize_rms(output.ravel()[len(STFT_WINDOW) :][:sample_count])


def _compute_envelope(spectra: np.ndarray) -> np.ndarray:
    cepstra = fft.irfft(np.log(np.abs(spectra) + 1e-4))
    cepstra[:, ENVELOPE_CEPSTRA : 1 - ENVELOPE_CEPSTRA] = 0
    return np.asarray(np.exp(fft.rfft(cepstra).real))


def _apply_formants(speech: Speech, excitation: np.ndarray) -> Speech:
    """Imposes the spectral envelope of `speech` on the short-time spectra `excitation`."""
    audio = _invert_stft(_compute_envelope(_compute_stft(speech.audio)) * excitation, len(speech.audio))
    return replace(speech, audio=audio * speech.audio.std())


def synthesize_whisper(rng: Generator, speech: Speech) -> Speech:
    """Excites the formants with noise, without the low frequencies that voicing gives."""
    highpass = STFT_FREQUENCIES**2 / (STFT_FREQUENCIES**2 + rng.uniform(400, 1200) ** 2)
    return _apply_formants(speech, _compute_stft(rng.standard_normal(len(speech.audio), np.float32)) * highpass)


def raise_pitch(rng: Generator, speech: Speech) -> Speech:
    """Multiplies the pitch by 1.5 to 5, for a target of 300 to 650 Hz, and keeps the formants.

    A dominant fundamental makes it a falsetto.
    """
    pitch_hz = SAMPLE_RATE / cut_loudest_vowel(speech).period
    factor = float(np.clip(sample_log_uniform(rng, 300, 650) / pitch_hz, 1.5, 5))
    shifted = change_speed(stretch_speech(speech, 1 / factor).audio, factor)
    spectra = _compute_stft(np.resize(shifted, len(speech.audio)))
    excitation = spectra / _compute_envelope(spectra)
    if rng.random() < 0.6:
        excitation /= np.sqrt(1 + (STFT_FREQUENCIES / rng.uniform(450, 1200)) ** rng.choice([2, 4]))
    return _apply_formants(speech, excitation)
