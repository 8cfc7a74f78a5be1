"""Prints the speech in a recording, and collects its cepstra as a NumPy array: embed.py talk.wav"""

import sys

import gi
import numpy as np

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
pipeline = Gst.parse_launch(
    "filesrc name=source ! decodebin ! audioconvert ! vadfilter ! hfccextract ! appsink name=sink sync=false"
)
pipeline.get_by_name("source").set_property("location", sys.argv[1])
sink = pipeline.get_by_name("sink")
bus = pipeline.get_bus()
blocks = []

pipeline.set_state(Gst.State.PLAYING)
while True:
    is_eos = sink.get_property("eos")
    # A meta describes the buffer that it is on.
    if sample := sink.emit("try-pull-sample", Gst.SECOND // 10):
        fields = sample.get_buffer().get_custom_meta("CepstraMeta").get_structure()
        values = np.frombuffer(fields.get_value("data").get_data() or b"", "<f4")
        blocks.append(values.reshape(-1, fields.get_value("columns")))
    # Each message is posted as soon as its result is known.
    while message := bus.pop_filtered(Gst.MessageType.ELEMENT | Gst.MessageType.ERROR):
        if message.type == Gst.MessageType.ERROR:
            pipeline.set_state(Gst.State.NULL)
            sys.exit(message.parse_error()[0].message)
        if message.has_name("speech-start") or message.has_name("speech-end"):
            fields = message.get_structure()
            print(f"{fields.get_name()} at {fields.get_value('timestamp') / Gst.SECOND:.3f} s")
    if is_eos:
        break
pipeline.set_state(Gst.State.NULL)
print("cepstra:", np.concatenate(blocks).shape)
