//! One module for each subcommand. `analysis` and `conversion` contain what several subcommands share.

mod analysis;
mod conversion;
pub mod eval;
pub mod features;
pub mod generate;
pub mod mix;
pub mod phones;
pub mod plot;
pub mod trim;
pub mod tune;
pub mod vad;
