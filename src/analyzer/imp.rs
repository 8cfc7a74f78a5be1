//! The pad functions and state changes of the base class.
//!
//! No mutex is locked while a buffer or an event is pushed or a message is posted, so a pad probe or a bus handler
//! can access any property.

use super::context::{Output, Outputs};
use super::environment::Environment;
use super::segment_mapper::SegmentMapper;
use super::settings::SettingsSnapshot;
use super::state::State;
use super::timeout::Timer;
use super::{Class, Format};
use crate::upstream_query::{UpstreamAnalyzers, is_upstream_query};
use crate::{lock, topology};
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{ClockTime, EventView, FlowError, FlowSuccess};
use once_cell::sync::Lazy;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

static PAD_TEMPLATES: Lazy<[gst::PadTemplate; 2]> = Lazy::new(|| {
    let caps = Format::create_template_caps();
    [("sink", gst::PadDirection::Sink), ("src", gst::PadDirection::Src)].map(|(name, direction)| {
        gst::PadTemplate::new(name, direction, gst::PadPresence::Always, &caps).expect("the template is valid")
    })
});

#[derive(Default)]
struct Stream {
    id: Option<String>,
    format: Option<Format>,
    segments: SegmentMapper,
    /// Why the current segment cannot be analyzed.
    segment_error: Option<String>,
    /// Whether the container is WAV, in which the samples are always contiguous.
    is_wav: bool,
    /// Whether a stream-group-done event has ended the stream before its EOS.
    has_ended: bool,
    /// Exists from the first buffer or GAP event to the end of the stream or a flush.
    state: Option<Box<State>>,
    /// The maximum latency that the stream has needed.
    latency: ClockTime,
}

impl Stream {
    fn is_configured(&self) -> bool {
        self.segment_error.is_none() && self.state.as_ref().is_some_and(|state| Some(state.format()) == self.format)
    }

    fn take_outputs(&mut self) -> Outputs {
        let Some(state) = &mut self.state else { return Outputs::new() };
        let outputs = state.take_outputs();
        if state.squashes_timestamps() {
            self.segments.record_outputs(&outputs);
        }
        outputs
    }
}

pub struct Analyzer {
    sink_pad: gst::Pad,
    src_pad: gst::Pad,
    stream: Mutex<Stream>,
    timer: Timer,
    /// Lets the streaming thread skip the settings mutex for most buffers.
    has_new_settings: AtomicBool,
}

impl Analyzer {
    fn category(&self) -> gst::DebugCategory {
        self.obj().class().as_ref().get_debug_category.expect("the class is not abstract")()
    }

    fn get_settings(&self) -> Arc<dyn SettingsSnapshot> {
        let element = self.obj();
        element.class().as_ref().get_settings.expect("the class is not abstract")(&element).get_snapshot()
    }

    fn get_current_format(&self) -> Format {
        self.sink_pad.current_caps().and_then(|caps| Format::from_caps(&caps)).unwrap_or_default()
    }

    fn post_error(&self, error: gst::ErrorMessage) -> FlowError {
        self.post_error_message(error);
        FlowError::Error
    }

    pub(super) fn notify_new_settings(&self) {
        self.has_new_settings.store(true, Ordering::Release);
    }

    fn lock_configured_stream(&self) -> Result<MutexGuard<'_, Stream>, FlowError> {
        let stream = lock(&self.stream);
        if stream.is_configured() && !self.has_new_settings.load(Ordering::Relaxed) {
            return Ok(stream);
        }
        drop(stream);
        self.configure_state().map_err(|error| self.post_error(error))?;
        Ok(lock(&self.stream))
    }

    /// Creates the state, or applies changed settings and caps to it.
    fn configure_state(&self) -> Result<(), gst::ErrorMessage> {
        self.has_new_settings.swap(false, Ordering::AcqRel);
        let settings = self.get_settings();
        let stream = lock(&self.stream);
        if let Some(reason) = &stream.segment_error {
            return Err(gst::error_msg!(gst::StreamError::Format, ("{reason}")));
        }
        let format = stream.format.unwrap_or_default();
        if stream.state.as_ref().is_some_and(|state| state.is_configured_for(&settings, format)) {
            return Ok(());
        }
        drop(stream);

        let environment = Environment::query(&self.sink_pad, &self.src_pad, settings.behavior());
        gst::debug!(
            self.category(),
            imp = self,
            "Configuring for {format:?}, {:?}, {environment:?}",
            settings.common()
        );
        let mut stream = lock(&self.stream);
        let state = match stream.state.take() {
            Some(state) => state.reconfigure(settings, format, environment),
            None => State::new(settings, format, stream.segments.output().clone(), environment).map(Box::new),
        };
        stream.state = Some(state.map_err(|reason| gst::error_msg!(gst::LibraryError::Settings, ("{reason}")))?);
        Ok(())
    }

    /// Calls `callback` if the state exists, and sends its output.
    fn with_active_state(&self, callback: impl FnOnce(&mut State)) -> Result<FlowSuccess, FlowError> {
        let mut stream = lock(&self.stream);
        let Some(state) = &mut stream.state else { return Ok(FlowSuccess::Ok) };
        callback(state);
        let outputs = stream.take_outputs();
        drop(stream);
        self.send_outputs(outputs)
    }

    /// Calls `callback` if the state exists, sends its output, and drops the state.
    fn end_state(&self, callback: fn(&mut State)) {
        self.timer.cancel();
        let _ = self.with_active_state(callback);
        lock(&self.stream).state = None;
    }

    /// Stops pushing buffers after the first flow error, but sends all messages and events.
    fn send_outputs(&self, outputs: Outputs) -> Result<FlowSuccess, FlowError> {
        let mut flow = Ok(FlowSuccess::Ok);
        for output in outputs {
            match output {
                Output::Buffer(buffer) => flow = flow.and_then(|_| self.src_pad.push(buffer)),
                Output::Event(event) => flow = flow.and(self.push_serialized_event(event)),
                Output::Message(fields) => {
                    gst::log!(self.category(), imp = self, "Posting {fields}");
                    let _ = self.obj().post_message(gst::message::Element::builder(fields).src(&*self.obj()).build());
                }
                Output::Callback(callback) => callback(&self.src_pad),
            }
        }
        flow
    }

    /// GAP events can replace all buffers, so they must return the flow errors that a buffer would.
    fn push_serialized_event(&self, event: gst::Event) -> Result<FlowSuccess, FlowError> {
        let is_gap = event.type_() == gst::EventType::Gap;
        if self.src_pad.push_event(event) {
            Ok(FlowSuccess::Ok)
        } else if self.src_pad.pad_flags().contains(gst::PadFlags::FLUSHING) {
            Err(FlowError::Flushing)
        } else if is_gap && !topology::reaches_consumer(&self.src_pad) {
            Err(FlowError::NotLinked)
        } else {
            Ok(FlowSuccess::Ok)
        }
    }

    fn sink_chain(&self, mut buffer: gst::Buffer) -> Result<FlowSuccess, FlowError> {
        if buffer.flags().contains(gst::BufferFlags::DISCONT) {
            gst::debug!(self.category(), imp = self, "Discontinuity at {}", buffer.pts().display());
        }
        let mut stream = self.lock_configured_stream()?;
        let Stream { format: Some(_), state: Some(state), is_wav, latency, .. } = &mut *stream else {
            return Err(FlowError::NotNegotiated);
        };
        // `wavparse` derives the timestamps of compressed audio from a byte rate that is often wrong. Decoders, unlike
        // `wavparse` itself, set no offset.
        if *is_wav && buffer.offset() == gst::ffi::GST_BUFFER_OFFSET_NONE && state.correct_timestamp(&mut buffer) {
            gst::log!(self.category(), imp = self, "Corrected the timestamp to {}", buffer.pts().display());
        }
        let buffer_duration = state.get_buffer_duration(&buffer);
        let result = state.push_buffer(buffer);
        let deadline = state.get_next_buffer_deadline();
        let needed_latency = state.get_latency(buffer_duration);
        let is_latency_changed = needed_latency > *latency || (needed_latency.is_zero() && !latency.is_zero());
        if is_latency_changed {
            *latency = needed_latency;
        }
        let outputs = stream.take_outputs();
        drop(stream);

        result.map_err(|error| self.post_error(gst::error_msg!(gst::ResourceError::Read, ("{error}"))))?;
        if is_latency_changed {
            gst::debug!(self.category(), imp = self, "Latency is now {needed_latency}");
            let _ = self.obj().post_message(gst::message::Latency::builder().src(&*self.obj()).build());
        }
        let flow = self.send_outputs(outputs);
        self.restart_timer(deadline, buffer_duration);
        flow
    }

    /// Starts the timeout when the next buffer is due, by its timestamp or by the arrival of the previous buffer.
    fn restart_timer(&self, deadline: Option<(ClockTime, ClockTime)>, buffer_duration: ClockTime) {
        if let Some((due_time, timeout)) = deadline {
            let now = self.obj().current_running_time().unwrap_or_default();
            let due_time = due_time.max(now.saturating_add(buffer_duration));
            self.timer.set_deadline(self.obj().upcast_ref(), due_time.saturating_add(timeout));
        }
    }

    fn handle_timeout(element: &gst::Element) {
        let imp = element.downcast_ref::<super::Analyzer>().expect("the timer belongs to an analyzer").imp();
        let _stream_lock = imp.sink_pad.stream_lock();
        if imp.timer.take_if_expired(element) {
            gst::debug!(imp.category(), imp = imp, "Draining, because the live source has stopped sending");
            let _ = imp.with_active_state(State::handle_timeout);
        }
    }

    fn sink_event(&self, event: gst::Event) -> bool {
        if let EventView::Tag(tag) = event.view()
            && let Some(container) = tag.tag().get::<gst::tags::ContainerFormat>()
        {
            lock(&self.stream).is_wav = container.get() == "WAV";
        }
        match event.view() {
            EventView::StreamStart(start) => self.handle_stream_start(start.stream_id()),
            EventView::Caps(caps) => {
                gst::debug!(self.category(), imp = self, "Draining for caps {}", caps.caps());
                let Some(format) = Format::from_caps(caps.caps()) else { return false };
                let previous = lock(&self.stream).format.replace(format);
                let _ = self.with_active_state(|state| state.prepare_sticky_event(previous != Some(format)));
            }
            EventView::Segment(segment) => {
                let mapped_event = self.handle_segment(segment);
                return self.src_pad.push_event(mapped_event.unwrap_or(event));
            }
            EventView::SegmentDone(_) => self.drain(&event.type_()),
            EventView::StreamGroupDone(_) => self.handle_group_done(),
            EventView::Gap(gap) if lock(&self.stream).format.is_some() => {
                let (time, duration) = gap.get();
                return self.handle_gap(event, time, duration).is_ok();
            }
            EventView::Eos(_) => {
                if let Err(error) = self.handle_eos() {
                    self.post_error_message(error);
                    return false;
                }
            }
            EventView::FlushStop(_) => {
                gst::debug!(self.category(), imp = self, "Resetting after a flush");
                let is_forwarded = self.src_pad.push_event(event);
                self.end_state(State::discard_pending);
                let mut stream = lock(&self.stream);
                stream.segments = SegmentMapper::default();
                stream.segment_error = None;
                stream.has_ended = false;
                return is_forwarded;
            }
            _ if event.is_serialized() && lock(&self.stream).state.is_some() => {
                let _ = self.with_active_state(|state| state.push_event(event));
                return true;
            }
            _ => {}
        }
        self.src_pad.push_event(event)
    }

    fn drain(&self, reason: &dyn std::fmt::Debug) {
        gst::debug!(self.category(), imp = self, "Draining for {reason:?}");
        let _ = self.with_active_state(|state| state.drain(0));
    }

    fn handle_stream_start(&self, id: &str) {
        let previous_id = lock(&self.stream).id.replace(id.into());
        if previous_id.as_deref() != Some(id) {
            gst::debug!(self.category(), imp = self, "Resetting for stream {id}");
            self.end_state(State::handle_eos);
            let mut stream = lock(&self.stream);
            stream.is_wav = false;
            stream.has_ended = false;
        }
    }

    /// `decodebin` sends this event before EOS, and no audio follows it. A drain would leave a segment open, and so
    /// extend it over the final pause.
    fn handle_group_done(&self) {
        gst::debug!(self.category(), imp = self, "Draining for the end of the stream group");
        let mut stream = lock(&self.stream);
        stream.has_ended |= stream.state.is_some();
        drop(stream);
        self.end_state(State::handle_eos);
    }

    /// Returns the event to push instead of `event`, if the output segment differs from the input segment.
    fn handle_segment(&self, event: &gst::event::Segment) -> Option<gst::Event> {
        gst::debug!(self.category(), imp = self, "Draining for {:?}", event.segment());
        let segment = event.segment().downcast_ref::<ClockTime>();
        let is_change = segment != Some(&lock(&self.stream).segments.output().segment);
        let _ = self.with_active_state(|state| state.prepare_sticky_event(is_change));

        let squashes_timestamps = self.get_settings().behavior().squashes_timestamps;
        let stream = &mut *lock(&self.stream);
        stream.segment_error = crate::check_segment(event.segment()).err();
        let segment = segment?;
        stream.segments.set_input(segment, squashes_timestamps);
        let output = stream.segments.output();
        if let Some(state) = &mut stream.state {
            state.set_segment(output.clone());
        }
        let builder = gst::event::Segment::builder(&output.segment).seqnum(event.seqnum());
        (output.segment != *segment).then(|| builder.running_time_offset(event.running_time_offset()).build())
    }

    fn handle_gap(
        &self,
        gap: gst::Event,
        time: ClockTime,
        duration: Option<ClockTime>,
    ) -> Result<FlowSuccess, FlowError> {
        gst::log!(self.category(), imp = self, "Draining for a gap of {} at {time}", duration.display());
        self.configure_state().map_err(|error| self.post_error(error))?;
        let mut deadline = None;
        let flow = self.with_active_state(|state| {
            state.push_gap(gap, time, duration);
            deadline = state.get_next_buffer_deadline();
        });
        self.restart_timer(deadline, ClockTime::ZERO);
        flow
    }

    /// Returns an error if a WAV stream ends without even a segment event.
    ///
    /// `wavparse` 1.22 does that, without an error of its own, if the size of the data chunk is odd.
    fn check_stream_started(&self) -> Result<(), gst::ErrorMessage> {
        let stream = lock(&self.stream);
        if !stream.is_wav || stream.state.is_some() || stream.segments.has_segment() || stream.segment_error.is_some() {
            return Ok(());
        }
        Err(gst::error_msg!(
            gst::StreamError::Demux,
            ("wavparse sent no audio, as it does for a WAV file with an odd data size; use pushfilesrc instead of filesrc")
        ))
    }

    fn handle_eos(&self) -> Result<(), gst::ErrorMessage> {
        gst::debug!(self.category(), imp = self, "Draining for EOS");
        self.check_stream_started()?;
        let stream = lock(&self.stream);
        // The state posts the summary, even for a stream without audio.
        let needs_state = stream.state.is_none() && stream.segment_error.is_none() && !stream.has_ended;
        drop(stream);
        if needs_state {
            self.configure_state()?;
        }
        self.end_state(State::handle_eos);
        Ok(())
    }

    fn sink_query(&self, query: &mut gst::QueryRef) -> bool {
        if let gst::QueryView::Drain(_) = query.view() {
            self.drain(&"a drain query");
        }
        gst::Pad::query_default(&self.sink_pad, Some(&*self.obj()), query)
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        if is_upstream_query(query) {
            let mut analyzers = UpstreamAnalyzers::query_upstream(&self.sink_pad);
            self.get_settings().fill_upstream_query(self.get_current_format(), &mut analyzers);
            analyzers.write_to_query(query);
            return true;
        }
        if !gst::Pad::query_default(&self.src_pad, Some(&*self.obj()), query) {
            return false;
        }
        if let gst::QueryViewMut::Latency(query) = query.view_mut() {
            let (is_live, min_latency, max_latency) = query.result();
            if let Some(state) = &mut lock(&self.stream).state {
                state.set_live_latency(is_live.then_some(min_latency));
            }
            let latency = self.get_latency();
            query.set(is_live, min_latency + latency, max_latency.opt_add(latency));
        }
        true
    }

    /// Before the first buffer, returns an estimate from the settings.
    fn get_latency(&self) -> ClockTime {
        let settings = self.get_settings();
        let latency = lock(&self.stream).latency;
        if !settings.common().align_metas {
            return ClockTime::ZERO;
        }
        if !latency.is_zero() {
            return latency;
        }
        let environment = Environment::query(&self.sink_pad, &self.src_pad, settings.behavior());
        let state = State::new(settings, self.get_current_format(), Default::default(), environment);
        state.map_or(ClockTime::ZERO, |state| state.get_latency(ClockTime::ZERO))
    }
}

#[glib::object_subclass]
impl ObjectSubclass for Analyzer {
    const NAME: &str = "GstSpeechsegAnalyzer";
    const ABSTRACT: bool = true;
    type Type = super::Analyzer;
    type ParentType = gst::Element;
    type Class = Class;

    fn new() -> Self {
        // The allocation query is not proxied, because queued buffers could exhaust a downstream pool.
        let [sink_builder, src_builder] = PAD_TEMPLATES
            .each_ref()
            .map(|template| gst::Pad::builder_from_template(template).flags(gst::PadFlags::PROXY_CAPS));
        let sink_pad = sink_builder
            .chain_function(|_, parent, buffer| {
                Self::catch_panic_pad_function(parent, || Err(FlowError::Error), |imp| imp.sink_chain(buffer))
            })
            .event_function(|_, parent, event| {
                Self::catch_panic_pad_function(parent, || false, |imp| imp.sink_event(event))
            })
            .query_function(|_, parent, query| {
                Self::catch_panic_pad_function(parent, || false, |imp| imp.sink_query(query))
            })
            .build();
        let src_pad = src_builder
            .query_function(|_, parent, query| {
                Self::catch_panic_pad_function(parent, || false, |imp| imp.src_query(query))
            })
            .build();
        Self {
            sink_pad,
            src_pad,
            stream: Mutex::default(),
            has_new_settings: AtomicBool::new(false),
            timer: Timer::new(Self::handle_timeout),
        }
    }
}

impl ObjectImpl for Analyzer {
    fn constructed(&self) {
        self.parent_constructed();
        for pad in [&self.sink_pad, &self.src_pad] {
            self.obj().add_pad(pad).expect("a new element has no pads");
        }
    }
}

impl GstObjectImpl for Analyzer {}

impl ElementImpl for Analyzer {
    fn pad_templates() -> &'static [gst::PadTemplate] {
        &*PAD_TEMPLATES
    }

    fn change_state(&self, transition: gst::StateChange) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        let success = self.parent_change_state(transition)?;
        match transition {
            gst::StateChange::PausedToPlaying => self.timer.schedule(self.obj().upcast_ref()),
            gst::StateChange::PlayingToPaused => self.timer.unschedule(),
            gst::StateChange::PausedToReady => {
                gst::debug!(self.category(), imp = self, "Resetting for READY");
                self.end_state(State::discard_pending);
                *lock(&self.stream) = Stream::default();
            }
            _ => {}
        }
        Ok(success)
    }
}
