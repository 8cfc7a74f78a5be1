"""Trains a non-causal teacher on the aligned English clips, and writes its frame targets for clips in every language.

The teacher reads Whisper's hidden states, which carry over between speakers and languages, and the engine's features,
which have the time resolution. Between two rounds of training, it realigns its own training labels.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from corpus import read_audio
from engine import FeatureRows, compute_phone_features
from optimizer import Optimizer
from phones import labels
from phones.embed import MAX_CLIP_SAMPLES
from phones.labels import CLASS_COUNT, FIRST_CLASS_COLUMN, UNIT_CLASSES, UNITS, Segmentation
from phones.network import FEATURE_COUNT

EMBEDDING_SIZE = 384
FRAMES_PER_EMBEDDING = 4
WIDTH = 96
DILATIONS = (1, 2, 4, 8, 1)
BATCH_SIZE = 16
CROP_FRAMES = 320
ROUND_STEP_COUNTS = (350, 700)
UNIT_LOSS_WEIGHT = 0.12
# The weight of each frame's unit log probability in realignment. Adjacent frames are far from independent.
ACOUSTIC_SCALE = 0.3


@dataclass(frozen=True)
class Clip:
    """`features` has exactly `FRAMES_PER_EMBEDDING` rows for each row of `embedding`."""

    features: FeatureRows
    embedding: NDArray[np.float16]

    @classmethod
    def create(cls, features: FeatureRows, embedding: NDArray[np.float16]) -> "Clip":
        embedding = embedding[: len(features) // FRAMES_PER_EMBEDDING]
        return cls(features[: len(embedding) * FRAMES_PER_EMBEDDING], embedding)


def stack_neighbors(rows: Tensor, distance: int) -> Tensor:
    """Concatenates each row of (batch, time, channels) with the rows `distance` before and after it."""
    padded = functional.pad(rows, (0, 0, distance, distance))
    return torch.cat([padded[:, : -2 * distance], rows, padded[:, 2 * distance :]], dim=2)


class Teacher(nn.Module):
    """Runs at 10 ms. For each 5 ms frame, outputs the logits of the two boundary columns and of each unit."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding_projection = nn.Linear(EMBEDDING_SIZE, 2 * WIDTH)
        self.feature_projection = nn.Linear(6 * FEATURE_COUNT, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.output = nn.Linear(WIDTH, 2 * (FIRST_CLASS_COLUMN + len(UNITS)))

    def forward(self, features: Tensor, embedding: Tensor) -> Tensor:
        batch_size, frame_count, _ = features.shape
        embedding = functional.layer_norm(embedding.clamp(-3, 3), [EMBEDDING_SIZE])
        context = self.embedding_projection(functional.dropout(embedding, 0.2, self.training))
        # An embedding is centered on the first of its four frames, so its two 10 ms steps start one step earlier.
        context = functional.pad(context.reshape(batch_size, -1, WIDTH), (0, 0, -1, 1))
        frame_pairs = features.reshape(batch_size, frame_count // 2, -1)
        hidden = (context + self.feature_projection(stack_neighbors(frame_pairs, 1))).relu()
        for block, dilation in zip(self.blocks, DILATIONS, strict=True):
            hidden = hidden + block(stack_neighbors(hidden, dilation)).relu()
        logits: Tensor = self.output(hidden)
        return logits.reshape(batch_size, frame_count, -1)

    @torch.no_grad()
    def compute_logits(self, clip: Clip) -> Tensor:
        logits: Tensor = self.eval()(
            torch.from_numpy(clip.features)[None], torch.from_numpy(clip.embedding)[None].float()
        )
        return logits[0]


def train_round(
    teacher: Teacher, rng: Generator, clips: list[Clip], segmentations: list[Segmentation], step_count: int
) -> None:
    frame_counts = np.array([len(clip.features) for clip in clips])
    pairs = list(zip(segmentations, frame_counts, strict=True))
    boundary_targets = [segmentation.compute_boundary_targets(count) for segmentation, count in pairs]
    unit_targets = [segmentation.compute_frame_units(count) for segmentation, count in pairs]
    weights = np.where(frame_counts >= CROP_FRAMES, frame_counts, 0)
    optimizer = Optimizer(teacher.train(), step_count, learning_rate=4e-3, weight_decay=0.2)
    losses = []
    for step in range(step_count):
        crops = []
        for index in rng.choice(len(clips), BATCH_SIZE, p=weights / weights.sum()):
            first_row = rng.integers((frame_counts[index] - CROP_FRAMES) // FRAMES_PER_EMBEDDING + 1)
            rows = slice(first_row, first_row + CROP_FRAMES // FRAMES_PER_EMBEDDING)
            frames = slice(rows.start * FRAMES_PER_EMBEDDING, rows.stop * FRAMES_PER_EMBEDDING)
            clip = clips[index]
            crops.append(
                (
                    clip.features[frames],
                    clip.embedding[rows],
                    boundary_targets[index][frames],
                    unit_targets[index][frames],
                )
            )
        features, embedding, boundaries, units = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        logits = teacher(features, embedding.float())
        loss = 2 * functional.binary_cross_entropy_with_logits(logits[..., :FIRST_CLASS_COLUMN], boundaries)
        unit_logits = logits[..., FIRST_CLASS_COLUMN:].flatten(0, 1)
        loss = loss + UNIT_LOSS_WEIGHT * functional.cross_entropy(unit_logits, units.flatten())
        optimizer.apply_step(step, loss)
        losses.append(loss.item())
    print(f"teacher loss {np.mean(losses[-100:]):.4f}", flush=True)


def realign_clip(teacher: Teacher, clip: Clip, segmentation: Segmentation) -> Segmentation:
    """Moves the boundaries to where the teacher detects them and where its units change."""
    logits = teacher.compute_logits(clip)
    phone_start, release_start = functional.logsigmoid(logits[:, :FIRST_CLASS_COLUMN]).numpy().T
    change = labels.compute_log_spectral_change(clip.features)
    scores = np.where(segmentation.find_releases()[:, None], 2 * release_start, 2 * phone_start + change)
    # A later boundary gives more frames to the unit before it, and fewer to the unit after it.
    log_probabilities = logits[:, FIRST_CLASS_COLUMN:].log_softmax(dim=1).clamp(min=-5).numpy().T
    sums = log_probabilities.cumsum(axis=1) - log_probabilities
    scores += ACOUSTIC_SCALE * (sums[segmentation.units[:-1]] - sums[segmentation.units[1:]])
    return labels.align_boundaries_viterbi(segmentation, scores)


def compute_targets(teacher: Teacher, clip: Clip) -> NDArray[np.float16]:
    logits = teacher.compute_logits(clip)
    class_probabilities = logits[:, FIRST_CLASS_COLUMN:].softmax(dim=1).numpy() @ np.eye(CLASS_COUNT)[UNIT_CLASSES]
    return np.hstack([logits[:, :FIRST_CLASS_COLUMN].sigmoid().numpy(), class_probabilities]).astype(np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("alignments_path", type=Path, help="the output of phones.align")
    parser.add_argument("embeddings_path", type=Path, help="the output of phones.embed")
    parser.add_argument("output_path", type=Path, help="an .npz file with each clip's targets")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(1)
    rng = np.random.default_rng(1)

    clips = {
        name: Clip.create(
            compute_phone_features(read_audio(arguments.data_directory / name)[:MAX_CLIP_SAMPLES]), embedding
        )
        for name, embedding in np.load(arguments.embeddings_path).items()
    }
    alignments = json.loads(arguments.alignments_path.read_text())
    aligned_clips = []
    initial = []
    for name, phones in alignments.items():
        _, last_start, last_length = phones[-1]
        excerpt = Clip.create(clips[name].features[: 2 * (last_start + last_length)], clips[name].embedding)
        aligned_clips.append(excerpt)
        initial.append(labels.create_initial_segmentation(excerpt.features, phones))
    teacher = Teacher()
    train_round(teacher, rng, aligned_clips, initial, ROUND_STEP_COUNTS[0])
    realigned = [realign_clip(teacher, *pair) for pair in zip(aligned_clips, initial, strict=True)]
    train_round(teacher, rng, aligned_clips, realigned, ROUND_STEP_COUNTS[1])
    torch.save(teacher.state_dict(), arguments.output_path.with_suffix(".pt"))
    targets = {name: compute_targets(teacher, clip) for name, clip in clips.items()}
    np.savez(arguments.output_path, allow_pickle=False, **targets)


if __name__ == "__main__":
    main()
