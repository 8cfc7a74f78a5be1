//! Splits a stream of samples into overlapping frames.

/// Buffers the samples that future frames need.
#[derive(Clone, Debug)]
pub struct Framer {
    length: usize,
    hop: usize,
    samples: Vec<f32>,
    /// The index at which the next frame starts. It can exceed the buffer if `hop` exceeds `length`.
    next_start: usize,
}

impl Framer {
    /// Frames of `length` samples every `hop` samples. The first starts at the first sample.
    pub fn new(length: usize, hop: usize) -> Self {
        Self { length, hop, samples: Vec::new(), next_start: 0 }
    }

    /// Adds samples without taking frames.
    pub fn append(&mut self, samples: &[f32]) {
        let consumed_count = self.next_start.min(self.samples.len());
        self.samples.drain(..consumed_count);
        self.next_start -= consumed_count;
        self.samples.extend_from_slice(samples);
    }

    /// Adds samples. Returns the number of frames that became complete, and the samples from the start of the first.
    pub fn push(&mut self, samples: &[f32]) -> (usize, &[f32]) {
        self.append(samples);
        let available = self.samples.get(self.next_start..).unwrap_or_default();
        let frame_count = available.len().checked_sub(self.length).map_or(0, |surplus| surplus / self.hop + 1);
        self.next_start += frame_count * self.hop;
        (frame_count, available)
    }

    /// Discards the buffered samples, so that the next sample starts a frame.
    pub fn reset(&mut self) {
        self.samples.clear();
        self.next_start = 0;
    }
}
