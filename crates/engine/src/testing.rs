//! Seeded signals for the tests.

use std::f32::consts::TAU;

/// Uniform white noise within ±`amplitude`.
pub fn generate_noise(seed: u64, length: usize, amplitude: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| amplitude * (2.0 * rng.f32() - 1.0)).collect()
}

pub fn generate_tone(hz: f32, rate: u32, length: usize, amplitude: f32) -> Vec<f32> {
    let cycles = |i| (i as f64 * f64::from(hz) / f64::from(rate)).fract() as f32;
    (0..length).map(|i| amplitude * (TAU * cycles(i)).sin()).collect()
}

/// `count` resonances of 70 to 130 ms at 16 kHz whose frequencies differ, and the positions at which they change.
pub fn generate_spectral_steps(count: usize) -> (Vec<f32>, Vec<u64>) {
    let mut signal = Vec::new();
    let mut changes = Vec::new();
    for i in 0..count {
        changes.push(signal.len() as u64);
        let angle = [0.2f32, 2.0, 0.7, 1.4, 0.35, 2.6][i % 6];
        let mut state = [0.0; 2];
        for input in generate_noise(i as u64, 1120 + i * 373 % 960, 0.02) {
            state = [input + 1.9 * angle.cos() * state[0] - 0.9025 * state[1], state[0]];
            signal.push(state[0]);
        }
    }
    (signal, changes.split_off(1))
}

/// `values`, cut at random into pieces that are empty, tiny or long.
pub fn split_randomly<T>(seed: u64, mut values: &[T]) -> Vec<&[T]> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut pieces = Vec::new();
    while !values.is_empty() {
        let max_length = 1 << rng.u32(0..13);
        let (piece, rest) = values.split_at(rng.usize(0..=max_length).min(values.len()));
        pieces.push(piece);
        values = rest;
    }
    pieces
}
