//! Parses the command line, and runs the subcommand.

use crate::commands::eval::Eval;
use crate::commands::features::Features;
use crate::commands::generate::Generate;
use crate::commands::mix::Mix;
use crate::commands::phones::Phones;
use crate::commands::plot::Plot;
use crate::commands::trim::Trim;
use crate::commands::tune::Tune;
use crate::commands::vad::Vad;
use crate::pipeline::property_options::{add_property_options, join_boolean_values, read_property_options};
use anyhow::Result;
use clap::{ArgMatches, Command, CommandFactory, FromArgMatches};

/// Finds speech, phone boundaries and cepstral features in recordings
#[derive(clap::Parser, Debug)]
#[command(name = "speechseg", version, max_term_width = 110)]
enum Subcommand {
    /// Find the speech segments
    #[command(after_help = "Examples:\n  speechseg vad talk.wav\n  \
        speechseg vad corpus --out-dir labels --format textgrid --pre-roll 200ms")]
    Vad(Vad),
    /// Find the intervals between phone boundaries
    #[command(after_help = "Examples:\n  speechseg phones word.wav\n  \
        speechseg phones corpus --out-dir labels --format textgrid --vad")]
    Phones(Phones),
    /// Compute cepstra or log-mel features, as an array with one row per frame
    #[command(after_help = "Example:\n  speechseg features corpus --out-dir mfcc --convention kaldi --deltas 2")]
    Features(Features),
    /// Write only the speech as WAV, with a map to the original times
    #[command(after_help = "NAME.map.csv has a row for each segment: the number of its file, its start and end in \
        that file, and its start and end in the original, in seconds.\n\nExamples:\n  \
        speechseg trim interviews --out-dir speech --split\n  \
        speechseg trim interviews --out-dir chunks --pack 30s --rate 16000 --mono --manifest chunks.jsonl")]
    Trim(Trim),
    /// Score results against reference labels
    #[command(subcommand, after_help = "Example:\n  speechseg eval phones corpus results")]
    Eval(Eval),
    /// Search for the settings that score best on labeled recordings
    #[command(subcommand, after_help = "Example:\n  speechseg tune vad corpus")]
    Tune(Tune),
    /// Build a labeled test database of sentences, pauses and noise
    #[command(after_help = "Example:\n  speechseg mix corpus --out-dir dbvad2 --preset dbvad2 --snr 0,10,20")]
    Mix(Mix),
    /// Draw a recording with its results, or the detectors' hit rates against the SNR
    #[command(
        after_help = "Examples:\n  speechseg plot talk.wav --out talk.png --end 3s\n  speechseg plot dbvad2 --out rates.svg"
    )]
    Plot(Plot),
    #[command(subcommand, hide = true)]
    Generate(Generate),
}

/// A subcommand, an element whose properties it takes as options, and the prefix of those options.
const PROPERTY_OPTIONS: [(&str, &str, &str); 10] = [
    ("vad", "vadfilter", ""),
    ("phones", "phonesegmenter", ""),
    ("phones", "vadfilter", "vad-"),
    ("features", "hfccextract", ""),
    ("features", "vadfilter", "vad-"),
    ("trim", "vadfilter", ""),
    ("tune vad", "vadfilter", ""),
    ("tune phones", "phonesegmenter", ""),
    ("plot", "phonesegmenter", ""),
    ("plot", "vadfilter", "vad-"),
];

fn build_command() -> Command {
    let mut command = Subcommand::command();
    for (path, factory, prefix) in PROPERTY_OPTIONS {
        let add_options = |subcommand| add_property_options(subcommand, factory, prefix);
        command = match path.split_once(' ') {
            Some((parent, name)) => command.mut_subcommand(parent, |parent| parent.mut_subcommand(name, add_options)),
            None => command.mut_subcommand(path, add_options),
        };
    }
    command
}

fn get_innermost_matches(matches: &ArgMatches) -> &ArgMatches {
    match matches.subcommand() {
        Some((_, subcommand_matches)) => get_innermost_matches(subcommand_matches),
        None => matches,
    }
}

pub fn run() -> Result<()> {
    let matches = build_command().get_matches_from(join_boolean_values(std::env::args_os()));
    let config = |factory, prefix| read_property_options(get_innermost_matches(&matches), factory, prefix);
    match Subcommand::from_arg_matches(&matches)? {
        Subcommand::Vad(vad) => vad.run(config("vadfilter", "")),
        Subcommand::Phones(phones) => phones.run(config("vadfilter", "vad-"), config("phonesegmenter", "")),
        Subcommand::Features(features) => features.run(config("vadfilter", "vad-"), config("hfccextract", "")),
        Subcommand::Trim(trim) => trim.run(config("vadfilter", "")),
        Subcommand::Eval(eval) => eval.run(),
        Subcommand::Tune(tune @ Tune::Vad { .. }) => tune.run(&config("vadfilter", "")),
        Subcommand::Tune(tune) => tune.run(&config("phonesegmenter", "")),
        Subcommand::Mix(mix) => mix.run(),
        Subcommand::Plot(plot) => plot.run(&config("vadfilter", "vad-"), &config("phonesegmenter", "")),
        Subcommand::Generate(generate) => generate.run(Subcommand::command(), build_command()),
    }
}
