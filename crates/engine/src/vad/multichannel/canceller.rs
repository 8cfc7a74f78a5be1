//! Subtracts the linear part of the crosstalk, so that a channel's own noises are not scored together with another
//! party's voice.
//!
//! Each path is a partitioned-block frequency-domain Kalman filter with diagonal covariances, in overlap-save form. Its
//! step size falls where the target has its own sound, so it needs no separate double-talk detector.

use crate::time::samples_in;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex32;
use std::sync::Arc;
use std::time::Duration;

/// A filter is this many blocks long.
const PARTITION_COUNT: usize = 4;
/// A filter starts this long before the estimated delay, and is replaced when the estimate moves by more.
const DELAY_TOLERANCE: Duration = Duration::from_millis(12);
/// The ratio of the initial variances of consecutive partitions, which follows the decay of reverberation.
const PARTITION_VARIANCE_RATIO: f32 = 0.15;
/// The relative variance of a path's change in one block.
const PROCESS_NOISE: f32 = 0.0005;
/// The weight of the newest block in the estimate of the residual's power.
const RESIDUAL_SMOOTHING_WEIGHT: f32 = 0.5;
/// Prevents divisions by zero and denormal numbers.
const POWER_FLOOR: f32 = 1e-14;

/// A path that the gate has found.
#[derive(Clone, Copy)]
pub struct PathEstimate {
    pub source: usize,
    pub delay_samples: usize,
    /// The maximum ratio of the target's energy to the source's at which the source can be the origin of the sound.
    pub max_energy_ratio: f32,
}

pub struct CrosstalkCanceller {
    transform: Transform,
    delay_tolerance: usize,
    /// Each channel's latest input samples. The last block is the current one.
    histories: Vec<Vec<f32>>,
    targets: Vec<Target>,
    spectrum: Vec<Complex32>,
    residual: Vec<f32>,
}

struct Target {
    filters: Vec<PathFilter>,
    residual_powers: Vec<f32>,
}

struct PathFilter {
    estimate: PathEstimate,
    /// The delay of the first tap.
    offset: usize,
    /// The source's energy in the current block, delayed by `offset`.
    source_energy: f32,
    has_adapted: bool,
    partitions: [Partition; PARTITION_COUNT],
    /// The spectra of the source's blocks, from the newest.
    source_spectra: [Vec<Complex32>; PARTITION_COUNT],
}

struct Partition {
    weights: Vec<Complex32>,
    variances: Vec<f32>,
}

/// Real FFTs of two blocks.
struct Transform {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    samples: Vec<f32>,
    scratch: Vec<Complex32>,
}

fn compute_energy(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample * sample).sum()
}

impl Transform {
    fn new(block_samples: usize) -> Self {
        let mut planner = RealFftPlanner::new();
        let forward = planner.plan_fft_forward(2 * block_samples);
        let inverse = planner.plan_fft_inverse(2 * block_samples);
        let scratch = vec![Complex32::ZERO; forward.get_scratch_len().max(inverse.get_scratch_len())];
        Self { samples: forward.make_input_vec(), forward, inverse, scratch }
    }

    /// Transforms `self.samples`, which it overwrites.
    fn compute_spectrum(&mut self, spectrum: &mut [Complex32]) {
        let result = self.forward.process_with_scratch(&mut self.samples, spectrum, &mut self.scratch);
        result.expect("the buffers have the sizes that the plan requires");
    }

    /// Writes the inverse transform of `spectrum`, which it overwrites, to `self.samples`.
    fn compute_samples(&mut self, spectrum: &mut [Complex32]) {
        spectrum[0].im = 0.0;
        spectrum[self.samples.len() / 2].im = 0.0;
        let result = self.inverse.process_with_scratch(spectrum, &mut self.samples, &mut self.scratch);
        result.expect("the buffers have the sizes that the plan requires");
        let scale = 1.0 / self.samples.len() as f32;
        for sample in &mut self.samples {
            *sample *= scale;
        }
    }
}

impl CrosstalkCanceller {
    pub fn new(rate: u32, channel_count: usize, block_samples: usize, max_delay_samples: usize) -> Self {
        let create_target = |_| Target { filters: Vec::new(), residual_powers: vec![0.0; block_samples + 1] };
        Self {
            transform: Transform::new(block_samples),
            delay_tolerance: samples_in(DELAY_TOLERANCE, rate) as usize,
            histories: vec![vec![0.0; max_delay_samples + 2 * block_samples]; channel_count],
            targets: (0..channel_count).map(create_target).collect(),
            spectrum: vec![Complex32::ZERO; block_samples + 1],
            residual: vec![0.0; block_samples],
        }
    }

    /// Adds the next block of `channel`. A short block is padded with zeros.
    pub fn push_block(&mut self, channel: usize, block: &[f32]) {
        let history = &mut self.histories[channel];
        let length = history.len();
        history.drain(..self.residual.len());
        history.extend_from_slice(block);
        history.resize(length, 0.0);
    }

    /// Creates the filter of a path into `channel`, unless there is one with about the same delay.
    pub fn update_path(&mut self, channel: usize, estimate: PathEstimate) {
        let filters = &mut self.targets[channel].filters;
        filters.retain(|PathFilter { estimate: old, .. }| {
            old.source != estimate.source || old.delay_samples.abs_diff(estimate.delay_samples) <= self.delay_tolerance
        });
        if filters.iter().all(|filter| filter.estimate.source != estimate.source) {
            let offset = estimate.delay_samples.saturating_sub(self.delay_tolerance);
            filters.push(PathFilter::new(estimate, offset, self.spectrum.len()));
        }
    }

    /// Returns the current block of `channel` without the predicted crosstalk. Without a path, it is unchanged.
    pub fn cancel_crosstalk(&mut self, channel: usize) -> &[f32] {
        let Self { transform, histories, targets, spectrum, residual, .. } = self;
        let block_samples = residual.len();
        let block = &histories[channel][histories[channel].len() - block_samples..];
        let target = &mut targets[channel];
        if target.filters.is_empty() {
            return block;
        }
        spectrum.fill(Complex32::ZERO);
        for filter in &mut target.filters {
            filter.push_source(&histories[filter.estimate.source], transform);
            filter.add_prediction(spectrum);
        }
        transform.compute_samples(spectrum);
        for ((residual, sample), prediction) in residual.iter_mut().zip(block).zip(&transform.samples[block_samples..])
        {
            *residual = sample - prediction;
        }

        transform.samples[..block_samples].fill(0.0);
        transform.samples[block_samples..].copy_from_slice(residual);
        transform.compute_spectrum(spectrum);
        for (power, bin) in target.residual_powers.iter_mut().zip(&*spectrum) {
            *power += RESIDUAL_SMOOTHING_WEIGHT * (bin.norm_sqr() + POWER_FLOOR - *power);
        }
        // The weaker sources may only carry crosstalk from the strongest, so only that one's filter adapts.
        let block_energy = compute_energy(block);
        let strongest = target.filters.iter_mut().max_by(|a, b| a.source_energy.total_cmp(&b.source_energy));
        if let Some(filter) = strongest
            && (POWER_FLOOR..filter.source_energy * filter.estimate.max_energy_ratio).contains(&block_energy)
        {
            filter.adapt(block_energy, spectrum, &target.residual_powers, transform);
        }
        // A filter that has not converged must not add crosstalk.
        if compute_energy(residual) < 2.0 * block_energy { residual } else { block }
    }
}

impl PathFilter {
    fn new(estimate: PathEstimate, offset: usize, bin_count: usize) -> Self {
        let create_spectrum = |_| vec![Complex32::ZERO; bin_count];
        let create_partition = |index| Partition { weights: create_spectrum(index), variances: vec![0.0; bin_count] };
        Self {
            estimate,
            offset,
            source_energy: 0.0,
            has_adapted: false,
            partitions: std::array::from_fn(create_partition),
            source_spectra: std::array::from_fn(create_spectrum),
        }
    }

    fn push_source(&mut self, history: &[f32], transform: &mut Transform) {
        let end = history.len() - self.offset;
        let samples = &history[end - transform.samples.len()..end];
        self.source_energy = compute_energy(&samples[samples.len() / 2..]);
        transform.samples.copy_from_slice(samples);
        self.source_spectra.rotate_right(1);
        transform.compute_spectrum(&mut self.source_spectra[0]);
    }

    fn add_prediction(&self, prediction: &mut [Complex32]) {
        for (partition, source) in self.partitions.iter().zip(&self.source_spectra) {
            for ((sum, weight), bin) in prediction.iter_mut().zip(&partition.weights).zip(source) {
                *sum += weight * bin;
            }
        }
    }

    /// The Kalman update from the spectrum of the residual.
    fn adapt(&mut self, block_energy: f32, residual: &[Complex32], residual_powers: &[f32], transform: &mut Transform) {
        if !self.has_adapted {
            self.has_adapted = true;
            // The ratio of the energies is an upper bound of the path's power gain.
            let mut variance = block_energy / self.source_energy;
            for partition in &mut self.partitions {
                partition.variances.fill(variance);
                variance *= PARTITION_VARIANCE_RATIO;
            }
        }
        for (bin, residual) in residual.iter().enumerate() {
            // The factors 2 and 0.5 are the ratio of the FFT size to the block length.
            let mut innovation_power = 2.0 * residual_powers[bin];
            for (partition, source) in self.partitions.iter().zip(&self.source_spectra) {
                innovation_power += partition.variances[bin] * source[bin].norm_sqr();
            }
            for (Partition { weights, variances }, source) in self.partitions.iter_mut().zip(&self.source_spectra) {
                let step_size = variances[bin] / innovation_power;
                weights[bin] += source[bin].conj() * *residual * step_size;
                variances[bin] *= 1.0 - 0.5 * step_size * source[bin].norm_sqr();
                variances[bin] += PROCESS_NOISE * weights[bin].norm_sqr() + POWER_FLOOR;
            }
        }
        // Each partition's impulse response must be one block long, or the convolution would be circular.
        for partition in &mut self.partitions {
            transform.compute_samples(&mut partition.weights);
            let block_samples = transform.samples.len() / 2;
            transform.samples[block_samples..].fill(0.0);
            transform.compute_spectrum(&mut partition.weights);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::generate_noise;

    #[test]
    fn filtered_crosstalk_is_removed_during_double_talk() {
        let source = generate_noise(1, 512 * 150, 0.5);
        let own_sound = generate_noise(2, source.len(), 0.02);
        let mut target = own_sound.clone();
        for (delay, gain) in [(700, 0.1), (703, -0.05), (1300, 0.02)] {
            for (sum, sample) in target[delay..].iter_mut().zip(&source) {
                *sum += gain * sample;
            }
        }
        let mut canceller = CrosstalkCanceller::new(16_000, 2, 512, 2000);
        canceller.update_path(1, PathEstimate { source: 0, delay_samples: 640, max_energy_ratio: 1.0 });
        let mut output = Vec::new();
        for (source_block, target_block) in source.chunks(512).zip(target.chunks(512)) {
            canceller.push_block(0, source_block);
            canceller.push_block(1, target_block);
            assert_eq!(canceller.cancel_crosstalk(0), source_block);
            output.extend_from_slice(canceller.cancel_crosstalk(1));
        }
        let measure_error = |signal: &[f32]| -> f32 {
            signal.iter().zip(&own_sound).skip(512 * 100).map(|(a, b)| (a - b).powi(2)).sum()
        };
        let attenuation_db = 10.0 * (measure_error(&target) / measure_error(&output)).log10();
        assert!(attenuation_db > 20.0, "{attenuation_db} dB");
    }
}
