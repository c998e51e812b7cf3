//! Stopping a run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Stops the runs that it was [given to](crate::Reader::cancellation). Its clones are the same switch, and any
/// thread may use one. It cannot be reset.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Switch>);

#[derive(Debug, Default)]
struct Switch {
    is_set: AtomicBool,
    parent: Option<Cancellation>,
}

impl Cancellation {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns at once. A run stops when the sessions that are being read have been.
    pub fn cancel(&self) {
        self.0.is_set.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_set.load(Ordering::Relaxed) || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// One that is cancelled with this one, and can also be cancelled alone.
    pub(crate) fn child(&self) -> Self {
        Self(Arc::new(Switch { is_set: AtomicBool::new(false), parent: Some(self.clone()) }))
    }
}
