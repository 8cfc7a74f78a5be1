//! Analyses of a whole signal, for plots.

use crate::dsp::{BandAnalyzer, BandSpec, Filter, Window};
use crate::error::SettingsError;
use crate::input::Resampler;
use crate::phones::curve::ChangeCurve;
use crate::phones::{Curve, Stage, auditory::RATE};
use std::f32::consts::LN_10;

/// Computes a wide-band spectrogram of 6 ms frames: `columns` spectra that are evenly spaced in time, each of `rows`
/// levels in dB that are evenly spaced from 0 to `top_hz`.
pub fn spectrogram(samples: &[f32], rate: u32, columns: usize, rows: usize, top_hz: u32) -> Vec<Vec<f32>> {
    let length = (rate as usize * 6).div_ceil(1000);
    let fft_size = (4 * length).next_power_of_two();
    let get_bin = |row: usize| (row * top_hz as usize * fft_size / (rows * rate as usize)).min(fft_size / 2);
    let filters = (0..rows).map(get_bin).map(|bin| Filter::mean_of(bin..bin + 1)).collect();
    let window = Window::PeriodicHann.compute_weights(length);
    let mut analyzer = BandAnalyzer::new(BandSpec::power(window, length, fft_size, filters));
    let compute_column = |column: usize| {
        let center = (2 * column + 1) * samples.len() / (2 * columns);
        let start = center.saturating_sub(length / 2);
        // Pre-emphasis makes the upper formants visible.
        let emphasized = samples[start..].array_windows().map(|[previous, sample]| sample - 0.9 * previous);
        let frame: Vec<_> = emphasized.chain(std::iter::repeat(0.0)).take(length).collect();
        analyzer.compute(1, &frame)[..rows].iter().map(|power| (power + 1e-20).ln() * (10.0 / LN_10)).collect()
    };
    (0..columns).map(compute_column).collect()
}

/// Computes a change curve, as pairs of a time in seconds and a value.
pub fn change_curve(samples: &[f32], rate: u32, curve: Curve, stage: &Stage) -> Result<Vec<(f64, f32)>, SettingsError> {
    let mut curve = ChangeCurve::new(curve, stage)?;
    let mut resampler = Resampler::new(rate, RATE);
    let mut values = Vec::new();
    for chunk in samples.chunks(1 << 14) {
        values.extend_from_slice(curve.push(resampler.push(chunk), false));
    }
    values.extend_from_slice(curve.push(resampler.finish(), true));
    let times = (0..).map(|frame_index| curve.grid.center(frame_index) as f64 / f64::from(RATE));
    Ok(times.zip(values).collect())
}
