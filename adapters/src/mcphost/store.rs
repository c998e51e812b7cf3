//! Loading and saving a whole file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use sessum_core::files::Files;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::FindingCode;

use super::file::now;
use super::{Message, Metadata, Session, encode};

/// Why a session could not be loaded or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is absent, damaged, or something that MCPHost would refuse too.
    #[error("cannot load {}: {}", .0.display(), .1)]
    Load(PathBuf, String),
    /// The file could not be replaced, and is as it was.
    #[error("cannot save {}", .0.display())]
    Save(PathBuf, #[source] io::Error),
    /// A [`Manager`](super::Manager) that was made without a path was asked to save.
    #[error("the session has no file to be saved to")]
    NoPath,
}

impl Session {
    /// Reads a whole file. Nothing is salvaged here, since saving would make the loss permanent.
    ///
    /// # Errors
    /// If the file cannot be read, is not valid JSON, or has a member of the wrong type.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let loaded = Files::on_disk().document::<RawJson>(path);
        let fault = loaded.findings().iter().find(|finding| finding.code != FindingCode::ZeroFill);
        let session = match (fault, &loaded.value) {
            (None, Some(value)) => Self::try_from(value),
            _ => Err(fault.map(|fault| fault.message.clone()).unwrap_or_default()),
        };
        session.map_err(|cause| Error::Load(path.to_owned(), cause))
    }

    /// Sets `updated_at`, and replaces the file in one step, so that no reader meets half of it. A new
    /// file is for its owner alone; one that is replaced keeps its permissions.
    ///
    /// # Errors
    /// If the file cannot be written. It is then as it was.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        self.updated_at = now();
        replace(path, self.to_json().as_bytes()).map_err(|source| Error::Save(path.to_owned(), source))
    }

    /// The file's text, indented and escaped as MCPHost does it.
    pub fn to_json(&self) -> String {
        encode::as_go_indents(&RawJson::of(self).to_compact())
    }
}

impl TryFrom<&RawJson> for Session {
    type Error = String;

    /// Refuses what MCPHost would. Every member stays in `rest` too, and is written as it is unless its field changes.
    fn try_from(json: &RawJson) -> Result<Self, String> {
        let Session {
            version,
            created_at,
            updated_at,
            metadata,
            messages,
            sessum_exact,
            sessum_original,
            ..
        } = strictly::<Session<Vec<RawJson>>>(json)?;
        let rest: Members = strictly(json)?;
        check_time(&rest, "created_at")?;
        check_time(&rest, "updated_at")?;
        let metadata =
            metadata.map(|known| Metadata { rest: rest.parse("metadata").unwrap_or_default(), ..known });
        let read = |(json, number)| read_message(json).map_err(|cause| format!("message {number}: {cause}"));
        let messages = messages.iter().zip(1..).map(read).collect::<Result<_, _>>()?;
        Ok(Session {
            version,
            created_at,
            updated_at,
            metadata,
            messages,
            sessum_exact,
            sessum_original,
            rest,
        })
    }
}

fn read_message(json: &RawJson) -> Result<Message, String> {
    let rest: Members = strictly(json)?;
    check_time(&rest, "timestamp")?;
    rest.get("id").map_or(Ok(None), strictly::<Option<String>>)?;
    // The adapter tells a message by its role, but MCPHost loads one that has none.
    let mut with_role = rest.clone();
    if rest.get("role").is_none_or(|role| role.as_str() == "null") {
        with_role.set("role", RawJson::of(""));
    }
    let mut message: Message = strictly(&with_role.into())?;
    for (call, members) in
        message.tool_calls.iter_mut().zip(rest.parse::<Vec<_>>("tool_calls").unwrap_or_default())
    {
        call.rest = members;
    }
    Ok(Message { rest, ..message })
}

fn strictly<T: DeserializeOwned>(json: &RawJson) -> Result<T, String> {
    let mut faults = Vec::new();
    match json.parse_noting(&mut faults) {
        Some(value) if faults.is_empty() => Ok(value),
        _ => Err(faults.join("; ")),
    }
}

fn check_time(members: &Members, name: &str) -> Result<(), String> {
    match members.get(name).map_or(Ok(None), strictly::<Option<String>>)? {
        Some(time) if time.parse::<jiff::Timestamp>().is_err() => Err(format!("`{name}` is not a time")),
        _ => Ok(()),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Through a link, it is the file that is replaced and not the link.
    let place = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .prefix(".mcphost-")
        .suffix(".tmp")
        .tempfile_in(place.parent().unwrap_or(&place))?;
    file.write_all(bytes)?;
    if let Ok(old) = fs::metadata(&place) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_data()?;
    Ok(file.into_temp_path().persist(place)?)
}
