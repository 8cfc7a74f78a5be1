//! The first stage of feature extraction: from samples to the natural logarithms of the band energies.

use super::design::{Design, Padding};
use crate::dsp::simd::apply_floored_ln;
use crate::dsp::{BandAnalyzer, Framer};
use crate::input::Resampler;

pub struct LogBands {
    resampler: Resampler,
    pre_emphasis: PreEmphasis,
    padder: Padder,
    framer: Framer,
    analyzer: BandAnalyzer,
    floor: f32,
    /// The distance between the rows that [`Self::push`] returns.
    pub row_stride: usize,
}

impl LogBands {
    pub fn new(design: Design, rate: u32) -> Self {
        Self {
            resampler: Resampler::with_long_filter(rate, design.analysis_rate),
            pre_emphasis: PreEmphasis { factor: design.pre_emphasis, previous: 0.0, output: Vec::new() },
            padder: Padder { padding: design.padding, has_started: false, edge_samples: Vec::new() },
            framer: Framer::new(design.bands.window.len(), design.bands.hop),
            row_stride: design.bands.row_length(),
            analyzer: BandAnalyzer::new(design.bands),
            floor: design.floor,
        }
    }

    /// The maximum number of input samples that resampling buffers.
    pub fn resampling_delay_samples(&self) -> usize {
        self.resampler.delay_samples()
    }

    /// Adds samples, and returns the rows of the frames that they complete. If `is_last`, the signal ends, and the
    /// next sample starts a new one.
    pub fn push(&mut self, samples: &[f32], is_last: bool) -> &mut [f32] {
        self.padder.append(self.pre_emphasis.apply(self.resampler.push(samples)), &mut self.framer);
        if is_last {
            self.padder.append(self.pre_emphasis.apply(self.resampler.finish()), &mut self.framer);
            self.padder.finish(&mut self.framer);
        }
        let (frame_count, frames) = self.framer.push(&[]);
        let rows = self.analyzer.compute(frame_count, frames);
        apply_floored_ln(rows, self.floor);
        if is_last {
            self.framer.reset();
            self.pre_emphasis.previous = 0.0;
        }
        rows
    }
}

/// The filter 1 − `factor`·z⁻¹.
struct PreEmphasis {
    factor: f32,
    previous: f32,
    output: Vec<f32>,
}

impl PreEmphasis {
    fn apply<'a>(&'a mut self, samples: &'a [f32]) -> &'a [f32] {
        if self.factor == 0.0 || samples.is_empty() {
            return samples;
        }
        self.output.clear();
        self.output.push(samples[0] - self.factor * self.previous);
        self.output.extend(samples[1..].iter().zip(samples).map(|(sample, previous)| sample - self.factor * previous));
        self.previous = samples[samples.len() - 1];
        &self.output
    }
}

/// Passes a signal to a framer, with padding at both ends.
struct Padder {
    padding: Padding,
    has_started: bool,
    /// Until the leading padding is written, all samples. Afterwards, those that the trailing padding reflects.
    edge_samples: Vec<f32>,
}

impl Padder {
    fn append(&mut self, samples: &[f32], framer: &mut Framer) {
        let tail_length = self.padding.after + 1;
        if self.has_started {
            framer.append(samples);
            self.edge_samples.extend_from_slice(&samples[samples.len().saturating_sub(tail_length)..]);
        } else {
            self.edge_samples.extend_from_slice(samples);
            let reflected_count = if self.padding.is_reflected { self.padding.before } else { 0 };
            if self.edge_samples.len() <= reflected_count {
                return;
            }
            self.start(framer);
        }
        self.edge_samples.drain(..self.edge_samples.len().saturating_sub(tail_length));
    }

    fn start(&mut self, framer: &mut Framer) {
        let mut padding = self.build_padding(self.padding.before);
        padding.reverse();
        framer.append(&padding);
        framer.append(&self.edge_samples);
        self.has_started = true;
    }

    fn finish(&mut self, framer: &mut Framer) {
        if self.edge_samples.is_empty() {
            return;
        }
        if !self.has_started {
            self.start(framer);
        }
        self.edge_samples.reverse();
        framer.append(&self.build_padding(self.padding.after));
        self.edge_samples.clear();
        self.has_started = false;
    }

    /// The padding beyond `edge_samples[0]`, in order of distance. A short signal is reflected repeatedly.
    fn build_padding(&self, length: usize) -> Vec<f32> {
        if !self.padding.is_reflected {
            return vec![0.0; length];
        }
        let period = (2 * (self.edge_samples.len() - 1)).max(1);
        let phases = (1..=length).map(|distance| distance % period);
        phases.map(|phase| self.edge_samples[phase.min(period - phase)]).collect()
    }
}
