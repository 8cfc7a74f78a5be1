//! Measures the CPU time of each element per second of audio. Each column changes one property of the input.
//!
//! `cargo bench --bench elements -- "vadfilter method=sohn"` measures other elements.

mod common;

use common::{create_buffers, create_caps, synthesize_speech};
use cpu_time::ThreadTime;
use std::time::Duration;

const SECONDS: usize = 30;
const RUN_COUNT: usize = 5;
const DEFAULT_DESCRIPTIONS: [&str; 5] =
    ["identity", "vadfilter", "vadfilter align-metas=false", "phonesegmenter", "hfccextract"];

struct Input {
    name: &'static str,
    caps: gst::Caps,
    buffers: Vec<gst::Buffer>,
}

impl Input {
    fn new(name: &'static str, signal: &[i16], channel_count: usize, buffer_ms: usize) -> Self {
        let rate = signal.len() / SECONDS;
        Self {
            name,
            caps: create_caps(rate, channel_count),
            buffers: create_buffers(signal, rate, channel_count, buffer_ms),
        }
    }

    fn create_harness(&self, description: &str) -> gst_check::Harness {
        let mut harness = gst_check::Harness::new_parse(&format!("{description} ! fakesink async=false"));
        harness.set_src_caps(self.caps.clone());
        harness
    }

    /// Returns the CPU time per second of audio, in the fastest run.
    fn measure_mean(&self, description: &str) -> Duration {
        let measure_run = |_| {
            let mut harness = self.create_harness(description);
            let buffers: Vec<_> = self.buffers.iter().map(|buffer| buffer.copy()).collect();
            let start = ThreadTime::now();
            for buffer in buffers {
                harness.push(buffer).expect("the element accepts the buffer");
            }
            start.elapsed()
        };
        (0..RUN_COUNT).map(measure_run).min().unwrap_or_default() / SECONDS as u32
    }

    /// Returns the CPU time of the slowest buffer, excluding the first, which includes the initialization.
    fn measure_slowest_buffer(&self, description: &str) -> Duration {
        let mut times = vec![Duration::MAX; self.buffers.len()];
        for _ in 0..RUN_COUNT {
            let mut harness = self.create_harness(description);
            for (time, buffer) in times.iter_mut().zip(&self.buffers) {
                let buffer = buffer.copy();
                let start = ThreadTime::now();
                harness.push(buffer).expect("the element accepts the buffer");
                *time = start.elapsed().min(*time);
            }
        }
        times.into_iter().skip(1).max().unwrap_or_default()
    }
}

fn create_inputs() -> [Input; 8] {
    let speech = synthesize_speech(SECONDS, 16_000);
    let speech_48k = synthesize_speech(SECONDS, 48_000);
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = speech.iter().map(|_| rng.i16(-3000..3000)).collect();
    [
        Input::new("16 kHz mono", &speech, 1, 1000),
        Input::new("Silence", &vec![0; speech.len()], 1, 1000),
        Input::new("Noise", &noise, 1, 1000),
        Input::new("8 kHz", &synthesize_speech(SECONDS, 8000), 1, 1000),
        Input::new("44.1 kHz stereo", &synthesize_speech(SECONDS, 44_100), 2, 1000),
        Input::new("48 kHz stereo", &speech_48k, 2, 1000),
        Input::new("48 kHz 5.1", &speech_48k, 6, 1000),
        Input::new("10 ms buffers", &speech, 1, 10),
    ]
}

fn main() {
    let mut descriptions = common::initialize();
    if descriptions.is_empty() {
        descriptions = DEFAULT_DESCRIPTIONS.map(String::from).into();
    }
    let inputs = create_inputs();
    let [.., small_buffers] = &inputs;
    let names = inputs.each_ref().map(|input| input.name).join(" | ");
    println!("| CPU time per second of audio (µs) | {names} | Slowest 10 ms buffer (µs) |");
    println!("|{}", "---|".repeat(inputs.len() + 2));
    for description in &descriptions {
        let means = inputs.each_ref().map(|input| input.measure_mean(description).as_micros().to_string());
        let slowest = small_buffers.measure_slowest_buffer(description).as_micros();
        println!("| `{description}` | {} | {slowest} |", means.join(" | "));
    }
}
