//! Packs consecutive segments into chunks of bounded length.

use super::time_map::TimeMap;
use std::ops::Range;

/// The pending speech, in multiples of the maximum length, at which the first chunk is decided.
const LOOK_AHEAD_CHUNKS: u64 = 4;
/// A chunk may end early at a longer pause if its fill ratio is at least `MIN_FILL`, and the mean fill ratio of all
/// chunks so far remains at least `MIN_MEAN_FILL`.
const MIN_FILL: f64 = 0.75;
const MIN_MEAN_FILL: f64 = 0.92;

/// Joins consecutive segments into chunks of at most `max_length`, with bounded look-ahead.
///
/// Chunks are cut between segments, at the longest pauses that keep them nearly full. A segment that is longer than
/// `max_length` is split into equal parts. To have such a segment cut between words instead, set
/// [`max_speech`](crate::vad::Settings::max_speech).
#[derive(Clone, Debug)]
pub struct Packer {
    max_length: u64,
    pending: Vec<Range<u64>>,
    /// The total length of the segments before each pending segment, and of all of them as the last element.
    offsets: Vec<u64>,
    chunk_count: u64,
    chunks: Vec<TimeMap>,
}

/// Packs a complete list of segments with a [`Packer`].
pub fn pack_segments(segments: impl IntoIterator<Item = Range<u64>>, max_length: u64) -> Vec<TimeMap> {
    let mut packer = Packer::new(max_length);
    for segment in segments {
        packer.push(segment);
    }
    packer.finish();
    packer.chunks
}

/// The best way to pack the pending segments from some index on.
#[derive(Clone, Copy, Default)]
struct Plan {
    chunk_count: usize,
    pause_score: f64,
    first_cut: usize,
}

impl Packer {
    /// Creates a packer.
    ///
    /// # Panics
    ///
    /// If `max_length` is 0.
    pub fn new(max_length: u64) -> Self {
        assert!(max_length > 0, "max_length is 0; expected at least 1");
        Self { max_length, pending: Vec::new(), offsets: vec![0], chunk_count: 0, chunks: Vec::new() }
    }

    /// Adds the next segment. Empty segments are ignored.
    pub fn push(&mut self, segment: Range<u64>) {
        let part_count = segment.end.saturating_sub(segment.start).div_ceil(self.max_length);
        let mut start = segment.start;
        for remaining_parts in (1..=part_count).rev() {
            let length = (segment.end - start).div_ceil(remaining_parts);
            self.offsets.push(self.offsets[self.pending.len()] + length);
            self.pending.push(start..start + length);
            start += length;
            while self.get_length(0..self.pending.len()) >= self.max_length.saturating_mul(LOOK_AHEAD_CHUNKS) {
                self.emit_chunk(self.select_streaming_cut());
            }
        }
    }

    /// Packs the pending segments into as few chunks as possible.
    pub fn finish(&mut self) {
        while !self.pending.is_empty() {
            self.emit_chunk(self.plan_first_cut(self.pending.len()));
        }
    }

    /// Returns the chunks that were completed since the last call.
    pub fn take_chunks(&mut self) -> impl Iterator<Item = TimeMap> {
        self.chunks.drain(..)
    }

    fn get_length(&self, segments: Range<usize>) -> u64 {
        self.offsets[segments.end] - self.offsets[segments.start]
    }

    /// The length of the pause before the pending segment `cut`, or 0 after the last one.
    fn get_pause_length(&self, cut: usize) -> u64 {
        self.pending.get(cut).map_or(0, |next| next.start.saturating_sub(self.pending[cut - 1].end))
    }

    /// The end of the fullest chunk that starts at the pending segment `first`.
    fn find_last_cut(&self, first: usize) -> usize {
        let limit = self.offsets[first].saturating_add(self.max_length);
        self.offsets.partition_point(|&offset| offset <= limit) - 1
    }

    /// The first cut of the best packing of the first `segment_count` pending segments: the one with the fewest
    /// chunks and, among those, the longest pauses.
    fn plan_first_cut(&self, segment_count: usize) -> usize {
        let mut plans = vec![Plan::default(); segment_count + 1];
        for first in (0..segment_count).rev() {
            let last_cut = self.find_last_cut(first).min(segment_count);
            // The fullest chunk always leads to the minimum count.
            let remaining_count = plans[last_cut].chunk_count;
            let candidates = (first + 1..=last_cut).filter(|&cut| plans[cut].chunk_count == remaining_count);
            let candidates = candidates.map(|cut| Plan {
                chunk_count: remaining_count + 1,
                // The square root prefers two medium pauses to a long pause and a cut inside speech.
                pause_score: plans[cut].pause_score + (self.get_pause_length(cut) as f64).sqrt(),
                first_cut: cut,
            });
            let best = candidates.max_by(|a, b| a.pause_score.total_cmp(&b.pause_score));
            plans[first] = best.expect("last_cut is a candidate");
        }
        plans[0].first_cut
    }

    /// The cut at the longest pause that either costs no space within the look-ahead or meets the fill ratios.
    fn select_streaming_cut(&self) -> usize {
        let horizon = (1..LOOK_AHEAD_CHUNKS).fold(0, |first, _| self.find_last_cut(first));
        let planned_cut = self.plan_first_cut(horizon);
        let is_full_enough = |cut: usize| {
            let fill = self.get_length(0..cut) as f64 / self.max_length as f64;
            let mean_fill = self.offsets[cut] as f64 / (self.max_length as f64 * (self.chunk_count + 1) as f64);
            fill >= MIN_FILL && mean_fill >= MIN_MEAN_FILL
        };
        let candidates = (1..=self.find_last_cut(0)).filter(|&cut| cut == planned_cut || is_full_enough(cut));
        candidates.max_by_key(|&cut| self.get_pause_length(cut)).expect("planned_cut is a candidate")
    }

    fn emit_chunk(&mut self, segment_count: usize) {
        self.chunks.push(self.pending.drain(..segment_count).collect());
        self.offsets.drain(..segment_count);
        self.chunk_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Segments from pairs of the preceding pause's length and the segment's length.
    fn build_segments(lengths: impl IntoIterator<Item = (u64, u64)>) -> Vec<Range<u64>> {
        let mut end = 0;
        let build_segment = |(pause, length)| {
            end += pause + length;
            end - length..end
        };
        lengths.into_iter().map(build_segment).collect()
    }

    /// In milliseconds: a median length of 2.6 s, and pauses of up to 3 s.
    fn generate_segments(seed: u64, count: usize) -> Vec<Range<u64>> {
        let mut rng = fastrand::Rng::with_seed(seed);
        build_segments((0..count).map(|_| (rng.u64(..3000), (600.0 * 19f64.powf(rng.f64())) as u64)))
    }

    fn get_lengths(chunks: &[TimeMap]) -> Vec<u64> {
        chunks.iter().map(TimeMap::length).collect()
    }

    #[test]
    fn chunks_keep_every_segment_and_are_nearly_full() {
        for seed in 0..20 {
            let segments = generate_segments(seed, 300);
            let chunks = pack_segments(segments.clone(), 30_000);
            let packed: Vec<_> = chunks.iter().flat_map(TimeMap::entries).map(|entry| entry.original.clone()).collect();
            assert_eq!(packed, segments);
            let lengths = get_lengths(&chunks);
            assert!(lengths.iter().all(|&length| length <= 30_000), "seed {seed}");
            let mean_length = lengths.iter().sum::<u64>() / lengths.len() as u64;
            assert!(mean_length >= 30_000 * 85 / 100, "seed {seed}: the mean length is {mean_length}");
        }
    }

    #[test]
    fn cuts_fall_in_longer_pauses_than_average() {
        let chunks = pack_segments(generate_segments(1, 3000), 30_000);
        let pauses = chunks.array_windows().map(|[a, b]| b.to_original(0) - a.to_original_end(a.length()));
        let mean_pause = pauses.sum::<u64>() / (chunks.len() as u64 - 1);
        assert!(mean_pause > 1700, "the mean pause is {mean_pause} at cuts, and 1500 overall");
    }

    #[test]
    fn longest_pause_is_selected_unless_it_adds_a_chunk() {
        let pack_with_long_pause_at = |index| {
            let lengths = (0..9).map(|i| (if i == index { 50 } else { 1 }, 5));
            get_lengths(&pack_segments(build_segments(lengths), 30))
        };
        assert_eq!(pack_with_long_pause_at(4), [20, 25]);
        assert_eq!(pack_with_long_pause_at(2), [30, 15]);
    }

    #[test]
    fn oversized_segment_is_split_evenly() {
        assert_eq!(get_lengths(&pack_segments([0..0, 10..71], 30)), [21, 20, 20]);
        assert_eq!(get_lengths(&pack_segments([0..5, 10..71], u64::MAX)), [66]);
    }

    #[test]
    fn look_ahead_is_bounded() {
        let mut packer = Packer::new(30_000);
        let mut pending_length = 0;
        for segment in generate_segments(2, 500) {
            pending_length += segment.end - segment.start;
            packer.push(segment);
            pending_length -= packer.take_chunks().map(|chunk| chunk.length()).sum::<u64>();
            assert!(pending_length < LOOK_AHEAD_CHUNKS * 30_000);
        }
    }
}
