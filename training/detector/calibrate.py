"""Fits the biases of the detector's two outputs on the validation split, and exports the model."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors.torch import load_file
from scipy import special

from acoustics import apply_telephone_channel, change_speed, db_to_gain
from corpus import SAMPLE_RATE, Audio
from detector.clips import HOP_SAMPLES, Clip, load_clips
from detector.network import EARLY, LATE, LOOK_AHEAD_FRAMES, DetectorNetwork
from detector.voices import label_speech
from engine import compute_detector_features
from export import MODELS_DIRECTORY, export_network
from manifest import Source, load_sources

SEED = 2
SPEEDS = (0.8, 1.0, 1.25)
CANDIDATE_BIASES = np.arange(-3, 3, 0.05)
# The late bias minimizes the rate of lost words times this, plus the rate of false alarms per frame.
LOST_WORD_COST = 2.0
# The early bias is the lowest one that gives at most this median delay from an onset to a segment.
MAX_ONSET_DELAY_SECONDS = 0.072


@dataclass
class ValidationSet:
    noises: list[Audio]
    words: list[Audio]
    # Sentences after about one second of low noise, with the index of their first sample.
    onsets: list[tuple[Audio, int]]


def compute_logits(network: DetectorNetwork, audio: Audio) -> np.ndarray:
    """Returns the early and late logits of each frame. As in the engine, the end is padded by reflection."""
    frame_count = len(audio) // HOP_SAMPLES
    padded = np.pad(audio, (0, (LOOK_AHEAD_FRAMES + 3) * HOP_SAMPLES), mode="symmetric")
    features = torch.from_numpy(compute_detector_features(padded))
    with torch.no_grad():
        logits = network(features[None])[0][0].numpy()
    return np.stack([logits[:frame_count, EARLY], logits[LOOK_AHEAD_FRAMES:, LATE][:frame_count]], axis=1)


def add_white_noise(rng: Generator, audio: Audio, level_db: float) -> Audio:
    return audio + rng.standard_normal(len(audio), np.float32) * db_to_gain(level_db)


def create_validation_set(rng: Generator, clips: dict[Source, list[Clip]]) -> ValidationSet:
    validation_set = ValidationSet([], [], [])
    for source, source_clips in clips.items():
        for clip in source_clips:
            if source.kind != "speech":
                validation_set.noises += [change_speed(clip.audio, speed) for speed in SPEEDS]
            elif source.isolated_words:
                validation_set.words += [change_speed(clip.audio, speed) for speed in SPEEDS]
                validation_set.words.append(apply_telephone_channel(rng, add_white_noise(rng, clip.audio, -40)))
            elif (speech := label_speech(clip, is_isolated_word=False)) and speech.is_clean:
                onset_frame = int(speech.is_audible.argmax())
                onset_sample = SAMPLE_RATE + int(rng.integers(2 * HOP_SAMPLES))
                sentence = np.pad(speech.slice_frames(onset_frame, onset_frame + 64).audio, (onset_sample, 0))
                validation_set.onsets.append((add_white_noise(rng, sentence, -30) * db_to_gain(-26), onset_sample))
    return validation_set


def compute_pair_minima(logits: np.ndarray) -> np.ndarray:
    """Two consecutive frames above the threshold open a segment."""
    return np.asarray(np.minimum(logits[:-1], logits[1:]))


def fit_late_bias(network: DetectorNetwork, validation_set: ValidationSet) -> float:
    noise_logits = np.concatenate([compute_logits(network, audio)[:, LATE] for audio in validation_set.noises])
    word_logits = np.array(
        [compute_pair_minima(compute_logits(network, audio)[:, LATE]).max() for audio in validation_set.words]
    )
    # Errors are few, so a sigmoid smooths their counts.
    false_alarm_rates = special.expit(3 * (noise_logits + CANDIDATE_BIASES[:, None])).mean(axis=1)
    lost_word_rates = special.expit(-3 * (word_logits + CANDIDATE_BIASES[:, None])).mean(axis=1)
    bias = float(CANDIDATE_BIASES[np.argmin(false_alarm_rates + LOST_WORD_COST * lost_word_rates)])
    false_alarm_rate = np.mean(noise_logits + bias >= 0)
    lost_word_rate = np.mean(word_logits + bias < 0)
    print(f"late bias {bias:.2f}: {false_alarm_rate:.2%} false alarms, {lost_word_rate:.2%} lost words")
    return bias


def compute_onset_delay(early_logits: np.ndarray, onset_sample: int) -> float:
    """Returns the seconds from an onset until the network has output two speech frames."""
    first_frame = onset_sample // HOP_SAMPLES - 1
    speech_pairs = np.flatnonzero(compute_pair_minima(early_logits[first_frame:]) >= 0)
    if len(speech_pairs) == 0:
        return float("inf")
    # The network runs after each odd frame, whose analysis window ends one frame later.
    last_frame = int(first_frame + speech_pairs[0] + 1) | 1
    return ((last_frame + 2) * HOP_SAMPLES - onset_sample) / SAMPLE_RATE


def fit_early_bias(network: DetectorNetwork, validation_set: ValidationSet) -> float:
    onset_logits = [(compute_logits(network, audio)[:, EARLY], onset) for audio, onset in validation_set.onsets]
    for bias in CANDIDATE_BIASES:
        median_delay = np.median([compute_onset_delay(logits + bias, onset) for logits, onset in onset_logits])
        if median_delay <= MAX_ONSET_DELAY_SECONDS:
            print(f"early bias {bias:.2f}: median onset delay {1000 * median_delay:.0f} ms")
            return float(bias)
    raise SystemExit(f"no early bias gives a median onset delay of at most {MAX_ONSET_DELAY_SECONDS} s")


def export_detector(network: DetectorNetwork, path: Path) -> None:
    metadata = {
        "sample_rate": SAMPLE_RATE,
        "frame_step_samples": HOP_SAMPLES,
        "look_ahead_frames": LOOK_AHEAD_FRAMES,
    }
    export_network(path, network, metadata, compute_detector_features, lambda features: network(features)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("cache_directory", type=Path, help="the output of detector.teacher")
    parser.add_argument("checkpoint_path", type=Path, help="the output of detector.train")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    network = DetectorNetwork()
    network.load_state_dict(load_file(arguments.checkpoint_path))
    sources = [source for source in load_sources(arguments.data_directory) if source.split == "validation"]
    clips = {source: load_clips(arguments.cache_directory, source) for source in sources}
    validation_set = create_validation_set(np.random.default_rng(SEED), clips)
    early_bias = fit_early_bias(network, validation_set)
    late_bias = fit_late_bias(network, validation_set)
    with torch.no_grad():
        network.logits.bias.view(-1, 2).add_(torch.tensor([early_bias, late_bias]))
    export_detector(network, MODELS_DIRECTORY / "detector.safetensors")


if __name__ == "__main__":
    main()
