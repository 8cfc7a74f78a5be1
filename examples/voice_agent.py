"""A voice agent's audio loop: voice_agent.py talk.wav

The recording stands in for a caller, and is sent in real time as Opus over RTP on the loopback interface. The agent
stops its prompt when the caller starts to speak, and passes each complete utterance to a callback.
"""

import sys
from collections.abc import Callable

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

SAMPLE_RATE = 16000
BYTES_PER_SECOND = 2 * SAMPLE_RATE
RECEIVER = f"""
    udpsrc name=socket address=127.0.0.1 port=0
        caps=application/x-rtp,media=audio,encoding-name=OPUS,clock-rate=48000,payload=96
    ! rtpjitterbuffer latency=100 do-lost=true ! rtpopusdepay ! opusdec plc=true
    ! audio/x-raw,format=S16LE,rate={SAMPLE_RATE},channels=1
    ! vadfilter mode=segment min-speech-duration=20000000
    ! appsink name=utterances emit-signals=true sync=false async=false
"""
CALLER = """
    filesrc name=file ! decodebin ! audioconvert ! audioresample ! opusenc ! rtpopuspay
    ! udpsink name=socket host=127.0.0.1
"""
# A real agent plays synthesized speech to the caller here.
PROMPT = "audiotestsrc is-live=true ! fakesink"


class VoiceAgent:
    """Receives a call. `on_utterance` gets the start time in seconds and 16-bit samples, in the main loop."""

    def __init__(self, on_utterance: Callable[[float, bytes], None]) -> None:
        self.on_utterance = on_utterance
        self.is_prompt_playing = False
        self.prompt = Gst.parse_launch(PROMPT)
        self.receiver = Gst.parse_launch(RECEIVER)
        self.receiver.get_by_name("utterances").connect("new-sample", self.handle_sample)
        bus = self.receiver.get_bus()
        bus.add_signal_watch()
        bus.connect("message::element", self.handle_element_message)

    def start(self) -> int:
        """Starts the prompt and the receiver, and returns the receiver's UDP port."""
        self.play_prompt()
        self.receiver.set_state(Gst.State.PLAYING)
        return int(self.receiver.get_by_name("socket").get_property("port"))

    def stop(self) -> None:
        self.prompt.set_state(Gst.State.NULL)
        self.receiver.set_state(Gst.State.NULL)

    def play_prompt(self) -> None:
        self.is_prompt_playing = True
        self.prompt.set_state(Gst.State.PLAYING)

    def handle_element_message(self, _bus: Gst.Bus, message: Gst.Message) -> None:
        if message.has_name("speech-start") and self.is_prompt_playing:
            self.is_prompt_playing = False
            self.prompt.set_state(Gst.State.NULL)
            print("barge-in: the prompt is stopped", flush=True)

    def handle_sample(self, sink: Gst.Element) -> Gst.FlowReturn:
        """Runs in the streaming thread, so it only hands the utterance to the main loop."""
        buffer = sink.emit("pull-sample").get_buffer()
        samples = buffer.extract_dup(0, buffer.get_size())
        GLib.idle_add(self.reply, buffer.pts / Gst.SECOND, samples, priority=GLib.PRIORITY_DEFAULT)
        return Gst.FlowReturn.OK

    def reply(self, start_seconds: float, samples: bytes) -> None:
        self.on_utterance(start_seconds, samples)
        self.play_prompt()


def print_utterance(start_seconds: float, samples: bytes) -> None:
    print(f"utterance at {start_seconds:.2f} s, {len(samples) / BYTES_PER_SECOND:.2f} s long", flush=True)


def main() -> None:
    Gst.init(None)
    loop = GLib.MainLoop()
    errors: list[str] = []

    def handle_error(_bus: Gst.Bus, message: Gst.Message) -> None:
        errors.append(message.parse_error()[0].message)
        loop.quit()

    agent = VoiceAgent(print_utterance)
    agent.receiver.get_bus().connect("message::error", handle_error)
    caller = Gst.parse_launch(CALLER)
    caller.get_by_name("file").set_property("location", sys.argv[1])
    caller.get_by_name("socket").set_property("port", agent.start())
    caller_bus = caller.get_bus()
    caller_bus.add_signal_watch()
    caller_bus.connect("message::error", handle_error)
    # If the caller stops in the middle of an utterance, vadfilter ends it after a timeout.
    caller_bus.connect("message::eos", lambda *_: GLib.timeout_add_seconds(2, loop.quit))
    caller.set_state(Gst.State.PLAYING)
    loop.run()
    caller.set_state(Gst.State.NULL)
    agent.stop()
    sys.exit(errors[0] if errors else 0)


if __name__ == "__main__":
    main()
