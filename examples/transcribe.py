"""Transcribes only the speech of a recording with Whisper, and prints each word with its original times.

Requires the `speechseg` command and `pip install soundfile torch transformers`.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import soundfile
import transformers

SAMPLE_RATE = 16_000


@dataclass(frozen=True)
class Segment:
    """A row of a chunk's time map, in seconds."""

    start: float
    end: float
    original_start: float
    original_end: float

    def measure_overlap(self, start: float, end: float) -> float:
        """Returns the overlap with an interval of the chunk, or the negated distance to it."""
        return min(end, self.end) - max(start, self.start)

    def to_original_time(self, time: float) -> float:
        """Maps a time in the chunk to the recording, limited to this segment."""
        return self.original_start + min(max(time, self.start), self.end) - self.start


@dataclass(frozen=True)
class Chunk:
    audio_path: str
    time_map: list[Segment]


@dataclass(frozen=True)
class Word:
    start: float
    end: float
    text: str


def pack_speech(recording: str, output_directory: Path) -> list[Chunk]:
    """Writes the speech as chunks of at most 30 s, which is the length of Whisper's input."""
    manifest_path = output_directory / "manifest.jsonl"
    options = ["--pack", "30s", "--rate", str(SAMPLE_RATE), "--mono"]
    outputs = ["--out-dir", str(output_directory), "--manifest", str(manifest_path)]
    if subprocess.run(["speechseg", "trim", *options, *outputs, "--", recording], check=False).returncode != 0:
        raise SystemExit(1)
    entries = map(json.loads, manifest_path.read_text(encoding="utf-8").splitlines())
    return [Chunk(entry["audio_filepath"], [Segment(**row) for row in entry["time_map"]]) for entry in entries]


def to_original_word(word: Word, time_map: list[Segment]) -> Word:
    """Maps both ends of a word through the segment that it overlaps most, so that no word spans a removed pause."""
    segment = max(time_map, key=lambda segment: segment.measure_overlap(word.start, word.end))
    return Word(segment.to_original_time(word.start), segment.to_original_time(word.end), word.text)


def load_recognizer(model: str) -> transformers.Pipeline:
    transformers.logging.set_verbosity_error()
    return transformers.pipeline("automatic-speech-recognition", model=model)


def transcribe_chunk(recognizer: transformers.Pipeline, chunk: Chunk, language: str | None) -> Iterator[Word]:
    samples, _ = soundfile.read(chunk.audio_path, dtype="float32")
    options = {"language": language} if language else {}
    result = recognizer(samples, return_timestamps="word", generate_kwargs=options)
    for word in result["chunks"]:
        start, end = word["timestamp"]
        # Whisper gives no end time for a word at the very end of its input.
        end = chunk.time_map[-1].end if end is None else end
        yield to_original_word(Word(start, end, word["text"].strip()), chunk.time_map)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="an audio or video file, or a URI")
    parser.add_argument("--model", default="openai/whisper-small", help="a name on Hugging Face, or a directory")
    parser.add_argument("--language", help="a code such as en; by default Whisper detects the language")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        chunks = pack_speech(arguments.recording, Path(directory))
        recognizer = load_recognizer(arguments.model)
        for chunk in chunks:
            for word in transcribe_chunk(recognizer, chunk, arguments.language):
                print(f"{word.start:.2f}\t{word.end:.2f}\t{word.text}", flush=True)


if __name__ == "__main__":
    main()
