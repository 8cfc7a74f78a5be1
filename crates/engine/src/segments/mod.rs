//! Operations on speech segments: packing into chunks, mapping times back, fading edges and measuring talk time.
//!
//! Positions are `u64` values in any one unit, usually samples.

mod fade;
mod packer;
mod talk_time;
mod time_map;

pub use fade::{Fade, FadeDirection};
pub use packer::{Packer, pack_segments};
pub use talk_time::TalkTime;
pub use time_map::{TimeMap, TimeMapEntry};
