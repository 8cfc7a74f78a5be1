//! One run of the sink, from PAUSED back to READY. It decides whether the results are complete.

use super::error_monitor::ErrorMonitor;
use super::result_writer::ResultWriter;
use super::settings::Destination;
use super::wav_writer::SegmentWavWriter;
use crate::reader::ResultReader;
use crate::upstream_query::UpstreamAnalyzers;
use gst::prelude::*;
use gst::{ErrorMessage, EventView};
use speechseg_formats::Format;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Receiving,
    /// EOS has arrived, and the results are complete.
    Complete,
    /// The results have been committed or discarded.
    Closed,
}

pub struct Session {
    destination: Destination,
    sink_pad: gst::Pad,
    monitor: ErrorMonitor,
    reader: ResultReader,
    /// Exists from the first data on, unless the format is WAV.
    result_writer: Option<ResultWriter>,
    wav_writer: Option<SegmentWavWriter>,
    /// The answer to the upstream query, from the first data on.
    analyzers: Option<UpstreamAnalyzers>,
    phase: Phase,
    is_live: bool,
    /// Whether a buffer with audio other than filler silence has arrived.
    has_audio: bool,
    /// The sink also receives data in PAUSED, but an application that only prerolls expects no file.
    has_played: bool,
    committed_paths: Vec<PathBuf>,
}

fn convert_write_error(path: &Path, error: io::Error) -> ErrorMessage {
    let kind = match error.kind() {
        io::ErrorKind::StorageFull => gst::ResourceError::NoSpaceLeft,
        _ => gst::ResourceError::Write,
    };
    gst::error_msg!(kind, ("cannot write {}: {error}", path.display()))
}

/// Returns the elements whose results `format` can contain, each with whether `analyzers` includes it.
fn list_used_elements(format: Format, analyzers: UpstreamAnalyzers) -> Vec<(&'static str, bool)> {
    let vadfilter = ("vadfilter", analyzers.has_vadfilter);
    if format.is_array() {
        vec![("hfccextract", analyzers.feature_column_count > 0)]
    } else if format.is_labels() && !format.is_speech_only() {
        vec![vadfilter, ("phonesegmenter", analyzers.has_phonesegmenter)]
    } else {
        vec![vadfilter]
    }
}

impl Session {
    pub fn new(destination: Destination, sink: &gst::Element, sink_pad: &gst::Pad) -> Result<Self, ErrorMessage> {
        let mut wav_writer = None;
        if destination.format == Format::Wav {
            wav_writer = Some(SegmentWavWriter::new(&destination.path).ok_or_else(|| {
                gst::error_msg!(
                    gst::ResourceError::Settings,
                    ("location is {}, expected a pattern such as speech-%04d.wav", destination.path.display())
                )
            })?);
        }
        Ok(Self {
            destination,
            sink_pad: sink_pad.clone(),
            monitor: ErrorMonitor::new(sink),
            reader: ResultReader::default(),
            result_writer: None,
            wav_writer,
            analyzers: None,
            phase: Phase::Receiving,
            is_live: false,
            has_audio: false,
            has_played: false,
            committed_paths: Vec::new(),
        })
    }

    /// Returns the files that have been committed since the previous call.
    pub fn take_committed_paths(&mut self) -> Vec<PathBuf> {
        std::mem::take(&mut self.committed_paths)
    }

    pub fn push_buffer(&mut self, buffer: &gst::Buffer) -> Result<(), ErrorMessage> {
        if self.phase != Phase::Receiving {
            return Ok(());
        }
        self.has_audio |= buffer.size() > 0 && !buffer.flags().contains(gst::BufferFlags::GAP);
        self.reader.push_buffer(buffer);
        self.start_output()?;
        self.write_wav(|writer| writer.push_buffer(buffer))?;
        self.write_results()
    }

    pub fn push_event(&mut self, event: &gst::EventRef) -> Result<(), ErrorMessage> {
        match event.view() {
            EventView::FlushStop(_) => self.restart(),
            _ if self.phase != Phase::Receiving || !event.is_serialized() => {}
            EventView::Eos(_) => self.handle_eos()?,
            _ => {
                self.reader.push_event(event);
                self.write_wav(|writer| writer.push_event(event))?;
                // With `mode=drop`, GAP events can be the only data.
                if event.type_() == gst::EventType::Gap && self.reader.analyzers().has_vadfilter {
                    self.start_output()?;
                }
                self.write_results()?;
            }
        }
        Ok(())
    }

    pub fn handle_playing(&mut self) -> Result<(), ErrorMessage> {
        self.has_played = true;
        self.commit_complete_files()
    }

    /// Without EOS, as after Ctrl-C on a live recording, commits the results so far unless an error caused the stop.
    pub fn handle_stop(&mut self) -> Result<(), ErrorMessage> {
        if self.phase != Phase::Receiving || self.analyzers.is_none() || !self.has_played {
            return Ok(());
        }
        // A live recording has no defined end, so an error in another branch does not make it incomplete.
        let is_failed =
            if self.is_live { self.monitor.has_upstream_error(&self.sink_pad) } else { self.monitor.has_any_error() };
        if is_failed {
            return Ok(());
        }
        self.reader.finish();
        // An analyzer may not have output its first meta yet, so only the absence of all metas is an error.
        if self.reader.duration().is_zero() && self.has_audio {
            self.check_metas_arrived()?;
        }
        self.complete()
    }

    /// Discards all results that are not committed.
    pub fn discard(&mut self) {
        self.phase = Phase::Closed;
        self.result_writer = None;
        if let Some(writer) = &mut self.wav_writer {
            writer.discard();
        }
    }

    fn restart(&mut self) {
        self.discard();
        self.phase = Phase::Receiving;
        self.reader = ResultReader::default();
        self.analyzers = None;
        self.has_audio = false;
        self.monitor.reset();
    }

    fn handle_eos(&mut self) -> Result<(), ErrorMessage> {
        if self.monitor.has_upstream_error(&self.sink_pad) {
            self.discard();
            return Ok(());
        }
        self.reader.finish();
        self.start_output()?;
        self.check_metas_arrived()?;
        self.complete()
    }

    fn complete(&mut self) -> Result<(), ErrorMessage> {
        self.write_wav(SegmentWavWriter::finish)?;
        self.phase = Phase::Complete;
        self.write_results()
    }

    /// At the first data, finds the analyzers and creates the writer. The metas reveal an analyzer that the upstream
    /// query cannot reach, for example across an `appsrc`.
    fn start_output(&mut self) -> Result<(), ErrorMessage> {
        if self.analyzers.is_some() {
            return Ok(());
        }
        if let Some(event) = self.sink_pad.sticky_event::<gst::event::Segment>(0) {
            crate::check_segment(event.segment())
                .map_err(|reason| gst::error_msg!(gst::StreamError::Format, ("{reason}")))?;
        }
        let analyzers = UpstreamAnalyzers::query_upstream(&self.sink_pad).merge(self.reader.analyzers());
        let elements = list_used_elements(self.destination.format, analyzers);
        if elements.iter().all(|(_, is_present)| !is_present) {
            let format: &str = self.destination.format.into();
            let names = elements.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ");
            return Err(gst::error_msg!(gst::StreamError::Format, ("the {format} format needs {names} upstream")));
        }
        if self.wav_writer.is_none() {
            let writer = ResultWriter::create(&self.destination, analyzers, &self.sink_pad);
            self.result_writer = Some(writer.map_err(|error| convert_write_error(&self.destination.path, error))?);
        }
        let mut latency = gst::query::Latency::new();
        self.is_live = self.sink_pad.peer_query(&mut latency) && latency.result().0;
        self.analyzers = Some(analyzers);
        Ok(())
    }

    /// Returns an error if an empty result would be mistaken for audio without speech.
    fn check_metas_arrived(&self) -> Result<(), ErrorMessage> {
        let received = self.reader.analyzers();
        let path = self.destination.path.display();
        let has_any_meta = received.has_vadfilter || received.has_phonesegmenter || received.feature_column_count > 0;
        if !self.has_audio && !has_any_meta {
            return Err(gst::error_msg!(
                gst::StreamError::Failed,
                ("cannot write {path}: the stream has no analyzed audio")
            ));
        }
        let expected_elements = list_used_elements(self.destination.format, self.analyzers.unwrap_or_default());
        let received_elements = list_used_elements(self.destination.format, received);
        for ((name, is_expected), (_, is_received)) in expected_elements.into_iter().zip(received_elements) {
            if self.has_audio && is_expected && !is_received {
                return Err(gst::error_msg!(
                    gst::StreamError::Failed,
                    ("cannot write {path}: an element between {name} and the sink, such as a mixer, removes the metas")
                ));
            }
        }
        Ok(())
    }

    fn write_wav(&mut self, write: impl FnOnce(&mut SegmentWavWriter) -> io::Result<()>) -> Result<(), ErrorMessage> {
        self.wav_writer
            .as_mut()
            .map_or(Ok(()), write)
            .map_err(|error| convert_write_error(&self.destination.path, error))
    }

    fn write_results(&mut self) -> Result<(), ErrorMessage> {
        if self.analyzers.is_none() {
            return Ok(());
        }
        for result in self.reader.take_results() {
            if let Some(writer) = &mut self.result_writer {
                writer.write_result(result).map_err(|error| convert_write_error(&self.destination.path, error))?;
            }
        }
        self.commit_complete_files()
    }

    fn commit_complete_files(&mut self) -> Result<(), ErrorMessage> {
        if !self.has_played {
            return Ok(());
        }
        let path = &self.destination.path;
        if let Some(writer) = self.wav_writer.as_mut().filter(|writer| writer.has_complete_files()) {
            // The EOS after an error closes the open segment, which is then truncated.
            if self.monitor.has_upstream_error(&self.sink_pad) {
                writer.discard();
            }
            self.committed_paths
                .extend(writer.commit_complete_files().map_err(|error| convert_write_error(path, error))?);
        }
        if self.phase == Phase::Complete {
            self.phase = Phase::Closed;
            if let Some(writer) = self.result_writer.take() {
                writer.commit(self.reader.duration()).map_err(|error| convert_write_error(path, error))?;
                self.committed_paths.push(path.clone());
            }
        }
        Ok(())
    }
}
