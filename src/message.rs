//! The bus messages, as Rust types.

use crate::meta::{Cepstra, Meta, PhoneClass};
use gst::{ClockTime, StructureRef};

/// The time of a result, on each of the stream's timelines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// On the timeline of the element's output timestamps.
    pub timestamp: ClockTime,
    /// Before `vadfilter squash=true` removed the gaps.
    pub original_timestamp: ClockTime,
    /// `None` outside the GStreamer segment.
    pub stream_time: Option<ClockTime>,
    /// `None` outside the GStreamer segment.
    pub running_time: Option<ClockTime>,
}

/// The result that a message reports.
#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// `speech-start`: the start of a speech segment, including its pre-roll.
    SpeechStart,
    /// `speech-end`: the end of a speech segment, including its post-roll.
    SpeechEnd {
        /// The duration of the segment.
        duration: ClockTime,
    },
    /// `speech-summary`: the end of the stream.
    SpeechSummary {
        /// The number of speech segments.
        segments: u64,
        /// The duration of the audio that is in a speech segment.
        speech_duration: ClockTime,
        /// The duration of the stream.
        duration: ClockTime,
    },
    /// `phone-boundary`: the boundary between two phones.
    PhoneBoundary {
        /// From 0 to 1.
        strength: f64,
    },
    /// `cepstra`: the frames that start in a buffer.
    Cepstra(Cepstra),
}

/// An element message from one of the analyzers.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// The time of the result.
    pub at: Moment,
    /// The result.
    pub finding: Finding,
}

fn get_element_fields(message: &gst::MessageRef) -> Option<&StructureRef> {
    message.structure().filter(|_| message.type_() == gst::MessageType::Element)
}

impl Message {
    /// Parses a bus message. Returns `None` unless an analyzer posted it.
    pub fn parse(message: &gst::MessageRef) -> Option<Self> {
        let fields = get_element_fields(message)?;
        let finding = match fields.name().as_str() {
            "speech-start" => Finding::SpeechStart,
            "speech-end" => Finding::SpeechEnd { duration: fields.get("duration").ok()? },
            "speech-summary" => Finding::SpeechSummary {
                segments: fields.get("segments").ok()?,
                speech_duration: fields.get("speech-duration").ok()?,
                duration: fields.get("duration").ok()?,
            },
            "phone-boundary" => Finding::PhoneBoundary { strength: fields.get("strength").ok()? },
            "cepstra" => Finding::Cepstra(Cepstra::read(fields)?),
            _ => return None,
        };
        let at = Moment {
            timestamp: fields.get("timestamp").ok()?,
            original_timestamp: fields.get("original-timestamp").ok()?,
            stream_time: fields.get("stream-time").ok()?,
            running_time: fields.get("running-time").ok()?,
        };
        Some(Self { at, finding })
    }

    /// Parses the channel index of a `speech-start` or `speech-end` message from `vadfilter per-channel=true`.
    pub fn parse_channel(message: &gst::MessageRef) -> Option<u32> {
        get_element_fields(message)?.get::<i32>("channel").ok()?.try_into().ok()
    }

    /// Parses the class of the interval that starts at a `phone-boundary` message, if the method classifies.
    pub fn parse_phone_class(message: &gst::MessageRef) -> Option<PhoneClass> {
        get_element_fields(message)?.get::<&str>("class").ok()?.parse().ok()
    }

    pub(crate) fn into_structure(self) -> gst::Structure {
        let create_builder = |name| {
            gst::Structure::builder(name)
                .field("timestamp", self.at.timestamp)
                .field("stream-time", self.at.stream_time)
                .field("running-time", self.at.running_time)
                .field("original-timestamp", self.at.original_timestamp)
        };
        match self.finding {
            Finding::SpeechStart => create_builder("speech-start").build(),
            Finding::SpeechEnd { duration } => create_builder("speech-end").field("duration", duration).build(),
            Finding::SpeechSummary { segments, speech_duration, duration } => create_builder("speech-summary")
                .field("segments", segments)
                .field("speech-duration", speech_duration)
                .field("duration", duration)
                .build(),
            Finding::PhoneBoundary { strength } => create_builder("phone-boundary").field("strength", strength).build(),
            Finding::Cepstra(cepstra) => {
                let mut fields = create_builder("cepstra").build();
                cepstra.write(&mut fields);
                fields
            }
        }
    }
}

/// The additional fields of the `speech-summary` message from `vadfilter per-channel=true`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ChannelSummary {
    /// The total duration of each channel's speech segments.
    pub talk_times: Vec<ClockTime>,
    /// The duration for which two or more channels have speech.
    pub overlap: ClockTime,
}

fn format_talk_time_field(channel: usize) -> String {
    format!("channel{channel}-talk-time")
}

impl ChannelSummary {
    /// Parses a bus message. Returns `None` unless it is a `speech-summary` with these fields.
    pub fn parse(message: &gst::MessageRef) -> Option<Self> {
        let fields = get_element_fields(message).filter(|fields| fields.has_name("speech-summary"))?;
        let talk_times = (0..).map_while(|channel| fields.get::<ClockTime>(format_talk_time_field(channel)).ok());
        Some(Self { overlap: fields.get("overlap").ok()?, talk_times: talk_times.collect() })
    }

    pub(crate) fn write(&self, fields: &mut StructureRef) {
        fields.set("channels", self.talk_times.len() as i32);
        for (channel, &talk_time) in self.talk_times.iter().enumerate() {
            fields.set(format_talk_time_field(channel), talk_time);
        }
        fields.set("overlap", self.overlap);
    }
}
