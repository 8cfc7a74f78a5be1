//! The settings of feature extraction, and each convention's defaults.

use std::time::Duration;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// The tool whose computation is reproduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Convention {
    /// Voicebox's melcepst: Hamming window, filters on the magnitude, natural logarithm
    #[default]
    Voicebox,
    /// Kaldi's compute-mfcc-feats and compute-fbank-feats, without dither
    Kaldi,
    /// librosa's mfcc, and its melspectrogram in decibels
    Librosa,
    /// Whisper's log-mel spectrogram, computed at 16 kHz
    Whisper,
}

/// The values in a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Output {
    /// Cepstral coefficients
    #[default]
    Cepstra,
    /// Log filter bank energies
    Filterbank,
}

/// The shape of the filter bank.
#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Filterbank {
    /// Mel-spaced filters whose width is the equivalent rectangular bandwidth times the E-factor
    Hfcc,
    /// Mel-spaced filters that extend to their neighbors' centers
    Mel,
}

/// The column before the coefficients or the bands.
#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Energy {
    /// No energy column
    None,
    /// The zeroth cepstral coefficient; no column with filterbank output
    C0,
    /// The logarithm of the frame's energy
    Log,
}

/// The definition of the second deltas, and of the deltas at the ends of the signal.
#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum DeltaMethod {
    /// Voicebox's: the second delta is the central difference of the deltas
    Voicebox,
    /// Kaldi's add-deltas: the second delta is the regression applied twice
    Kaldi,
    /// librosa.feature.delta: Savitzky-Golay derivatives
    Librosa,
}

/// The settings of [`Cepstra`](super::Cepstra). Start from [`Settings::of`] a convention.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The tool whose computation is reproduced.
    pub convention: Convention,
    /// Whether a row holds cepstral coefficients or log band energies.
    pub output: Output,
    /// The shape of the filter bank.
    pub filterbank: Filterbank,
    /// The width of HFCC filters, in equivalent rectangular bandwidths.
    pub e_factor: f64,
    /// The number of filters.
    pub filters: u32,
    /// The number of coefficients, counted from c₁. Unused with [`Output::Filterbank`].
    pub coefficients: u32,
    /// The length of a frame. Zero selects librosa's default, the FFT size.
    pub frame_length: Duration,
    /// The time between frames. Zero selects librosa's default of 512 samples.
    pub frame_step: Duration,
    /// The FFT size. Zero selects the convention's: the next power of two (for Voicebox, one that leaves no filter
    /// empty; for librosa, at least 2048), or for Whisper the frame length.
    pub fft_size: u32,
    /// The lower edge of the first filter, in Hz.
    pub min_frequency: f64,
    /// The upper edge of the last filter, in Hz. Zero selects half the sample rate.
    pub max_frequency: f64,
    /// The factor `a` of the filter 1 − az⁻¹.
    pub pre_emphasis: f64,
    /// The column before the coefficients or the bands.
    pub energy: Energy,
    /// The number of delta orders that follow the static columns: 0, 1 or 2.
    pub deltas: u32,
    /// The half-width of the deltas' regression, in frames.
    pub delta_window: u32,
    /// The definition of the second deltas, and of the deltas at the ends.
    pub delta_method: DeltaMethod,
    /// Whether each column is normalized to zero mean and unit variance over about the last 6 seconds.
    pub normalize: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            convention: Convention::Voicebox,
            output: Output::Cepstra,
            filterbank: Filterbank::Hfcc,
            e_factor: 1.0,
            filters: 29,
            coefficients: 12,
            frame_length: Duration::from_millis(20),
            frame_step: Duration::from_millis(10),
            fft_size: 0,
            min_frequency: 0.0,
            max_frequency: 0.0,
            pre_emphasis: 0.0,
            energy: Energy::None,
            deltas: 0,
            delta_window: 4,
            delta_method: DeltaMethod::Voicebox,
            normalize: false,
        }
    }
}

impl Settings {
    /// The number of values in a row.
    pub fn columns(&self) -> u32 {
        let static_count = match self.output {
            Output::Cepstra => self.coefficients + u32::from(self.energy != Energy::None),
            Output::Filterbank => self.filters + u32::from(self.energy == Energy::Log),
        };
        static_count * (1 + self.deltas)
    }

    /// A convention's defaults.
    pub fn of(convention: Convention) -> Self {
        let mel = Self { convention, filterbank: Filterbank::Mel, ..Self::default() };
        match convention {
            Convention::Voicebox => Self::default(),
            Convention::Kaldi => Self {
                filters: 23,
                frame_length: Duration::from_millis(25),
                min_frequency: 20.0,
                pre_emphasis: 0.97,
                energy: Energy::Log,
                delta_window: 2,
                delta_method: DeltaMethod::Kaldi,
                ..mel
            },
            Convention::Librosa => Self {
                filters: 128,
                coefficients: 19,
                frame_length: Duration::ZERO,
                frame_step: Duration::ZERO,
                energy: Energy::C0,
                delta_method: DeltaMethod::Librosa,
                ..mel
            },
            Convention::Whisper => {
                Self { output: Output::Filterbank, filters: 80, frame_length: Duration::from_millis(25), ..mel }
            }
        }
    }

    /// A convention's defaults for `output`. No tool adds an energy column to its filter bank output by default.
    pub fn of_output(convention: Convention, output: Output) -> Self {
        let defaults = Self::of(convention);
        let energy = if output == Output::Filterbank { Energy::None } else { defaults.energy };
        Self { output, energy, ..defaults }
    }
}
