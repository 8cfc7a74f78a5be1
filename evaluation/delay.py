"""Measures how long after speech starts or ends a live `vadfilter` posts its message, and each element's latency.

Labeled sentences are separated by pauses, mixed with white noise at 30 dB SNR, and pushed in buffers of 10 ms. A delay
is the duration of the audio that was pushed between the labeled time and the message. Needs PyGObject.
"""

import argparse
import statistics
import wave
from collections.abc import Iterator
from pathlib import Path

import gi

from common import list_methods, print_table, run_speechseg

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

SETTINGS = {"Defaults": "", "Barge-in": "min-speech-duration=20000000"}
LIVE_SOURCE = "audiotestsrc is-live=true num-buffers=1 samplesperbuffer=160 ! audio/x-raw,rate=16000,channels=1"


def collect_messages(path: Path, properties: str) -> Iterator[tuple[str, float]]:
    """Yields each message's name, and the seconds of audio that were pushed before it was posted."""
    with wave.open(str(path)) as reader:
        pipeline = Gst.parse_launch(f"vadfilter name=vad {properties} ! fakesink async=false")
        pad = pipeline.get_by_name("vad").get_static_pad("sink")
        rate = reader.getframerate()
        pipeline.set_state(Gst.State.PLAYING)
        segment = Gst.Segment()
        segment.init(Gst.Format.TIME)
        caps = Gst.Caps.from_string(f"audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate={rate}")
        for event in (Gst.Event.new_stream_start("test"), Gst.Event.new_caps(caps), Gst.Event.new_segment(segment)):
            pad.send_event(event)
        while frames := reader.readframes(rate // 100):
            pad.chain(Gst.Buffer.new_wrapped(frames))
            while message := pipeline.get_bus().pop_filtered(Gst.MessageType.ELEMENT):
                yield message.get_structure().get_name(), reader.tell() / rate
        pipeline.set_state(Gst.State.NULL)


def measure_message_delays(directory: Path) -> Iterator[list[str]]:
    for settings_name, properties in SETTINGS.items():
        delays_ms: dict[str, list[float]] = {"speech-start": [], "speech-end": []}
        for path in sorted(directory.glob("*.wav")):
            spans = [line.split() for line in path.with_suffix(".txt").read_text().splitlines()]
            messages = list(collect_messages(path, properties))
            # The first start and the last end of each sentence, unless the file ends before the pause does.
            for name, labeled_time, index in (("speech-start", spans[0][0], 0), ("speech-end", spans[-1][1], -1)):
                if messages and messages[index][0] == name:
                    delays_ms[name].append(1000 * (messages[index][1] - float(labeled_time)))
        for name, values in delays_ms.items():
            deciles = statistics.quantiles(values, n=10)
            yield [settings_name, f"`{name}`", f"{deciles[4]:.0f}", f"{deciles[8]:.0f}"]


def query_latency(pad: Gst.Pad) -> int:
    """Returns the minimum latency up to a source pad, in nanoseconds."""
    query = Gst.Query.new_latency()
    pad.query(query)
    return int(query.parse_latency()[1])


def measure_latencies() -> Iterator[list[str]]:
    descriptions = [f"vadfilter method={method}" for method in list_methods("vad")]
    descriptions += [f"vadfilter {SETTINGS['Barge-in']}"]
    descriptions += [f"phonesegmenter method={method}" for method in list_methods("phones")]
    descriptions += ["hfccextract", "hfccextract deltas=2"]
    for description in descriptions:
        pipeline = Gst.parse_launch(f"{LIVE_SOURCE} ! {description} name=analyzer ! fakesink")
        pipeline.set_state(Gst.State.PLAYING)
        pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR)
        analyzer = pipeline.get_by_name("analyzer")
        upstream_latency = query_latency(analyzer.get_static_pad("sink").get_peer())
        added_latency = query_latency(analyzer.get_static_pad("src")) - upstream_latency
        pipeline.set_state(Gst.State.NULL)
        yield [f"`{description}`", f"{added_latency / Gst.MSECOND:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="sentences with .phn files")
    parser.add_argument("work_directory", type=Path)
    arguments = parser.parse_args()
    mix_directory = arguments.work_directory / "mixes"
    options = ["--sentences", "1", "--files", "200", "--non-speech", "0.7", "--snr", "30", "--force"]
    run_speechseg("mix", arguments.corpus, "--out-dir", mix_directory, *options)
    Gst.init(None)
    print_table(
        "Delay (ms)", ["Settings", "Message", "Median", "90th percentile"], measure_message_delays(mix_directory)
    )
    print_table("Latency (ms)", ["Element", "Latency"], measure_latencies())


if __name__ == "__main__":
    main()
