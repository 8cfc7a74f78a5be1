"""Scores the phone classes and the syllable counts: phone_classes.py TIMIT_DIRECTORY WORK_DIRECTORY. It needs Praat.

A sentence's reference count is the number of vowels and syllabic consonants in its .phn file.
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from common import print_table, run_speechseg

SYLLABIC_PHONES = "iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h el em en eng"
PRAAT_SCRIPT = Path(__file__).with_name("count_syllables.praat")
# The publication's values for unfiltered and for filtered audio.
MIN_DIPS_DB = (2, 4)


def count_reference_syllables(label_path: Path) -> int:
    return sum(line.split()[-1] in SYLLABIC_PHONES.split() for line in label_path.read_text().strip().splitlines())


def count_intensity_peaks(audio_path: Path, min_dip_db: int) -> int:
    command = ["praat", "--run", str(PRAAT_SCRIPT), str(audio_path.resolve()), str(min_dip_db)]
    return int(subprocess.check_output(command, text=True))


def format_errors(name: str, counts: list[int], expected_counts: list[int]) -> list[str]:
    errors = [100 * (count / expected - 1) for count, expected in zip(counts, expected_counts, strict=True)]
    return [name, f"{fmean(map(abs, errors)):.1f}", f"{fmean(errors):+.1f}"]


def main(corpus: Path, work_directory: Path) -> None:
    run_speechseg("phones", corpus, "--format", "json", "--force", "--out-dir", work_directory)
    print(run_speechseg("eval", "phones", corpus, work_directory))

    audio_paths = sorted(corpus.glob("*.flac"))
    expected_counts = [count_reference_syllables(path.with_suffix(".phn")) for path in audio_paths]
    results = [json.loads((work_directory / f"{path.stem}.json").read_text()) for path in audio_paths]
    rows = [format_errors("`twostage`", [len(result["syllables"]) for result in results], expected_counts)]
    for min_dip_db in MIN_DIPS_DB:
        counts = [count_intensity_peaks(path, min_dip_db) for path in audio_paths]
        rows.append(format_errors(f"Intensity peaks, dip of {min_dip_db} dB", counts, expected_counts))
    print_table("Syllables per sentence", ["Method", "Mean absolute error (%)", "Mean error (%)"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
