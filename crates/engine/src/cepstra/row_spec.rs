//! The validated settings of the second stage of feature extraction, which starts from log band energies.

use super::design::Design;
use super::settings::{Convention, DeltaMethod, Energy, Output, Settings};
use crate::error::SettingsError;
use std::f64::consts::LN_10;

/// The maximum of [`Settings::delta_window`].
pub const MAX_DELTA_WINDOW: u32 = 100;
const MAX_FILTERS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowSpec {
    pub convention: Convention,
    pub output: Output,
    pub energy: Energy,
    pub delta_method: DeltaMethod,
    pub filters: u32,
    pub coefficients: u32,
    pub deltas: u32,
    pub delta_window: u32,
    pub normalize: bool,
    pub analysis_rate: u32,
    pub hop: u32,
}

/// Validates `settings` for audio at `rate` Hz, and returns the parameters of both stages.
pub fn design_stages(settings: &Settings, rate: u32) -> Result<(Design, RowSpec), SettingsError> {
    let &Settings { convention, output, energy, delta_method, filters, coefficients, deltas, delta_window, .. } =
        settings;
    let mut spec = RowSpec {
        convention,
        output,
        energy,
        delta_method,
        filters,
        coefficients,
        deltas,
        delta_window,
        normalize: settings.normalize,
        analysis_rate: rate,
        hop: 1,
    };
    spec.validate()?;
    if !settings.pre_emphasis.is_finite() || settings.pre_emphasis.abs() > 1.0 {
        return Err(SettingsError::new("pre-emphasis", settings.pre_emphasis, "-1 to 1"));
    }
    let design = Design::new(settings, rate)?;
    spec.analysis_rate = design.analysis_rate;
    spec.hop = design.bands.hop as u32;
    Ok((design, spec))
}

impl RowSpec {
    pub fn validate(&self) -> Result<(), SettingsError> {
        let Self { filters, coefficients, deltas, delta_window, .. } = *self;
        let is_cepstra = self.output == Output::Cepstra;
        if !(1..=MAX_FILTERS).contains(&filters) {
            Err(SettingsError::new("filters", filters, format!("1 to {MAX_FILTERS}")))
        } else if is_cepstra && coefficients >= filters {
            Err(SettingsError::new("coefficients", coefficients, format!("less than filters ({filters})")))
        } else if is_cepstra && coefficients == 0 && self.energy == Energy::None {
            Err(SettingsError::new("coefficients", coefficients, "at least 1, because energy is none"))
        } else if deltas > 2 {
            Err(SettingsError::new("deltas", deltas, "0, 1 or 2"))
        } else if !(1..=MAX_DELTA_WINDOW).contains(&delta_window) {
            Err(SettingsError::new("delta-window", delta_window, format!("1 to {MAX_DELTA_WINDOW}")))
        } else {
            Ok(())
        }
    }

    /// The number of values in an input row: the bands, then the log energy if it is selected.
    pub fn input_columns(&self) -> usize {
        self.filters as usize + usize::from(self.energy == Energy::Log)
    }

    /// How far a band's natural logarithm may lie below the maximum: 80 dB for librosa (`top_db`) and Whisper.
    pub fn dynamic_range(&self) -> Option<f32> {
        matches!(self.convention, Convention::Librosa | Convention::Whisper).then_some(8.0 * LN_10 as f32)
    }
}
