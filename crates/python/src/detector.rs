//! The streaming voice activity detector.

use crate::audio::{Audio, AudioArray};
use crate::options::{Options, convert_settings_error, parse_rate};
use crate::settings::{read_channel, read_vad_settings};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use speechseg_engine::input::{Downmix, SampleFormat};
use speechseg_engine::vad::{Edge, MultichannelVad, Score, Settings, Vad};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Whether a segment starts, the position of its edge, and its channel.
type Event = (bool, u64, usize);

/// No method needs the GIL while it holds the lock on `state`, so the two cannot deadlock.
#[pyclass(frozen, module = "speechseg._native")]
pub struct Detector {
    #[pyo3(get)]
    rate: u32,
    settings: Settings,
    channel: Option<usize>,
    per_channel: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Created from the first chunk, which determines the number of channels.
    stream: Option<Stream>,
    /// For each output channel, the scores of the last call.
    scores: Vec<Vec<Score>>,
}

struct Stream {
    engine: Engine,
    channel_count: usize,
    samples: Vec<f32>,
}

enum Engine {
    Mono(Box<Vad>, Downmix),
    PerChannel(Box<MultichannelVad>),
}

impl Stream {
    fn push(&mut self, audio: Audio) {
        let samples = &mut self.samples;
        let batch_frames = match &self.engine {
            Engine::Mono(vad, _) => 4 * vad.batch_samples(),
            Engine::PerChannel(vad) => vad.batch_samples(),
        };
        audio.read_batches(batch_frames, |bytes| {
            match &mut self.engine {
                Engine::Mono(vad, downmix) => {
                    downmix.set_format(audio.format());
                    downmix.push(bytes, samples);
                    vad.push(samples);
                }
                Engine::PerChannel(vad) => {
                    audio.format().decode(bytes, samples);
                    vad.push(samples);
                }
            }
            samples.clear();
        });
    }

    fn finish(&mut self) {
        match &mut self.engine {
            Engine::Mono(vad, downmix) => {
                downmix.drain(&mut self.samples);
                vad.push(&self.samples);
                vad.finish();
            }
            Engine::PerChannel(vad) => vad.finish(),
        }
    }

    /// Returns the new events, and replaces `scores` by the new scores.
    fn take_results(&mut self, scores: &mut Vec<Vec<Score>>) -> Vec<Event> {
        let create_event = |channel, edge| match edge {
            Edge::Start(position) => (true, position, channel),
            Edge::End(span) => (false, span.end, channel),
        };
        scores.clear();
        match &mut self.engine {
            Engine::Mono(vad, _) => {
                scores.push(vad.take_scores().collect());
                vad.take_edges().map(|edge| create_event(0, edge)).collect()
            }
            Engine::PerChannel(vad) => {
                scores.extend((0..self.channel_count).map(|channel| vad.take_scores(channel).collect()));
                vad.take_edges().map(|(channel, edge)| create_event(channel, edge)).collect()
            }
        }
    }
}

impl Detector {
    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn create_stream(&self, channel_count: usize) -> PyResult<Stream> {
        let engine = if self.per_channel {
            Engine::PerChannel(Box::new(MultichannelVad::new(&self.settings, self.rate, channel_count)))
        } else {
            let downmix = Downmix::new(SampleFormat::F32, self.rate, channel_count, self.channel);
            Engine::Mono(Box::new(Vad::new(&self.settings, self.rate)), downmix.map_err(convert_settings_error)?)
        };
        Ok(Stream { engine, channel_count, samples: Vec::new() })
    }
}

#[pymethods]
impl Detector {
    #[new]
    fn new(sampling_rate: &Bound<PyAny>, options: &Bound<PyDict>) -> PyResult<Self> {
        let rate = parse_rate(sampling_rate)?;
        let options = Options::new(options)?;
        let settings = read_vad_settings(&options)?;
        let channel = read_channel(&options)?;
        let mut per_channel = false;
        options.read_bool("per_channel", &mut per_channel)?;
        options.finish()?;
        if let Some(channel) = channel.filter(|_| per_channel) {
            return Err(PyValueError::new_err(format!(
                "channel is {channel}; expected None, because per_channel is True"
            )));
        }
        Ok(Self { rate, settings, channel, per_channel, state: Mutex::default() })
    }

    /// Adds audio, and returns the new events. Errors call the audio `argument`.
    fn process(&self, audio: &Bound<PyAny>, argument: &str) -> PyResult<Vec<Event>> {
        let py = audio.py();
        let array = AudioArray::new(audio)?;
        let audio = array.view();
        py.detach(|| {
            audio.check_scale(argument)?;
            let State { stream, scores } = &mut *self.lock_state();
            let (frame_count, channel_count) = audio.shape();
            if frame_count == 0 {
                scores.iter_mut().for_each(Vec::clear);
                return Ok(Vec::new());
            }
            let stream = match stream {
                Some(stream) => stream,
                None => stream.insert(self.create_stream(channel_count)?),
            };
            if channel_count != stream.channel_count {
                let expected = stream.channel_count;
                let message = format!("{argument} has {channel_count} channels; expected {expected}, as before");
                return Err(PyValueError::new_err(message));
            }
            stream.push(audio);
            Ok(stream.take_results(scores))
        })
    }

    /// Ends the stream, and returns the remaining events. The next chunk starts a new stream.
    fn finish(&self, py: Python) -> Vec<Event> {
        py.detach(|| {
            let State { stream, scores } = &mut *self.lock_state();
            scores.iter_mut().for_each(Vec::clear);
            let Some(mut stream) = stream.take() else { return Vec::new() };
            stream.finish();
            stream.take_results(scores)
        })
    }

    fn reset(&self) {
        *self.lock_state() = State::default();
    }

    /// The probabilities of the last call, with the shape (channels, frames).
    fn get_probabilities<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let state = self.lock_state();
        let values: Vec<_> = state.scores.iter().flatten().map(|score| score.probability).collect();
        let channel_count = state.scores.len().max(1);
        drop(state);
        let frame_count = values.len() / channel_count;
        PyArray1::from_vec(py, values).reshape([channel_count, frame_count])
    }

    /// The first sample of each frame of the last call.
    fn get_frame_starts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        let starts = self.lock_state().scores.iter().take(1).flatten().map(|score| score.span.start as i64).collect();
        PyArray1::from_vec(py, starts)
    }
}
