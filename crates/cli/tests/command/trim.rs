//! The subcommand `trim`.

use crate::fixture::{
    TestDirectory, assert_close, encode_wav, get_wav_data, load_sentence, load_two_sentences, parse_numbers,
};
use speechseg_formats::{WavFormat, read_wav_info};
use std::io::{Read, Write};
use std::process::Stdio;

/// The bytes per second of 16-bit mono audio at 16 kHz.
const BYTE_RATE: usize = 32_000;

fn read_format(directory: &TestDirectory, name: &str) -> WavFormat {
    read_wav_info(&directory.path(name)).unwrap().0
}

/// 15 sentences without their leading and trailing silence, which last 68 s.
fn create_continuous_speech() -> Vec<u8> {
    let strip_silence = |samples: Vec<u8>| samples[6000..samples.len() - 6000].to_vec();
    (0..15).flat_map(|index| strip_silence(load_sentence(index % 5))).collect()
}

/// Asserts that each row of a time map locates the same samples in its part and in the original, and that the rows
/// cover the parts. Returns the samples of each part.
#[track_caller]
fn verify_time_map(directory: &TestDirectory, original_name: &str, map_name: &str) -> Vec<Vec<u8>> {
    let format = read_format(directory, original_name);
    let to_offset = |seconds: f64| (seconds * f64::from(format.rate)).round() as usize * format.frame_bytes() as usize;
    let original_file = directory.read(original_name);
    let original = get_wav_data(&original_file);
    let part_names = directory.list_files("out").into_iter().filter(|name| name.ends_with(".wav"));
    let parts: Vec<_> = part_names.map(|name| get_wav_data(&directory.read(&format!("out/{name}"))).to_vec()).collect();

    let mut reconstructed_parts = vec![Vec::<u8>::new(); parts.len()];
    for row in parse_numbers(&directory.read_text(map_name)) {
        let part = &mut reconstructed_parts[row[0] as usize - 1];
        assert_eq!(part.len(), to_offset(row[1]));
        part.extend(&original[to_offset(row[3])..to_offset(row[4])]);
        assert_eq!(part.len(), to_offset(row[2]));
    }
    assert!(reconstructed_parts == parts);
    parts
}

#[test]
fn samples_and_format_are_preserved() {
    let directory = TestDirectory::new();
    for encoding in [
        "-c:a pcm_s16le",
        "-c:a pcm_s24le -ac 2 -ar 48000",
        "-c:a pcm_s32le",
        "-c:a pcm_u8 -ar 8000",
        "-c:a pcm_f32le -ac 2 -ar 22050",
        "-c:a pcm_f64le",
        "-af 'aformat=channel_layouts=5.1(side)'",
        "-af aformat=channel_layouts=2.1",
    ] {
        directory.run_ffmpeg(&format!("{encoding} in.wav"));
        directory.run("speechseg trim in.wav --out-dir out --force");
        let expected = read_format(&directory, "in.wav");
        // Mono and stereo need no mask.
        let channel_mask = if expected.channels > 2 { expected.channel_mask } else { 0 };
        assert_eq!(read_format(&directory, "out/in.wav"), WavFormat { channel_mask, ..expected }, "{encoding}");
        assert!(!verify_time_map(&directory, "in.wav", "out/in.map.csv")[0].is_empty(), "{encoding}");
    }
}

#[test]
fn lossy_input_gives_16_bits_and_keeps_its_channel_mask() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg("-af 'aformat=channel_layouts=5.1(side)' -ar 48000 in.ac3");
    directory.run("speechseg trim in.ac3 -o out");
    let expected = WavFormat { rate: 48_000, channels: 6, bits: 16, float: false, channel_mask: 0x60F };
    assert_eq!(read_format(&directory, "out/in.wav"), expected);
}

#[test]
fn silence_gives_an_empty_file_or_no_parts() {
    let directory = TestDirectory::new();
    directory.write("silence.wav", encode_wav(&[0; 64_000]));
    directory.run("speechseg trim silence.wav --out-dir out; speechseg trim silence.wav --out-dir packed --pack 30s");
    assert_eq!(directory.read("out/silence.wav"), encode_wav(&[]));
    assert_eq!(directory.list_files("packed"), ["silence.map.csv"]);
}

#[test]
fn continuous_speech_is_cut_within_the_limit_without_loss() {
    let directory = TestDirectory::new();
    let speech = create_continuous_speech();
    directory.write("long.wav", encode_wav(&speech));
    for (options, max_seconds) in [("--split", 30), ("--pack 10s", 10)] {
        directory.run(&format!("speechseg trim long.wav -o out --force --min-silence-duration 1s {options}"));
        let parts = verify_time_map(&directory, "long.wav", "out/long.map.csv");
        assert!(parts.iter().all(|part| part.len() <= max_seconds * BYTE_RATE), "{options}");
        assert!(parts.concat() == speech, "{options}");
    }
}

#[test]
fn packed_parts_are_nearly_full_and_contain_every_segment_uncut() {
    let directory = TestDirectory::new();
    let mut random = fastrand::Rng::with_seed(1);
    let sentences =
        (0..100).map(|_| [load_sentence(random.usize(..5)), vec![0; random.usize(2..5) * BYTE_RATE / 2]].concat());
    directory.write("long.wav", encode_wav(&sentences.collect::<Vec<_>>().concat()));
    directory.run("speechseg trim long.wav -o out --pack 30s");
    let parts = verify_time_map(&directory, "long.wav", "out/long.map.csv");
    assert!(parts.iter().all(|part| part.len() <= 30 * BYTE_RATE));
    let fill_ratio = parts.concat().len() as f64 / (parts.len() * 30 * BYTE_RATE) as f64;
    assert!(fill_ratio >= 0.85, "{fill_ratio}");

    let map_edges: Vec<_> =
        parse_numbers(&directory.read_text("out/long.map.csv")).iter().flat_map(|row| [row[3], row[4]]).collect();
    assert_close(&map_edges, &directory.detect_edges("long.wav"), 1e-5, "segments");
}

#[test]
fn rate_and_mono_convert_without_delay_or_cancellation() {
    let directory = TestDirectory::new();
    directory
        .run("sox talk.wav -r 44100 inverted.wav remix 1 1v-1; speechseg trim inverted.wav -o out --rate 16000 --mono");
    assert_eq!(read_format(&directory, "out/inverted.wav"), read_format(&directory, "talk.wav"));
    let row = &parse_numbers(&directory.read_text("out/inverted.map.csv"))[0];
    let output = directory.read("out/inverted.wav");
    let original = load_two_sentences();
    let decode = |bytes: &[u8]| -> Vec<f64> {
        bytes.as_chunks().0[8000..8200].iter().map(|sample| i16::from_le_bytes(*sample).into()).collect()
    };
    let expected = decode(&original[(row[3] * 16_000.0).round() as usize * 2..]);
    let peak = expected.iter().copied().fold(0.0, f64::max);
    assert_close(&decode(get_wav_data(&output)), &expected, 0.05 * peak, "samples");
}

#[test]
fn standard_output_receives_speech_before_the_input_ends() {
    let directory = TestDirectory::new();
    directory.run("speechseg trim talk.wav -o out");
    let expected = directory.read("out/talk.wav");
    let mut command = directory.create_command("speechseg trim - -o -");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || {
        stdin.write_all(&encode_wav(&load_two_sentences())[..8 * BYTE_RATE]).unwrap();
        stdin
    });

    let mut output = vec![0; 2 * BYTE_RATE];
    child.stdout.as_mut().unwrap().read_exact(&mut output).unwrap();
    let mut stdin = writer.join().unwrap();
    let writer =
        std::thread::spawn(move || stdin.write_all(&encode_wav(&load_two_sentences())[8 * BYTE_RATE..]).unwrap());
    child.stdout.as_mut().unwrap().read_to_end(&mut output).unwrap();
    writer.join().unwrap();
    assert!(child.wait().unwrap().success());
    assert!(get_wav_data(&output) == get_wav_data(&expected));
}

#[test]
fn invalid_option_combinations_are_rejected() {
    let directory = TestDirectory::new();
    for (options, expected) in [
        ("", "--out-dir is required"),
        ("-o - --pack 30s", "expected a directory"),
        ("-o out --pack 30s --split", "cannot be used with"),
        ("-o out --pack 0", "from 1s"),
        ("-o out --manifest-format kaldi", "--manifest"),
    ] {
        let stderr = directory.run_expecting_failure(&format!("speechseg trim talk.wav {options}"));
        assert!(stderr.contains(expected), "{options}: {stderr}");
    }
}
