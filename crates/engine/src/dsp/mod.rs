//! Signal-processing primitives that the analyses share: framing, spectra, filter banks and SIMD kernels.

mod bands;
mod fft;
pub mod filterbank;
mod framer;
mod matrix;
mod running_moments;
pub mod simd;
mod slice_queue;
mod sliding_window;
mod window;

pub use bands::{BandAnalyzer, BandSpec, Conditioning, EnergySource, Scale};
pub use filterbank::Filter;
pub use framer::Framer;
pub use matrix::Matrix;
pub use running_moments::RunningMoments;
pub use slice_queue::SliceQueue;
pub use sliding_window::{SlidingWindow, WindowView, sum_squared_offsets};
pub use window::Window;
