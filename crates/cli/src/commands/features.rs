//! The subcommand `features`: computes cepstra or log filter bank energies.

use super::analysis::{Analysis, create_format_parser, select_detector};
use super::conversion::ConversionOptions;
use crate::corpus::batch::{BatchOptions, Destination};
use crate::corpus::inputs::Input;
use crate::pipeline::audio_reader::{AudioReader, ReadOptions};
use crate::pipeline::element_config::ElementConfig;
use crate::pipeline::source::Source;
use anyhow::{Result, ensure};
use speechseg_formats::Format;
use std::sync::OnceLock;

#[derive(clap::Args, Debug)]
pub struct Features {
    #[command(flatten)]
    batch: BatchOptions,
    #[command(flatten)]
    conversion: ConversionOptions,
    /// The output format. `npz` adds the time of each frame, and `ark` is written with its `scp` index
    #[arg(long, short, default_value = "npy", ignore_case = true, value_parser = create_format_parser(Format::is_array))]
    format: Format,
    /// Detect speech first, and keep only its frames. Any --vad-… option implies this
    #[arg(long)]
    vad: bool,
}

/// Requires one sample rate for a corpus, because the filter bank depends on the rate.
#[derive(Default)]
struct RateCheck {
    reference: OnceLock<(u32, Source)>,
}

impl RateCheck {
    /// Takes the rate of the first readable file, so that all shards and resumed runs use the same one.
    fn new(inputs: &[Input], read_options: &ReadOptions) -> Self {
        let read_rate = |source: &Source| {
            let reader = AudioReader::open(source, read_options).ok()?;
            Some((reader.format().rate, source.clone()))
        };
        let mut files = inputs.iter().map(|input| &input.source).filter(|source| source.is_regular_file());
        Self { reference: files.find_map(read_rate).map(OnceLock::from).unwrap_or_default() }
    }

    fn check_rate(&self, rate: u32, source: &Source) -> Result<()> {
        let (reference_rate, reference_source) = self.reference.get_or_init(|| (rate, source.clone()));
        ensure!(
            rate == *reference_rate,
            "the sample rate is {rate} Hz, but that of {reference_source} is {reference_rate} Hz, so their features \
             would be incompatible; set --rate to resample all inputs"
        );
        Ok(())
    }
}

impl Features {
    pub fn run(&self, detector: ElementConfig, extractor: ElementConfig) -> Result<()> {
        // Whisper's convention resamples to 16 kHz.
        let depends_on_input_rate = self.conversion.rate.is_none() && extractor.get("convention") != Some("whisper");
        let mut analyzers = Vec::new();
        if let Some(detector) = select_detector(detector, self.vad, &extractor) {
            let mode = detector.get("mode").unwrap_or("drop").to_owned();
            analyzers.push(detector.with("mode", mode));
        }
        analyzers.push(extractor);
        let read_options = self.conversion.configure_reader(&mut analyzers)?;

        let analysis = Analysis { analyzers, format: self.format };
        let destination = analysis.resolve_destination(&self.batch)?;
        let rate_check = match &destination {
            Destination::Directory(batch) if depends_on_input_rate && batch.all_inputs().len() > 1 => {
                Some(RateCheck::new(batch.all_inputs(), &read_options))
            }
            _ => None,
        };
        analysis.run(&destination, |input| {
            let reader = AudioReader::open(&input.source, &read_options)?;
            if let Some(rate_check) = &rate_check {
                rate_check.check_rate(reader.format().rate, &input.source)?;
            }
            Ok(reader)
        })
    }
}
