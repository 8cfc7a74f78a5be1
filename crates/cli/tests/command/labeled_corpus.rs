//! Corpora for the evaluation subcommands.

use crate::fixture::{TestDirectory, encode_wav, load_sentence};

/// Creates `corpus`, with five sentences under two speaker names, model-labelled by `speechseg` with `arguments`.
pub fn create_corpus(arguments: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    for (index, name) in ["ann_1", "ann_2", "bob_1", "bob_2", "bob_3"].into_iter().enumerate() {
        let samples = [vec![0; 16_000], load_sentence(index), vec![0; 16_000]].concat();
        directory.write(&format!("corpus/{name}.wav"), encode_wav(&samples));
    }
    directory.run(&format!("speechseg {arguments} corpus --out-dir corpus"));
    directory
}

/// Selects the audio of [`create_multitrack_corpus`] that its labels describe.
pub const SELECTION: &str = "--track 1 --channel 1";

/// Creates `corpus`, with two copies of a Matroska file. Its default track is silent. Its second track starts 3 s
/// late, and has the speech in channel 1 and loud noise in channel 0. `speechseg vad` writes the labels.
pub fn create_multitrack_corpus() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.run("mkdir corpus");
    directory.run_ffmpeg(
        "-f lavfi -i anoisesrc=d=10:r=16000:a=0.9:seed=1 -filter_complex '[1][0]amerge' -c:a pcm_s16le stereo.wav",
    );
    directory.run_ffmpeg(
        "-f lavfi -t 13 -i anullsrc=r=16000:cl=stereo -itsoffset 3 -i stereo.wav -map 1 -map 2 -c:a flac \
         -disposition:a:0 default -disposition:a:1 0 corpus/ann.mka",
    );
    directory.run(&format!("cp corpus/ann.mka corpus/bob.mka; speechseg vad corpus --out-dir corpus {SELECTION}"));
    let first_start: f64 = directory.read_text("corpus/ann.txt").split('\t').next().unwrap().parse().unwrap();
    assert!((3.5..4.5).contains(&first_start), "{first_start}");
    directory
}
