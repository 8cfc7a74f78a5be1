//! Label, manifest, array and WAV files. Text formats state times in whole microseconds, except TIMIT's (samples)
//! and SubRip (milliseconds).

mod annotation;
mod arrays;
mod atomic_file;
mod boundaries;
mod format;
mod labels;
mod manifest;
mod seconds;
mod table;
mod text;
mod text_fields;
mod tiers;
mod time_map;
mod wav;

pub use annotation::Annotation;
pub use arrays::{ArrayWriter, RowSpool};
pub use atomic_file::{AtomicFile, AtomicFileSet, Overwrite};
pub use boundaries::{Boundaries, Boundary};
pub use format::Format;
pub use labels::{InputFormat, Score, read_scores, write_labels, write_score};
pub use manifest::{ManifestEntry, ManifestFormat, read_manifest_audio_paths, write_manifest};
pub use seconds::Seconds;
pub use table::parse_table;
pub use text::{ReadError, parse_number, read_text};
pub use text_fields::{escape_formula, sanitize_identifier};
pub use tiers::{Label, LabelFile, Labels, SelectOptions, TierKind};
pub use time_map::{TimeMapEntry, read_time_map, write_time_map};
pub use wav::{WavFormat, WavWriter, read_wav_info};
