//! Opens a container, and reads its packets.

#![expect(unsafe_code, reason = "ffmpeg-next always analyzes the streams, and has no accessors for some fields")]

use super::byte_stream::{ByteStream, INTERRUPT_CALLBACK, check_status, create_network_options, create_url};
use crate::interrupt;
use crate::pipeline::source::Source;
use anyhow::{Context, Result, bail, ensure};
use ffmpeg_next::format::{self, stream::Disposition};
use ffmpeg_next::{Dictionary, Error, Packet, Stream, ffi, media};
use std::ffi::CStr;
use std::ptr;
use std::time::Duration;

/// Formats that contain no media, but refer to other files or URLs.
const PLAYLIST_FORMATS: [&str; 6] = ["concat", "dash", "hls", "imf", "sdp", "vobsub"];
/// The smallest value of the WAV demuxer's `max_size` option, in bytes.
const MIN_WAV_PACKET_SIZE: i64 = 1024;

/// The duration of a file, as known before it is decoded.
#[derive(Clone, Copy, Debug)]
pub enum StatedDuration {
    Exact(Duration),
    /// Computed from the file size and the bit rate of the first frames.
    Estimated(Duration),
}

pub struct Demuxer {
    /// Declared first, so that it is closed before the stream from which it reads.
    input: format::context::Input,
    /// `None` for RTSP, whose demuxer opens its own connections.
    bytes: Option<ByteStream>,
    /// The number of bytes before the first packet.
    header_size: u64,
}

/// Converts a timestamp or a duration in a stream's time base to seconds.
pub fn to_seconds(ticks: i64, time_base: ffmpeg_next::Rational) -> Option<f64> {
    (ticks != ffi::AV_NOPTS_VALUE).then(|| ticks as f64 * f64::from(time_base))
}

/// Whether a stream is uncompressed, or has another constant number of bits per sample.
fn has_constant_sample_size(stream: &Stream) -> bool {
    // SAFETY: the function accepts any codec ID.
    unsafe { ffi::av_get_exact_bits_per_sample(stream.parameters().id().into()) > 0 }
}

fn create_demuxer_options(source: &Source, format_name: &str) -> Dictionary<'static> {
    let mut options = create_network_options();
    // These lists apply to every file or URL that the demuxer opens in addition to the source.
    match source {
        Source::Uri(_) => options.set("protocol_blacklist", "file,pipe,fd"),
        Source::File(_) | Source::Stdin => options.set("protocol_whitelist", "none"),
    }
    match format_name {
        // By default, the first 128 kB of 16-bit PCM are searched for every other format, which takes longer than
        // the analysis of a short file.
        "wav" | "w64" => {
            options.set("max_probe_packets", "1");
            options.set("max_size", &MIN_WAV_PACKET_SIZE.to_string());
        }
        "rtsp" => options.set("timeout", "60000000"),
        _ => {}
    }
    options
}

fn read_container_header(
    url: &CStr,
    input: Option<(&mut ByteStream, &format::Input)>,
    options: Dictionary,
) -> Result<format::context::Input, Error> {
    // SAFETY: `avformat_open_input` frees the context on failure. It does not take ownership of a preset `pb`, which
    // the caller keeps open for longer than the context.
    unsafe {
        let mut context = ffi::avformat_alloc_context();
        assert!(!context.is_null(), "out of memory");
        (*context).interrupt_callback = INTERRUPT_CALLBACK;
        let mut input_format = ptr::null();
        if let Some((bytes, probed_format)) = input {
            (*context).pb = bytes.as_mut_ptr();
            input_format = probed_format.as_ptr();
        }
        let mut options = options.disown();
        let status = ffi::avformat_open_input(&raw mut context, url.as_ptr(), input_format, &raw mut options);
        drop(Dictionary::own(options));
        check_status(status)?;
        Ok(format::context::Input::wrap(context))
    }
}

impl Demuxer {
    /// Reads the container's header.
    pub fn open(source: &Source) -> Result<Self> {
        let url = create_url(source)?;
        if matches!(source, Source::Uri(uri) if uri.starts_with("rtsp")) {
            let input = read_container_header(&url, None, create_demuxer_options(source, "rtsp"))?;
            return Ok(Self { input, bytes: None, header_size: 0 });
        }

        let mut bytes = ByteStream::open(source, &url)?;
        let input_format = bytes.probe_format(&url)?;
        let format_name = input_format.name();
        ensure!(
            matches!(source, Source::Uri(_)) || !PLAYLIST_FORMATS.contains(&format_name),
            "the file is a playlist ({format_name}) that refers to other files or URLs; expected a media file"
        );
        let options = create_demuxer_options(source, format_name);
        let input = read_container_header(&url, Some((&mut bytes, &input_format)), options);
        bytes.check_read_error()?;
        let format_description = input_format.description();
        let input =
            input.with_context(|| format!("the file is damaged or truncated: invalid {format_description} header"))?;
        Ok(Self { input, header_size: bytes.position(), bytes: Some(bytes) })
    }

    fn fields(&self) -> &ffi::AVFormatContext {
        // SAFETY: the context lives as long as `self.input`.
        unsafe { &*self.input.as_ptr() }
    }

    /// Whether the header alone describes the file completely, as in PCM WAV, AIFF and SPHERE files.
    fn is_single_pcm_stream(&self) -> bool {
        let has_header = self.fields().ctx_flags & ffi::AVFMTCTX_NOHEADER == 0;
        has_header && self.input.nb_streams() == 1 && has_constant_sample_size(&self.stream(0))
    }

    /// Reads ahead to find the streams, codec parameters and start times that the header omits.
    pub fn analyze_streams(&mut self) -> Result<()> {
        if self.is_single_pcm_stream() {
            return Ok(());
        }
        // SAFETY: the context is open.
        let status = unsafe { ffi::avformat_find_stream_info(self.input.as_mut_ptr(), ptr::null_mut()) };
        check_status(status).context("the file is damaged or truncated: invalid stream parameters")
    }

    /// The first of the demuxer's short names, such as `wav` or `mov`.
    pub fn format_name(&self) -> String {
        self.input.format().name().split(',').next().unwrap_or_default().into()
    }

    /// Whether the container format has any of the given `AVFMT_*` flags.
    pub fn has_format_flags(&self, flags: i32) -> bool {
        // SAFETY: an open context points to a static format description.
        unsafe { (*self.fields().iformat).flags & flags != 0 }
    }

    pub fn bytes(&self) -> Option<&ByteStream> {
        self.bytes.as_ref()
    }

    pub fn bytes_mut(&mut self) -> Option<&mut ByteStream> {
        self.bytes.as_mut()
    }

    pub fn header_size(&self) -> u64 {
        self.header_size
    }

    pub fn is_seekable(&self) -> bool {
        self.bytes().is_some_and(ByteStream::is_seekable)
    }

    pub fn streams(&self) -> impl Iterator<Item = Stream<'_>> {
        self.input.streams()
    }

    pub fn stream(&self, index: usize) -> Stream<'_> {
        self.input.stream(index).expect("the index is that of an existing stream")
    }

    /// The number of audio and video streams, without cover art.
    pub fn count_media_streams(&self) -> usize {
        let is_media = |stream: &Stream| match stream.parameters().medium() {
            media::Type::Audio => true,
            media::Type::Video => !stream.disposition().contains(Disposition::ATTACHED_PIC),
            _ => false,
        };
        self.streams().filter(is_media).count()
    }

    /// The size in bytes of a stream's smallest decodable block, or 0 if it varies.
    pub fn get_block_align(&self, stream_index: usize) -> u64 {
        // SAFETY: the stream owns its parameters.
        let block_align = unsafe { (*self.stream(stream_index).parameters().as_ptr()).block_align };
        block_align.max(0) as u64
    }

    /// The timestamp in seconds that a player shows as zero.
    pub fn start_seconds(&self) -> Option<f64> {
        to_seconds(self.fields().start_time, ffmpeg_next::rescale::TIME_BASE)
    }

    /// The duration in seconds of the longest stream.
    pub fn duration_seconds(&self) -> Option<f64> {
        to_seconds(self.fields().duration, ffmpeg_next::rescale::TIME_BASE)
    }

    /// Returns the duration of a stream or, if that is unknown, of the file.
    pub fn get_stated_duration(&self, stream_index: usize) -> Option<StatedDuration> {
        let stream = self.stream(stream_index);
        let seconds = to_seconds(stream.duration(), stream.time_base()).or(self.duration_seconds());
        if self.is_single_pcm_stream() {
            // The header may have a placeholder for the length, so the file size is the better source.
            let data_size = self.bytes()?.size()?.saturating_sub(self.header_size);
            let bit_rate = stream.parameters().bit_rate();
            let seconds = if bit_rate > 0 { data_size as f64 * 8.0 / bit_rate as f64 } else { seconds? };
            return Duration::try_from_secs_f64(seconds).ok().map(StatedDuration::Exact);
        }
        let duration = Duration::try_from_secs_f64(seconds?).ok()?;
        match self.fields().duration_estimation_method {
            ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM => Some(StatedDuration::Exact(duration)),
            _ => Some(StatedDuration::Estimated(duration)),
        }
    }

    /// Makes the demuxer skip the packets of all streams but one.
    pub fn discard_other_streams(&mut self, stream_index: usize) {
        for mut stream in self.input.streams_mut().filter(|stream| stream.index() != stream_index) {
            // SAFETY: the stream is borrowed mutably from the context.
            unsafe { (*stream.as_mut_ptr()).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
    }

    /// Sets an option of the demuxer. A demuxer without this option is not affected.
    pub fn set_option(&mut self, name: &CStr, value: i64) {
        // SAFETY: a format context is an object with options.
        unsafe {
            ffi::av_opt_set_int(self.input.as_mut_ptr().cast(), name.as_ptr(), value, ffi::AV_OPT_SEARCH_CHILDREN)
        };
    }

    /// Sets the size in bytes of the WAV demuxer's PCM packets. Call this after the first packet, which FFmpeg probes.
    pub fn set_packet_size(&mut self, size: usize) {
        if self.is_single_pcm_stream() {
            self.set_option(c"max_size", MIN_WAV_PACKET_SIZE.max(size as i64));
        }
    }

    /// Returns the next packet of any stream, or `None` at the end of the file.
    pub fn read_packet(&mut self) -> Result<Option<Packet>> {
        let mut previous_error_position = None;
        loop {
            let mut packet = Packet::empty();
            let Err(error) = packet.read(&mut self.input) else { return Ok(Some(packet)) };
            interrupt::check()?;
            let Some(bytes) = &self.bytes else {
                return if error == Error::Eof { Ok(None) } else { Err(error.into()) };
            };
            bytes.check_read_error()?;
            // Some demuxers report an error for the tags or the partial frame at the end of a valid file.
            if error == Error::Eof || bytes.is_at_end() {
                return Ok(None);
            }
            // Most demuxers resynchronize after invalid data.
            let position = Some(bytes.position());
            if position <= previous_error_position {
                bail!("the file is damaged at byte {}: {error}", bytes.position());
            }
            previous_error_position = position;
        }
    }
}
