//! The `mix` subcommand.

use crate::fixture::{TestDirectory, assert_close, get_wav_data, parse_numbers};
use crate::labeled_corpus::{SELECTION, create_corpus, create_multitrack_corpus};

#[test]
fn output_depends_on_the_seed_and_has_the_non_speech_fraction() {
    let directory = create_corpus("vad --post-roll 0 --pre-roll 0");
    for (name, options) in [("a", ""), ("b", "--jobs 1"), ("c", "--seed 2"), ("d", "--noise talk.wav --preset dbvad4")]
    {
        directory.run(&format!("speechseg mix corpus --files 3 --sentences 3 --snr -5,20 --out-dir {name} {options}"));
    }
    assert_eq!(directory.list_files("a").len(), 12);
    assert!(directory.read("a/snr-5/002.wav") == directory.read("b/snr-5/002.wav"));
    assert!(directory.read("a/snr20/002.wav") != directory.read("c/snr20/002.wav"));
    for (name, expected) in [("a", 0.6), ("d", 0.2)] {
        let labels = parse_numbers(&directory.read_text(&format!("{name}/snr20/001.txt")));
        let speech_duration: f64 = labels.iter().map(|row| row[1] - row[0]).sum();
        let duration = get_wav_data(&directory.read(&format!("{name}/snr20/001.wav"))).len() as f64 / 32_000.0;
        assert_close(&[1.0 - speech_duration / duration], &[expected], 0.01, name);
    }
    let stderr = directory.run_expecting_failure("speechseg mix corpus --files 3 --snr -5,20 --out-dir a");
    assert!(stderr.contains("exists"), "{stderr}");
    let stderr = directory.run_expecting_failure("speechseg mix corpus --speakers same --out-dir e");
    assert!(stderr.contains("too few sentences"), "{stderr}");

    directory.run("speechseg mix corpus --keep-files --snr 10 --out-dir f");
    assert_eq!(directory.list_files("f"), directory.list_files("corpus"));
    assert_eq!(directory.read_text("f/bob_1.txt"), directory.read_text("corpus/bob_1.txt"));
}

#[test]
fn track_channel_and_time_zero_agree_with_vad() {
    let directory = create_multitrack_corpus();
    directory.run(&format!("speechseg mix corpus --keep-files --snr 100 --out-dir mixed {SELECTION}"));
    let expected = parse_numbers(&directory.read_text("corpus/ann.txt")).concat();
    assert_close(&directory.detect_edges("mixed/ann.wav"), &expected, 0.1, "segments");
}

#[test]
fn corpus_rttm_is_split_into_label_files() {
    let directory = TestDirectory::new();
    directory.write("corpus/all.rttm", "SPEAKER a 1 1 2\nSPEAKER b 1 6 1\n");
    directory.run("cp talk.wav corpus/a.wav; cp talk.wav corpus/b.wav");
    directory.run("speechseg mix corpus --keep-files --snr 10 --out-dir mixed");
    assert_eq!(directory.read_text("mixed/b.txt"), "6.000000\t7.000000\tspeech\n");
}

#[test]
fn labels_in_milliseconds_and_overwritten_inputs_are_rejected() {
    let directory = TestDirectory::new();
    directory.write("corpus/001.txt", "1000\t4000\n");
    directory.run("cp talk.wav corpus/001.wav");
    let stderr = directory.run_expecting_failure("speechseg mix corpus --keep-files --snr 0 --out-dir mixed");
    assert!(stderr.contains("001.txt: the labels end at 4000 s"), "{stderr}");
    directory.write("corpus/001.txt", "1\t4\n");
    let stderr = directory.run_expecting_failure("speechseg mix corpus --sentences 1 --out-dir corpus --force");
    assert!(stderr.contains("is an input file"), "{stderr}");
}
