//! Selects one of a file's audio tracks.

use super::demuxer::Demuxer;
use crate::pipeline::source::Source;
use anyhow::{Result, ensure};
use ffmpeg_next::format::stream::Disposition;
use ffmpeg_next::{Stream, media};

#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct TrackOption {
    /// The index of the audio track, from 0 [default: the track that the file flags as default]
    #[arg(long, value_name = "N")]
    pub track: Option<usize>,
}

/// Describes a track, for example as `1 (aac, eng, "Commentary")`.
fn describe_track(track_index: usize, stream: &Stream) -> String {
    let metadata = stream.metadata();
    let mut details = vec![stream.parameters().id().name().to_owned()];
    details.extend(metadata.get("language").map(|language| language.escape_debug().to_string()));
    details.extend(metadata.get("title").map(|title| format!("{title:?}")));
    format!("{track_index} ({})", details.join(", "))
}

/// Returns the stream index of an audio track. If `track` is `None`, selects the default track, and names the others
/// on standard error.
pub fn select_track(demuxer: &Demuxer, track: Option<usize>, source: &Source) -> Result<usize> {
    let is_audio = |stream: &Stream| stream.parameters().medium() == media::Type::Audio;
    let streams: Vec<_> = demuxer.streams().filter(is_audio).collect();
    ensure!(!streams.is_empty(), "the file has no audio stream");
    let describe_tracks = || streams.iter().enumerate().map(|(index, stream)| describe_track(index, stream));

    if let Some(track_index) = track {
        ensure!(
            track_index < streams.len(),
            "--track is {track_index}; expected one of the file's audio tracks: {}",
            describe_tracks().collect::<Vec<_>>().join(", ")
        );
        return Ok(streams[track_index].index());
    }

    let is_default = |stream: &Stream| stream.disposition().contains(Disposition::DEFAULT);
    let track_index = streams.iter().position(is_default).unwrap_or(0);
    if streams.len() > 1 {
        let mut descriptions: Vec<_> = describe_tracks().collect();
        let selected = descriptions.remove(track_index);
        eprintln!("speechseg: {source}: using audio track {selected}; --track selects {}", descriptions.join(" or "));
    }
    Ok(streams[track_index].index())
}
