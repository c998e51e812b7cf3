//! `--debug`: the libraries' log, on standard error.

use std::io::Write;

use log::{LevelFilter, Log, Metadata, Record};
use sessum_core::printable;

struct StandardError;

pub(crate) fn enable() {
    // A program that embeds the command line may have a logger already, and then gets the lines.
    let _ = log::set_logger(&StandardError);
    log::set_max_level(LevelFilter::Debug);
}

impl Log for StandardError {
    /// The HTTP client's log could show a header's secret.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("sessum")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let _ = writeln!(std::io::stderr().lock(), "debug: {}", printable(&record.args().to_string()));
        }
    }

    fn flush(&self) {}
}
