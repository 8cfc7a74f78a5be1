//! Writes results to files and to standard output.

mod files;
mod guard;
mod stdout;
mod table;

pub use files::{append_suffix, create_directory, format_write_error, write_atomically};
pub use guard::OutputGuard;
pub use stdout::{STDOUT_WRITE_ERROR, copy_to_stdout, ensure_stdout_is_redirected, print_line};
pub use table::format_table;
