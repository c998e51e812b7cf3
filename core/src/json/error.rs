//! Why a value could not be read, with enough about its place to read the rest without it.

use std::fmt;

pub(super) type Result<T> = std::result::Result<T, Error>;

/// Boxed, so that the results passed around on the hot path stay small.
#[derive(Debug)]
pub(super) struct Error(pub(super) Box<Detail>);

#[derive(Debug)]
pub(super) struct Detail {
    pub(super) cause: Cause,
    pub(super) message: String,
    /// Where the grammar broke.
    pub(super) offset: usize,
    /// The offsets of the innermost and the outermost member or element that hold a mismatch.
    pub(super) holders: Option<(usize, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The input ends inside a value.
    End,
    Syntax,
    /// Nested beyond a limit, so that the grammar could not be followed.
    TooDeep,
    /// Valid JSON, but not of the shape that was asked for.
    Mismatch,
    Duplicate(&'static str),
}

impl Error {
    fn new(cause: Cause, message: String, offset: usize) -> Self {
        Self(Box::new(Detail { cause, message, offset, holders: None }))
    }

    #[cold]
    pub(super) fn end(offset: usize) -> Self {
        Self::new(Cause::End, "the text ends inside a value".to_owned(), offset)
    }

    #[cold]
    pub(super) fn expected(what: &str, bytes: &[u8], offset: usize) -> Self {
        if super::scan::skip_space(bytes, offset) >= bytes.len() {
            return Self::end(offset.min(bytes.len()));
        }
        Self::new(Cause::Syntax, format!("expected {what}"), offset)
    }

    #[cold]
    pub(super) fn too_deep(limit: usize, remedy: impl fmt::Display, offset: usize) -> Self {
        let message = format!("a value is nested deeper than the limit of {limit} levels, {remedy}");
        Self::new(Cause::TooDeep, message, offset)
    }

    pub(super) fn breaks_grammar(&self) -> bool {
        matches!(self.0.cause, Cause::End | Cause::Syntax | Cause::TooDeep)
    }

    /// Notes that the error came from within the member or element whose value is at `offset`.
    #[cold]
    #[inline(never)]
    pub(super) fn within(mut self, offset: usize) -> Self {
        self.0.holders = Some((self.0.holders.map_or(offset, |(innermost, _)| innermost), offset));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

// The default messages quote the value at fault. Findings must not: it may be a secret, and equal messages fold.
impl serde::de::Error for Error {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(Cause::Mismatch, message.to_string(), 0)
    }

    #[cold]
    fn invalid_type(_: serde::de::Unexpected<'_>, expected: &dyn serde::de::Expected) -> Self {
        let expected = expected.to_string();
        Self::custom(format_args!(
            "expected {}",
            if expected.starts_with("struct ") { "an object" } else { &expected }
        ))
    }

    #[cold]
    fn invalid_value(found: serde::de::Unexpected<'_>, expected: &dyn serde::de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    #[cold]
    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format_args!("expected one of {}", expected.join(", ")))
    }

    #[cold]
    fn missing_field(field: &'static str) -> Self {
        Self::custom(format_args!("it has no usable `{field}`"))
    }

    #[cold]
    fn duplicate_field(field: &'static str) -> Self {
        Self::new(Cause::Duplicate(field), "it is given again later".to_owned(), 0)
    }
}
