//! Lets a `GstBaseSink` complete its preroll without blocking the streaming thread.
//!
//! A sink that blocks in PAUSED stalls a `tee`, and then a parallel branch that needs more data never prerolls. With
//! `sync=true` the sink must follow the clock, and blocks as usual.

#![expect(unsafe_code, reason = "the bindings expose neither the preroll method nor the protected fields")]

use glib::translate::ToGlibPtr;
use gst_base::ffi;

/// `GstBaseSink` calls this under the preroll lock. It then commits the state, and waits if `need_preroll` is set.
unsafe extern "C" fn preroll(
    sink: *mut ffi::GstBaseSink,
    _buffer: *mut gst::ffi::GstBuffer,
) -> gst::ffi::GstFlowReturn {
    // SAFETY: `sink` is valid during the call, and a subclass may write these fields under the preroll lock.
    unsafe {
        if ffi::gst_base_sink_get_sync(sink) == 0 {
            (*sink).need_preroll = 0;
            (*sink).have_preroll = 1;
            if ffi::gst_base_sink_is_async_enabled(sink) == 0 {
                // There is no state to commit, and the attempt would set `need_preroll` again.
                (*sink).playing_async = 0;
            }
        }
    }
    gst::ffi::GST_FLOW_OK
}

pub fn install_preroll_method(class: &mut glib::Class<gst_base::BaseSink>) {
    class.as_mut().preroll = Some(preroll);
}

/// Prerolls on a GAP or EOS event, for which `GstBaseSink` does not call the preroll method.
///
/// Call this only from the `event` method, which holds the preroll lock for serialized events.
pub fn preroll_on_event(sink: &gst_base::BaseSink) {
    let sink: *mut ffi::GstBaseSink = sink.to_glib_none().0;
    // SAFETY: the caller holds the preroll lock, and the buffer outlives the call.
    unsafe {
        if (*sink).need_preroll != 0 && ffi::gst_base_sink_get_sync(sink) == 0 {
            let buffer = gst::Buffer::new();
            ffi::gst_base_sink_do_preroll(sink, buffer.as_mut_ptr().cast());
        }
    }
}
