//! Prints the speech segments and the phone boundaries of a recording: `cargo run --example embed talk.wav`.

use gst::prelude::*;
use gstspeechseg::message::{Finding, Message};
use gstspeechseg::reader::{AnalysisResult, ResultReader};
use std::error::Error;
use std::sync::Mutex;

/// Reads the metas that reach `pad`. Each sits on the buffer that it describes.
fn print_boundaries(pad: &gst::Pad) {
    let reader = Mutex::new(ResultReader::default());
    pad.add_probe(gst::PadProbeType::DATA_DOWNSTREAM, move |_, info| {
        let mut reader = reader.lock().expect("no thread panics with the lock");
        reader.push_probe_data(info);
        for result in reader.take_results() {
            if let AnalysisResult::PhoneBoundary { time, .. } = result {
                println!("boundary at {time:.3}");
            }
        }
        gst::PadProbeReturn::Ok
    });
}

/// Reads the messages until EOS. Each is posted as soon as its result is known.
fn print_segments(bus: &gst::Bus) -> Result<(), glib::Error> {
    for message in bus.iter_timed(gst::ClockTime::NONE) {
        if let Some(Message { at, finding: Finding::SpeechEnd { duration } }) = Message::parse(&message) {
            println!("speech from {:.3} to {:.3}", at.timestamp - duration, at.timestamp);
        }
        match message.view() {
            gst::MessageView::Error(error) => return Err(error.error()),
            gst::MessageView::Eos(_) => break,
            _ => {}
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: embed FILE")?;
    gst::init()?;
    gstspeechseg::plugin_register_static()?;
    let description =
        "filesrc name=source ! decodebin ! audioconvert ! vadfilter ! phonesegmenter ! fakesink name=sink";
    let pipeline = gst::parse::launch(description)?.downcast::<gst::Bin>().expect("the description is a pipeline");
    pipeline.by_name("source").expect("the description names it").set_property("location", path);
    print_boundaries(&pipeline.by_name("sink").expect("the description names it").sink_pads()[0]);

    // If the state change fails, the bus has the error.
    let _ = pipeline.set_state(gst::State::Playing);
    let result = print_segments(&pipeline.bus().expect("a pipeline has a bus"));
    pipeline.set_state(gst::State::Null)?;
    Ok(result?)
}
