//! Restores the order of an analyzer's results, and removes duplicates.
//!
//! An element that splits or encodes buffers copies a meta to each output buffer that overlaps it. An element that
//! queues audio lets events overtake buffers, or buffers overtake events.

use std::collections::{BTreeMap, VecDeque};

pub struct Sequencer<T> {
    /// If more items than this wait for a missing one, an element is assumed to have dropped it.
    max_pending_count: usize,
    next_sequence: u64,
    /// The first sequence number on the previous buffer. A duplicate has at least this number, so a lower one means
    /// that the analyzer has restarted.
    previous_buffer_sequence: u64,
    is_restart_expected: bool,
    pending: BTreeMap<u64, T>,
    ready: VecDeque<T>,
}

impl<T> Sequencer<T> {
    pub fn new(max_pending_count: usize) -> Self {
        Self {
            max_pending_count,
            next_sequence: 0,
            previous_buffer_sequence: 0,
            is_restart_expected: false,
            pending: BTreeMap::new(),
            ready: VecDeque::new(),
        }
    }

    /// Treats the next item with sequence number 0 as the start of a new stream, not as a duplicate.
    pub fn expect_restart(&mut self) {
        self.is_restart_expected = true;
    }

    /// Adds the items of one buffer, each with its sequence number.
    pub fn push_buffer_items(&mut self, items: impl IntoIterator<Item = (Option<u64>, T)>) {
        let mut first_sequence = None;
        let mut last_sequence = None;
        for (sequence, item) in items {
            let Some(sequence) = sequence else {
                self.ready.push_back(item);
                continue;
            };
            if sequence < self.previous_buffer_sequence || (sequence == 0 && self.is_restart_expected) {
                self.restart();
                first_sequence = None;
            }
            first_sequence.get_or_insert(sequence);
            last_sequence = Some(sequence);
            if sequence >= self.next_sequence {
                self.insert(sequence, item);
            }
        }
        self.previous_buffer_sequence = first_sequence.unwrap_or(self.previous_buffer_sequence);
        if let Some(last_sequence) = last_sequence.filter(|_| self.pending.len() > self.max_pending_count) {
            self.release_through(last_sequence);
        }
    }

    /// Adds the item of an event. Events are never duplicated.
    pub fn push_event_item(&mut self, sequence: Option<u64>, item: T) {
        if sequence == Some(0) {
            self.restart();
        }
        match sequence {
            Some(sequence) if sequence >= self.next_sequence => self.insert(sequence, item),
            _ => self.ready.push_back(item),
        }
    }

    /// Stops waiting for missing items.
    pub fn flush(&mut self) {
        self.release_through(u64::MAX);
    }

    pub fn pop(&mut self) -> Option<T> {
        self.ready.pop_front()
    }

    fn restart(&mut self) {
        if self.next_sequence > 0 {
            self.flush();
        }
        self.next_sequence = 0;
        self.previous_buffer_sequence = 0;
        self.is_restart_expected = false;
    }

    fn insert(&mut self, sequence: u64, item: T) {
        if sequence == self.next_sequence {
            self.ready.push_back(item);
            self.next_sequence = sequence.saturating_add(1);
            self.release_through(sequence);
        } else {
            self.pending.entry(sequence).or_insert(item);
        }
    }

    /// Releases the pending items up to `last_sequence`, and those that follow them without a missing number.
    fn release_through(&mut self, last_sequence: u64) {
        while let Some(entry) = self.pending.first_entry()
            && *entry.key() <= last_sequence.max(self.next_sequence)
        {
            self.next_sequence = entry.key().saturating_add(1);
            self.ready.push_back(entry.remove());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn push_buffers(sequencer: &mut Sequencer<u64>, buffers: &[&[u64]]) -> Vec<u64> {
        for sequences in buffers {
            sequencer.push_buffer_items(sequences.iter().map(|&sequence| (Some(sequence), sequence)));
        }
        std::iter::from_fn(|| sequencer.pop()).collect()
    }

    #[test]
    fn duplicates_are_removed() {
        assert_eq!(push_buffers(&mut Sequencer::new(8), &[&[0], &[0, 1, 1], &[1, 2], &[2]]), [0, 1, 2]);
    }

    #[test]
    fn early_and_late_events_are_reordered() {
        let mut sequencer = Sequencer::new(8);
        sequencer.push_event_item(Some(1), 1);
        assert_eq!(push_buffers(&mut sequencer, &[&[0, 3]]), [0, 1]);
        sequencer.push_event_item(Some(2), 2);
        assert_eq!(push_buffers(&mut sequencer, &[]), [2, 3]);
    }

    #[test]
    fn missing_item_is_skipped_at_the_limit() {
        let mut sequencer = Sequencer::new(2);
        assert_eq!(push_buffers(&mut sequencer, &[&[0], &[5], &[6]]), [0]);
        assert_eq!(push_buffers(&mut sequencer, &[&[7], &[8]]), [5, 6, 7, 8]);
    }

    #[test]
    fn restart_is_distinguished_from_a_duplicate() {
        let mut sequencer = Sequencer::new(8);
        assert_eq!(push_buffers(&mut sequencer, &[&[0], &[1], &[0]]), [0, 1, 0]);
        sequencer.expect_restart();
        assert_eq!(push_buffers(&mut sequencer, &[&[0], &[0]]), [0]);
    }
}
