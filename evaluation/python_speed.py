"""Measures the Python package beside Silero VAD and the log-mel libraries, in CPU time on one thread.

Usage: python_speed.py CORPORA_DIRECTORY
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import kaldi_native_fbank as knf
import librosa
import numpy as np
import numpy.typing as npt
import silero_vad
import soundfile
import threadpoolctl
import torch
import torchaudio

import speechseg
from common import print_table

RATE = 16000
ROUND_COUNT = 3
Audio = npt.NDArray[np.float32]
Jobs = dict[str, Callable[[], object]]


def measure_speeds(jobs: Jobs, audio: Audio) -> Iterator[list[str]]:
    """Yields each job's best multiple of real time in interleaved rounds, and its time relative to the first job's."""
    cpu_seconds = dict.fromkeys(jobs, float("inf"))
    for _ in range(ROUND_COUNT):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            cpu_seconds[name] = min(cpu_seconds[name], time.process_time() - start)
    baseline = next(iter(cpu_seconds.values()))
    for name, seconds in cpu_seconds.items():
        yield [name, f"{len(audio) / RATE / seconds:,.0f}", f"{seconds / baseline:.1f}"]


def stream_chunks(iterator: Callable[..., object], chunks: list[object]) -> None:
    for chunk in chunks:
        iterator(chunk)


def compute_kaldi_fbank(samples: list[float]) -> object:
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    extractor = knf.OnlineFbank(options)
    extractor.accept_waveform(RATE, samples)
    extractor.input_finished()
    return np.stack([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])


def list_comparisons(audio: Audio) -> Iterator[tuple[str, Jobs]]:
    tensor = torch.from_numpy(audio)
    model = silero_vad.load_silero_vad(onnx=True)
    sequence_model = silero_vad.load_silero_vad(sequence=True)
    long_array_jobs: Jobs = {
        "speechseg": partial(speechseg.get_speech_timestamps, audio),
        "Silero VAD, ONNX Runtime": partial(silero_vad.get_speech_timestamps, tensor, model),
        "Silero VAD, sequence model": partial(silero_vad.get_speech_timestamps_sequence, audio, sequence_model),
    }
    yield "`get_speech_timestamps`", long_array_jobs

    chunks = audio[: len(audio) // 512 * 512].reshape(-1, 512)
    streaming_jobs: Jobs = {
        "speechseg": partial(stream_chunks, speechseg.VADIterator(), list(chunks)),
        "Silero VAD, ONNX Runtime": partial(
            stream_chunks, silero_vad.VADIterator(model), list(torch.from_numpy(chunks))
        ),
    }
    yield "`VADIterator` on 512 samples", streaming_jobs

    transform = torchaudio.transforms.MelSpectrogram(RATE, n_fft=400, hop_length=160, n_mels=80)
    compute_mel = partial(librosa.feature.melspectrogram, y=audio, sr=RATE, n_fft=400, hop_length=160, n_mels=80)
    log_mel_jobs: Jobs = {
        "speechseg, `whisper`": partial(speechseg.compute_features, audio, convention="whisper"),
        "speechseg, `kaldi`": partial(
            speechseg.compute_features, audio, convention="kaldi", output="filterbank", filters=80
        ),
        "librosa": lambda: librosa.power_to_db(compute_mel()),
        "torchaudio": lambda: transform(tensor).clamp(min=1e-10).log10(),
        "kaldi-native-fbank": partial(compute_kaldi_fbank, (audio * 32768).tolist()),
    }
    yield "80 log-mel bands, 25 ms every 10 ms", log_mel_jobs


def measure_import_milliseconds() -> float:
    script = "import numpy, time; start = time.process_time(); import speechseg; print(time.process_time() - start)"
    return 1000 * min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5))


def main() -> None:
    paths = sorted(Path(sys.argv[1]).glob("meetings/*.flac"))
    audio = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    torch.set_num_threads(1)
    with threadpoolctl.threadpool_limits(1):
        for title, jobs in list_comparisons(audio):
            print_table(title, ["Library", "× real time", "Relative CPU time"], measure_speeds(jobs, audio))
    print(f"\nImporting speechseg after NumPy takes {measure_import_milliseconds():.1f} ms.")


if __name__ == "__main__":
    main()
