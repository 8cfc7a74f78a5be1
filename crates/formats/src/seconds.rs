//! Times as text formats state them.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

/// A time, rounded to the microseconds that it is written with. Comparing rounded times keeps intervals of zero
/// duration out of files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seconds {
    pub(crate) micros: u64,
}

impl Seconds {
    pub(crate) fn as_f64(self) -> f64 {
        self.micros as f64 / 1e6
    }

    pub(crate) fn round_to_millis(self) -> u64 {
        (self.micros + 500) / 1000
    }
}

impl From<Duration> for Seconds {
    fn from(time: Duration) -> Self {
        Self { micros: ((time.as_nanos() + 500) / 1000) as u64 }
    }
}

impl From<Seconds> for Duration {
    fn from(time: Seconds) -> Self {
        Self::from_micros(time.micros)
    }
}

impl Add for Seconds {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { micros: self.micros + other.micros }
    }
}

/// Saturates at zero.
impl Sub for Seconds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { micros: self.micros.saturating_sub(other.micros) }
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:06}", self.micros / 1_000_000, self.micros % 1_000_000)
    }
}
