//! The subcommand `trim`: writes the speech as WAV, with a map to the original times.

mod encoding;
mod manifest;
mod packing;
mod parts;
mod speech;

use super::conversion::ConversionOptions;
use crate::corpus::batch::{Batch, BatchOptions, Destination};
use crate::corpus::inputs::Input;
use crate::duration::parse_duration;
use crate::interrupt;
use crate::output::{STDOUT_WRITE_ERROR, ensure_stdout_is_redirected};
use crate::pipeline::audio_format::SampleDepth;
use crate::pipeline::audio_reader::{AudioReader, ReadOptions};
use crate::pipeline::element_config::ElementConfig;
use anyhow::{Context, Result, ensure};
use manifest::ManifestOptions;
use packing::write_packed_parts;
use parts::{MAP_SUFFIX, PartNaming, PartWriter};
use speech::SpeechReader;
use speechseg_formats::WavWriter;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The longest input of Whisper.
const DEFAULT_MAX_SPLIT_DURATION: Duration = Duration::from_secs(30);
const MIN_PACK_DURATION: Duration = Duration::from_secs(1);
/// The maximum of `max-speech-duration`.
const MAX_PACK_DURATION: Duration = Duration::from_hours(24);

#[derive(clap::Args, Debug)]
pub struct Trim {
    #[command(flatten)]
    batch: BatchOptions,
    #[command(flatten)]
    conversion: ConversionOptions,
    /// Write each segment to its own file, NAME-0001.wav and so on, of at most 30 s unless --max-speech-duration is set
    #[arg(long)]
    split: bool,
    /// Join consecutive segments into files of at most this duration, NAME-0001.wav and so on. A segment is cut only
    /// if it is longer
    #[arg(long, value_name = "TIME", conflicts_with = "split", value_parser = parse_pack_duration)]
    pack: Option<Duration>,
    #[command(flatten)]
    manifest: ManifestOptions,
}

fn parse_pack_duration(text: &str) -> Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!((MIN_PACK_DURATION..=MAX_PACK_DURATION).contains(&duration), "expected a duration from 1s to 24h");
    Ok(duration)
}

/// The settings of one run.
struct Trimmer<'a> {
    options: &'a Trim,
    detector: ElementConfig,
    read_options: ReadOptions,
}

impl Trim {
    fn get_part_naming(&self) -> PartNaming {
        if self.split || self.pack.is_some() { PartNaming::Numbered } else { PartNaming::Single }
    }

    fn configure_detector(&self, detector: ElementConfig) -> ElementConfig {
        let user_limit = detector.get_duration("max-speech-duration");
        let limit = match (self.pack, user_limit) {
            // The detector cuts a long segment between words, which the packer cannot do.
            (Some(pack), None | Some(Duration::ZERO)) => pack,
            (Some(pack), Some(user_limit)) => pack.min(user_limit),
            (None, None) if self.split => DEFAULT_MAX_SPLIT_DURATION,
            (None, user_limit) => user_limit.unwrap_or_default(),
        };
        detector.with("max-speech-duration", limit.as_nanos()).with("mode", "drop").without("squash")
    }

    pub fn run(&self, detector: ElementConfig) -> Result<()> {
        ensure!(self.batch.has_output_option(), "--out-dir is required: a directory, or - for standard output");
        let mut detector = self.configure_detector(detector);
        let read_options = self.conversion.configure_reader(std::slice::from_mut(&mut detector))?;
        let trimmer = Trimmer { options: self, detector, read_options };
        match self.batch.resolve_destination(MAP_SUFFIX)? {
            Destination::Stdout(input) => {
                ensure!(
                    self.get_part_naming() == PartNaming::Single && self.manifest.get_manifest().is_none(),
                    "--split, --pack and --manifest write several files; expected a directory for --out-dir"
                );
                ensure_stdout_is_redirected()?;
                trimmer.write_to_stdout(&input).with_context(|| input.source.to_string())
            }
            Destination::Directory(batch) => trimmer.run_batch(&batch),
        }
    }
}

impl Trimmer<'_> {
    fn open_input(&self, input: &Input) -> Result<SpeechReader> {
        let reader = AudioReader::open(&input.source, &self.read_options)?;
        let depth =
            if self.options.manifest.requires_16_bits() { SampleDepth::Integer(16) } else { reader.source_depth() };
        SpeechReader::new(reader, &self.detector, depth)
    }

    fn write_to_stdout(&self, input: &Input) -> Result<()> {
        let mut speech = self.open_input(input)?;
        let stdout = std::fs::File::from(std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned()?);
        let mut writer = WavWriter::new_streaming(stdout, speech.wav_format()).context(STDOUT_WRITE_ERROR)?;
        while let Some(block) = speech.read_block()? {
            writer.append(&block.bytes).context(STDOUT_WRITE_ERROR)?;
        }
        writer.finish_streaming().context(STDOUT_WRITE_ERROR)?;
        Ok(())
    }

    fn run_batch(&self, batch: &Batch) -> Result<()> {
        let manifest = self.options.manifest.get_manifest();
        let naming = self.options.get_part_naming();
        if let Some(manifest) = &manifest {
            manifest.check_target(batch, naming)?;
        }
        let batch_result = batch.run(|input, base_path| self.write_parts(input, base_path, batch));
        interrupt::check()?;
        // The manifest lists the complete inputs even if others have failed.
        if let Some(manifest) = &manifest {
            manifest.write(batch, naming)?;
        }
        batch_result
    }

    fn write_parts(&self, input: &Input, base_path: &Path, batch: &Batch) -> Result<()> {
        let mut speech = self.open_input(input)?;
        let naming = self.options.get_part_naming();
        let mut writer = PartWriter::new(PathBuf::from(base_path), naming, speech.wav_format(), batch)?;
        if let Some(max_duration) = self.options.pack {
            write_packed_parts(&mut speech, max_duration, &mut writer)?;
        } else {
            while let Some(block) = speech.read_block()? {
                if block.is_segment_start {
                    if self.options.split {
                        writer.start_part()?;
                    }
                    writer.start_segment(block.position);
                }
                writer.append_frames(&block.bytes)?;
            }
        }
        writer.commit()
    }
}
