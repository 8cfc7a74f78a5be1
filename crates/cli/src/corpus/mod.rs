//! Sets of recordings: their discovery, batch processing and label files.

pub mod batch;
pub mod file_groups;
pub mod inputs;
pub mod labeled;
