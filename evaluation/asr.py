"""Measures speech recognition on long recordings with sparse speech, after each way to pack the speech.

Usage: asr.py CORPORA_DIRECTORY WORK_DIRECTORY

The recordings are mixed from `timit` and noise. The reference is Whisper's transcript of the clean sentences. Times are
CPU seconds on one thread, without loading the models.
"""

import difflib
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import faster_whisper.vad
import numpy as np
import silero_vad
import soundfile
import torch
import transformers
from numpy.typing import NDArray

import speechseg
from common import measure_cpu_and_memory, print_table, run_speechseg

SAMPLE_RATE = 16_000
CHUNK_SECONDS = 30
NOISE_CORPORA = ("sounds", "music")
MIX_FILE_COUNT = 12
SNR_DB = 10
CLEAN_SNR_DB = 200
MODEL = "openai/whisper-tiny"
# More than 30 s of speech contains. It limits the cost of a repetition loop.
MAX_TOKEN_COUNT = 160

Samples = NDArray[np.float32]


@dataclass
class PreparedAudio:
    chunks: list[Samples]
    cpu_seconds: float


def read_audio(path: Path | str) -> Samples:
    samples: Samples = soundfile.read(path, dtype="float32")[0]
    return samples


def pack_spans(samples: Samples, spans: list[dict[str, int]]) -> list[Samples]:
    """Packs segments with the algorithm of `speechseg trim --pack`."""
    chunks = speechseg.pack_segments(spans, sampling_rate=SAMPLE_RATE, max_duration_s=CHUNK_SECONDS)
    return [chunk.extract(samples) for chunk in chunks]


def prepare_with_speechseg(path: Path) -> PreparedAudio:
    """The time is that of the whole process, which also writes the chunks and the manifest."""
    manifest_path = path.with_suffix(".jsonl")
    options = ["--pack", f"{CHUNK_SECONDS}s", "--rate", str(SAMPLE_RATE), "--mono", "--force"]
    outputs = ["--out-dir", str(path.with_suffix(".chunks")), "--manifest", str(manifest_path)]
    usage = measure_cpu_and_memory(["speechseg", "trim", str(path), *options, *outputs])
    entries = map(json.loads, manifest_path.read_text(encoding="utf-8").splitlines())
    return PreparedAudio([read_audio(entry["audio_filepath"]) for entry in entries], usage.cpu_seconds)


def prepare_with_silero(path: Path) -> PreparedAudio:
    model = silero_vad.load_silero_vad(onnx=True)
    start_time = time.process_time()
    samples = read_audio(path)
    spans = silero_vad.get_speech_timestamps(torch.from_numpy(samples), model, max_speech_duration_s=CHUNK_SECONDS)
    return PreparedAudio(pack_spans(samples, spans), time.process_time() - start_time)


def prepare_with_faster_whisper(path: Path) -> PreparedAudio:
    """Uses the settings and the packing of `BatchedInferencePipeline.transcribe`."""
    faster_whisper.vad.get_vad_model()
    start_time = time.process_time()
    samples = read_audio(path)
    options = faster_whisper.vad.VadOptions(max_speech_duration_s=CHUNK_SECONDS, min_silence_duration_ms=160)
    spans = faster_whisper.vad.get_speech_timestamps(samples, options)
    chunks, _ = faster_whisper.vad.collect_chunks(samples, spans, max_duration=CHUNK_SECONDS)
    return PreparedAudio(chunks, time.process_time() - start_time)


class Recognizer:
    def __init__(self) -> None:
        transformers.logging.set_verbosity_error()
        self.processor = transformers.WhisperProcessor.from_pretrained(MODEL)
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL)

    def transcribe_words(self, chunks: list[Samples]) -> list[str]:
        features = self.processor(chunks, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        tokens = self.model.generate(features, language="en", task="transcribe", max_new_tokens=MAX_TOKEN_COUNT)
        text = " ".join(self.processor.batch_decode(tokens, skip_special_tokens=True))
        return re.findall(r"[\w']+", text.lower())


def read_sentences(clean_path: Path) -> Iterator[Samples]:
    """Yields each labeled sentence of a mixed file, with 0.2 s of margin."""
    samples = read_audio(clean_path)
    times = np.loadtxt(clean_path.with_suffix(".txt"), usecols=(0, 1), ndmin=2)
    sentence_starts = np.flatnonzero(times[1:, 0] - times[:-1, 1] > 1) + 1
    for sentence in np.split(times, sentence_starts):
        start = max(0, round((sentence[0, 0] - 0.2) * SAMPLE_RATE))
        yield samples[start : round((sentence[-1, 1] + 0.2) * SAMPLE_RATE)]


def create_recording(corpora: Path, noise: str, seed: int, work_directory: Path) -> tuple[Path, list[Samples]]:
    """Returns a long noisy recording, and its clean sentences in one chunk per mixed file."""
    mix_directory = work_directory / noise
    options = ["--files", MIX_FILE_COUNT, "--non-speech", 0.8, "--snr", f"{SNR_DB},{CLEAN_SNR_DB}", "--seed", seed]
    run_speechseg("mix", corpora / "timit", "--noise", corpora / noise, "--out-dir", mix_directory, "--force", *options)
    noisy_paths = sorted((mix_directory / f"snr{SNR_DB}").glob("*.wav"))
    recording_path = work_directory / f"{noise}.wav"
    soundfile.write(recording_path, np.concatenate([read_audio(path) for path in noisy_paths]), SAMPLE_RATE)
    clean_paths = [mix_directory / f"snr{CLEAN_SNR_DB}" / path.name for path in noisy_paths]
    return recording_path, [np.concatenate(list(read_sentences(path))) for path in clean_paths]


def count_errors(expected: list[str], actual: list[str]) -> tuple[int, int]:
    """Returns the numbers of lost words (deleted or replaced) and of invented words (inserted)."""
    lost_count = 0
    invented_count = 0
    matcher = difflib.SequenceMatcher(a=expected, b=actual, autojunk=False)
    for operation, expected_start, expected_end, actual_start, actual_end in matcher.get_opcodes():
        if operation != "equal":
            lost_count += expected_end - expected_start
            invented_count += max(0, (actual_end - actual_start) - (expected_end - expected_start))
    return lost_count, invented_count


def evaluate_method(
    prepare: Callable[[Path], PreparedAudio], references: dict[Path, list[str]], recognizer: Recognizer
) -> Iterable[str]:
    chunk_count = lost_count = invented_count = 0
    preparation_seconds = recognition_seconds = 0.0
    for path, expected_words in references.items():
        prepared = prepare(path)
        start_time = time.process_time()
        words = recognizer.transcribe_words(prepared.chunks)
        recognition_seconds += time.process_time() - start_time
        preparation_seconds += prepared.cpu_seconds
        chunk_count += len(prepared.chunks)
        lost, invented = count_errors(expected_words, words)
        lost_count += lost
        invented_count += invented
    times = [f"{preparation_seconds:.2f}", f"{preparation_seconds + recognition_seconds:.0f}"]
    return [str(chunk_count), str(lost_count), str(invented_count), *times]


def main(corpora: Path, work_directory: Path) -> None:
    torch.set_num_threads(1)
    recognizer = Recognizer()
    references = {}
    for seed, noise in enumerate(NOISE_CORPORA):
        recording_path, clean_chunks = create_recording(corpora, noise, seed, work_directory)
        references[recording_path] = recognizer.transcribe_words(clean_chunks)

    methods = {
        "`speechseg trim --pack`": prepare_with_speechseg,
        "Silero VAD, same packing": prepare_with_silero,
        "faster-whisper's VAD filter": prepare_with_faster_whisper,
    }
    minutes = sum(soundfile.info(path).duration for path in references) / 60
    word_count = sum(map(len, references.values()))
    header = ["Method", "Chunks", "Words lost", "Words invented", "Preparation (s)", "Whole job (s)"]
    rows = ([name, *evaluate_method(prepare, references, recognizer)] for name, prepare in methods.items())
    print_table(f"{minutes:.0f} minutes, {word_count} words", header, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
