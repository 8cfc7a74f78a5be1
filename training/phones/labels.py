"""Converts the aligner's phones to frame targets whose boundaries lie at spectral changes. All are model-labelled."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from engine import FeatureRows
from phones.align import AlignedPhone

# Feature row `i` is centered on sample `HOP_SAMPLES * i + CENTER_SAMPLE`.
HOP_SAMPLES = 80
CENTER_SAMPLE = 96

# The order of the network's class outputs.
PAUSE, VOWEL, APPROXIMANT, NASAL, FRICATIVE, CLOSURE, RELEASE = range(7)
CLASS_COUNT = 7
# A row of targets holds the probabilities that a phone starts, that a closure ends in a release, and of each class.
PHONE_START_COLUMN, RELEASE_START_COLUMN, FIRST_CLASS_COLUMN = range(3)

STOPS = ("B", "D", "G", "K", "P", "T")
AFFRICATES = ("CH", "JH")
# ARPAbet symbols. A stop or an affricate is two units: its closure, and the unit with the suffix `_RELEASE`.
UNITS_BY_CLASS = {
    PAUSE: ["SIL"],
    VOWEL: ["AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW"],
    APPROXIMANT: ["L", "R", "W", "Y"],
    NASAL: ["M", "N", "NG"],
    FRICATIVE: ["DH", "F", "HH", "S", "SH", "TH", "V", "Z", "ZH", *(f"{name}_RELEASE" for name in AFFRICATES)],
    CLOSURE: [*STOPS, *AFFRICATES],
    RELEASE: [f"{name}_RELEASE" for name in STOPS],
}
UNITS = [name for names in UNITS_BY_CLASS.values() for name in names]
UNIT_CLASSES = np.array([phone_class for phone_class, names in UNITS_BY_CLASS.items() for _ in names])
IS_RELEASE_UNIT = np.array([name.endswith("_RELEASE") for name in UNITS])

# In 5 ms frames: how far a boundary may move, the aligner's standard error, and the width of a boundary's target.
MAX_SHIFT_FRAMES = 8
ALIGNER_ERROR_FRAMES = 4.0
TARGET_WIDTH_FRAMES = 1.75
# A segment shorter than this is penalized.
MIN_SEGMENT_FRAMES = 5
MIN_BURST_SCORE = 0.4
Curve = NDArray[np.float32]


@dataclass(frozen=True)
class Segmentation:
    """The first frame of each segment, and its index in `UNITS`."""

    starts: NDArray[np.int64]
    units: NDArray[np.int64]

    def find_releases(self) -> NDArray[np.bool_]:
        """Returns, for each boundary, whether it separates a closure from its release."""
        return np.asarray(IS_RELEASE_UNIT[self.units[1:]] & (UNIT_CLASSES[self.units[:-1]] == CLOSURE))

    def compute_frame_units(self, frame_count: int) -> NDArray[np.int64]:
        return self.units[np.searchsorted(self.starts, np.arange(frame_count), side="right") - 1]

    def compute_boundary_targets(self, frame_count: int) -> FeatureRows:
        """Returns the two boundary columns: a Gaussian of height 1 at each boundary."""
        distances = (np.arange(frame_count) - self.starts[1:, None]) / TARGET_WIDTH_FRAMES
        gaussians = np.exp(-0.5 * np.minimum(distances**2, 50))
        is_release = self.find_releases()
        columns = [gaussians[selection].max(axis=0, initial=0) for selection in (~is_release, is_release)]
        return np.stack(columns, axis=1).astype(np.float32)


def compute_mean_difference(rows: FeatureRows, radius: int) -> FeatureRows:
    """Returns the mean of the `radius` rows after each row minus the mean of the `radius` rows before it."""
    sums = np.pad(rows, ((radius + 1, radius), (0, 0)), mode="edge").cumsum(axis=0, dtype=np.float64)
    row_count = len(rows)
    after = sums[2 * radius + 1 :] - sums[radius + 1 : radius + 1 + row_count]
    before = sums[radius : radius + row_count] - sums[:row_count]
    return np.asarray((after - before) / radius, np.float32)


def compute_log_spectral_change(features: FeatureRows) -> Curve:
    """Uses the masked bands, which are flat in pauses."""
    change = np.sqrt(np.mean(compute_mean_difference(features[:, 32:], 4) ** 2, axis=1))
    return np.asarray(np.log(change + 0.03), np.float32)


def compute_burst_score(features: FeatureRows) -> Curve:
    """Returns the rise of the upper bands."""
    return np.asarray(compute_mean_difference(features[:, 10:32], 2).mean(axis=1), np.float32)


def align_boundaries_viterbi(segmentation: Segmentation, boundary_scores: FeatureRows) -> Segmentation:
    """Moves each boundary to maximize its row of `boundary_scores`, keeping the boundaries ordered and apart."""
    boundaries = segmentation.starts[1:]
    if len(boundaries) == 0:
        return segmentation
    shifts = np.arange(-MAX_SHIFT_FRAMES, MAX_SHIFT_FRAMES + 1)
    candidates = (boundaries[:, None] + shifts).clip(0, boundary_scores.shape[1] - 1)
    scores = np.take_along_axis(boundary_scores, candidates, axis=1) - 0.5 * (shifts / ALIGNER_ERROR_FRAMES) ** 2
    totals = scores[0]
    backpointers = []
    for index in range(1, len(boundaries)):
        lengths = candidates[index][:, None] - candidates[index - 1]
        paths = totals - np.where(lengths < 1, 1e3, 2.0 * (MIN_SEGMENT_FRAMES - lengths).clip(0))
        backpointers.append(paths.argmax(axis=1))
        totals = paths.max(axis=1) + scores[index]
    path = [int(totals.argmax())]
    for backpointer in reversed(backpointers):
        path.append(backpointer[path[-1]])
    return replace(segmentation, starts=np.concatenate([[0], candidates[np.arange(len(boundaries)), path[::-1]]]))


def create_initial_segmentation(features: FeatureRows, phones: list[AlignedPhone]) -> Segmentation:
    """Adds a release to each stop that has a burst, and moves each boundary to a nearby spectral change."""
    burst_scores = compute_burst_score(features)
    starts = [0]
    units = [UNITS.index("SIL")]
    for name, first_frame, frame_count in phones:
        unit = UNITS.index(name if name in UNITS else "SIL")
        start = 2 * first_frame
        end = min(2 * (first_frame + frame_count), len(features) - 1)
        if start >= end:
            continue
        # No acoustic boundary separates a closure from an adjacent pause or closure.
        if not {UNIT_CLASSES[unit], UNIT_CLASSES[units[-1]]} <= {PAUSE, CLOSURE}:
            starts.append(start)
            units.append(unit)
        earliest_burst = max(start + 4 if starts[-1] == start else start - 2, 0)
        window = burst_scores[earliest_burst : max(end - 1, earliest_burst)]
        if UNIT_CLASSES[unit] == CLOSURE and window.max(initial=0) > MIN_BURST_SCORE:
            starts.append(earliest_burst + int(window.argmax()))
            units.append(UNITS.index(f"{name}_RELEASE"))
    segmentation = Segmentation(np.array(starts), np.array(units))
    is_burst = IS_RELEASE_UNIT[segmentation.units[1:], None]
    scores = np.where(is_burst, 6 * burst_scores, 2.5 * compute_log_spectral_change(features))
    return align_boundaries_viterbi(segmentation, scores)
