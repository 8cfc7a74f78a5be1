//! One module per detection method, and the components that several of them share.

pub mod amr1;
pub mod amr2;
pub mod g729b;
mod minimum_statistics;
pub mod neural;
pub mod sohn;
mod telephony;
