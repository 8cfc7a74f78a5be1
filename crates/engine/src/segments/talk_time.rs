//! Talk time and overlap of several channels.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Accumulates the length of speech in each channel, in any channel, and in at least two channels at once.
///
/// Within a channel, starts and ends alternate. Edges of different channels may arrive in any order.
#[derive(Clone, Debug)]
pub struct TalkTime {
    /// The edges after `position`: their position, whether they are a start, and their channel.
    pending_edges: BinaryHeap<Reverse<(u64, bool, usize)>>,
    /// For each channel, the starts minus the ends up to `position`.
    open_counts: Vec<i32>,
    position: u64,
    talk_lengths: Vec<u64>,
    speech_length: u64,
    overlap_length: u64,
}

impl TalkTime {
    /// Creates totals of zero.
    pub fn new(channel_count: usize) -> Self {
        Self {
            pending_edges: BinaryHeap::new(),
            open_counts: vec![0; channel_count],
            position: 0,
            talk_lengths: vec![0; channel_count],
            speech_length: 0,
            overlap_length: 0,
        }
    }

    /// Records the start of a segment.
    pub fn start(&mut self, channel: usize, position: u64) {
        self.pending_edges.push(Reverse((position, true, channel)));
    }

    /// Records the end of a segment.
    pub fn end(&mut self, channel: usize, position: u64) {
        self.pending_edges.push(Reverse((position, false, channel)));
    }

    /// Extends the totals to `decided`. All edges before that position must have been recorded.
    pub fn advance(&mut self, decided: u64) {
        while let Some(&Reverse((position, is_start, channel))) = self.pending_edges.peek()
            && position <= decided
        {
            self.pending_edges.pop();
            self.accumulate_until(position);
            self.open_counts[channel] += if is_start { 1 } else { -1 };
        }
        self.accumulate_until(decided);
    }

    /// The length of the segments of `channel`.
    pub fn talk_length(&self, channel: usize) -> u64 {
        self.talk_lengths[channel]
    }

    /// The length over which at least one channel has speech.
    pub fn speech_length(&self) -> u64 {
        self.speech_length
    }

    /// The length over which at least two channels have speech.
    pub fn overlap_length(&self) -> u64 {
        self.overlap_length
    }

    fn accumulate_until(&mut self, position: u64) {
        let length = position.saturating_sub(self.position);
        self.position += length;
        let mut active_count = 0;
        for (talk_length, &open_count) in self.talk_lengths.iter_mut().zip(&self.open_counts) {
            if open_count > 0 {
                *talk_length += length;
                active_count += 1;
            }
        }
        if active_count >= 1 {
            self.speech_length += length;
        }
        if active_count >= 2 {
            self.overlap_length += length;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_counted_once_for_any_number_of_channels() {
        let mut talk_time = TalkTime::new(3);
        for (channel, start, end) in [(2, 25, 28), (0, 10, 30), (0, 30, 35), (1, 20, 50)] {
            talk_time.start(channel, start);
            talk_time.end(channel, end);
        }
        talk_time.advance(22);
        assert_eq!(talk_time.overlap_length(), 2);
        talk_time.advance(100);
        assert_eq!([0, 1, 2].map(|channel| talk_time.talk_length(channel)), [25, 30, 3]);
        assert_eq!(talk_time.speech_length(), 40);
        assert_eq!(talk_time.overlap_length(), 15);
    }
}
