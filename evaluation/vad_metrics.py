"""Metrics of voice activity detection, on a grid of 10 ms frames. They do not use `speechseg eval`."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

FRAME_SECONDS = 0.01
# The equal error rate fills pauses shorter than this, and excludes a window of this length around each reference edge.
PAUSE_FRAMES = 51
COLLAR_FRAMES = 21
Frames = NDArray[np.float64]


def read_rows(path: Path, column_count: int) -> NDArray[np.float64]:
    """Reads the first `column_count` numbers of each line."""
    rows = [line.split()[:column_count] for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    return np.array(rows, dtype=float).reshape(-1, column_count)


def rasterize_rows(rows: NDArray[np.float64], audio_path: Path) -> Frames:
    """Gives each frame the value of the (start, end, value) row that contains its center. The default value is 1."""
    frame_count = int(soundfile.info(audio_path).duration / FRAME_SECONDS + 1e-6)
    centers = (np.arange(frame_count) + 0.5) * FRAME_SECONDS
    frames = np.zeros(frame_count)
    first_frames, end_frames = np.searchsorted(centers, rows[:, :2]).T
    values = rows[:, 2] if rows.shape[1] > 2 else np.ones(len(rows))
    for first_frame, end_frame, value in zip(first_frames, end_frames, values, strict=True):
        frames[first_frame:end_frame] = value
    return frames


def read_reference(audio_path: Path) -> Frames:
    """Reads the speech spans in the .txt file beside a recording."""
    return rasterize_rows(read_rows(audio_path.with_suffix(".txt"), 2), audio_path)


def fill_pauses(frames: Frames) -> Frames:
    dilated = maximum_filter1d(frames, PAUSE_FRAMES, mode="nearest")
    return np.asarray(minimum_filter1d(dilated, PAUSE_FRAMES, mode="nearest"))


def find_frames_outside_collars(reference: Frames) -> NDArray[np.bool_]:
    dilated = maximum_filter1d(reference, COLLAR_FRAMES, mode="nearest")
    return np.asarray(dilated == minimum_filter1d(reference, COLLAR_FRAMES, mode="nearest"))


def compute_equal_error_rate(references: list[Frames], scores: list[Frames]) -> float:
    """Returns the false alarm rate at the threshold where it equals the miss rate, pooled over all recordings."""
    filled_references = [fill_pauses(reference) for reference in references]
    is_scored = np.concatenate([find_frames_outside_collars(reference) for reference in filled_references])
    filled_scores = np.concatenate([fill_pauses(frames) for frames in scores])[is_scored]
    is_speech = np.concatenate(filled_references)[is_scored][np.argsort(-filled_scores, kind="stable")] > 0
    miss_rates = 1 - np.cumsum(is_speech) / is_speech.sum()
    false_alarm_rates = np.cumsum(~is_speech) / (~is_speech).sum()
    return float(false_alarm_rates[np.argmin(np.abs(miss_rates - false_alarm_rates))])
