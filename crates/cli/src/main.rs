//! The `speechseg` command.

use std::process::ExitCode;

/// Only a URI can need an installed GStreamer plugin. Loading the plugin registry takes longer than the analysis of
/// a short file, and building it on the first run takes seconds.
#[expect(unsafe_code, reason = "GStreamer reads this setting only from the environment")]
fn disable_unused_plugin_registry() {
    let has_uri = std::env::args_os().any(|argument| argument.to_string_lossy().contains("://"));
    if !has_uri && std::env::var_os("GST_TRACERS").is_none() {
        // SAFETY: the process has not started another thread yet.
        unsafe { std::env::set_var("GST_REGISTRY_DISABLE", "yes") };
    }
}

/// By default, glibc returns the memory of each file's analysis to the kernel, and the next file pays for page faults.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "mallopt is a C function")]
fn retain_freed_memory() {
    // SAFETY: the function only sets thresholds of the allocator.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
    }
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    retain_freed_memory();
    disable_unused_plugin_registry();
    speechseg::run()
}
