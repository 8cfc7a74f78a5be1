"""Transformed copies of the corpora, made with sox and Praat."""

import shutil
import subprocess
from pathlib import Path

import soundfile

from vad_metrics import read_rows

PADDING_SECONDS = 1
# Each condition's sox output options and effects.
RECORDING_CONDITIONS = {
    "35 dB quieter, in 16 bits": ("-b 16", "gain -35"),
    "8 kHz μ-law": ("-r 8000 -e mu-law", ""),
    "Clipped by 20 dB": ("", "norm 0 gain 20"),
    "Stereo, one channel inverted": ("", "remix 1 1i"),
}
# Each voice's median pitch in Hz (0 keeps the pitch), and its sox effects.
VOICE_CONDITIONS = {
    "Unchanged": (0, ""),
    "Band-pass, 500 to 3400 Hz": (0, "sinc 500-3400"),
    "Band-pass, 400 to 2700 Hz": (0, "sinc 400-2700"),
    "Low-pass, 500 Hz": (0, "sinc -500"),
    "High-pass, 1500 Hz": (0, "sinc 1500"),
    "Falsetto at 520 Hz": (520, "lowpass 600 sinc 350 norm -6"),
}
VOWEL_STRETCH_FACTOR = 27
# Praat resynthesizes unvoiced parts with random periods.
PRAAT_SEED_COMMAND = "random_initializeWithSeedUnsafelyButPredictably (1)"


def run_sox(input_path: Path, output_path: Path, effects: str, output_options: str = "") -> None:
    """Runs sox without dither or warnings."""
    subprocess.run(["sox", "-D", "-V1", input_path, *output_options.split(), output_path, *effects.split()], check=True)


def run_praat(input_path: Path, output_path: Path, commands: list[str]) -> None:
    script_path = output_path.with_suffix(".praat")
    form = ["form Paths", "sentence Input", "sentence Output", "endform", "Read from file: input$"]
    script_path.write_text(
        "\n".join([*form, PRAAT_SEED_COMMAND, *commands, "Scale peak: 0.5", "Save as WAV file: output$"])
    )
    subprocess.run(["praat", "--run", script_path, input_path.resolve(), output_path.resolve()], check=True)
    script_path.unlink()


def write_padded_recording(input_path: Path, output_path: Path, effects: str, speech_span: tuple[float, float]) -> None:
    """Writes the recording between two pauses, with a reference file for its one span of speech."""
    run_sox(input_path, output_path, f"norm -6 pad {PADDING_SECONDS} {PADDING_SECONDS} {effects}")
    start, end = speech_span
    output_path.with_suffix(".txt").write_text(f"{start + PADDING_SECONDS}\t{end + PADDING_SECONDS}\n")


def create_degraded_corpus(paths: list[Path], output_directory: Path, condition: str) -> None:
    output_options, effects = RECORDING_CONDITIONS[condition]
    for path in paths:
        run_sox(path, output_directory / f"{path.stem}.wav", effects, output_options)
        shutil.copy(path.with_suffix(".txt"), output_directory)


def create_voice_corpus(timit_paths: list[Path], output_directory: Path, condition: str) -> None:
    pitch_hz, effects = VOICE_CONDITIONS[condition]
    temporary_path = output_directory / "pitch.tmp.wav"
    for path in timit_paths:
        # The first and the last phone are silence.
        phone_spans = read_rows(path.with_suffix(".phn"), 2) / soundfile.info(path).samplerate
        if pitch_hz:
            run_praat(path, temporary_path, [f"Change gender: 75, 500, 1, {pitch_hz}, 0.5, 1"])
        speech_span = (phone_spans[0, 1], phone_spans[-1, 0])
        input_path = temporary_path if pitch_hz else path
        write_padded_recording(input_path, output_directory / f"{path.stem}.wav", effects, speech_span)
    temporary_path.unlink(missing_ok=True)


def create_vowel_corpus(timit_paths: list[Path], output_directory: Path) -> None:
    """Lengthens the middle of each sentence's longest open vowel."""
    temporary_path = output_directory / "vowel.tmp.wav"
    for path in timit_paths:
        rate = soundfile.info(path).samplerate
        phones = [line.split() for line in path.with_suffix(".phn").read_text().splitlines()]
        vowels = [(int(start) + 200, int(end) - 200) for start, end, name in phones if name in ("aa", "ao", "ae")]
        start, end = max(vowels, key=lambda span: span[1] - span[0], default=(0, 0))
        # Praat's pitch analysis needs three periods.
        if (end - start) / rate < 0.06:
            continue
        extraction = f'Extract part: {start / rate}, {end / rate}, "rectangular", 1, "no"'
        run_praat(path, temporary_path, [extraction, *["Lengthen (overlap-add): 75, 500, 3"] * 3])
        speech_span = (0, VOWEL_STRETCH_FACTOR * (end - start) / rate)
        write_padded_recording(temporary_path, output_directory / f"{path.stem}.wav", "", speech_span)
    temporary_path.unlink(missing_ok=True)
