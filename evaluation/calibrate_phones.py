"""Fits `twostage`'s threshold and time offset: calibrate_phones.py WORK_DIRECTORY CORPUS...

It maximizes the mean R-value of the corpora, and prints the corrections to apply to the constants in
crates/engine/src/phones/detectors/twostage/decoder.rs. Both corrections are neutral when the constants are optimal.
"""

import json
import sys
from pathlib import Path
from statistics import fmean

from common import run_speechseg

SAMPLE_RATE = 16_000
SENSITIVITIES = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7)
OFFSETS_SAMPLES = (-80, -40, 0, 40, 80)


def shift_boundaries(results_directory: Path, output_directory: Path, offset_seconds: float) -> None:
    """Copies JSON results, and shifts every time except the start and the end of the recording."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for path in results_directory.glob("*.json"):
        result = json.loads(path.read_text())
        for phone in result["phones"]:
            for key in ("start", "end"):
                if 0 < phone[key] < result["duration"]:
                    phone[key] = min(max(0, phone[key] + offset_seconds), result["duration"])
        (output_directory / path.name).write_text(json.dumps(result))


def compute_r_value(work_directory: Path, corpus: Path, sensitivity: float, offset_samples: int) -> float:
    results_directory = work_directory / corpus.name / "results"
    shifted_directory = work_directory / corpus.name / "shifted"
    options = ["--sensitivity", sensitivity, "--format", "json", "--force"]
    run_speechseg("phones", corpus, "--out-dir", results_directory, *options)
    shift_boundaries(results_directory, shifted_directory, offset_samples / SAMPLE_RATE)
    return float(json.loads(run_speechseg("eval", "phones", corpus, shifted_directory, "--json"))["r_value"])


def main(work_directory: Path, corpora: list[Path]) -> None:
    def evaluate_setting(sensitivity: float, offset_samples: int) -> float:
        r_values = [compute_r_value(work_directory, corpus, sensitivity, offset_samples) for corpus in corpora]
        print(f"sensitivity {sensitivity}, offset {offset_samples}: R", *(f"{value:.3f}" for value in r_values))
        return fmean(r_values)

    best_offset = max(OFFSETS_SAMPLES, key=lambda offset: evaluate_setting(0.5, offset))
    best_sensitivity = max(SENSITIVITIES, key=lambda sensitivity: evaluate_setting(sensitivity, best_offset))
    print(f"Multiply THRESHOLD by {9 ** (0.5 - best_sensitivity):.3f}, and add {best_offset} to OFFSET_SAMPLES.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
