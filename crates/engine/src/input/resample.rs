//! Sample-rate conversion with a polyphase windowed-sinc filter.

use crate::dsp::simd::{Block, LANES, sum_each, vectorized};
use crate::time::duration_of;
use fearless_simd::prelude::*;
use std::f64::consts::PI;
use std::time::Duration;

/// The analysis filter's length in samples at the lower rate, before it is rounded up to whole vectors.
const ANALYSIS_SPAN: f64 = 21.0;
/// The cutoff, as a fraction of the lower rate's Nyquist frequency.
const CUTOFF: f64 = 0.97;
/// The defaults of FFmpeg's resampler, through which Whisper reads files: `filter_size` and `kaiser_beta`.
const FFMPEG_FILTER_SIZE: f64 = 32.0;
const FFMPEG_KAISER_BETA: f64 = 9.0;
/// With ratios that need more phases than this, each output uses the preceding phase.
const MAX_PHASES: usize = 512;

/// Converts between two sample rates. Output sample `n` has the time `n / to`: the filter causes no shift. Between
/// equal rates the samples pass unchanged.
#[derive(Clone, Debug)]
pub struct Resampler {
    input_rate: u32,
    /// The rates, in lowest terms.
    from: usize,
    to: usize,
    tap_count: usize,
    filters: Vec<Block>,
    /// One element for each output of a period, and for one more vector, so that a vector can start at any phase.
    phases: Vec<Phase>,
    /// The next output's index in `phases`.
    phase_index: usize,
    /// Starts at the first sample that the next output needs.
    input: Vec<f32>,
    output: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
struct Phase {
    /// The first input sample, relative to the start of the period.
    input_offset: usize,
    /// The first block of the filter.
    filter_offset: usize,
}

/// A windowed-sinc low-pass filter.
struct FilterDesign {
    /// The width of the window, in input samples.
    length: usize,
    /// As a fraction of the input's Nyquist frequency.
    cutoff: f64,
    /// Takes an angle from −π to π.
    window: fn(f64) -> f64,
}

fn compute_gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { compute_gcd(b, a % b) }
}

fn evaluate_blackman(angle: f64) -> f64 {
    0.42 + 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos()
}

/// I₀(β·√(1 − (angle/π)²)), from the power series of the Bessel function.
fn evaluate_kaiser(angle: f64) -> f64 {
    let quarter_square = FFMPEG_KAISER_BETA.powi(2) * (1.0 - (angle / PI).powi(2)) / 4.0;
    let mut term = 1.0;
    let mut sum = 1.0;
    for k in 1..24 {
        term *= quarter_square / f64::from(k * k);
        sum += term;
    }
    sum
}

impl FilterDesign {
    fn tap_count(&self) -> usize {
        self.length.next_multiple_of(LANES)
    }

    /// The taps, with unit gain, centered `fraction` of a sample after the tap `tap_count / 2 − 1`.
    fn compute_taps(&self, fraction: f64) -> Vec<Block> {
        let compute_weight = |tap: usize| {
            let distance = (tap + 1) as f64 - (self.tap_count() / 2) as f64 - fraction;
            if distance.abs() > self.length as f64 / 2.0 {
                return 0.0;
            }
            let x = PI * distance;
            let sinc = if x == 0.0 { self.cutoff } else { (self.cutoff * x).sin() / x };
            sinc * (self.window)(2.0 * x / self.length as f64)
        };
        let weights: Vec<f64> = (0..self.tap_count()).map(compute_weight).collect();
        let gain: f64 = weights.iter().sum();
        weights.as_chunks().0.iter().map(|chunk| Block(chunk.map(|weight| (weight / gain) as f32))).collect()
    }
}

impl Resampler {
    /// The maximum time for which a sample is buffered, between rates of 8 kHz and more.
    pub const DELAY: Duration = Duration::from_millis(3);

    /// Creates a converter between two rates, in Hz. Its filter is short, because the analyses need a low delay more
    /// than a steep cutoff: the stop band starts at 1.25 times the lower Nyquist frequency.
    pub fn new(from: u32, to: u32) -> Self {
        let decimation_ratio = (f64::from(from) / f64::from(to)).max(1.0);
        let length = ((ANALYSIS_SPAN * decimation_ratio) as usize).next_multiple_of(LANES);
        Self::with_filter(
            from,
            to,
            &FilterDesign { length, cutoff: CUTOFF / decimation_ratio, window: evaluate_blackman },
        )
    }

    /// Creates a converter with a longer filter, equal to the default of FFmpeg, through which Whisper reads files.
    pub fn with_long_filter(from: u32, to: u32) -> Self {
        let cutoff = (CUTOFF * f64::from(to) / f64::from(from)).min(1.0);
        let length = ((FFMPEG_FILTER_SIZE / cutoff).ceil() as usize).next_multiple_of(2);
        Self::with_filter(from, to, &FilterDesign { length, cutoff, window: evaluate_kaiser })
    }

    fn with_filter(input_rate: u32, output_rate: u32, design: &FilterDesign) -> Self {
        let divisor = compute_gcd(input_rate, output_rate);
        let from = (input_rate / divisor) as usize;
        let to = (output_rate / divisor) as usize;
        let tap_count = design.tap_count();
        let filter_count = to.min(MAX_PHASES);
        let filters = (0..filter_count).flat_map(|index| design.compute_taps(index as f64 / filter_count as f64));
        let phases = (0..to + LANES).map(|n| Phase {
            input_offset: n * from / to,
            filter_offset: n * from % to * filter_count / to * tap_count / LANES,
        });
        Self {
            input_rate,
            from,
            to,
            tap_count,
            filters: filters.collect(),
            phases: phases.collect(),
            phase_index: 0,
            input: vec![0.0; tap_count / 2 - 1],
            output: Vec::new(),
        }
    }

    /// The maximum number of input samples that are buffered.
    pub(crate) fn delay_samples(&self) -> usize {
        if self.from == self.to { 0 } else { self.tap_count / 2 + 1 }
    }

    /// The maximum time for which a sample is buffered. With [`Self::new`], it exceeds [`Self::DELAY`] only
    /// below 8 kHz.
    pub fn delay(&self) -> Duration {
        duration_of(self.delay_samples() as u64, self.input_rate).max(Self::DELAY)
    }

    /// Adds samples, and returns the output that they complete.
    pub fn push<'a>(&'a mut self, samples: &'a [f32]) -> &'a [f32] {
        if self.from == self.to {
            return samples;
        }
        self.input.extend_from_slice(samples);
        let input_length = self.input.len();
        let first_offset = self.phases[self.phase_index].input_offset;
        let end_offset = first_offset + (input_length + 1).saturating_sub(self.tap_count);
        let output_count = (end_offset * self.to).div_ceil(self.from).saturating_sub(self.phase_index);
        self.output.resize(output_count.next_multiple_of(LANES), 0.0);
        // The unused lanes of the last vector read this padding.
        self.input.resize(input_length + (LANES * self.from).div_ceil(self.to), 0.0);
        // Constants unroll the loops, and keep a single filter in registers. These cover the common rates.
        vectorized!(simd => match (self.from, self.to, self.tap_count / LANES) {
            (2, 1, 3) => self.convolve(simd, 3, Some(2)),
            (3, 1, 4) => self.convolve(simd, 4, Some(3)),
            (6, 1, 8) => self.convolve(simd, 8, Some(6)),
            (.., 2) => self.convolve(simd, 2, None),
            (.., 4) => self.convolve(simd, 4, None),
            (.., block_count) => self.convolve(simd, block_count, None),
        });
        self.input.truncate(input_length);
        self.input.drain(..(self.phase_index + output_count) * self.from / self.to - first_offset);
        self.phase_index = (self.phase_index + output_count) % self.to;
        &self.output[..output_count]
    }

    /// Returns the output up to the end of the input. The next push starts a new stream.
    pub fn finish(&mut self) -> &[f32] {
        if self.from == self.to {
            return &[];
        }
        let padding = vec![self.input.last().copied().unwrap_or(0.0); self.tap_count / 2];
        let output_count = self.push(&padding).len();
        self.input = vec![0.0; self.tap_count / 2 - 1];
        self.phase_index = 0;
        &self.output[..output_count]
    }

    /// Fills `self.output`. `integer_ratio` is `from / to`, if that is an integer.
    #[inline(always)]
    fn convolve<S: Simd>(&mut self, simd: S, block_count: usize, integer_ratio: Option<usize>) {
        // With the processor's own vector width, one sum for each lane fits the registers.
        let lanes = S::f32s::LEN;
        let mut phase_index = self.phase_index;
        let mut input = &self.input[..];
        let phase_step = lanes % self.to;
        let filters = &self.filters[..];
        for output in self.output.chunks_exact_mut(lanes) {
            let phases = &self.phases[phase_index..][..=lanes];
            let get_phase = |lane: usize| match integer_ratio {
                Some(ratio) => Phase { input_offset: lane * ratio, filter_offset: 0 },
                None => Phase { input_offset: phases[lane].input_offset - phases[0].input_offset, ..phases[lane] },
            };
            let window = &input[..get_phase(lanes - 1).input_offset + block_count * LANES];
            let mut sums = [S::f32s::splat(simd, 0.0); LANES];
            for (lane, sum) in sums[..lanes].iter_mut().enumerate() {
                let Phase { input_offset, filter_offset } = get_phase(lane);
                let samples = window[input_offset..][..block_count * LANES].as_chunks::<LANES>().0;
                for (samples, weights) in samples.iter().zip(&filters[filter_offset..][..block_count]) {
                    for part in 0..LANES / lanes {
                        let samples = S::f32s::from_slice(simd, &samples[part * lanes..][..lanes]);
                        *sum = samples.mul_add(S::f32s::from_slice(simd, &weights.0[part * lanes..][..lanes]), *sum);
                    }
                }
            }
            sum_each(sums).store_slice(output);
            input = &input[get_phase(lanes).input_offset..];
            phase_index += phase_step;
            if phase_index >= self.to {
                phase_index -= self.to;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{generate_tone, split_randomly};

    fn resample(pieces: &[&[f32]], from: u32, to: u32) -> Vec<f32> {
        let mut resampler = Resampler::new(from, to);
        let mut output = Vec::new();
        for piece in pieces {
            output.extend(resampler.push(piece));
        }
        output.extend(resampler.finish());
        output
    }

    fn measure_gain_db(hz: f32, from: u32, to: u32) -> f32 {
        let output = resample(&[&generate_tone(hz, from, from as usize / 10, 1.0)], from, to);
        let steady_part = &output[50..output.len() - 50];
        let power = steady_part.iter().map(|sample| sample * sample).sum::<f32>() / steady_part.len() as f32;
        10.0 * (2.0 * power).log10()
    }

    #[test]
    fn tone_keeps_its_level_and_phase_at_any_rate_and_push_size() {
        let rates = [6000, 8000, 11025, 32000, 44100, 44101, 48000, 192_000, 384_000, 768_000];
        for (from, to) in rates.into_iter().flat_map(|from| [(from, 8000), (from, 16000)]) {
            let input = generate_tone(1234.0, from, from as usize, 0.5);
            let output = resample(&[&input], from, to);
            assert_eq!(output, resample(&split_randomly(2, &input), from, to));
            assert_eq!(output.len(), to as usize);
            let expected = generate_tone(1234.0, to, to as usize - 50, 0.5);
            assert!(output.iter().zip(expected).skip(50).all(|(a, b)| (a - b).abs() < 2e-3), "{from} to {to}");
        }
    }

    #[test]
    fn response_is_within_its_limits_at_every_frequency() {
        for (from, to) in [(48_000, 16_000), (44_100, 16_000), (22_050, 16_000), (96_000, 16_000), (16_000, 8000)] {
            for hz in (110..from / 2).step_by(100) {
                let gain = measure_gain_db(hz as f32, from, to);
                let limits = match 2.0 * hz as f32 / to as f32 {
                    ..0.75 => -0.2..0.2,
                    ..1.05 => f32::NEG_INFINITY..0.2,
                    ..1.15 => f32::NEG_INFINITY..-15.0,
                    ..1.25 => f32::NEG_INFINITY..-36.0,
                    _ => f32::NEG_INFINITY..-70.0,
                };
                assert!(limits.contains(&gain), "{from} to {to} Hz: the gain at {hz} Hz is {gain} dB");
            }
        }
    }
}
