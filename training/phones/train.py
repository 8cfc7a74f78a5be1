"""Trains `twostage`'s network on the teacher's targets, and exports it to the engine."""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from corpus import read_audio
from engine import compute_phone_features
from export import MODELS_DIRECTORY, export_network
from manifest import load_sources
from optimizer import Optimizer
from phones.clips import LabeledClip
from phones.embed import MAX_CLIP_SAMPLES
from phones.examples import FRAME_COUNT, ExampleGenerator, TrainingExample
from phones.labels import FIRST_CLASS_COLUMN, HOP_SAMPLES
from phones.network import LAG_FRAMES, Network

EXAMPLE_COUNT = 20_000
STEP_COUNT = 14_000
BATCH_SIZE = 24
CROP_FRAMES = 400
CLASS_LOSS_WEIGHT = 0.12


def compute_boundary_weight(snr_db: float) -> float:
    """Noise lowers the probability of every boundary. This loss weight offsets that, so one threshold suits any SNR."""
    return float(np.interp(snr_db, [5, 25], [1.9, 1.0]))


def sample_batch(rng: Generator, examples: list[TrainingExample]) -> tuple[Tensor, Tensor, Tensor]:
    """Returns features, targets and boundary weights. A tenth of the crops include the start of their example."""
    batch = [examples[index] for index in rng.integers(len(examples), size=BATCH_SIZE)]
    starts = rng.integers(-40, FRAME_COUNT - CROP_FRAMES, BATCH_SIZE).clip(0)
    crops = [(example, slice(start, start + CROP_FRAMES)) for example, start in zip(batch, starts, strict=True)]
    features = np.stack([example.features[frames] for example, frames in crops])
    targets = np.stack([example.targets[frames] for example, frames in crops])
    weights = torch.tensor([compute_boundary_weight(example.snr_db) for example in batch])
    return torch.from_numpy(features).float(), torch.from_numpy(targets).float(), weights[:, None, None]


def compute_loss(logits: Tensor, targets: Tensor, boundary_weights: Tensor) -> Tensor:
    boundary_loss = functional.binary_cross_entropy_with_logits(
        logits[..., :FIRST_CLASS_COLUMN], targets[..., :FIRST_CLASS_COLUMN], pos_weight=boundary_weights
    )
    class_logits = logits[..., FIRST_CLASS_COLUMN:].transpose(1, 2)
    class_loss = functional.cross_entropy(class_logits, targets[..., FIRST_CLASS_COLUMN:].transpose(1, 2))
    return 2 * boundary_loss + CLASS_LOSS_WEIGHT * class_loss


def train_network(rng: Generator, examples: list[TrainingExample]) -> Network:
    network = Network()
    optimizer = Optimizer(network, STEP_COUNT, learning_rate=4e-3, weight_decay=0.05)
    losses = []
    for step_index in range(STEP_COUNT):
        features, targets, boundary_weights = sample_batch(rng, examples)
        loss = compute_loss(network(features)[:, LAG_FRAMES:], targets[:, :-LAG_FRAMES], boundary_weights)
        optimizer.apply_step(step_index, loss)
        losses.append(loss.item())
        if len(losses) % 500 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("targets_path", type=Path, help="the output of phones.teacher")
    parser.add_argument("--output", type=Path, default=MODELS_DIRECTORY / "phones.safetensors")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    rng = np.random.default_rng(1)

    clips = [
        LabeledClip(read_audio(arguments.data_directory / name)[:MAX_CLIP_SAMPLES], targets)
        for name, targets in np.load(arguments.targets_path).items()
    ]
    generator = ExampleGenerator(rng, load_sources(arguments.data_directory))
    lengths = np.array([len(clip.audio) for clip in clips])
    clip_indices = rng.choice(len(clips), EXAMPLE_COUNT, p=lengths / lengths.sum())
    network = train_network(rng, [generator.generate_example(clips[index]) for index in clip_indices])
    metadata = {"frame_step_samples": HOP_SAMPLES, "look_ahead_frames": LAG_FRAMES}
    export_network(arguments.output, network, metadata, compute_phone_features, network)


if __name__ == "__main__":
    main()
