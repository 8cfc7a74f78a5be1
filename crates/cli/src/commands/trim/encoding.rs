//! Converts decoded samples to the sample format of a WAV file.

use crate::pipeline::audio_format::{AudioFormat, SampleDepth};
use speechseg_engine::input::SampleFormat;
use speechseg_formats::WavFormat;

/// The 18 speaker positions that WAV defines.
const WAV_CHANNEL_MASK: u64 = (1 << 18) - 1;

pub fn get_wav_format(format: AudioFormat, depth: SampleDepth) -> WavFormat {
    let (SampleDepth::Integer(bits) | SampleDepth::Float(bits)) = depth;
    let has_wav_positions = format.channel_mask & !WAV_CHANNEL_MASK == 0;
    WavFormat {
        rate: format.rate,
        channels: format.channel_count as u16,
        bits,
        float: matches!(depth, SampleDepth::Float(_)),
        channel_mask: if has_wav_positions { format.channel_mask as u32 } else { 0 },
    }
}

/// Returns little-endian samples of the given depth. Samples that a decoder has only widened are restored exactly.
pub fn encode_samples(bytes: &[u8], sample_format: SampleFormat, depth: SampleDepth) -> Vec<u8> {
    match (sample_format, depth) {
        (SampleFormat::S16, SampleDepth::Integer(16))
        | (SampleFormat::S32, SampleDepth::Integer(32))
        | (SampleFormat::F32, SampleDepth::Float(32))
        | (SampleFormat::F64, SampleDepth::Float(64))
            if cfg!(target_endian = "little") =>
        {
            bytes.to_vec()
        }
        (SampleFormat::S16, _) => convert(bytes, depth, |sample| f64::from(i16::from_ne_bytes(sample)) / 32_768.0),
        (SampleFormat::S32, _) => {
            convert(bytes, depth, |sample| f64::from(i32::from_ne_bytes(sample)) / 2_147_483_648.0)
        }
        (SampleFormat::F32, _) => convert(bytes, depth, |sample| f32::from_ne_bytes(sample).into()),
        (SampleFormat::F64, _) => convert(bytes, depth, f64::from_ne_bytes),
    }
}

/// Rounds a sample with full scale at ±1 to a signed integer, and clips it.
fn quantize(sample: f64, bit_count: u32) -> i32 {
    let full_scale = (1_u64 << (bit_count - 1)) as f64;
    let scaled = (sample * full_scale).clamp(-full_scale, full_scale - 1.0);
    // The cast truncates toward zero. `f64::round` is a library call on baseline x86-64.
    (scaled + 0.5_f64.copysign(scaled)) as i32
}

fn convert<const SIZE: usize>(bytes: &[u8], depth: SampleDepth, decode: impl Fn([u8; SIZE]) -> f64) -> Vec<u8> {
    let samples = bytes.as_chunks().0.iter().copied().map(decode);
    match depth {
        SampleDepth::Integer(8) => samples.map(|sample| (quantize(sample, 8) + 128) as u8).collect(),
        SampleDepth::Integer(16) => samples.flat_map(|sample| (quantize(sample, 16) as i16).to_le_bytes()).collect(),
        SampleDepth::Integer(24) => {
            let encode = |sample| {
                let [low, middle, high, _] = quantize(sample, 24).to_le_bytes();
                [low, middle, high]
            };
            samples.flat_map(encode).collect()
        }
        SampleDepth::Integer(_) => samples.flat_map(|sample| quantize(sample, 32).to_le_bytes()).collect(),
        SampleDepth::Float(32) => samples.flat_map(|sample| (sample as f32).to_le_bytes()).collect(),
        SampleDepth::Float(_) => samples.flat_map(f64::to_le_bytes).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_samples_are_rounded_and_clipped() {
        let samples = [1.5, -1.5, 0.6 / 32_768.0, -0.6 / 32_768.0, f32::NAN];
        let bytes = encode_samples(bytemuck::cast_slice(&samples), SampleFormat::F32, SampleDepth::Integer(16));
        assert_eq!(bytes, [i16::MAX, i16::MIN, 1, -1, 0].map(i16::to_le_bytes).as_flattened());
    }
}
