//! From paths to finished sessions: discover, read, settle, summarise, and hand over in order.

mod filter;
mod guard;
mod histories;
mod identity;
mod lesser;
mod plan;
mod read;
mod reader;
mod report;
mod schedule;
mod settle;
mod shard;
#[cfg(test)]
mod tests;
pub(crate) mod update;

pub use filter::Filter;
pub(crate) use guard::guarded;
pub use histories::Histories;
pub use identity::Identity;
pub use reader::{Detail, Error, Reader};
pub use report::{HarnessTally, Location, Report};
pub use shard::{Shard, ShardError};
