//! Converts buffers to the samples that an analysis takes.

use super::{Analysis, Context, Format};
use speechseg_engine::SettingsError;
use speechseg_engine::input::Downmix;
use std::time::Duration;

/// A large buffer is converted in chunks of about this size, which stay in the CPU cache.
const CHUNK_SIZE_BYTES: usize = 1 << 15;

pub struct Input {
    format: Format,
    /// `None` if the analysis takes all channels.
    downmix: Option<Downmix>,
    samples: Vec<f32>,
}

impl Input {
    /// `channel` selects a single channel instead of the downmix.
    pub fn new(format: Format, channel: Option<usize>, keeps_channels: bool) -> Result<Self, SettingsError> {
        let create_downmix = || Downmix::new(format.sample_format, format.rate, format.channel_count, channel);
        let downmix = (!keeps_channels).then(create_downmix).transpose()?;
        Ok(Self { format, downmix, samples: Vec::new() })
    }

    /// The maximum time for which a sample is queued.
    pub fn delay(&self) -> Duration {
        self.downmix.as_ref().filter(|_| self.format.channel_count > 1).map_or(Duration::ZERO, Downmix::delay)
    }

    pub fn push(&mut self, bytes: &[u8], analysis: &mut dyn Analysis, context: &mut Context) {
        let mut chunks = bytes.chunks(CHUNK_SIZE_BYTES.next_multiple_of(self.format.frame_size())).peekable();
        while let Some(chunk) = chunks.next() {
            match &mut self.downmix {
                Some(downmix) => downmix.push(chunk, &mut self.samples),
                None => self.format.sample_format.decode(chunk, &mut self.samples),
            }
            let mut sample_count = self.samples.len();
            if chunks.peek().is_some() {
                let channel_count = if self.downmix.is_some() { 1 } else { self.format.channel_count };
                sample_count -= sample_count % (analysis.timing().batch_frame_count.max(1) * channel_count);
            }
            self.analyze(sample_count, analysis, context);
        }
    }

    /// Analyzes the samples that the downmix has queued.
    pub fn drain(&mut self, analysis: &mut dyn Analysis, context: &mut Context) {
        if let Some(downmix) = &mut self.downmix {
            downmix.drain(&mut self.samples);
        }
        self.analyze(self.samples.len(), analysis, context);
    }

    fn analyze(&mut self, sample_count: usize, analysis: &mut dyn Analysis, context: &mut Context) {
        if sample_count > 0 {
            analysis.push(&self.samples[..sample_count], context);
            self.samples.drain(..sample_count);
        }
    }
}
