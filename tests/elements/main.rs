//! Tests of the elements in harnesses and pipelines.

mod audio;
mod fixture;
mod harness;
mod hfccextract;
mod live;
mod matrix;
mod media;
mod per_channel;
mod phonesegmenter;
mod randomized;
mod sink;
mod sink_failures;
mod soak;
mod speech_cases;
mod streams;
mod unaligned;
mod utterances;
mod vadfilter;
