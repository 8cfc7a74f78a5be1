"""Measures per-channel detection on pairs of recordings that leak into each other.

Usage: crosstalk.py CORPORA_DIRECTORY. Each channel is compared with the detection of its party alone.
"""

import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import numpy.typing as npt
import scipy.signal
import soundfile

import speechseg
from common import print_table

RATE = 16000
HOP = 160
CORPORA = ["telephone", "conversation", "meetings"]
# The parties' level difference in dB, and the crosstalk's gain in dB, delay in ms and reverberation.
CONDITIONS = [
    (0, -20, 0, False),
    (0, -20, 100, False),
    (0, -30, 37, False),
    (0, -20, 10, True),
    (20, -20, 50, False),
    (20, -40, 5, False),
]
Audio = npt.NDArray[np.float64]


def load_pairs(directory: Path) -> Iterator[Audio]:
    """Yields consecutive recordings of a corpus as two channels of at most 30 s with the same peak level."""
    signals = [soundfile.read(path, frames=30 * RATE)[0] for path in sorted(directory.glob("*.flac"))]
    for first, second in list(pairwise(signals))[::2]:
        length = min(len(first), len(second))
        parties = np.stack([first[:length], second[:length]])
        yield 0.3 * parties / np.quantile(np.abs(parties), 0.999, axis=1, keepdims=True)


def create_impulse_response(gain_db: float, delay_ms: int, is_reverberant: bool) -> Audio:
    """The reverberation has the energy of the direct sound, and decays by 60 dB in 0.4 s."""
    response = np.ones(1)
    if is_reverberant:
        tail = np.random.default_rng(1).normal(size=6400) * np.logspace(0, -3, 6400)
        response = np.concatenate([response, tail / np.linalg.norm(tail)]) / np.sqrt(2)
    return np.pad(response * 10 ** (gain_db / 20), (delay_ms * RATE // 1000, 0))


def rasterize_segments(segments: list[speechseg.Segment], sample_count: int) -> npt.NDArray[np.bool_]:
    frames = np.zeros((2, sample_count // HOP), bool)
    for segment in segments:
        frames[segment["channel"], segment["start"] // HOP : segment["end"] // HOP] = True
    return frames


def evaluate_condition(
    pairs: list[Audio], difference_db: int, gain_db: int, delay_ms: int, is_reverberant: bool
) -> list[str]:
    response = create_impulse_response(gain_db, delay_ms, is_reverberant)
    actual_parts = []
    expected_parts = []
    for pair in pairs:
        parties = pair * [[1], [10 ** (-difference_db / 20)]]
        sample_count = parties.shape[1]
        mixed = parties + scipy.signal.oaconvolve(parties[::-1], response[None])[:, :sample_count]
        alone = [
            segment | {"channel": channel}
            for channel in (0, 1)
            for segment in speechseg.get_speech_timestamps(parties[channel])
        ]
        expected_parts.append(rasterize_segments(alone, sample_count))
        actual_parts.append(rasterize_segments(speechseg.get_speech_timestamps(mixed, per_channel=True), sample_count))
    actual = np.hstack(actual_parts)
    expected = np.hstack(expected_parts)
    agreements = [f"{100 * value:.1f}" for value in (actual == expected).mean(axis=1)]
    overlaps = [f"{frames.all(axis=0).sum() * HOP / RATE:.0f}" for frames in (actual, expected)]
    path = f"{gain_db} dB, {delay_ms} ms" + (", reverberant" if is_reverberant else "")
    return [f"{difference_db} dB", path, *agreements, *overlaps]


def main() -> None:
    header = [
        "Level difference",
        "Crosstalk",
        "Agreement, louder (%)",
        "Agreement, quieter (%)",
        "Overlap (s)",
        "True overlap (s)",
    ]
    for corpus in CORPORA:
        pairs = list(load_pairs(Path(sys.argv[1]) / corpus))
        print_table(corpus, header, (evaluate_condition(pairs, *condition) for condition in CONDITIONS))


if __name__ == "__main__":
    main()
