//! The selection of a detector.

use super::detector::Detector;
use super::detectors::{amr1::Amr1, amr2::Amr2, g729b::G729b, neural::Neural, sohn::Sohn};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// The algorithm that scores frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// A small recurrent network, which tells speech from music and noises
    #[default]
    Neural,
    /// Sohn, Kim and Sung's likelihood ratio, as in Voicebox
    Sohn,
    /// The detector of ITU-T G.729 Annex B
    G729b,
    /// The AMR codec's detector, option 1
    Amr1,
    /// The AMR codec's detector, option 2
    Amr2,
}

impl Method {
    pub(super) fn create_detector(self) -> Box<dyn Detector> {
        match self {
            Self::Neural => Box::new(Neural::new()),
            Self::Sohn => Box::new(Sohn::new()),
            Self::G729b => Box::new(G729b::new()),
            Self::Amr1 => Box::new(Amr1::new()),
            Self::Amr2 => Box::new(Amr2::new()),
        }
    }

    /// Whether the scores are binary, 0 or 1, so that no threshold applies.
    pub fn is_hard(self) -> bool {
        !matches!(self, Self::Neural | Self::Sohn)
    }
}
