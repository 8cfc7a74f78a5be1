//! The cut lists of `vad`, applied by ffmpeg.

use crate::fixture::{TestDirectory, assert_close, parse_numbers};

/// The luma of the test video is `LUMA_OFFSET + LUMA_PER_SECOND * time`.
const LUMA_OFFSET: f64 = 20.0;
const LUMA_PER_SECOND: f64 = 20.0;
const FRAME_RATE: f64 = 25.0;

/// The last command of the manual's recipe, which reads `talk.ffconcat` and writes `speech.mp4`.
fn get_documented_command() -> &'static str {
    let page = include_str!("../../../../docs/asr.md");
    let start = page.find("ffmpeg -v error -y -copyts").unwrap();
    page[start..].split("```").next().unwrap()
}

#[test]
fn ffconcat_recipe_removes_silence_and_keeps_audio_and_video_in_sync() {
    let directory = TestDirectory::new();
    let video = format!("color=s=32x32:r={FRAME_RATE}:d=10,geq=lum={LUMA_OFFSET}+{LUMA_PER_SECOND}*T:cb=128:cr=128");
    directory.run_ffmpeg(&format!("-f lavfi -i {video} -ar 48000 \"it's a video.mp4\""));
    directory.run("speechseg vad it*.mp4 --format ffconcat > talk.ffconcat");
    directory.run(get_documented_command());
    directory.run("ffmpeg -nostdin -v error -i speech.mp4 -s 2x2 -pix_fmt yuv420p frames.yuv -ar 16000 speech.wav");
    let frames = directory.read("frames.yuv");
    let lumas: Vec<_> = frames.iter().step_by(6).collect();

    let mut output_start = 0.0;
    for &[start, end] in directory.detect_edges("it*.mp4").as_chunks().0 {
        let original_time = (start + end) / 2.0;
        let output_time = output_start + original_time - start;
        let luma = f64::from(*lumas[(output_time * FRAME_RATE).round() as usize]);
        assert_close(&[(luma - LUMA_OFFSET) / LUMA_PER_SECOND], &[original_time], 0.08, "video");
        assert_close(
            &[directory.locate_excerpt("speech.wav", original_time, output_time)],
            &[output_time],
            0.02,
            "audio",
        );
        output_start += end - start;
    }
    assert_close(&[lumas.len() as f64 / FRAME_RATE], &[output_start], 0.1, "duration");
}

#[test]
fn ffconcat_times_include_the_start_timestamp_of_the_container() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg("-c:a flac -output_ts_offset 20 offset.mka");
    let cut_list = directory.run("speechseg vad offset.mka --format ffconcat").replace(' ', "\t");
    let expected: Vec<_> = directory.detect_edges("offset.mka").iter().map(|time| time + 20.0).collect();
    // The first number is the version.
    assert_close(&parse_numbers(&cut_list).concat()[1..], &expected, 1e-5, "cuts");
    assert_close(&directory.detect_edges("offset.mka"), &directory.detect_edges("talk.wav"), 0.0, "labels");
}

#[test]
fn srt_and_kaldi_segments_have_the_times_of_the_labels() {
    let directory = TestDirectory::new();
    directory.run("mkdir -p in/sub; cp talk.wav in/sub");
    let expected = directory.detect_edges("talk.wav");

    directory.run("speechseg vad talk.wav --format srt --out-dir out");
    let cues = directory.run("ffprobe -v error -show_entries packet=pts_time,duration_time -of csv=p=0 out/talk.srt");
    let cue_edges: Vec<_> = parse_numbers(&cues).iter().flat_map(|cue| [cue[0], cue[0] + cue[1]]).collect();
    assert_close(&cue_edges, &expected, 0.001, "srt");

    let segments = directory.run("speechseg vad in --format segments").replace(' ', "\t");
    assert_close(&parse_numbers(&segments).concat(), &expected, 0.001, "segments");
    assert!(segments.lines().all(|line| line.contains("\tsub_talk\t")), "{segments}");
}
