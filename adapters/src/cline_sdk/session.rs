//! One session in Cline's own terms.

use std::ops::Deref;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer, ser};
use sessum_core::files::Files;
use sessum_core::json::{RawJson, Record};
use sessum_core::model::Finding;

use super::SessionFiles;
use super::stored::{Envelope, Manifest, Sidecar};

/// What could be read of a session's files. One that is absent, or of which nothing could be read, is `None`.
///
/// ```
/// use sessum_adapters::cline_sdk::{Session, find_sessions};
/// use sessum_core::files::Files;
///
/// let manifest = r#"{"session_id":"s1","cwd":"/harbour","exit_code":null,"later":1.50}"#;
/// let cut = r#"{"messages": [{"role": "user", "content": "Tides?"}, {"role": "ass"#;
/// let files = Files::in_memory([("/s1/s1.json", manifest), ("/s1/s1.messages.json", cut)]);
/// let session = Session::read(&files, &find_sessions(&files, "/s1")?[0]);
///
/// assert_eq!(serde_json::to_string(&session.manifest)?, manifest);
/// assert_eq!(session.history.unwrap().messages()[0].role, "user");
/// assert_eq!(session.findings[0].code.as_str(), "cut-file");
/// # Ok::<(), std::io::Error>(())
/// ```
#[non_exhaustive]
pub struct Session {
    /// The manifest.
    pub manifest: Option<Stored<Manifest>>,
    /// The lead agent's history.
    pub history: Option<Stored<Envelope>>,
    /// The context that the latest compaction left.
    pub sidecar: Option<Stored<Sidecar>>,
    /// The histories of the sub-agents and team tasks.
    pub children: Vec<Stored<Envelope>>,
    /// What was wrong with the files; nothing for a clean session.
    pub findings: Vec<Finding>,
}

/// The content of a file, to which it dereferences. It serializes as the file was written, with unknown
/// members, mistyped ones and `null`. That fails for a damaged file, since it would make the loss permanent.
pub struct Stored<T> {
    value: T,
    raw: RawJson,
}

impl Session {
    /// Reads a session's files. Of a damaged history, that is each message that is whole.
    pub fn read(files: &Files, session: &SessionFiles) -> Self {
        let mut findings = Vec::new();
        let found = &mut findings;
        Self {
            manifest: session.manifest.as_ref().and_then(|path| load(files, path, Some, found)),
            history: session.history.as_ref().and_then(|path| load(files, path, Envelope::of, found)),
            sidecar: session.sidecar.as_ref().and_then(|path| load(files, path, Some, found)),
            children: session
                .children
                .iter()
                .filter_map(|path| load(files, path, Envelope::of, found))
                .collect(),
            findings,
        }
    }
}

fn load<F: DeserializeOwned, T>(
    files: &Files,
    path: &Path,
    content: fn(F) -> Option<T>,
    findings: &mut Vec<Finding>,
) -> Option<Stored<T>> {
    let loaded = files.document::<Record<F>>(path);
    findings.extend_from_slice(loaded.findings());
    let Record { value, raw, .. } = loaded.value?;
    Some(Stored { value: content(value)?, raw })
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Serialize for Stored<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The parser has no source text for a value that it read in part.
        if self.raw.as_str() == "null" {
            return Err(ser::Error::custom("the file is damaged"));
        }
        self.raw.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cline_sdk::find_sessions;

    #[test]
    fn a_whole_file_is_written_as_it_was_and_damage_costs_only_the_damaged_messages() {
        let damaged = r#"{"agent":"lead","messages":[{"role":"user"},{"role":oops},{"role":"user"},{"ro"#;
        let odd = r#"[{"role":"user","content":"Cut \ud83c","ts":null,"id":1e3,"*":{}},7]"#;
        let files = Files::in_memory([("/s/s.messages.json", damaged), ("/s/a.messages.json", odd)]);
        let session = Session::read(&files, &find_sessions(&files, "/s/a.messages.json").unwrap()[0]);

        assert_eq!(serde_json::to_string(&session.children[0]).unwrap(), odd);
        assert!(serde_json::to_string(&session.history).is_err());
        assert_eq!(session.history.unwrap().messages().len(), 2);
        let codes: Vec<_> = session.findings.iter().map(|finding| finding.code.as_str()).collect();
        assert_eq!(codes, ["damaged-record", "cut-file", "mistyped-member", "malformed-record"]);
    }
}
