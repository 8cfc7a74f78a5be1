//! Writes to standard output. A closed pipe is an error, not a panic.

use anyhow::{Context, Result, ensure};
use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};

pub const STDOUT_WRITE_ERROR: &str = "cannot write to standard output";

pub fn copy_to_stdout(mut bytes: impl Read) -> Result<()> {
    let mut stdout = io::stdout().lock();
    io::copy(&mut bytes, &mut stdout).context(STDOUT_WRITE_ERROR)?;
    stdout.flush().context(STDOUT_WRITE_ERROR)
}

pub fn print_line(text: impl Display) -> Result<()> {
    copy_to_stdout(format!("{text}\n").as_bytes())
}

/// Fails if binary output would go to a terminal.
pub fn ensure_stdout_is_redirected() -> Result<()> {
    ensure!(!io::stdout().is_terminal(), "the output is binary: set --out-dir, or redirect standard output");
    Ok(())
}
