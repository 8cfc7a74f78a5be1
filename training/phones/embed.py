"""Computes the teacher's input for the training speech: hidden states of the encoder of Whisper tiny."""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import WhisperFeatureExtractor, WhisperModel

from corpus import SAMPLE_RATE, Audio, read_audio
from manifest import load_sources
from phones.align import ALIGNED_SOURCE

MODEL_NAME = "openai/whisper-tiny"
# The third of the four layers.
LAYER_COUNT = 3
# The encoder's positional embeddings cover 30 s.
MAX_CLIP_SAMPLES = 30 * SAMPLE_RATE
# The sources that the teacher labels, with the maximum number of files from each.
FILE_COUNTS = {
    ALIGNED_SOURCE: 400,
    "speech-arabic-commands": 120,
    "speech-commonvoice": 200,
    "speech-commonvoice-languages": 200,
    "speech-commonvoice-spontaneous": 50,
    "speech-coswara": 30,
    "speech-emodb": 150,
    "speech-festvox-ru": 15,
    "speech-fleurs": 30,
    "speech-picovoice": 50,
    "speech-sdap": 150,
    "speech-speechcommands": 300,
}


class Encoder:
    """Runs on the clip's own duration. `WhisperModel.encoder` would pad each clip to 30 s."""

    def __init__(self) -> None:
        self.extractor = WhisperFeatureExtractor.from_pretrained(MODEL_NAME)
        self.encoder = WhisperModel.from_pretrained(MODEL_NAME).encoder

    @torch.no_grad()
    def compute_embedding(self, audio: Audio) -> NDArray[np.float16]:
        """Returns one row per 20 ms. Row `i` is centered on sample `320 * i`."""
        scaled = 0.5 * audio / np.abs(audio).max()
        log_mel = self.extractor(scaled, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="pt")
        hidden = torch.nn.functional.gelu(self.encoder.conv1(log_mel.input_features))
        hidden = torch.nn.functional.gelu(self.encoder.conv2(hidden)).transpose(1, 2)
        hidden = hidden + self.encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in self.encoder.layers[:LAYER_COUNT]:
            hidden = layer(hidden, attention_mask=None)
        return np.asarray(hidden[0].numpy(), np.float16)


def list_clips(data_directory: Path) -> list[Path]:
    paths: list[Path] = []
    for source in load_sources(data_directory):
        files = source.list_files()
        file_count = min(len(files), FILE_COUNTS.get(source.name, 0))
        paths.extend(files[index * len(files) // file_count] for index in range(file_count))
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("output_path", type=Path, help="an .npz file with one array per clip")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    encoder = Encoder()
    embeddings = {
        str(path.relative_to(arguments.data_directory)): encoder.compute_embedding(read_audio(path)[:MAX_CLIP_SAMPLES])
        for path in list_clips(arguments.data_directory)
    }
    np.savez(arguments.output_path, allow_pickle=False, **embeddings)
    print(f"embedded {len(embeddings)} clips")


if __name__ == "__main__":
    main()
