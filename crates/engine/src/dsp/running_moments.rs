//! A running mean and variance.

/// The mean and variance of all values until there are `span` of them, and exponentially weighted ones afterwards.
#[derive(Clone, Debug)]
pub struct RunningMoments {
    span: f64,
    count: f64,
    mean: f64,
    variance: f64,
}

impl RunningMoments {
    /// Creates statistics of about the last `span` values.
    pub fn new(span: f64) -> Self {
        Self { span: span.max(2.0), count: 0.0, mean: 0.0, variance: 0.0 }
    }

    pub fn add(&mut self, value: f32) {
        // Prevents a constant input from decaying into denormal numbers, which are slow.
        const DENORMAL_GUARD: f64 = 1e-30;
        self.count = (self.count + 1.0).min(self.span);
        let weight = 1.0 / self.count;
        let difference = f64::from(value) - self.mean + DENORMAL_GUARD;
        self.mean += weight * difference;
        self.variance = (1.0 - weight) * (self.variance + weight * difference * difference) + DENORMAL_GUARD;
    }

    pub fn mean(&self) -> f32 {
        self.mean as f32
    }

    pub fn deviation(&self) -> f32 {
        self.variance.sqrt() as f32
    }
}
