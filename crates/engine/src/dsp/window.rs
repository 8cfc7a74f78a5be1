//! Analysis windows.

use std::f64::consts::TAU;

/// A raised-cosine window. Symmetric ones end as they begin; periodic ones leave that sample out.
#[derive(Clone, Copy, Debug)]
pub enum Window {
    SymmetricHamming,
    PeriodicHamming,
    PeriodicHann,
    /// Kaldi's: a symmetric Hann window to the power 0.85.
    Povey,
}

impl Window {
    pub fn compute_weights(self, length: usize) -> Vec<f32> {
        let (pedestal, period, power) = match self {
            Self::SymmetricHamming => (0.54, length - 1, 1.0),
            Self::PeriodicHamming => (0.54, length, 1.0),
            Self::PeriodicHann => (0.5, length, 1.0),
            Self::Povey => (0.5, length - 1, 0.85),
        };
        let weight = |i| pedestal - (1.0 - pedestal) * (TAU * i as f64 / period as f64).cos();
        (0..length).map(|i| weight(i).powf(power) as f32).collect()
    }
}
