"""Prints who speaks when in a call with one party on each channel: call_report.py call.wav"""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

MESSAGE_TYPES = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR


def get_seconds(fields: Gst.Structure, name: str) -> float:
    return float(fields.get_value(name) / Gst.SECOND)


def print_turn(speech_end: Gst.Structure) -> None:
    end = get_seconds(speech_end, "timestamp")
    start = end - get_seconds(speech_end, "duration")
    print(f"channel {speech_end.get_value('channel')}: {start:.2f} to {end:.2f} s")


def print_summary(summary: Gst.Structure) -> None:
    for channel in range(summary.get_value("channels")):
        print(f"talk time of channel {channel}: {get_seconds(summary, f'channel{channel}-talk-time'):.2f} s")
    print(f"overlap: {get_seconds(summary, 'overlap'):.2f} s")
    print(f"silence: {get_seconds(summary, 'duration') - get_seconds(summary, 'speech-duration'):.2f} s")


def main() -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch("filesrc name=file ! decodebin ! audioconvert ! vadfilter per-channel=true ! fakesink")
    pipeline.get_by_name("file").set_property("location", sys.argv[1])
    bus = pipeline.get_bus()
    pipeline.set_state(Gst.State.PLAYING)
    while (message := bus.timed_pop_filtered(Gst.CLOCK_TIME_NONE, MESSAGE_TYPES)).type == Gst.MessageType.ELEMENT:
        if message.has_name("speech-end"):
            print_turn(message.get_structure())
        elif message.has_name("speech-summary"):
            print_summary(message.get_structure())
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    main()
