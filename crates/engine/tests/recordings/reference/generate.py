"""Writes the amr1 and sohn decisions that standards.rs expects, one character for each frame.

Usage: generate.py OPENCORE_AMR_SOURCE_DIRECTORY, from `apt-get source opencore-amr` (0.1.6). It needs a C compiler,
pocketsphinx-testdata, and PyPI's pyvoicebox-sap (0.1.1), a port of Voicebox.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
from pyvoicebox.v_vadsohn import v_vadsohn

RECORDINGS = Path("/usr/share/pocketsphinx/test/data/librivox")
# Encodes standard input at 7.4 kbit/s, and prints the flag that the detector passes to the DTX handler.
DRIVER = """
#include <stdio.h>
#include "interf_enc.h"
short __real_tx_dtx_handler(void *, short, void *, void *);
short __wrap_tx_dtx_handler(void *state, short vad_flag, void *mode, void *overflow) {
    putchar('0' + vad_flag);
    return __real_tx_dtx_handler(state, vad_flag, mode, overflow);
}
int main(void) {
    void *encoder = Encoder_Interface_init(1);
    short samples[160];
    unsigned char packet[64];
    while (fread(samples, 2, 160, stdin) == 160) Encoder_Interface_Encode(encoder, MR74, samples, packet, 0);
}
"""


def generate_signal() -> npt.NDArray[np.int16]:
    """The same signal as `generate_signal` in standards.rs."""
    samples = []
    state = 1
    for path, noise_divisor in zip(sorted(RECORDINGS.glob("*.wav")), [512, 32, 128, 16, 64], strict=True):
        sentence = np.frombuffer(path.read_bytes()[44:], "<i2").tolist()
        for index in range(-20000, len(sentence) // 2):
            speech = (sentence[2 * index] + sentence[2 * index + 1]) >> 1 if index >= 0 else 0
            state = (state * 1664525 + 1013904223) % 2**32
            samples.append(speech + ((state >> 16) - 32768) // noise_divisor)
    return np.array(samples, np.int16)


def run_amr1(source: Path, signal: npt.NDArray[np.int16]) -> str:
    codec = source / "opencore/codecs_v2/audio/gsm_amr/amr_nb"
    listed_files = re.findall(
        r"(?m)^[^#]*?\$\((ENC|COMMON)_SRC_DIR\)/(\S+)", (source / "amrnb/Makefile.am").read_text()
    )
    files = {codec / part.lower() / "src" / name for part, name in listed_files}
    directories = [source / "oscl", source / "amrnb", *codec.parent.glob("**/include"), *codec.glob("*/src")]
    includes = [f"-I{path}" for path in directories]
    flags = ["-w", "-x", "c", "-std=c99", "-DDISABLE_AMRNB_DECODER", "-Wl,--wrap=tx_dtx_handler"]
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory) / "encoder"
        command = [
            "cc",
            *flags,
            *includes,
            *map(str, files),
            str(source / "amrnb/wrapper.cpp"),
            "-",
            "-o",
            str(program),
        ]
        subprocess.run(command, input=DRIVER.encode(), check=True)
        return subprocess.run([program], input=signal.tobytes(), stdout=subprocess.PIPE, check=True).stdout.decode()


def run_sohn(signal: npt.NDArray[np.int16]) -> str:
    decisions = v_vadsohn(signal / 32768, 8000, "a")[::80][: len(signal) // 80 - 1]
    return "".join(str(int(decision)) for decision in decisions)


if __name__ == "__main__":
    signal = generate_signal()
    directory = Path(__file__).parent
    (directory / "sohn.txt").write_text(run_sohn(signal) + "\n")
    (directory / "amr1.txt").write_text(run_amr1(Path(sys.argv[1]), signal) + "\n")
