"""Measures how time and memory grow with the input: scaling.py RECORDING WORK_DIRECTORY.

RECORDING is a WAV file of 16-bit mono speech, which is repeated to the durations that are measured.
"""

import shutil
import sys
import wave
from collections.abc import Iterator
from pathlib import Path

from common import measure_cpu_and_memory, print_table

HOUR = 3600
DURATIONS = (1, HOUR, 10 * HOUR)
CORPUS_SIZES = (200, 2000)
# In these command lines, @ stands for the input path.
SINGLE_FILE_COMMANDS = {
    "The three analyzers": "gst-launch-1.0 -q filesrc location=@ ! wavparse ! vadfilter ! phonesegmenter ! hfccextract"
    " ! fakesink",
    "`vad`": "speechseg vad @ --out-dir @.out",
    "`phones`": "speechseg phones @ --out-dir @.out",
    "`features`": "speechseg features @ --out-dir @.out",
    "`features --convention whisper`": "speechseg features @ --convention whisper --out-dir @.out",
    "`trim`": "speechseg trim @ --out-dir @.out",
    "`trim --pack 30s`": "speechseg trim @ --pack 30s --out-dir @.out",
}
# Later commands read the output of earlier ones.
CORPUS_COMMANDS = {
    "`phones`": "speechseg phones @ --vad --format textgrid --out-dir @",
    "`vad`": "speechseg vad @ --out-dir @.vad",
    "`eval phones`": "speechseg eval phones @ @ --errors",
    "`eval vad`": "speechseg eval vad @ @.vad",
    "`tune phones`": "speechseg tune phones @",
    "`mix`": "speechseg mix @ --keep-files --snr 0,10 --out-dir @.mix",
    "`plot`": "speechseg plot @.mix --out @.svg",
}


def write_repeated(recording: Path, seconds: int, output_path: Path) -> Path:
    with wave.open(str(recording)) as source, wave.open(str(output_path), "wb") as output:
        output.setparams(source.getparams())
        frames = source.readframes(source.getnframes())
        byte_count = seconds * source.getframerate() * source.getsampwidth()
        repeat_count, remainder = divmod(byte_count, len(frames))
        for _ in range(repeat_count):
            output.writeframesraw(frames)
        output.writeframesraw(frames[:remainder])
    return output_path


def build_command(template: str, input_path: Path) -> list[str]:
    return [argument.replace("@", str(input_path)) for argument in template.split()]


def measure_by_duration(recording: Path, work_directory: Path) -> Iterator[list[str]]:
    paths = [write_repeated(recording, seconds, work_directory / f"{seconds}.wav") for seconds in DURATIONS]
    for name, template in SINGLE_FILE_COMMANDS.items():
        second, hour, ten_hours = (measure_cpu_and_memory(build_command(template, path)) for path in paths)
        for output_directory in work_directory.glob("*.out"):
            shutil.rmtree(output_directory)
        yield [
            name,
            f"{1000 * second.cpu_seconds:.0f}",
            f"{hour.cpu_seconds:.2f}",
            f"{ten_hours.cpu_seconds:.1f}",
            f"{hour.peak_megabytes:.0f}",
            f"{ten_hours.peak_megabytes:.0f}",
        ]


def measure_by_file_count(recording: Path, work_directory: Path) -> Iterator[list[str]]:
    corpora = [work_directory / f"corpus{file_count}" for file_count in CORPUS_SIZES]
    for corpus, file_count in zip(corpora, CORPUS_SIZES, strict=True):
        corpus.mkdir()
        for index in range(file_count):
            write_repeated(recording, 3, corpus / f"speaker{index % 4}_{index}.wav")
    for name, template in CORPUS_COMMANDS.items():
        small, large = (measure_cpu_and_memory(build_command(template, corpus)) for corpus in corpora)
        milliseconds_per_file = 1000 * large.cpu_seconds / CORPUS_SIZES[1]
        yield [name, f"{milliseconds_per_file:.1f}", f"{small.peak_megabytes:.0f}", f"{large.peak_megabytes:.0f}"]


def main(recording: Path, work_directory: Path) -> None:
    work_directory.mkdir()
    try:
        header = ["", "1 s (ms)", "1 h (s)", "10 h (s)", "1 h (MB)", "10 h (MB)"]
        print_table("One file", header, measure_by_duration(recording, work_directory))
        header = ["Subcommand", "Per file (ms)", "200 files (MB)", "2,000 files (MB)"]
        print_table("Three-second files", header, measure_by_file_count(recording, work_directory))
    finally:
        shutil.rmtree(work_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
