import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

REPOSITORY = Path(__file__).parents[3]
RECORDINGS = Path("/usr/share/pocketsphinx/test/data")
# For reference_cepstra.py.
sys.path.insert(0, str(REPOSITORY / "tests"))


@pytest.fixture(scope="session")
def talk():
    """Five sentences at 16 kHz, each after a pause of 1.5 s, as int16."""
    rng = np.random.default_rng(1)
    parts = []
    for path in sorted(RECORDINGS.glob("librivox/*.wav")):
        parts += [rng.integers(-40, 40, 24000, np.int16), soundfile.read(path, dtype="int16")[0]]
    assert len(parts) == 10, "make test installs pocketsphinx-testdata"
    return np.concatenate(parts)


@pytest.fixture(scope="session")
def talk_float(talk):
    return talk.astype(np.float32) / 32768


@pytest.fixture(scope="session")
def run_command():
    """Runs the command that SPEECHSEG names, or else the debug build, and returns its output."""
    program = os.environ.get("SPEECHSEG", REPOSITORY / "target/debug/speechseg")

    def run(*arguments):
        return subprocess.run(
            [program, *map(str, arguments)], check=True, stdout=subprocess.PIPE, timeout=300
        ).stdout.decode()

    return run
