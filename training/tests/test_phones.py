import numpy as np
import pytest
import torch
from scipy import signal

from phones.clips import create_pause, cut_clip, slow_down_clip
from phones.isolated_words import add_word, cut_word
from phones.labels import (
    FIRST_CLASS_COLUMN,
    HOP_SAMPLES,
    NASAL,
    PAUSE,
    PHONE_START_COLUMN,
    UNITS,
    VOWEL,
    Segmentation,
    align_boundaries_viterbi,
)
from phones.network import FEATURE_COUNT, LAG_FRAMES, Network


def create_segmentation(starts, names):
    return Segmentation(np.array(starts), np.array([UNITS.index(name) for name in names]))


def create_syllables():
    """Returns a tone in which quiet nasals and loud vowels of 40 frames alternate."""
    clip = create_pause(320 * HOP_SAMPLES)
    is_vowel = np.arange(len(clip.audio)) // (40 * HOP_SAMPLES) % 2 == 1
    clip.audio[:] = np.sin(np.arange(len(clip.audio)) * 2 * np.pi / 50) * np.where(is_vowel, 1, 0.1)
    clip.targets[:] = 0
    for frame, row in enumerate(clip.targets, start=1):
        row[FIRST_CLASS_COLUMN + (VOWEL if frame // 40 % 2 else NASAL)] = 1
        row[PHONE_START_COLUMN] = max(0, 1 - abs((frame + 20) % 40 - 20) / 3)
    return clip


def find_boundary_frames(clip):
    return signal.find_peaks(clip.targets[:, PHONE_START_COLUMN], height=0.5)[0]


@pytest.mark.parametrize("seed", range(3))
def test_targets_follow_a_change_of_timing(seed):
    original = create_syllables()
    clip = slow_down_clip(np.random.default_rng(seed), cut_clip(original, 500, 20_000, speed=1.1))
    assert len(clip.audio) > 20_000
    is_loud = np.abs(clip.audio).reshape(-1, HOP_SAMPLES).max(axis=1) > 0.55
    level_changes = np.flatnonzero(np.diff(is_loud))
    assert find_boundary_frames(clip)[:6] == pytest.approx(level_changes[:6], abs=3)


@pytest.mark.parametrize("seed", range(3))
def test_isolated_word_fades_out_and_has_a_boundary_at_each_edge(seed):
    word = cut_word(np.random.default_rng(seed), create_syllables())
    assert np.abs(word.audio[-HOP_SAMPLES:]).max() < 0.05
    track = create_pause(1000 * HOP_SAMPLES)
    add_word(track, word, start_frame=50)
    first, *inner, last = find_boundary_frames(track)
    assert inner
    assert [first, last] == [49, 49 + len(word.audio) // HOP_SAMPLES]
    is_speech = track.targets[:, FIRST_CLASS_COLUMN + PAUSE] < 0.5
    assert np.flatnonzero(is_speech)[[0, -1]] == pytest.approx([first, last], abs=1)


def test_boundaries_move_to_their_highest_scores():
    scores = np.zeros((2, 60), np.float32)
    scores[0, 23] = scores[1, 38] = 5
    moved = align_boundaries_viterbi(create_segmentation([0, 20, 40], ["SIL", "AA", "N"]), scores)
    assert moved.starts.tolist() == [0, 23, 38]


def test_only_a_release_after_a_closure_has_a_release_target():
    segmentation = create_segmentation([0, 20, 40, 60, 80], ["SIL", "T_RELEASE", "AA", "K", "K_RELEASE"])
    phone_start, release_start = segmentation.compute_boundary_targets(100).T
    assert np.flatnonzero(phone_start == 1).tolist() == [20, 40, 60]
    assert np.flatnonzero(release_start == 1).tolist() == [80]


def test_network_output_depends_on_the_frame_that_it_describes_but_on_no_later_step():
    torch.manual_seed(1)
    features = torch.randn(1, 120, FEATURE_COUNT, requires_grad=True)
    Network()(features)[0, 81].sum().backward()
    used_frames = features.grad[0].abs().sum(dim=1).nonzero().flatten()
    assert 81 - LAG_FRAMES in used_frames
    assert used_frames.max() == 81
