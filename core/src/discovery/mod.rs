//! Finding sessions: what the walk shows an [`Adapter`](crate::Adapter), and what it gets back.

mod candidate;
mod environment;
mod folder;
pub(crate) mod pruning;
pub(crate) mod walk;

pub use candidate::Candidate;
pub use environment::{Environment, System};
pub use folder::{Collection, FileHead, Folder};
