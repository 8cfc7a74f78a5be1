//! A harness around some elements that captures their output in order.

use crate::audio::RATE;
use gst::ClockTime;
use gst::prelude::*;
use gstspeechseg::message::{Finding, Message};
use gstspeechseg::meta::Meta;
use gstspeechseg::reader::{AnalysisResult, ResultReader};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, Once};

pub const ANALYZERS: [&str; 3] = ["vadfilter", "phonesegmenter", "hfccextract post-messages=true"];

pub fn init() {
    static INIT: Once = Once::new();
    INIT.call_once(|| {
        gst::init().unwrap();
        glib::log_set_always_fatal(glib::LogLevels::LEVEL_CRITICAL | glib::LogLevels::LEVEL_WARNING);
        gstspeechseg::plugin_register_static().unwrap();
    });
}

/// Returns a launch description for each method of `factory`.
pub fn list_methods(factory: &str) -> Vec<String> {
    init();
    let spec = gst::ElementFactory::make(factory).build().unwrap().find_property("method").unwrap();
    let class = spec.downcast_ref::<glib::ParamSpecEnum>().unwrap().enum_class();
    class.values().iter().map(|value| format!("{factory} method={}", value.nick())).collect()
}

pub fn list_analyzers() -> Vec<String> {
    let conventions = ["deltas=2 normalize=true", "convention=kaldi", "convention=librosa", "convention=whisper"];
    let extractors = conventions.map(|options| format!("{} {options}", ANALYZERS[2]));
    [list_methods("vadfilter"), list_methods("phonesegmenter"), extractors.into()].concat()
}

pub fn create_caps(format: &str, rate: u32, channels: usize) -> gst::Caps {
    let mask = if channels > 2 { ",channel-mask=(bitmask)0" } else { "" };
    format!("audio/x-raw,format={format},layout=interleaved,rate={rate},channels={channels}{mask}").parse().unwrap()
}

pub fn to_bytes(signal: &[f32]) -> Vec<u8> {
    signal.iter().flat_map(|sample| sample.to_ne_bytes()).collect()
}

/// Creates an active pool of `buffer_count` buffers of `size` bytes.
pub fn create_pool(size: u32, buffer_count: u32) -> gst::BufferPool {
    let pool = gst::BufferPool::new();
    let mut config = pool.config();
    config.set_params(None, size, 0, buffer_count);
    pool.set_config(config).unwrap();
    pool.set_active(true).unwrap();
    pool
}

#[derive(Clone, Debug)]
pub enum OutputItem {
    Buffer(gst::Buffer),
    Event(gst::Event),
}

pub struct TestHarness {
    pub inner: gst_check::Harness,
    pub bus: gst::Bus,
    items: Arc<Mutex<Vec<OutputItem>>>,
    /// The rate and the bytes per frame of what is pushed.
    format: (u32, usize),
    /// The next buffer's time is `origin` plus the duration of `frames`.
    origin: ClockTime,
    frames: u64,
    discont: bool,
}

impl TestHarness {
    /// The initial format is mono F32 at 16 kHz.
    pub fn new(description: &str) -> Self {
        init();
        let (mut harness, bus, items) =
            (gst_check::Harness::new_parse(description), gst::Bus::new(), Arc::<Mutex<Vec<_>>>::default());
        harness.element().unwrap().set_bus(Some(&bus));
        harness.set_drop_buffers(true);
        let captured = items.clone();
        harness.sinkpad().unwrap().add_probe(gst::PadProbeType::DATA_DOWNSTREAM, move |_, info| {
            let item =
                info.buffer().cloned().map(OutputItem::Buffer).or_else(|| info.event().cloned().map(OutputItem::Event));
            captured.lock().unwrap().extend(item);
            gst::PadProbeReturn::Ok
        });
        harness.set_src_caps(create_caps("F32LE", RATE, 1));
        Self { inner: harness, bus, items, format: (RATE, 4), origin: ClockTime::ZERO, frames: 0, discont: false }
    }

    /// Runs `signal` through `description`, in buffers of 1,000 samples.
    pub fn run(description: &str, signal: &[f32]) -> CapturedOutput {
        Self::new(description).push(signal, 1000).finish()
    }

    pub fn element(&self, factory: &str) -> gst::Element {
        let bin = self.inner.element().unwrap().downcast::<gst::Bin>().unwrap();
        bin.iterate_all_by_element_factory_name(factory).next().unwrap().unwrap()
    }

    pub fn now(&self) -> ClockTime {
        self.origin + ClockTime::SECOND.mul_div_floor(self.frames, self.format.0.into()).unwrap()
    }

    pub fn set_format(&mut self, format: &str, rate: u32, channels: usize) -> &mut Self {
        (self.origin, self.frames) = (self.now(), 0);
        self.format = (rate, channels * format[1..3].parse::<usize>().unwrap() / 8);
        self.event(gst::event::Caps::new(&create_caps(format, rate, channels)))
    }

    pub fn event(&mut self, event: gst::Event) -> &mut Self {
        assert!(self.inner.push_event(event));
        self
    }

    pub fn buffer(&mut self, bytes: &[u8]) -> gst::Buffer {
        let (mut buffer, start) = (gst::Buffer::from_slice(bytes.to_vec()), self.now());
        self.frames += (bytes.len() / self.format.1) as u64;
        let writable = buffer.make_mut();
        writable.set_pts(start);
        writable.set_duration(self.now() - start);
        if std::mem::take(&mut self.discont) {
            writable.set_flags(gst::BufferFlags::DISCONT);
        }
        buffer
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        let buffer = self.buffer(bytes);
        self.inner.push(buffer).unwrap();
        self
    }

    /// Pushes F32 samples in buffers of `buffer_samples`.
    pub fn push(&mut self, signal: &[f32], buffer_samples: usize) -> &mut Self {
        signal.chunks(buffer_samples).fold(self, |harness, chunk| harness.push_bytes(&to_bytes(chunk)))
    }

    /// Skips `time` and flags the next buffer DISCONT, as after a lost packet.
    pub fn skip_with_discont(&mut self, time: ClockTime) -> &mut Self {
        (self.origin, self.discont) = (self.origin + time, true);
        self
    }

    pub fn gap(&mut self, time: ClockTime) -> &mut Self {
        self.event(gst::event::Gap::builder(self.now()).duration(time).build()).skip_with_discont(time)
    }

    /// Restarts the timestamps at zero.
    pub fn rewind(&mut self) -> &mut Self {
        (self.origin, self.frames) = (ClockTime::ZERO, 0);
        self
    }

    pub fn flush(&mut self) -> &mut Self {
        self.rewind().event(gst::event::FlushStart::new()).event(gst::event::FlushStop::new(true));
        self.event(gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new()))
    }

    /// Returns the output since the previous call.
    pub fn take(&mut self) -> CapturedOutput {
        let messages = self.bus.iter().filter_map(|message| Message::parse(&message)).collect();
        CapturedOutput { items: std::mem::take(&mut self.items.lock().unwrap()), messages }
    }

    /// Pushes one buffer that the element must reject, and returns the text of its error.
    pub fn push_expecting_error(&mut self) -> String {
        let buffer = self.buffer(&[0; 480]);
        assert_eq!(self.inner.push(buffer), Err(gst::FlowError::Error));
        self.pop_error()
    }

    pub fn pop_error(&self) -> String {
        let message = self.bus.pop_filtered(&[gst::MessageType::Error]).expect("an error is posted");
        let gst::MessageView::Error(error) = message.view() else { unreachable!() };
        error.error().to_string()
    }

    pub fn finish(&mut self) -> CapturedOutput {
        self.event(gst::event::Eos::new()).take()
    }
}

#[derive(Debug)]
pub struct CapturedOutput {
    pub items: Vec<OutputItem>,
    pub messages: Vec<Message>,
}

impl CapturedOutput {
    pub fn buffers(&self) -> impl Iterator<Item = &gst::Buffer> {
        self.items.iter().filter_map(|item| if let OutputItem::Buffer(buffer) = item { Some(buffer) } else { None })
    }

    /// Returns what [`ResultReader`] reads, with one entry per frame, grouped by kind and channel.
    pub fn read_results(&self) -> BTreeMap<String, Vec<String>> {
        let mut reader = ResultReader::default();
        for item in &self.items {
            match item {
                OutputItem::Buffer(buffer) => reader.push_buffer(buffer),
                OutputItem::Event(event) => reader.push_event(event),
            }
        }
        let mut results = BTreeMap::<_, Vec<_>>::new();
        for result in reader.take_results() {
            let (key, entries) = match result {
                AnalysisResult::Segment { channel, span } => {
                    (format!("segments {channel:?}"), vec![format!("{span:?}")])
                }
                AnalysisResult::Scores { channel, edges, probabilities } => {
                    let frames = edges.iter().zip(probabilities).map(|frame| format!("{frame:?}"));
                    (format!("scores {channel:?}"), frames.collect())
                }
                AnalysisResult::PhoneBoundary { .. } => ("phones".into(), vec![format!("{result:?}")]),
                AnalysisResult::Features { cepstra, .. } => {
                    let values = cepstra.values();
                    ("features".into(), values.chunks(cepstra.columns as usize).map(|row| format!("{row:?}")).collect())
                }
                _ => continue,
            };
            results.entry(key).or_default().extend(entries);
        }
        results
    }

    pub fn metas<M: Meta>(&self) -> Vec<M> {
        self.buffers().map(|buffer| M::from_buffer(buffer).expect("every buffer has the meta")).collect()
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.buffers().map(|buffer| buffer.map_readable().unwrap().to_vec()).collect::<Vec<_>>().concat()
    }

    /// The segments in the original stream, in seconds. Starts and ends must alternate.
    pub fn segments(&self) -> Vec<Range<f64>> {
        let is_edge = |message: &&Message| matches!(message.finding, Finding::SpeechStart | Finding::SpeechEnd { .. });
        let edges: Vec<_> = self.messages.iter().filter(is_edge).collect();
        let segment = |pair: &[&Message]| {
            assert!(
                pair.len() == 2 && pair[0].finding == Finding::SpeechStart && pair[1].finding != Finding::SpeechStart
            );
            pair[0].at.original_timestamp.seconds_f64()..pair[1].at.original_timestamp.seconds_f64()
        };
        edges.chunks(2).map(segment).collect()
    }

    /// The phone boundaries in the original stream, in seconds.
    pub fn boundaries(&self) -> Vec<f64> {
        let boundaries =
            self.messages.iter().filter(|message| matches!(message.finding, Finding::PhoneBoundary { .. }));
        boundaries.map(|message| message.at.original_timestamp.seconds_f64()).collect()
    }

    /// Returns all results in a form that is independent of the buffer sizes.
    pub fn collect_results(&self) -> (Vec<Message>, Vec<f32>) {
        let (mut events, mut values) = (Vec::new(), Vec::new());
        for message in &self.messages {
            match &message.finding {
                Finding::Cepstra(cepstra) => values.extend(cepstra.values()),
                _ => events.push(message.clone()),
            }
        }
        let activities = self.buffers().filter_map(|buffer| gstspeechseg::meta::SpeechActivity::from_buffer(buffer));
        values.extend(activities.flat_map(|activity| activity.scores));
        (events, values)
    }
}

/// Returns the fraction of the 10 ms frames in `seconds` on which two lists of segments agree.
pub fn compute_frame_agreement(a: &[Range<f64>], b: &[Range<f64>], seconds: f64) -> f64 {
    let inside =
        |segments: &[Range<f64>], frame| segments.iter().any(|segment| segment.contains(&(f64::from(frame) / 100.0)));
    let frames = (seconds * 100.0) as u32;
    (0..frames).filter(|&frame| inside(a, frame) == inside(b, frame)).count() as f64 / f64::from(frames)
}
