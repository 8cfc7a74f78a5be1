//! Maps rows of natural logarithms to a convention's static columns.

use super::design::KALDI_POWER_SCALE;
use super::row_spec::RowSpec;
use super::settings::{Convention, Energy, Output};
use crate::dsp::Matrix;
use crate::dsp::simd::vectorized;
use std::f64::consts::{LN_10, PI};

const KALDI_LIFTER: f64 = 22.0;

/// The map x ↦ `scale` · (x + `offset`) from a natural logarithm to a convention's unit.
#[derive(Clone, Copy)]
pub struct Unit {
    scale: f64,
    offset: f64,
}

impl Unit {
    fn of_bands(convention: Convention) -> Self {
        match convention {
            Convention::Voicebox => Self { scale: 1.0, offset: 0.0 },
            Convention::Kaldi => Self { scale: 1.0, offset: KALDI_POWER_SCALE.ln() },
            Convention::Librosa => Self { scale: 10.0 / LN_10, offset: 0.0 },
            // (log₁₀ x + 4) / 4.
            Convention::Whisper => Self { scale: 0.25 / LN_10, offset: 4.0 * LN_10 },
        }
    }

    fn of_energy(convention: Convention) -> Self {
        match convention {
            // With filters on the magnitude, the analyzer gives the square root of the energy.
            Convention::Voicebox => Self { scale: 2.0, offset: 0.0 },
            Convention::Kaldi => Self::of_bands(convention),
            Convention::Librosa | Convention::Whisper => Self { scale: 1.0, offset: 0.0 },
        }
    }

    #[inline(always)]
    fn convert(self, logarithms: &[f32], values: &mut [f32]) {
        for (value, logarithm) in values.iter_mut().zip(logarithms) {
            *value = self.scale as f32 * (logarithm + self.offset as f32);
        }
    }
}

pub enum Projection {
    Dct { matrix: Matrix, column_count: usize, padded_rows: Vec<f32> },
    Filterbank { band_count: usize, band_unit: Unit, energy_unit: Option<Unit> },
}

impl Projection {
    pub fn new(spec: &RowSpec) -> Self {
        let band_count = spec.filters as usize;
        let band_unit = Unit::of_bands(spec.convention);
        let energy_unit = (spec.energy == Energy::Log).then(|| Unit::of_energy(spec.convention));
        if spec.output == Output::Filterbank {
            return Self::Filterbank { band_count, band_unit, energy_unit };
        }
        let first_order = usize::from(spec.energy == Energy::None);
        let column_count = spec.coefficients as usize + 1 - first_order;
        let get_energy_unit = |column: usize| energy_unit.filter(|_| column == 0);
        let compute_weight = |column: usize, input: usize| match get_energy_unit(column) {
            None if input < band_count => compute_dct_weight(spec, column + first_order, input),
            Some(unit) if input == band_count => unit.scale,
            _ => 0.0,
        };
        let compute_bias = |column: usize| {
            let weight_sum: f64 = (0..spec.input_columns()).map(|input| compute_weight(column, input)).sum();
            (get_energy_unit(column).unwrap_or(band_unit).offset * weight_sum) as f32
        };
        let biases: Vec<_> = (0..column_count).map(compute_bias).collect();
        let matrix = Matrix::new(spec.input_columns(), &biases, |column, input| compute_weight(column, input) as f32);
        Self::Dct { matrix, column_count, padded_rows: Vec::new() }
    }

    pub fn column_count(&self) -> usize {
        match self {
            Self::Dct { column_count, .. } => *column_count,
            Self::Filterbank { band_count, energy_unit, .. } => band_count + usize::from(energy_unit.is_some()),
        }
    }

    /// Replaces `output` by the static columns of `rows`, which start every `stride` values.
    pub fn apply(&mut self, rows: &[f32], stride: usize, output: &mut Vec<f32>) {
        let row_count = rows.len() / stride;
        let column_count = self.column_count();
        output.resize(row_count * column_count, 0.0);
        let output_rows = output.chunks_exact_mut(column_count);
        match *self {
            Self::Dct { ref matrix, ref mut padded_rows, .. } => {
                padded_rows.resize(row_count * matrix.row_length(), 0.0);
                matrix.apply(rows, stride, padded_rows);
                for (output_row, row) in output_rows.zip(padded_rows.chunks_exact(matrix.row_length())) {
                    output_row.copy_from_slice(&row[..column_count]);
                }
            }
            Self::Filterbank { band_count, band_unit, energy_unit } => {
                vectorized!(_ => for (output_row, row) in output_rows.zip(rows.chunks_exact(stride)) {
                    let (energy, bands) = output_row.split_at_mut(column_count - band_count);
                    band_unit.convert(row, bands);
                    if let Some(unit) = energy_unit {
                        unit.convert(&row[band_count..], energy);
                    }
                });
            }
        }
    }
}

/// An element of the orthonormal DCT-II, times the convention's scale and lifter.
fn compute_dct_weight(spec: &RowSpec, order: usize, band: usize) -> f64 {
    let band_count = f64::from(spec.filters);
    let lifter = match spec.convention {
        Convention::Kaldi => 1.0 + KALDI_LIFTER / 2.0 * (PI * order as f64 / KALDI_LIFTER).sin(),
        _ => 1.0,
    };
    let norm = (if order == 0 { 1.0 } else { 2.0 } / band_count).sqrt();
    let basis = (PI * order as f64 * (band as f64 + 0.5) / band_count).cos();
    Unit::of_bands(spec.convention).scale * lifter * norm * basis
}
