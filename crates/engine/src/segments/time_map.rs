//! The mapping from concatenated segments to the original stream.

use std::ops::Range;

/// One segment of a [`TimeMap`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeMapEntry {
    /// The position at which the segment starts in the concatenation.
    pub start: u64,
    /// The segment's positions in the original stream.
    pub original: Range<u64>,
}

impl TimeMapEntry {
    /// The position at which the segment ends in the concatenation.
    pub fn end(&self) -> u64 {
        self.start + (self.original.end - self.original.start)
    }
}

/// Maps positions in a concatenation of segments to positions in the original stream.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TimeMap {
    entries: Vec<TimeMapEntry>,
}

impl TimeMap {
    /// Appends the segment that has the positions `original`, unless it is empty.
    pub fn push(&mut self, original: Range<u64>) {
        if !original.is_empty() {
            self.entries.push(TimeMapEntry { start: self.length(), original });
        }
    }

    /// The segments, in order.
    pub fn entries(&self) -> &[TimeMapEntry] {
        &self.entries
    }

    /// The total length of the segments.
    pub fn length(&self) -> u64 {
        self.entries.last().map_or(0, TimeMapEntry::end)
    }

    /// Maps the start of an interval. A `position` on a join maps to the start of the later segment, and one past the
    /// end of the concatenation maps to the end of the last segment. An empty map returns 0.
    pub fn to_original(&self, position: u64) -> u64 {
        self.map_in_entry(self.entries.partition_point(|entry| entry.end() <= position), position)
    }

    /// Maps the end of an interval: as [`Self::to_original`], but a `position` on a join maps to the end of the
    /// earlier segment.
    pub fn to_original_end(&self, position: u64) -> u64 {
        self.map_in_entry(self.entries.partition_point(|entry| entry.end() < position), position)
    }

    fn map_in_entry(&self, index: usize, position: u64) -> u64 {
        match self.entries.get(index) {
            Some(entry) => entry.original.start + (position - entry.start),
            None => self.entries.last().map_or(0, |entry| entry.original.end),
        }
    }
}

impl FromIterator<Range<u64>> for TimeMap {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(segments: I) -> Self {
        let mut map = Self::default();
        for segment in segments {
            map.push(segment);
        }
        map
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_and_ends_map_to_opposite_sides_of_a_join() {
        let map = TimeMap::from_iter([100..110, 150..150, 200..230]);
        assert_eq!(map.length(), 40);
        let positions = [0, 9, 10, 11, 40, 99];
        assert_eq!(positions.map(|position| map.to_original(position)), [100, 109, 200, 201, 230, 230]);
        assert_eq!(positions.map(|position| map.to_original_end(position)), [100, 109, 110, 201, 230, 230]);
    }
}
