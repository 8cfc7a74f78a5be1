//! `--per-channel` and `--fade-duration`.

use crate::fixture::{TestDirectory, assert_close, get_wav_data, parse_numbers};

/// Asserts that each channel's segment agrees with the one without crosstalk on at least 95 % of the 10 s.
#[track_caller]
fn assert_segments_agree(actual_edges: &[f64], expected_edges: &[f64]) {
    assert_eq!(actual_edges.len(), expected_edges.len());
    for (actual, expected) in actual_edges.chunks(2).zip(expected_edges.chunks(2)) {
        let differing_seconds = (actual[0] - expected[0]).abs() + (actual[1] - expected[1]).abs();
        assert!(differing_seconds <= 0.5, "actual {actual:?}, expected {expected:?}");
    }
}

/// `call.wav` has the first sentence of `talk.wav` on channel 0 and the second on channel 1, with crosstalk at −26 dB.
fn create_directory_with_call() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.run("sox talk.wav first.wav trim 0 5 pad 0 5; sox talk.wav second.wav trim 5 pad 5");
    directory.run("sox -M first.wav second.wav call.wav remix 1,2v0.05 1v0.05,2");
    directory
}

#[test]
fn per_channel_labels_name_each_channel_and_ignore_crosstalk() {
    let directory = create_directory_with_call();
    let rttm = directory.run("speechseg vad call.wav --per-channel --format rttm");
    let rows: Vec<Vec<_>> = rttm.lines().map(|line| line.split(' ').collect()).collect();
    assert_eq!(rows.iter().map(|row| row[7]).collect::<Vec<_>>(), ["channel0", "channel1"]);
    let parse = |field: &str| field.parse::<f64>().unwrap();
    let edges: Vec<_> = rows.iter().flat_map(|row| [parse(row[3]), parse(row[3]) + parse(row[4])]).collect();
    assert_segments_agree(&edges, &directory.detect_edges("talk.wav"));

    let json = directory.run("speechseg vad call.wav --per-channel --format json");
    let report: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["overlap"], 0.0);
    assert_close(&[report["channels"][1]["talk_time"].as_f64().unwrap()], &[edges[3] - edges[2]], 1e-5, "talk time");
}

#[test]
fn per_channel_trim_keeps_the_speech_of_every_channel() {
    let directory = create_directory_with_call();
    directory.run("speechseg trim call.wav --per-channel --split --out-dir out");
    let edges: Vec<_> =
        parse_numbers(&directory.read_text("out/call.map.csv")).iter().flat_map(|row| [row[3], row[4]]).collect();
    assert_segments_agree(&edges, &directory.detect_edges("talk.wav"));
    for (options, expected) in [("--mono", "--mono"), ("--channel 0", "per-channel")] {
        let stderr =
            directory.run_expecting_failure(&format!("speechseg trim call.wav --per-channel {options} -o other"));
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn fades_change_only_the_edges_of_each_part() {
    const FADE_SIZE: usize = 2 * 160;
    let directory = TestDirectory::new();
    directory.run("sox talk.wav offset.wav dcshift 0.05; speechseg trim offset.wav --split --out-dir plain");
    directory.run("speechseg trim offset.wav --split --out-dir faded --fade-duration 10ms");
    assert_eq!(directory.read_text("faded/offset.map.csv"), directory.read_text("plain/offset.map.csv"));
    for name in ["offset-0001.wav", "offset-0002.wav"] {
        let files = ["plain", "faded"].map(|output_directory| directory.read(&format!("{output_directory}/{name}")));
        let [plain, faded] = files.each_ref().map(|file| get_wav_data(file));
        let interior = FADE_SIZE..plain.len() - FADE_SIZE;
        assert!(faded[interior.clone()] == plain[interior], "{name}");
        for edge_sample in [faded.first_chunk(), faded.last_chunk()] {
            assert!(i16::from_le_bytes(*edge_sample.unwrap()).abs() < 10, "{name}");
        }
    }
}
