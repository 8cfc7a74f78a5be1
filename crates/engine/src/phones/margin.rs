//! Maximum margin clustering of a window of frames into two clusters.
//!
//! The margin is that of a least-squares support vector machine with a Gaussian kernel K. Its cost for
//! labels y is yᵀ(K + ρI)⁻¹y, so one inversion serves every labeling, and the effect of changing a
//! label is known at once (Gieseke, Pahikkala and Kramer, 2009).

use crate::dsp::simd::{LANES, exp, load, store};
use fearless_simd::prelude::*;

pub const WINDOW_FRAMES: usize = 18;
const ROW_LENGTH: usize = WINDOW_FRAMES.next_multiple_of(LANES);
/// Without a minimum size, the widest margin would separate a single outlier.
const MIN_CLUSTER_SIZE: u32 = 5;
const RIDGE: f32 = 1.0;

/// A value for each pair of frames.
pub type Matrix = [[f32; ROW_LENGTH]; WINDOW_FRAMES];

/// Adds a multiple of one row to another.
#[inline(always)]
fn add_scaled<S: Simd>(simd: S, row: &mut [f32; ROW_LENGTH], other: &[f32; ROW_LENGTH], factor: f32) {
    for column in (0..ROW_LENGTH).step_by(LANES) {
        store(load(simd, other, column).mul_add(factor, load(simd, row, column)), row, column);
    }
}

/// (K + ρI)⁻¹, for a kernel as wide as the mean of the squared distances.
#[inline(always)]
fn invert_kernel<S: Simd>(simd: S, distances: &Matrix) -> Matrix {
    let mut sums = [0.0; ROW_LENGTH];
    for row in distances {
        add_scaled(simd, &mut sums, row, 1.0);
    }
    let scale = -((WINDOW_FRAMES * WINDOW_FRAMES) as f32) / (sums.iter().sum::<f32>() + 1e-6);
    let mut matrix = *distances;
    for (i, row) in matrix.iter_mut().enumerate() {
        for column in (0..ROW_LENGTH).step_by(LANES) {
            store(exp(load(simd, row, column) * scale), row, column);
        }
        row[i] += RIDGE;
    }
    // Gauss-Jordan in place. The matrix is positive definite, so it needs no pivoting.
    for k in 0..WINDOW_FRAMES {
        let mut pivot = [0.0; ROW_LENGTH];
        let scale = 1.0 / matrix[k][k];
        matrix[k][k] = 1.0;
        add_scaled(simd, &mut pivot, &matrix[k], scale);
        // Adding 1 here replaces clearing column k in each row.
        let mut step = pivot;
        step[k] += 1.0;
        for row in &mut matrix {
            let factor = row[k];
            add_scaled(simd, row, &step, -factor);
        }
        matrix[k] = pivot;
    }
    matrix
}

/// A labeling y, as bits, with A·y and the change in yᵀAy since the search began.
#[derive(Clone, Copy)]
struct Labeling {
    bits: u32,
    products: [f32; ROW_LENGTH],
    cost: f32,
}

impl Labeling {
    #[inline(always)]
    fn label(&self, frame: usize) -> f32 {
        if self.bits >> frame & 1 == 1 { 1.0 } else { -1.0 }
    }

    #[inline(always)]
    fn compute_flip_cost(&self, inverse: &Matrix, frame: usize) -> f32 {
        4.0 * (inverse[frame][frame] - self.label(frame) * self.products[frame])
    }

    #[inline(always)]
    fn flip_label<S: Simd>(&mut self, simd: S, inverse: &Matrix, frame: usize) {
        self.cost += self.compute_flip_cost(inverse, frame);
        let factor = -2.0 * self.label(frame);
        add_scaled(simd, &mut self.products, &inverse[frame], factor);
        self.bits ^= 1 << frame;
    }
}

fn is_balanced(bits: u32) -> bool {
    (MIN_CLUSTER_SIZE..=WINDOW_FRAMES as u32 - MIN_CLUSTER_SIZE).contains(&bits.count_ones())
}

/// Returns one bit for each frame, which is its cluster, given the squared distances between frames. The search starts
/// from the best division in time, then moves single frames while that widens the margin.
#[inline(always)]
pub fn cluster_frames<S: Simd>(simd: S, distances: &Matrix) -> u32 {
    let inverse = invert_kernel(simd, distances);
    let mut trial = Labeling { bits: 0, products: [0.0; ROW_LENGTH], cost: 0.0 };
    for row in &inverse {
        add_scaled(simd, &mut trial.products, row, -1.0);
    }
    let mut best = Labeling { cost: f32::MAX, ..trial };
    for frame in 0..WINDOW_FRAMES {
        trial.flip_label(simd, &inverse, frame);
        if is_balanced(trial.bits) && trial.cost < best.cost {
            best = trial;
        }
    }
    for _ in 0..WINDOW_FRAMES {
        let mut best_frame = None;
        let mut min_cost = -1e-4;
        for frame in 0..WINDOW_FRAMES {
            let cost = best.compute_flip_cost(&inverse, frame);
            if cost < min_cost && is_balanced(best.bits ^ 1 << frame) {
                best_frame = Some(frame);
                min_cost = cost;
            }
        }
        let Some(frame) = best_frame else { break };
        best.flip_label(simd, &inverse, frame);
    }
    best.bits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{dsp::simd::vectorized, testing::generate_noise};

    #[test]
    fn local_search_matches_exhaustive_search() {
        for expected in [0b111_1111, 0b11_0000_1111_1100_0000u32] {
            let points: Vec<f32> = generate_noise(1, WINDOW_FRAMES, 0.3)
                .iter()
                .zip(0..)
                .map(|(x, i)| x + (expected >> i & 1) as f32)
                .collect();
            let distances: Matrix = std::array::from_fn(|i| {
                std::array::from_fn(|j| points.get(j).map_or(0.0, |other| (points[i] - other).powi(2)))
            });
            let inverse = vectorized!(simd => invert_kernel(simd, &distances));
            let width = distances.as_flattened().iter().sum::<f32>() / (WINDOW_FRAMES * WINDOW_FRAMES) as f32;
            for (i, j) in [(0, 0), (3, 11), (17, 17), (16, 2)] {
                let kernel = |k: usize| (-distances[k][j] / width).exp() + if k == j { RIDGE } else { 0.0 };
                let product: f32 = (0..WINDOW_FRAMES).map(|k| inverse[i][k] * kernel(k)).sum();
                assert!((product - f32::from(i == j)).abs() < 1e-4);
            }
            let cost = |bits: u32| {
                let pairs = (0..WINDOW_FRAMES).flat_map(|i| (0..i).map(move |j| (i, j)));
                pairs.filter(|(i, j)| (bits >> i ^ bits >> j) & 1 == 1).map(|(i, j)| -inverse[i][j]).sum::<f32>()
            };
            let labelings =
                (0..1 << (WINDOW_FRAMES - 1)).filter(|&bits| is_balanced(bits)).map(|bits| (bits, cost(bits)));
            let best = labelings.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
            let actual = vectorized!(simd => cluster_frames(simd, &distances));
            for bits in [best, actual] {
                assert!(bits == expected || bits ^ expected == (1 << WINDOW_FRAMES) - 1, "{bits:b}");
            }
        }
    }
}
