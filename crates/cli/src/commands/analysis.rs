//! Runs analyzers into `speechsegsink`, for the subcommands `vad`, `phones` and `features`.

use crate::corpus::batch::{BatchOptions, Destination};
use crate::corpus::inputs::Input;
use crate::output::{append_suffix, copy_to_stdout, ensure_stdout_is_redirected};
use crate::pipeline::audio_reader::AudioReader;
use crate::pipeline::chain::Chain;
use crate::pipeline::element_config::ElementConfig;
use crate::pipeline::source::Source;
use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use speechseg_formats::Format;
use std::os::fd::AsRawFd;
use std::path::Path;
use strum::VariantArray;

/// Creates a parser for `--format` that accepts the formats for which `is_supported` is true.
pub fn create_format_parser(is_supported: fn(Format) -> bool) -> impl TypedValueParser<Value = Format> {
    let formats = Format::VARIANTS.iter().copied().filter(|&format| is_supported(format));
    PossibleValuesParser::new(formats.map(<&str>::from)).try_map(|name| name.parse::<Format>())
}

/// Returns the detector that precedes an analyzer, if `--vad` or any `--vad-` option was given.
pub fn select_detector(detector: ElementConfig, is_requested: bool, analyzer: &ElementConfig) -> Option<ElementConfig> {
    if !is_requested && detector.properties.is_empty() {
        return None;
    }
    match (detector.get("channel"), analyzer.get("channel")) {
        (None, Some(channel)) => Some(detector.with("channel", channel)),
        _ => Some(detector),
    }
}

/// A chain of analyzers, and the format of its result file.
pub struct Analysis {
    pub analyzers: Vec<ElementConfig>,
    pub format: Format,
}

impl Analysis {
    fn get_suffix(&self) -> String {
        format!(".{}", self.format.extension())
    }

    pub fn resolve_destination(&self, batch_options: &BatchOptions) -> Result<Destination> {
        batch_options.resolve_destination(&self.get_suffix())
    }

    /// Analyzes each input, which `open_input` opens.
    pub fn run(
        &self,
        destination: &Destination,
        open_input: impl Fn(&Input) -> Result<AudioReader> + Sync,
    ) -> Result<()> {
        match destination {
            Destination::Stdout(input) => {
                if self.format.is_array() {
                    ensure_stdout_is_redirected()?;
                }
                // The sink opens its output by path, which is not possible if standard output is a socket.
                let result_file = tempfile::tempfile().context("cannot create a temporary file")?;
                let location = format!("/dev/fd/{}", result_file.as_raw_fd());
                let result = open_input(input).and_then(|reader| self.analyze(input, reader, Path::new(&location)));
                result.with_context(|| input.source.to_string())?;
                copy_to_stdout(result_file)
            }
            Destination::Directory(batch) => batch.run(|input, base_path| {
                if self.format == Format::Ark {
                    batch.guard().check(&append_suffix(base_path, ".scp"))?;
                }
                self.analyze(input, open_input(input)?, &append_suffix(base_path, &self.get_suffix()))
            }),
        }
    }

    fn create_sink(&self, input: &Input, reader: &AudioReader, location: &Path) -> Result<gst::Element> {
        // Kaldi's keys must be unique in a corpus, so they include the subdirectory.
        let recording_name = match self.format {
            Format::Segments | Format::Ark => input.name.clone(),
            _ => input.source.stem(),
        };
        let is_reopenable = input.source.is_regular_file() || matches!(input.source, Source::Uri(_));
        ensure!(
            is_reopenable || self.format != Format::Ffconcat,
            "an ffconcat cut list refers to its input; expected a file or a URI, not a pipe"
        );
        let builder = gst::ElementFactory::make("speechsegsink")
            .property("location", location)
            .property_from_str("format", self.format.into())
            .property("recording-name", recording_name.display().to_string())
            .property("media-location", input.source.get_absolute_location()?)
            .property("media-start-time", gst::ClockTime::try_from(reader.start_timestamp())?)
            .property("async", false);
        Ok(builder.build()?)
    }

    fn analyze(&self, input: &Input, mut reader: AudioReader, location: &Path) -> Result<()> {
        let mut elements = self.analyzers.iter().map(ElementConfig::build).collect::<Result<Vec<_>>>()?;
        elements.push(self.create_sink(input, &reader, location)?);
        let mut chain = Chain::start(elements, reader.format())?;
        while chain.push_next_block(&mut reader)? {}
        Ok(())
    }
}
