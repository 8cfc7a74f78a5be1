//! The `plot` subcommand.

mod canvas;
mod overview;
mod panel;
mod robustness;

use crate::corpus::file_groups::{FileGroup, LabelSource};
use crate::corpus::labeled::LabelOptions;
use crate::duration::parse_duration;
use crate::output::{OutputGuard, print_line};
use crate::pipeline::decoder::TrackOption;
use crate::pipeline::element_config::ElementConfig;
use crate::pipeline::recording::{LoadOptions, Recording};
use crate::pipeline::source::Source;
use anyhow::{Context, Result, bail, ensure};
use canvas::{ImageFormat, save_drawing};
use gst::prelude::*;
use overview::Overview;
use robustness::{Robustness, list_snr_corpora};
use speechseg_engine::{inspect, phones};
use speechseg_formats::{InputFormat, Label, ReadError, TierKind};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;
use strum::VariantArray;

#[derive(clap::Args, Debug)]
pub struct Plot {
    /// A recording; or, for HR0 and HR1 against the SNR, a directory that `mix` wrote with several SNRs
    input: PathBuf,
    /// The image file: .svg or .png
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Reference labels to show with the results [default: a label file with the recording's name]
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// The start of the time range
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = parse_duration)]
    start: Duration,
    /// The end of the time range. Boundaries are drawn if it has at most 400 [default: the end of the recording]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    end: Option<Duration>,
    /// Overwrite the image file
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    labels: LabelOptions,
    #[command(flatten)]
    track: TrackOption,
}

/// Returns the engine's value of an element's enum property. The two have the same names.
fn get_enum_property<T: VariantArray + Copy + Into<&'static str>>(element: &gst::Element, name: &str) -> T {
    let value = element.property_value(name);
    let (_, enum_value) = glib::EnumValue::from_value(&value).expect("the property is an enum");
    *T::VARIANTS.iter().find(|&&variant| variant.into() == enum_value.nick()).expect("each nick names a variant")
}

fn compute_change_curve(recording: &Recording, segmenter: &ElementConfig) -> Result<Vec<(f64, f32)>> {
    let element = segmenter.build()?;
    let stage = phones::Stage {
        filterbank: get_enum_property(&element, "first-filterbank"),
        frame_length: Duration::from_nanos(element.property("first-frame-length")),
        frame_step: Duration::from_nanos(element.property("first-frame-step")),
    };
    Ok(inspect::change_curve(&recording.samples, recording.rate, get_enum_property(&element, "curve"), &stage)?)
}

/// Either option selects the channel of the entire plot.
fn resolve_channel(detector: &ElementConfig, segmenter: &ElementConfig) -> Result<Option<usize>> {
    match (segmenter.channel(), detector.channel()) {
        (Some(channel), Some(vad_channel)) if channel != vad_channel => {
            bail!("--channel is {channel} and --vad-channel is {vad_channel}; expected the same channel")
        }
        (channel, vad_channel) => Ok(channel.or(vad_channel)),
    }
}

impl Plot {
    /// Returns the label sources for speech and for phones.
    fn find_references(&self, source: &Source) -> Result<[Option<LabelSource>; 2]> {
        let kinds = [TierKind::Speech, TierKind::Phones];
        let Some(path) = &self.reference else {
            let group = source.path().map(FileGroup::from_file).transpose()?.unwrap_or_default();
            return Ok(kinds.map(|kind| group.find_labels(kind)));
        };
        let format = InputFormat::from_path(path).with_context(|| {
            format!("--reference is {}; expected the extension {}", path.display(), InputFormat::format_extensions())
        })?;
        let labels =
            LabelSource { path: path.clone(), recording: source.stem().display().to_string(), corpus_file: None };
        Ok(kinds.map(|kind| format.supports(kind).then(|| labels.clone())))
    }

    /// Reads the labels for speech and for phones. One of the two kinds may be missing from a file.
    fn read_references(&self, sources: &[Option<LabelSource>; 2], recording: &Recording) -> Result<[Vec<Label>; 2]> {
        let duration = Some(recording.duration_seconds());
        let mut references = [None, None];
        let mut missing_tier_error = None;
        for (index, kind) in [TierKind::Speech, TierKind::Phones].into_iter().enumerate() {
            let Some(source) = &sources[index] else { continue };
            match self.labels.read_labels(source, kind, recording.rate, duration) {
                Ok(labels) => references[index] = Some(labels.items),
                Err(error) if matches!(error.downcast_ref(), Some(ReadError::MissingTier(_))) => {
                    missing_tier_error.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        match (missing_tier_error, references) {
            (Some(error), [None, None]) => Err(error),
            (_, references) => Ok(references.map(Option::unwrap_or_default)),
        }
    }

    fn get_time_range(&self, duration: f64) -> Result<Range<f64>> {
        let start = self.start.as_secs_f64();
        let end = self.end.map_or(duration, |end| end.as_secs_f64());
        ensure!(
            start < end.min(duration),
            "empty time range: --start is {start:.2} s, --end is {end:.2} s, and the input duration is {duration:.2} s"
        );
        Ok(start..end.min(duration))
    }

    fn build_overview(
        &self,
        options: &LoadOptions,
        detector: &ElementConfig,
        segmenter: &ElementConfig,
    ) -> Result<Overview> {
        let source = Source::new(&self.input);
        let references = self.find_references(&source)?;
        let label_paths = references.iter().flatten().map(|labels| labels.path.clone());
        OutputGuard::new(label_paths.chain(source.path().map(PathBuf::from)), self.force).check(&self.out)?;

        let recording = Recording::load(&source, options).with_context(|| source.to_string())?;
        let time_range = self.get_time_range(recording.duration_seconds()).with_context(|| source.to_string())?;
        let [reference_speech, reference_phones] = match self.read_references(&references, &recording) {
            // A file that only shares the recording's name may be a transcript.
            Err(error) if self.reference.is_none() && self.labels.tier.is_none() && error.is::<ReadError>() => {
                eprintln!("speechseg: {error:#}; the plot has no reference");
                Default::default()
            }
            outcome => outcome?,
        };
        Ok(Overview {
            time_range,
            vad_results: recording.analyze(detector)?,
            phone_results: recording.analyze(segmenter)?,
            change_curve: compute_change_curve(&recording, segmenter)?,
            reference_speech,
            reference_phones,
            recording,
        })
    }

    pub fn run(&self, detector: &ElementConfig, segmenter: &ElementConfig) -> Result<()> {
        let format = ImageFormat::from_path(&self.out)?;
        let title = self.input.file_name().unwrap_or_default().to_string_lossy();
        let options =
            LoadOptions { track: self.track.track, channel: resolve_channel(detector, segmenter)?, rate: None };
        if !self.input.is_dir() {
            return save_drawing(&self.build_overview(&options, detector, segmenter)?, &title, &self.out, format);
        }
        ensure!(
            self.reference.is_none(),
            "--reference needs a single recording, but {} is a directory",
            self.input.display()
        );
        let corpora = list_snr_corpora(&self.input)?;
        let input_paths = corpora.iter().flat_map(|(_, recordings)| recordings).flat_map(|files| files.list_paths());
        OutputGuard::new(input_paths, self.force).check(&self.out)?;
        let robustness = Robustness::measure(&corpora, detector, &options, &self.labels)?;
        save_drawing(&robustness, &title, &self.out, format)?;
        print_line(robustness.format_table())
    }
}
