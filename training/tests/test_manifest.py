import numpy as np
import pytest
import soundfile

from manifest import MANIFEST_PATH, ManifestError, compute_digest, load_sources, validate_sources


@pytest.fixture
def audio_path(tmp_path):
    path = tmp_path / "speech-test/a.wav"
    path.parent.mkdir()
    soundfile.write(path, np.zeros(100), 16_000)
    entry = f'[speech-test]\nlicense = "CC0"\nfile_count = 1\nsha256 = "{compute_digest([path])}"\n'
    (tmp_path / "data.toml").write_text(entry)
    return path


def validate_directory(directory):
    validate_sources(load_sources(directory, directory / "data.toml"))


@pytest.mark.parametrize(
    ("modify_file", "expected_message"),
    [
        (lambda path: path.unlink(), "has 0 audio files; expected 1"),
        (lambda path: path.write_text("text"), "a.wav cannot be decoded"),
        (lambda path: soundfile.write(path, np.zeros(100), 8000), "a.wav has 1 channels at 8000 Hz"),
        (lambda path: soundfile.write(path, np.zeros(101), 16_000), "speech-test has sha256"),
    ],
)
def test_changed_data_is_rejected(tmp_path, audio_path, modify_file, expected_message):
    validate_directory(tmp_path)
    modify_file(audio_path)
    with pytest.raises(ManifestError, match=expected_message):
        validate_directory(tmp_path)


@pytest.mark.parametrize(
    ("line", "expected_message"), [('split = "test"', "has split 'test'"), ("wieght = 2", "wieght")]
)
def test_invalid_field_is_rejected(tmp_path, audio_path, line, expected_message):
    with (tmp_path / "data.toml").open("a") as manifest:
        manifest.write(line)
    with pytest.raises(ManifestError, match=expected_message):
        validate_directory(tmp_path)


def test_every_source_is_credited(tmp_path):
    credits_text = MANIFEST_PATH.with_name("CREDITS.md").read_text(encoding="utf-8")
    assert [source.name for source in load_sources(tmp_path) if f"`{source.name}`" not in credits_text] == []
