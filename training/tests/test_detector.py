import copy

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy import signal

from acoustics import apply_steep_filter
from corpus import SAMPLE_RATE
from detector.calibrate import compute_onset_delay, export_detector
from detector.clips import HOP_SAMPLES, TRACK_FRAMES
from detector.examples import ExampleGenerator
from detector.network import FEATURE_COUNT, LOOK_AHEAD_FRAMES, DetectorNetwork
from detector.train import INITIAL_WEIGHTS_PATH, BatchPart, compute_example_losses, train_network
from detector.voices import label_speech, raise_pitch, synthesize_whisper
from export import MODELS_DIRECTORY


def measure_periodicity(audio):
    """Returns the pitch in Hz and the normalized autocorrelation at its period, 0.35 s into the audio."""
    excerpt = audio[5600:6400]
    correlation = signal.correlate(excerpt, excerpt)[len(excerpt) - 1 :]
    period = 32 + correlation[32:200].argmax()
    return SAMPLE_RATE / period, correlation[period] / correlation[0]


def test_voice_transforms_change_the_excitation(vowel_clip):
    speech = label_speech(vowel_clip, is_isolated_word=False)
    pitch_hz, periodicity = measure_periodicity(speech.audio)
    assert measure_periodicity(raise_pitch(np.random.default_rng(1), speech).audio)[0] > 1.4 * pitch_hz
    assert measure_periodicity(synthesize_whisper(np.random.default_rng(1), speech).audio)[1] < 0.6 * periodicity


def test_steep_filter_has_a_pass_band_and_a_stop_band():
    rng = np.random.default_rng(1)
    for _ in range(10):
        gains = np.abs(np.fft.rfft(apply_steep_filter(rng, signal.unit_impulse(4096, dtype=np.float32))))
        assert gains.max() == pytest.approx(1, abs=1e-3)
        assert gains.min() < 1e-5


@pytest.mark.parametrize(
    ("method_name", "has_speech"),
    [
        ("generate_natural_speech", True),
        ("generate_near_field_speech", True),
        ("generate_far_field_speech", True),
        ("generate_noisy_speech", True),
        ("generate_isolated_words", True),
        ("generate_sustained_vowels", True),
        ("generate_background_speech", False),
        ("generate_isolated_sounds", False),
        ("generate_non_speech", False),
    ],
)
def test_examples_have_finite_features_and_valid_targets(example_generator, method_name, has_speech):
    for _ in range(5):
        example = getattr(example_generator, method_name)()
        assert example.features.shape == (TRACK_FRAMES, FEATURE_COUNT)
        assert np.isfinite(example.features).all()
        assert example.targets.min() >= 0
        assert example.targets.max() == has_speech


def test_late_output_is_scored_against_earlier_frames():
    targets = torch.zeros(1, 64, 2)
    targets[:, 20:30] = 1
    logits = 40 * targets - 20
    assert compute_example_losses(logits, targets, torch.ones(1, 2)) > 1
    logits[..., 1] = logits[..., 1].roll(LOOK_AHEAD_FRAMES, dims=1)
    assert compute_example_losses(logits, targets, torch.ones(1, 2)) < 1e-6


def test_onset_delay_includes_the_analysis_window():
    logits = np.where(np.arange(100) >= 64, 1.0, -1.0)
    assert compute_onset_delay(logits, SAMPLE_RATE) == pytest.approx(67 * HOP_SAMPLES / SAMPLE_RATE - 1)


def test_training_reduces_the_loss(example_generator):
    examples = [example_generator.generate_isolated_words() for _ in range(4)]
    features = torch.from_numpy(np.stack([example.features for example in examples]))
    targets = torch.from_numpy(np.stack([example.targets for example in examples]))
    initial_network = DetectorNetwork()
    initial_network.load_state_dict(load_file(INITIAL_WEIGHTS_PATH))
    network = copy.deepcopy(initial_network)
    parts = [
        BatchPart(ExampleGenerator.generate_isolated_words, 3),
        BatchPart(ExampleGenerator.generate_non_speech, 1, is_replayed=True),
    ]
    train_network(network, example_generator, parts, batch_count=8, learning_rate=0.03)
    initial_loss, final_loss = (
        compute_example_losses(model(features)[0], targets, torch.ones(4, 2)).mean()
        for model in (initial_network, network)
    )
    assert final_loss < 0.8 * initial_loss


def test_export_reproduces_the_embedded_reference(tmp_path):
    network = DetectorNetwork()
    network.load_state_dict(load_file(MODELS_DIRECTORY / "detector.safetensors"))
    export_detector(network, tmp_path / "detector.safetensors")
    for name in ("detector.safetensors", "detector.reference.safetensors"):
        torch.testing.assert_close(load_file(tmp_path / name), load_file(MODELS_DIRECTORY / name), atol=5e-3, rtol=0)
