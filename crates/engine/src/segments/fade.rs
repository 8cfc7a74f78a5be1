//! Raised-cosine fades on interleaved samples.

use crate::input::SampleFormat;
use std::f64::consts::PI;
use std::ops::Range;

/// Whether the gain of a [`Fade`] rises or falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FadeDirection {
    /// From 0 to 1.
    In,
    /// From 1 to 0.
    Out,
}

/// A raised-cosine gain ramp. The gain depends only on the position, so a fade may span any number of buffers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fade {
    /// Whether the gain rises or falls.
    pub direction: FadeDirection,
    /// The positions of the frames that are scaled.
    pub span: Range<u64>,
}

impl Fade {
    /// Scales the frames of `bytes` that lie in [`Self::span`], in one `channel` or in all. `bytes` holds interleaved
    /// frames of `channel_count` samples, the first of which has the position `first_position`.
    pub fn apply(
        &self,
        format: SampleFormat,
        bytes: &mut [u8],
        first_position: u64,
        channel_count: usize,
        channel: Option<usize>,
    ) {
        let frame_size = format.size() * channel_count;
        let channels = channel.map_or(0..channel_count, |channel| channel..channel + 1);
        let end_position = first_position + (bytes.len() / frame_size) as u64;
        for position in self.span.start.max(first_position)..self.span.end.min(end_position) {
            let frame = &mut bytes[(position - first_position) as usize * frame_size..];
            let samples = &mut frame[channels.start * format.size()..channels.end * format.size()];
            format.apply_gain(samples, self.compute_gain(position));
        }
    }

    fn compute_gain(&self, position: u64) -> f64 {
        let distance_from_edge = match self.direction {
            FadeDirection::In => position - self.span.start,
            FadeDirection::Out => self.span.end - 1 - position,
        };
        let phase = distance_from_edge as f64 / (self.span.end - self.span.start) as f64;
        0.5 - 0.5 * (PI * phase).cos()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fade_scales_only_its_span_and_channel_in_every_format() {
        for (format, sample) in [
            (SampleFormat::S16, &(-16384i16).to_ne_bytes()[..]),
            (SampleFormat::S32, &(-1i32 << 30).to_ne_bytes()),
            (SampleFormat::F32, &(-0.5f32).to_ne_bytes()),
            (SampleFormat::F64, &(-0.5f64).to_ne_bytes()),
        ] {
            for (direction, gains) in
                [(FadeDirection::In, [1.0, 0.0, 0.25, 0.75, 1.0]), (FadeDirection::Out, [1.0, 0.75, 0.25, 0.0, 1.0])]
            {
                let fade = Fade { direction, span: 101..104 };
                let mut bytes = sample.repeat(10);
                let (first_buffer, second_buffer) = bytes.split_at_mut(4 * sample.len());
                fade.apply(format, first_buffer, 100, 2, Some(1));
                fade.apply(format, second_buffer, 102, 2, Some(1));
                let mut actual = Vec::new();
                format.decode(&bytes, &mut actual);
                assert_eq!(actual, gains.map(|gain| [-0.5, -0.5 * gain]).as_flattened(), "{format:?} {direction:?}");
            }
        }
    }
}
