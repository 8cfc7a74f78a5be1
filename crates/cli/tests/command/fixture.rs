//! A temporary directory in which tests run commands, and the test audio.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Ends a command that hangs.
const TIMEOUT: &str = "600s";

/// One of five sentences of a novel, from 3 to 7 seconds long, as 16-bit samples at 16 kHz.
pub fn load_sentence(index: usize) -> Vec<u8> {
    let number = [880, 930, 890, 920, 870][index];
    let path = format!("/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0{number}.wav");
    fs::read(path).expect("pocketsphinx-testdata is installed by `make test`").split_off(44)
}

/// Two sentences, from 1 to 3.99 s and from 5.5 to 8.79 s, in 10 s.
pub fn load_two_sentences() -> Vec<u8> {
    [vec![0; 32_000], load_sentence(0), vec![0; 48_320], load_sentence(1), vec![0; 38_720]].concat()
}

pub fn encode_wav(samples: &[u8]) -> Vec<u8> {
    let format = speechseg_formats::WavFormat { rate: 16_000, channels: 1, bits: 16, float: false, channel_mask: 0 };
    let mut writer = speechseg_formats::WavWriter::new(std::io::Cursor::new(Vec::new()), format).unwrap();
    writer.append(samples).unwrap();
    writer.finish().unwrap().into_inner()
}

/// The numbers on each line of a table.
pub fn parse_numbers(text: &str) -> Vec<Vec<f64>> {
    let parse_row = |line: &str| line.split(['\t', ',']).filter_map(|field| field.parse().ok()).collect::<Vec<_>>();
    text.lines().map(parse_row).filter(|row| !row.is_empty()).collect()
}

pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    /// Creates a directory that contains the two sentences as `talk.wav`.
    pub fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write("talk.wav", encode_wav(&load_two_sentences()));
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8_lossy(&self.read(name)).into()
    }

    /// The files in and below a subdirectory, hidden ones included.
    pub fn list_files(&self, subdirectory: &str) -> Vec<String> {
        let entries = walkdir::WalkDir::new(self.path(subdirectory)).sort_by_file_name().into_iter().flatten();
        let get_name = |entry: walkdir::DirEntry| {
            entry.path().strip_prefix(self.path(subdirectory)).unwrap().display().to_string()
        };
        entries.filter(|entry| entry.file_type().is_file()).map(get_name).collect()
    }

    /// A shell command, with the command under test in its PATH.
    pub fn create_command(&self, line: &str) -> Command {
        let binary_directory = Path::new(env!("CARGO_BIN_EXE_speechseg")).parent().unwrap();
        let mut command = Command::new("timeout");
        command
            .args([TIMEOUT, "bash", "-eo", "pipefail", "-c", line])
            .current_dir(&self.0)
            .env("G_DEBUG", "fatal-warnings")
            // Seeds the dither of sox.
            .env("SOX_OPTS", "-R");
        command.env("PATH", format!("{}:{}", binary_directory.display(), std::env::var("PATH").unwrap()));
        command
    }

    pub fn run_unchecked(&self, line: &str) -> Output {
        self.create_command(line).output().unwrap()
    }

    /// Returns the standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let output = self.run_unchecked(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Returns the standard error of a command that must fail without crashing.
    #[track_caller]
    pub fn run_expecting_failure(&self, line: &str) -> String {
        let output = self.run_unchecked(line);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {output:?}");
        String::from_utf8_lossy(&output.stderr).into()
    }

    /// Runs ffmpeg with `talk.wav` as its first input.
    #[track_caller]
    pub fn run_ffmpeg(&self, arguments: &str) {
        self.run(&format!("ffmpeg -nostdin -v error -y -i talk.wav {arguments}"));
    }

    /// Returns the output of a Python script, which can import the packages in `tests/requirements.txt`.
    #[track_caller]
    pub fn run_python(&self, script: &str) -> String {
        let python = std::env::var("SPEECHSEG_PYTHON").expect("`make test` sets SPEECHSEG_PYTHON");
        self.write("script.py", script);
        self.run(&format!("'{python}' script.py"))
    }

    fn read_samples(&self, name: &str) -> Vec<f64> {
        let bytes = self.read(name);
        get_wav_data(&bytes).as_chunks().0.iter().map(|sample| f64::from(i16::from_le_bytes(*sample))).collect()
    }

    /// Returns the time, within 0.1 s of `expected_time`, at which a 16 kHz mono file has the audio that `talk.wav` has
    /// at `original_time`.
    pub fn locate_excerpt(&self, name: &str, original_time: f64, expected_time: f64) -> f64 {
        const EXCERPT_LENGTH: usize = 1000;
        let to_index = |seconds: f64| (seconds * 16_000.0).round() as usize;
        let excerpt = &self.read_samples("talk.wav")[to_index(original_time)..][..EXCERPT_LENGTH];
        let samples = self.read_samples(name);
        let correlate = |index: &usize| {
            let candidate = &samples[*index..][..EXCERPT_LENGTH];
            let product: f64 = excerpt.iter().zip(candidate).map(|(first, second)| first * second).sum();
            let energy: f64 = candidate.iter().map(|sample| sample * sample).sum();
            (product / energy.sqrt()) as i64
        };
        let indices = to_index(expected_time - 0.1)..to_index(expected_time + 0.1);
        indices.max_by_key(correlate).unwrap() as f64 / 16_000.0
    }

    /// The start and end times that `speechseg vad` prints, in one list.
    #[track_caller]
    pub fn detect_edges(&self, arguments: &str) -> Vec<f64> {
        parse_numbers(&self.run(&format!("speechseg vad {arguments}"))).concat()
    }
}

/// Asserts that two lists are not empty, and agree within `tolerance`.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, description: &str) {
    let message = format!("{description}: actual {actual:?}, expected {expected:?}");
    assert!(!expected.is_empty(), "{message}");
    assert_eq!(actual.len(), expected.len(), "{message}");
    assert!(actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() <= tolerance), "{message}");
}

/// The contents of a WAV file's data chunk. A size beyond the end of the file is a streaming placeholder.
pub fn get_wav_data(bytes: &[u8]) -> &[u8] {
    let start = bytes.windows(4).position(|tag| tag == b"data").unwrap() + 8;
    let size = u32::from_le_bytes(bytes[start - 4..start].try_into().unwrap()) as usize;
    &bytes[start..bytes.len().min(start + size)]
}
