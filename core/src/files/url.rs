//! Telling a URL from a path. To the system, `s3://bucket/x` is a file in the folder `s3:`.

use std::path::Path;

use percent_encoding::percent_decode_str;

/// The scheme of `path` in lower case, if it is written as a URL. The rest can hold a password, so this is
/// all of it that belongs in a message.
///
/// One slash is enough, since `dbfs:/x` is written so and Python's `pathlib` makes one of two. A single
/// letter is a Windows drive. Of `jdbc:postgresql://`, the scheme is the last part.
pub fn url_scheme(path: &Path) -> Option<String> {
    let text = path.to_string_lossy();
    let (schemes, _) = text.split_once(":/")?;
    let is_scheme = |name: &str| {
        name.len() > 1
            && name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    if !schemes.split(':').all(is_scheme) {
        return None;
    }
    schemes.rsplit(':').next().map(str::to_ascii_lowercase)
}

/// The path that `name` stands for if it is a `file:` URL, as editors write them. The path may be from any system.
/// Any other name stays as it is, and so does a URL with the name of another host.
pub(crate) fn path_of_url(name: String) -> String {
    let Some(rest) = name.strip_prefix("file://") else { return name };
    let path = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).decode_utf8_lossy();
    match path.as_bytes() {
        [b'/', b'a'..=b'z' | b'A'..=b'Z', b':', ..] => path[1..].to_owned(),
        [b'/', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..] => path.into_owned(),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_never_becomes_a_folder() {
        for (name, path) in [
            ("file:///u/a%20b", "/u/a b"),
            ("file://localhost/u/a", "/u/a"),
            ("file:///c%3A/a", "c:/a"),
            ("file://C:/a", "C:/a"),
            ("file://shed/u/a", "file://shed/u/a"),
            ("/u/a%20b", "/u/a%20b"),
        ] {
            assert_eq!(path_of_url(name.to_owned()), path);
        }
    }

    #[test]
    fn a_url_is_told_from_a_path() {
        let urls = [
            ("S3://bucket/x", "s3"),
            ("dbfs:/mnt/x", "dbfs"),
            ("postgresql+psycopg://a:b@c/d", "postgresql+psycopg"),
            ("jdbc:mysql://a/b", "mysql"),
        ];
        for (url, scheme) in urls {
            assert_eq!(url_scheme(Path::new(url)).as_deref(), Some(scheme));
        }
        for path in ["C:/x", "c://x", r"C:\x", r"\\?\C:/x", "./s3://x", "a/b://x", "12:30:/x", "a:b.db", ":/"]
        {
            assert_eq!(url_scheme(Path::new(path)), None, "{path}");
        }
    }
}
