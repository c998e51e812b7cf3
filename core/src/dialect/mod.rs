//! Messages and usage in the shapes of the providers' APIs, which many harnesses store as they are.
//!
//! | API | Message | Usage | Its input count |
//! |---|---|---|---|
//! | Anthropic Messages | [`anthropic::Message`] | [`anthropic::Usage`] | leaves the cache out |
//! | OpenAI chat | [`openai::Message`] | [`openai::Usage`] | includes the cache |
//! | OpenAI Responses | [`responses::Message`], [`responses::Response`] | [`responses::Usage`] | includes the cache |
//! | Gemini | [`gemini::Message`] | [`gemini::Usage`] | includes the cache |
//!
//! Give an adapter's record a field of one of these types, and pass it to
//! [`SessionBuilder::message`](crate::builder::SessionBuilder::message):
//!
//! ```
//! use serde::Deserialize;
//! use sessum_core::dialect::openai;
//! use sessum_core::model::Timestamp;
//! use sessum_core::{Key, SessionBuilder};
//!
//! #[derive(Deserialize)]
//! struct Line {
//!     id: String,
//!     time: Option<Timestamp>,
//!     model: Option<String>,
//!     message: openai::Message,
//!     usage: Option<openai::Usage>,
//! }
//!
//! fn read(line: Line, session: &mut SessionBuilder<'_>) {
//!     session.message(&line.message).key(Key::new(&line.id)).at(line.time).model(line.model).usage(&line.usage);
//! }
//! ```
//!
//! An adapter with rules of its own takes a message apart with [`Message::to_neutral`], changes what it must, and
//! reports that. Each module also has `blocks`, for content alone.
//!
//! What has no place in the model is kept under `native`. A member of a part is named by its path there, such as
//! `content[0].citations`, and left out if it is null or empty. A part with no neutral form is an `unknown` block.
//!
//! A message's other members are [`Members`](crate::json::Members), which can be looked into. Where they are only
//! kept, `Message<Leftovers>` is faster.
//!
//! The types can be written, too. [`FromNeutral`] makes them. One that was read is written with the members that it
//! had, except those that were null; the parts of its content are written as they were read, whatever their fields
//! hold since.

pub mod anthropic;
pub mod gemini;
mod neutral;
mod object;
pub mod openai;
mod report;
pub mod responses;
#[cfg(test)]
mod tests;
mod tokens;
mod unused;

pub use self::neutral::{FromNeutral, Message, Neutral, Role, ToolCall, ToolResult};
pub use self::report::MessageMut;
pub use self::tokens::{Terms, Tokens};
