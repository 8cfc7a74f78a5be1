//! Banks of triangular filters: mel, as three tools define it, and HFCC-E.

use std::ops::Range;

/// Weights for consecutive bins. There are none if the filter falls between two bins.
#[derive(Clone, Debug)]
pub struct Filter {
    pub first_bin: usize,
    pub weights: Vec<f32>,
}

impl Filter {
    /// The mean of some bins.
    pub fn mean_of(bins: Range<usize>) -> Self {
        Self { first_bin: bins.start, weights: vec![1.0 / bins.len() as f32; bins.len()] }
    }

    /// A bank that gives the spectrum itself.
    pub fn single_bins(fft_size: usize) -> Vec<Self> {
        (0..=fft_size / 2).map(|bin| Self::mean_of(bin..bin + 1)).collect()
    }

    /// The bins from the first filter's first to the last filter's last.
    pub fn covered_bins(filters: &[Self]) -> Range<usize> {
        let used = || filters.iter().filter(|filter| !filter.weights.is_empty());
        let start = used().map(|filter| filter.first_bin).min().unwrap_or(0);
        start..used().map(|filter| filter.first_bin + filter.weights.len()).max().unwrap_or(0)
    }

    /// The same shape, with weights that add up to one.
    pub fn with_unit_sum(mut self) -> Self {
        let sum: f32 = self.weights.iter().sum();
        for weight in &mut self.weights {
            *weight /= sum;
        }
        self
    }
}

/// A filter, before it is sampled at the bins of a DFT.
#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// The lower edge, the center and the upper edge, in Hz.
    pub corners: [f64; 3],
    height: f64,
    /// The frequency scale on which the sides are straight.
    axis: fn(f64) -> f64,
}

impl Triangle {
    pub fn sample(&self, rate: u32, fft_size: usize) -> Filter {
        // Keeps rounding from putting a bin that lies on an edge inside the filter.
        const EDGE_BINS: f64 = 1e-9;
        let spacing = f64::from(rate) / fft_size as f64;
        let first_bin = (self.corners[0] / spacing + EDGE_BINS) as usize + 1;
        let end_bin = ((self.corners[2] / spacing - EDGE_BINS).ceil() as usize).min(fft_size / 2 + 1);
        let [low, center, high] = self.corners.map(self.axis);
        let weights = (first_bin..end_bin).map(|bin| {
            let position = (self.axis)(bin as f64 * spacing);
            (self.height * f64::min((position - low) / (center - low), (high - position) / (high - center))) as f32
        });
        Filter { first_bin: first_bin.min(fft_size / 2), weights: weights.collect() }
    }
}

/// The mel scale, without its constant factor.
fn hz_to_mel(hz: f64) -> f64 {
    (hz / 700.0).ln_1p()
}

fn mel_to_hz(mel: f64) -> f64 {
    700.0 * mel.exp_m1()
}

/// Slaney's scale is linear up to 1 kHz (15 steps), then takes 27 steps for each factor of 6.4.
fn hz_to_slaney(hz: f64) -> f64 {
    if hz < 1000.0 { hz * 0.015 } else { 15.0 + 27.0 * (hz / 1000.0).log(6.4) }
}

fn slaney_to_hz(steps: f64) -> f64 {
    if steps < 15.0 { steps / 0.015 } else { 1000.0 * 6.4f64.powf((steps - 15.0) / 27.0) }
}

fn space_evenly(first: f64, last: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |i| first + (last - first) * i as f64 / (count - 1).max(1) as f64)
}

/// Triangles that reach to their neighbors' centers and are straight in mel, as in Voicebox
/// (height 2) and Kaldi (height 1).
pub fn design_mel_bank(count: usize, hz: Range<f64>, height: f64) -> Vec<Triangle> {
    let corners: Vec<_> = space_evenly(hz_to_mel(hz.start), hz_to_mel(hz.end), count + 2).map(mel_to_hz).collect();
    corners.windows(3).map(|c| Triangle { corners: [c[0], c[1], c[2]], height, axis: hz_to_mel }).collect()
}

/// librosa's triangles: spaced on Slaney's scale, straight in Hz, and of unit area.
pub fn design_slaney_bank(count: usize, hz: Range<f64>) -> Vec<Triangle> {
    let steps = space_evenly(hz_to_slaney(hz.start), hz_to_slaney(hz.end), count + 2);
    let corners: Vec<_> = steps.map(slaney_to_hz).collect();
    let triangle = |c: &[f64]| Triangle { corners: [c[0], c[1], c[2]], height: 2.0 / (c[2] - c[0]), axis: |hz| hz };
    corners.windows(3).map(triangle).collect()
}

/// The HFCC-E bank (Skowronski and Harris, 2004): centers spaced in mel, and half of each base
/// `e_factor` times the ear's equivalent rectangular bandwidth. `None` if the filters are so wide
/// that the first center is not below the last.
pub fn design_hfcc_bank(count: usize, hz: Range<f64>, e_factor: f64) -> Option<Vec<Triangle>> {
    // ERB(f) = af² + bf + c (Moore and Glasberg, 1983).
    let [a, b, c] = [6.23e-6, 0.09339, 28.52].map(|coefficient| coefficient * e_factor);
    // The center of the filter whose lower (side 1) or upper (side −1) edge is given.
    let center_from_edge = |edge: f64, side: f64| {
        let u = 700.0 + edge;
        let qa = 1.0 / u - 2.0 * side * a;
        let qb = 1400.0 / u - 2.0 * side * b;
        let qc = 490_000.0 / u - u - 2.0 * side * c;
        (-qb + (qb * qb - 4.0 * qa * qc).sqrt()) / (2.0 * qa)
    };
    let first = center_from_edge(hz.start, 1.0);
    let last = center_from_edge(hz.end, -1.0);
    let triangle = |center: f64| {
        let half_base = (a * center + b) * center + c;
        let low = half_base.hypot(700.0 + center) - half_base - 700.0;
        Triangle { corners: [low, center, low + 2.0 * half_base], height: 1.0, axis: |hz| hz }
    };
    (e_factor > 0.0 && hz.start < first && first < last)
        .then(|| space_evenly(hz_to_mel(first), hz_to_mel(last), count).map(mel_to_hz).map(triangle).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corners_follow_the_published_designs() {
        let hfcc = |e_factor| design_hfcc_bank(29, 0.0..8000.0, e_factor).unwrap();
        for (triangle, expected) in [
            (design_mel_bank(29, 0.0..8000.0, 2.0)[1], [61.34, 128.06, 200.62]),
            (hfcc(1.0)[0], [0.0, 30.72, 62.79]),
            (hfcc(1.0)[14], [1472.72, 1665.51, 1875.40]),
            (hfcc(5.0)[28], [2338.24, 4441.27, 8000.0]),
        ] {
            for (corner, expected) in triangle.corners.iter().zip(expected) {
                assert!((corner - expected).abs() < 0.01, "{corner} is not {expected}");
            }
        }
    }

    #[test]
    fn excessive_e_factor_is_rejected() {
        for e_factor in [30.0, 114.0, 1000.0] {
            assert!(design_hfcc_bank(29, 0.0..8000.0, e_factor).is_none());
        }
    }

    #[test]
    fn short_transforms_leave_low_filters_empty() {
        let empty = |bank: Vec<Triangle>| bank.iter().filter(|t| t.sample(16000, 32).weights.is_empty()).count();
        assert_eq!(empty(design_mel_bank(29, 0.0..8000.0, 2.0)), 9);
        assert_eq!(empty(design_hfcc_bank(29, 0.0..8000.0, 1.0).unwrap()), 11);
    }
}
