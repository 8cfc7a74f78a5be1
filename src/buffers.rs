//! Buffer operations and sample count conversions.

use gst::prelude::*;
use gst::{BufferCopyFlags, BufferFlags, BufferRef, ClockTime};
use once_cell::sync::Lazy;
use speechseg_engine::time::{duration_of, samples_in};
use std::ops::Range;

pub fn samples_to_time(sample_count: u64, rate: u32) -> ClockTime {
    ClockTime::try_from(duration_of(sample_count, rate)).unwrap_or(ClockTime::MAX)
}

pub fn time_to_samples(duration: ClockTime, rate: u32) -> u64 {
    samples_in(duration.into(), rate)
}

/// Whether the producer of `buffer` may have to wait for its return before it can produce more.
#[expect(unsafe_code, reason = "the bindings have no accessor for a buffer's pool or its dispose function")]
fn is_from_limited_pool(buffer: &BufferRef) -> bool {
    fn get_dispose_address(buffer: &BufferRef) -> Option<usize> {
        // SAFETY: the pointer comes from a reference.
        unsafe { (*buffer.as_ptr()).mini_object.dispose.map(|function| function as usize) }
    }
    static DEFAULT_DISPOSE_ADDRESS: Lazy<Option<usize>> = Lazy::new(|| get_dispose_address(&gst::Buffer::new()));

    // SAFETY: a buffer owns a reference to its pool, or the field is null.
    let pool: Option<gst::BufferPool> = unsafe { glib::translate::from_glib_none((*buffer.as_ptr()).pool) };
    if let Some(pool) = pool {
        // A subclass can have a limit that its configuration does not state.
        let is_unlimited = pool.type_() == gst::BufferPool::static_type()
            && pool.config().params().is_some_and(|(.., max_buffer_count)| max_buffer_count == 0);
        return !is_unlimited;
    }
    // `pipewiresrc` recycles a buffer in its dispose function, or in that of a parent buffer.
    get_dispose_address(buffer) != *DEFAULT_DISPOSE_ADDRESS || buffer.meta::<gst::ParentBufferMeta>().is_some()
}

/// Returns a buffer that can be queued without starving an upstream pool. The samples are copied only if necessary.
pub fn detach_from_pool(buffer: gst::Buffer) -> Result<gst::Buffer, glib::BoolError> {
    if !is_from_limited_pool(&buffer) {
        return Ok(buffer);
    }
    let mut copy = buffer.copy_deep()?;
    while let Some(parent) = copy.make_mut().meta_mut::<gst::ParentBufferMeta>() {
        parent.remove()?;
    }
    Ok(copy)
}

/// Returns the sample frames `frames` of `buffer` in the same memory, without a timestamp.
pub fn create_sub_buffer(buffer: &BufferRef, frames: Range<u64>, frame_size: usize, is_tail: bool) -> gst::Buffer {
    let start_byte = frames.start as usize * frame_size;
    let end_byte = if is_tail { buffer.size() } else { frames.end as usize * frame_size };
    let copied_parts = BufferCopyFlags::FLAGS | BufferCopyFlags::META | BufferCopyFlags::MEMORY;
    let mut sub_buffer = buffer.copy_region(copied_parts, start_byte..end_byte).expect("the frames are in the buffer");
    let writable = sub_buffer.make_mut();
    if buffer.offset() != gst::ffi::GST_BUFFER_OFFSET_NONE {
        writable.set_offset(buffer.offset().wrapping_add(frames.start));
        writable.set_offset_end(buffer.offset().wrapping_add(frames.end));
    }
    if frames.start > 0 {
        writable.unset_flags(BufferFlags::DISCONT | BufferFlags::RESYNC | BufferFlags::MARKER);
    }
    sub_buffer
}
