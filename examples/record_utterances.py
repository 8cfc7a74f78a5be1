"""Writes each utterance to its own WAV file: record_utterances.py DIRECTORY [FILE]

Without FILE, it records from the default microphone until Ctrl-C.
"""

import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

MESSAGE_TYPES = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR


def print_files_until_eos(bus: Gst.Bus) -> None:
    while True:
        # The timeout lets Python handle Ctrl-C.
        message = bus.timed_pop_filtered(Gst.SECOND // 10, MESSAGE_TYPES)
        if message is None:
            continue
        if message.type == Gst.MessageType.EOS:
            return
        if message.type == Gst.MessageType.ERROR:
            sys.exit(message.parse_error()[0].message)
        if message.has_name("file-written"):
            print(message.get_structure().get_string("location"), flush=True)


def main() -> None:
    Gst.init(None)
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True, exist_ok=True)
    has_input_file = len(sys.argv) > 2
    source = "filesrc name=file ! decodebin" if has_input_file else "autoaudiosrc"
    pipeline = Gst.parse_launch(
        f"{source} ! audioconvert ! vadfilter mode=drop fade-duration=10000000 ! speechsegsink name=sink"
    )
    if has_input_file:
        pipeline.get_by_name("file").set_property("location", sys.argv[2])
    pipeline.get_by_name("sink").set_property("location", str(output_directory / "utterance-%04d.wav"))

    pipeline.set_state(Gst.State.PLAYING)
    try:
        print_files_until_eos(pipeline.get_bus())
    except KeyboardInterrupt:
        # EOS completes the current utterance.
        pipeline.send_event(Gst.Event.new_eos())
        print_files_until_eos(pipeline.get_bus())
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main()
