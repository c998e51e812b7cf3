//! What findings call the limits.

use std::fmt;
use std::sync::OnceLock;

/// One of the [`Limits`](crate::files::Limits). It is displayed as the setting that raises it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// [`Limits::record_bytes`](crate::files::Limits::record_bytes).
    RecordBytes,
    /// [`Limits::nesting`](crate::files::Limits::nesting).
    Nesting,
    /// [`Limits::decompressed_bytes`](crate::files::Limits::decompressed_bytes).
    DecompressedBytes,
    /// [`Limits::session_records`](crate::files::Limits::session_records).
    SessionRecords,
}

static SETTINGS: OnceLock<fn(Limit) -> Option<&'static str>> = OnceLock::new();

impl Limit {
    /// Has findings name the program's own settings, and not the fields of `Limits`. The first call in a process
    /// holds. A limit for which `setting_of` gives nothing keeps the name of its field.
    pub fn name_settings(setting_of: fn(Self) -> Option<&'static str>) {
        SETTINGS.get_or_init(|| setting_of);
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = match self {
            Self::RecordBytes => "`Limits::record_bytes`",
            Self::Nesting => "`Limits::nesting`",
            Self::DecompressedBytes => "`Limits::decompressed_bytes`",
            Self::SessionRecords => "`Limits::session_records`",
        };
        f.write_str(SETTINGS.get().and_then(|setting_of| setting_of(*self)).unwrap_or(field))
    }
}

#[cfg(test)]
mod tests {
    use crate::files::FileError;

    #[test]
    fn without_a_program_a_limit_goes_by_its_field() {
        let said = "it is larger than the limit of 9 bytes, which `Limits::record_bytes` raises";
        assert_eq!(FileError::TooLarge(9).to_string(), said);
    }
}
