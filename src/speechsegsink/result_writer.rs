//! Writes the results of a stream to one file.

use super::feature_writer::FeatureWriter;
use super::phone_tier::PhoneTier;
use super::settings::Destination;
use crate::reader::AnalysisResult;
use crate::upstream_query::UpstreamAnalyzers;
use gst::ClockTime;
use gst::prelude::*;
use speechseg_formats::{Annotation, AtomicFile, Format, Seconds, write_labels, write_score};
use std::io;
use std::time::Duration;

pub enum ResultWriter {
    Labels { format: Format, file: AtomicFile, annotation: Box<Annotation>, phones: PhoneTier },
    Scores(AtomicFile),
    Features(Box<FeatureWriter>),
}

fn to_seconds(time: ClockTime) -> Seconds {
    Duration::from(time).into()
}

/// Returns the path or the URI of the source upstream of `sink_pad`.
fn query_media_location(sink_pad: &gst::Pad) -> Option<String> {
    let mut query = gst::query::Uri::new();
    let uri = sink_pad.peer_query(&mut query).then(|| query.uri()).flatten()?;
    Some(glib::filename_from_uri(&uri).map_or(uri.into(), |(path, _)| path.display().to_string()))
}

fn create_annotation(
    destination: &Destination,
    analyzers: UpstreamAnalyzers,
    sink_pad: &gst::Pad,
) -> io::Result<Annotation> {
    let mut media_location = destination.media_location.clone();
    if destination.format == Format::Ffconcat && media_location.is_none() {
        let error = || io::Error::other("media-location is not set, and the source has no URI");
        media_location = Some(query_media_location(sink_pad).ok_or_else(error)?);
    }
    let rate = sink_pad.current_caps().and_then(|caps| caps.structure(0)?.get::<i32>("rate").ok());
    Ok(Annotation {
        name: destination.recording_name.clone(),
        media_location,
        media_start_time: destination.media_start_time.into(),
        rate: rate.unwrap_or(0) as u32,
        speech: analyzers.has_vadfilter.then(Vec::new),
        channels: vec![Vec::new(); analyzers.vad_channel_count as usize],
        phones: analyzers.has_phonesegmenter.then(Default::default),
        ..Annotation::default()
    })
}

fn add_to_annotation(annotation: &mut Annotation, phones: &mut PhoneTier, result: AnalysisResult) -> io::Result<()> {
    match result {
        AnalysisResult::Segment { channel, span } => {
            let segments = match channel.map(|index| index as usize) {
                None => annotation.speech.get_or_insert_default(),
                Some(index) => {
                    annotation.channels.resize(annotation.channels.len().max(index + 1), Vec::new());
                    &mut annotation.channels[index]
                }
            };
            segments.push(to_seconds(span.start)..to_seconds(span.end));
            Ok(())
        }
        AnalysisResult::PhoneBoundary { time, strength } => phones.add_boundary(annotation, time.into(), strength),
        AnalysisResult::PhoneClass { time, class } => phones.add_class(annotation, time.into(), class),
        _ => Ok(()),
    }
}

impl ResultWriter {
    pub fn create(destination: &Destination, analyzers: UpstreamAnalyzers, sink_pad: &gst::Pad) -> io::Result<Self> {
        let format = destination.format;
        if format.is_array() {
            return Ok(Self::Features(Box::new(FeatureWriter::create(destination, analyzers.feature_column_count)?)));
        }
        let file = AtomicFile::create(&destination.path)?;
        if format == Format::Scores {
            return Ok(Self::Scores(file));
        }
        let annotation = Box::new(create_annotation(destination, analyzers, sink_pad)?);
        Ok(Self::Labels { format, file, annotation, phones: PhoneTier::default() })
    }

    pub fn write_result(&mut self, result: AnalysisResult) -> io::Result<()> {
        match (self, result) {
            (Self::Labels { annotation, phones, .. }, result) => add_to_annotation(annotation, phones, result),
            (Self::Scores(file), AnalysisResult::Scores { channel: None, edges, probabilities }) => {
                for (&[start, end], probability) in edges.array_windows().zip(probabilities) {
                    write_score(file, to_seconds(start)..to_seconds(end), probability)?;
                }
                Ok(())
            }
            (Self::Features(writer), AnalysisResult::Features { time, cepstra, unclamped }) => {
                writer.append(time, &cepstra, unclamped.as_ref())
            }
            _ => Ok(()),
        }
    }

    /// Completes the file, and gives it its name.
    pub fn commit(self, duration: ClockTime) -> io::Result<()> {
        match self {
            Self::Labels { format, mut file, mut annotation, phones } => {
                phones.finish(&mut annotation, duration.into());
                annotation.duration = to_seconds(duration);
                write_labels(&mut file, format, &mut annotation)?;
                file.commit()
            }
            Self::Scores(file) => file.commit(),
            Self::Features(writer) => writer.commit(),
        }
    }
}
