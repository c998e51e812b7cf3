//! Running the program in a scratch folder, with an empty home, in UTC, and with no other variable.

use std::fs::{self, File};
use std::io::Write;
use std::panic::{RefUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::SystemTime;

use fastrand::Rng;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The folders two levels below `root`, which is laid out as `HARNESS/CASE`. `CASES=aider,crush/early-release` chooses
/// among them.
pub(crate) fn cases(root: &str) -> Vec<PathBuf> {
    let folders = |folder: PathBuf| entries(&folder).into_iter().filter(|path| path.is_dir());
    let chosen = std::env::var("CASES").unwrap_or_default();
    let is_chosen = |case: &PathBuf| chosen.split(',').any(|it| case.starts_with(repository(root).join(it)));
    folders(repository(root)).flat_map(folders).filter(is_chosen).collect()
}

/// Tries each fixture in each of the `rounds`, on all cores, and names those that fail. The random numbers depend only
/// on the case's name and the round, so that a new fixture changes no other's.
pub(crate) fn on_each_fixture(rounds: usize, check: impl Fn(&Path, usize, &mut Rng) + Sync + RefUnwindSafe) {
    let cases = cases("fixtures");
    assert!(!cases.is_empty());
    let (waiting, failures) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    let work = || {
        while let Some(case) = next() {
            let name =
                case.strip_prefix(repository("fixtures")).unwrap().to_str().unwrap().replace('\\', "/");
            for round in 0..rounds {
                let seed =
                    name.bytes().fold(round as u64, |seed, byte| seed.wrapping_mul(257) ^ u64::from(byte));
                if let Err(panic) = catch_unwind(|| check(case, round, &mut Rng::with_seed(seed))) {
                    let said = panic.downcast_ref::<String>().map(String::as_str);
                    let said = said.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                    failures.lock().unwrap().push(format!("{name}, round {round}: {said:.400}"));
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "these fixtures fail:\n{}", failures.join("\n"));
}

pub(crate) fn is_database(bytes: &[u8]) -> bool {
    bytes.starts_with(b"SQLite format 3\0")
}

/// Without waiting for the disk after each statement.
pub(crate) fn open_database(path: &Path) -> rusqlite::Result<rusqlite::Connection> {
    let database = rusqlite::Connection::open(path)?;
    database.execute_batch("PRAGMA synchronous = OFF")?;
    Ok(database)
}

/// A text or blob in a database.
pub(crate) struct Cell {
    pub(crate) column: String,
    pub(crate) bytes: Vec<u8>,
    pub(crate) is_blob: bool,
    table: String,
    row: i64,
}

impl Cell {
    pub(crate) fn all(database: &rusqlite::Connection) -> rusqlite::Result<Vec<Self>> {
        let mut cells = Vec::new();
        let mut columns = database.prepare(
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'",
        )?;
        for names in columns.query_map([], |row| <(String, String)>::try_from(row))? {
            let (table, column) = names?;
            let mut select = database.prepare(&format!(
                "SELECT rowid, CAST(`{column}` AS BLOB), typeof(`{column}`) = 'blob' FROM `{table}` \
                 WHERE typeof(`{column}`) IN ('text', 'blob')"
            ))?;
            for cell in select.query_map([], |row| <(i64, Vec<u8>, bool)>::try_from(row))? {
                let (row, bytes, is_blob) = cell?;
                cells.push(Self { column: column.clone(), bytes, is_blob, table: table.clone(), row });
            }
        }
        Ok(cells)
    }

    /// Whether it has JSON or a binary form, and not just a name or someone's words.
    pub(crate) fn is_structured(&self) -> bool {
        self.is_blob
            || serde_json::from_slice(&self.bytes).is_ok_and(|it: Value| it.is_object() || it.is_array())
    }

    pub(crate) fn set(&self, database: &rusqlite::Connection, bytes: &[u8]) -> rusqlite::Result<()> {
        if self.is_blob {
            self.set_in_row(database, &self.column, bytes)
        } else {
            self.set_in_row(database, &self.column, String::from_utf8_lossy(bytes))
        }
    }

    pub(crate) fn set_in_row(
        &self,
        database: &rusqlite::Connection,
        column: &str,
        value: impl rusqlite::ToSql,
    ) -> rusqlite::Result<()> {
        let Self { table, row, .. } = self;
        database
            .execute(&format!("UPDATE `{table}` SET `{column}` = ? WHERE rowid = {row}"), [value])
            .map(drop)
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Every file below `folder`.
pub(crate) fn files_below(folder: &Path) -> Vec<PathBuf> {
    entries(folder)
        .into_iter()
        .flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] })
        .collect()
}

/// Every file below `folder`, with its bytes.
pub(crate) fn contents_below(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    files_below(folder).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

pub(crate) struct Sandbox {
    _folder: TempDir,
    root: PathBuf,
}

pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("sandbox").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("home")).unwrap();
        Self { _folder: folder, root }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub(crate) fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub(crate) fn set_modified(&self, relative: &str, time: SystemTime) {
        File::options().write(true).open(self.path(relative)).unwrap().set_modified(time).unwrap();
    }

    /// Copies a folder of the repository to `to`. Each `NAME.db.sql` becomes the database `NAME.db`, and
    /// likewise for the other extensions of databases, so that fixtures stay text.
    pub(crate) fn copy(&self, from: impl AsRef<Path>, to: &str) -> &Self {
        let from = repository("").join(from);
        for file in files_below(&from).iter().filter(|file| !file.ends_with("expected.txt")) {
            let relative = format!("{to}/{}", file.strip_prefix(&from).unwrap().display());
            let is_database = |name: &&str| ["db", ".sqlite", ".sqlite3"].iter().any(|it| name.ends_with(it));
            if let Some(database) = relative.strip_suffix(".sql").filter(is_database) {
                let script = fs::read_to_string(file).unwrap();
                open_database(&self.write(database, "").path(database))
                    .unwrap()
                    .execute_batch(&script)
                    .unwrap();
            } else {
                self.write(&relative, fs::read(file).unwrap());
            }
        }
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sessum"));
        command
            .args(arguments)
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", self.path("home"))
            .env("TZ", "UTC")
            .stdin(Stdio::null());
        command
    }

    /// With our own `PATH`, on which a plugin finds its interpreter.
    pub(crate) fn command_for_plugins(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    /// The standard output of a command line without quotes, which must succeed.
    #[track_caller]
    pub(crate) fn succeed(&self, command: &str) -> String {
        let run = self.run_line(command);
        assert_eq!(run.code, 0, "{command}: {}", run.stderr);
        run.stdout
    }

    /// The same, of a command that prints one JSON document.
    #[track_caller]
    pub(crate) fn answer(&self, command: &str) -> Value {
        serde_json::from_str(&self.succeed(command)).unwrap()
    }

    /// Runs a command line without quotes.
    pub(crate) fn run_line(&self, command: &str) -> Run {
        self.run(&command.split(' ').collect::<Vec<_>>())
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Run {
        self.finish(&mut self.command(arguments))
    }

    /// The sandbox's own path is taken out of the output.
    pub(crate) fn finish(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap();
        let text =
            |bytes| String::from_utf8(bytes).unwrap().replace(&format!("{}/", self.root.display()), "");
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The sessions of a `convert` that must succeed.
    pub(crate) fn convert(&self, arguments: &[&str]) -> Vec<Value> {
        let run = self.run(&[&["convert"], arguments].concat());
        assert_eq!(run.code, 0, "{}", run.stderr);
        run.lines()
    }
}

impl Run {
    /// Asserts the exit code, the [`names`] of the sessions, and a part of standard error.
    #[track_caller]
    pub(crate) fn expect(&self, code: i32, sessions: &[&str], said: &str) -> Vec<Value> {
        let lines = self.lines();
        assert_eq!((self.code, names(&lines).as_slice()), (code, sessions), "{}", self.stderr);
        assert!(self.stderr.contains(said), "`{said}` is not in: {}", self.stderr);
        lines
    }

    /// Standard output as one JSON document, whatever the exit code.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub(crate) fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// All the fixtures, in `in`.
pub(crate) fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures", "in");
    sandbox
}

/// Asserts that `command` exits with 2, says `message` and changes no file.
#[track_caller]
pub(crate) fn assert_refused(sandbox: &Sandbox, command: &str, message: &str) {
    let before = contents_below(&sandbox.path(""));
    let run = sandbox.run_line(command);
    assert!(run.code == 2 && run.stderr.contains(message), "{command}: {}", run.stderr);
    assert!(contents_below(&sandbox.path("")) == before, "{command} changed a file");
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// The smallest history: an MCPHost file with one prompt and one reply, on the given day of March 2026.
pub(crate) fn chat(day: u8, prompt: &str) -> String {
    let time = format!("2026-03-{day:02}T12:00:00Z");
    let messages =
        serde_json::json!([{"role": "user", "content": prompt}, {"role": "assistant", "content": "Aye."}]);
    format!(
        r#"{{"created_at":"{time}","updated_at":"{time}","metadata":{{"mcphost_version":"dev"}},"messages":{messages}}}"#
    )
}

/// The lines of a Claude Code session: a prompt at each even number, and a reply at each odd one.
pub(crate) fn log(id: &str, lines: std::ops::Range<usize>) -> String {
    let line = |number: usize| {
        let role = if number.is_multiple_of(2) { "user" } else { "assistant" };
        let message = serde_json::json!({
            "id": format!("msg_{id}{number}"), "role": role, "content": [{"type": "text", "text": "Aye."}],
        });
        let line = serde_json::json!({
            "parentUuid": number.checked_sub(1).map(|parent| format!("{id}-{parent}")),
            "isSidechain": false, "sessionId": id, "type": role, "message": message,
            "uuid": format!("{id}-{number}"), "timestamp": "2026-03-01T12:00:00Z",
        });
        format!("{line}\n")
    };
    lines.map(line).collect()
}

/// The `harness_session_id` of each session, which for a [`chat`] is the name of its file.
pub(crate) fn names(sessions: &[Value]) -> Vec<&str> {
    sessions.iter().map(|session| session["harness_session_id"].as_str().unwrap()).collect()
}
