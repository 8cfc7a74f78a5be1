//! Measures of spectral change (Winebarger, section 2).

use super::auditory::{self, AuditoryFeatures, RATE, RowLayout};
use super::frame_grid::FrameGrid;
use super::settings::{Curve, Stage, add_stage_prefix};
use crate::cepstra::{Cepstra, Design};
use crate::dsp::simd::{LANES, load, vectorized};
use crate::dsp::{BandAnalyzer, BandSpec, Framer, Scale, SlidingWindow, WindowView};
use crate::error::SettingsError;
use fearless_simd::{f32x16, prelude::*};

/// The frames on either side that `svf` and `stm` fit their slopes to, and that `mel` averages.
const SVF_RADIUS: usize = 4;
const STM_RADIUS: usize = 2;
pub const MEL_RADIUS: usize = 6;
/// The time constant with which `dcf`'s maximum differences decay.
const DCF_DECAY_SECONDS: f32 = 10.0;

/// Computes the rows that a curve is measured on.
enum RowSource {
    Cepstra(Box<Cepstra>),
    Spectra(Framer, BandAnalyzer),
    Auditory(Box<AuditoryFeatures>),
}

/// Computes one value of a change curve for each frame.
pub struct ChangeCurve {
    curve: Curve,
    source: RowSource,
    window: SlidingWindow,
    /// For `dcf`: each coefficient's maximum recent difference.
    max_differences: [f32; LANES],
    values: Vec<f32>,
    pub grid: FrameGrid,
    /// The number of frames that must follow a frame before its value is known.
    pub look_ahead_frames: usize,
}

impl RowSource {
    /// Returns the source, its frames, and the length of its rows.
    fn new(curve: Curve, stage: &Stage) -> Result<(Self, FrameGrid, usize), SettingsError> {
        Ok(match curve {
            Curve::Mel => {
                let features = AuditoryFeatures::new(RowLayout::Masked);
                (Self::Auditory(Box::new(features)), FrameGrid::AUDITORY, auditory::BANDS)
            }
            Curve::Kl => {
                let spec = BandSpec { scale: Scale::Power, ..Design::new(&stage.to_cepstra_settings(), RATE)?.bands };
                let framer = Framer::new(spec.window.len(), spec.hop);
                let grid = FrameGrid { length: spec.window.len() as u64, hop: spec.hop as u64 };
                let row_length = spec.row_length();
                (Self::Spectra(framer, BandAnalyzer::new(spec)), grid, row_length)
            }
            Curve::Svf | Curve::Dcf | Curve::Stm => {
                let cepstra = Cepstra::new(&stage.to_cepstra_settings(), RATE)?;
                let grid = FrameGrid::from_cepstra(&cepstra);
                let row_length = cepstra.columns();
                (Self::Cepstra(Box::new(cepstra)), grid, row_length)
            }
        })
    }

    fn push(&mut self, samples: &[f32], is_last: bool) -> &[f32] {
        match self {
            Self::Cepstra(cepstra) => cepstra.advance(samples, is_last),
            Self::Auditory(features) => features.push(samples, is_last),
            Self::Spectra(framer, analyzer) => {
                let (frame_count, frames) = framer.push(samples);
                let rows = analyzer.compute(frame_count, frames);
                if is_last {
                    framer.reset();
                }
                rows
            }
        }
    }
}

impl ChangeCurve {
    pub fn new(curve: Curve, stage: &Stage) -> Result<Self, SettingsError> {
        let (source, grid, row_length) =
            RowSource::new(curve, stage).map_err(|error| add_stage_prefix(error, "first"))?;
        let radius = match curve {
            Curve::Svf => SVF_RADIUS,
            Curve::Dcf | Curve::Kl => 1,
            Curve::Stm => STM_RADIUS,
            Curve::Mel => MEL_RADIUS,
        };
        Ok(Self {
            curve,
            source,
            window: SlidingWindow::new(row_length, radius),
            max_differences: [0.0; LANES],
            values: Vec::new(),
            grid,
            look_ahead_frames: radius + if curve == Curve::Mel { auditory::LOOK_AHEAD_FRAMES } else { 0 },
        })
    }

    /// Adds samples, and returns the values that have become known. If `is_last`, the run ends.
    pub fn push(&mut self, samples: &[f32], is_last: bool) -> &[f32] {
        let rows = self.source.push(samples, is_last);
        let decay = 1.0 - self.grid.hop as f32 / (DCF_DECAY_SECONDS * RATE as f32);
        self.values.clear();
        self.window.push(rows, is_last, |view| {
            self.values.push(match self.curve {
                Curve::Svf => sum_squared_slopes(view, SVF_RADIUS).sqrt(),
                Curve::Stm => sum_squared_slopes(view, STM_RADIUS) / view.row(0).len() as f32,
                Curve::Dcf => compute_dcf(view, &mut self.max_differences, decay),
                Curve::Kl => compute_kl_divergence(view.row(-1), view.row(1)),
                Curve::Mel => vectorized!(simd => compute_mel_change(simd, view, 0)),
            });
        });
        &self.values
    }
}

/// The sum in equations 2.1 and 2.8.
#[inline(always)]
fn sum_squared_slopes(view: WindowView, radius: usize) -> f32 {
    let slopes = &mut [0.0; LANES][..view.row(0).len()];
    view.compute_slopes(0, radius, slopes);
    slopes.iter().map(|slope| slope.powi(2)).sum()
}

/// Equations 2.2 to 2.4, with an absolute value and a sum added, and with a decaying maximum in place of the whole
/// signal's.
fn compute_dcf(view: WindowView, max_differences: &mut [f32], decay: f32) -> f32 {
    let mut sum = 0.0;
    for ((later, earlier), max_difference) in view.row(1).iter().zip(view.row(-1)).zip(max_differences) {
        let difference = (later - earlier).abs();
        *max_difference = difference.max(*max_difference * decay).max(1.0);
        sum += difference / *max_difference;
    }
    sum
}

/// Equation 2.7 summed over both directions, where the logarithms cancel. The value spans many decades, so it is
/// compressed by ln(1 + x), which moves no peak.
fn compute_kl_divergence(earlier: &[f32], later: &[f32]) -> f32 {
    const POWER_FLOOR: f32 = 1e-12;
    let ratios = earlier.iter().zip(later).map(|(earlier, later)| (earlier + POWER_FLOOR) / (later + POWER_FLOOR));
    let sum: f32 = ratios.map(|ratio| ratio + 1.0 / ratio - 2.0).sum();
    (sum / earlier.len() as f32).ln_1p()
}

/// The RMS difference between the means of the later and the earlier frames, in the bands from `first_column` on.
#[inline(always)]
pub fn compute_mel_change<S: Simd>(simd: S, view: WindowView, first_column: usize) -> f32 {
    let mut squares = f32x16::splat(simd, 0.0);
    for column in (first_column..first_column + auditory::BANDS).step_by(LANES) {
        let mut difference = f32x16::splat(simd, 0.0);
        for m in 1..=MEL_RADIUS as isize {
            difference += load(simd, view.row(m), column) - load(simd, view.row(-m), column);
        }
        squares = difference.mul_add(difference, squares);
    }
    (squares.reduce_sum() / auditory::BANDS as f32).sqrt() / MEL_RADIUS as f32
}
