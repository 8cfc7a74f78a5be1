"""Prints the tables of docs/accuracy.md: accuracy.py CORPORA_DIRECTORY WORK_DIRECTORY.

A corpus is a directory of recordings with label files beside them. Corpora with .phn or TextGrid files score the
phone segmenters, and those with a standard's reference decisions (.g729b, for example) score the agreement with that
standard. The corpora `meetings`, `noisy`, `sounds` and `music`, or else all that have speech labels, compare the
detection methods. The papers'
experiments run on `timit`. CORPORA_DIRECTORY may itself be a corpus.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from common import list_methods, print_table, run_speechseg

DETECTION_CORPORA = ("meetings", "noisy", "sounds", "music")
THESIS_SNRS = ",".join(str(snr) for snr in range(-20, 101, 10))
# Sohn's default threshold. The other reference detectors score 0 or 1.
DECISION_THRESHOLD = 0.7


class Stage(NamedTuple):
    filterbank: str
    frame_length_ms: float
    frame_step_ms: float


class ThesisExperiment(NamedTuple):
    method: str
    first_stage: Stage | None
    second_stage: Stage | None
    alpha: float | None
    penalty_weight: float | None
    published_r_value: float


# Tables 1.5 to 1.8 of Winebarger's thesis.
THESIS_EXPERIMENTS = [
    ThesisExperiment("svf", Stage("mel", 24, 10), None, 0, None, 0.685),
    ThesisExperiment("svf", Stage("hfcc", 32, 10), None, 0, None, 0.676),
    ThesisExperiment("distbic", Stage("mel", 20, 6), Stage("mel", 24, 6), 0.4, 0.2, 0.769),
    ThesisExperiment("distbic", Stage("hfcc", 24, 6), Stage("mel", 10, 6), 0.4, 0.2, 0.753),
    ThesisExperiment("distbic", Stage("hfcc", 20, 6), Stage("hfcc", 8, 6), 0.5, 0.2, 0.763),
    ThesisExperiment("dacdec2", None, Stage("mel", 2, 0.25), None, 1.8, 0.769),
    ThesisExperiment("dacdec2", None, Stage("hfcc", 4, 0.25), None, 2.8, 0.763),
    ThesisExperiment("dacdec3", Stage("mel", 10, 6), Stage("mel", 2, 0.125), 0.4, 1.8, 0.775),
    ThesisExperiment("dacdec3", Stage("hfcc", 20, 6), Stage("mel", 2, 0.125), 0.4, 1.6, 0.784),
    ThesisExperiment("dacdec3", Stage("hfcc", 16, 6), Stage("hfcc", 4.5, 0.25), 0.4, 2, 0.779),
]


def analyze_corpus(work_directory: Path, subcommand: str, corpus: Path, *options: object) -> Path:
    """Returns the directory with the results, which the next call replaces."""
    results_directory = work_directory / "results"
    shutil.rmtree(results_directory, ignore_errors=True)
    run_speechseg(subcommand, corpus, "--out-dir", results_directory, *options)
    return results_directory


def evaluate_method(work_directory: Path, subcommand: str, corpus: Path, *options: object) -> dict[str, float]:
    results_directory = analyze_corpus(work_directory, subcommand, corpus, *options)
    return dict(json.loads(run_speechseg("eval", subcommand, corpus, results_directory, "--json")))


def format_percentage(metrics: dict[str, float], name: str) -> str:
    """A metric that the corpus does not define, such as the hit rate without speech, is an empty cell."""
    return f"{100 * metrics[name]:.1f}" if name in metrics else ""


def compare_detectors(work_directory: Path, corpora: list[Path]) -> Iterator[list[str]]:
    for method in list_methods("vad"):
        row = [f"`{method}`"]
        for corpus in corpora:
            metrics = evaluate_method(work_directory, "vad", corpus, "--method", method)
            rates = [format_percentage(metrics, name) for name in ("hr1", "hr0")]
            row.append(" / ".join(rate for rate in rates if rate))
        yield row


def compute_agreement(scores_path: Path, reference_path: Path) -> float:
    """Returns the fraction of frames on which the scores and the reference decisions agree."""
    decisions = [float(line.split()[2]) > DECISION_THRESHOLD for line in scores_path.read_text().splitlines()]
    expected_decisions = [character == "1" for character in reference_path.read_text().strip()]
    return fmean(actual == expected for actual, expected in zip(decisions, expected_decisions, strict=True))


def compare_with_standards(work_directory: Path, root: Path) -> Iterator[list[str]]:
    for method in list_methods("vad"):
        for corpus in find_corpora_with(root, f".{method}"):
            results_directory = analyze_corpus(work_directory, "vad", corpus, "--method", method, "--format", "scores")
            agreements = [
                compute_agreement(results_directory / f"{reference_path.stem}.scores", reference_path)
                for reference_path in corpus.glob(f"*.{method}")
            ]
            yield [f"`{method}`", f"{100 * fmean(agreements):.2f}", f"{100 * min(agreements):.2f}"]


def add_white_noise(work_directory: Path, corpus: Path, snr: int) -> Path:
    output_directory = work_directory / f"{corpus.name}-{snr}dB"
    shutil.rmtree(output_directory, ignore_errors=True)
    run_speechseg("mix", corpus, "--out-dir", output_directory, "--keep-files", "--snr", snr)
    return output_directory


def compare_segmenters(work_directory: Path, corpus: Path) -> Iterator[list[str]]:
    noisy_corpora = [add_white_noise(work_directory, corpus, snr) for snr in (20, 10)]
    default_method, *other_methods = list_methods("phones")
    variants = [(f"`{default_method}`", []), (f"`{default_method}`, `split-stops=false`", ["--split-stops=false"])]
    variants += [(f"`{method}`", [f"--method={method}"]) for method in other_methods]
    for name, options in variants:
        metrics = evaluate_method(work_directory, "phones", corpus, *options)
        values = [metrics[key] for key in ("hit_rate", "oversegmentation", "f1", "r_value")]
        for noisy_corpus in noisy_corpora:
            values.append(evaluate_method(work_directory, "phones", noisy_corpus, *options)["r_value"])
        yield [name, *(f"{value:.3f}" for value in values)]


def repeat_thesis_experiments(work_directory: Path, corpus: Path) -> Iterator[list[str]]:
    for experiment in THESIS_EXPERIMENTS:
        stages = {"first": experiment.first_stage, "second": experiment.second_stage}
        method_options = [f"--method={experiment.method}"]
        published_options = ["--min-duration=8ms"]
        for name, stage in stages.items():
            if stage is not None:
                method_options.append(f"--{name}-filterbank={stage.filterbank}")
                published_options.append(f"--{name}-frame-length={stage.frame_length_ms}ms")
                published_options.append(f"--{name}-frame-step={stage.frame_step_ms}ms")
        if experiment.alpha is not None:
            published_options.append(f"--alpha={experiment.alpha}")
        if experiment.penalty_weight is not None:
            published_options.append(f"--lambda={experiment.penalty_weight}")
        r_values = [experiment.published_r_value]
        for options in (method_options + published_options, method_options):
            r_values.append(evaluate_method(work_directory, "phones", corpus, *options)["r_value"])
        filterbanks = [stage.filterbank if stage else "" for stage in stages.values()]
        yield [f"`{experiment.method}`", *filterbanks, *(f"{value:.3f}" for value in r_values)]


def plot_thesis_databases(work_directory: Path, corpus: Path) -> None:
    for preset in ("DBVAD1", "DBVAD2"):
        database = work_directory / preset
        plot_path = work_directory / f"{preset}.svg"
        mix_options = ["--preset", preset, "--files", 20, "--snr", THESIS_SNRS, "--force"]
        run_speechseg("mix", corpus, "--out-dir", database, *mix_options)
        table = run_speechseg("plot", database, "--out", plot_path, "--force")
        print(f"\n{preset}, plotted in {plot_path}\n\n{table}", end="")
        shutil.rmtree(database)


def find_corpora_with(root: Path, *suffixes: str) -> list[Path]:
    """Returns `root` and its subdirectories, if they contain a file with one of the lowercase `suffixes`."""
    directories = [root, *sorted(path for path in root.glob("*") if path.is_dir())]
    return [corpus for corpus in directories if any(path.suffix.lower() in suffixes for path in corpus.glob("*"))]


def main(root: Path, work_directory: Path) -> None:
    phone_corpora = find_corpora_with(root, ".phn", ".textgrid")
    speech_corpora = [corpus for corpus in find_corpora_with(root, ".txt", ".rttm") if corpus not in phone_corpora]
    if not phone_corpora and not speech_corpora:
        raise SystemExit(f"{root} has no labeled recordings; set the directory with `make accuracy CORPORA=...`")
    speech_corpora = [corpus for corpus in speech_corpora if corpus.name in DETECTION_CORPORA] or speech_corpora

    header = ["Method", *(f"`{corpus.name}`" for corpus in speech_corpora)]
    print_table("Speech kept / non-speech dropped (%)", header, compare_detectors(work_directory, speech_corpora))
    header = ["Method", "Mean (%)", "Worst file (%)"]
    print_table("Agreement with the reference programs", header, compare_with_standards(work_directory, root))
    for corpus in phone_corpora:
        header = ["Method", "HR", "OS", "F1", "R", "R at 20 dB", "R at 10 dB"]
        print_table(f"Phone boundaries on {corpus.name}", header, compare_segmenters(work_directory, corpus))
        if corpus.name == "timit":
            header = ["Method", "First stage", "Second stage", "Published R", "R at its settings", "R at our defaults"]
            print_table("The thesis's tables 1.5 to 1.8", header, repeat_thesis_experiments(work_directory, corpus))
            plot_thesis_databases(work_directory, corpus)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
