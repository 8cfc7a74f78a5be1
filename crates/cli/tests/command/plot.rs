//! The `plot` subcommand.

use crate::fixture::TestDirectory;
use crate::labeled_corpus::{SELECTION, create_corpus, create_multitrack_corpus};

#[test]
fn svg_has_the_title_as_text_and_png_has_the_spectrogram() {
    let directory = TestDirectory::new();
    directory.write("<a&b>.wav", directory.read("talk.wav"));
    directory.write("<a&b>.txt", "1.2\t3.8\n");
    directory
        .run("speechseg plot '<a&b>.wav' --out a.svg --end 4s; speechseg plot talk.wav --out a.png --method dacdec3");
    for expected in ["&lt;a&amp;b&gt;.wav", "reference", "data:image/png;base64,"] {
        assert!(directory.read_text("a.svg").contains(expected), "{expected}");
    }
    let mut reader = png::Decoder::new(std::io::Cursor::new(directory.read("a.png"))).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let line_size = reader.next_frame(&mut pixels).unwrap().line_size;
    let levels: std::collections::HashSet<_> = pixels[380 * line_size..][..line_size].iter().collect();
    assert!(levels.len() > 50, "{levels:?}");
    assert!(directory.run_expecting_failure("speechseg plot talk.wav --out a.pdf").contains(".svg or .png"));
}

#[test]
fn reference_may_lack_phones_but_needs_a_known_extension() {
    let directory = TestDirectory::new();
    directory.run("speechseg vad talk.wav --format json --out-dir .; speechseg plot talk.wav --out a.svg");
    assert!(directory.read_text("a.svg").contains("reference"));
    directory.write("labels.xyz", "1\t2\n");
    let stderr = directory.run_expecting_failure("speechseg plot talk.wav --out b.svg --reference labels.xyz");
    assert!(stderr.contains("--reference is labels.xyz; expected the extension"), "{stderr}");
}

#[test]
fn transcript_beside_the_recording_is_not_a_reference() {
    let directory = TestDirectory::new();
    directory.write("talk.lab", "he was not an ill disposed young man\n");
    let stderr = directory.run("speechseg plot talk.wav --out a.svg 2>&1");
    assert!(stderr.contains("the plot has no reference"), "{stderr}");
    let stderr = directory.run_expecting_failure("speechseg plot talk.wav --out b.svg --reference talk.lab");
    assert!(stderr.contains("talk.lab: line 1"), "{stderr}");
}

#[test]
fn track_and_channel_apply_to_every_panel() {
    let directory = create_multitrack_corpus();
    directory.run("mkdir mono; cp corpus/ann.txt mono");
    directory.run_ffmpeg("-af adelay=3000 -c:a flac mono/ann.mka");
    directory.run(&format!("speechseg plot corpus/ann.mka --out actual.svg {SELECTION}"));
    directory.run("speechseg plot mono/ann.mka --out expected.svg");
    assert!(directory.read_text("actual.svg") == directory.read_text("expected.svg"));
}

#[test]
fn recording_above_the_length_limit_is_rejected_before_it_is_loaded() {
    let directory = TestDirectory::new();
    // A sparse file of 11.6 hours at 16 kHz.
    let data_size: u32 = 1_340_000_000;
    let mut header = directory.read("talk.wav")[..44].to_vec();
    header[4..8].copy_from_slice(&(data_size + 36).to_le_bytes());
    header[40..44].copy_from_slice(&data_size.to_le_bytes());
    directory.write("long.wav", header);
    directory.run(&format!("truncate -s {} long.wav", data_size + 44));
    let stderr = directory.run_expecting_failure("ulimit -d 500000; speechseg plot long.wav --out a.png");
    assert!(stderr.contains("the limit is"), "{stderr}");
}

#[test]
fn mixed_database_gives_hit_rates_for_each_snr_and_method() {
    let directory = create_corpus("vad");
    directory.run("speechseg mix corpus --files 1 --sentences 2 --snr -5,20 --out-dir mixed");
    let table = directory.run("speechseg plot mixed --out rates.svg");
    assert!(table.contains("-5 dB"), "{table}");
    assert!(directory.read_text("rates.svg").contains("g729b"));
}
