//! Writes consecutive speech segments as parts of bounded duration.

use super::parts::PartWriter;
use super::speech::SpeechReader;
use anyhow::{Context, Result};
use speechseg_engine::segments::pack_segments;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::time::Duration;

const COPY_FRAME_COUNT: u64 = 1 << 14;

/// Copies all speech to `spool`, and returns the frame ranges of the segments in the recording.
fn spool_speech(speech: &mut SpeechReader, spool: &mut File, spool_error: &str) -> Result<Vec<Range<u64>>> {
    let frame_size = u64::from(speech.wav_format().frame_bytes());
    let mut segments: Vec<Range<u64>> = Vec::new();
    while let Some(block) = speech.read_block()? {
        spool.write_all(&block.bytes).with_context(|| spool_error.to_owned())?;
        let frame_count = block.bytes.len() as u64 / frame_size;
        match segments.last_mut() {
            Some(segment) if !block.is_segment_start => segment.end += frame_count,
            _ => segments.push(block.position..block.position + frame_count),
        }
    }
    spool.rewind()?;
    Ok(segments)
}

/// The cuts depend on later segments, so the speech is first stored in an unnamed file. Memory use does not depend
/// on `max_duration`.
pub fn write_packed_parts(speech: &mut SpeechReader, max_duration: Duration, writer: &mut PartWriter) -> Result<()> {
    let spool_error = format!("cannot write a temporary file in {}", writer.directory().display());
    let mut spool = tempfile::tempfile_in(writer.directory()).with_context(|| spool_error.clone())?;
    let segments = spool_speech(speech, &mut spool, &spool_error)?;

    let format = speech.wav_format();
    let max_frame_count = max_duration.as_nanos() * u128::from(format.rate) / Duration::from_secs(1).as_nanos();
    let mut frames = Vec::new();
    for chunk in pack_segments(segments, max_frame_count as u64) {
        writer.start_part()?;
        for entry in chunk.entries() {
            writer.start_segment(entry.original.start);
            for position in entry.original.clone().step_by(COPY_FRAME_COUNT as usize) {
                let frame_count = COPY_FRAME_COUNT.min(entry.original.end - position);
                frames.resize(frame_count as usize * format.frame_bytes() as usize, 0);
                spool.read_exact(&mut frames)?;
                writer.append_frames(&frames)?;
            }
        }
    }
    Ok(())
}
