//! What a plugin is asked.

use schemars::JsonSchema;
use serde::Serialize;
use sessum_core::json::RawJson;
use sessum_core::schema::NamedSchema;

use super::reply::AnyJson;

inventory::submit!(NamedSchema::of::<Request<'static>>("plugin-request"));

/// One line of a plugin's standard input. The plugin answers each with any number of lines and then `end`,
/// also when it does not know the type, and ignores the members that it does not know.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Request<'a> {
    /// Asks for one `plugin` line. Only one of a plugin's processes is asked this.
    Describe(Describe),
    /// Asks for a `session` line for each session whose main file this is; for none, if the file is another's.
    Scan(Scan<'a>),
    /// Asks for the records of one session, in reading order.
    Read(Read<'a>),
}

/// The request to say what the plugin reads.
#[derive(Serialize, JsonSchema)]
pub(super) struct Describe {
    /// The newest version of the protocol that sessum speaks.
    pub(super) protocol: u32,
}

/// The request to recognise a file.
#[derive(Serialize, JsonSchema)]
pub(super) struct Scan<'a> {
    /// Where the file is. It may be compressed, or not on the disk at all, so do not open it.
    pub(super) path: &'a str,
    /// Its name, without any `.gz` or `.zst`.
    pub(super) name: &'a str,
    /// Its beginning, decoded. It can end anywhere. With the syntax `sqlite` it is empty.
    pub(super) head: &'a str,
    /// With the syntax `sqlite`, the database to open for reading: a private copy that lasts until `end`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) copy: Option<&'a str>,
    /// With the syntax `jsonl`, the objects that end within `head`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<AnyJson>>")]
    pub(super) records: Option<Vec<RawJson>>,
}

/// The request to read a session.
#[derive(Serialize, JsonSchema)]
pub(super) struct Read<'a> {
    /// The `id` of its `session` line, which another process may have sent.
    pub(super) id: &'a str,
    /// Its files, the main one first.
    pub(super) files: &'a [SessionFile],
    /// Whether content is wanted. If not, a plugin may save time by leaving out `input`, `native`, and
    /// `content` other than that of prompts.
    pub(super) content: bool,
}

/// One of a session's files.
#[derive(Serialize, JsonSchema)]
pub(super) struct SessionFile {
    /// Where the original is. Do not open it.
    pub(super) path: String,
    /// The file to open: a private copy, as the plugin's `syntax` asks, that lasts until `end`.
    pub(super) copy: String,
}
