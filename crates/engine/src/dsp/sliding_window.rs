//! A window that slides over a stream of rows.

/// Presents each row with `radius` rows on either side. The first and last rows are repeated beyond the ends.
#[derive(Clone, Debug)]
pub struct SlidingWindow {
    width: usize,
    radius: usize,
    values: Vec<f32>,
}

/// A center row and its neighbors.
#[derive(Clone, Copy)]
pub struct WindowView<'a> {
    values: &'a [f32],
    width: usize,
    center_index: usize,
}

impl<'a> WindowView<'a> {
    /// A view of `values`, which holds rows of `width` values, centered on the row `center_index`.
    pub fn new(values: &'a [f32], width: usize, center_index: usize) -> Self {
        Self { values, width, center_index }
    }

    /// The row at `offset` from the center.
    #[inline(always)]
    pub fn row(self, offset: isize) -> &'a [f32] {
        &self.values[self.center_index.wrapping_add_signed(offset) * self.width..][..self.width]
    }

    /// Writes each column's least-squares slope over the rows at `offset ± radius`. `radius` is at least 1.
    #[inline(always)]
    pub fn compute_slopes(self, offset: isize, radius: usize, slopes: &mut [f32]) {
        slopes.fill(0.0);
        for m in 1..=radius as isize {
            for ((slope, later), earlier) in slopes.iter_mut().zip(self.row(offset + m)).zip(self.row(offset - m)) {
                *slope += m as f32 * (later - earlier);
            }
        }
        let denominator = sum_squared_offsets(radius);
        for slope in slopes {
            *slope /= denominator;
        }
    }
}

/// Σ m² over m = −`radius` … `radius`: the denominator of a least-squares slope.
pub fn sum_squared_offsets(radius: usize) -> f32 {
    (radius * (radius + 1) * (2 * radius + 1) / 3) as f32
}

impl SlidingWindow {
    pub fn new(width: usize, radius: usize) -> Self {
        Self { width, radius, values: Vec::new() }
    }

    /// Adds `rows`, and calls `visit` for each row whose neighbors are now available. If `is_last`, the remaining rows
    /// are visited too, and the next push starts a new stream.
    pub fn push(&mut self, rows: &[f32], is_last: bool, mut visit: impl FnMut(WindowView)) {
        let Self { width, radius, ref mut values } = *self;
        if values.is_empty() && !rows.is_empty() {
            for _ in 0..radius {
                values.extend_from_slice(&rows[..width]);
            }
        }
        values.extend_from_slice(rows);
        if is_last && !values.is_empty() {
            for _ in 0..radius {
                values.extend_from_within(values.len() - width..);
            }
        }
        let ready_count = (values.len() / width).saturating_sub(2 * radius);
        for index in 0..ready_count {
            visit(WindowView::new(values, width, index + radius));
        }
        values.drain(..if is_last { values.len() } else { ready_count * width });
    }
}
