//! Builds test signals for speech detectors (Winebarger, chapter 2, section 3.1): sentences between pauses of random
//! duration, in noise.

use fastrand::Rng;
use std::ops::Range;

/// Audio with its speech segments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signal {
    /// Mono samples, with full scale at ±1.
    pub samples: Vec<f32>,
    /// Sample ranges, in order and disjoint.
    pub speech: Vec<Range<usize>>,
}

fn compute_energy(samples: &[f32]) -> f64 {
    samples.iter().map(|&sample| f64::from(sample).powi(2)).sum()
}

impl Signal {
    fn count_speech_samples(&self) -> usize {
        self.speech.iter().map(Range::len).sum()
    }

    /// The range from the start of the first segment to the end of the last.
    fn speech_extent(&self) -> Range<usize> {
        self.speech.first().map_or(0, |first| first.start)..self.speech.last().map_or(0, |last| last.end)
    }

    /// Appends `sentence` with `margin_fraction` of its leading and trailing non-speech.
    fn append_sentence(&mut self, sentence: &Self, margin_fraction: f64) {
        let extent = sentence.speech_extent();
        let scale_margin = |length: usize| (length as f64 * margin_fraction) as usize;
        let start = extent.start - scale_margin(extent.start);
        let end = extent.end + scale_margin(sentence.samples.len() - extent.end);
        let offset = self.samples.len();
        self.speech.extend(sentence.speech.iter().map(|span| offset + span.start - start..offset + span.end - start));
        self.samples.extend(&sentence.samples[start..end]);
    }

    /// Joins sentences so that `non_speech_fraction`, which is below 1, of the result is not speech.
    ///
    /// Silence is added before, between and after the sentences, with exponentially distributed durations. If their own
    /// leading and trailing non-speech already exceeds the fraction, it is shortened.
    pub fn join(sentences: &[Self], non_speech_fraction: f64, rng: &mut Rng) -> Self {
        let sum_lengths = |get_length: fn(&Self) -> usize| sentences.iter().map(get_length).sum::<usize>() as f64;
        let target_length = sum_lengths(Self::count_speech_samples) / (1.0 - non_speech_fraction);
        let extent_length = sum_lengths(|sentence| sentence.speech_extent().len());
        let margin_length = sum_lengths(|sentence| sentence.samples.len()) - extent_length;
        let pause_length = (target_length - extent_length).max(0.0);
        let margin_fraction = (pause_length / margin_length.max(1.0)).min(1.0);
        let silence_length = (pause_length - margin_length).max(0.0);

        let weights: Vec<f64> = (0..=sentences.len()).map(|_| -(1.0 - rng.f64()).ln() + f64::EPSILON).collect();
        let total_weight: f64 = weights.iter().sum();
        let mut joined = Self::default();
        for (index, weight) in weights.iter().enumerate() {
            joined.samples.extend(std::iter::repeat_n(0.0, (silence_length * weight / total_weight) as usize));
            if let Some(sentence) = sentences.get(index) {
                joined.append_sentence(sentence, margin_fraction);
            }
        }
        joined
    }

    /// Returns the samples plus `noise`, which has the same length, at an SNR that is measured on the speech alone. The
    /// sum is attenuated if it would clip. Without speech the SNR is undefined, and no noise is added.
    pub fn add_noise(&self, noise: &[f32], snr_db: f64) -> Vec<f32> {
        let speech_energy: f64 = self.speech.iter().map(|span| compute_energy(&self.samples[span.clone()])).sum();
        let speech_power = speech_energy / self.count_speech_samples() as f64;
        let noise_power = compute_energy(noise) / noise.len() as f64;
        let gain = (speech_power / noise_power).sqrt() * 10f64.powf(-snr_db / 20.0);
        let gain = if gain.is_finite() { gain as f32 } else { 0.0 };
        let sum: Vec<_> = self.samples.iter().zip(noise).map(|(sample, noise)| sample + gain * noise).collect();
        let peak = sum.iter().fold(1.0, |peak: f32, sample| peak.max(sample.abs()));
        sum.into_iter().map(|sample| sample / peak).collect()
    }
}

/// Generates Gaussian white noise by the Box–Muller transform.
pub fn generate_white_noise(length: usize, rng: &mut Rng) -> Vec<f32> {
    let generate_sample = |_| {
        let radius = (-2.0 * (1.0 - rng.f32()).ln()).sqrt();
        radius * (std::f32::consts::TAU * rng.f32()).cos()
    };
    (0..length).map(generate_sample).collect()
}

/// Returns `length` samples of a repeated recording, from a random position.
pub fn loop_noise(noise: &[f32], length: usize, rng: &mut Rng) -> Vec<f32> {
    noise.iter().cycle().skip(rng.usize(..noise.len().max(1))).take(length).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_in_spans(spans: &[Range<usize>], index: usize) -> bool {
        spans.iter().any(|span| span.contains(&index))
    }

    /// Joins four sentences that are 70 % speech of amplitude 0.1.
    fn join_sentences(non_speech_fraction: f64) -> Signal {
        let speech = vec![1500..5000, 5500..9000];
        let samples = (0..10_000).map(|index| if is_in_spans(&speech, index) { 0.1 } else { 0.0 }).collect();
        Signal::join(&vec![Signal { samples, speech }; 4], non_speech_fraction, &mut Rng::with_seed(1))
    }

    #[test]
    fn joined_signal_has_the_non_speech_fraction_and_matching_labels() {
        for expected in [0.2, 0.6] {
            let joined = join_sentences(expected);
            let actual = 1.0 - joined.count_speech_samples() as f64 / joined.samples.len() as f64;
            assert!((actual - expected).abs() < 1e-3);
            for (index, &sample) in joined.samples.iter().enumerate() {
                assert_eq!(sample > 0.0, is_in_spans(&joined.speech, index));
            }
        }
    }

    #[test]
    fn snr_is_measured_on_the_speech_alone() {
        let joined = join_sentences(0.6);
        let noisy = joined.add_noise(&generate_white_noise(joined.samples.len(), &mut Rng::with_seed(2)), 20.0);
        let noise: Vec<_> = noisy.iter().zip(&joined.samples).map(|(sum, sample)| sum - sample).collect();
        assert!(((compute_energy(&noise) / noise.len() as f64).sqrt() - 0.01).abs() < 1e-4);
    }
}
