//! Handles SIGINT and SIGTERM. Running work stops at its next check, and writes no partial file.

use anyhow::{Result, ensure};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// The status that a shell reports for a process that SIGINT ended.
pub const EXIT_STATUS: u8 = 130;
/// The process exits after this time even if a thread is blocked, for example on an idle pipe.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

pub fn install_handler() -> Result<()> {
    ctrlc::set_handler(|| {
        IS_REQUESTED.store(true, Ordering::Relaxed);
        std::thread::sleep(SHUTDOWN_TIMEOUT);
        std::process::exit(EXIT_STATUS.into());
    })?;
    Ok(())
}

pub fn is_requested() -> bool {
    IS_REQUESTED.load(Ordering::Relaxed)
}

/// Fails after an interrupt.
pub fn check() -> Result<()> {
    ensure!(!is_requested(), "interrupted");
    Ok(())
}
