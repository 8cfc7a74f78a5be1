//! A queue whose elements are contiguous.

use std::ops::Deref;

/// Dereferences to the queued elements, oldest first. Unlike `Vec::drain`, [`Self::consume`] takes constant time on
/// average, which matters when a stream arrives in small pieces.
#[derive(Clone, Debug, Default)]
pub struct SliceQueue<T> {
    elements: Vec<T>,
    start: usize,
}

impl<T: Copy> SliceQueue<T> {
    pub fn push(&mut self, elements: &[T]) {
        // Each element is moved at most once for every two that were consumed.
        if self.start >= 2 * self.len() {
            self.elements.drain(..self.start);
            self.start = 0;
        }
        self.elements.extend_from_slice(elements);
    }

    /// Removes the oldest `count` elements.
    pub fn consume(&mut self, count: usize) {
        assert!(count <= self.len(), "count {count} exceeds the length {}", self.len());
        self.start += count;
    }
}

impl<T> From<Vec<T>> for SliceQueue<T> {
    fn from(elements: Vec<T>) -> Self {
        Self { elements, start: 0 }
    }
}

impl<T> Deref for SliceQueue<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements[self.start..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_stay_in_order_and_memory_is_bounded() {
        let mut queue = SliceQueue::from(vec![0, 1, 2]);
        for next in 3..1000 {
            queue.push(&[next]);
            queue.consume(1);
            assert_eq!(*queue, [next - 2, next - 1, next]);
        }
        assert!(queue.elements.len() <= 10, "{queue:?}");
    }
}
