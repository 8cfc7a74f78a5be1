"""Measures the default detector beside Silero VAD and pyannote, and prints the tables of docs/detector.md.

Needs sox, Praat, the packages in training/requirements.txt, and training/ in PYTHONPATH.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from common import print_table, run_speechseg
from corpus import SAMPLE_RATE, Audio, list_audio_files
from detector.clips import HOP_SAMPLES
from detector.teacher import run_pyannote, run_silero
from vad_conditions import (
    RECORDING_CONDITIONS,
    VOICE_CONDITIONS,
    create_degraded_corpus,
    create_voice_corpus,
    create_vowel_corpus,
)
from vad_metrics import Frames, compute_equal_error_rate, rasterize_rows, read_reference, read_rows

REAL_SPEECH_CORPORA = ("meetings", "conversation", "monologue", "telephone")
NOISY_SPEECH_CORPORA = ("noisy", "adverse")
NON_SPEECH_CORPORA = ("sounds", "environment", "vocal-sounds", "music")
CLIP_CORPORA = ("words", "voxangeles", "whisper")
# Every fourth sentence of `timit` is transformed.
SENTENCE_STEP = 4


@dataclass
class Detection:
    """One recording's scores and its segments, as 0 or 1, per 10 ms frame."""

    scores: Frames
    segments: Frames
    segment_count: int


# Analyzes every recording in a directory.
Detector = Callable[[Path], list[Detection]]


def create_detection(audio_path: Path, score_rows: NDArray[np.float64], segment_rows: NDArray[np.float64]) -> Detection:
    scores = rasterize_rows(score_rows, audio_path)
    return Detection(scores, rasterize_rows(segment_rows, audio_path), len(segment_rows))


def detect_with_speechseg(output_directory: Path, options: list[str], corpus: Path) -> list[Detection]:
    for output_format in ("scores", "audacity"):
        run_speechseg("vad", corpus, "--out-dir", output_directory, "--format", output_format, "--force", *options)
    detections = []
    for path in list_audio_files(corpus):
        score_rows = read_rows(output_directory / f"{path.stem}.scores", 3)
        detections.append(create_detection(path, score_rows, read_rows(output_directory / f"{path.stem}.txt", 2)))
    return detections


def find_silero_segments(score_rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Applies the defaults of Silero's `get_speech_timestamps`: thresholds of 0.5 and 0.35, pauses of at least 100 ms,
    segments longer than 250 ms, and 30 ms of padding."""
    segments: list[list[float]] = []
    is_speech = False
    for start, end, probability in score_rows:
        is_speech = probability >= (0.35 if is_speech else 0.5)
        if is_speech and segments and start - segments[-1][1] < 0.1:
            segments[-1][1] = end
        elif is_speech:
            segments.append([start, end])
    return np.array([[start - 0.03, end + 0.03] for start, end in segments if end - start > 0.25]).reshape(-1, 2)


def detect_with_peer(run_model: Callable[[Audio], NDArray[np.float32]], corpus: Path) -> list[Detection]:
    detections = []
    for path in list_audio_files(corpus):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        probabilities = run_model(soxr.resample(samples.mean(axis=1), rate, SAMPLE_RATE))
        edges = np.arange(len(probabilities) + 1) * HOP_SAMPLES / SAMPLE_RATE
        score_rows = np.stack([edges[:-1], edges[1:], probabilities], axis=1)
        detections.append(create_detection(path, score_rows, find_silero_segments(score_rows)))
    return detections


def format_percentage(fraction: float | np.floating) -> str:
    return f"{100 * fraction:.1f}"


class Evaluation:
    def __init__(self, corpora_directory: Path, work_directory: Path, detectors: dict[str, Detector]) -> None:
        self.corpora_directory = corpora_directory
        self.work_directory = work_directory
        self.detectors = detectors
        self.detections: dict[tuple[str, Path], list[Detection]] = {}

    def _detect(self, detector_name: str, corpus: Path) -> list[Detection]:
        if (detector_name, corpus) not in self.detections:
            self.detections[detector_name, corpus] = self.detectors[detector_name](corpus)
        return self.detections[detector_name, corpus]

    def _get_corpora(self, names: tuple[str, ...]) -> list[Path]:
        return [self.corpora_directory / name for name in names]

    def _derive_corpus(self, name: str, write_files: Callable[[Path], None]) -> Path:
        """Returns a directory that `write_files` has filled, in this run or an earlier one."""
        directory = (
            self.work_directory / "corpora" / "".join(filter(str.isalnum, name.encode("ascii", "ignore").decode()))
        )
        if not directory.exists():
            temporary_directory = directory.with_suffix(".partial")
            shutil.rmtree(temporary_directory, ignore_errors=True)
            temporary_directory.mkdir(parents=True)
            write_files(temporary_directory)
            temporary_directory.rename(directory)
        return directory

    def _list_sentences(self) -> list[Path]:
        return list_audio_files(self.corpora_directory / "timit")[::SENTENCE_STEP]

    def _derive_voice_corpus(self, condition: str) -> Path:
        return self._derive_corpus(condition, partial(create_voice_corpus, self._list_sentences(), condition=condition))

    def _concatenate_segments(self, detector_name: str, corpus: Path) -> Frames:
        return np.concatenate([detection.segments for detection in self._detect(detector_name, corpus)])

    def _compute_hit_rates(self, detector_name: str, corpus: Path) -> tuple[float, float]:
        """Returns the fractions of the speech inside segments, and of the non-speech outside them."""
        is_speech = np.concatenate([read_reference(path) for path in list_audio_files(corpus)]) > 0
        segments = self._concatenate_segments(detector_name, corpus)
        return float(segments[is_speech].mean()), float(1 - segments[~is_speech].mean())

    def compute_error_rate_row(self, detector_name: str) -> list[str]:
        error_rates = []
        for corpus in self._get_corpora(REAL_SPEECH_CORPORA + NOISY_SPEECH_CORPORA):
            references = [read_reference(path) for path in list_audio_files(corpus)]
            scores = [detection.scores for detection in self._detect(detector_name, corpus)]
            error_rates.append(compute_equal_error_rate(references, scores))
        error_rates.insert(len(REAL_SPEECH_CORPORA), float(np.mean(error_rates[: len(REAL_SPEECH_CORPORA)])))
        return [detector_name, *map(format_percentage, error_rates)]

    def compute_false_alarm_row(self, detector_name: str) -> list[str]:
        row = [detector_name]
        for corpus in self._get_corpora(NON_SPEECH_CORPORA):
            scores = np.concatenate([detection.scores for detection in self._detect(detector_name, corpus)])
            row.append(format_percentage(np.mean(scores >= 0.5)))
        return row

    def compute_segment_count_row(self, detector_name: str) -> list[str]:
        row = [detector_name]
        for corpus in self._get_corpora(CLIP_CORPORA):
            detections = self._detect(detector_name, corpus)
            row.append(f"{sum(detection.segment_count == 0 for detection in detections)} of {len(detections)}")
        corpora = self._get_corpora(NON_SPEECH_CORPORA)
        false_detections = [detection for corpus in corpora for detection in self._detect(detector_name, corpus)]
        return [*row, str(sum(detection.segment_count for detection in false_detections))]

    def compute_coverage_row(self, detector_name: str) -> list[str]:
        corpora = self._get_corpora(REAL_SPEECH_CORPORA + NOISY_SPEECH_CORPORA)
        hit_rates = [self._compute_hit_rates(detector_name, corpus) for corpus in corpora]
        return [detector_name, *(" / ".join(map(format_percentage, pair)) for pair in hit_rates)]

    def compute_voice_rows(self, detector_names: list[str]) -> Iterator[list[str]]:
        corpora = {condition: self._derive_voice_corpus(condition) for condition in VOICE_CONDITIONS}
        corpora["Sustained vowels"] = self._derive_corpus(
            "vowels", partial(create_vowel_corpus, self._list_sentences())
        )
        for condition, corpus in corpora.items():
            yield [condition, *(format_percentage(self._compute_hit_rates(name, corpus)[0]) for name in detector_names)]

    def compute_robustness_rows(self, detector_name: str) -> Iterator[list[str]]:
        corpora = {"timit": self._derive_voice_corpus("Unchanged")}
        corpora |= {name: self.corpora_directory / name for name in ("noisy", "meetings")}
        for name, corpus in corpora.items():
            row = [f"`{name}`"]
            original = self._concatenate_segments(detector_name, corpus)
            for condition in RECORDING_CONDITIONS:
                write_files = partial(create_degraded_corpus, list_audio_files(corpus), condition=condition)
                degraded = self._concatenate_segments(detector_name, self._derive_corpus(name + condition, write_files))
                row.append(format_percentage(np.mean(degraded == original)))
            yield row


def format_names(corpus_names: tuple[str, ...]) -> list[str]:
    return [f"`{name}`" for name in corpus_names]


def print_tables(evaluation: Evaluation, scoring_names: list[str], segmenting_names: list[str]) -> None:
    """Prints the tables of scores for `scoring_names`, and those of segments for `segmenting_names`."""
    real_names = format_names(REAL_SPEECH_CORPORA)
    noisy_names = format_names(NOISY_SPEECH_CORPORA)
    header = ["Detector", *real_names, "Mean", *noisy_names]
    print_table("Equal error rate (%)", header, map(evaluation.compute_error_rate_row, scoring_names))
    header = ["Detector", *format_names(NON_SPEECH_CORPORA)]
    print_table("Frames scored as speech (%)", header, map(evaluation.compute_false_alarm_row, scoring_names))
    header = ["Detector", *format_names(CLIP_CORPORA), "False segments"]
    print_table("Clips without a segment", header, map(evaluation.compute_segment_count_row, segmenting_names))
    title = "Speech inside segments / non-speech outside (%)"
    print_table(title, ["Detector", *real_names, *noisy_names], map(evaluation.compute_coverage_row, segmenting_names))
    print_table("Speech kept (%)", ["Voice", *segmenting_names], evaluation.compute_voice_rows(segmenting_names))
    title = "Agreement with the unchanged audio (%)"
    print_table(title, ["Corpus", *RECORDING_CONDITIONS], evaluation.compute_robustness_rows(segmenting_names[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora_directory", type=Path)
    parser.add_argument("work_directory", type=Path)
    arguments = parser.parse_args()
    results_directory = arguments.work_directory / "results"
    detectors: dict[str, Detector] = {
        "speechseg": partial(detect_with_speechseg, results_directory, []),
        "speechseg, barge-in": partial(detect_with_speechseg, results_directory, ["--min-speech-duration", "20ms"]),
        "Silero VAD": partial(detect_with_peer, run_silero),
        "pyannote, offline": partial(detect_with_peer, run_pyannote),
    }
    evaluation = Evaluation(arguments.corpora_directory, arguments.work_directory, detectors)
    # pyannote's model has no default segmentation of its own.
    print_tables(evaluation, list(detectors), list(detectors)[:3])


if __name__ == "__main__":
    main()
