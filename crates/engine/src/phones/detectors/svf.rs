//! The peaks of a change curve (Winebarger, section 4, stage 1): a method in itself, and the first stage of DISTBIC
//! and DACDec3.

use crate::error::SettingsError;
use crate::phones::curve::ChangeCurve;
use crate::phones::detector::{Boundary, BoundaryDetector};
use crate::phones::peaks::{BoundaryMerger, PeakPicker, convert_to_strength};
use crate::phones::settings::{Method, Settings};

pub struct Svf {
    curve: ChangeCurve,
    picker: PeakPicker,
    merger: BoundaryMerger,
    /// No future boundary lies before this position.
    pub finalized_position: u64,
}

impl Svf {
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let curve = ChangeCurve::new(settings.curve, &settings.first)?;
        // If a second stage follows, the sensitivity applies to that stage instead.
        let alpha_scale = if settings.method == Method::Svf { settings.threshold_scale().powi(2) } else { 1.0 };
        let picker = PeakPicker::new(curve.grid, settings.alpha * alpha_scale);
        Ok(Self { curve, picker, merger: BoundaryMerger::new(settings.min_samples()), finalized_position: 0 })
    }
}

impl BoundaryDetector for Svf {
    fn push(&mut self, samples: &[f32], is_last: bool, boundaries: &mut Vec<Boundary>) {
        for &value in self.curve.push(samples, is_last) {
            if let Some(peak) = self.picker.push(value) {
                self.merger.add(Boundary { strength: convert_to_strength(peak.strength), ..peak });
            }
        }
        let input_position = if is_last { u64::MAX } else { self.picker.finalized_position() };
        self.finalized_position = self.merger.emit_final(input_position, boundaries);
        if is_last {
            self.picker.restart();
        }
    }

    fn delay_samples(&self) -> u64 {
        self.curve.grid.delay_samples(self.curve.look_ahead_frames)
            + self.picker.delay_samples()
            + self.merger.min_distance
    }
}
