"""A small generated data set, labeled without the teacher models."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from corpus import SAMPLE_RATE
from detector.clips import HOP_SAMPLES, Clip
from detector.examples import ExampleGenerator
from export import generate_reference_audio
from manifest import Source


@pytest.fixture(scope="session")
def vowel_clip():
    """One second with a vowel in frames 13 to 39."""
    audio = generate_reference_audio()[: 62 * HOP_SAMPLES]
    probabilities = np.zeros(62, np.float32)
    probabilities[13:40] = 1
    return Clip("vowel.wav", audio, probabilities)


@pytest.fixture(scope="session")
def example_generator(vowel_clip, tmp_path_factory):
    rng = np.random.default_rng(1)
    noise = rng.standard_normal(200 * HOP_SAMPLES, np.float32) / 10
    noise_clip = Clip("cough.wav", noise, np.zeros(200, np.float32))
    rir_path = tmp_path_factory.mktemp("rir") / "room.wav"
    soundfile.write(rir_path, noise[:4000] * np.geomspace(1, 1e-3, 4000), SAMPLE_RATE)
    clips = {
        Source(Path("speech-words"), "CC0", 1, "", isolated_words=True): [vowel_clip] * 20,
        Source(Path("noise-test"), "CC0", 1, ""): [noise_clip],
        Source(Path("music-test"), "CC0", 1, ""): [noise_clip],
    }
    return ExampleGenerator(rng, clips, [rir_path])
