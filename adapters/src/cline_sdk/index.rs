//! Cline's list of sessions: `sessions.db`, or `sessions.index.json` where SQLite could not be opened.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sessum_core::files::{Database, FileError, Files};
use sessum_core::json::{Members, RawJson, Record};
use sessum_core::model::{Finding, FindingCode, Timestamp};
use sessum_core::{SessionBuilder, Text};

use super::ids::{self, SubSessionId};
use super::stored::Manifest;

pub(super) const JSON_INDEX: &str = "sessions.index.json";
const DATABASE: &str = "sessions.db";

/// Either form of the index, which has a row for each session, sub-agent and team task. It is opened
/// without a trace, also while Cline runs, and rows that are only in the write-ahead log are seen.
///
/// ```
/// use std::path::Path;
///
/// use sessum_adapters::cline_sdk::Index;
/// use sessum_core::files::Files;
///
/// let path = Path::new("/data/sessions/sessions.index.json");
/// let files = Files::in_memory([(path, r#"{"version": 1, "sessions": {
///     "s1": {"sessionId": "s1", "status": "completed"},
///     "s1__scout": {"sessionId": "s1__scout", "parentSessionId": "s1", "prompt": "Find the buoy."}
/// }}"#)]);
///
/// let index = Index::open(&files, path)?;
/// assert_eq!(index.ids().count(), 2);
/// assert_eq!(index.row("s1")?.unwrap().status.as_deref(), Some("completed"));
/// let child = index.children("s1").next().unwrap();
/// assert_eq!(index.row(child)?.unwrap().prompt.as_ref().unwrap(), "Find the buoy.");
/// # Ok::<(), sessum_core::files::FileError>(())
/// ```
pub struct Index {
    database: Option<Database>,
    /// Every id, with its row if the index is JSON.
    entries: BTreeMap<String, Option<RawJson>>,
    /// The ids of the children, by their root's token.
    children: BTreeMap<String, Vec<String>>,
}

/// A row of the [`Index`], whose members are in snake case or in camel case.
#[derive(Deserialize)]
pub struct IndexRow {
    source: Option<String>,
    /// When it began.
    #[serde(alias = "startedAt")]
    pub started_at: Option<Timestamp>,
    #[serde(alias = "endedAt")]
    ended_at: Option<Timestamp>,
    /// The state of the process, not of the work.
    pub status: Option<String>,
    provider: Option<String>,
    model: Option<String>,
    cwd: Option<String>,
    /// For a child of any depth, the root.
    #[serde(alias = "parentSessionId")]
    pub parent_session_id: Option<String>,
    /// For a sub-agent, the agent that spawned it. If no row has that `agent_id`, it is the lead or a teammate.
    #[serde(alias = "parentAgentId")]
    pub parent_agent_id: Option<String>,
    /// A child's agent.
    #[serde(alias = "agentId")]
    pub agent_id: Option<String>,
    /// The first prompt, or a child's task.
    pub prompt: Option<Text>,
    metadata: Option<Members>,
    metadata_json: Option<Text>,
}

impl IndexRow {
    /// A session's row repeats its manifest, and stands in for one that is lost.
    fn into_manifest(self) -> Manifest {
        let Self { source, started_at, ended_at, status, cwd, .. } = self;
        let metadata = self.metadata.or_else(|| self.metadata_json?.parse()).unwrap_or_default();
        let named = [("provider", self.provider), ("model", self.model)];
        let rest = named.into_iter().filter_map(|(name, value)| Some((name, RawJson::of(&value?)))).collect();
        Manifest { source, started_at, ended_at, status, cwd, metadata, rest, ..Manifest::default() }
    }
}

impl Index {
    /// Opens `path` as JSON if its name says so, and otherwise as a database.
    ///
    /// # Errors
    /// If it cannot be read, or is damaged. A database without tables is an empty index.
    pub fn open(files: &Files, path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let mut index = Self { database: None, entries: BTreeMap::new(), children: BTreeMap::new() };
        if path.file_name().is_some_and(|name| name.to_string_lossy().contains(".json")) {
            index.load_json(files, path)?;
        } else {
            index.load_database(files.database(path)?)?;
        }
        Ok(index)
    }

    /// The ids of all rows, in order.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The ids of the sub-agents and team tasks of the session `root`, of every depth.
    pub fn children(&self, root: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.children.get(&ids::token(root)).into_iter().flatten().map(String::as_str)
    }

    /// The row of the session, sub-agent or team task `id`, if there is one.
    ///
    /// # Errors
    /// If that row is damaged. The others may still be read.
    pub fn row(&self, id: &str) -> Result<Option<Record<IndexRow>>, FileError> {
        match (self.entries.get(id), &self.database) {
            (Some(Some(row)), _) => row.parse().map(Some).ok_or_else(|| invalid("a row is not an object")),
            (Some(None), Some(database)) => {
                let mut found = None;
                let sql = "select * from sessions where session_id = ?";
                database.query(sql, &[id], |row| found = RawJson::from(row.to_members()).parse())?;
                Ok(found)
            }
            _ => Ok(None),
        }
    }

    fn load_json(&mut self, files: &Files, path: &Path) -> Result<(), FileError> {
        #[derive(Deserialize)]
        struct File {
            sessions: Members,
        }

        let loaded = files.document::<File>(path);
        let fault = loaded.findings().first().map(|finding| finding.message.clone());
        for (id, row) in loaded.value.ok_or_else(|| invalid(&fault.unwrap_or_default()))?.sessions {
            let parent = row.parse::<IndexRow>().and_then(|row| row.parent_session_id);
            self.add(id.to_string(), parent, Some(row));
        }
        Ok(())
    }

    fn load_database(&mut self, database: Database) -> Result<(), FileError> {
        let columns = database.columns("sessions")?;
        let has = |name| columns.iter().any(|column| column == name);
        if has("session_id") {
            let parent = if has("parent_session_id") { "parent_session_id" } else { "null" };
            database.query(&format!("select session_id, {parent} as parent from sessions"), &[], |row| {
                if let Some(id) = row.string("session_id") {
                    self.add(id, row.string("parent"), None);
                }
            })?;
        }
        self.database = Some(database);
        Ok(())
    }

    fn add(&mut self, id: String, parent: Option<String>, row: Option<RawJson>) {
        let root = parent.or_else(|| Some(SubSessionId::parse(&id)?.root().to_owned()));
        if let (None, Some(root)) = (self.entries.insert(id.clone(), row), root) {
            self.children.entry(ids::token(&root)).or_default().push(id);
        }
    }
}

fn invalid(message: &str) -> FileError {
    io::Error::new(io::ErrorKind::InvalidData, message).into()
}

/// What the indexes say about one session.
#[derive(Default)]
pub(super) struct Family {
    /// Only looked up when the manifest is lost.
    pub(super) root: Option<Manifest>,
    /// By id, each with the index that it is from.
    pub(super) children: BTreeMap<String, (Record<IndexRow>, PathBuf)>,
}

/// The indexes of one sessions folder, each with its path.
struct Indexes(Vec<(PathBuf, Result<Index, FileError>)>);

impl Family {
    /// Asks the indexes of the sessions folder that `file` is in.
    pub(super) fn read(
        id: &str,
        file: &Path,
        database_folder: Option<&Path>,
        wants_root: bool,
        session: &mut SessionBuilder<'_>,
    ) -> Self {
        let mut family = Self::default();
        let Some(sessions) = file.ancestors().nth(2) else { return family };
        let files = session.files();
        for (path, index) in &files.shared(sessions, || Indexes::open(files, sessions, database_folder)).0 {
            let mut faults = Vec::new();
            match index {
                Err(error) => faults.push(error.to_string()),
                Ok(index) => {
                    let mut row = |id| index.row(id).map_err(|error| faults.push(error.to_string())).ok()?;
                    for child in index.children(id) {
                        if let Some(row) = row(child) {
                            family.children.entry(child.to_owned()).or_insert_with(|| (row, path.clone()));
                            session.set_source(path, 0);
                        }
                    }
                    if wants_root
                        && family.root.is_none()
                        && let Some(row) = row(id)
                    {
                        family.root = Some(row.value.into_manifest());
                        session.set_source(path, 0);
                    }
                }
            }
            for fault in faults {
                session.add_finding(Finding::new(FindingCode::UnreadableIndex, fault).in_file(path));
            }
        }
        family
    }
}

/// What [`Family::read`] can find.
pub(super) fn revision(id: &str, file: &Path, database_folder: Option<&Path>, files: &Files) -> String {
    let Some(sessions) = file.ancestors().nth(2) else { return String::new() };
    let rows = |index: &Index| {
        index.children(id).chain([id]).map(|id| index.row(id).map(|row| Some(row?.raw))).collect::<Vec<_>>()
    };
    let indexes = files.shared(sessions, || Indexes::open(files, sessions, database_folder));
    format!("{:?}", indexes.0.iter().map(|(_, index)| index.as_ref().map(rows)).collect::<Vec<_>>())
}

impl Indexes {
    fn open(files: &Files, sessions: &Path, database_folder: Option<&Path>) -> Self {
        // Elsewhere, a `db/sessions.db` is some other program's, and may hold its users' tokens.
        let is_in_data_folder =
            sessions.file_name().is_some_and(|name| name.to_string_lossy().starts_with("sessions"));
        let usual = if is_in_data_folder { Some(sessions.with_file_name("db")) } else { None };
        let mut databases: Vec<_> =
            database_folder.into_iter().chain(usual.as_deref()).map(|folder| folder.join(DATABASE)).collect();
        databases.dedup();
        databases.retain(|path| files.size(path).is_some());
        let paths = databases.into_iter().chain(files.find(&sessions.join(JSON_INDEX)));
        Self(paths.map(|path| (path.clone(), Index::open(files, path))).collect())
    }
}
