//! `peers earshot|webrtc FILE`: runs a detector over raw 16-bit audio at 16 kHz, and prints the
//! number of frames classified as speech.

use std::io::Read;
use webrtc_vad::{SampleRate, Vad, VadMode};

fn count_speech_frames<const FRAME_SAMPLES: usize>(
    path: &str,
    mut is_speech: impl FnMut(&[i16]) -> bool,
) -> std::io::Result<usize> {
    let mut file = std::io::BufReader::new(std::fs::File::open(path)?);
    let mut bytes = [[0; 2]; FRAME_SAMPLES];
    let mut count = 0;
    while file.read_exact(bytes.as_flattened_mut()).is_ok() {
        count += usize::from(is_speech(&bytes.map(i16::from_le_bytes)));
    }
    Ok(count)
}

fn main() -> std::io::Result<()> {
    let count = match &std::env::args().collect::<Vec<_>>()[1..] {
        [peer, path] if peer == "earshot" => {
            let mut detector = earshot::Detector::default();
            count_speech_frames::<256>(path, |frame| detector.predict_i16(frame) >= 0.5)?
        }
        [peer, path] if peer == "webrtc" => {
            let mut detector = Vad::new_with_rate_and_mode(SampleRate::Rate16kHz, VadMode::VeryAggressive);
            count_speech_frames::<480>(path, |frame| detector.is_voice_segment(frame) == Ok(true))?
        }
        _ => return Err(std::io::Error::other("usage: peers earshot|webrtc FILE")),
    };
    println!("{count}");
    Ok(())
}
