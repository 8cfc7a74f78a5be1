//! First and second deltas, as Voicebox, Kaldi and librosa define them.
//!
//! All three take the least-squares slope over ±`radius` rows as the first delta.

use super::settings::DeltaMethod;
use crate::dsp::{SlidingWindow, WindowView, sum_squared_offsets};

pub struct Deltas {
    kernel: Kernel,
    edges: Edges,
}

/// Computes the deltas at the center of a window.
struct Kernel {
    method: DeltaMethod,
    order_count: usize,
    radius: usize,
    /// Kaldi's or librosa's filter for the second delta.
    second_order_weights: Vec<f32>,
    scratch: Vec<f32>,
}

/// The handling of rows whose window extends beyond the signal.
enum Edges {
    /// The first and last rows are repeated.
    Repeated(SlidingWindow),
    /// The window is shifted to lie within the signal. That is SciPy's mode `interp`, because the derivative of a
    /// fitted polynomial of the same order is constant.
    Shifted { rows: Vec<f32>, next_index: usize },
}

impl Deltas {
    pub fn new(method: DeltaMethod, order_count: usize, radius: usize, width: usize) -> Self {
        let kernel = Kernel::new(method, order_count, radius, width);
        let edges = match method {
            DeltaMethod::Librosa => Edges::Shifted { rows: Vec::new(), next_index: 0 },
            _ => Edges::Repeated(SlidingWindow::new(width, kernel.look_ahead_rows())),
        };
        Self { kernel, edges }
    }

    /// The maximum number of rows that must follow a row before it is returned.
    pub fn look_ahead_rows(&self) -> usize {
        self.kernel.look_ahead_rows()
    }

    /// Adds static rows, and appends the completed rows with their deltas to `output`. If `is_last`, the signal ends.
    pub fn push(&mut self, static_rows: &[f32], is_last: bool, output: &mut Vec<f32>) {
        let kernel = &mut self.kernel;
        match &mut self.edges {
            Edges::Repeated(window) => {
                window.push(static_rows, is_last, |view| kernel.append_row(view.row(0), view, output));
            }
            Edges::Shifted { rows, next_index } => {
                rows.extend_from_slice(static_rows);
                let width = kernel.scratch.len();
                let row_count = rows.len() / width;
                let window_length = 2 * kernel.radius + 1;
                if is_last {
                    // librosa rejects a signal that is shorter than the window. Here the window shrinks to fit.
                    let radius = kernel.radius.min(row_count.saturating_sub(1) / 2);
                    let mut kernel = Kernel::new(kernel.method, kernel.order_count, radius, width);
                    kernel.append_shifted_rows(rows, *next_index..row_count, output);
                    rows.clear();
                    *next_index = 0;
                } else if row_count >= window_length {
                    kernel.append_shifted_rows(rows, *next_index..row_count - kernel.radius, output);
                    rows.drain(..(row_count - window_length) * width);
                    *next_index = kernel.radius + 1;
                }
            }
        }
    }
}

impl Kernel {
    fn new(method: DeltaMethod, order_count: usize, radius: usize, width: usize) -> Self {
        let second_order_weights = match method {
            DeltaMethod::Voicebox => Vec::new(),
            DeltaMethod::Kaldi => design_repeated_slope_filter(radius),
            DeltaMethod::Librosa => design_curvature_filter(radius),
        };
        Self { method, order_count, radius, second_order_weights, scratch: vec![0.0; width] }
    }

    fn look_ahead_rows(&self) -> usize {
        match self.method {
            DeltaMethod::Voicebox => self.radius + self.order_count - 1,
            DeltaMethod::Kaldi => self.radius * self.order_count,
            // The first row needs a complete window.
            DeltaMethod::Librosa => 2 * self.radius,
        }
    }

    /// Appends the rows at `indices`, each with the deltas of the nearest window that lies within `rows`.
    fn append_shifted_rows(&mut self, rows: &[f32], indices: std::ops::Range<usize>, output: &mut Vec<f32>) {
        let width = self.scratch.len();
        for index in indices {
            let center_index = index.clamp(self.radius, rows.len() / width - 1 - self.radius);
            self.append_row(&rows[index * width..][..width], WindowView::new(rows, width, center_index), output);
        }
    }

    /// Appends `statics`, then the deltas at the center of `view`.
    fn append_row(&mut self, statics: &[f32], view: WindowView, output: &mut Vec<f32>) {
        output.extend_from_slice(statics);
        let start = output.len();
        output.resize(start + self.order_count * statics.len(), 0.0);
        if self.radius == 0 {
            return;
        }
        let (first_deltas, second_deltas) = output[start..].split_at_mut(statics.len());
        view.compute_slopes(0, self.radius, first_deltas);
        if second_deltas.is_empty() {
            return;
        }
        if self.method == DeltaMethod::Voicebox {
            view.compute_slopes(1, self.radius, second_deltas);
            view.compute_slopes(-1, self.radius, &mut self.scratch);
            for (delta, earlier_slope) in second_deltas.iter_mut().zip(&self.scratch) {
                *delta = (*delta - earlier_slope) / 2.0;
            }
        } else {
            let first_offset = -(self.second_order_weights.len() as isize / 2);
            for (offset, weight) in (first_offset..).zip(&self.second_order_weights) {
                for (delta, value) in second_deltas.iter_mut().zip(view.row(offset)) {
                    *delta += weight * value;
                }
            }
        }
    }
}

/// The slope filter convolved with itself.
fn design_repeated_slope_filter(radius: usize) -> Vec<f32> {
    let get_slope_weight = |tap: usize| (tap as f32 - radius as f32) / sum_squared_offsets(radius);
    let mut weights = vec![0.0; 4 * radius + 1];
    for i in 0..=2 * radius {
        for j in 0..=2 * radius {
            weights[i + j] += get_slope_weight(i) * get_slope_weight(j);
        }
    }
    weights
}

/// The second derivative of the least-squares parabola (Savitzky and Golay).
fn design_curvature_filter(radius: usize) -> Vec<f32> {
    let r = radius as f64;
    let denominator = r * (r + 1.0) * (4.0 * r * r - 1.0) * (2.0 * r + 3.0);
    let offsets = (0..=2 * radius).map(|tap| tap as f64 - r);
    offsets.map(|m| (30.0 * (3.0 * m * m - r * (r + 1.0)) / denominator) as f32).collect()
}
