//! Mixes channels to one, without loss from a silent or inverted channel.

use super::samples::SampleFormat;
use crate::dsp::simd::{LANES, load, transpose, vectorized};
use crate::error::SettingsError;
use crate::time::duration_of;
use fearless_simd::{f32x4, f32x16, i32x16, prelude::*, u8x64};
use std::time::Duration;

/// The polarity is estimated on each block before the block is mixed.
const BLOCKS_PER_SECOND: u32 = 200;
/// The decay of the statistics per block. They span about half a second.
const FORGETTING_FACTOR: f32 = 0.99;
/// A channel is inverted when its correlation with the mix falls below this.
const INVERSION_CORRELATION_THRESHOLD: f32 = -0.5;

/// Computes the mean of the channels that have had a nonzero sample, each inverted if it is anticorrelated with the
/// preceding ones. Alternatively, extracts one channel.
#[derive(Debug)]
pub struct Downmix {
    format: SampleFormat,
    rate: u32,
    selected_channel: Option<usize>,
    channels: Vec<ChannelState>,
    block_frames: usize,
    interleaved: Vec<f32>,
    /// One block of each channel in turn.
    planes: Vec<f32>,
}

#[derive(Clone, Debug, Default)]
struct ChannelState {
    is_active: bool,
    is_inverted: bool,
    energy: f32,
    /// Of the mix of the channels before this one.
    mix_energy: f32,
    product: f32,
}

impl ChannelState {
    /// Takes a block's sums of products, and returns the factor to mix the block with.
    fn update_polarity(&mut self, energy: f32, mix_energy: f32, product: f32) -> f32 {
        // Silence carries no information, and would decay the sums into denormal numbers.
        if energy > 0.0 && mix_energy > 0.0 {
            self.energy = FORGETTING_FACTOR * self.energy + energy;
            self.mix_energy = FORGETTING_FACTOR * self.mix_energy + mix_energy;
            self.product = FORGETTING_FACTOR * self.product + product;
            let correlation = self.product / (self.energy.sqrt() * self.mix_energy.sqrt());
            self.is_inverted = correlation < if self.is_inverted { 0.0 } else { INVERSION_CORRELATION_THRESHOLD };
        }
        self.is_active |= energy > 0.0;
        if self.is_inverted { -1.0 } else { 1.0 }
    }
}

/// Copies one channel's samples out of interleaved frames.
#[inline(always)]
fn deinterleave_channel(frames: &[f32], channel_count: usize, channel: usize, samples: &mut [f32]) {
    for (sample, frame) in samples.iter_mut().zip(frames.chunks_exact(channel_count)) {
        *sample = frame[channel];
    }
}

/// Copies interleaved frames, a multiple of four, to one plane for each channel.
#[inline(always)]
fn deinterleave_all<S: Simd>(simd: S, frames: &[f32], channel_count: usize, planes: &mut [f32]) {
    let frame_count = frames.len() / channel_count;
    if channel_count < 4 {
        for (channel, plane) in planes.chunks_exact_mut(frame_count).enumerate() {
            deinterleave_channel(frames, channel_count, channel, plane);
        }
        return;
    }
    // Transposes four channels of four frames at a time. The last four channels may overlap the previous ones.
    for group in 0..channel_count.div_ceil(4) {
        let first_channel = (4 * group).min(channel_count - 4);
        let (a, rest) = planes[first_channel * frame_count..].split_at_mut(frame_count);
        let (b, rest) = rest.split_at_mut(frame_count);
        let (c, d) = rest.split_at_mut(frame_count);
        let outputs =
            a.as_chunks_mut().0.iter_mut().zip(b.as_chunks_mut().0).zip(c.as_chunks_mut().0).zip(d.as_chunks_mut().0);
        for ((((a, b), c), d), frames) in outputs.zip(frames.chunks_exact(4 * channel_count)) {
            let mut square = [f32x4::splat(simd, 0.0); LANES];
            for (index, row) in square[..4].iter_mut().enumerate() {
                *row = f32x4::from_slice(simd, &frames[index * channel_count + first_channel..][..4]);
            }
            transpose(&mut square);
            square[0].store_array(a);
            square[1].store_array(b);
            square[2].store_array(c);
            square[3].store_array(d);
        }
    }
}

/// [`LANES`] interleaved stereo frames.
trait StereoFrames {
    /// The left and the right samples, with full scale at ±1.
    fn load<S: Simd>(&self, simd: S) -> (f32x16<S>, f32x16<S>);
}

type F32StereoFrames = [f32; 2 * LANES];
type S16StereoFrames = [u8; 4 * LANES];

impl StereoFrames for F32StereoFrames {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> (f32x16<S>, f32x16<S>) {
        load(simd, self, 0).deinterleave(load(simd, self, LANES))
    }
}

impl StereoFrames for S16StereoFrames {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> (f32x16<S>, f32x16<S>) {
        // A frame is one 32-bit lane, so shifts separate the channels without a shuffle.
        let frames: i32x16<S> = u8x64::load_array_ref(simd, self).bitcast();
        let low = ((frames << 16) >> 16).to_float::<f32x16<S>>() * (1.0 / 32768.0);
        let high = (frames >> 16).to_float::<f32x16<S>>() * (1.0 / 32768.0);
        if cfg!(target_endian = "little") { (low, high) } else { (high, low) }
    }
}

/// Fills `mono` with the mix of two `channels`. A block is converted, measured and mixed in one pass, which assumes
/// two active channels of equal polarity. It is mixed again if the measurement contradicts that.
#[inline(always)]
fn mix_stereo<S: Simd>(
    simd: S,
    channels: &mut [ChannelState],
    block_frames: usize,
    frames: &[impl StereoFrames],
    mono: &mut [f32],
) {
    let block_length = block_frames / LANES;
    for (mix, block) in mono.as_chunks_mut().0.chunks_mut(block_length).zip(frames.chunks(block_length)) {
        let [mut left_energy, mut right_energy, mut product] = [f32x16::splat(simd, 0.0); 3];
        for (mix, frames) in mix.iter_mut().zip(block) {
            let (left, right) = frames.load(simd);
            left_energy = left.mul_add(left, left_energy);
            right_energy = right.mul_add(right, right_energy);
            product = right.mul_add(left, product);
            ((left + right) * 0.5).store_array(mix);
        }
        let left_energy = left_energy.reduce_sum();
        channels[0].is_active |= left_energy > 0.0;
        let sign = channels[1].update_polarity(right_energy.reduce_sum(), left_energy, product.reduce_sum());
        let gain = if channels[0].is_active && channels[1].is_active { 0.5 } else { 1.0 };
        if sign * gain != 0.5 {
            for (mix, frames) in mix.iter_mut().zip(block) {
                let (left, right) = frames.load(simd);
                (right.mul_add(sign, left) * gain).store_array(mix);
            }
        }
    }
}

impl Downmix {
    /// The maximum time for which a sample is buffered, at rates of 8 kHz and more.
    pub const DELAY: Duration = Duration::from_millis(7);

    /// Creates a mixer of all `channels`, or of `selected_channel` alone.
    pub fn new(
        format: SampleFormat,
        rate: u32,
        channels: usize,
        selected_channel: Option<usize>,
    ) -> Result<Self, SettingsError> {
        if let Some(channel) = selected_channel.filter(|&channel| channel >= channels) {
            let last = channels.saturating_sub(1);
            return Err(SettingsError::new("channel", channel, format!("at most {last}, the stream's last channel")));
        }
        Ok(Self {
            format,
            rate,
            selected_channel,
            channels: vec![ChannelState::default(); channels],
            block_frames: (rate.div_ceil(BLOCKS_PER_SECOND) as usize).next_multiple_of(LANES),
            interleaved: Vec::new(),
            planes: Vec::new(),
        })
    }

    /// The maximum time for which a sample is buffered. It exceeds [`Self::DELAY`] only below 8 kHz.
    pub fn delay(&self) -> Duration {
        duration_of(self.block_frames as u64, self.rate).max(Self::DELAY)
    }

    /// Sets the format of the following pushes. The statistics and the buffered samples are kept.
    pub fn set_format(&mut self, format: SampleFormat) {
        self.format = format;
    }

    /// Adds interleaved samples, and appends the mix of the complete blocks to `mono`.
    pub fn push(&mut self, bytes: &[u8], mono: &mut Vec<f32>) {
        if self.channels.len() == 1 {
            return self.format.decode(bytes, mono);
        }
        let mut bytes = bytes;
        if self.format == SampleFormat::S16 && self.is_stereo_mix() {
            // Complete blocks are mixed directly from the bytes, once the buffered block is complete.
            let block_samples = 2 * self.block_frames;
            let missing_count = self.interleaved.len().next_multiple_of(block_samples) - self.interleaved.len();
            let (head, rest) = bytes.split_at(bytes.len().min(2 * missing_count));
            let (blocks, tail) = rest.split_at(rest.len() - rest.len() % (2 * block_samples));
            self.buffer_and_mix(head, mono);
            let start = mono.len();
            mono.resize(start + blocks.len() / 4, 0.0);
            let frames: &[S16StereoFrames] = blocks.as_chunks().0;
            vectorized!(simd => mix_stereo(simd, &mut self.channels, self.block_frames, frames, &mut mono[start..]));
            bytes = tail;
        }
        self.buffer_and_mix(bytes, mono);
    }

    fn is_stereo_mix(&self) -> bool {
        self.channels.len() == 2 && self.selected_channel.is_none()
    }

    fn buffer_and_mix(&mut self, bytes: &[u8], mono: &mut Vec<f32>) {
        if bytes.is_empty() {
            return;
        }
        self.format.decode(bytes, &mut self.interleaved);
        let frames = self.interleaved.len() / self.channels.len();
        self.mix(frames - frames % self.block_frames, mono);
    }

    /// Appends the mix of the buffered samples to `mono`.
    pub fn drain(&mut self, mono: &mut Vec<f32>) {
        self.mix(self.interleaved.len() / self.channels.len(), mono);
    }

    fn mix(&mut self, frames: usize, mono: &mut Vec<f32>) {
        // Only a drain leaves a vector partly filled. Its padding is silence, which does not affect the statistics.
        let start = mono.len();
        let padded_count = frames.next_multiple_of(LANES);
        let channel_count = self.channels.len();
        self.interleaved.resize(self.interleaved.len().max(padded_count * channel_count), 0.0);
        mono.resize(start + padded_count, 0.0);
        // With a constant channel count, deinterleaving compiles to shuffles.
        vectorized!(simd => match channel_count {
            2 if self.is_stereo_mix() => {
                let frames: &[F32StereoFrames] = self.interleaved.as_chunks().0;
                mix_stereo(simd, &mut self.channels, self.block_frames, frames, &mut mono[start..]);
            }
            2 => self.mix_blocks(simd, 2, &mut mono[start..]),
            6 => self.mix_blocks(simd, 6, &mut mono[start..]),
            _ => self.mix_blocks(simd, channel_count, &mut mono[start..]),
        });
        mono.truncate(start + frames);
        self.interleaved.drain(..padded_count * channel_count);
    }

    #[inline(always)]
    fn mix_blocks<S: Simd>(&mut self, simd: S, channel_count: usize, mono: &mut [f32]) {
        let blocks = self.interleaved.chunks(self.block_frames * channel_count);
        for (mix, block) in mono.chunks_mut(self.block_frames).zip(blocks) {
            if let Some(channel) = self.selected_channel {
                deinterleave_channel(block, channel_count, channel, mix);
                continue;
            }
            let frame_count = mix.len();
            self.planes.resize(frame_count * channel_count, 0.0);
            deinterleave_all(simd, &block[..self.planes.len()], channel_count, &mut self.planes);
            mix.copy_from_slice(&self.planes[..frame_count]);
            let mix = mix.as_chunks_mut().0;
            let mut active_count = 0;
            for index in 1..channel_count {
                let plane = self.planes[index * frame_count..][..frame_count].as_chunks().0;
                let [mut energy, mut mix_energy, mut product] = [f32x16::splat(simd, 0.0); 3];
                for (sum, samples) in mix.iter().zip(plane) {
                    let sum = f32x16::load_array_ref(simd, sum);
                    let samples = f32x16::load_array_ref(simd, samples);
                    energy = samples.mul_add(samples, energy);
                    mix_energy = sum.mul_add(sum, mix_energy);
                    product = samples.mul_add(sum, product);
                }
                let mix_energy = mix_energy.reduce_sum();
                self.channels[0].is_active |= index == 1 && mix_energy > 0.0;
                let sign = self.channels[index].update_polarity(energy.reduce_sum(), mix_energy, product.reduce_sum());
                active_count += u32::from(self.channels[index].is_active);
                // Adding the last channel also divides the sum by the number of active channels.
                let divisor =
                    if index + 1 < channel_count { 1 } else { active_count + u32::from(self.channels[0].is_active) };
                let gain = 1.0 / divisor.max(1) as f32;
                for (sum, samples) in mix.iter_mut().zip(plane) {
                    let added = f32x16::load_array_ref(simd, samples).mul_add(sign, f32x16::load_array_ref(simd, sum));
                    (added * gain).store_array(sum);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{generate_noise, split_randomly};

    fn mix_scaled_copies(signal: &[f32], gains: &[f32], selected_channel: Option<usize>) -> Vec<f32> {
        let frames = signal.iter().flat_map(|x| gains.iter().map(move |gain| gain * x));
        let bytes: Vec<u8> = frames.flat_map(f32::to_ne_bytes).collect();
        let mut downmix = Downmix::new(SampleFormat::F32, 16000, gains.len(), selected_channel).unwrap();
        let mut mono = Vec::new();
        for piece in split_randomly(1, bytes.as_chunks::<4>().0) {
            downmix.push(piece.as_flattened(), &mut mono);
        }
        downmix.drain(&mut mono);
        mono
    }

    #[test]
    fn silent_and_inverted_channels_give_the_mono_signal() {
        let signal = generate_noise(1, 3001, 0.5);
        for gains in [&[1.0, 1.0][..], &[1.0, -1.0], &[0.0, 1.0], &[1.0, 0.0], &[0.0, 1.0, 0.0, -1.0, 0.0, 0.0]] {
            assert_eq!(mix_scaled_copies(&signal, gains, None), signal, "{gains:?}");
        }
    }

    #[test]
    fn s16_stereo_equals_f32_stereo_at_any_push_size() {
        let noise = generate_noise(1, 40_000, 30_000.0);
        let mut samples: Vec<_> = noise.iter().map(|&sample| sample as i16).collect();
        for (index, [left, right]) in samples.as_chunks_mut().0.iter_mut().enumerate() {
            match index {
                ..1000 => *left = 0,
                5000.. => *right = -*left,
                _ => {}
            }
        }
        let mix = |format, pieces: &[&[u8]]| {
            let mut downmix = Downmix::new(format, 44_100, 2, None).unwrap();
            let mut mono = Vec::new();
            for piece in pieces {
                downmix.push(piece, &mut mono);
            }
            downmix.drain(&mut mono);
            mono
        };
        let floats: Vec<_> = samples.iter().flat_map(|&sample| (f32::from(sample) / 32768.0).to_ne_bytes()).collect();
        let integers: Vec<_> = samples.iter().map(|sample| sample.to_ne_bytes()).collect();
        let pieces: Vec<_> = split_randomly(1, &integers).into_iter().map(<[_]>::as_flattened).collect();
        assert_eq!(mix(SampleFormat::S16, &pieces), mix(SampleFormat::F32, &[&floats]));
    }

    #[test]
    fn one_channel_can_be_selected() {
        let signal = generate_noise(1, 500, 0.5);
        assert_eq!(mix_scaled_copies(&signal, &[0.3, 0.0, 1.0], Some(2)), signal);
        let error = Downmix::new(SampleFormat::S16, 8000, 2, Some(2)).unwrap_err();
        assert!(error.to_string().contains("channel is 2"));
    }
}
