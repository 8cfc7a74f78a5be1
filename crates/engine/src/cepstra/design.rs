//! Derives each convention's window, filters and padding from the settings and the sample rate.

use super::settings::{Convention, Energy, Filterbank, Settings};
use crate::dsp::filterbank::{Triangle, design_hfcc_bank, design_mel_bank, design_slaney_bank};
use crate::dsp::{BandSpec, Conditioning, EnergySource, Filter, Scale, Window};
use crate::error::SettingsError;
use crate::time::samples_in;
use std::time::Duration;

/// The maximum FFT size: over a second at 192 kHz.
pub const MAX_FFT_SIZE: u32 = 1 << 18;
/// Kaldi's samples are in 16-bit units, so its powers are larger by this factor.
pub const KALDI_POWER_SCALE: f64 = 32768.0 * 32768.0;
const LIBROSA_FFT_SIZE: usize = 2048;
const LIBROSA_HOP: usize = 512;
const WHISPER_RATE: u32 = 16_000;

/// The samples that are added before and after a signal.
#[derive(Clone, Copy, Default)]
pub struct Padding {
    pub before: usize,
    pub after: usize,
    /// Whether the padding is the signal's mirror image instead of zeros.
    pub is_reflected: bool,
}

/// The parameters of the analysis from samples to log band energies.
pub struct Design {
    /// The rate at which frames are analyzed.
    pub analysis_rate: u32,
    pub bands: BandSpec,
    pub padding: Padding,
    /// Applied to the whole signal. Kaldi's pre-emphasis is applied within each frame instead.
    pub pre_emphasis: f32,
    /// The minimum band value before the logarithm.
    pub floor: f32,
}

/// Lengths in samples.
struct Framing {
    length: usize,
    hop: usize,
    fft_size: usize,
}

impl Design {
    pub fn new(settings: &Settings, rate: u32) -> Result<Self, SettingsError> {
        let analysis_rate = if settings.convention == Convention::Whisper { WHISPER_RATE } else { rate };
        let Framing { length, hop, fft_size } = compute_framing(settings, analysis_rate)?;
        let (fft_size, filters) = sample_filters(settings, analysis_rate, fft_size)?;
        let (window, scale, energy_source) = match settings.convention {
            Convention::Voicebox => (Window::SymmetricHamming, Scale::Magnitude, EnergySource::Spectrum),
            Convention::Kaldi => (Window::Povey, Scale::Power, EnergySource::Samples),
            Convention::Librosa | Convention::Whisper => (Window::PeriodicHann, Scale::Power, EnergySource::Spectrum),
        };
        let energy = if settings.energy == Energy::Log { energy_source } else { EnergySource::None };
        let bands =
            BandSpec { scale, energy, ..BandSpec::power(window.compute_weights(length), hop, fft_size, filters) };
        let pre_emphasis = settings.pre_emphasis as f32;
        let mut design = Self { analysis_rate, bands, padding: Padding::default(), pre_emphasis, floor: 1e-10 };

        // librosa and Whisper pad by half the FFT size, and center the window within the FFT.
        let window_offset = (fft_size - length) / 2;
        let before = fft_size / 2 - window_offset;
        let after = (fft_size / 2 + window_offset + length).saturating_sub(fft_size);
        match settings.convention {
            Convention::Voicebox => {}
            Convention::Kaldi => {
                design.bands.conditioning = Conditioning::Centered { pre_emphasis };
                design.pre_emphasis = 0.0;
                design.floor = f32::EPSILON / KALDI_POWER_SCALE as f32;
            }
            Convention::Librosa => design.padding = Padding { before, after, is_reflected: false },
            // Whisper discards the last frame, which equals padding by one hop less.
            Convention::Whisper => {
                design.padding = Padding { before, after: after.saturating_sub(hop), is_reflected: true }
            }
        }
        Ok(design)
    }
}

fn compute_framing(settings: &Settings, rate: u32) -> Result<Framing, SettingsError> {
    let count_samples = |duration: Duration, default: usize| match settings.convention {
        _ if duration.is_zero() => default,
        // Kaldi rounds down.
        Convention::Kaldi => (duration.as_nanos() * u128::from(rate) / 1_000_000_000) as usize,
        _ => samples_in(duration, rate) as usize,
    };
    if settings.fft_size == 1 || settings.fft_size > MAX_FFT_SIZE {
        return Err(SettingsError::new("fft-size", settings.fft_size, format!("0, or 2 to {MAX_FFT_SIZE}")));
    }
    let explicit_size = (settings.fft_size > 0).then_some(settings.fft_size as usize);
    let length = count_samples(settings.frame_length, explicit_size.unwrap_or(LIBROSA_FFT_SIZE));
    if !(2..=MAX_FFT_SIZE as usize).contains(&length) {
        let expected = format!("2 to {MAX_FFT_SIZE} samples at {rate} Hz");
        return Err(SettingsError::new("frame-length", format!("{:?}", settings.frame_length), expected));
    }
    let hop = count_samples(settings.frame_step, LIBROSA_HOP);
    if !(1..=u32::MAX as usize).contains(&hop) {
        let expected = format!("1 to {} samples at {rate} Hz", u32::MAX);
        return Err(SettingsError::new("frame-step", format!("{:?}", settings.frame_step), expected));
    }
    let fft_size = explicit_size.unwrap_or(match settings.convention {
        Convention::Voicebox | Convention::Kaldi => length.next_power_of_two(),
        Convention::Librosa => length.next_power_of_two().max(LIBROSA_FFT_SIZE),
        Convention::Whisper => length,
    });
    if fft_size < length {
        let expected = format!("at least {length}, the frame-length in samples at {rate} Hz");
        return Err(SettingsError::new("fft-size", fft_size, expected));
    }
    Ok(Framing { length, hop, fft_size })
}

fn design_triangles(settings: &Settings, rate: u32) -> Result<Vec<Triangle>, SettingsError> {
    let nyquist = f64::from(rate) / 2.0;
    if !(0.0..=nyquist).contains(&settings.max_frequency) {
        let expected = format!("0 to {nyquist} Hz, half the sample rate of {rate} Hz");
        return Err(SettingsError::new("max-frequency", format!("{} Hz", settings.max_frequency), expected));
    }
    let low = settings.min_frequency;
    let high = if settings.max_frequency > 0.0 { settings.max_frequency } else { nyquist };
    if !(0.0..high).contains(&low) {
        let expected = format!("at least 0 and less than max-frequency ({high} Hz)");
        return Err(SettingsError::new("min-frequency", format!("{low} Hz"), expected));
    }
    let count = settings.filters as usize;
    match (settings.filterbank, settings.convention) {
        (Filterbank::Mel, Convention::Voicebox) => Ok(design_mel_bank(count, low..high, 2.0)),
        (Filterbank::Mel, Convention::Kaldi) => Ok(design_mel_bank(count, low..high, 1.0)),
        (Filterbank::Mel, Convention::Librosa | Convention::Whisper) => Ok(design_slaney_bank(count, low..high)),
        (Filterbank::Hfcc, _) => design_hfcc_bank(count, low..high, settings.e_factor).ok_or_else(|| {
            let expected = format!("a positive value at which the filters fit between {low} and {high} Hz");
            SettingsError::new("e-factor", settings.e_factor, expected)
        }),
    }
}

/// Returns the FFT size and the filters at that size. Unless the user or the reproduced tool fixes `fft_size`, it is
/// doubled until no filter is empty.
fn sample_filters(settings: &Settings, rate: u32, mut fft_size: usize) -> Result<(usize, Vec<Filter>), SettingsError> {
    let triangles = design_triangles(settings, rate)?;
    let is_size_fixed = match settings.convention {
        _ if settings.fft_size > 0 => true,
        Convention::Voicebox => false,
        Convention::Kaldi => settings.filterbank == Filterbank::Mel,
        Convention::Librosa | Convention::Whisper => true,
    };
    while fft_size <= MAX_FFT_SIZE as usize {
        let filters: Vec<_> = triangles.iter().map(|triangle| triangle.sample(rate, fft_size)).collect();
        if is_size_fixed || filters.iter().all(|filter| !filter.weights.is_empty()) {
            return Ok((fft_size, filters));
        }
        fft_size *= 2;
    }
    let expected = "filters that each contain an FFT bin: lower it, or raise e-factor or the frequency range";
    Err(SettingsError::new("filters", settings.filters, expected))
}
