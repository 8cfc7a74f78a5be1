//! The `speechseg` command: runs the plugin's elements on files, and evaluates the results.

mod command_line;
mod commands;
mod corpus;
mod duration;
mod interrupt;
mod output;
mod pipeline;

use std::process::ExitCode;

/// Runs the command with the process's arguments.
pub fn run() -> ExitCode {
    match initialize().and_then(|()| command_line::run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if interrupt::is_requested() => ExitCode::from(interrupt::EXIT_STATUS),
        Err(error) => {
            eprintln!("speechseg: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn initialize() -> anyhow::Result<()> {
    gst::init()?;
    gstspeechseg::plugin_register_static()?;
    pipeline::decoder::initialize()?;
    interrupt::install_handler()
}
