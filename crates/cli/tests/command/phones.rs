//! Phone classes and syllables in the results of `phones`.

use crate::fixture::TestDirectory;
use serde_json::Value;

fn run_json(directory: &TestDirectory, options: &str) -> Value {
    serde_json::from_str(&directory.run(&format!("speechseg phones talk.wav --format json {options}"))).unwrap()
}

#[test]
fn phones_have_classes_and_pauses_have_no_rows() {
    let directory = TestDirectory::new();
    let classes = ["vowel", "approximant", "nasal", "fricative", "closure", "release"];
    for options in ["", "--vad", "--vad-mode drop"] {
        let result = run_json(&directory, options);
        let phones = result["phones"].as_array().unwrap();
        assert!(phones.len() > 40, "{options}");
        for phone in phones {
            assert!(classes.contains(&phone["label"].as_str().unwrap()), "{options}: {phone}");
            let span = phone["start"].as_f64().unwrap()..phone["end"].as_f64().unwrap();
            assert!([0.5, 4.7, 9.5].iter().all(|pause_time| !span.contains(pause_time)), "{options}: {phone}");
        }
    }
}

#[test]
fn syllable_count_and_rates_match_the_text() {
    // "He was not an ill disposed young man" has 9 syllables, and "He might even have been made amiable himself" 14.
    let result = run_json(&TestDirectory::new(), "");
    let syllable_count = result["syllables"].as_array().unwrap().len();
    assert!(syllable_count.abs_diff(23) <= 3, "{syllable_count}");
    assert_eq!(result["speech_rate"].as_f64().unwrap(), syllable_count as f64 / 10.0);
    assert!((3.5..5.5).contains(&result["articulation_rate"].as_f64().unwrap()), "{result}");
}

#[test]
fn methods_of_the_papers_have_no_classes_and_no_syllables() {
    let directory = TestDirectory::new();
    assert_eq!(run_json(&directory, "--method svf").get("syllables"), None);
    assert!(directory.run("speechseg phones talk.wav --method svf").lines().all(|row| row.ends_with("\tphone")));
}

#[test]
fn plot_shows_the_classes() {
    let directory = TestDirectory::new();
    directory.run("speechseg plot talk.wav --start 1s --end 4s --out talk.svg; grep -q fricative talk.svg");
}
