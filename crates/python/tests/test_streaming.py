import numpy as np
import pytest

import speechseg
from speechseg import VoiceActivityDetector


def list_edges(segments):
    return [(edge, segment[edge]) for segment in segments for edge in ["start", "end"]]


def stream(detector, chunks):
    events = []
    probabilities = []
    for chunk in [*chunks, None]:
        events += detector.finish() if chunk is None else detector.process(chunk)
        assert len(detector.frame_starts) == len(detector.probabilities)
        probabilities += detector.probabilities.tolist()
    return events, probabilities


@pytest.mark.parametrize("rate", [16000, 22050])
def test_chunk_lengths_and_dtypes_change_nothing(talk, rate):
    stereo = np.stack([talk, talk // 2], axis=1)
    cuts = np.cumsum(np.random.default_rng(1).choice([0, 1, 2, 3, 160, 5000], 500))
    chunks = [chunk if index % 2 else chunk / 32768 for index, chunk in enumerate(np.split(stereo, cuts))]
    chunks = [part for chunk in chunks for part in (np.split(chunk, 2) if len(chunk) == 2 else [chunk])]
    detector = VoiceActivityDetector(rate, channels=2)
    events, probabilities = stream(detector, chunks)
    assert (events, probabilities) == stream(detector, [stereo])
    assert [event[:2] for event in events] == list_edges(speechseg.get_speech_timestamps(stereo, sampling_rate=rate))
    assert min(probabilities) < 0.1
    assert max(probabilities) > 0.9


def test_reset_discards_the_stream(talk):
    detector = VoiceActivityDetector()
    expected = stream(detector, [talk])
    detector.process(talk[:50000])
    detector.reset()
    assert stream(detector, [talk]) == expected


def test_changed_channel_count_is_rejected():
    detector = VoiceActivityDetector()
    detector.process(np.zeros((100, 2)))
    with pytest.raises(ValueError, match="chunk has 1 channels; expected 2"):
        detector.process(np.zeros(100))


def test_crosstalk_is_not_speech(talk_float):
    call = np.stack([0.05 * np.roll(talk_float, 480), talk_float])
    events, probabilities = stream(VoiceActivityDetector(per_channel=True), np.array_split(call, 100, axis=1))
    expected = speechseg.get_speech_timestamps(talk_float)
    assert events == [(*edge, 1) for edge in list_edges(expected)]
    assert np.shape(probabilities)[1] == 2
    assert speechseg.get_speech_timestamps(call, per_channel=True) == [
        {**segment, "channel": 1} for segment in expected
    ]


def test_iterator_reports_each_edge_once(talk):
    audio = np.pad(talk, (0, 32000))
    iterator = speechseg.VADIterator(speechseg.load_silero_vad())
    for _ in range(2):
        results = [iterator(audio[start : start + 512]) for start in range(0, len(audio), 512)]
        assert [result for result in results if result] == [
            dict([edge]) for edge in list_edges(speechseg.get_speech_timestamps(audio))
        ]
        iterator.reset_states()


def test_model_returns_the_latest_probability(talk):
    model = speechseg.load_silero_vad()
    probabilities = [model(talk[start : start + 512], 16000).item() for start in range(0, 64000, 512)]
    assert max(probabilities[:40]) < 0.5
    assert np.median(probabilities[70:]) > 0.8
