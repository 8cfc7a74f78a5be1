//! The properties.

use super::analysis::PhoneAnalysis;
use crate::analyzer::{Analysis, Behavior, ElementSettings, Format, Settings};
use crate::meta::{Meta, PhoneBoundaries};
use crate::properties::PropertyTable;
use crate::upstream_query::UpstreamAnalyzers;
use speechseg_engine::phones;
use std::any::Any;

impl ElementSettings for phones::Settings {
    const META_NAME: &str = PhoneBoundaries::NAME;

    fn add_properties(table: PropertyTable<Settings<Self>>) -> PropertyTable<Settings<Self>> {
        table
            .add_enum("method", "The boundary detector; it also selects the defaults of the other properties", |s| {
                &mut s.element.method
            })
            .add_double("sensitivity", "From 0 (few boundaries) to 1 (many)", 0.0..=1.0, |s| &mut s.element.sensitivity)
            .add_bool("split-stops", "Whether twostage separates the closure of a stop from its release", |s| {
                &mut s.element.split_stops
            })
            .add_enum("curve", "The spectral change measure of the first stage", |s| &mut s.element.curve)
            .add_double("alpha", "The minimum peak prominence, in standard deviations of the curve", 0.0..=10.0, |s| {
                &mut s.element.alpha
            })
            .add_double("lambda", "The penalty weight of delta-BIC", 0.0..=100.0, |s| &mut s.element.lambda)
            .add_duration("min-duration", "The minimum time between boundaries", 0..=500, |s| {
                &mut s.element.min_duration
            })
            .add_enum("first-filterbank", "The filter bank of the change curve and of mmc", |s| {
                &mut s.element.first.filterbank
            })
            .add_duration("first-frame-length", "The frame length of the change curve and of mmc", 1..=100, |s| {
                &mut s.element.first.frame_length
            })
            .add_duration("first-frame-step", "The frame step of the change curve and of mmc", 0..=100, |s| {
                &mut s.element.first.frame_step
            })
            .add_enum("second-filterbank", "The filter bank of delta-BIC", |s| &mut s.element.second.filterbank)
            .add_duration("second-frame-length", "The frame length of delta-BIC", 1..=100, |s| {
                &mut s.element.second.frame_length
            })
            .add_duration("second-frame-step", "The frame step of delta-BIC", 0..=100, |s| {
                &mut s.element.second.frame_step
            })
    }

    fn get_defaults(&self) -> Self {
        Self::of(self.method)
    }

    fn behavior(&self) -> Behavior {
        Behavior { skips_non_speech: true, ..Behavior::default() }
    }

    fn create_analysis(
        settings: &Settings<Self>,
        format: Format,
        _previous: Option<Box<dyn Any>>,
    ) -> Result<Box<dyn Analysis>, String> {
        let analysis = PhoneAnalysis::new(&settings.element, format.rate).map_err(|error| error.to_string())?;
        Ok(Box::new(analysis))
    }

    fn fill_upstream_query(_: &Settings<Self>, _: Format, analyzers: &mut UpstreamAnalyzers) {
        analyzers.has_phonesegmenter = true;
    }
}
