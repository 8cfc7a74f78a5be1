//! Cepstra (HFCC-E and MFCC) and log filter bank energies, with deltas and running normalization.
//!
//! [`Cepstra`] streams. librosa's and Whisper's conventions clamp each band against the maximum of the whole signal,
//! for which a stream uses the maximum so far. [`compute_features`] and [`WholeSignalExtractor`] give the exact values
//! in memory, and [`WholeSignalClamp`] gives them in two passes over stored rows.

mod deltas;
mod design;
mod extractor;
mod log_bands;
mod postprocessor;
mod projection;
mod row_spec;
mod settings;
#[cfg(test)]
mod tests;
mod whole_signal;

pub(crate) use design::Design;
pub use design::MAX_FFT_SIZE;
pub use extractor::Cepstra;
pub use row_spec::MAX_DELTA_WINDOW;
pub use settings::{Convention, DeltaMethod, Energy, Filterbank, Output, Settings};
pub use whole_signal::{ClampSpec, WholeSignalClamp, WholeSignalExtractor, compute_features};
