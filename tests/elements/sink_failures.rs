//! `speechsegsink` never presents a partial or empty result as complete.

use crate::audio::load_two_sentences;
use crate::fixture::{PipelineFixture, SOURCE, SOX_INPUT, TIMEOUT, get_element, play_to_end, stop_pipeline};
use crate::harness::to_bytes;
use gst::prelude::*;
use std::sync::mpsc::{Receiver, channel};

#[test]
fn invalid_pipeline_reports_error_and_writes_no_file() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    for (elements, cause) in [
        ("vadfilter ! speechsegsink location=@/a.npy", "hfccextract"),
        ("phonesegmenter ! speechsegsink location=@/a.rttm", "vadfilter"),
        ("phonesegmenter ! speechsegsink location=@/a-%d.wav", "vadfilter"),
        ("hfccextract ! speechsegsink location=@/a.txt", "phonesegmenter"),
        ("vadfilter ! speechsegsink location=@/a.doc", "set format"),
        ("vadfilter ! speechsegsink location=@/a.wav", "%04d"),
        ("vadfilter ! speechsegsink", "location"),
        ("vadfilter ! speechsegsink location=@/no/a.txt", "No such file"),
        ("vadfilter ! speechsegsink location=/dev/full format=scores", "No space"),
        ("identity error-after=3 ! vadfilter ! speechsegsink location=@/a.txt", "Failed after"),
        ("vadfilter ! hfccextract fft-size=64 ! speechsegsink location=@/a.txt", "fft-size"),
        ("vadfilter ! audiomixer ! speechsegsink location=@/a.txt", "removes the metas"),
        ("vadfilter ! audiomixer ! phonesegmenter ! speechsegsink location=@/a.json", "removes the metas"),
        ("hfccextract ! audiomixer ! speechsegsink location=@/a.npy", "removes the metas"),
    ] {
        let error = fixture.run(&format!("{SOURCE} ! {elements}")).expect_err(elements);
        assert!(error.contains(cause), "{elements}: {error}");
        assert_eq!(fixture.list_outputs(), [""; 0], "{elements}");
    }
}

#[test]
fn stream_without_audio_is_an_error() {
    let fixture = PipelineFixture::new(&[]);
    let error = fixture.run("audiotestsrc num-buffers=0 ! vadfilter ! speechsegsink location=@/a.txt").unwrap_err();
    assert!(error.contains("no analyzed audio"), "{error}");
    assert_eq!(fixture.list_outputs(), [""; 0]);
}

/// Drops every message in a sync handler, as `gst::Bus::stream` does, and returns the types of the errors and of EOS.
fn intercept_messages(pipeline: &gst::Element) -> Receiver<gst::MessageType> {
    let (sender, receiver) = channel();
    pipeline.bus().unwrap().set_sync_handler(move |_, message| {
        if matches!(message.type_(), gst::MessageType::Error | gst::MessageType::Eos) {
            let _ = sender.send(message.type_());
        }
        gst::BusSyncReply::Drop
    });
    receiver
}

#[test]
fn upstream_error_writes_no_file_if_the_application_drops_messages() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let sinks = "tee name=t ! speechsegsink location=@/a.txt t. ! speechsegsink location=@/%d.wav";
    // The error occurs inside the first speech segment.
    let source = format!("{SOURCE} ! audiobuffersplit output-buffer-duration=1/10 ! identity error-after=25");
    let pipeline = fixture.create_pipeline(&format!("{source} ! vadfilter ! {sinks}"));
    let messages = intercept_messages(&pipeline);
    let _ = pipeline.set_state(gst::State::Playing);
    assert_eq!(messages.recv_timeout(TIMEOUT.into()), Ok(gst::MessageType::Error));
    stop_pipeline(&pipeline, gst::State::Null);
    assert_eq!(fixture.list_outputs(), [""; 0]);
}

#[test]
fn eos_after_a_source_error_writes_no_file() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    let pipeline =
        fixture.create_pipeline(&format!("{SOURCE} name=parser ! vadfilter ! speechsegsink location=@/a.txt"));
    let messages = intercept_messages(&pipeline);
    let (sender, playing) = channel::<()>();
    let playing = std::sync::Mutex::new(playing);
    get_element(&pipeline, "parser").src_pads()[0].add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |pad, info| {
        if info.event().unwrap().type_() == gst::EventType::Eos {
            let _ = playing.lock().unwrap().recv();
            gst::element_error!(pad.parent_element().unwrap(), gst::ResourceError::Read, ("truncated"));
        }
        gst::PadProbeReturn::Ok
    });
    pipeline.set_state(gst::State::Playing).unwrap();
    pipeline.state(TIMEOUT).0.unwrap();
    drop(sender);
    assert_eq!(messages.recv_timeout(TIMEOUT.into()), Ok(gst::MessageType::Error));
    assert_eq!(messages.recv_timeout(TIMEOUT.into()), Ok(gst::MessageType::Eos));
    stop_pipeline(&pipeline, gst::State::Null);
    assert_eq!(fixture.list_outputs(), [""; 0]);
}

#[test]
fn error_in_an_unrelated_branch_keeps_the_complete_file() {
    let fixture = PipelineFixture::new(&[]);
    let source =
        "appsrc name=source format=time caps=audio/x-raw,format=F32LE,rate=16000,channels=1,layout=interleaved";
    let unrelated = "fakesrc num-buffers=1 name=unrelated ! fakesink async=false";
    let pipeline =
        fixture.create_pipeline(&format!("{source} ! vadfilter ! speechsegsink location=@/a.txt {unrelated}"));
    let messages = intercept_messages(&pipeline);
    let source = get_element(&pipeline, "source").downcast::<gst_app::AppSrc>().unwrap();
    pipeline.set_state(gst::State::Playing).unwrap();
    source.push_buffer(gst::Buffer::from_slice(to_bytes(&load_two_sentences()))).unwrap();
    pipeline.state(TIMEOUT).0.unwrap();
    gst::element_error!(get_element(&pipeline, "unrelated"), gst::ResourceError::Read, ("unrelated"));
    source.end_of_stream().unwrap();
    assert_eq!(messages.recv_timeout(TIMEOUT.into()), Ok(gst::MessageType::Error));
    assert_eq!(messages.recv_timeout(TIMEOUT.into()), Ok(gst::MessageType::Eos));
    stop_pipeline(&pipeline, gst::State::Null);
    assert_eq!(fixture.read_segments("a.txt").len(), 2);
}

#[test]
fn sink_inside_playbin_writes_only_complete_files() {
    let fixture = PipelineFixture::new(&load_two_sentences());
    fixture.run_shell(&format!("{SOX_INPUT} -b 16 in.wav"));
    for (error_after, name) in [(-1, "complete.txt"), (40, "partial.txt")] {
        let description = format!("identity error-after={error_after} ! vadfilter ! speechsegsink location=@/{name}");
        let audio_sink = gst::parse::bin_from_description(&fixture.expand(&description), true).unwrap();
        let playbin = fixture.create_pipeline("playbin uri=file://@/in.wav");
        playbin.set_property("audio-sink", audio_sink);
        assert_eq!(play_to_end(&playbin).is_ok(), error_after < 0);
    }
    assert_eq!(fixture.list_outputs(), ["complete.txt", "in.wav"]);
}
