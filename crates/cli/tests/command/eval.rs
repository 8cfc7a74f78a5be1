//! The `eval` subcommand. The formats crate tests each label format.

use crate::fixture::TestDirectory;
use serde_json::{Value, json};

const TWO_SPANS: &str = "1\t2\tspeech\n3\t4\tspeech\n";

#[track_caller]
fn run_eval(directory: &TestDirectory, arguments: &str) -> Value {
    serde_json::from_str(&directory.run(&format!("speechseg eval {arguments} --json"))).unwrap()
}

#[track_caller]
fn assert_fails(directory: &TestDirectory, arguments: &str, expected_cause: &str) {
    let stderr = directory.run_expecting_failure(&format!("speechseg eval {arguments}"));
    assert!(stderr.contains(expected_cause), "{arguments}: {stderr}");
}

#[test]
fn phones_pools_files_and_names_those_without_a_partner() {
    let directory = TestDirectory::new();
    directory.write("ref/s/a.PHN", "0 1600 h#\r\n1600 3200 s\r\n3200 4800 iy\r\n4800 6400 h#\r\n");
    directory.write("ref/s/a.TXT", "0 6400 See.\n");
    directory.write("ref/b.csv", "start;end\n0;0,5\n0,5;1\n");
    directory.write("results/s/a.txt", "0\t0.11\n0.11\t0.25\n0.25\t0.3\n0.3\t0.35\n0.35\t0.4\n");
    directory.write("results/b.txt", "0\t0.52\n0.52\t1\n");
    let metrics = run_eval(&directory, "phones ref results");
    assert_eq!([&metrics["hit_rate"], &metrics["oversegmentation"], &metrics["precision"]], [0.75, 0.25, 0.6]);
    assert_eq!(metrics["files"]["b"]["r_value"], 1.0);
    assert_eq!(metrics.get("class_accuracy"), None);
    assert_eq!(run_eval(&directory, "phones ref/b.csv results --tolerance 10ms")["hit_rate"], 0.0);

    directory.run("mv results/b.txt results/c.txt");
    assert_fails(&directory, "phones ref results", "b.csv: no result is named b");
    assert_fails(&directory, "phones ref results", "c.txt: no reference is named c");
}

#[test]
fn phones_scores_classes_and_the_edges_of_omitted_pauses() {
    let directory = TestDirectory::new();
    directory.write("a.phn", "0 1600 h#\n1600 3200 s\n3200 4800 iy\n4800 6400 h#\n");
    directory.write("result.txt", "0.1\t0.2\tfricative\n0.2\t0.3\tnasal\n");
    let metrics = run_eval(&directory, "phones a.phn result.txt");
    assert_eq!([&metrics["r_value"], &metrics["class_accuracy"]], [1.0, 0.5]);
    assert_eq!(metrics["confusion_matrix"]["vowel"], json!({"vowel": 0, "nasal": 1, "fricative": 0}));
}

#[test]
fn error_analysis_reports_rates_and_writes_text_fields() {
    let directory = TestDirectory::new();
    directory.write("=a,b.phn", "0 1600 h#\n1600 3200 ay\n3200 4800 n\n4800 6400 m\n6400 8000 h#\n");
    directory.write("ipa.phn", "0 1600 sil\n1600 3200 ãɪ̯\n3200 4800 n̪ː\n4800 6400 m̥\n6400 8000 sil\n");
    directory.write("result.txt", "0 0.1\n0.1 0.15\n0.15 0.2\n0.2 0.4\n0.4 0.5\n");
    directory.write("features.csv", "Kind;Phone\noral;ay\nnasal;n\nnasal;m\n");
    for (arguments, group) in [
        ("=a,b.phn result.txt --errors-csv rows.csv", "missed, manners: nasal to nasal"),
        ("=a,b.phn result.txt --feature-table features.csv", "extra, kind: oral"),
        ("ipa.phn result.txt", "missed, place before: dental"),
    ] {
        let table = directory.run(&format!("speechseg eval phones {arguments} --errors"));
        let row = table.lines().find_map(|line| line.strip_prefix(group)).expect(&table);
        assert_eq!(row.split_whitespace().collect::<Vec<_>>().join(" "), "1 1 1.000 0.207 to 1.000");
    }
    let rows = directory.read_text("rows.csv");
    assert_eq!(rows.lines().count(), 10);
    assert!(rows.contains("\nsegment,\"'=a,b\",\"'=a,b\",0.100000,1,1,ay,0.100000,vowel,"), "{rows}");
    assert_fails(&directory, "phones ipa.phn result.txt --errors-csv result.txt --force", "is an input file");
}

#[test]
fn vad_takes_the_duration_from_the_audio_and_ranks_scores() {
    let directory = TestDirectory::new();
    directory.write("talk.rttm", "SPEAKER talk 1 1.2 2.6\nSPEAKER talk 1 5.7 2.85\n");
    directory.write("half.txt", "0\t3.8\n");
    let metrics = run_eval(&directory, "vad talk.rttm half.txt");
    assert_eq!([&metrics["hr0"], &metrics["hr1"]], [0.736264, 0.477064]);
    assert_eq!([metrics.get("auc"), metrics.get("eer")], [None, None]);
    directory.run("speechseg vad talk.wav --format scores --out-dir results");
    let metrics = run_eval(&directory, "vad talk.rttm results");
    assert!(metrics["auc"].as_f64().unwrap() > 0.97, "{metrics}");
    assert!(metrics["eer"].as_f64().unwrap() < 0.05, "{metrics}");
}

#[test]
fn one_rttm_serves_a_corpus() {
    let directory = TestDirectory::new();
    let rttm = "SPEAKER first 1 1 1\nSPEAKER first 1 3 1\nSPEAKER second_take 1 1 1\n";
    directory.write("ref/all.rttm", rttm);
    directory.write("hypothesis/all.rttm", rttm);
    directory.write("results/first.txt", TWO_SPANS);
    directory.write("results/day/second take.txt", "1\t2\n");
    for (arguments, file_count) in [
        ("ref/all.rttm results", 2),
        ("ref results", 2),
        ("results ref/all.rttm", 2),
        ("ref/all.rttm hypothesis/all.rttm", 2),
        ("ref/all.rttm results/first.txt", 1),
    ] {
        let metrics = run_eval(&directory, &format!("vad {arguments}"));
        assert_eq!(metrics["f1"], 1.0, "{arguments}");
        assert_eq!(metrics["files"].as_object().unwrap().len(), file_count, "{arguments}");
    }
}

#[test]
fn tiers_and_pause_labels_can_be_selected() {
    let directory = TestDirectory::new();
    directory.write("spans.txt", TWO_SPANS);
    directory.write("tiers.csv", "tier,start,end,text\nMary,1,2,a\nMary,2,3,x\nJohn,3,4,b\n");
    assert_fails(&directory, "vad tiers.csv spans.txt", "--tier");
    assert_eq!(run_eval(&directory, "vad tiers.csv spans.txt --tier Mary,2 --pause-labels x")["f1"], 1.0);
    assert_eq!(run_eval(&directory, "vad spans.txt tiers.csv --result-tier John")["hr1"], 0.5);
}

#[test]
fn times_in_milliseconds_or_samples_are_rejected() {
    let directory = TestDirectory::new();
    directory.write("spans.txt", TWO_SPANS);
    for labels in ["1000\t2000\n3000\t4000\n", "0\t32000\n48000\t64000\n"] {
        directory.write("talk.txt", labels);
        directory.write("no_audio.txt", labels);
        assert_fails(&directory, "vad talk.txt spans.txt", "talk.txt: the labels end at");
        assert_fails(&directory, "vad no_audio.txt spans.txt", "no_audio.txt: the labels end at");
        assert_fails(&directory, "phones spans.txt no_audio.txt", "no_audio.txt: the labels end at");
    }
    directory.write("long.txt", "1\t2\n1000\t1003\n2000\t2002\n");
    assert_eq!(run_eval(&directory, "vad long.txt spans.txt")["f1"], 0.25);
}

#[test]
fn oversized_or_empty_input_is_rejected() {
    let directory = TestDirectory::new();
    directory.run("echo 0 1 > ok.txt; touch empty.txt empty.scores; echo 0 1e15 > late.txt");
    directory.run("truncate -s 100G huge.txt; ln -s /dev/zero endless.txt");
    for (arguments, expected_cause) in [
        ("eval phones empty.txt ok.txt -j1", "empty.txt: the file has no labels"),
        ("eval vad ok.txt empty.scores -j1", "empty.scores: the score file is empty"),
        ("eval phones huge.txt ok.txt -j1", "limit of 256 MiB"),
        ("eval phones endless.txt ok.txt -j1", "limit of 256 MiB"),
        ("eval vad late.txt ok.txt -j1", "limit of 200 hours"),
        ("vad talk.wav --pre-roll 1000min", "range"),
        ("features talk.wav --fft-size 4000000000", "range"),
    ] {
        let stderr = directory.run_expecting_failure(&format!("ulimit -t 10 -d 1000000; speechseg {arguments}"));
        assert!(stderr.contains(expected_cause), "{arguments}: {stderr}");
    }
}

#[test]
fn phones_behind_a_detector_exclude_the_pause() {
    let directory = TestDirectory::new();
    let rows = crate::fixture::parse_numbers(&directory.run("speechseg phones talk.wav --vad"));
    assert!(rows.len() > 30, "{rows:?}");
    assert!(rows.iter().all(|row| row[1] < 4.5 || row[0] > 5.2), "{rows:?}");
}
