//! Finds the gaps between decoded frames, so that times agree with a player's. All values are in seconds.

use anyhow::{Result, ensure};

/// A smaller delay after the start of the file is rounding.
const MIN_LEADING_GAP: f64 = 0.01;
/// A smaller difference between a timestamp and the sample count is jitter. This is the default of FFmpeg's
/// `min_hard_comp`.
const MIN_GAP: f64 = 0.1;
/// In a broadcast format, a larger jump is a splice and not missing audio. This is the default of FFmpeg's
/// `dts_delta_threshold`.
const SPLICE_THRESHOLD: f64 = 10.0;
const MAX_GAP: f64 = 6.0 * 3600.0;

/// The meaning of a container's timestamps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimestampKind {
    /// The container has none, and the demuxer derives them from the frames.
    Derived,
    /// They are positions in the file.
    Continuous,
    /// They may restart or jump, as in MPEG-TS and chained Ogg files.
    Discontinuous,
}

#[derive(Debug)]
pub struct Timeline {
    kind: TimestampKind,
    /// The timestamp of time zero. `None` until the first frame, if that frame defines time zero.
    origin: Option<f64>,
    /// The duration of the frames and gaps so far.
    position: f64,
}

impl Timeline {
    pub fn new(kind: TimestampKind, origin: Option<f64>) -> Self {
        Self { kind, origin, position: 0.0 }
    }

    /// The timestamp at which the last frame ends. A negative origin counts as zero.
    pub fn end_timestamp(&self) -> f64 {
        self.origin.unwrap_or_default().max(0.0) + self.position
    }

    /// Takes the timestamp of the track's first packet. If the file starts with that packet, the first decoded frame
    /// is time zero, even though codec delay makes its timestamp later.
    pub fn set_track_start(&mut self, timestamp: f64) {
        self.origin.take_if(|origin| (timestamp - *origin).abs() < MIN_LEADING_GAP);
    }

    /// Adds a frame, and returns the duration of the gap before it. Overlapping audio is never dropped.
    pub fn add_frame(&mut self, timestamp: Option<f64>, duration: f64) -> Result<f64> {
        let gap = match timestamp {
            Some(timestamp) if self.kind != TimestampKind::Derived => self.measure_gap(timestamp),
            _ => 0.0,
        };
        ensure!(
            gap <= MAX_GAP,
            "the file is damaged: the timestamps jump by {gap:.0} s at {:.2} s; the limit is {MAX_GAP} s",
            self.position
        );
        self.position += gap + duration;
        Ok(gap)
    }

    fn measure_gap(&mut self, timestamp: f64) -> f64 {
        let origin = self.origin.get_or_insert(timestamp - self.position);
        let difference = timestamp - *origin - self.position;
        let is_first_frame = self.position == 0.0;
        let is_splice = difference < -MIN_GAP || (difference > SPLICE_THRESHOLD && !is_first_frame);
        if is_splice && self.kind == TimestampKind::Discontinuous {
            *origin += difference;
            return 0.0;
        }
        let min_gap = if is_first_frame { MIN_LEADING_GAP } else { MIN_GAP };
        if difference >= min_gap { difference } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the gaps before frames of 1 s with the given timestamps.
    fn find_gaps<const COUNT: usize>(kind: TimestampKind, origin: Option<f64>, times: [f64; COUNT]) -> [f64; COUNT] {
        let mut timeline = Timeline::new(kind, origin);
        times.map(|timestamp| timeline.add_frame(Some(timestamp), 1.0).unwrap())
    }

    #[test]
    fn late_start_and_missing_frames_are_gaps_but_jitter_is_not() {
        let gaps = find_gaps(TimestampKind::Continuous, Some(1.0), [4.0, 5.05, 5.95, 27.0]);
        assert_eq!(gaps, [3.0, 0.0, 0.0, 20.0]);
    }

    #[test]
    fn splices_are_not_gaps_in_a_discontinuous_format() {
        let gaps = find_gaps(TimestampKind::Discontinuous, None, [600.0, 601.0, 2.0, 5.0, 9000.0, 9001.0]);
        assert_eq!(gaps, [0.0, 0.0, 0.0, 2.0, 0.0, 0.0]);
    }

    #[test]
    fn gap_above_the_limit_is_an_error() {
        let mut timeline = Timeline::new(TimestampKind::Continuous, Some(0.0));
        assert!(timeline.add_frame(Some(1e9), 1.0).is_err());
    }
}
