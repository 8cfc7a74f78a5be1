//! The options and results of `vad`, `phones` and `features`.

use crate::fixture::{TestDirectory, encode_wav};

#[test]
fn silence_is_not_an_error() {
    let directory = TestDirectory::new();
    directory.write("silence.wav", encode_wav(&[0; 64_000]));
    assert_eq!(directory.run("speechseg vad silence.wav"), "");
    assert_eq!(directory.run("speechseg phones silence.wav --vad"), "");
    assert!(directory.run("speechseg features --vad silence.wav").contains("'shape': (0, 12)"));
}

#[test]
fn element_properties_are_options() {
    let directory = TestDirectory::new();
    let get_first_start = |options| directory.detect_edges(&format!("talk.wav {options}"))[0];
    assert!((get_first_start("--pre-roll 0") - get_first_start("--pre-roll 0.2s") - 0.2).abs() < 1e-6);
    let features = directory.run("speechseg features --normalize talk.wav --deltas 2 --energy LOG");
    assert!(features.contains("'shape': (999, 39)"));
    let count_phones = |options| directory.run(&format!("speechseg phones {options} talk.wav")).lines().count();
    assert!(count_phones("--split-stops false") < count_phones(""));
}

#[test]
fn invalid_option_values_are_explained() {
    let directory = TestDirectory::new();
    for (arguments, expected) in [
        ("vad --pre-roll 200", "unit"),
        ("vad --threshold 2", "range"),
        ("vad --method x", "amr2"),
        ("vad --channel 1", "channel is 1"),
        ("features --fft-size 64", "frame-length"),
        ("features --rate 16", "expected a rate"),
    ] {
        let stderr = directory.run_expecting_failure(&format!("speechseg {arguments} talk.wav"));
        assert!(stderr.contains(expected), "{arguments}: {stderr}");
    }
}

#[test]
fn channel_option_also_applies_to_the_detector() {
    let directory = TestDirectory::new();
    directory.run("sox talk.wav reversed.wav reverse; sox -M reversed.wav talk.wav stereo.wav");
    for subcommand in ["phones --vad", "features --vad", "features --vad --mono"] {
        let actual = directory.run(&format!("speechseg {subcommand} stereo.wav --channel 1 | cksum"));
        assert_eq!(actual, directory.run(&format!("speechseg {subcommand} talk.wav | cksum")), "{subcommand}");
    }
}

#[test]
fn vad_prints_segments_while_standard_input_is_open() {
    let directory = TestDirectory::new();
    directory.run("mkfifo labels; cp talk.wav stdin.wav");
    // The pipe closes only after the first line has been read.
    let first_line = directory
        .run("exec 3<> labels; { cat talk.wav; head -n 1 <&3 > first.txt; } | speechseg vad - > labels; cat first.txt");
    assert_eq!(first_line.lines().next(), directory.run("speechseg vad talk.wav").lines().next());
    for format in ["audacity", "rttm", "phn", "scores", "json"] {
        let expected = directory.run(&format!("speechseg vad stdin.wav --format {format}"));
        assert_eq!(directory.run(&format!("cat talk.wav | speechseg vad - --format {format}")), expected, "{format}");
    }
}

#[test]
fn names_with_special_characters_give_valid_files() {
    let directory = TestDirectory::new();
    directory.write("in/a \"b\" ü.wav", directory.read("talk.wav"));
    let script = "Read from file: \"out/a \"\"b\"\" ü.TextGrid\"\nname$ = Get tier name: 2\nwriteInfo: name$\n";
    directory.write("open.praat", script);
    directory.run("speechseg phones in --vad --format TextGrid --out-dir out");
    assert_eq!(directory.run("praat_nogui --run open.praat"), "phones");
    assert!(directory.run("speechseg vad in --format rttm").starts_with("SPEAKER a__b__ü 1 "));
}

#[test]
fn help_of_every_subcommand_has_an_example() {
    let directory = TestDirectory::new();
    let subcommands = "vad,phones,features,trim,eval,eval phones,eval vad,tune,tune phones,tune vad,mix,plot";
    for subcommand in subcommands.split(',') {
        let help = directory.run(&format!("speechseg {subcommand} --help"));
        assert!(help.contains(&format!("\n  speechseg {subcommand} ")), "{subcommand}");
    }
}
