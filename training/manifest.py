"""Reads the data manifest, `data.toml`. Run as a script, it checks a data directory against the manifest."""

import argparse
import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path

import soundfile

from corpus import SAMPLE_RATE, list_audio_files

MANIFEST_PATH = Path(__file__).with_name("data.toml")
KINDS = ("speech", "noise", "music", "rir")
SPLITS = ("train", "validation")


class ManifestError(Exception):
    """The manifest is malformed, or the data differs from it."""


@dataclass(frozen=True)
class Source:
    """One directory of audio. `data.toml` documents the fields."""

    directory: Path
    license: str
    file_count: int
    sha256: str
    split: str = "train"
    weight: float = 1.0
    isolated_words: bool = False

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def kind(self) -> str:
        return self.name.partition("-")[0]

    def list_files(self) -> list[Path]:
        return list_audio_files(self.directory)


def load_sources(data_directory: Path, manifest_path: Path = MANIFEST_PATH) -> list[Source]:
    """Returns the manifest's sources, sorted by name."""
    sources = []
    for name, fields in sorted(tomllib.loads(manifest_path.read_text(encoding="utf-8")).items()):
        try:
            source = Source(data_directory / name, **fields)
        except TypeError as error:
            raise ManifestError(f"{manifest_path}: [{name}] has a missing or unknown field: {error}") from error
        if source.kind not in KINDS:
            raise ManifestError(f"{manifest_path}: [{name}] starts with {source.kind!r}; expected one of {KINDS}")
        if source.split not in SPLITS:
            raise ManifestError(f"{manifest_path}: [{name}] has split {source.split!r}; expected one of {SPLITS}")
        sources.append(source)
    return sources


def list_files_of_kind(sources: list[Source], kind: str) -> list[Path]:
    return [path for source in sources if source.kind == kind for path in source.list_files()]


def compute_digest(paths: list[Path]) -> str:
    """Returns the SHA-256 digest of the lines that `sha256sum` prints for the files, run in their directory."""
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in paths]
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def find_source_error(source: Source) -> str | None:
    """Describes the first difference between a source's directory and its manifest entry."""
    paths = source.list_files()
    if len(paths) != source.file_count:
        return f"{source.directory} has {len(paths)} audio files; expected {source.file_count}"
    for path in paths:
        try:
            info = soundfile.info(path)
        except soundfile.LibsndfileError as error:
            return f"{path} cannot be decoded: {error.error_string}"
        if (info.channels, info.samplerate) != (1, SAMPLE_RATE):
            return f"{path} has {info.channels} channels at {info.samplerate} Hz; expected 1 at {SAMPLE_RATE} Hz"
    digest = compute_digest(paths)
    if digest != source.sha256:
        return f"{source.directory} has sha256 {digest}; expected {source.sha256}"
    return None


def validate_sources(sources: list[Source]) -> None:
    """Raises a `ManifestError` that lists every source whose files differ from the manifest."""
    errors = [error for source in sources if (error := find_source_error(source))]
    if errors:
        raise ManifestError("\n".join(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    arguments = parser.parse_args()
    try:
        sources = load_sources(arguments.data_directory)
        validate_sources(sources)
    except ManifestError as error:
        raise SystemExit(str(error)) from error
    print(f"validated {sum(source.file_count for source in sources)} files of {len(sources)} sources")


if __name__ == "__main__":
    main()
