//! Adapters in any language: programs that are asked about files, and answer in JSON Lines.
//!
//! `docs/plugin-protocol.md` describes the exchange, and `sessum schema plugin-reply` what a program may say.
//!
//! ```no_run
//! use sessum_adapters::plugin::{Limits, Plugins};
//!
//! let plugins = Plugins::start(["examples/kit/kit.py"], Limits::default())?;
//! let (sessions, _) = sessum_core::Reader::new().adapters(plugins.adapters()).discover(["chats"])?.collect();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adapter;
mod answer;
mod copies;
mod dialects;
mod pool;
mod process;
mod reply;
mod report;
mod request;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sessum_core::{Adapter, SharedAdapter};

use self::adapter::Plugin;

/// The newest version of the protocol. New members and new types of reply do not change it.
const PROTOCOL: u32 = 1;

/// Running plugins. The processes of each end when this, and every run that was given its adapter, has been dropped.
#[derive(Default)]
pub struct Plugins(Vec<Arc<Plugin>>);

/// What one plugin may take. Exceeding a limit costs the file or session that it was asked about.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The time for one whole answer.
    pub timeout: Duration,
    /// The size of one whole answer.
    pub answer_bytes: usize,
    /// The processes that may run at once.
    pub processes: NonZeroUsize,
}

impl Default for Limits {
    fn default() -> Self {
        const PROCESSES: NonZeroUsize = NonZeroUsize::MIN.saturating_add(3);
        Self { timeout: Duration::from_secs(60), answer_bytes: 512 << 20, processes: PROCESSES }
    }
}

/// Why a program cannot be used as a plugin.
#[derive(Debug, thiserror::Error)]
#[error("the plugin {} {cause}", program.display())]
pub struct StartError {
    program: PathBuf,
    cause: String,
}

impl Plugins {
    /// Starts each program and has it describe itself. As in a shell, a name without a separator is looked
    /// for in `PATH`. A program that is given twice is started once.
    ///
    /// # Errors
    /// If one does not start, does not describe itself, or names a harness that already has an adapter.
    pub fn start<P: AsRef<Path>>(
        programs: impl IntoIterator<Item = P>,
        limits: Limits,
    ) -> Result<Self, StartError> {
        let mut plugins = Self::default();
        for program in programs {
            let program = program.as_ref();
            if plugins.0.iter().any(|plugin| is_same_program(plugin.program(), program)) {
                continue;
            }
            let refuse = |cause| StartError { program: program.to_owned(), cause };
            let plugin = Plugin::start(program, limits).map_err(refuse)?;
            if plugins.adapters().iter().any(|adapter| adapter.harness() == plugin.harness()) {
                return Err(refuse(format!("reads `{}`, which already has an adapter", plugin.harness())));
            }
            plugins.0.push(Arc::new(plugin));
        }
        Ok(plugins)
    }

    /// The registered adapters and then the plugins, for [`Reader::adapters`](sessum_core::Reader::adapters).
    /// In this order a plugin is never shown a file that a registered adapter claims by its place.
    pub fn adapters(&self) -> Vec<SharedAdapter> {
        let registered = sessum_core::adapters().into_iter().map(SharedAdapter::from);
        registered.chain(self.0.iter().cloned().map(SharedAdapter::from)).collect()
    }

    /// The harness and the program of each plugin.
    pub fn programs(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.0.iter().map(|plugin| (plugin.harness(), plugin.program()))
    }
}

fn is_same_program(a: &Path, b: &Path) -> bool {
    let resolve = |path: &Path| path.canonicalize().ok().filter(|_| path.components().count() > 1);
    a == b || resolve(a).is_some_and(|a| Some(a) == resolve(b))
}
