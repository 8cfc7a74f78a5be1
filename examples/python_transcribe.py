"""Transcribes the speech of a recording with Whisper on packed chunks, and prints each word with its original times.

Requires `pip install soundfile torch transformers`, and this package. The recording is a 16 kHz file.
"""

import argparse

import soundfile
import transformers

import speechseg

SAMPLING_RATE = 16000
# The maximum that Whisper accepts at once.
CHUNK_SECONDS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--model", default="openai/whisper-tiny")
    arguments = parser.parse_args()
    audio, rate = soundfile.read(arguments.recording, dtype="float32", always_2d=True)
    if rate != SAMPLING_RATE:
        parser.error(f"{arguments.recording} has the rate {rate} Hz; expected {SAMPLING_RATE}")
    mono = audio.mean(axis=1)

    recognize: transformers.Pipeline = transformers.pipeline("automatic-speech-recognition", arguments.model)
    segments = speechseg.get_speech_timestamps(mono, max_speech_duration_s=CHUNK_SECONDS)
    for chunk in speechseg.pack_segments(segments, SAMPLING_RATE, CHUNK_SECONDS):
        for word in recognize(chunk.extract(mono), return_timestamps="word")["chunks"]:
            start, end = word["timestamp"]
            original_start = chunk.to_original_time(start)
            original_end = chunk.to_original_time(chunk.duration if end is None else end, is_end=True)
            print(f"{original_start:.2f}\t{max(original_start, original_end):.2f}\t{word['text'].strip()}")


if __name__ == "__main__":
    main()
