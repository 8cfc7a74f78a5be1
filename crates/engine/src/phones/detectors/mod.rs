//! One module per segmentation method.

mod chunked;
mod dacdec;
mod distbic;
mod mmc;
mod svf;
mod twostage;
mod wingrow;

use super::detector::BoundaryDetector;
use super::settings::{Method, Settings};
use crate::error::SettingsError;

/// Creates the detector that `settings.method` selects.
pub fn create_detector(settings: &Settings) -> Result<Box<dyn BoundaryDetector>, SettingsError> {
    Ok(match settings.method {
        Method::TwoStage => Box::new(twostage::TwoStage::new(settings)?),
        Method::Svf => Box::new(svf::Svf::new(settings)?),
        Method::DistBic => Box::new(distbic::DistBic::new(settings)?),
        Method::WinGrow => Box::new(wingrow::new_wingrow(settings)?),
        Method::DacDec2 => Box::new(dacdec::new_dacdec2(settings)?),
        Method::DacDec3 => Box::new(dacdec::new_dacdec3(settings)?),
        Method::Mmc => Box::new(mmc::Mmc::new(settings)?),
    })
}
