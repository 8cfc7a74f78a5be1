"""Random augmentation of audio: speed, rooms, equalizers and codecs."""

import io
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft, signal

from corpus import SAMPLE_RATE, Audio, read_audio

VOICE_BANDPASS = signal.butter(2, (300, 2600), "bandpass", fs=SAMPLE_RATE, output="sos")
TELEPHONE_RATE = 8000
# libsndfile's subtypes, and the probability of each. The empty one is no codec.
TELEPHONE_CODECS = {"": 0.3, "ULAW": 0.45, "ALAW": 0.05, "GSM610": 0.1, "IMA_ADPCM": 0.1}


def db_to_gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def interpolate_knots(knots: np.ndarray, length: int) -> np.ndarray:
    """Returns `length` points of the piecewise linear curve through evenly spaced `knots`."""
    return np.asarray(np.interp(np.arange(length), np.linspace(0, length, len(knots)), knots))


def normalize_rms(audio: Audio) -> Audio:
    return audio / np.float32(np.sqrt(np.mean(audio**2)) + 1e-9)


def normalize_voice_band(audio: Audio) -> Audio:
    """Scales to unit RMS between 300 Hz and 2.6 kHz, so that rumble and hiss do not count toward an SNR."""
    return audio / np.float32(signal.sosfilt(VOICE_BANDPASS, audio).std() + 1e-9)


def change_speed(audio: Audio, speed: float) -> Audio:
    """Resamples, so that tempo and pitch are both multiplied by `speed`."""
    return np.asarray(soxr.resample(audio, SAMPLE_RATE * speed, SAMPLE_RATE, quality="LQ"), np.float32)


def time_stretch_wsola(audio: Audio, stretch_rates: np.ndarray, hop: int) -> tuple[Audio, np.ndarray]:
    """Changes the tempo at constant pitch. `stretch_rates` has one speed per `hop` input samples.

    Also returns, for each `hop` output samples, the fractional index in `stretch_rates` that they came from.
    """
    padded = np.pad(audio, (hop, 4 * hop))
    window = signal.get_window("hann", 2 * hop).astype(np.float32)
    source_positions = [0.0]
    while (position := source_positions[-1] + stretch_rates[int(source_positions[-1])]) < len(stretch_rates):
        source_positions.append(position)
    output = np.zeros((len(source_positions) + 1) * hop, np.float32)
    continuation = hop
    for index, position in enumerate(source_positions):
        search_start = int(position * hop) + hop // 2
        candidates = padded[search_start : search_start + 3 * hop]
        similarity = np.correlate(candidates, padded[continuation : continuation + 2 * hop])
        best_start = search_start + int(similarity.argmax())
        output[index * hop : (index + 2) * hop] += window * padded[best_start : best_start + 2 * hop]
        continuation = best_start + hop
    return output[:-hop], np.array(source_positions)


def apply_telephone_channel(rng: Generator, audio: Audio) -> Audio:
    """Resamples to 8 kHz and back, usually through a telephone codec."""
    narrowband = soxr.resample(audio, SAMPLE_RATE, TELEPHONE_RATE, quality="LQ" if rng.random() < 0.3 else "MQ")
    if subtype := rng.choice(list(TELEPHONE_CODECS), p=list(TELEPHONE_CODECS.values())):
        encoded = io.BytesIO()
        soundfile.write(encoded, narrowband.clip(-0.99, 0.99), TELEPHONE_RATE, subtype=str(subtype), format="WAV")
        encoded.seek(0)
        narrowband = soundfile.read(encoded, frames=len(narrowband), dtype="float32")[0]
    return np.asarray(soxr.resample(narrowband, TELEPHONE_RATE, SAMPLE_RATE, quality="LQ"), np.float32)[: len(audio)]


def apply_steep_filter(rng: Generator, audio: Audio) -> Audio:
    """Applies a linear-phase band-pass, low-pass or high-pass filter with a transition band of 30 to 300 Hz."""
    filter_type = rng.choice(["band-pass", "low-pass", "high-pass"], p=[0.37, 0.23, 0.4])
    if filter_type == "band-pass":
        low_hz = sample_log_uniform(rng, 250, 1000)
        high_hz = rng.uniform(low_hz + 1000, 4200)
    elif filter_type == "low-pass":
        low_hz = -np.inf
        high_hz = sample_log_uniform(rng, 420, 2200)
    else:
        low_hz = rng.uniform(600, 2000)
        high_hz = np.inf
    frequencies = fft.rfftfreq(len(audio), 1 / SAMPLE_RATE).astype(np.float32)
    distance_hz = np.minimum(frequencies - low_hz, high_hz - frequencies)
    gain = (distance_hz / sample_log_uniform(rng, 30, 300) + 0.5).clip(0, 1) ** 2
    return np.asarray(fft.irfft(fft.rfft(audio) * gain, len(audio)), np.float32)


class ChannelSimulator:
    """The spectra of random room impulse responses (RIRs) and equalizers, for signals of `sample_count` samples."""

    def __init__(self, rng: Generator, rir_paths: list[Path], sample_count: int) -> None:
        self.rng = rng
        self.sample_count = sample_count
        self.fft_size = fft.next_fast_len(sample_count + SAMPLE_RATE, real=True)
        self.frequencies = fft.rfftfreq(self.fft_size, 1 / SAMPLE_RATE).astype(np.float32) + 1
        tails = [read_audio(path)[:SAMPLE_RATE] for path in rir_paths]
        tails += [self._synthesize_reverb_tail() for _ in range(150)]
        self.near_field_rirs = [self._create_rir(tail, rng.uniform(3, 18)) for tail in tails]
        self.far_field_rirs = [self._create_rir(self._shorten_decay(tail), rng.uniform(-8, 10)) for tail in tails * 2]
        self.equalizers = [self._create_equalizer() for _ in range(600)]

    def _synthesize_reverb_tail(self) -> Audio:
        seconds = np.arange(SAMPLE_RATE) / SAMPLE_RATE
        rt60 = self.rng.uniform(0.15, 0.8)
        noise = self.rng.standard_normal(SAMPLE_RATE)
        low_band = signal.lfilter([0.4], [1, -0.6], noise)
        tail = low_band * 1000 ** (-seconds / rt60) + (noise - low_band) * 1000 ** (-seconds / (0.6 * rt60))
        reflection_indices = self.rng.integers(30, 500, 8)
        tail[reflection_indices] += self.rng.normal(0, 4, 8)
        return np.asarray(tail * (seconds > 0.002), np.float32)

    def _shorten_decay(self, tail: Audio) -> Audio:
        """Many recorded responses are of halls, which reverberate longer than meeting rooms."""
        return tail * np.exp(-np.arange(len(tail), dtype=np.float32) / SAMPLE_RATE * self.rng.uniform(1, 7))

    def _create_rir(self, tail: Audio, direct_to_reverberant_db: float) -> np.ndarray:
        response = tail / np.linalg.norm(tail)
        response[0] += db_to_gain(direct_to_reverberant_db)
        return np.asarray(fft.rfft(response / np.linalg.norm(response), self.fft_size))

    def _create_equalizer(self) -> Audio:
        rng = self.rng
        octaves = np.log2(self.frequencies / 1000)
        ripple_db = np.interp(octaves, np.linspace(-4.5, 3, 10), rng.normal(0, rng.uniform(0, 5), 10))
        tilt_db = rng.normal(0, 1.8) * octaves.clip(-4)
        gain = 10 ** ((ripple_db + tilt_db) / 20)
        frequencies = self.frequencies.astype(float)
        if rng.random() < 0.35:
            gain /= np.sqrt(1 + (sample_log_uniform(rng, 50, 400) / frequencies) ** rng.choice([4, 8]))
        if rng.random() < 0.2:
            gain /= np.sqrt(1 + (frequencies / rng.uniform(2500, 7500)) ** rng.choice([6, 16, 60]))
        return np.asarray(gain, np.float32)

    def apply_channel(self, audio: Audio, rirs: list[np.ndarray] | None = None) -> Audio:
        """Applies a random equalizer and, if `rirs` is given, a random one of them."""
        spectrum = fft.rfft(audio, self.fft_size) * self.equalizers[self.rng.integers(len(self.equalizers))]
        if rirs:
            spectrum *= rirs[self.rng.integers(len(rirs))]
        return np.asarray(fft.irfft(spectrum, self.fft_size)[: self.sample_count], np.float32)

    def generate_stationary_noise(self) -> Audio:
        """Returns noise at unit RMS, from white to the rumble of a car or of ventilation."""
        rng = self.rng
        spectrum = rng.standard_normal(2 * len(self.frequencies), np.float32).view(np.complex64)
        if rng.random() < 0.7:
            corner_hz = np.float32(sample_log_uniform(rng, 20, 500))
            spectrum *= (self.frequencies + corner_hz) ** np.float32(-rng.uniform(0, 1.5))
            spectrum *= self.equalizers[rng.integers(len(self.equalizers))]
        return normalize_rms(fft.irfft(spectrum, self.fft_size)[: self.sample_count])
