//! Directories of recordings.

use crate::fixture::{TestDirectory, encode_wav, load_sentence};

const RESULTS: [&str; 3] = ["a.txt", "sub/c.txt", "sub/sub/b.v2.txt"];

fn create_corpus() -> TestDirectory {
    let directory = TestDirectory::new();
    for (index, name) in ["in/a.wav", "in/sub/sub/b.v2.WAV", "in/sub/c.wav"].into_iter().enumerate() {
        directory.write(name, encode_wav(&load_sentence(index)));
    }
    directory.write("in/notes.md", "no audio");
    directory.write("in/._a.wav", "macOS metadata");
    directory
}

#[test]
fn directories_are_mirrored_and_an_invalid_file_stops_no_other() {
    let directory = create_corpus();
    directory.write("in/invalid.wav", "");
    let stderr = directory.run_expecting_failure("speechseg vad in --out-dir out");
    assert!(stderr.contains("in/invalid.wav"), "{stderr}");
    assert!(stderr.contains("1 of 4"), "{stderr}");
    assert_eq!(directory.list_files("out"), RESULTS);
    assert_eq!(directory.read_text("out/sub/c.txt"), directory.run("speechseg vad in/sub/c.wav"));
}

#[test]
fn inputs_with_the_same_output_name_are_rejected_before_processing() {
    let directory = create_corpus();
    directory.write("in/sub/c.flac", "");
    let stderr = directory.run_expecting_failure("speechseg vad in --out-dir out");
    assert!(stderr.contains("would both give out/sub/c.txt"), "{stderr}");
    assert!(!directory.path("out").exists());
}

#[test]
fn existing_results_are_replaced_only_with_force() {
    let directory = create_corpus();
    directory.write("out/a.txt", "unrelated");
    assert!(directory.run_expecting_failure("speechseg vad in --out-dir out").contains("out/a.txt exists"));
    directory.run("rm out/sub/c.txt; speechseg vad in --out-dir out --skip-existing");
    assert_eq!(directory.read_text("out/a.txt"), "unrelated");
    assert_eq!(directory.list_files("out"), RESULTS);
    directory.run("speechseg vad in --out-dir out --force");
    assert!(directory.read_text("out/a.txt").ends_with("speech\n"));
}

#[test]
fn shards_partition_a_corpus() {
    let directory = create_corpus();
    directory.run("speechseg vad in --out-dir out --shard 2/2");
    assert_eq!(directory.list_files("out"), RESULTS[1..2]);
    directory.run("speechseg vad in --out-dir out --shard 1/2");
    assert_eq!(directory.list_files("out"), RESULTS);
}
