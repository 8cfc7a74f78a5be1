//! Test signals at 16 kHz, and comparisons of segments.

use speechseg_engine::vad::{Edge, Settings, Vad};
use std::ops::Range;

pub const RATE: u32 = 16_000;
pub const DATA_DIRECTORY: &str = "/usr/share/pocketsphinx/test/data";

pub fn to_samples(seconds: f64) -> usize {
    (seconds * f64::from(RATE)) as usize
}

/// Reads a WAV file with a 44-byte header.
fn read_recording(name: &str) -> Vec<i16> {
    let bytes =
        std::fs::read(format!("{DATA_DIRECTORY}/{name}.wav")).expect("`make test` installs pocketsphinx-testdata");
    bytes[44..].as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
}

/// Five sentences of a novel, each 3 to 7 seconds long.
pub fn load_sentences() -> [Vec<i16>; 5] {
    [870, 880, 890, 920, 930].map(|id| read_recording(&format!("librivox/sense_and_sensibility_01_austen_64kb-0{id}")))
}

/// Five short phrases of another speaker.
pub fn load_phrases() -> [Vec<i16>; 5] {
    [1, 2, 3, 4, 5].map(|id| read_recording(&format!("cards/00{id}")))
}

pub fn generate_noise(seed: u64, length: usize, rms: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| rms * 12f32.sqrt() * (rng.f32() - 0.5)).collect()
}

/// Adds `utterance` to `signal` at `start_seconds`, scaled to the level `rms`. Returns its positions.
pub fn add_utterance(signal: &mut [f32], utterance: &[i16], start_seconds: f64, rms: f32) -> Range<u64> {
    let power = utterance.iter().map(|&sample| f32::from(sample).powi(2)).sum::<f32>() / utterance.len() as f32;
    let span = to_samples(start_seconds)..to_samples(start_seconds) + utterance.len();
    for (sum, &sample) in signal[span.clone()].iter_mut().zip(utterance) {
        *sum += f32::from(sample) * rms / power.sqrt();
    }
    span.start as u64..span.end as u64
}

pub fn get_segment(edge: Edge) -> Option<Range<u64>> {
    match edge {
        Edge::Start(_) => None,
        Edge::End(span) => Some(span),
    }
}

pub fn detect_segments(settings: &Settings, signal: &[f32]) -> Vec<Range<u64>> {
    let mut vad = Vad::new(settings, RATE);
    vad.push(signal);
    vad.finish();
    vad.take_edges().filter_map(get_segment).collect()
}

/// The fraction of the 10 ms frames in `length` samples that are in both lists of segments or in neither.
pub fn compute_agreement(actual: &[Range<u64>], expected: &[Range<u64>], length: usize) -> f64 {
    let contains = |segments: &[Range<u64>], position| segments.iter().any(|segment| segment.contains(&position));
    let positions = (0..length as u64).step_by(160);
    let equal_count = positions.filter(|&position| contains(actual, position) == contains(expected, position)).count();
    equal_count as f64 / length.div_ceil(160) as f64
}
