//! Where a session's file begins, in one that several were joined into.

use sessum_core::discovery::{Seam, Seams};
use sessum_core::json::RawJson;

use super::entry::Header;

/// A file has one header, even a fork's.
pub(super) struct Headers;

impl Seams for Headers {
    fn see(&mut self, record: &RawJson) -> Seam {
        let is_header = record.as_str().contains("\"session\"")
            && record.parse::<Header>().is_some_and(|header| header.kind == "session");
        if is_header { Seam::Start } else { Seam::None }
    }
}
