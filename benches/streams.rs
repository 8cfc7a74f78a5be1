//! Measures the CPU time and the memory of 1,000 simultaneous live streams in one process.
//!
//! One thread pushes a 20 ms buffer to each stream in turn, so an element's state is never in the CPU cache. A test
//! clock follows the audio, so the timeouts have their usual cost but do not expire on a slow machine. Each element is
//! measured in a new process, because freed memory stays resident.

mod common;

use common::{create_buffers, create_caps, synthesize_speech};
use cpu_time::ProcessTime;
use gst::prelude::*;
use std::error::Error;

const STREAM_COUNT: usize = 1000;
const SECONDS: usize = 8;
const RATE: usize = 16_000;
const BUFFER_MS: usize = 20;
const DESCRIPTIONS: [&str; 5] = [
    "identity",
    "vadfilter",
    "vadfilter align-metas=false",
    "vadfilter mode=segment",
    "vadfilter ! phonesegmenter ! hfccextract",
];

fn read_resident_kilobytes() -> Result<f64, Box<dyn Error>> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("/proc/self/status has no VmRSS")?;
    Ok(value.trim_end_matches("kB").trim().parse()?)
}

/// Adds a stream to `pipeline`, and returns a live source pad that feeds it.
fn add_stream(pipeline: &gst::Pipeline, description: &str) -> Result<gst::Pad, Box<dyn Error>> {
    let branch = gst::parse::bin_from_description(&format!("{description} ! fakesink async=false"), true)?;
    pipeline.add(&branch)?;
    let pad = gst::Pad::builder(gst::PadDirection::Src)
        .query_function(|_, _, query| {
            let gst::QueryViewMut::Latency(latency) = query.view_mut() else { return false };
            latency.set(true, gst::ClockTime::from_mseconds(BUFFER_MS as u64), gst::ClockTime::NONE);
            true
        })
        .build();
    pad.link(&branch.sink_pads()[0])?;
    pad.set_active(true)?;
    Ok(pad)
}

fn measure_streams(description: &str) -> Result<(), Box<dyn Error>> {
    let buffers = create_buffers(&synthesize_speech(SECONDS, RATE), RATE, 1, BUFFER_MS);
    let pipeline = gst::Pipeline::new();
    let clock = gst_check::TestClock::new();
    pipeline.use_clock(Some(&clock));
    pipeline.bus().ok_or("the pipeline has no bus")?.set_sync_handler(|_, _| gst::BusSyncReply::Drop);
    // The first element loads the plugins and initializes the classes.
    drop(gst::parse::launch(&format!("{description} ! fakesink"))?);
    let initial_kilobytes = read_resident_kilobytes()?;

    let pads = (0..STREAM_COUNT).map(|_| add_stream(&pipeline, description)).collect::<Result<Vec<_>, _>>()?;
    pipeline.set_state(gst::State::Playing)?;
    for pad in &pads {
        pad.push_event(gst::event::StreamStart::new("stream"));
        pad.push_event(gst::event::Caps::new(&create_caps(RATE, 1)));
        pad.push_event(gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()));
    }
    let start = ProcessTime::now();
    let mut peak_kilobytes = initial_kilobytes;
    for buffer in &buffers {
        clock.set_time(buffer.pts().unwrap_or_default());
        while clock.process_next_clock_id().is_some() {}
        for pad in &pads {
            pad.push(buffer.copy_deep()?)?;
        }
        peak_kilobytes = peak_kilobytes.max(read_resident_kilobytes()?);
    }
    let cpu_seconds = start.elapsed().as_secs_f64() / STREAM_COUNT as f64;
    pipeline.set_state(gst::State::Null)?;

    let microseconds_per_buffer = cpu_seconds * 1e6 / buffers.len() as f64;
    let core_percent = cpu_seconds * 100.0 / SECONDS as f64;
    let kilobytes = (peak_kilobytes - initial_kilobytes) / STREAM_COUNT as f64;
    println!("| `{description}` | {microseconds_per_buffer:.1} | {core_percent:.3} | {kilobytes:.0} |");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    if let [description] = &common::initialize()[..] {
        return measure_streams(description);
    }
    println!("| | CPU time per buffer (µs) | CPU per stream (% of a core) | Memory per stream (kB) |");
    println!("|---|---|---|---|");
    for description in DESCRIPTIONS {
        let status = std::process::Command::new(std::env::current_exe()?).arg(description).status()?;
        if !status.success() {
            return Err(format!("the measurement of {description} ended with {status}").into());
        }
    }
    Ok(())
}
