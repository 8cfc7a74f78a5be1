//! The properties.

use crate::properties::PropertyTable;
use speechseg_formats::Format;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Settings {
    location: Option<PathBuf>,
    format: Option<Format>,
    recording_name: Option<String>,
    media_location: Option<String>,
    media_start_time: Duration,
}

/// The settings with their defaults resolved.
pub struct Destination {
    pub path: PathBuf,
    pub format: Format,
    pub recording_name: String,
    pub media_location: Option<String>,
    pub media_start_time: Duration,
}

pub fn create_property_table() -> PropertyTable<Settings> {
    PropertyTable::<Settings>::new(gst::PARAM_FLAG_MUTABLE_READY)
        .add_path("location", "The file to write; for wav, a pattern such as speech-%04d.wav", |s| &mut s.location)
        .add_enum("format", "The file format", |s| &mut s.format)
        .add_string(
            "recording-name",
            "The recording's ID in rttm, segments and ark; by default the stem of location",
            |s| &mut s.recording_name,
        )
        .add_string("media-location", "The media file that ffconcat refers to; by default the source's URI", |s| {
            &mut s.media_location
        })
        .add_duration(
            "media-start-time",
            "The container timestamp of time 0, which ffconcat adds to each cut",
            0..=i64::MAX as u64 / 1_000_000,
            |s| &mut s.media_start_time,
        )
}

impl Settings {
    pub fn resolve(&self) -> Result<Destination, gst::ErrorMessage> {
        let Some(path) = self.location.clone() else {
            return Err(gst::error_msg!(gst::ResourceError::Settings, ("location is not set, expected a file name")));
        };
        let Some(format) = self.format.or_else(|| Format::from_path(&path)) else {
            return Err(gst::error_msg!(
                gst::ResourceError::Settings,
                ("location {} has no known extension; set format", path.display())
            ));
        };
        let file_stem = path.file_stem().unwrap_or_default().display().to_string();
        let recording_name = self.recording_name.clone().unwrap_or(file_stem);
        Ok(Destination {
            path,
            format,
            recording_name,
            media_location: self.media_location.clone(),
            media_start_time: self.media_start_time,
        })
    }
}
