//! Conversions between durations and sample counts.

use std::time::Duration;

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// The number of samples nearest to a duration.
pub fn samples_in(duration: Duration, rate: u32) -> u64 {
    ((duration.as_nanos() * u128::from(rate) + NANOS_PER_SECOND / 2) / NANOS_PER_SECOND) as u64
}

/// The duration of a number of samples, rounded down to a nanosecond.
pub fn duration_of(samples: u64, rate: u32) -> Duration {
    let rate = u64::from(rate);
    // A division takes tens of cycles, and this path has one fewer.
    if let Some(product) = samples.checked_mul(NANOS_PER_SECOND as u64) {
        return Duration::from_nanos(product / rate);
    }
    Duration::new(samples / rate, (samples % rate * NANOS_PER_SECOND as u64 / rate) as u32)
}

/// The sample at rate `to` that is nearest in time to one at rate `from`.
pub fn rescale(sample: u64, from: u32, to: u32) -> u64 {
    let (from, to) = (u64::from(from), u64::from(to));
    if from == to { sample } else { sample / from * to + (sample % from * to + from / 2) / from }
}
