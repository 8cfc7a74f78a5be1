//! Gives the plugin its version and release date.

fn main() {
    // Without this, a change to any file, the manual included, would rebuild the plugin.
    let commits = ".git/logs/HEAD";
    println!("cargo::rerun-if-changed={}", if std::path::Path::new(commits).exists() { commits } else { "Cargo.toml" });
    gst_plugin_version_helper::info();
}
