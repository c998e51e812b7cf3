//! The few processes of one plugin, each of which answers many requests.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Limits;
use super::answer::Answer;
use super::process::{Failure, Process};
use super::request::Request;

pub(super) struct Pool {
    program: PathBuf,
    limits: Limits,
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Process>,
    busy: usize,
}

/// The right to one process, which is handed back when this is dropped.
struct Lease<'a> {
    pool: &'a Pool,
    process: Option<Process>,
}

impl Pool {
    pub(super) fn new(program: &Path, limits: Limits) -> Self {
        Self { program: program.to_owned(), limits, state: Mutex::default(), freed: Condvar::new() }
    }

    pub(super) fn program(&self) -> &Path {
        &self.program
    }

    /// The error completes a sentence about the plugin. A process that has failed is not used again.
    pub(super) fn ask(&self, request: &Request<'_>) -> Result<Answer, String> {
        let mut line = serde_json::to_vec(request).map_err(|error| format!("cannot be asked: {error}"))?;
        line.push(b'\n');
        let mut lease = self.lease();
        loop {
            let used = lease.process.take().filter(Process::is_quiet);
            let was_used = used.is_some();
            let mut process = used.map_or_else(|| self.spawn(), Ok)?;
            match process.ask(&line, self.limits) {
                Ok(answer) => {
                    lease.process = Some(process);
                    return Ok(answer);
                }
                // What an earlier request left behind must not cost this one.
                Err(Failure::Ended | Failure::Nonsense(_)) if was_used => {}
                Err(failure) => return Err(process.explain(failure, self.limits)),
            }
        }
    }

    fn spawn(&self) -> Result<Process, String> {
        Process::spawn(&self.program).map_err(|error| {
            let is_bare = self.program.components().count() == 1;
            let advice = match error.kind() {
                io::ErrorKind::NotFound if is_bare && self.program.is_file() => {
                    ". A bare name is looked for in PATH; put ./ before it"
                }
                io::ErrorKind::NotFound if self.program.is_file() => {
                    ". Is the interpreter on its #! line installed?"
                }
                io::ErrorKind::PermissionDenied => ". Is it executable?",
                _ => "",
            };
            format!("cannot be started: {error}{advice}")
        })
    }

    fn lease(&self) -> Lease<'_> {
        let is_full = |state: &mut State| state.busy >= self.limits.processes.get();
        let mut state = self.freed.wait_while(self.state(), is_full).unwrap_or_else(PoisonError::into_inner);
        state.busy += 1;
        Lease { pool: self, process: state.idle.pop() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pool {
    /// All are told to end before any is waited for.
    fn drop(&mut self) {
        for process in &mut self.state().idle {
            process.dismiss();
        }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        state.busy -= 1;
        state.idle.extend(self.process.take());
        self.pool.freed.notify_all();
    }
}
