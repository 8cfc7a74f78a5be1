//! Runs complete pipelines on files in a temporary directory.

use crate::harness::{self, to_bytes};
use gst::MessageType;
use gst::prelude::*;
use std::fs;
use std::ops::Range;
use std::process::Command;
use tempfile::TempDir;

/// Reads the fixture's signal.
pub const SOURCE: &str = "filesrc location=@/in ! rawaudioparse pcm-format=f32le sample-rate=16000 num-channels=1";
/// The input options with which sox and ffmpeg read the fixture's signal.
pub const SOX_INPUT: &str = "sox -R -t f32 -r 16000 -c 1 in";
pub const FFMPEG_INPUT: &str = "ffmpeg -nostdin -v error -f f32le -ar 16000 -ac 1 -i in";
pub const TIMEOUT: gst::ClockTime = gst::ClockTime::from_seconds(120);

/// A directory with a signal in the raw file `in`. In a pipeline description, `@` stands for the directory.
pub struct PipelineFixture {
    directory: TempDir,
}

impl PipelineFixture {
    pub fn new(signal: &[f32]) -> Self {
        harness::init();
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("in"), to_bytes(signal)).unwrap();
        Self { directory }
    }

    pub fn path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }

    pub fn expand(&self, description: &str) -> String {
        description.replace('@', self.directory.path().to_str().unwrap())
    }

    pub fn create_pipeline(&self, description: &str) -> gst::Element {
        gst::parse::launch(&self.expand(description)).unwrap_or_else(|error| panic!("{description}: {error}"))
    }

    pub fn run(&self, description: &str) -> Result<(), String> {
        play_to_end(&self.create_pipeline(description))
    }

    /// Runs a shell command in the directory, and returns its standard output.
    pub fn run_shell(&self, command: &str) -> Vec<u8> {
        let output = Command::new("sh").args(["-ec", command]).current_dir(&self.directory).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into()
    }

    /// Parses a file of Audacity labels.
    pub fn read_segments(&self, name: &str) -> Vec<Range<f64>> {
        let parse_line = |line: &str| {
            let fields: Vec<_> = line.split('\t').collect();
            fields[0].parse().unwrap()..fields[1].parse().unwrap()
        };
        self.read_text(name).lines().map(parse_line).collect()
    }

    /// Returns the file `name` that `speechsegsink` writes behind `elements`.
    pub fn write_file(&self, elements: &str, name: &str) -> Vec<u8> {
        let description = format!("{SOURCE} ! {elements} ! speechsegsink location=@/{name}");
        self.run(&description).unwrap_or_else(|error| panic!("{elements}: {error}"));
        self.read(name)
    }

    /// Returns the sorted names of the files other than `in`.
    pub fn list_outputs(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.directory).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| name != "in");
        names.sort();
        names
    }
}

pub fn get_element(pipeline: &gst::Element, name: &str) -> gst::Element {
    pipeline.downcast_ref::<gst::Bin>().unwrap().by_name(name).unwrap()
}

/// Plays until EOS, the first error or the timeout, and leaves the pipeline playing.
pub fn play_until_eos(pipeline: &gst::Element) -> Result<(), String> {
    let _ = pipeline.set_state(gst::State::Playing);
    let message = pipeline.bus().unwrap().timed_pop_filtered(TIMEOUT, &[MessageType::Eos, MessageType::Error]);
    match message.as_ref().map(|message| message.view()) {
        None => Err("timeout".into()),
        Some(gst::MessageView::Error(error)) => Err(format!("{} ({:?})", error.error(), error.debug())),
        Some(_) => Ok(()),
    }
}

/// A source posts its own error after that of a downstream element. If that happens during a state change, `GstBin`
/// returns a failure although every child has stopped, so only the second attempt is checked.
pub fn stop_pipeline(pipeline: &gst::Element, state: gst::State) {
    let _ = pipeline.set_state(state);
    pipeline.set_state(state).unwrap();
}

pub fn play_to_end(pipeline: &gst::Element) -> Result<(), String> {
    let result = play_until_eos(pipeline);
    stop_pipeline(pipeline, gst::State::Null);
    result
}

pub fn preroll(pipeline: &gst::Element) {
    pipeline.set_state(gst::State::Paused).unwrap();
    assert_eq!(pipeline.state(TIMEOUT).0, Ok(gst::StateChangeSuccess::Success));
}
