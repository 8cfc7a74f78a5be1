"""Trains the detector on examples that are mixed from the training split as it runs."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from checkpoint import save_checkpoint
from detector.clips import TRACK_FRAMES, load_clips
from detector.examples import ExampleGenerator, SamplePool, TrainingExample
from detector.network import EARLY, LATE, LOOK_AHEAD_FRAMES, WIDTH, DetectorNetwork
from manifest import list_files_of_kind, load_sources
from optimizer import Optimizer

INITIAL_WEIGHTS_PATH = Path(__file__).with_name("initial.safetensors")
SEED = 3
BATCH_COUNT = 1300
LEARNING_RATE = 4e-4
WEIGHT_DECAY = 0.05
# The result lies between the initial and the trained weights, which reduces forgetting (Wortsman et al., 2022).
TRAINED_WEIGHTS_FRACTION = 0.7
EARLY_LOSS_WEIGHT = 0.4
# Each batch gives one step per chunk, with the GRU's state carried over: truncated backpropagation through time.
CHUNK_COUNT = 2
CHUNK_FRAMES = TRACK_FRAMES // CHUNK_COUNT
# An example costs twice as much to generate as to train on, so each is reused, from a pool of this many
# batches. Five uses gave a training loss far below the loss on new examples.
EXAMPLE_USE_COUNT = 2
POOL_BATCH_COUNT = 60


@dataclass(frozen=True)
class BatchPart:
    """The number of examples of one kind in a batch, and the loss weights of their speech and non-speech frames."""

    generate_example: Callable[[ExampleGenerator], TrainingExample]
    example_count: int
    speech_weight: float = 1.0
    non_speech_weight: float = 1.0
    # Whether the examples, which must have no speech, can become hard negatives.
    is_replayed: bool = False


BATCH_PARTS = [
    BatchPart(ExampleGenerator.generate_natural_speech, 11),
    BatchPart(ExampleGenerator.generate_near_field_speech, 3),
    BatchPart(ExampleGenerator.generate_far_field_speech, 6),
    BatchPart(ExampleGenerator.generate_noisy_speech, 18),
    BatchPart(ExampleGenerator.generate_isolated_words, 5, speech_weight=2.5),
    BatchPart(ExampleGenerator.generate_sustained_vowels, 2, speech_weight=2.0),
    BatchPart(ExampleGenerator.generate_background_speech, 4),
    BatchPart(ExampleGenerator.generate_isolated_sounds, 3, non_speech_weight=2.0, is_replayed=True),
    BatchPart(ExampleGenerator.generate_non_speech, 13, non_speech_weight=2.0, is_replayed=True),
]
# Each batch also replays examples without speech on which the network had a high loss.
HARD_NEGATIVE_COUNT = 4
HARD_NEGATIVE_WEIGHT = 2.0
HARD_NEGATIVE_CAPACITY = 1000


def compute_example_losses(logits: Tensor, targets: Tensor, class_weights: Tensor) -> Tensor:
    """Returns each example's loss. `class_weights` has a non-speech and a speech weight per example."""
    frame_weights = torch.lerp(class_weights[:, None, :1], class_weights[:, None, 1:], targets)
    early_losses = functional.binary_cross_entropy_with_logits(
        logits[..., EARLY], targets[..., EARLY], frame_weights[..., EARLY], reduction="none"
    )
    late_losses = functional.binary_cross_entropy_with_logits(
        logits[:, LOOK_AHEAD_FRAMES:, LATE],
        targets[:, :-LOOK_AHEAD_FRAMES, LATE],
        frame_weights[:, :-LOOK_AHEAD_FRAMES, LATE],
        reduction="none",
    )
    return late_losses.mean(dim=1) + EARLY_LOSS_WEIGHT * early_losses.mean(dim=1)


def train_network(
    network: DetectorNetwork,
    generator: ExampleGenerator,
    batch_parts: list[BatchPart],
    batch_count: int,
    learning_rate: float,
) -> None:
    rng = generator.rng
    optimizer = Optimizer(network, batch_count * CHUNK_COUNT, learning_rate, WEIGHT_DECAY)
    pools: list[SamplePool[TrainingExample]] = []
    weight_pairs = []
    replay_indices: list[int] = []
    for part in batch_parts:
        pool_size = POOL_BATCH_COUNT * part.example_count
        pool = SamplePool(rng, partial(part.generate_example, generator), EXAMPLE_USE_COUNT, pool_size)
        if part.is_replayed:
            replay_indices += range(len(pools), len(pools) + part.example_count)
        pools += [pool] * part.example_count
        weight_pairs += [(part.non_speech_weight, part.speech_weight)] * part.example_count
    class_weights = torch.tensor(weight_pairs + [(HARD_NEGATIVE_WEIGHT, 0)] * HARD_NEGATIVE_COUNT)
    hard_negatives = [generator.generate_non_speech()]
    state = torch.zeros(len(class_weights), WIDTH)
    recent_losses = []
    start_time = time.monotonic()
    for batch_index in range(batch_count):
        batch = [pool.sample_item() for pool in pools]
        batch += [hard_negatives[index] for index in rng.integers(len(hard_negatives), size=HARD_NEGATIVE_COUNT)]
        # Half of the examples start from another example's final state, as the middle of a long stream does.
        is_continued = torch.from_numpy(rng.random((len(batch), 1)) < 0.5)
        state = state[rng.permutation(len(batch))] * is_continued
        batch_losses = np.zeros(len(batch))
        for chunk_index in range(CHUNK_COUNT):
            frames = slice(chunk_index * CHUNK_FRAMES, (chunk_index + 1) * CHUNK_FRAMES)
            features = torch.from_numpy(np.stack([example.features[frames] for example in batch]))
            targets = torch.from_numpy(np.stack([example.targets[frames] for example in batch]))
            logits, state = network(features, state.detach())
            losses = compute_example_losses(logits, targets, class_weights)
            optimizer.apply_step(batch_index * CHUNK_COUNT + chunk_index, losses.mean())
            batch_losses += losses.numpy(force=True) / CHUNK_COUNT

        hard_negatives.append(batch[max(replay_indices, key=lambda index: batch_losses[index])])
        del hard_negatives[:-HARD_NEGATIVE_CAPACITY]
        recent_losses.append(batch_losses.mean())
        if (batch_index + 1) % 100 == 0:
            seconds = time.monotonic() - start_time
            print(f"batch {batch_index + 1} of {batch_count}, {seconds:.0f} s, loss {np.mean(recent_losses):.4f}")
            recent_losses.clear()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("cache_directory", type=Path, help="the output of detector.teacher")
    parser.add_argument("checkpoint_path", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    sources = [source for source in load_sources(arguments.data_directory) if source.split == "train"]
    clips = {source: load_clips(arguments.cache_directory, source) for source in sources if source.kind != "rir"}
    generator = ExampleGenerator(np.random.default_rng(SEED), clips, list_files_of_kind(sources, "rir"))
    network = DetectorNetwork()
    initial_weights = {name: tensor.float() for name, tensor in load_file(INITIAL_WEIGHTS_PATH).items()}
    network.load_state_dict(initial_weights)
    train_network(network, generator, BATCH_PARTS, BATCH_COUNT, LEARNING_RATE)
    for name, tensor in network.state_dict().items():
        tensor.copy_(torch.lerp(initial_weights[name], tensor, TRAINED_WEIGHTS_FRACTION))
    save_checkpoint(network, arguments.checkpoint_path)


if __name__ == "__main__":
    main()
