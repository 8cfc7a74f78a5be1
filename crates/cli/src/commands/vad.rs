//! The subcommand `vad`: finds the speech segments.

use super::analysis::{Analysis, create_format_parser};
use crate::corpus::batch::{BatchOptions, Destination};
use crate::corpus::inputs::Input;
use crate::output::copy_to_stdout;
use crate::pipeline::audio_reader::{AudioReader, ReadOptions};
use crate::pipeline::chain::Chain;
use crate::pipeline::decoder::TrackOption;
use crate::pipeline::element_config::ElementConfig;
use anyhow::{Context, Result};
use gstspeechseg::reader::AnalysisResult;
use speechseg_formats::{Annotation, Format, Seconds, write_labels, write_score};
use std::time::Duration;

#[derive(clap::Args, Debug)]
pub struct Vad {
    #[command(flatten)]
    batch: BatchOptions,
    #[command(flatten)]
    track: TrackOption,
    /// The output format. `scores` is the speech probability of each frame, before smoothing
    #[arg(long, short, default_value = "audacity", ignore_case = true, value_parser = create_format_parser(is_supported))]
    format: Format,
}

fn is_supported(format: Format) -> bool {
    format.is_labels() || format == Format::Scores
}

impl Vad {
    pub fn run(&self, detector: ElementConfig) -> Result<()> {
        let analysis = Analysis { analyzers: vec![detector.clone()], format: self.format };
        let read_options = ReadOptions { track: self.track.track, ..ReadOptions::default() };
        let destination = analysis.resolve_destination(&self.batch)?;
        let open_input = |input: &Input| AudioReader::open(&input.source, &read_options);
        match &destination {
            // A pipe or a URI may never end.
            Destination::Stdout(input) if !input.source.is_regular_file() && self.is_streamable(&detector) => {
                let result = open_input(input).and_then(|reader| self.stream_results(input, reader, &detector));
                result.with_context(|| input.source.to_string())
            }
            _ => analysis.run(&destination, open_input),
        }
    }

    /// Whether the output consists of independent lines.
    fn is_streamable(&self, detector: &ElementConfig) -> bool {
        let has_independent_lines =
            matches!(self.format, Format::Audacity | Format::Rttm | Format::Phn | Format::Scores);
        has_independent_lines && detector.get("per-channel") != Some("true")
    }

    /// Prints each result as soon as it is final.
    fn stream_results(&self, input: &Input, mut reader: AudioReader, detector: &ElementConfig) -> Result<()> {
        let mut chain = Chain::start(vec![detector.build()?], reader.format())?;
        let name = input.source.stem().display().to_string();
        let mut annotation = Annotation { name, rate: reader.format().rate, ..Annotation::default() };
        while chain.push_next_block(&mut reader)? {
            self.print_results(chain.take_results(), &mut annotation)?;
        }
        self.print_results(chain.take_results(), &mut annotation)
    }

    fn print_results(&self, results: impl Iterator<Item = AnalysisResult>, annotation: &mut Annotation) -> Result<()> {
        let to_seconds = |time: gst::ClockTime| Seconds::from(Duration::from(time));
        let mut lines = Vec::new();
        for result in results {
            match result {
                AnalysisResult::Segment { span, .. } if self.format != Format::Scores => {
                    annotation.duration = to_seconds(span.end);
                    annotation.speech = Some(vec![to_seconds(span.start)..to_seconds(span.end)]);
                    write_labels(&mut lines, self.format, annotation)?;
                }
                AnalysisResult::Scores { edges, probabilities, .. } if self.format == Format::Scores => {
                    for (&[start, end], probability) in edges.array_windows().zip(probabilities) {
                        write_score(&mut lines, to_seconds(start)..to_seconds(end), probability)?;
                    }
                }
                _ => {}
            }
        }
        copy_to_stdout(lines.as_slice())
    }
}
