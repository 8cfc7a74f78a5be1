import re
import subprocess
import sys

import soundfile
from conftest import REPOSITORY

import speechseg


def test_manual_examples_run(talk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.wav", talk, 16000)
    blocks = re.findall(r"(?s)```py\n(.*?)```", (REPOSITORY / "docs/python.md").read_text())
    assert len(blocks) >= 4
    namespace = {}
    for block in blocks:
        exec(block, namespace)


def test_streaming_example_prints_the_segments(talk):
    output = subprocess.check_output([sys.executable, REPOSITORY / "examples/python_stream.py"], input=talk.tobytes())
    segments = speechseg.get_speech_timestamps(talk)
    expected = [f"{edge}\t{segment[edge] / 16000:.3f}" for segment in segments for edge in ["start", "end"]]
    assert output.decode().splitlines() == expected
