//! The properties.

use super::analysis::FeatureAnalysis;
use crate::analyzer::{Analysis, ElementSettings, Format, Settings};
use crate::meta::{self, Meta};
use crate::properties::PropertyTable;
use crate::upstream_query::UpstreamAnalyzers;
use speechseg_engine::cepstra::{self, MAX_DELTA_WINDOW, MAX_FFT_SIZE};
use std::any::Any;

impl ElementSettings for cepstra::Settings {
    const META_NAME: &str = meta::Cepstra::NAME;
    const POSTS_MESSAGES_BY_DEFAULT: bool = false;

    fn add_properties(table: PropertyTable<Settings<Self>>) -> PropertyTable<Settings<Self>> {
        table
            .add_enum(
                "convention",
                "The tool to reproduce; it also selects the defaults of the other properties",
                |s| &mut s.element.convention,
            )
            .add_enum("output", "The kind of features", |s| &mut s.element.output)
            .add_enum("filterbank", "The shape of the filters", |s| &mut s.element.filterbank)
            .add_double(
                "e-factor",
                "The width of HFCC filters, in equivalent rectangular bandwidths",
                0.1..=20.0,
                |s| &mut s.element.e_factor,
            )
            .add_uint("filters", "The number of filters", 1..=512, |s| &mut s.element.filters)
            .add_uint("coefficients", "The number of coefficients, starting at c1", 0..=511, |s| {
                &mut s.element.coefficients
            })
            .add_duration("frame-length", "The frame length; 0 selects fft-size, or else 2048 samples", 0..=1000, |s| {
                &mut s.element.frame_length
            })
            .add_duration("frame-step", "The time between frames; 0 selects 512 samples", 0..=1000, |s| {
                &mut s.element.frame_step
            })
            .add_uint("fft-size", "The FFT size in samples; 0 selects the convention's size", 0..=MAX_FFT_SIZE, |s| {
                &mut s.element.fft_size
            })
            .add_double("min-frequency", "The lower edge of the first filter, in Hz", 0.0..=96_000.0, |s| {
                &mut s.element.min_frequency
            })
            .add_double(
                "max-frequency",
                "The upper edge of the last filter, in Hz; 0 selects half the sample rate",
                0.0..=96_000.0,
                |s| &mut s.element.max_frequency,
            )
            .add_double(
                "pre-emphasis",
                "The fraction of the previous sample to subtract from each sample",
                0.0..=1.0,
                |s| &mut s.element.pre_emphasis,
            )
            .add_enum("energy", "The energy column that precedes the coefficients", |s| &mut s.element.energy)
            .add_uint("deltas", "The number of orders of deltas to append", 0..=2, |s| &mut s.element.deltas)
            .add_uint(
                "delta-window",
                "The half-width of the deltas' regression, in frames",
                1..=MAX_DELTA_WINDOW,
                |s| &mut s.element.delta_window,
            )
            .add_enum("delta-method", "The tool whose deltas to reproduce", |s| &mut s.element.delta_method)
            .add_bool(
                "normalize",
                "Whether to normalize each column's mean and variance over the last 6 seconds",
                |s| &mut s.element.normalize,
            )
    }

    fn get_defaults(&self) -> Self {
        // The output of the convention applies unless the user has set one.
        Self { output: Self::of(self.convention).output, ..Self::of_output(self.convention, self.output) }
    }

    fn create_analysis(
        settings: &Settings<Self>,
        format: Format,
        previous: Option<Box<dyn Any>>,
    ) -> Result<Box<dyn Analysis>, String> {
        let extractor = cepstra::Cepstra::new(&settings.element, format.rate).map_err(|error| error.to_string())?;
        let previous = previous.and_then(|previous| previous.downcast::<FeatureAnalysis>().ok());
        let first_index = previous.map_or(0, |previous| previous.end_index());
        Ok(Box::new(FeatureAnalysis::new(extractor, format.rate, first_index)))
    }

    fn fill_upstream_query(settings: &Settings<Self>, _: Format, analyzers: &mut UpstreamAnalyzers) {
        analyzers.feature_column_count = settings.element.columns();
    }
}
