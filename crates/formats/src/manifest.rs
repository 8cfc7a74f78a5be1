//! Lists of audio files for speech recognition toolkits.

use crate::text_fields::{format_absolute_path, require_single_line, sanitize_identifier};
use crate::{AtomicFile, AtomicFileSet, Overwrite, ReadError, TimeMapEntry, WavFormat};
use serde_json::{Map, Value, json};
use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// The files of a Kaldi data directory. `wav.scp` is last, so that it marks a complete directory.
const KALDI_FILE_NAMES: [&str; 6] = ["segments", "text", "utt2spk", "spk2utt", "reco2dur", "wav.scp"];

/// A kind of manifest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ManifestFormat {
    /// NeMo's JSON lines.
    #[default]
    Nemo,
    /// A Lhotse cut set, as JSON lines.
    Lhotse,
    /// A Kaldi data directory.
    Kaldi,
}

impl ManifestFormat {
    /// The files that [`write_manifest`] writes for `path`.
    ///
    /// For Kaldi, `path` is the data directory or the `wav.scp` in it. Any other `.scp` path gets only that list.
    pub fn list_files(self, path: &Path) -> Vec<PathBuf> {
        match self {
            Self::Kaldi if path.ends_with("wav.scp") => KALDI_FILE_NAMES.map(|name| path.with_file_name(name)).into(),
            Self::Kaldi if !has_extension(path, "scp") => KALDI_FILE_NAMES.map(|name| path.join(name)).into(),
            _ => vec![path.into()],
        }
    }
}

fn has_extension(path: &Path, expected: &str) -> bool {
    path.extension().is_some_and(|extension| extension == expected)
}

/// One audio file in a manifest.
#[derive(Clone, Debug, PartialEq)]
pub struct ManifestEntry {
    /// A name that is unique in the manifest.
    pub id: String,
    /// The WAV file. The manifest states its absolute path.
    pub audio_path: PathBuf,
    /// The path or URI of the original recording.
    pub source: String,
    /// The WAV file's format.
    pub format: WavFormat,
    /// The WAV file's length.
    pub frame_count: u64,
    /// The entries of the time map for this file.
    pub time_map: Vec<TimeMapEntry>,
}

impl ManifestEntry {
    fn duration(&self) -> f64 {
        self.frame_count as f64 / f64::from(self.format.rate)
    }

    fn convert_time_map(&self) -> Vec<Map<String, Value>> {
        let convert_entry =
            |entry: &TimeMapEntry| entry.list_times().map(|(name, time)| (name.into(), time.as_f64().into())).collect();
        self.time_map.iter().map(convert_entry).collect()
    }

    fn to_nemo(&self) -> io::Result<Value> {
        Ok(json!({
            "audio_filepath": format_absolute_path(&self.audio_path)?,
            "duration": self.duration(),
            "text": "",
            "source": self.source,
            "time_map": self.convert_time_map(),
        }))
    }

    fn to_lhotse(&self) -> io::Result<Value> {
        let channels: Vec<_> = (0..self.format.channels).collect();
        let (cut_type, channel) =
            if channels.len() == 1 { ("MonoCut", json!(0)) } else { ("MultiCut", json!(channels)) };
        let supervision = json!({
            "id": self.id, "recording_id": self.id, "start": 0.0, "duration": self.duration(), "channel": channel,
        });
        Ok(json!({
            "id": self.id,
            "type": cut_type,
            "start": 0.0,
            "duration": self.duration(),
            "channel": channel,
            "supervisions": [supervision],
            "recording": {
                "id": self.id,
                "sources": [{"type": "file", "channels": channels, "source": format_absolute_path(&self.audio_path)?}],
                "sampling_rate": self.format.rate,
                "num_samples": self.frame_count,
                "duration": self.duration(),
                "channel_ids": channels,
            },
            "custom": {"source": self.source, "time_map": self.convert_time_map()},
        }))
    }

    /// The line of a file in a Kaldi data directory, after the key. The speaker is unknown, so as Kaldi recommends,
    /// each utterance is its own speaker.
    fn to_kaldi(&self, file_name: &str, key: &str) -> io::Result<String> {
        Ok(match file_name {
            "segments" => format!(" {key} 0 {}", self.duration()),
            "text" => String::new(),
            "utt2spk" | "spk2utt" => format!(" {key}"),
            "reco2dur" => format!(" {}", self.duration()),
            _ => format!(" {}", require_single_line(&format_absolute_path(&self.audio_path)?, "wav.scp")?),
        })
    }
}

/// Gives each entry a distinct key without white space, in the byte order that Kaldi requires.
fn assign_kaldi_keys<'a>(entries: &[&'a ManifestEntry]) -> BTreeMap<String, &'a ManifestEntry> {
    let ids: HashSet<_> = entries.iter().map(|entry| entry.id.as_str()).collect();
    let mut keyed_entries = BTreeMap::new();
    for &entry in entries {
        let base_key = sanitize_identifier(&entry.id);
        let mut key = base_key.clone();
        let mut suffix = 1;
        while keyed_entries.contains_key(&key) || (key != entry.id && ids.contains(key.as_str())) {
            suffix += 1;
            key = format!("{base_key}.{suffix}");
        }
        keyed_entries.insert(key, entry);
    }
    keyed_entries
}

fn write_lines(
    output: &mut impl Write,
    path: &Path,
    format: ManifestFormat,
    entries: &[&ManifestEntry],
) -> io::Result<()> {
    match format {
        ManifestFormat::Nemo => entries.iter().try_for_each(|entry| writeln!(output, "{}", entry.to_nemo()?)),
        ManifestFormat::Lhotse => entries.iter().try_for_each(|entry| writeln!(output, "{}", entry.to_lhotse()?)),
        ManifestFormat::Kaldi => {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            for (key, entry) in assign_kaldi_keys(entries) {
                writeln!(output, "{key}{}", entry.to_kaldi(&file_name, &key)?)?;
            }
            Ok(())
        }
    }
}

fn create_manifest_file(path: &Path, format: ManifestFormat, entries: &[&ManifestEntry]) -> io::Result<AtomicFile> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut file = AtomicFile::create(path)?;
    if !has_extension(path, "gz") {
        write_lines(&mut file, path, format, entries)?;
        return Ok(file);
    }
    let mut encoder = io::BufWriter::new(flate2::write::GzEncoder::new(file, flate2::Compression::default()));
    write_lines(&mut encoder, path, format, entries)?;
    encoder.into_inner()?.finish()
}

/// Writes a manifest, sorted by `id`, and compressed if `path` ends in `.gz`. Errors name the file.
///
/// Entries without audio are omitted, because the toolkits reject them.
pub fn write_manifest(
    path: &Path,
    format: ManifestFormat,
    entries: &[ManifestEntry],
    overwrite: Overwrite,
) -> io::Result<()> {
    let mut entries: Vec<_> = entries.iter().filter(|entry| entry.frame_count > 0).collect();
    entries.sort_by_key(|entry| &entry.id);
    let mut files = AtomicFileSet::default();
    for path in format.list_files(path) {
        let add_context =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()));
        files.push(create_manifest_file(&path, format, &entries).map_err(add_context)?)?;
    }
    files.commit(overwrite)
}

/// Returns the audio path on one line of a manifest.
fn parse_audio_path(line: &str, format: ManifestFormat) -> Option<PathBuf> {
    let pointer = match format {
        ManifestFormat::Nemo => "/audio_filepath",
        ManifestFormat::Lhotse => "/recording/sources/0/source",
        ManifestFormat::Kaldi => return Some(line.split_once(' ')?.1.into()),
    };
    Some(serde_json::from_str::<Value>(line).ok()?.pointer(pointer)?.as_str()?.into())
}

/// Reads the audio paths of a manifest that [`write_manifest`] wrote at `path`.
pub fn read_manifest_audio_paths(path: &Path, format: ManifestFormat) -> Result<Vec<PathBuf>, ReadError> {
    let path = format.list_files(path).pop().expect("a manifest has at least one file");
    let file = std::fs::File::open(&path)?;
    let input: Box<dyn Read> =
        if has_extension(&path, "gz") { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut audio_paths = Vec::new();
    for (line, line_number) in BufReader::new(input).lines().zip(1..) {
        let line = line?;
        if !line.trim().is_empty() {
            let create_error = || ReadError::Line(line_number, format!("expected a {} entry", <&str>::from(format)));
            audio_paths.push(parse_audio_path(&line, format).ok_or_else(create_error)?);
        }
    }
    Ok(audio_paths)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn write_example(path: &Path, format: ManifestFormat) {
        let [start, original_start, duration] = [0, 4000, 1500].map(Duration::from_millis);
        let create_entry = |(id, frame_count): (&str, u64)| ManifestEntry {
            id: id.into(),
            audio_path: format!("/out/{id}.wav").into(),
            source: "in \"1\".mp3".into(),
            format: WavFormat { rate: 16_000, channels: 1, bits: 16, float: false, channel_mask: 0 },
            frame_count,
            time_map: vec![TimeMapEntry { part: 1, start, original_start, duration }],
        };
        let entries = [("a_b", 24_000), ("a b", 24_000), ("silent", 0)].map(create_entry);
        write_manifest(path, format, &entries, Overwrite::Never).unwrap();
        let mut audio_paths = read_manifest_audio_paths(path, format).unwrap();
        audio_paths.sort();
        assert_eq!(audio_paths, ["/out/a b.wav", "/out/a_b.wav"].map(PathBuf::from));
    }

    fn parse_json_lines(text: &str) -> Vec<Value> {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[test]
    fn nemo_manifest_has_paths_durations_and_time_maps() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("manifest.json");
        write_example(&path, ManifestFormat::Nemo);
        let lines = parse_json_lines(&std::fs::read_to_string(path).unwrap());
        assert_eq!(lines.len(), 2);
        let time_map = json!([{"start": 0.0, "end": 1.5, "original_start": 4.0, "original_end": 5.5}]);
        let expected = json!({
            "audio_filepath": "/out/a b.wav", "duration": 1.5, "text": "", "source": "in \"1\".mp3", "time_map": time_map,
        });
        assert_eq!(lines[0], expected);
    }

    #[test]
    fn gz_extension_compresses_the_manifest() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("cuts.jsonl.gz");
        write_example(&path, ManifestFormat::Lhotse);
        let text = io::read_to_string(flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap())).unwrap();
        assert_eq!(parse_json_lines(&text)[1]["recording"]["num_samples"], 24_000);
    }

    #[test]
    fn kaldi_keys_are_distinct_sorted_and_free_of_spaces() {
        let directory = tempfile::tempdir().unwrap();
        write_example(&directory.path().join("data"), ManifestFormat::Kaldi);
        let read_file = |name| std::fs::read_to_string(directory.path().join("data").join(name)).unwrap();
        assert_eq!(read_file("wav.scp"), "a_b /out/a_b.wav\na_b.2 /out/a b.wav\n");
        assert_eq!(read_file("segments"), "a_b a_b 0 1.5\na_b.2 a_b.2 0 1.5\n");
    }
}
