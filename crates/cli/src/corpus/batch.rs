//! Processes many recordings: output names, shards, threads, progress and failures.

use super::inputs::{Input, collect_inputs};
use crate::interrupt;
use crate::output::{OutputGuard, append_suffix, create_directory};
use crate::pipeline::source::STANDARD_STREAM;
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use speechseg_formats::Overwrite;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

const MAX_THREAD_COUNT: usize = 1024;

#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Jobs {
    /// The number of files processed in parallel [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    /// Runs `operation` in a thread pool of the requested size.
    pub fn install<T: Send>(&self, operation: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let thread_count = self.jobs.map_or(0, usize::from).min(MAX_THREAD_COUNT);
        rayon::ThreadPoolBuilder::new().num_threads(thread_count).build()?.install(operation)
    }
}

/// Every `count`th input in order of name, starting at `index`.
#[derive(Clone, Copy, Debug)]
struct Shard {
    index: usize,
    count: usize,
}

fn parse_shard(text: &str) -> Result<Shard> {
    let (number, count) = text.split_once('/').context("expected K/N, such as 1/4")?;
    let number: usize = number.parse()?;
    let count = count.parse()?;
    ensure!((1..=count).contains(&number), "K is {number}; expected a value from 1 to {count}");
    Ok(Shard { index: number - 1, count })
}

#[derive(clap::Args, Debug)]
pub struct BatchOptions {
    /// Audio or video files, directories, URIs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The output directory, which mirrors the layout of the input directories, or - for standard output
    #[arg(long = "out-dir", short = 'o', value_name = "DIR")]
    output_directory: Option<PathBuf>,
    /// Replace existing results
    #[arg(long, conflicts_with = "skip_existing")]
    force: bool,
    /// Skip the inputs whose results exist, to resume a run
    #[arg(long)]
    skip_existing: bool,
    /// Process the Kth of N equal parts of the inputs, counted from 1. Every machine splits a corpus the same way
    #[arg(long, value_name = "K/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    jobs: Jobs,
}

/// Where the results go.
pub enum Destination {
    /// The result of this one input goes to standard output.
    Stdout(Input),
    Directory(Batch),
}

/// Inputs whose results go to one directory.
pub struct Batch {
    /// The inputs of all shards, in order of name.
    inputs: Vec<Input>,
    output_directory: PathBuf,
    /// The suffix of the file that is written last, and so marks an input as complete.
    marker_suffix: String,
    shard: Shard,
    jobs: Jobs,
    overwrite: Overwrite,
    guard: OutputGuard,
}

fn create_guard(inputs: &[Input], force: bool) -> OutputGuard {
    OutputGuard::new(inputs.iter().filter_map(|input| input.source.path()).map(PathBuf::from), force)
}

impl BatchOptions {
    pub fn has_output_option(&self) -> bool {
        self.output_directory.is_some()
    }

    /// Lists the inputs, and checks that their results have distinct names. `marker_suffix` is the suffix of the
    /// last file that is written for each input.
    pub fn resolve_destination(&self, marker_suffix: &str) -> Result<Destination> {
        let output_directory = self.output_directory.as_deref().filter(|path| *path != STANDARD_STREAM);
        let mut inputs = collect_inputs(&self.inputs, output_directory)?;
        let guard = create_guard(&inputs, self.force);
        let Some(output_directory) = output_directory else {
            ensure!(inputs.len() == 1, "{} inputs need --out-dir with a directory", inputs.len());
            guard.ensure_not_input(Path::new("/dev/stdout"))?;
            return Ok(Destination::Stdout(inputs.remove(0)));
        };

        inputs.sort_by(|first, second| first.name.cmp(&second.name));
        if let Some([first, second]) = inputs.array_windows().find(|[first, second]| first.name == second.name) {
            let path = append_suffix(&output_directory.join(&first.name), marker_suffix);
            bail!("{} and {} would both give {}", first.source, second.source, path.display());
        }
        let overwrite = match (self.force, self.skip_existing) {
            (true, _) => Overwrite::Always,
            (_, true) => Overwrite::IfIdentical,
            _ => Overwrite::Never,
        };
        Ok(Destination::Directory(Batch {
            inputs,
            output_directory: output_directory.into(),
            marker_suffix: marker_suffix.into(),
            shard: self.shard.unwrap_or(Shard { index: 0, count: 1 }),
            jobs: self.jobs,
            overwrite,
            guard,
        }))
    }
}

impl Batch {
    /// The inputs of all shards, in order of name.
    pub fn all_inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub fn is_sharded(&self) -> bool {
        self.shard.count > 1
    }

    /// Whether the input at an index of [`Self::all_inputs`] belongs to this shard.
    pub fn is_in_shard(&self, input_index: usize) -> bool {
        input_index % self.shard.count == self.shard.index
    }

    /// What to do with an existing file of an incomplete input. An interrupted run leaves identical files.
    pub fn overwrite(&self) -> Overwrite {
        self.overwrite
    }

    pub fn guard(&self) -> &OutputGuard {
        &self.guard
    }

    /// The path of an input's results, without a suffix.
    pub fn get_base_path(&self, input: &Input) -> PathBuf {
        self.output_directory.join(&input.name)
    }

    /// Calls `process` with each incomplete input of this shard and its base path. A failure is reported on standard
    /// error, and does not stop the other inputs.
    pub fn run(&self, process: impl Fn(&Input, &Path) -> Result<()> + Sync) -> Result<()> {
        create_directory(&self.output_directory)?;
        let inputs = self.inputs.iter().skip(self.shard.index).step_by(self.shard.count);
        let input_count = inputs.len();
        let progress_bar = create_progress_bar(input_count);
        let count_failure = |input: &Input| {
            let result = self.process_input(input, &process);
            if let Err(error) = &result
                && !interrupt::is_requested()
            {
                progress_bar.suspend(|| eprintln!("speechseg: {}: {error:#}", input.source));
            }
            progress_bar.inc(1);
            usize::from(result.is_err())
        };
        let failure_count: usize = match input_count {
            0 | 1 => inputs.map(count_failure).sum(),
            _ => self.jobs.install(|| Ok(inputs.par_bridge().map(count_failure).sum()))?,
        };
        progress_bar.finish_and_clear();
        ensure!(failure_count == 0, "{failure_count} of {input_count} inputs failed");
        Ok(())
    }

    fn process_input(&self, input: &Input, process: impl Fn(&Input, &Path) -> Result<()>) -> Result<()> {
        interrupt::check()?;
        let base_path = self.get_base_path(input);
        let marker_path = append_suffix(&base_path, &self.marker_suffix);
        if marker_path.exists() {
            self.guard.ensure_not_input(&marker_path)?;
            match self.overwrite {
                Overwrite::Always => {}
                Overwrite::IfIdentical => return Ok(()),
                Overwrite::Never => bail!("{} exists: add --force or --skip-existing", marker_path.display()),
            }
        }
        if let Some(directory) = base_path.parent().filter(|directory| *directory != self.output_directory) {
            create_directory(directory)?;
        }
        process(input, &base_path)
    }
}

/// Creates a progress bar that is visible only on a terminal.
pub fn create_progress_bar(step_count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left").expect("the template is valid");
    ProgressBar::new(step_count as u64).with_style(style)
}
