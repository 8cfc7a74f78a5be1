//! Test signals, all mono at 16 kHz. The speech is from Debian's `pocketsphinx-testdata`.

pub const RATE: u32 = 16_000;
const RECORDINGS: &str = "/usr/share/pocketsphinx/test/data";

pub fn to_sample_count(seconds: f64) -> usize {
    (seconds * f64::from(RATE)).round() as usize
}

/// Loads a WAV file of `pocketsphinx-testdata`, all of which have 44-byte headers.
pub fn load_recording(name: &str) -> Vec<f32> {
    let bytes =
        std::fs::read(format!("{RECORDINGS}/{name}.wav")).expect("pocketsphinx-testdata is installed by `make test`");
    bytes[44..].as_chunks().0.iter().map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32768.0).collect()
}

/// One of five sentences of a novel, from 3 to 7 seconds long.
pub fn load_sentence(index: usize) -> Vec<f32> {
    load_recording(&format!("librivox/sense_and_sensibility_01_austen_64kb-0{}", [880, 930, 890, 920, 870][index]))
}

pub fn generate_noise(seed: u64, seconds: f64, amplitude: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..to_sample_count(seconds)).map(|_| amplitude * (rng.f32() + rng.f32() - 1.0)).collect()
}

pub fn generate_low_noise(seconds: f64) -> Vec<f32> {
    generate_noise(1, seconds, 0.002)
}

/// Two sentences, from 1 to 3.99 s and from 5.5 to 8.79 s, in 10 s.
pub fn load_two_sentences() -> Vec<f32> {
    [generate_low_noise(1.0), load_sentence(0), generate_low_noise(1.51), load_sentence(1), generate_low_noise(1.21)]
        .concat()
}

pub fn scale_signal(signal: &[f32], gain: f32) -> Vec<f32> {
    signal.iter().map(|sample| sample * gain).collect()
}

/// Samples `wave`, a function of the time in seconds.
pub fn generate_signal(seconds: f64, wave: impl Fn(f64) -> f64) -> Vec<f32> {
    (0..to_sample_count(seconds)).map(|i| wave(i as f64 / f64::from(RATE)) as f32).collect()
}
