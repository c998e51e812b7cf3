//! The identities that [tapes](https://github.com/papercomputeco/tapes) gives sessions and messages, for
//! joining its records with ours.
//!
//! ```
//! use sessum_formats::tapes::{Envelope, Message};
//!
//! let first: Message = serde_json::from_str(r#"{"role": "user", "content": [{"type": "text", "text": "hello"}]}"#)?;
//! let hash = first.hash(None);
//! assert_eq!(Envelope::default().session_id(&hash), Some("af300c6bb7b341e4"));
//! # Ok::<(), serde_json::Error>(())
//! ```

mod envelope;
mod merkle;
mod text;

pub use envelope::{Envelope, EnvelopeError};
pub use merkle::{ContentBlock, Message};
pub use text::{HARNESS_TAGS, fold_white_space, strip_sections};
