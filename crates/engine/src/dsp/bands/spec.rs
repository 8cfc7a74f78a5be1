//! The parameters of a filter bank analysis.

use crate::dsp::filterbank::Filter;
use crate::dsp::simd::LANES;

/// What the filters act on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Magnitude,
    Power,
}

/// What is done to each frame before the window.
#[derive(Clone, Copy, Debug)]
pub enum Conditioning {
    None,
    /// Kaldi's: remove the frame's mean, then pre-emphasize within the frame.
    Centered {
        pre_emphasis: f32,
    },
}

/// Where the energy that follows the bands in each row is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EnergySource {
    None,
    /// The bins that any filter covers. With [`Scale::Magnitude`], the value is the square root of the energy.
    Spectrum,
    /// The samples of a [`Conditioning::Centered`] frame, before pre-emphasis.
    Samples,
}

/// The description of an analysis.
#[derive(Clone, Debug)]
pub struct BandSpec {
    /// Its length is the frame's.
    pub window: Vec<f32>,
    pub hop: usize,
    /// At least the frame's length.
    pub fft_size: usize,
    pub filters: Vec<Filter>,
    pub scale: Scale,
    pub conditioning: Conditioning,
    pub energy: EnergySource,
}

impl BandSpec {
    /// Filters on the power spectrum, and nothing else.
    pub fn power(window: Vec<f32>, hop: usize, fft_size: usize, filters: Vec<Filter>) -> Self {
        Self {
            window,
            hop,
            fft_size,
            filters,
            scale: Scale::Power,
            conditioning: Conditioning::None,
            energy: EnergySource::None,
        }
    }

    /// The values in a row: the bands, the energy if any, and zeros up to a multiple of [`LANES`].
    pub fn row_length(&self) -> usize {
        (self.filters.len() + usize::from(self.energy != EnergySource::None)).next_multiple_of(LANES)
    }
}
