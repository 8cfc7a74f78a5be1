//! The bytes of a file, a pipe or a URI, as an FFmpeg I/O context.

#![expect(unsafe_code, reason = "ffmpeg-next cannot open or probe an I/O context separately from its demuxer")]

use super::gstreamer_source::GstreamerSource;
use crate::interrupt;
use crate::pipeline::source::Source;
use anyhow::{Result, bail, ensure};
use ffmpeg_next::format::context::StreamIo;
use ffmpeg_next::{Dictionary, Error, ffi, format};
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;

const NETWORK_TIMEOUT_MICROSECONDS: &str = "60000000";
const SEEK_SET: c_int = 0;
const SEEK_CUR: c_int = 1;

/// Makes FFmpeg abort a blocking call after an interrupt.
pub const INTERRUPT_CALLBACK: ffi::AVIOInterruptCB = {
    extern "C" fn is_interrupted(_: *mut c_void) -> c_int {
        interrupt::is_requested().into()
    }
    ffi::AVIOInterruptCB { callback: Some(is_interrupted), opaque: ptr::null_mut() }
};

thread_local! {
    // Each lookup compares the names of all demuxers.
    static WAV_FORMAT: *const ffi::AVInputFormat = find_input_format(c"wav");
    static FLAC_FORMAT: *const ffi::AVInputFormat = find_input_format(c"flac");
}

fn find_input_format(name: &CStr) -> *const ffi::AVInputFormat {
    // SAFETY: the name is a C string.
    unsafe { ffi::av_find_input_format(name.as_ptr()) }
}

/// Converts an FFmpeg status code to a result.
pub fn check_status(status: c_int) -> Result<(), Error> {
    if status < 0 { Err(status.into()) } else { Ok(()) }
}

/// The options of FFmpeg's network protocols, whose defaults are to wait forever and to accept any certificate.
pub fn create_network_options() -> Dictionary<'static> {
    let mut options = Dictionary::new();
    options.set("rw_timeout", NETWORK_TIMEOUT_MICROSECONDS);
    options.set("tls_verify", "1");
    options
}

/// Returns the URL by which FFmpeg opens a source. The `file:` prefix keeps a colon in a path from naming a protocol.
pub fn create_url(source: &Source) -> Result<CString> {
    let url = match (source, source.path()) {
        (Source::Stdin, Some(path)) if !path.is_file() => b"pipe:0".to_vec(),
        (_, Some(path)) => [b"file:", path.as_os_str().as_encoded_bytes()].concat(),
        (_, None) => source.to_string().into_bytes(),
    };
    Ok(CString::new(url)?)
}

pub struct ByteStream {
    context: *mut ffi::AVIOContext,
    /// Owns `context` if GStreamer reads the source.
    custom_io: Option<StreamIo>,
    /// The start of the stream, as far as [`Self::probe_format`] has read it.
    header: Vec<u8>,
}

impl ByteStream {
    pub fn open(source: &Source, url: &CStr) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: the dictionary is handed over for the call and then taken back, and the callback has no state.
        let status = unsafe {
            let mut options = create_network_options().disown();
            let flags = ffi::AVIO_FLAG_READ;
            let status = ffi::avio_open2(&raw mut context, url.as_ptr(), flags, &INTERRUPT_CALLBACK, &raw mut options);
            drop(Dictionary::own(options));
            status
        };
        let mut custom_io = None;
        match (check_status(status), source) {
            (Err(Error::ProtocolNotFound), Source::Uri(uri)) => {
                context = custom_io.insert(StreamIo::from_read(GstreamerSource::open(uri)?)?).as_mut_ptr();
            }
            (result, _) => result?,
        }
        Ok(Self { context, custom_io, header: Vec::new() })
    }

    pub fn as_mut_ptr(&mut self) -> *mut ffi::AVIOContext {
        self.context
    }

    fn fields(&self) -> &ffi::AVIOContext {
        // SAFETY: the context lives as long as `self`, and is used by one thread.
        unsafe { &*self.context }
    }

    /// Recognizes the usual formats of corpora, or returns null. Probing all of FFmpeg's formats takes about as long
    /// as the analysis of a short file.
    fn find_format_by_signature(&mut self) -> *const ffi::AVInputFormat {
        match self.read_at::<12>(0) {
            Some([b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E']) => WAV_FORMAT.with(|format| *format),
            Some([b'f', b'L', b'a', b'C', ..]) => FLAC_FORMAT.with(|format| *format),
            _ => ptr::null(),
        }
    }

    /// Identifies the container format, and rewinds the stream.
    pub fn probe_format(&mut self, url: &CStr) -> Result<format::Input> {
        let mut input_format = self.find_format_by_signature();
        let mut status = 0;
        if input_format.is_null() {
            // SAFETY: the context is open, and the other pointers outlive the call.
            status = unsafe {
                ffi::av_probe_input_buffer2(self.context, &raw mut input_format, url.as_ptr(), ptr::null_mut(), 0, 0)
            };
        }
        self.check_read_error()?;
        let &ffi::AVIOContext { buf_ptr, buf_end, .. } = self.fields();
        ensure!(buf_ptr < buf_end, "the file is empty");
        if status < 0 {
            bail!("the file is not audio or video in a known format");
        }
        // SAFETY: the two pointers delimit the unread bytes of the context's buffer.
        self.header = unsafe { std::slice::from_raw_parts(buf_ptr, buf_end.offset_from_unsigned(buf_ptr)) }.to_vec();
        // SAFETY: a successful probe returns a pointer to a static format description.
        Ok(unsafe { format::Input::wrap(input_format.cast_mut()) })
    }

    /// At least the first 2 kB of the stream.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// Reads bytes at an offset, and keeps the position. On a pipe, only the header is available.
    pub fn read_at<const SIZE: usize>(&mut self, offset: u64) -> Option<[u8; SIZE]> {
        if let Some(bytes) = self.header.get(offset as usize..).and_then(|bytes| bytes.first_chunk()) {
            return Some(*bytes);
        }
        if !self.is_seekable() {
            return None;
        }
        let position = self.position();
        let mut bytes = [0; SIZE];
        // SAFETY: the context is open, and `bytes` has space for `SIZE` bytes.
        let read_size = unsafe {
            ffi::avio_seek(self.context, offset as i64, SEEK_SET);
            let read_size = ffi::avio_read(self.context, bytes.as_mut_ptr(), SIZE as c_int);
            ffi::avio_seek(self.context, position as i64, SEEK_SET);
            read_size
        };
        (read_size == SIZE as c_int).then_some(bytes)
    }

    /// Reads `size` bytes, which must fit in a C `int`.
    pub fn read_exact(&mut self, size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(size);
        let requested_size = c_int::try_from(size)?;
        // SAFETY: the context is open, and `bytes` has capacity for `size` bytes.
        let read_size = unsafe { ffi::avio_read(self.context, bytes.as_mut_ptr(), requested_size) };
        self.check_read_error()?;
        ensure!(size == 0 || read_size == requested_size, "the file is truncated at byte {}", self.position());
        // SAFETY: `avio_read` has initialized `size` bytes.
        unsafe { bytes.set_len(size) };
        Ok(bytes)
    }

    pub fn is_seekable(&self) -> bool {
        self.fields().seekable & ffi::AVIO_SEEKABLE_NORMAL != 0
    }

    pub fn position(&self) -> u64 {
        // SAFETY: the context is open.
        let position = unsafe { ffi::avio_seek(self.context, 0, SEEK_CUR) };
        position.max(0) as u64
    }

    /// The size in bytes. It is unknown for a pipe.
    pub fn size(&self) -> Option<u64> {
        // SAFETY: the context is open.
        let size = unsafe { ffi::avio_size(self.context) };
        (size > 0).then_some(size as u64)
    }

    pub fn is_at_end(&self) -> bool {
        self.fields().eof_reached != 0 || self.size().is_some_and(|size| self.position() >= size)
    }

    /// Fails if a read has failed, which many demuxers report as the end of the file.
    pub fn check_read_error(&self) -> Result<()> {
        match check_status(self.fields().error) {
            Ok(()) | Err(Error::Eof) => Ok(()),
            Err(error) => bail!("read error: {error}"),
        }
    }
}

impl Drop for ByteStream {
    fn drop(&mut self) {
        if self.custom_io.is_none() {
            // SAFETY: `avio_open2` created the context, and this value owns it.
            unsafe { ffi::avio_closep(&raw mut self.context) };
        }
    }
}
