//! Finding sessions: what the walk shows an [`Adapter`](crate::Adapter), and what it gets back.

mod candidate;
mod environment;
pub(crate) mod exported;
mod folder;
mod passed;
pub(crate) mod pruning;
mod seams;
pub(crate) mod walk;

pub use candidate::Candidate;
pub use environment::{Environment, System};
pub use folder::{Collection, FileHead, Folder};
pub use seams::{Seam, Seams};
