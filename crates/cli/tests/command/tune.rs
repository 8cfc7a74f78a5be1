//! The `tune` subcommand.

use crate::labeled_corpus::{SELECTION, create_corpus, create_multitrack_corpus};

/// Returns the held-out score of the best settings.
fn parse_held_out_score(report: &str) -> f64 {
    let row = report.lines().find(|line| line.starts_with("held out")).expect(report);
    row.split(' ').next_back().unwrap().parse().unwrap()
}

#[test]
fn phones_recovers_the_settings_that_made_the_labels() {
    let directory = create_corpus("phones --method svf --curve mel --alpha 0.5");
    // The limit also shows that a finished trial keeps no file open.
    let report =
        directory.run("ulimit -n 64; speechseg tune phones corpus --method svf --curve mel --search alpha=0:1.5 -j2");
    assert!(report.contains("\nphonesegmenter method=svf "), "{report}");
    assert!(report.contains(" alpha=0.5"), "{report}");
    assert_eq!(parse_held_out_score(&report), 1.0);
}

#[test]
fn vad_prints_a_command_that_reproduces_the_labels() {
    let directory = create_corpus("vad --method amr2 --post-roll 400ms");
    let report = directory.run("speechseg tune vad corpus --search method=g729b,amr2 --search post-roll=0:600ms");
    assert!(report.contains(" post-roll=400000000"), "{report}");
    let command = report.lines().find(|line| line.starts_with("speechseg vad --")).expect(&report);
    assert_eq!(directory.run(&format!("{command} corpus/bob_1.wav")), directory.read_text("corpus/bob_1.txt"));
}

#[test]
fn track_channel_and_time_zero_agree_with_vad() {
    let directory = create_multitrack_corpus();
    for options in [format!("{SELECTION} --search threshold=0.5"), "--track 1 --search channel=0,1".into()] {
        let report = directory.run(&format!("speechseg tune vad corpus {options}"));
        assert!(parse_held_out_score(&report) > 0.98, "{report}");
        assert!(report.contains("--channel 1"), "{report}");
    }
}

#[test]
fn search_in_which_every_trial_fails_is_an_error() {
    let directory = create_corpus("phones --method svf");
    let stderr =
        directory.run_expecting_failure("speechseg tune phones corpus --method svf --search first-frame-step=5us,10us");
    assert!(stderr.contains("every trial of first-frame-step failed"), "{stderr}");
}
