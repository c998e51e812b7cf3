//! Reading and writing JSON the way histories need it: fast over long strings, and forgiving of damage.
//!
//! An adapter describes its format with plain `#[derive(Deserialize)]` structs and names no parser.
//! The parser behind [`SessionBuilder::document`](crate::SessionBuilder::document),
//! [`Lines`](crate::files::Lines) and [`Text::parse`] differs from a strict one in these ways:
//!
//! | Input | Reading |
//! |---|---|
//! | a member or element of the wrong type | left out of the struct, and reported with its value |
//! | a member given twice | the last one counts |
//! | a struct member that is `null` | absent |
//! | an integer written as `12.0` or `"12"` | 12 |
//! | a lone surrogate, a bad escape or a raw control character in a string | U+FFFD, or the characters as they stand |
//! | NUL bytes between tokens, a comma before a closing bracket | white space |
//! | a damaged or cut element of [`Records`] | reported; its neighbours are read |
//!
//! These types keep the reading cheap. Avoid `flatten`, `untagged`, tagged enums and `serde_json::Value`,
//! which work but decode everything they touch: give one struct the optional members of every variant.
//!
//! | Type | For |
//! |---|---|
//! | [`Text`] | any string that may be long; `String` suits ids and names |
//! | [`RawJson`] | a value that is passed on as written |
//! | [`Members`] | the members that a struct has no field for |
//! | [`TextOr`] | a value that is either a string or something else |
//! | [`Shape`] | a value that may be of any type, such as what a tool returned |
//! | [`Record`], [`Records`] | a value with its position and its source text |
//!
//! ```
//! use serde::Deserialize;
//! use sessum_core::{Text, json::Members};
//!
//! #[derive(Deserialize)]
//! struct Message {
//!     content: Text,
//!     tokens: Option<u64>,
//!     #[serde(default, rename = "*")]
//!     rest: Members,
//! }
//!
//! let line = Text::from(r#"{"content": "caf\u00e9", "tokens": "12", "mood": "calm"}"#);
//! let message: Message = line.parse().unwrap();
//! assert_eq!(message.content.as_str(), "café");
//! assert_eq!(message.tokens, Some(12));
//! assert_eq!(message.rest.get("mood").unwrap().as_str(), r#""calm""#);
//! ```

mod block;
pub(crate) mod bounds;
mod canonical;
mod containers;
mod error;
pub(crate) mod escape;
pub(crate) mod handoff;
mod parser;
mod raw;
mod records;
pub(crate) mod salvage;
mod scan;
mod shape;
#[cfg(test)]
mod tests;
pub(crate) mod write;

#[cfg(doc)]
use crate::text::Text;
pub use canonical::to_canonical;
pub use raw::{Members, RawJson};
pub use records::{Record, Records, TextOr};
pub use shape::Shape;
pub use write::{write_compact, write_indented};
