//! Corrects the PCM variants of WAV that FFmpeg 5.1 decodes as loud noise, without an error.

use ffmpeg_next::codec::Id;

const WAVE_FORMAT_EXTENSIBLE: [u8; 2] = 0xFFFE_u16.to_le_bytes();

fn is_extensible(header: &[u8]) -> bool {
    let format_chunk = header.array_windows::<10>().find(|bytes| bytes.starts_with(b"fmt "));
    format_chunk.is_some_and(|bytes| bytes.ends_with(&WAVE_FORMAT_EXTENSIBLE))
}

/// Returns the codec that decodes a file correctly. `header` is the start of the file.
pub fn correct_codec(codec: Id, header: &[u8]) -> Id {
    let is_big_endian = header.starts_with(b"RIFX");
    match codec {
        Id::PCM_S16LE if is_big_endian => Id::PCM_S16BE,
        Id::PCM_S24LE if is_big_endian => Id::PCM_S24BE,
        Id::PCM_S32LE if is_big_endian => Id::PCM_S32BE,
        Id::PCM_F32LE if is_big_endian => Id::PCM_F32BE,
        Id::PCM_F64LE if is_big_endian => Id::PCM_F64BE,
        // In the extensible format, 24 valid bits are the high bits of a 32-bit integer.
        Id::PCM_F24LE if is_extensible(header) => Id::PCM_S32LE,
        _ => codec,
    }
}

/// Rewrites the samples of `arecord -f S24_LE`, which are the low 24 bits of 32-bit integers, for the `pcm_f24le`
/// decoder. Cool Edit writes floating-point samples with the same header; their high byte is never 0x00 or 0xFF.
pub fn convert_padded_integers(packet: &mut [u8]) {
    for sample in packet.as_chunks_mut().0 {
        if let [low, middle, high, 0x00 | 0xFF] = *sample {
            let value = i32::from_le_bytes([0, low, middle, high]) >> 8;
            *sample = (value as f32).to_le_bytes();
        }
    }
}
