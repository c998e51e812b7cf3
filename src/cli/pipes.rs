//! Standard input and the shell's `<(...)` as paths.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sessum_core::files::Files;

const STANDARD_INPUT: &str = "/dev/stdin";

/// Any other named pipe is refused, since opening it waits for a writer who may never come.
pub(crate) fn is_pipe(path: &Path) -> bool {
    let is_descriptor =
        path.parent().is_some_and(|it| it == Path::new("/dev/fd") || it == Path::new("/proc/self/fd"));
    is_standard_input(path) || (is_descriptor && path.metadata().is_ok_and(|it| !it.is_dir()))
}

fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-" || path == Path::new(STANDARD_INPUT)
}

/// Reads each pipe among `paths` to its end, and returns `files` with those as regular files.
pub(crate) fn drain(paths: &mut [PathBuf], mut files: Files) -> anyhow::Result<Files> {
    let mut drained = Vec::new();
    for path in paths.iter_mut().filter(|path| is_pipe(path)) {
        if is_standard_input(path) {
            *path = STANDARD_INPUT.into();
        }
        if drained.contains(path) {
            continue;
        }
        let with_pipe = if is_standard_input(path) {
            ensure!(
                !io::stdin().is_terminal(),
                "standard input is a terminal: pipe a history into it, or name a PATH"
            );
            files.with_stream(path, io::stdin().lock())
        } else {
            File::open(&*path).and_then(|pipe| files.with_stream(path, pipe))
        };
        files = with_pipe.with_context(|| format!("cannot read {}", path.display()))?;
        drained.push(path.clone());
    }
    Ok(files)
}
