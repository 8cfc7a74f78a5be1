//! The settings of phone segmentation, and each method's tuned defaults.

use super::auditory::RATE;
use crate::cepstra::{self, Filterbank};
use crate::error::SettingsError;
use crate::time::samples_in;
use std::time::Duration;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// A method of finding phone boundaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// Spectral change, weighted by a small network
    #[default]
    TwoStage,
    /// The peaks of the change curve
    Svf,
    /// Peaks, verified from left to right by delta-BIC
    DistBic,
    /// Delta-BIC in a window that grows until it contains a change, forwards and backwards
    WinGrow,
    /// Divide at the greatest delta-BIC, then combine
    DacDec2,
    /// Divide at the highest peak, then combine by delta-BIC
    DacDec3,
    /// Maximum margin clustering in a sliding window
    Mmc,
}

impl Method {
    /// Whether the method assigns a [`PhoneClass`](super::PhoneClass) to each interval.
    pub fn has_classes(self) -> bool {
        self == Self::TwoStage
    }
}

/// A measure of how fast the spectrum changes.
#[derive(Clone, Copy, Debug, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Curve {
    /// Spectral variation function: the norm of the delta cepstrum
    Svf,
    /// Delta cepstral function: the sum of the coefficients' normalized differences
    Dcf,
    /// Kullback-Leibler divergence between adjacent spectra
    Kl,
    /// Spectral transition measure: the mean squared slope of the cepstrum
    Stm,
    /// Change of the masked log mel spectrum, on its own 12 ms frames every 5 ms
    Mel,
}

/// The cepstra that one stage works on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// HFCC or MFCC.
    pub filterbank: Filterbank,
    /// The length of a frame.
    pub frame_length: Duration,
    /// The time between frames.
    pub frame_step: Duration,
}

/// The settings of a [`Segmenter`](super::Segmenter). Start from [`Settings::of`] a method.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// How boundaries are found.
    pub method: Method,
    /// The first stage's measure of change.
    pub curve: Curve,
    /// The frames of the change curve, and of `mmc`.
    pub first: Stage,
    /// The frames of ΔBIC.
    pub second: Stage,
    /// The minimum prominence of a peak, in standard deviations of the curve.
    pub alpha: f64,
    /// The weight of ΔBIC's penalty.
    pub lambda: f64,
    /// The minimum time between boundaries.
    pub min_duration: Duration,
    /// From 0 (few boundaries) to 1 (many). At 0.5 the thresholds are as set.
    pub sensitivity: f64,
    /// Whether `twostage` separates a stop's closure from its release.
    pub split_stops: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::of(Method::default())
    }
}

impl Stage {
    const fn from_micros(filterbank: Filterbank, length: u64, step: u64) -> Self {
        Self { filterbank, frame_length: Duration::from_micros(length), frame_step: Duration::from_micros(step) }
    }

    pub(super) fn to_cepstra_settings(self) -> cepstra::Settings {
        let Self { filterbank, frame_length, frame_step } = self;
        cepstra::Settings { filterbank, frame_length, frame_step, ..cepstra::Settings::default() }
    }
}

/// Prefixes the `frame-` parameter of an error about a stage's cepstra with `stage_name`.
pub(super) fn add_stage_prefix(error: SettingsError, stage_name: &str) -> SettingsError {
    if !error.parameter().starts_with("frame-") {
        return error;
    }
    let parameter = format!("{stage_name}-{}", error.parameter());
    error.with_parameter(parameter)
}

impl Settings {
    /// A method's defaults.
    pub fn of(method: Method) -> Self {
        let first = |length, step| Stage::from_micros(Filterbank::Mel, length, step);
        let (first, alpha, lambda, min_duration_ms) = match method {
            Method::TwoStage => (first(12_000, 5000), 0.03, 2.0, 10),
            Method::Svf => (first(16_000, 6000), 0.43, 2.0, 10),
            Method::DistBic => (first(16_000, 5000), 0.05, 3.3, 10),
            Method::WinGrow => (first(12_000, 4000), 0.05, 5.5, 28),
            Method::DacDec2 => (first(12_000, 4000), 0.05, 4.8, 10),
            Method::DacDec3 => (first(12_000, 4000), 0.05, 3.8, 10),
            Method::Mmc => (first(15_000, 5000), 0.3, 2.0, 25),
        };
        Self {
            method,
            curve: if method == Method::TwoStage { Curve::Mel } else { Curve::Svf },
            first,
            second: Stage::from_micros(Filterbank::Mel, 2000, 500),
            alpha,
            lambda,
            min_duration: Duration::from_millis(min_duration_ms),
            sensitivity: 0.5,
            split_stops: true,
        }
    }

    /// The factor by which the sensitivity scales thresholds: from 3 down to a third.
    pub(super) fn threshold_scale(&self) -> f64 {
        9f64.powf(0.5 - self.sensitivity)
    }

    pub(super) fn min_samples(&self) -> u64 {
        samples_in(self.min_duration, RATE).max(1)
    }
}
