//! Decodes recordings and runs the elements on them.

pub mod audio_format;
pub mod audio_reader;
pub mod chain;
pub mod decoder;
pub mod element_config;
pub mod property;
pub mod property_options;
pub mod recording;
pub mod source;
