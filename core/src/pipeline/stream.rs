//! A run that is pulled from, as an iterator.

use std::convert::Infallible;
use std::iter::FusedIterator;
use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use super::{Error, Histories, Report};
use crate::cancellation::Cancellation;
use crate::model::Session;

/// How many results wait for the consumer, beside those in flight. One can be very large.
const WAITING: usize = 4;

/// The sessions of [`Histories`], or what was made of them, in order. They are read on other threads, a bounded
/// way ahead. Dropping it stops that work, and waits until it has stopped.
pub struct Stream<T = Session> {
    results: Receiver<T>,
    cancellation: Cancellation,
    /// `None` once it has been joined.
    thread: Option<JoinHandle<Report>>,
    report: Report,
}

impl Histories {
    /// The sessions, as an iterator that can be sent to another thread.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn sessions(self) -> Result<Stream, Error> {
        self.stream(std::convert::identity)
    }

    /// What `encode` makes of each session, on the thread that finished it.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn stream<T: Send + 'static>(
        mut self,
        encode: impl Fn(Session) -> T + Send + Sync + 'static,
    ) -> Result<Stream<T>, Error> {
        // Dropping the stream must not stop other runs that have the caller's cancellation.
        let cancellation = self.run.reader.cancellation.child();
        self.run.reader.cancellation = cancellation.clone();
        let (sender, results) = mpsc::sync_channel(WAITING);
        let read = move || {
            let Ok(report) = self.process(encode, |result| {
                // The receiver outlives this thread.
                let _ = sender.send(result);
                Ok::<_, Infallible>(())
            });
            report
        };
        let thread = thread::Builder::new().name("sessum".to_owned()).spawn(read).map_err(Error::Threads)?;
        Ok(Stream { results, cancellation, thread: Some(thread), report: Report::default() })
    }
}

impl<T> Stream<T> {
    /// Stops this stream alone, from any thread.
    pub fn cancellation(&self) -> Cancellation {
        self.cancellation.clone()
    }

    /// The report of the run. If sessions are left, it stops the run and the report
    /// [says so](Report::is_cancelled); its counts may then include a few that were never taken.
    pub fn finish(mut self) -> Report {
        self.stop().unwrap_or_else(|panic| resume_unwind(panic));
        std::mem::take(&mut self.report)
    }

    /// The error is the panic of the thread.
    fn stop(&mut self) -> thread::Result<()> {
        let Some(thread) = self.thread.take() else { return Ok(()) };
        self.cancellation.cancel();
        // The thread may be waiting for room in the channel.
        let untaken = self.results.iter().count();
        self.report = thread.join()?;
        self.report.is_cancelled |= untaken > 0;
        Ok(())
    }
}

impl<T> Iterator for Stream<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        if !self.cancellation.is_cancelled()
            && let Ok(result) = self.results.recv()
        {
            return Some(result);
        }
        self.stop().unwrap_or_else(|panic| resume_unwind(panic));
        None
    }
}

impl<T> FusedIterator for Stream<T> {}

impl<T> Drop for Stream<T> {
    fn drop(&mut self) {
        // A panic concerns a result that nobody asked for.
        let _ = self.stop();
    }
}
