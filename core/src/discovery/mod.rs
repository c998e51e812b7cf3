//! Finding sessions: what the walk shows an [`Adapter`](crate::Adapter), and what it gets back.

mod candidate;
mod environment;
pub(crate) mod exported;
mod folder;
mod forest;
pub(crate) mod seams;
pub(crate) mod threads;

pub use candidate::Candidate;
pub(crate) use candidate::Owner;
pub use environment::{Environment, System};
pub use folder::{Collection, FileHead, Folder};
pub use forest::{Tree, trees};
pub use seams::{Seam, Seams};
pub use threads::{join as join_subagents, threads_of_sessions};
