//! Intact media files give all their audio, at the times that a player shows.

use crate::fixture::{
    TestDirectory, assert_close, encode_wav, get_wav_data, load_sentence, load_two_sentences, parse_numbers,
};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

/// Makes `trim` keep every sample, so that its output shows what was decoded.
const KEEP_ALL: &str = "--threshold 0 --pre-roll 20s --post-roll 20s";
const VIDEO_INPUT: &str = "-f lavfi -i testsrc=d=10:s=32x32:r=10";
/// In seconds. A lossy codec or resampling moves the detector's edges slightly.
const EDGE_TOLERANCE: f64 = 0.2;

/// Decodes the files in `directory/in` to `directory/out`.
fn decode_inputs(directory: &TestDirectory) {
    directory.run(&format!("speechseg trim in --out-dir out {KEEP_ALL}"));
}

fn create_riff_chunk(tag: &[u8], body: &[u8]) -> Vec<u8> {
    [tag, &(body.len() as u32).to_le_bytes(), body].concat()
}

/// A mono 16 kHz WAV file with 24 valid bits in blocks of 4 bytes.
fn create_padded_wav(format_tag: u16, format_tail: &[u8], data: &[u8]) -> Vec<u8> {
    let format_head = [format_tag, 1, 16_000, 0, 64_000, 0, 4].map(u16::to_le_bytes);
    let format_chunk = create_riff_chunk(b"fmt ", &[format_head.as_flattened(), format_tail].concat());
    create_riff_chunk(b"RIFF", &[b"WAVE".into(), format_chunk, create_riff_chunk(b"data", data)].concat())
}

/// Compresses 16-bit mono samples with Shorten version 2, using only its DIFF1 predictor.
fn encode_shorten(samples: &[u8]) -> Vec<u8> {
    const RESIDUAL_BITS: u32 = 8;
    let mut bits = Vec::new();
    let mut write_rice = |value: u32, low_bit_count: u32| {
        bits.extend((0..value >> low_bit_count).map(|_| 0).chain([1]));
        bits.extend((0..low_bit_count).rev().map(|index| (value >> index) as u8 & 1));
    };
    // The file type (S16LE), channel count, block size, LPC order, mean count and skipped bytes.
    for field in [5, 1, 256, 0, 0, 0] {
        write_rice(9, 2);
        write_rice(field, 9);
    }
    let mut previous_sample = 0;
    for block in samples.as_chunks::<512>().0 {
        write_rice(1, 2);
        write_rice(RESIDUAL_BITS, 3);
        for sample in block.as_chunks().0.iter().map(|sample| i32::from(i16::from_le_bytes(*sample))) {
            let residual = sample - std::mem::replace(&mut previous_sample, sample);
            write_rice(((residual << 1) ^ (residual >> 31)) as u32, RESIDUAL_BITS + 1);
        }
    }
    // The QUIT command.
    write_rice(4, 2);
    bits.resize(bits.len().next_multiple_of(32), 0);
    let bytes = bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit));
    b"ajkg\x02".iter().copied().chain(bytes).collect()
}

fn create_sphere(coding: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "NIST_1A\n   1024\nsample_count -i 160000\nsample_n_bytes -i 2\nchannel_count -i 1\nsample_byte_format -s2 01\n\
         sample_rate -i 16000\nsample_coding -s{} {coding}\nend_head\n",
        coding.len()
    );
    [format!("{header:1024}").as_bytes(), data].concat()
}

#[test]
fn lossless_16_bit_files_decode_to_the_original_samples() {
    let directory = TestDirectory::new();
    directory.write("in/sphere.wav", create_sphere("pcm", &load_two_sentences()));
    directory
        .write("in/shorten.sph", create_sphere("pcm,embedded-shorten-v2.00", &encode_shorten(&load_two_sentences())));
    directory.run_ffmpeg(
        "in/aiff.aiff in/au.au in/caf.caf in/flac.flac in/w64.w64 in/wavpack.wv -c:a pcm_s16le in/pcm.mka \
         -rf64 always in/rf64.wav -c:a alac in/alac.m4a",
    );
    directory.run("sox talk.wav -B in/big_endian.wav");
    // A program that writes to a pipe cannot state the length in the header.
    for format in ["flac", "wav"] {
        directory.run_ffmpeg(&format!("-f {format} - | cat > in/ffmpeg_pipe_{format}.{format}"));
    }
    for format in ["aiff", "wav"] {
        let sox = format!("sox -t s16 -r 16000 -c 1 - -t {format} -");
        directory.run(&format!("tail -c +45 talk.wav | {sox} | cat > in/sox_pipe_{format}.{format}"));
    }
    decode_inputs(&directory);
    for input in directory.list_files("in") {
        let (stem, _) = input.split_once('.').unwrap();
        assert!(get_wav_data(&directory.read(&format!("out/{stem}.wav"))) == load_two_sentences(), "{input}");
    }
}

#[test]
fn wav_with_24_bits_in_32_decodes_to_the_original_samples() {
    let directory = TestDirectory::new();
    let widen = |widen_sample: fn(u8, u8) -> Vec<u8>| -> Vec<u8> {
        load_two_sentences().as_chunks().0.iter().flat_map(|&[low, high]| widen_sample(low, high)).collect()
    };
    let low_aligned = widen(|low, high| vec![0, low, high, if high < 0x80 { 0 } else { 0xFF }]);
    directory.write("in/alsa.wav", create_padded_wav(1, &[24, 0], &low_aligned));
    let extension = b"\x20\0\x16\0\x18\0\x04\0\0\0\x01\0\0\0\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71";
    directory
        .write("in/extensible.wav", create_padded_wav(0xFFFE, extension, &widen(|low, high| vec![0, 0, low, high])));
    decode_inputs(&directory);
    assert!(get_wav_data(&directory.read("out/alsa.wav")) == widen(|low, high| vec![0, low, high]));
    assert!(get_wav_data(&directory.read("out/extensible.wav")) == widen(|low, high| vec![0, 0, low, high]));
}

#[test]
fn other_codecs_and_layouts_give_the_segments_of_the_original() {
    let directory = TestDirectory::new();
    directory.run("mkdir in");
    directory.run_ffmpeg(
        "-c:a pcm_f32le in/float.w64 -c:a pcm_mulaw in/mulaw.aiff -c:a adpcm_ima_wav in/adpcm.wav -ac 6 in/six.flac \
         -ar 384000 -c:a pcm_s24le in/384k.wav -ar 6000 in/6k.wav in/opus.opus in/vorbis.ogg -b:a 64k in/aac.ts",
    );
    directory.run("sox talk.wav -r 8000 in/gsm.gsm; sox talk.wav -e float in/sox_float.w64");
    directory.run("sox talk.wav -c 3 -t wavpcm in/no_positions.wav");
    // An odd number of data bytes, which RIFF pads.
    directory.run("sox talk.wav -b 24 in/odd_size.wav trim 1s");
    // Pauses are comfort noise packets.
    directory.run("sox talk.wav -r 8000 -C 7 -t amr-nb in/amr.amr");
    directory.run("speechseg vad in --out-dir out");
    let expected = directory.detect_edges("talk.wav");
    for name in directory.list_files("out") {
        assert_close(
            &parse_numbers(&directory.read_text(&format!("out/{name}"))).concat(),
            &expected,
            EDGE_TOLERANCE,
            &name,
        );
    }
}

#[test]
fn codec_delay_and_start_offsets_are_removed() {
    let directory = TestDirectory::new();
    directory.run("mkdir in");
    directory.run_ffmpeg(
        "-ar 8000 -b:a 32k in/8k.mp3 -b:a 64k in/16k.mp3 -ar 44100 in/44k.mp3 in/aac.m4a -b:a 96k in/opus.opus -b:a 96k in/webm.webm \
         -c:a s302m -strict -2 -ar 48000 -ac 2 in/offset.ts",
    );
    directory.run_ffmpeg(&format!("{VIDEO_INPUT} -c:v mpeg4 in/video_aac.mp4 -c:v mpeg4 in/video_vorbis.mkv"));
    directory.run(&format!("speechseg trim in -o out --rate 16000 --mono {KEEP_ALL}"));
    for name in directory.list_files("out").iter().filter(|name| name.ends_with(".wav")) {
        assert_close(&[directory.locate_excerpt(&format!("out/{name}"), 2.5, 2.5)], &[2.5], 0.001, name);
    }
}

#[test]
fn rate_and_channel_changes_lose_no_audio() {
    let directory = TestDirectory::new();
    let expected = directory.detect_edges("talk.wav");
    for (extension, first_format, second_format) in [
        ("mp3", "-ar 44100", "-ar 48000"),
        ("mp3", "-ar 44100 -ac 2", "-ar 44100"),
        ("aac", "-ar 48000", "-ar 32000 -ac 2"),
        ("ogg", "-ar 16000", "-ar 44100"),
    ] {
        directory.run_ffmpeg(&format!("-t 5 {first_format} a.{extension} -ss 5 {second_format} b.{extension}"));
        directory.run(&format!("cat a.{extension} b.{extension} > joined.{extension}"));
        let description = format!("{extension}: {first_format}, then {second_format}");
        assert_close(&directory.detect_edges(&format!("joined.{extension}")), &expected, EDGE_TOLERANCE, &description);
        directory.run(&format!("speechseg trim joined.{extension} -o out --force"));
    }
}

/// Asserts that `vad` finds the expected edges, and that the map of `trim` has the same ones.
#[track_caller]
fn assert_edges_in_vad_and_trim(directory: &TestDirectory, input: &str, expected: &[f64]) {
    let edges = directory.detect_edges(input);
    assert_close(&edges, expected, EDGE_TOLERANCE, input);
    directory.run(&format!("speechseg trim {input} -o trimmed"));
    let (stem, _) = input.split_once('.').unwrap();
    let time_map = parse_numbers(&directory.read_text(&format!("trimmed/{stem}.map.csv")));
    let map_edges: Vec<_> = time_map.iter().flat_map(|row| [row[3], row[4]]).collect();
    assert_close(&map_edges, &edges, 1e-5, input);
}

#[test]
fn edit_list_sets_time_zero() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg(&format!("{VIDEO_INPUT} -c:v mpeg4 -g 250 video.mp4"));
    directory.run("ffmpeg -nostdin -v error -ss 4.7 -i video.mp4 -c copy cut.mp4");
    let expected: Vec<_> = directory.detect_edges("talk.wav")[2..].iter().map(|time| time - 4.7).collect();
    assert_edges_in_vad_and_trim(&directory, "cut.mp4", &expected);
}

#[test]
fn late_audio_has_the_times_of_the_video_in_every_subcommand() {
    let directory = TestDirectory::new();
    directory
        .run(&format!("ffmpeg -nostdin -v error {VIDEO_INPUT} -itsoffset 3 -i talk.wav -c:v mpeg4 -c:a flac late.mkv"));
    let expected: Vec<_> = directory.detect_edges("talk.wav").iter().map(|time| time + 3.0).collect();
    assert_edges_in_vad_and_trim(&directory, "late.mkv", &expected);

    directory.write("padded.wav", encode_wav(&[vec![0; 96_000], load_two_sentences()].concat()));
    for subcommand in ["phones", "features"] {
        let run = |input| directory.run(&format!("speechseg {subcommand} {input} | cksum"));
        assert_eq!(run("late.mkv"), run("padded.wav"), "{subcommand}");
    }
    // `plot`, `tune` and `mix` load a recording in the same way.
    directory.run("mkdir a b; mv late.mkv a/x.bin; mv padded.wav b/x.bin");
    directory.run("speechseg plot a/x.bin --out a.svg; speechseg plot b/x.bin --out b.svg; cmp a.svg b.svg");
}

#[test]
fn missing_packets_keep_later_times() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg("-af \"aselect='not(between(t,4.3,5.2))'\" -c:a pcm_s16le gap.mka");
    assert_edges_in_vad_and_trim(&directory, "gap.mka", &directory.detect_edges("talk.wav"));
}

#[test]
fn default_track_is_used_unless_another_is_selected() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg(
        "-f lavfi -t 10 -i anullsrc=r=16000:cl=mono -map 1 -map 0 -c:a flac -metadata:s:a:0 language=fra \
         -disposition:a:0 0 -disposition:a:1 default tracks.mkv",
    );
    let expected = directory.detect_edges("talk.wav");
    assert_close(&directory.detect_edges("tracks.mkv 2> notes.txt"), &expected, 0.0, "default track");
    assert!(directory.read_text("notes.txt").contains("0 (flac, fra)"));
    assert_close(&directory.detect_edges("tracks.mkv --track 1"), &expected, 0.0, "track 1");
    assert_eq!(directory.run("speechseg vad tracks.mkv --track 0 2>&1"), "");
    for subcommand in ["vad", "phones", "features", "trim -o -"] {
        let stderr = directory.run_expecting_failure(&format!("speechseg {subcommand} tracks.mkv --track 2"));
        assert!(stderr.contains("--track is 2"), "{stderr}");
    }
}

#[test]
fn wav_is_read_past_a_placeholder_size() {
    // At this rate and width, 2.3 GB last only 23 s.
    const FRAME_SIZE: u64 = 64 * 8;
    const FRAME_COUNT: u64 = 4_500_000;
    let directory = TestDirectory::new();
    let format = speechseg_formats::WavFormat { rate: 192_000, channels: 64, bits: 64, float: true, channel_mask: 0 };
    let mut header =
        speechseg_formats::WavWriter::new_streaming(Vec::new(), format).unwrap().finish_streaming().unwrap();
    *header.last_chunk_mut().unwrap() = 0x7FFF_0000_u32.to_le_bytes();
    directory.write("header.bin", header);
    let input = format!("cat header.bin <(head -c {} /dev/zero)", FRAME_COUNT * FRAME_SIZE);
    let report = directory.run(&format!("{input} | speechseg vad - --format json --channel 0"));
    assert!(report.contains("\"duration\": 23.4375"), "{report}");
}

/// Serves one response on the loopback interface, and returns the port.
fn serve_http_response(body: Vec<u8>, content_length: usize) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        BufReader::new(&connection).lines().map_while(Result::ok).find(String::is_empty);
        write!(connection, "HTTP/1.1 200 OK\r\nContent-Length: {content_length}\r\n\r\n").unwrap();
        connection.write_all(&body).unwrap();
    });
    port
}

#[test]
fn uris_and_pipes_give_the_result_of_the_file() {
    let directory = TestDirectory::new();
    let expected = directory.run("speechseg vad talk.wav");
    let body = directory.read("talk.wav");
    let port = serve_http_response(body.clone(), body.len());
    directory.run_ffmpeg("-c:a alac talk.m4a");
    for line in [
        "speechseg vad file://$PWD/talk.wav",
        // Only GStreamer has this scheme.
        "speechseg vad pushfile://$PWD/talk.wav",
        &format!("no_proxy=127.0.0.1 speechseg vad http://127.0.0.1:{port}/talk.wav"),
        "speechseg vad <(cat talk.wav)",
        "cat talk.wav | speechseg vad - -o -",
        "speechseg vad - < talk.m4a",
        "cp talk.wav concat:x.wav; speechseg vad concat:x.wav",
        "cp talk.wav $'\\xff.wav'; speechseg vad $'\\xff.wav'",
    ] {
        assert_eq!(directory.run(line), expected, "{line}");
    }
}

#[test]
fn interrupted_download_is_an_error() {
    let directory = TestDirectory::new();
    directory.run_ffmpeg("talk.aac");
    let body = directory.read("talk.aac");
    let port = serve_http_response(body[..body.len() / 2].to_vec(), body.len());
    let stderr =
        directory.run_expecting_failure(&format!("no_proxy=127.0.0.1 speechseg vad http://127.0.0.1:{port}/a"));
    assert!(stderr.contains("read error"), "{stderr}");
}

#[test]
fn corpora_of_aiff_sphere_and_wave64_finish() {
    let directory = TestDirectory::new();
    directory.write("short.wav", encode_wav(&load_sentence(0)[..8000]));
    directory.run("mkdir in; for format in aiff sph w64; do sox short.wav a.$format; done");
    for extension in ["aiff", "sph", "w64"] {
        for index in 0..100 {
            let link = directory.path(&format!("in/{extension}{index}.{extension}"));
            std::fs::hard_link(directory.path(&format!("a.{extension}")), link).unwrap();
        }
    }
    directory.run("ulimit -n 64; speechseg vad in -o out --jobs 4");
    assert_eq!(directory.list_files("out").len(), 300);
}
