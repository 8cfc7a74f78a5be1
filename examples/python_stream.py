"""Prints the start and the end of each utterance in a live stream of 16-bit mono samples.

For example: arecord -q -t raw -f S16_LE -r 16000 | python examples/python_stream.py
"""

import sys
from collections.abc import Iterator

import numpy as np

import speechseg

SAMPLING_RATE = 16000
# 20 ms. The events do not depend on this size.
CHUNK_BYTES = 640


def read_events() -> Iterator[speechseg.Event]:
    detector = speechseg.VoiceActivityDetector(SAMPLING_RATE)
    while data := sys.stdin.buffer.read(CHUNK_BYTES):
        yield from detector.process(np.frombuffer(data, np.int16))
    yield from detector.finish()


if __name__ == "__main__":
    for event in read_events():
        print(f"{event.type}\t{event.sample / SAMPLING_RATE:.3f}", flush=True)
