//! The flags that raise the limits on what is read.

use clap::Args;
use clap::builder::RangedU64ValueParser;
use sessum_core::files::{Limit, Limits};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitFlags {
    /// The largest JSON document, or line of JSON Lines, to read: a number, or a size such as 2GB or 4GiB
    #[arg(long, value_name = "BYTES", value_parser = bytes::<usize>, default_value_t = Limits::default().record_bytes)]
    max_record_bytes: usize,

    /// The deepest nesting of arrays and objects to read in one value
    #[arg(
        long,
        value_name = "LEVELS",
        value_parser = RangedU64ValueParser::<usize>::from(Limits::LEAST_NESTING as u64..),
        default_value_t = Limits::default().nesting
    )]
    max_nesting: usize,

    /// The most to unpack of one compressed file or archive [default: 256 times its size, and at least 2GiB]
    #[arg(long, value_name = "BYTES", value_parser = bytes::<u64>)]
    max_decompressed_bytes: Option<u64>,

    /// The most records to read of one session
    #[arg(long, value_name = "N", default_value_t = Limits::default().session_records)]
    max_session_records: u64,
}

impl LimitFlags {
    pub(crate) fn resolve(&self) -> Limits {
        let mut limits = Limits::default();
        limits.record_bytes = self.max_record_bytes;
        limits.nesting = self.max_nesting;
        limits.decompressed_bytes = self.max_decompressed_bytes;
        limits.session_records = self.max_session_records;
        limits
    }
}

/// The flag that a finding names when something is past `limit`.
pub(crate) fn flag_of(limit: Limit) -> Option<&'static str> {
    match limit {
        Limit::RecordBytes => Some("--max-record-bytes"),
        Limit::Nesting => Some("--max-nesting"),
        Limit::DecompressedBytes => Some("--max-decompressed-bytes"),
        Limit::SessionRecords => Some("--max-session-records"),
        _ => None,
    }
}

/// A number of bytes, with units as `dd` and `head` read them: `kB` is 1000, and `K` and `KiB` are 1024.
pub(crate) fn bytes<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let factor = match unit.trim_start().as_bytes() {
        [] | [b'b'] => Some(1),
        [prefix, rest @ ..] => {
            let base = match rest {
                b"b" => Some(1000_u64),
                b"" | b"ib" => Some(1024),
                _ => None,
            };
            let power = b"kmgt".iter().zip(1..).find_map(|(known, power)| (known == prefix).then_some(power));
            base.zip(power).map(|(base, power)| base.pow(power))
        }
    };
    let bytes =
        number.parse::<u64>().ok().zip(factor).and_then(|(number, factor)| number.checked_mul(factor));
    bytes
        .and_then(|bytes| bytes.try_into().ok())
        .ok_or("expected a whole number, such as 4096, 500MB or 2GiB")
}

#[cfg(test)]
mod tests {
    use super::bytes;

    #[test]
    fn sizes_have_decimal_and_binary_units() {
        for (text, size) in
            [("7", 7), ("2kB", 2000), ("2K", 2048), ("3 MiB", 3 << 20), ("1tb", 10_u64.pow(12))]
        {
            assert_eq!(bytes(text), Ok(size), "{text}");
        }
        for text in ["", "GB", "-1", "1.5GB", "2 bits", "99999999999TB"] {
            assert!(bytes::<u64>(text).is_err(), "{text}");
        }
    }
}
