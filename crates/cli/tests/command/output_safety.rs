//! The command never writes to an input, replaces other files only with `--force`, and leaves no partial file.

use crate::fixture::{TestDirectory, encode_wav, load_two_sentences};

#[test]
fn inputs_are_never_written() {
    let directory = TestDirectory::new();
    directory.run("mkdir in hard soft; cp talk.wav in/rec.wav; cp talk.wav in/rec-0001.wav; cp talk.wav audio.txt");
    directory.run("ln talk.wav hard/talk.wav; ln -s ../talk.wav soft/talk.wav; cp talk.wav stdin.wav");
    for line in [
        "speechseg trim in -o in --split --skip-existing",
        "speechseg trim in/rec.wav in/rec-0001.wav -o in --split --force",
        "speechseg trim in/rec.wav in/rec-0001.wav -o in --pack 30s --force --shard 1/2",
        "speechseg trim talk.wav -o . --force",
        "speechseg trim talk.wav -o hard --force",
        "speechseg trim talk.wav -o soft --force",
        "speechseg trim - -o . --force < stdin.wav",
        "speechseg trim talk.wav -o out --manifest talk.wav --force",
        "speechseg trim talk.wav -o - >> talk.wav",
        "speechseg vad audio.txt -o . --force",
    ] {
        let stderr = directory.run_expecting_failure(line);
        assert!(stderr.contains("is an input file"), "{line}: {stderr}");
        for name in ["talk.wav", "audio.txt", "stdin.wav", "in/rec.wav", "in/rec-0001.wav"] {
            assert!(directory.read(name) == encode_wav(&load_two_sentences()), "{line}: {name}");
        }
    }
}

#[test]
fn skip_existing_does_not_replace_an_unrelated_file() {
    let directory = TestDirectory::new();
    for (options, name) in [("", "talk.wav"), ("--split", "talk-0002.wav")] {
        directory.run("rm -rf out");
        directory.write(&format!("out/{name}"), "unrelated");
        let stderr =
            directory.run_expecting_failure(&format!("speechseg trim talk.wav -o out --skip-existing {options}"));
        assert!(stderr.contains(name), "{stderr}");
        assert_eq!(directory.list_files("out"), [name]);
        assert_eq!(directory.read_text(&format!("out/{name}")), "unrelated");
    }
}

#[test]
fn skip_existing_completes_an_input_that_lacks_only_some_files() {
    let directory = TestDirectory::new();
    directory.run("speechseg trim talk.wav -o expected --split; mkdir actual; cp expected/talk-0001.wav actual");
    directory.run("speechseg trim talk.wav -o actual --split --skip-existing; diff -r actual expected");
}

#[test]
fn force_removes_only_the_parts_of_the_previous_run() {
    let directory = TestDirectory::new();
    directory.run("speechseg trim talk.wav -o out --split");
    directory.write("out/talk-0003.wav", "unrelated");
    directory.run("speechseg trim talk.wav -o out --pack 30s --force");
    assert_eq!(directory.list_files("out"), ["talk-0001.wav", "talk-0003.wav", "talk.map.csv"]);
}

#[test]
fn signals_leave_only_complete_files() {
    let directory = TestDirectory::new();
    directory.write("long.wav", encode_wav(&load_two_sentences().repeat(4)));
    directory.run("mkfifo z.wav");
    for (signal, expected_status) in [("TERM", 130), ("KILL", 137)] {
        for (subcommand, expected_files) in
            [("features", &["talk.npy"][..]), ("trim --split", &["talk-0001.wav", "talk-0002.wav", "talk.map.csv"])]
        {
            // When `head` returns, most of its output has been processed. The pipe stays open until the command ends.
            let line = format!(
                "rm -rf out; speechseg {subcommand} talk.wav z.wav --out-dir out --jobs 1 &
                 exec 3> z.wav; head -c 1000000 long.wav >&3; kill -{signal} $!; wait $!"
            );
            assert_eq!(directory.run_unchecked(&line).status.code(), Some(expected_status), "{line}");
            assert_eq!(directory.list_files("out"), expected_files, "{line}");
        }
    }
}

#[test]
fn write_errors_are_reported_once() {
    let directory = TestDirectory::new();
    // Root ignores permissions unless it drops this capability.
    let unprivileged = "$([ $UID = 0 ] && echo setpriv --bounding-set -dac_override)";
    for (line, cause) in [
        ("speechseg vad talk.wav > /dev/full", "No space"),
        ("speechseg features talk.wav --deltas 2 | true", "Broken pipe"),
        ("speechseg trim talk.wav -o - | true", "Broken pipe"),
        ("speechseg vad talk.wav --out-dir talk.wav/out", "Not a directory"),
        (&format!("mkdir -m 555 locked; {unprivileged} speechseg vad talk.wav -o locked"), "Permission denied"),
        ("trap '' XFSZ; ulimit -f 16; speechseg features talk.wav --deltas 2 --out-dir out", "too large"),
        ("trap '' XFSZ; ulimit -f 16; speechseg trim talk.wav --out-dir out", "too large"),
        ("trap '' XFSZ; ulimit -f 16; speechseg trim talk.wav --out-dir out --pack 30s", "too large"),
    ] {
        let stderr = directory.run_expecting_failure(line);
        assert_eq!(stderr.matches(cause).count(), 1, "{line}: {stderr}");
        assert_eq!(directory.list_files("out"), [""; 0], "{line}");
    }
}
