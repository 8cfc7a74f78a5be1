//! Voice activity detection for each channel, with crosstalk rejection.
//!
//! The gate finds the paths between the channels, and suppresses the scores of frames that contain only crosstalk. The
//! canceller removes those paths' linear part from the samples that the detectors receive.

mod canceller;
mod gate;
mod path;
mod spectra;

use super::{Edge, Score, Settings, Vad};
use crate::input::sanitize_samples;
use crate::segments::TalkTime;
use crate::time::{duration_of, samples_in};
use canceller::CrosstalkCanceller;
use gate::CrosstalkGate;
use std::time::Duration;

/// All stages advance in steps of the next power of two of samples, so that neither the results nor the order of
/// different channels' edges depend on the sizes of the pushes.
const MIN_STEP: Duration = Duration::from_millis(20);

/// Finds speech in each channel of interleaved audio. A position counts the frames since the start, including gaps.
///
/// A channel that only carries another channel's sound, attenuated by at least 4 dB or delayed by 16 to 120 ms, is not
/// speech. Channels without crosstalk have the results of a [`Vad`].
pub struct MultichannelVad {
    rate: u32,
    step_samples: usize,
    gate: CrosstalkGate,
    canceller: CrosstalkCanceller,
    detectors: Vec<Vad>,
    /// For each channel, the samples that its detector has not received. The gate has received the first `gated_count`.
    pending_samples: Vec<Vec<f32>>,
    gated_count: usize,
    /// The position of the first sample since the last drain, and the samples that the detectors have received since.
    run_start: u64,
    run_length: u64,
    edges: Vec<(usize, Edge)>,
    talk_time: TalkTime,
}

impl MultichannelVad {
    /// Creates a detector for `channel_count` channels at `rate` Hz.
    ///
    /// # Panics
    ///
    /// If `channel_count` is 0.
    pub fn new(settings: &Settings, rate: u32, channel_count: usize) -> Self {
        assert!(channel_count > 0, "channel_count is 0; expected at least 1");
        let step_samples = samples_in(MIN_STEP, rate).next_power_of_two() as usize;
        let gate = CrosstalkGate::new(rate, channel_count);
        Self {
            rate,
            step_samples,
            canceller: CrosstalkCanceller::new(rate, channel_count, step_samples, gate.max_path_delay_samples()),
            gate,
            gated_count: 0,
            detectors: (0..channel_count).map(|_| Vad::new(settings, rate)).collect(),
            pending_samples: vec![Vec::new(); channel_count],
            run_start: 0,
            run_length: 0,
            edges: Vec::new(),
            talk_time: TalkTime::new(channel_count),
        }
    }

    /// The number of channels.
    pub fn channel_count(&self) -> usize {
        self.detectors.len()
    }

    /// [`Vad::adjust`] for each channel.
    pub fn adjust(&mut self, settings: &Settings) {
        for detector in &mut self.detectors {
            detector.adjust(settings);
        }
    }

    /// The maximum by which [`Self::decided`] lags the input.
    pub fn delay(&self) -> Duration {
        let step = self.step_samples as u64;
        let buffered_samples = (samples_in(self.gate.delay(), self.rate) + 1).next_multiple_of(step) + step;
        duration_of(buffered_samples, self.rate) + self.detectors[0].delay()
    }

    /// Pushes of a multiple of this many frames are the fastest.
    pub fn batch_samples(&self) -> usize {
        self.step_samples
    }

    /// Adds interleaved samples. An incomplete frame at the end is ignored.
    pub fn push(&mut self, interleaved: &[f32]) {
        let channel_count = self.channel_count();
        for batch in interleaved.chunks(self.step_samples * channel_count) {
            let batch = sanitize_samples(batch);
            for (channel, samples) in self.pending_samples.iter_mut().enumerate() {
                samples.extend(batch.chunks_exact(channel_count).map(|frame| frame[channel]));
            }
            if self.pending_samples[0].len() - self.gated_count >= self.step_samples {
                self.feed_gate(self.step_samples);
                while self.gate.finalized_position() - self.run_length >= self.step_samples as u64 {
                    self.feed_detectors(self.step_samples);
                }
            }
        }
    }

    /// [`Vad::drain`] for each channel.
    pub fn drain(&mut self, gap_samples: u64) {
        self.end_run();
        self.run_start += gap_samples;
        self.update_detectors(|detector| detector.drain(gap_samples));
    }

    /// [`Vad::finish`] for each channel.
    pub fn finish(&mut self) {
        self.end_run();
        self.update_detectors(|detector| detector.finish());
    }

    /// [`Vad::abandon`] for each channel.
    pub fn abandon(&mut self) {
        self.update_detectors(|detector| detector.abandon());
    }

    /// No future edge or score of any channel lies before this position.
    pub fn decided(&self) -> u64 {
        self.detectors.iter().map(Vad::decided).min().unwrap_or(0)
    }

    /// Returns the edges since the last call, each with its channel, in the order in which they became known.
    pub fn take_edges(&mut self) -> impl Iterator<Item = (usize, Edge)> {
        self.edges.drain(..)
    }

    /// Returns the scores of `channel` since the last call. Frames of crosstalk have the probability 0.
    pub fn take_scores(&mut self, channel: usize) -> impl Iterator<Item = Score> {
        self.detectors[channel].take_scores()
    }

    /// The talk time and the overlap up to [`Self::decided`].
    pub fn talk_time(&self) -> &TalkTime {
        &self.talk_time
    }

    fn end_run(&mut self) {
        self.feed_gate(self.pending_samples[0].len() - self.gated_count);
        self.gate.drain(self.run_length + self.gated_count as u64, |channel, span| {
            self.detectors[channel].suppress(self.run_start + span.start..self.run_start + span.end);
        });
        while self.gated_count > 0 {
            self.feed_detectors(self.gated_count.min(self.step_samples));
        }
        self.run_start += self.run_length;
        self.run_length = 0;
    }

    /// Passes the next `sample_count` samples of each channel to the gate.
    fn feed_gate(&mut self, sample_count: usize) {
        let channels = self.pending_samples.iter().map(|samples| &samples[self.gated_count..][..sample_count]);
        self.gate.push(channels, |channel, span| {
            self.detectors[channel].suppress(self.run_start + span.start..self.run_start + span.end);
        });
        self.gated_count += sample_count;
    }

    /// Passes the first `sample_count` pending samples of each channel, at most one step, to its detector.
    fn feed_detectors(&mut self, sample_count: usize) {
        for (channel, samples) in self.pending_samples.iter_mut().enumerate() {
            self.canceller.push_block(channel, &samples[..sample_count]);
            samples.drain(..sample_count);
        }
        for (channel, detector) in self.detectors.iter_mut().enumerate() {
            for path in self.gate.list_paths(channel) {
                self.canceller.update_path(channel, path);
            }
            detector.push(&self.canceller.cancel_crosstalk(channel)[..sample_count]);
        }
        self.gated_count -= sample_count;
        self.run_length += sample_count as u64;
        self.collect_edges();
    }

    fn update_detectors(&mut self, update: impl Fn(&mut Vad)) {
        self.detectors.iter_mut().for_each(update);
        self.collect_edges();
    }

    fn collect_edges(&mut self) {
        for (channel, detector) in self.detectors.iter_mut().enumerate() {
            for edge in detector.take_edges() {
                match &edge {
                    Edge::Start(start) => self.talk_time.start(channel, *start),
                    Edge::End(span) => self.talk_time.end(channel, span.end),
                }
                self.edges.push((channel, edge));
            }
        }
        self.talk_time.advance(self.decided());
    }
}
