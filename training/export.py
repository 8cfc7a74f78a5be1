"""Writes a network as the model that the engine embeds, with the reference values that the engine's tests check."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from scipy import signal
from torch import Tensor, nn

from corpus import SAMPLE_RATE, Audio
from engine import FeatureRows
from layers import CausalConv

MODELS_DIRECTORY = Path(__file__).parent.parent / "crates/engine/models"
# The engine's fixed-point formats, from `crates/engine/src/nn`.
ACTIVATION_SCALE = 1024
WEIGHT_SCALE = 8192


def generate_reference_audio() -> Audio:
    """Returns one second of low noise, with a vowel of falling pitch in the middle."""
    seconds = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    vowel = signal.sawtooth(2 * np.pi * np.cumsum(170 - 60 * seconds) / SAMPLE_RATE)
    for formant_hz in (600, 1200, 2500):
        vowel += 4 * signal.lfilter(*signal.iirpeak(formant_hz, 8, fs=SAMPLE_RATE), vowel)
    envelope = np.interp(seconds, [0.2, 0.25, 0.55, 0.65], [0, 1, 0.7, 0])
    noise = np.random.default_rng(1).standard_normal(SAMPLE_RATE)
    audio = 0.5 * envelope * vowel / np.abs(vowel).max() + 0.002 * noise
    return np.asarray(audio.astype(np.float16), np.float32)


def round_activations(values: Tensor) -> Tensor:
    return (values * ACTIVATION_SCALE).round() / ACTIVATION_SCALE


def emulate_fixed_point(network: nn.Module) -> None:
    """Rounds the matrices and the convolutions' outputs as the engine does. A weight's tie rounds away from 0."""
    for tensor in network.state_dict().values():
        if tensor.ndim == 2:
            tensor.copy_(tensor.sign() * (tensor.abs() * WEIGHT_SCALE + 0.5).floor() / WEIGHT_SCALE)
    for layer in network.modules():
        if isinstance(layer, CausalConv):
            layer.register_forward_hook(lambda _layer, _inputs, output: round_activations(output))


def export_network(
    path: Path,
    network: nn.Module,
    metadata: dict[str, int],
    compute_features: Callable[[Audio], FeatureRows],
    compute_logits: Callable[[Tensor], Tensor],
) -> None:
    """Writes the weights to `path` in half precision, and changes `network` to compute as the engine does.

    NAME.reference.safetensors, beside NAME.safetensors, receives a signal with its features and output logits.
    `compute_logits` runs `network` on (batch, time, features).
    """
    network.half()
    save_file(network.state_dict(), path, {key: str(value) for key, value in metadata.items()})
    emulate_fixed_point(network.float())
    audio = generate_reference_audio()
    features = torch.from_numpy(compute_features(audio))
    with torch.no_grad():
        logits = compute_logits(round_activations(features)[None])[0].contiguous()
    reference = {"audio": torch.from_numpy(audio).half(), "features": features, "logits": logits}
    save_file(reference, path.with_suffix(".reference.safetensors"))
