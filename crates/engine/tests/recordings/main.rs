//! Tests of the public interface on recorded speech, from Debian's `pocketsphinx-testdata`.

mod accuracy;
mod audio;
mod multichannel;
mod standards;
mod voices;
