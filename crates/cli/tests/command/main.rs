//! The command, run as users run it, on real speech from Debian's `pocketsphinx-testdata`.

mod analysis;
mod batches;
mod channels;
mod cut_lists;
mod decoding;
mod documentation;
mod eval;
mod features;
mod fixture;
mod invalid_inputs;
mod labeled_corpus;
mod manifests;
mod mix;
mod output_safety;
mod phones;
mod plot;
mod trim;
mod tune;
