//! Prints the speech segments of raw audio, without GStreamer.
//!
//! ```text
//! ffmpeg -i talk.mp3 -f s16le -ac 1 -ar 16000 - | cargo run -p speechseg-engine --example detect_speech
//! ```

use speechseg_engine::input::SampleFormat;
use speechseg_engine::time::duration_of;
use speechseg_engine::vad::{Edge, Settings, Vad};
use std::io::Read;

const RATE: u32 = 16_000;
/// 100 ms of 16-bit samples. The results do not depend on this size.
const CHUNK_BYTES: u64 = 3200;

fn main() -> std::io::Result<()> {
    let mut vad = Vad::new(&Settings::default(), RATE);
    let mut bytes = Vec::new();
    let mut samples = Vec::new();
    while std::io::stdin().take(CHUNK_BYTES).read_to_end(&mut bytes)? > 0 {
        SampleFormat::S16.decode(&bytes, &mut samples);
        vad.push(&samples);
        print_segments(&mut vad);
        bytes.clear();
        samples.clear();
    }
    vad.finish();
    print_segments(&mut vad);
    Ok(())
}

fn print_segments(vad: &mut Vad) {
    // Scores accumulate until they are taken.
    vad.take_scores().for_each(drop);
    for edge in vad.take_edges() {
        if let Edge::End(span) = edge {
            let [start, end] = [span.start, span.end].map(|position| duration_of(position, RATE).as_secs_f64());
            println!("{start:.3}\t{end:.3}");
        }
    }
}
