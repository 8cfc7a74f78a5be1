//! The interface between the base class and an engine.

use super::Context;
use std::any::Any;
use std::ops::Range;
use std::time::Duration;

/// The time without data after which an analyzer on a live stream releases its queued audio.
const DEFAULT_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Timing {
    /// The maximum by which [`Analysis::finalized_position`] lags the input.
    pub delay: Duration,
    /// Additional time for which the analysis itself keeps released audio.
    pub output_delay: Duration,
    /// Pushes of a multiple of this many sample frames are the fastest.
    pub batch_frame_count: usize,
    /// The time without data after which a live stream is drained.
    pub timeout: Duration,
    /// The gap that is inserted at a timeout.
    pub timeout_gap: Duration,
}

impl Timing {
    pub fn new(delay: Duration, batch_frame_count: usize) -> Self {
        Self {
            delay,
            output_delay: Duration::ZERO,
            batch_frame_count,
            timeout: DEFAULT_TIMEOUT,
            timeout_gap: Duration::ZERO,
        }
    }
}

/// A buffer whose results are final.
pub struct PendingBuffer {
    pub buffer: gst::Buffer,
    /// The positions of its samples, excluding those past the end of the GStreamer segment.
    pub span: Range<u64>,
    /// Whether a drain or the end of the stream follows it.
    pub is_last: bool,
}

pub enum StreamEvent {
    /// The results for an input buffer with these positions are final. This precedes its release.
    BufferFinalized { span: Range<u64>, is_last: bool },
    /// All audio has been released, and the next audio starts at `position` or later.
    Drained { position: u64 },
    /// A GAP event from upstream starts at `position`. The analysis forwards, replaces or drops it.
    Gap { event: gst::Event, position: u64 },
    /// A live source has sent nothing for [`Timing::timeout`], and the positions `gap` have been skipped.
    Timeout { gap: Range<u64> },
    /// A caps event or a segment event is about to be pushed.
    BeforeStickyEvent,
    /// The stream ends at `position`.
    Eos { position: u64 },
    /// The queued audio is discarded.
    Flush,
}

/// Connects an engine to a stream. A position counts sample frames from the start of the analysis, including gaps.
///
/// ```text
///             buffer: push                 gap or DISCONT: drain, then Drained
///               ┌──────┐                     ┌──────┐
///               ▼      │                     ▼      │
/// created ───► analyzing ◄─────────────────► drained
///                  ├── EOS or new stream: finish, then Eos
///                  ├── new rate or settings: finish, then passed to its successor
///                  └── flush or stop: Flush
/// ```
///
/// After each `push`, `drain` and `finish`, the base class calls `release` for the buffers that are final. With
/// `align-metas=false` it calls `write_results` instead.
pub trait Analysis: Any + Send {
    /// Applies changed `settings` without a restart. Returns false if that is not possible.
    fn try_update_settings(&mut self, _settings: &dyn Any) -> bool {
        false
    }

    fn timing(&self) -> Timing;

    /// Analyzes mono samples, or interleaved samples if [`Behavior::keeps_channels`](super::Behavior) is set.
    fn push(&mut self, samples: &[f32], context: &mut Context);

    /// Finalizes the results for all audio so far, then skips a gap.
    fn drain(&mut self, gap_sample_count: u64, context: &mut Context);

    /// Finalizes the results for all audio so far. No audio follows.
    fn finish(&mut self, context: &mut Context) {
        self.drain(0, context);
    }

    /// The results before this position are final.
    fn finalized_position(&self) -> u64;

    /// Returns the first position inside `span` at which a buffer must be split.
    fn find_split_position(&self, _span: &Range<u64>) -> Option<u64> {
        None
    }

    /// Moves the results for `span` to a meta on `buffer`, or to an event if `buffer` is `None`.
    fn write_results(
        &mut self,
        span: Range<u64>,
        is_last: bool,
        buffer: Option<&mut gst::BufferRef>,
        context: &mut Context,
    );

    /// Outputs a buffer with its results.
    fn release(&mut self, mut pending: PendingBuffer, context: &mut Context) {
        self.write_results(pending.span, pending.is_last, Some(pending.buffer.make_mut()), context);
        context.push_buffer(pending.buffer);
    }

    fn handle_event(&mut self, event: StreamEvent, context: &mut Context) {
        if let StreamEvent::Gap { event, .. } = event {
            context.push_event(event);
        }
    }
}
