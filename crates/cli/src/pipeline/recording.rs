//! A recording in memory, on which elements can run repeatedly without decoding it again.

use super::audio_format::AudioFormat;
use super::audio_reader::{AudioReader, ChannelSelection, ReadOptions};
use super::chain::Chain;
use super::decoder::StatedDuration;
use super::element_config::ElementConfig;
use super::source::Source;
use anyhow::{Result, ensure};
use gstspeechseg::reader::AnalysisResult;
use speechseg_engine::time::samples_in;
use std::ops::Range;

/// 3 hours at 48 kHz, which take 2 GB.
const MAX_SAMPLE_COUNT: u64 = 3 * 3600 * 48_000;
const BLOCK_SAMPLE_COUNT: usize = 1 << 14;

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// The index of the audio track. `None` selects the file's default track.
    pub track: Option<usize>,
    /// The index of the channel. `None` selects the downmix that the elements analyze.
    pub channel: Option<usize>,
    /// The sample rate in Hz. `None` keeps the rate of the source.
    pub rate: Option<u32>,
}

/// Mono audio whose first sample is at time zero.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub rate: u32,
    pub samples: Vec<f32>,
}

/// The results of an element, with times in seconds.
#[derive(Debug, Default)]
pub struct AnalysisResults {
    pub speech: Vec<Range<f64>>,
    pub scores: Vec<(Range<f64>, f32)>,
    pub boundaries: Vec<f64>,
    /// The start and the label of each interval, if the segmenter classifies.
    pub phone_labels: Vec<(f64, &'static str)>,
}

/// Decodes the rest of a recording, and counts its samples per channel.
fn count_samples(mut reader: AudioReader) -> Result<u64> {
    let mut byte_count = 0;
    while let Some(block) = reader.read_block()? {
        byte_count += block.len() as u64;
    }
    Ok(byte_count / reader.format().frame_size() as u64)
}

/// Returns the sample rate and the exact number of samples per channel.
pub fn get_rate_and_sample_count(source: &Source, track: Option<usize>) -> Result<(u32, u64)> {
    let reader = AudioReader::open(source, &ReadOptions { track, ..ReadOptions::default() })?;
    Ok((reader.format().rate, count_samples(reader)?))
}

fn check_sample_count(sample_count: u64, rate: u32) -> Result<()> {
    let to_hours = |sample_count: u64| sample_count as f64 / f64::from(rate) / 3600.0;
    ensure!(
        sample_count <= MAX_SAMPLE_COUNT,
        "the recording is too long to load into memory: the limit is {:.1} hours at {rate} Hz, and the duration is \
         at least {:.1} hours",
        to_hours(MAX_SAMPLE_COUNT),
        to_hours(sample_count)
    );
    Ok(())
}

impl Recording {
    /// Decodes a recording. A file above the length limit is rejected before its samples are loaded.
    pub fn load(source: &Source, options: &LoadOptions) -> Result<Self> {
        let channels = ChannelSelection::new_mono(options.channel);
        let read_options = ReadOptions { track: options.track, channels, rate: options.rate };
        let mut reader = AudioReader::open(source, &read_options)?;
        let AudioFormat { sample_format, rate, .. } = reader.format();
        match reader.stated_duration() {
            Some(StatedDuration::Exact(duration)) => check_sample_count(samples_in(duration, rate), rate)?,
            // An estimate from the bit rate can be too long by a large factor.
            Some(StatedDuration::Estimated(duration)) if samples_in(duration, rate) <= MAX_SAMPLE_COUNT => {}
            _ if source.is_regular_file() => {
                check_sample_count(count_samples(AudioReader::open(source, &read_options)?)?, rate)?;
            }
            _ => {}
        }

        let mut samples = Vec::new();
        while let Some(block) = reader.read_block()? {
            sample_format.decode(&block, &mut samples);
            check_sample_count(samples.len() as u64, rate)?;
        }
        samples.shrink_to_fit();
        Ok(Self { rate, samples })
    }

    pub fn duration_seconds(&self) -> f64 {
        self.samples.len() as f64 / f64::from(self.rate)
    }

    /// The index of the sample nearest to a time, limited to the number of samples.
    pub fn sample_index_at(&self, seconds: f64) -> usize {
        let index = (seconds * f64::from(self.rate)).round() as usize;
        index.min(self.samples.len())
    }

    /// Pushes the recording through an element. The `channel` property is ignored, because [`Self::load`] has
    /// already selected the channel.
    pub fn analyze(&self, config: &ElementConfig) -> Result<AnalysisResults> {
        let element = config.clone().without("channel").build()?;
        let mut chain = Chain::start(vec![element], AudioFormat::new_mono_float(self.rate))?;
        let mut results = AnalysisResults::default();
        for block in self.samples.chunks(BLOCK_SAMPLE_COUNT) {
            chain.push_block(bytemuck::cast_slice(block).to_vec())?;
            chain.take_results().for_each(|result| results.add_result(result));
        }
        chain.finish()?;
        chain.take_results().for_each(|result| results.add_result(result));
        Ok(results)
    }
}

impl AnalysisResults {
    fn add_result(&mut self, result: AnalysisResult) {
        match result {
            AnalysisResult::Segment { channel: None, span } => {
                self.speech.push(span.start.seconds_f64()..span.end.seconds_f64());
            }
            AnalysisResult::Scores { channel: None, edges, probabilities } => {
                let frames = edges.array_windows().map(|[start, end]| start.seconds_f64()..end.seconds_f64());
                self.scores.extend(frames.zip(probabilities));
            }
            AnalysisResult::PhoneBoundary { time, .. } => self.boundaries.push(time.seconds_f64()),
            AnalysisResult::PhoneClass { time, class } => {
                self.phone_labels.push((time.seconds_f64(), class.to_label()))
            }
            _ => {}
        }
    }
}
