//! Computes filter bank outputs from frames.
//!
//! Two kernels apply the same operations in the same order, so a frame's result does not depend on which computes it.

mod frame_group;
mod single_frame;
mod spec;

pub use spec::{BandSpec, Conditioning, EnergySource, Scale};

use super::simd::vectorized;
use fearless_simd::prelude::*;
use frame_group::FrameGroupKernel;
use single_frame::SingleFrameKernel;
use std::sync::Arc;

/// Up to this many frames are faster one at a time than in the lanes of one transform.
const MAX_SINGLE_FRAMES: usize = 3;

/// Computes rows of band values. It holds scratch space but no history, and a frame's result does
/// not depend on which frames are computed beside it. A clone is much cheaper than a new analyzer.
#[derive(Clone)]
pub struct BandAnalyzer {
    kernel: Box<dyn AnyKernel>,
    hop: usize,
    row_length: usize,
    rows: Vec<f32>,
}

impl BandAnalyzer {
    pub fn new(spec: BandSpec) -> Self {
        Self {
            hop: spec.hop,
            row_length: spec.row_length(),
            kernel: vectorized!(simd => Box::new(Kernel::new(simd, spec)) as Box<dyn AnyKernel>),
            rows: Vec::new(),
        }
    }

    /// Returns the rows of `frame_count` frames, the first of which starts at the first sample.
    pub fn compute(&mut self, frame_count: usize, samples: &[f32]) -> &mut [f32] {
        self.rows.resize(frame_count * self.row_length, 0.0);
        let group = self.kernel.lanes();
        for (i, rows) in self.rows.chunks_mut(group * self.row_length).enumerate() {
            self.kernel.compute_rows(&samples[i * group * self.hop..], rows);
        }
        &mut self.rows
    }
}

/// A [`Kernel`] for whichever instruction set was chosen.
trait AnyKernel: Send + Sync {
    fn clone_boxed(&self) -> Box<dyn AnyKernel>;
    fn lanes(&self) -> usize;
    fn compute_rows(&mut self, samples: &[f32], rows: &mut [f32]);
}

impl Clone for Box<dyn AnyKernel> {
    fn clone(&self) -> Self {
        self.clone_boxed()
    }
}

#[derive(Clone)]
struct Kernel<S: Simd> {
    simd: S,
    spec: Arc<BandSpec>,
    frame_group: FrameGroupKernel<S>,
    single_frame: Option<SingleFrameKernel<S>>,
}

impl<S: Simd> Kernel<S> {
    fn new(simd: S, spec: BandSpec) -> Self {
        Self {
            simd,
            frame_group: FrameGroupKernel::new(simd, &spec),
            single_frame: SingleFrameKernel::new(simd, &spec),
            spec: Arc::new(spec),
        }
    }
}

impl<S: Simd> AnyKernel for Kernel<S> {
    fn clone_boxed(&self) -> Box<dyn AnyKernel> {
        Box::new(self.clone())
    }

    fn lanes(&self) -> usize {
        S::f32s::LEN
    }

    fn compute_rows(&mut self, samples: &[f32], rows: &mut [f32]) {
        let spec = &*self.spec;
        match &mut self.single_frame {
            Some(kernel) if rows.len() <= MAX_SINGLE_FRAMES * spec.row_length() => self.simd.vectorize(
                #[inline(always)]
                || {
                    for (index, row) in rows.chunks_exact_mut(spec.row_length()).enumerate() {
                        kernel.compute_row(spec, &samples[index * spec.hop..][..spec.window.len()], row);
                    }
                },
            ),
            _ => self.simd.vectorize(
                #[inline(always)]
                || self.frame_group.compute_rows(spec, samples, rows),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::simd::for_each_level;
    use crate::dsp::{Filter, Window};
    use crate::testing::generate_noise;
    use std::f64::consts::TAU;

    fn compute_textbook_power(frame: &[f32], window: &[f32], size: usize, bin: usize) -> f64 {
        let (mut re, mut im) = (0.0, 0.0);
        for (i, (x, w)) in frame.iter().zip(window).enumerate() {
            let (sin, cos) = (TAU * (i * bin) as f64 / size as f64).sin_cos();
            re += f64::from(x * w) * cos;
            im += f64::from(x * w) * sin;
        }
        re * re + im * im
    }

    #[test]
    fn single_frames_equal_frames_in_lanes() {
        let samples = generate_noise(1, 5000, 1.0);
        let variants = [
            (Scale::Power, Conditioning::None, EnergySource::None),
            (Scale::Magnitude, Conditioning::None, EnergySource::Spectrum),
            (Scale::Power, Conditioning::Centered { pre_emphasis: 0.97 }, EnergySource::Samples),
        ];
        let sizes = [32, 64, 128, 256, 512, 1024, 2048, 4096];
        for (size, (scale, conditioning, energy)) in
            sizes.into_iter().flat_map(|size| variants.map(|variant| (size, variant)))
        {
            let window = Window::SymmetricHamming.compute_weights(size - 7);
            let filters = [Filter::single_bins(size), vec![Filter::mean_of(3..14)]].concat();
            let spec = BandSpec { scale, conditioning, energy, ..BandSpec::power(window, 11, size, filters) };
            for_each_level(|level| {
                let mut analyzer = BandAnalyzer::new(spec.clone());
                let expected = analyzer.compute(MAX_SINGLE_FRAMES + 1, &samples).to_vec();
                for frame_count in 1..=MAX_SINGLE_FRAMES {
                    let actual = analyzer.compute(frame_count, &samples);
                    assert_eq!(actual, &expected[..frame_count * spec.row_length()], "size {size} with {level:?}");
                }
            });
        }
    }

    #[test]
    fn spectra_match_the_textbook_dft_with_every_vector_width() {
        let samples = generate_noise(1, 1200, 1.0);
        for (length, size) in [
            (2, 2),
            (3, 4),
            (8, 8),
            (16, 16),
            (30, 32),
            (160, 160),
            (77, 77),
            (20, 20),
            (400, 400),
            (400, 512),
            (999, 1024),
        ] {
            let window = Window::SymmetricHamming.compute_weights(length);
            let spec = BandSpec::power(window.clone(), 7, size, Filter::single_bins(size));
            let row_length = spec.row_length();
            for_each_level(|_| {
                let mut bands = BandAnalyzer::new(spec.clone());
                let rows = bands.compute(19, &samples[..18 * 7 + length]);
                for (frame, row) in rows.chunks(row_length).enumerate() {
                    for (bin, &power) in row[..=size / 2].iter().enumerate() {
                        let expected = compute_textbook_power(&samples[frame * 7..], &window, size, bin);
                        let error = (f64::from(power) - expected).abs();
                        assert!(error < 1e-5 * length as f64, "size {size}, frame {frame}, bin {bin}");
                    }
                }
            });
        }
    }
}
