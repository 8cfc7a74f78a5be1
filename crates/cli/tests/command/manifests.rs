//! The manifests of `trim`, read by the toolkits' own readers.

use crate::fixture::{TestDirectory, encode_wav, load_two_sentences};
use speechseg_formats::read_wav_info;

const TRIM: &str = "speechseg trim in --out-dir out --pack 5s";

/// Three recordings with two parts each, and one without speech.
fn create_corpus() -> TestDirectory {
    let directory = TestDirectory::new();
    for name in ["in/a.wav", "in/sub/a.wav", "in/with space.wav"] {
        directory.write(name, encode_wav(&load_two_sentences()));
    }
    directory.write("in/silence.wav", encode_wav(&[0; 32_000]));
    directory
}

#[test]
fn nemo_manifest_lists_each_part_with_its_duration_and_time_map() {
    let directory = create_corpus();
    directory.run(&format!("{TRIM} --manifest manifest.jsonl"));
    let manifest = directory.read_text("manifest.jsonl");
    assert_eq!(manifest.lines().count(), 6);
    let edges = directory.detect_edges("talk.wav");
    for (index, line) in manifest.lines().enumerate() {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        let (format, frame_count) = read_wav_info(entry["audio_filepath"].as_str().unwrap().as_ref()).unwrap();
        assert_eq!(entry["duration"], frame_count as f64 / f64::from(format.rate));
        assert_eq!(entry["time_map"][0]["original_start"], edges[index % 2 * 2]);
    }
}

#[test]
fn kaldiio_loads_the_kaldi_manifest() {
    let directory = create_corpus();
    directory.run("sox talk.wav -b 24 in/24_bits.wav");
    directory.run(&format!("{TRIM} --manifest data --manifest-format kaldi"));
    let script = r#"
import kaldiio
recordings = kaldiio.load_scp("data/wav.scp")
utterances = kaldiio.load_scp("data/wav.scp", segments="data/segments")
assert all(len(recordings[key][1]) == len(samples) for key, (_, samples) in utterances.items())
print(len(utterances), {samples.dtype.name for _, samples in utterances.values()})
"#;
    assert_eq!(directory.run_python(script), "8 {'int16'}\n");
}

#[test]
#[ignore = "Lhotse requires PyTorch, a download of several gigabytes: run `make test-pytorch`"]
fn lhotse_loads_the_lhotse_and_kaldi_manifests() {
    let directory = create_corpus();
    directory.run(&format!("{TRIM} --manifest data --manifest-format kaldi"));
    directory.run("sox talk.wav -c 2 in/stereo.wav");
    directory.run(&format!("{TRIM} --manifest cuts.jsonl.gz --manifest-format lhotse --skip-existing"));
    let script = r#"
import lhotse, lhotse.kaldi
cuts = lhotse.load_manifest("cuts.jsonl.gz").to_eager()
lhotse.validate(cuts, read_data=True)
recordings, supervisions, _ = lhotse.kaldi.load_kaldi_data_dir("data", 16000)
lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
print(len(cuts), len(recordings))
"#;
    assert_eq!(directory.run_python(script), "8 6\n");
}

#[test]
fn jobs_shards_and_resumed_runs_give_the_same_manifest() {
    let directory = create_corpus();
    for format in ["nemo", "kaldi"] {
        let trim = format!("{TRIM} --manifest-format {format} --manifest");
        directory.run(&format!("rm -rf out expected; {trim} expected --jobs 1"));
        for steps in [
            format!("{trim} actual --jobs 4"),
            format!("{trim} actual --shard 1/2 & {trim} actual --shard 2/2; wait $!"),
            format!("{trim} actual --shard 1/3; {trim} actual --skip-existing"),
            format!("{TRIM}; rm out/a.map.csv out/a-0002.wav; {trim} actual --skip-existing"),
            format!("{trim} actual; rm -r out/sub; {trim} actual --skip-existing"),
        ] {
            directory.run(&format!("rm -rf out actual; {steps}; diff -r actual expected"));
        }
    }
}

#[test]
fn manifests_of_separate_shards_are_disjoint() {
    let directory = create_corpus();
    directory.run(&format!("{TRIM} --shard 1/2 --manifest 1.jsonl; {TRIM} --shard 2/2 --manifest 2.jsonl"));
    directory.run(&format!("{TRIM} --skip-existing --manifest all.jsonl"));
    assert_eq!(directory.run("sort 1.jsonl 2.jsonl"), directory.run("sort all.jsonl"));
}

#[test]
fn manifest_omits_failed_inputs() {
    let directory = create_corpus();
    directory.write("in/a.wav", "");
    directory.run_expecting_failure(&format!("{TRIM} --manifest manifest.jsonl"));
    assert_eq!(directory.read_text("manifest.jsonl").lines().count(), 4);
}

#[test]
fn unrelated_or_edited_manifest_is_replaced_only_with_force() {
    let directory = create_corpus();
    directory.run(&format!("{TRIM} --manifest manifest.jsonl"));
    let manifest = directory.read_text("manifest.jsonl");
    let edited_manifest = manifest.replace(r#""text":"""#, r#""text":"transcript""#);
    for contents in ["notes\n", "{\"audio_filepath\": \"/other/a.wav\"}\n", &edited_manifest] {
        directory.write("manifest.jsonl", contents);
        let stderr = directory.run_expecting_failure(&format!("{TRIM} --manifest manifest.jsonl --skip-existing"));
        assert!(stderr.contains("manifest.jsonl exists"), "{stderr}");
        assert_eq!(directory.read_text("manifest.jsonl"), contents);
        directory.run(&format!("{TRIM} --manifest manifest.jsonl --force"));
        assert_eq!(directory.read_text("manifest.jsonl"), manifest);
    }
}
