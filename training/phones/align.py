"""Produces model-labelled phones for English speech: wav2vec 2.0 transcribes each clip, and PocketSphinx aligns it."""

import argparse
import difflib
import json
from pathlib import Path

import numpy as np
import torch
from pocketsphinx import Decoder
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

from corpus import SAMPLE_RATE, Audio, list_audio_files, read_audio

RECOGNIZER_NAME = "facebook/wav2vec2-base-960h"
ALIGNED_SOURCE = "speech-librispeech"
# Recognition is the slowest stage of training, so only the start of a clip is aligned. The teacher labels the rest.
MIN_EXCERPT_SAMPLES = 5 * SAMPLE_RATE
MAX_EXCERPT_SAMPLES = 9 * SAMPLE_RATE
PAUSE_SAMPLES = SAMPLE_RATE // 8
# A phone's name, its first 10 ms frame and its length in frames.
AlignedPhone = tuple[str, int, int]


def cut_excerpt(audio: Audio) -> Audio:
    """Cuts a long clip in the middle of the quietest block between the minimum and the maximum length."""
    if len(audio) <= MAX_EXCERPT_SAMPLES:
        return audio
    blocks = audio[MIN_EXCERPT_SAMPLES:MAX_EXCERPT_SAMPLES].reshape(-1, PAUSE_SAMPLES)
    quietest_index = int(blocks.std(axis=1).argmin())
    return audio[: MIN_EXCERPT_SAMPLES + quietest_index * PAUSE_SAMPLES + PAUSE_SAMPLES // 2]


class Aligner:
    def __init__(self) -> None:
        self.processor = Wav2Vec2Processor.from_pretrained(RECOGNIZER_NAME)
        self.recognizer = Wav2Vec2ForCTC.from_pretrained(RECOGNIZER_NAME)
        self.decoder = Decoder(samprate=SAMPLE_RATE, lm=None, bestpath=False, loglevel="FATAL")
        dictionary_lines = Path(self.decoder.config["dict"]).read_text(encoding="utf-8").splitlines()
        self.words = [line.split()[0] for line in dictionary_lines]

    @torch.no_grad()
    def transcribe(self, audio: Audio) -> list[str]:
        samples = self.processor(audio, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
        token_indices = self.recognizer(samples).logits.argmax(dim=2)
        return str(self.processor.batch_decode(token_indices)[0]).lower().split()

    def find_dictionary_word(self, word: str) -> str:
        """Returns `word` if it has a pronunciation, and otherwise the word with the most similar spelling."""
        if self.decoder.lookup_word(word) is not None:
            return word
        candidates = [candidate for candidate in self.words if candidate[0] == word[0]]
        return difflib.get_close_matches(word, candidates, n=1, cutoff=0)[0]

    def decode_utterance(self, pcm: bytes) -> None:
        self.decoder.start_utt()
        self.decoder.process_raw(pcm, full_utt=True)
        self.decoder.end_utt()

    def align_phones(self, audio: Audio) -> list[AlignedPhone]:
        """Returns an empty list if no words are recognized or no alignment is found."""
        words = [self.find_dictionary_word(word) for word in self.transcribe(audio)]
        pcm = (audio / np.abs(audio).max() * 20_000).astype(np.int16).tobytes()
        try:
            # The first pass selects the pronunciations and the pauses, and the second aligns the phones.
            self.decoder.set_align_text(" ".join(words))
            self.decode_utterance(pcm)
            self.decoder.set_alignment()
            self.decode_utterance(pcm)
        except RuntimeError:
            return []
        return [(phone.name, phone.start, phone.duration) for phone in self.decoder.get_alignment().phones()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("output_path", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    aligner = Aligner()
    paths = list_audio_files(arguments.data_directory / ALIGNED_SOURCE)
    alignments = {}
    for index, path in enumerate(paths, start=1):
        if phones := aligner.align_phones(cut_excerpt(read_audio(path))):
            alignments[str(path.relative_to(arguments.data_directory))] = phones
        if index % 10 == 0 or index == len(paths):
            print(f"clip {index} of {len(paths)}: {len(alignments)} aligned", flush=True)
    arguments.output_path.write_text(json.dumps(alignments))


if __name__ == "__main__":
    main()
