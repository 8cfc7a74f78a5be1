"""Synthesizes non-speech sounds of kinds that the recordings lack. Each generator returns `length` samples."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from acoustics import interpolate_knots, sample_log_uniform
from corpus import SAMPLE_RATE, Audio

WAVETABLE_SIZE = 2048
DTMF_ROW_HZ = (697, 770, 852, 941)
DTMF_COLUMN_HZ = (1209, 1336, 1477, 1633)
MAJOR_SCALE_SEMITONES = (0, 2, 4, 5, 7, 9, 11, 12)


def _run_oscillator(rng: Generator, pitch_hz: np.ndarray, max_harmonics: int | np.integer) -> Audio:
    """Returns a periodic wave of random timbre, with one sample per value of `pitch_hz`."""
    harmonic_count = max(1, min(int(max_harmonics), int(SAMPLE_RATE / 2 / pitch_hz.max())))
    rolloff = np.arange(1, harmonic_count + 1) ** -rng.uniform(0.3, 2)
    spectrum = np.zeros(WAVETABLE_SIZE // 2 + 1, complex)
    spectrum[1 : harmonic_count + 1] = rolloff * rng.lognormal(0, 0.7, harmonic_count)
    wavetable = fft.irfft(spectrum * np.exp(2j * np.pi * rng.random(len(spectrum))))
    indices = (np.cumsum(pitch_hz) * (WAVETABLE_SIZE / SAMPLE_RATE)).astype(int) % WAVETABLE_SIZE
    return np.asarray((wavetable / wavetable.std())[indices], np.float32)


def _generate_envelope(rng: Generator, length: int) -> Audio:
    """Returns an amplitude envelope with a random attack, decay and release."""
    time = np.linspace(0, 1, length, dtype=np.float32)
    attack = sample_log_uniform(rng, 0.002, 0.5)
    release = sample_log_uniform(rng, 0.01, 0.5)
    trapezoid = np.minimum(1, np.minimum(time / attack, (1 - time) / release))
    return np.asarray(trapezoid * np.exp(-time * rng.choice([0, 0, 2, 6])), np.float32)


def _apply_resonators(rng: Generator, source: np.ndarray, bandwidth_range_hz: tuple[float, float]) -> Audio:
    """Applies four parallel resonators which, unlike the formants of speech, do not move."""
    output = np.zeros(len(source), np.float32)
    for center_hz in rng.uniform([300, 900, 2000, 3000], [1000, 2200, 3200, 6500]):
        quality = center_hz / min(rng.uniform(*bandwidth_range_hz), center_hz)
        output += signal.lfilter(*signal.iirpeak(center_hz, quality, fs=SAMPLE_RATE), source) * rng.random()
    return output


def _repeat_event(
    rng: Generator, length: int, generate_event: Callable[[int], Audio], event_seconds: float, period_seconds: float
) -> Audio:
    """Mixes events at a regular or jittered period. `generate_event` takes a sample count."""
    track = np.zeros(length, np.float32)
    position = int(rng.uniform(0, min(period_seconds, 3)) * SAMPLE_RATE)
    jitter = rng.choice([0, 0.4])
    while position < length:
        event = generate_event(int(event_seconds * rng.lognormal(0, jitter) * SAMPLE_RATE) + 32)[: length - position]
        track[position : position + len(event)] += event * np.float32(rng.lognormal(0, jitter))
        position += int(period_seconds * rng.lognormal(0, jitter) * SAMPLE_RATE) + 32
    return track


def generate_hum(rng: Generator, length: int) -> Audio:
    pitch_hz = rng.choice([50, 60, 100, 120, sample_log_uniform(rng, 25, 400)])
    drift = interpolate_knots(rng.normal(1, rng.choice([0, 0.01, 0.1]), 12), length)
    return _run_oscillator(rng, pitch_hz * drift, rng.integers(1, 120))


def generate_tones(rng: Generator, length: int) -> Audio:
    """DTMF, call progress tones and beeps."""
    is_dtmf = rng.random() < 0.5
    fixed_hz = [sample_log_uniform(rng, 150, 4000) for _ in range(rng.integers(1, 3))]

    def generate_tone(sample_count: int) -> Audio:
        frequencies = [rng.choice(DTMF_ROW_HZ), rng.choice(DTMF_COLUMN_HZ)] if is_dtmf else fixed_hz
        phases = np.outer(frequencies, np.arange(sample_count) * (2 * np.pi / SAMPLE_RATE))
        return np.asarray(np.sin(phases).sum(axis=0), np.float32)

    seconds = sample_log_uniform(rng, 0.05, 0.5 if is_dtmf else 4)
    return _repeat_event(rng, length, generate_tone, seconds, seconds * rng.uniform(1, 3))


def generate_siren(rng: Generator, length: int) -> Audio:
    phase = np.arange(length) * (2 * np.pi * sample_log_uniform(rng, 0.1, 6) / SAMPLE_RATE)
    sweep = signal.sawtooth(phase, rng.random()) if rng.random() < 0.7 else np.sign(np.sin(phase))
    pitch_hz = sample_log_uniform(rng, 200, 1500) * 2 ** (sweep * rng.uniform(0.1, 1))
    return _run_oscillator(rng, pitch_hz, rng.integers(1, 12))


def _generate_melody_part(rng: Generator, length: int, tonic_hz: float, beat_seconds: float) -> Audio:
    octave = rng.integers(0, 4)
    max_harmonics = rng.integers(1, 60)
    vibrato_octaves = rng.choice([0, 0, 0.01, 0.025])
    slide_octaves = rng.choice([0, 0, 0, 0.15])
    timbre_seed = rng.integers(1 << 30)
    period_seconds = beat_seconds * rng.choice([1, 1, 2, 4, 8])

    def generate_note(sample_count: int) -> Audio:
        time = np.arange(sample_count) / SAMPLE_RATE
        bend = vibrato_octaves * np.sin(2 * np.pi * 5.5 * time) + rng.normal(0, slide_octaves) * np.exp(-time * 15)
        pitch_hz = tonic_hz * 2 ** (octave + rng.choice(MAJOR_SCALE_SEMITONES) / 12 + bend)
        timbre_rng = np.random.default_rng(timbre_seed)
        return _run_oscillator(timbre_rng, pitch_hz, max_harmonics) * _generate_envelope(timbre_rng, sample_count)

    part = _repeat_event(rng, length, generate_note, period_seconds * rng.uniform(0.5, 1.6), period_seconds)
    return _apply_resonators(rng, part, (150, 600)) * 2 if rng.random() < 0.3 else part


def generate_melody(rng: Generator, length: int) -> Audio:
    """One to three parts in one key, with vibrato and slides."""
    tonic_hz = sample_log_uniform(rng, 55, 110)
    beat_seconds = sample_log_uniform(rng, 0.1, 0.6)
    parts = [_generate_melody_part(rng, length, tonic_hz, beat_seconds) for _ in range(rng.integers(1, 4))]
    return np.asarray(np.sum(parts, axis=0), np.float32)


def generate_noise_bursts(rng: Generator, length: int) -> Audio:
    """Breaths, sniffs and rustles."""

    def generate_burst(sample_count: int) -> Audio:
        noise = _apply_resonators(rng, rng.standard_normal(sample_count), (250, 1500))
        return noise * _generate_envelope(rng, sample_count)

    seconds = sample_log_uniform(rng, 0.1, 1.2)
    return _repeat_event(rng, length, generate_burst, seconds, seconds + sample_log_uniform(rng, 0.2, 3))


def generate_knocks(rng: Generator, length: int) -> Audio:
    """Taps, steps and thumps on a table or a microphone."""
    lowpass = signal.butter(2, sample_log_uniform(rng, 80, 6000), fs=SAMPLE_RATE)

    def generate_knock(sample_count: int) -> Audio:
        burst = rng.standard_normal(sample_count) * np.exp(-np.linspace(0, 6, sample_count))
        return np.asarray(signal.lfilter(*lowpass, burst), np.float32)

    seconds = sample_log_uniform(rng, 0.01, 0.3)
    return _repeat_event(rng, length, generate_knock, seconds, sample_log_uniform(rng, 0.15, 2))


def generate_cries(rng: Generator, length: int) -> Audio:
    """Cries, howls and squeaks: a high pitch that rises and falls."""
    base_hz = sample_log_uniform(rng, 330, 1100)

    def generate_cry(sample_count: int) -> Audio:
        time = np.linspace(0, 1, sample_count)
        jitter = interpolate_knots(rng.normal(0, rng.uniform(0, 0.05), 30), sample_count)
        octaves = rng.uniform(0, 0.5) * np.sin(np.pi * time) + rng.normal(0, 0.2) * time + jitter
        breath = rng.standard_normal(sample_count) * rng.uniform(0, 0.4)
        source = _run_oscillator(rng, base_hz * 2**octaves, 20) + breath
        return _apply_resonators(rng, source, (200, 900)) * _generate_envelope(rng, sample_count)

    seconds = sample_log_uniform(rng, 0.4, 2)
    return _repeat_event(rng, length, generate_cry, seconds, seconds + sample_log_uniform(rng, 0.15, 2))


def generate_motor(rng: Generator, length: int) -> Audio:
    """Saws and motors whose speed sweeps through the pitch range of a voice."""
    knot_count = rng.integers(6, 40)
    knot_positions = np.sort(rng.uniform(0, length, knot_count))
    octaves = np.interp(np.arange(length), knot_positions, rng.normal(0, 0.35, knot_count))
    source = _run_oscillator(rng, sample_log_uniform(rng, 50, 260) * 2**octaves, 80)
    source += rng.standard_normal(length, np.float32) * rng.random()
    return np.asarray((_apply_resonators(rng, source, (200, 1200)) + 0.1 * source) * 4**octaves, np.float32)


def generate_laughter(rng: Generator, length: int) -> Audio:
    """Bouts of breathy voiced pulses at 4 to 7 Hz, with falling pitch and level."""
    base_hz = sample_log_uniform(rng, 160, 600)

    def generate_bout(sample_count: int) -> Audio:
        time = np.linspace(0, 1, sample_count)
        pulse_hz = rng.uniform(4, 7) * interpolate_knots(rng.normal(1, 0.08, 6), sample_count)
        pulse_phase = np.cumsum(pulse_hz) / SAMPLE_RATE % 1
        voicing = np.sin(np.pi * np.minimum(pulse_phase / rng.uniform(0.35, 0.7), 1))
        octaves = rng.normal(-0.3, 0.25) * time + rng.uniform(0, 0.3) * voicing - rng.uniform(0, 0.4) * pulse_phase
        breath = rng.standard_normal(sample_count) * sample_log_uniform(rng, 0.05, 0.8) * (0.5 + voicing)
        source = _run_oscillator(rng, base_hz * 2**octaves, 30) * voicing + breath
        return np.asarray(_apply_resonators(rng, source, (100, 450)) * np.exp(-time * rng.uniform(0, 2)), np.float32)

    seconds = sample_log_uniform(rng, 0.7, 2.5)
    return _repeat_event(rng, length, generate_bout, seconds, seconds + sample_log_uniform(rng, 0.2, 1.5))


# Each generator, and its relative frequency.
GENERATOR_WEIGHTS: dict[Callable[[Generator, int], Audio], float] = {
    generate_hum: 1,
    generate_tones: 1,
    generate_siren: 1,
    generate_melody: 3,
    generate_noise_bursts: 1,
    generate_knocks: 1,
    generate_cries: 1,
    generate_motor: 1,
    generate_laughter: 1,
}
