//! Live sources, and RTP with lost packets.

use crate::audio::{load_two_sentences, to_sample_count};
use crate::fixture::get_element;
use crate::harness::{self, CapturedOutput, TestHarness, compute_frame_agreement, to_bytes};
use gst::prelude::*;
use gstspeechseg::message::{Finding, Message};
use gstspeechseg::meta::ChannelActivity;
use std::assert_matches;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

/// Plays to EOS, and returns the analyzers' messages.
pub fn collect_messages(pipeline: &gst::Element) -> CapturedOutput {
    pipeline.set_state(gst::State::Playing).unwrap();
    let mut messages = Vec::new();
    for message in pipeline.bus().unwrap().iter_timed(120.seconds()) {
        match message.view() {
            gst::MessageView::Eos(_) => return CapturedOutput { items: Vec::new(), messages },
            gst::MessageView::Error(error) => panic!("{error:?}"),
            gst::MessageView::Latency(_) => _ = pipeline.downcast_ref::<gst::Bin>().unwrap().recalculate_latency(),
            _ => messages.extend(Message::parse(&message)),
        }
    }
    panic!("no EOS within the timeout");
}

#[test]
fn reported_latency_covers_the_queued_audio() {
    harness::init();
    let description = "audiotestsrc name=in is-live=true num-buffers=75 samplesperbuffer=960 ! audio/x-raw,rate=48000,channels=2 \
        ! vadfilter threshold=0 ! phonesegmenter ! hfccextract deltas=2 ! fakesink name=out sync=true";
    let pipeline = gst::parse::launch(description).unwrap();
    let pad = |name| get_element(&pipeline, name).pads().remove(0);
    // Counting buffers, not reading a clock, makes this independent of the system load.
    let (captured, max_queued_count) = (Arc::<AtomicUsize>::default(), Arc::<AtomicUsize>::default());
    let (count, seen, max_length) = (captured.clone(), AtomicUsize::new(0), max_queued_count.clone());
    pad("in").add_probe(gst::PadProbeType::BUFFER, move |_, _| {
        count.fetch_add(1, Ordering::Relaxed);
        gst::PadProbeReturn::Ok
    });
    pad("out").add_probe(gst::PadProbeType::BUFFER, move |_, _| {
        max_length
            .fetch_max(captured.load(Ordering::Relaxed) - seen.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        gst::PadProbeReturn::Ok
    });
    collect_messages(&pipeline);
    let mut query = gst::query::Latency::new();
    assert!(pad("out").peer_query(&mut query));
    pipeline.set_state(gst::State::Null).unwrap();
    let (waited, (live, reported, _)) =
        (20.mseconds() * max_queued_count.load(Ordering::Relaxed) as u64, query.result());
    assert!(live && waited <= reported && reported < 2 * waited, "{waited} of {reported}");
}

#[test]
fn opus_over_rtp_with_lost_packets_gives_the_same_segments() {
    harness::init();
    let (directory, signal) = (tempfile::tempdir().unwrap(), &load_two_sentences()[..to_sample_count(5.0)]);
    std::fs::write(directory.path().join("in"), to_bytes(signal)).unwrap();
    let receiver = "udpsrc name=in address=127.0.0.1 port=0 num-buffers=220 \
        caps=application/x-rtp,media=audio,encoding-name=OPUS,clock-rate=48000,payload=96 \
        ! rtpjitterbuffer do-lost=true mode=none latency=1000 ! rtpopusdepay ! opusdec ! vadfilter name=vad mode=drop ! fakesink async=false";
    let receiver = gst::parse::launch(receiver).unwrap();
    let first_timestamp = Arc::<OnceLock<gst::ClockTime>>::default();
    let probe_timestamp = first_timestamp.clone();
    get_element(&receiver, "vad").sink_pads()[0].add_probe(gst::PadProbeType::BUFFER, move |_, info| {
        probe_timestamp.set(info.buffer().unwrap().pts().unwrap()).unwrap();
        gst::PadProbeReturn::Remove
    });
    receiver.set_state(gst::State::Playing).unwrap();
    let port = get_element(&receiver, "in").property::<i32>("port");
    let sender = format!(
        "filesrc location={}/in ! rawaudioparse pcm-format=f32le sample-rate=16000 num-channels=1 ! audioconvert ! opusenc \
        ! rtpopuspay name=packets ! udpsink host=127.0.0.1 port={port}",
        directory.path().display()
    );
    let (sender, number) = (gst::parse::launch(&sender).unwrap(), AtomicUsize::new(0));
    let packets = get_element(&sender, "packets");
    packets.src_pads()[0].add_probe(gst::PadProbeType::BUFFER, move |_, _| {
        match number.fetch_add(1, Ordering::Relaxed) % 10 {
            7 => gst::PadProbeReturn::Drop,
            _ => gst::PadProbeReturn::Ok,
        }
    });
    sender.set_state(gst::State::Playing).unwrap();
    let actual = collect_messages(&receiver).segments();
    [sender, receiver].iter().for_each(|pipeline| _ = pipeline.set_state(gst::State::Null).unwrap());

    // The receiver's timestamps start at the arrival of the first packet.
    let offset = first_timestamp.get().unwrap().seconds_f64();
    let actual: Vec<_> = actual.iter().map(|segment| segment.start - offset..segment.end - offset).collect();
    let expected = TestHarness::run("vadfilter", signal).segments();
    assert_eq!(actual.len(), 1, "{actual:?}");
    assert!(compute_frame_agreement(&actual, &expected, 5.0) > 0.95, "{actual:?} {expected:?}");
}

#[test]
fn speech_ends_on_the_clock_when_a_live_source_stops_sending() {
    let signal = load_two_sentences();
    for mode in ["mark", "drop", "segment"] {
        let mut harness = TestHarness::new(&format!("vadfilter mode={mode}"));
        let clock = harness.inner.testclock().unwrap();
        harness.push(&signal[..to_sample_count(3.0)], 320);
        let mut output = harness.take();
        assert_eq!(output.messages.len(), 1, "{mode}");

        // Each wait that ends before the deadline schedules another.
        while clock.time() < 3300.mseconds() {
            assert!(clock.crank());
        }
        assert_eq!(clock.time(), 3300.mseconds(), "{mode}");
        let mut messages = harness.bus.iter_timed(60.seconds()).filter_map(|message| Message::parse(&message));
        let end = messages.next().expect("speech-end is posted");
        assert_matches!(end.finding, Finding::SpeechEnd { .. });
        assert!((3000..=3300).contains(&end.at.timestamp.mseconds()), "{mode}: {end:?}");

        // The next talkspurt is a new segment, with its own timestamps.
        harness.skip_with_discont(2.seconds()).push(&signal[to_sample_count(5.0)..], 320);
        let rest = harness.finish();
        assert!((5.0..5.8).contains(&rest.segments()[0].start), "{mode}: {:?}", rest.segments());
        output.items.extend(rest.items);
        let ends = output.metas::<ChannelActivity>().iter().filter(|meta| meta.segment_end).count();
        assert_eq!(ends, 2, "{mode}");
    }
}
