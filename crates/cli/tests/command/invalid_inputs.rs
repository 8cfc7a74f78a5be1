//! An invalid input is named with the cause, and leaves no output.

use crate::fixture::{TestDirectory, encode_wav};

/// Asserts that each subcommand rejects each file in `in`, with a message that contains the cause for its name.
#[track_caller]
fn assert_all_rejected(directory: &TestDirectory, get_cause: impl Fn(&str) -> &'static str) {
    for subcommand in ["vad", "features --rate 16000", "trim --split"] {
        let stderr = directory.run_expecting_failure(&format!("speechseg {subcommand} in/* --out-dir out"));
        for name in directory.list_files("in") {
            let line = stderr.lines().find(|line| line.contains(&format!("in/{name}: ")));
            assert!(line.is_some_and(|line| line.contains(get_cause(&name))), "{subcommand} {name}: {stderr}");
        }
        assert_eq!(directory.list_files("out"), [""; 0]);
    }
}

#[test]
fn files_without_audio_are_rejected() {
    let directory = TestDirectory::new();
    directory.write("in/empty.wav", "");
    directory.write("in/header.wav", encode_wav(&[]));
    directory.write("in/text.wav", "These are notes, not a recording.\n".repeat(9));
    directory.run_ffmpeg("-f lavfi -i testsrc=d=1:s=32x32 -an -c:v mpeg4 in/video.mkv");
    assert_all_rejected(&directory, |name| match name {
        "empty.wav" => "is empty",
        "header.wav" => "no audio samples",
        "text.wav" => "not audio",
        _ => "no audio stream",
    });
    let stderr = directory.run_expecting_failure("speechseg vad missing.wav");
    assert!(stderr.contains("missing.wav: No such file"), "{stderr}");
}

#[test]
fn truncated_files_that_state_their_length_are_rejected() {
    let directory = TestDirectory::new();
    directory.run("mkdir complete; sox talk.wav complete/sph.sph; sox talk.wav -B complete/rifx.wav");
    let extensions =
        ["aiff", "au", "avi", "caf", "flac", "m4a", "mka", "mp3", "ogg", "opus", "w64", "wav", "wma", "wv"];
    let outputs = extensions.map(|extension| format!("complete/{extension}.{extension}")).join(" ");
    directory.run_ffmpeg(&format!(
        "{outputs} -rf64 always complete/rf64.wav -movflags faststart complete/faststart.m4a -c:a aac complete/flv.flv"
    ));
    directory.run_ffmpeg("-f lavfi -i testsrc=d=14:s=32x32:r=5 -c:v mpeg4 complete/long_video.mkv");
    directory.run("speechseg vad complete --out-dir complete_results");
    for name in directory.list_files("complete") {
        let bytes = directory.read(&format!("complete/{name}"));
        directory.write(&format!("in/{name}"), &bytes[..bytes.len() / 2]);
    }
    assert_all_rejected(&directory, |_| "truncated");
    let stderr = directory.run_expecting_failure("cat in/wav.wav | speechseg vad -");
    assert!(stderr.contains("standard input: the file is truncated"), "{stderr}");
}

#[test]
fn local_playlists_are_rejected() {
    let directory = TestDirectory::new();
    directory.run("mkdir in");
    directory.run_ffmpeg("-c:a aac part.ts");
    directory.write("in/concat.wav", "ffconcat version 1.0\nfile hidden/talk.wav\n");
    let segment = directory.path("part.ts");
    let playlist = format!("#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\n{}\n#EXT-X-ENDLIST\n", segment.display());
    directory.write("in/hls.m3u8", playlist);
    assert_all_rejected(&directory, |_| "playlist");

    directory
        .run("mkdir in/hidden; cp talk.wav in/hidden; ffprobe -v error in/concat.wav; ffprobe -v error in/hls.m3u8");
    for line in ["speechseg vad file://$PWD/in/concat.wav", "cd in; cat concat.wav | speechseg vad -"] {
        assert!(directory.run_expecting_failure(line).contains("playlist"), "{line}");
    }
}

#[test]
fn mp4_with_a_trailing_index_is_rejected_on_a_pipe() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg("-c:a alac -ar 48000 talk.m4a");
    let stderr = directory.run_expecting_failure("speechseg vad <(cat talk.m4a)");
    assert!(stderr.contains("cannot be read from a pipe"), "{stderr}");
}

#[test]
fn corrupted_files_never_crash_or_hang() {
    let directory = TestDirectory::new();
    let extensions = ["aiff", "avi", "caf", "flac", "m4a", "mka", "mp3", "ogg", "ts", "w64", "wav"];
    directory.run_ffmpeg(&extensions.map(|extension| format!("-t 0.5 -ss 2 a.{extension}")).join(" "));
    let mut random = fastrand::Rng::with_seed(1);
    for extension in extensions {
        for index in 0..10 {
            let mut bytes = directory.read(&format!("a.{extension}"));
            let region_size = if index % 2 == 0 { 100 } else { bytes.len() };
            for _ in 0..4 {
                bytes[random.usize(..region_size)] = random.u8(..);
            }
            directory.write(&format!("in/{extension}{index}.{extension}"), bytes);
        }
    }
    let stderr = directory.run_expecting_failure("speechseg vad in --out-dir out");
    let failure_count = 10 * extensions.len() - directory.list_files("out").len();
    assert!(stderr.ends_with(&format!("{failure_count} of 110 inputs failed\n")), "{stderr}");
}
