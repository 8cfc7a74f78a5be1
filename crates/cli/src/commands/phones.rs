//! The subcommand `phones`: finds the phone boundaries.

use super::analysis::{Analysis, create_format_parser, select_detector};
use crate::corpus::batch::BatchOptions;
use crate::pipeline::audio_reader::{AudioReader, ReadOptions};
use crate::pipeline::decoder::TrackOption;
use crate::pipeline::element_config::ElementConfig;
use anyhow::Result;
use speechseg_formats::Format;

#[derive(clap::Args, Debug)]
pub struct Phones {
    #[command(flatten)]
    batch: BatchOptions,
    #[command(flatten)]
    track: TrackOption,
    /// The output format
    #[arg(long, short, default_value = "audacity", ignore_case = true, value_parser = create_format_parser(is_supported))]
    format: Format,
    /// Detect speech first, and search for boundaries only in speech. Any --vad-… option implies this
    #[arg(long)]
    vad: bool,
}

fn is_supported(format: Format) -> bool {
    format.is_labels() && !format.is_speech_only()
}

impl Phones {
    pub fn run(&self, detector: ElementConfig, segmenter: ElementConfig) -> Result<()> {
        let mut analyzers = Vec::from_iter(select_detector(detector, self.vad, &segmenter));
        analyzers.push(segmenter);
        let analysis = Analysis { analyzers, format: self.format };
        let read_options = ReadOptions { track: self.track.track, ..ReadOptions::default() };
        let destination = analysis.resolve_destination(&self.batch)?;
        analysis.run(&destination, |input| AudioReader::open(&input.source, &read_options))
    }
}
