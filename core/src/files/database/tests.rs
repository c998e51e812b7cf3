//! A database in each state that its harness can leave it in, and what the harness does meanwhile.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tempfile::TempDir;

use super::{Database, Origin};
use crate::files::{FileError, Files};
use crate::json::RawJson;

/// With this limit every database is read in place, and with the other from memory.
const LIMITS: [u64; 2] = [0, u64::MAX];

const OURS: &str = "pragma application_id = 0x7365736d";
const WAL: &str = "pragma journal_mode = wal";

struct Home {
    folder: TempDir,
}

impl Home {
    /// Its table has 200 rows, each on a page of its own and with `n` at 1.
    fn new(pragmas: &str) -> Self {
        let home = Self::empty();
        let rows = "create table t(n, padding); create table account(token);
            with recursive r(i) as (select 1 union all select i + 1 from r where i < 200)
            insert into t select 1, zeroblob(3000) from r";
        home.connect().execute_batch(&format!("{pragmas}; {rows}")).unwrap();
        home
    }

    fn empty() -> Self {
        Self { folder: tempfile::Builder::new().prefix("odd #% é").tempdir().unwrap() }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("index.db")
    }

    fn connect(&self) -> Connection {
        let connection = Connection::open(self.path()).unwrap();
        connection.busy_timeout(std::time::Duration::ZERO).unwrap();
        connection
    }

    /// Runs `sql` in another process, which waits for no lock, and returns whether that worked.
    #[cfg(unix)]
    fn lets_another_run(&self, sql: &str) -> bool {
        let script = "import sqlite3, sys
it = sqlite3.connect(sys.argv[1], timeout=0); it.executescript(sys.argv[2]); it.close()";
        let mut python = std::process::Command::new("python3");
        python.args(["-c", script]).arg(self.path()).arg(sql).output().unwrap().status.success()
    }

    fn open(&self, small_bytes: u64) -> Database {
        let mut origin = Origin::new(self.path());
        origin.small_bytes = small_bytes;
        Database::at(origin).unwrap()
    }

    fn contents(&self) -> Vec<(String, Vec<u8>)> {
        let entries = Files::on_disk().list(self.folder.path()).unwrap();
        entries.iter().map(|entry| (entry.name().to_owned(), fs::read(entry.path()).unwrap())).collect()
    }

    /// What a copy or a crash leaves of the files as they are now, less those that end in `lost`.
    fn copy_without(&self, lost: &str) -> Self {
        let copy = Self::empty();
        for (name, bytes) in self.contents().iter().filter(|(name, _)| !name.ends_with(lost)) {
            fs::write(copy.folder.path().join(name), bytes).unwrap();
        }
        copy
    }
}

fn total(database: &Database) -> i64 {
    let mut total = None;
    database.query("select sum(n) as total from t", &[], |row| total = row.integer("total")).unwrap();
    total.unwrap()
}

/// The sum that each way of reading gives, from the disk, from a backup and compressed.
#[track_caller]
fn assert_reads_without_a_trace(home: &Home, expected: i64) {
    let before = home.contents();
    for limit in LIMITS {
        let database = home.open(limit);
        assert_eq!(total(&database), expected, "{limit}");
        assert!(home.contents() == before, "{limit}");
        drop(database);
        assert!(home.contents() == before, "{limit}");
    }
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let forms = before.iter().flat_map(|(name, bytes)| {
        [(format!("/{name}"), bytes.clone()), (format!("/{name}.gz"), gzip(bytes))]
    });
    let files = Files::in_memory(forms);
    for path in ["/index.db", "/index.db.gz"] {
        assert_eq!(total(&files.database(Path::new(path)).unwrap()), expected, "{path}");
    }
}

#[test]
fn every_state_at_rest_is_read_and_left_as_it_was() {
    assert_reads_without_a_trace(&Home::new(""), 200);
    let home = Home::new(WAL);
    assert_reads_without_a_trace(&home, 200);

    let harness = home.connect();
    harness.execute_batch("update t set n = 2; pragma cache_size = 5; begin; update t set n = 3").unwrap();
    for (lost, expected) in [("nothing", 400), ("-shm", 400), ("-wal", 200)] {
        assert_reads_without_a_trace(&home.copy_without(lost), expected);
    }
}

#[test]
fn a_transaction_that_a_crash_cut_short_is_rolled_back_in_memory() {
    let home = Home::new("");
    let (before, harness) = (home.contents(), home.connect());
    harness
        .execute_batch("pragma cache_size = 5; begin; update t set n = 3; insert into t select * from t")
        .unwrap();
    assert!(home.contents()[0] != before[0]);
    assert_reads_without_a_trace(&home.copy_without("nothing"), 200);
}

#[test]
fn all_threads_see_one_state_while_a_harness_runs() {
    let home = Home::new(WAL);
    let harness = home.connect();
    harness.execute_batch("update t set n = 2").unwrap();
    let database = home.open(0);
    for _ in 0..3 {
        harness.execute_batch("update t set n = n + 1").unwrap();
        harness.query_row("pragma wal_checkpoint(truncate)", [], |_| Ok(())).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert_eq!(total(&database), 400));
            }
        });
    }
}

#[cfg(unix)]
#[test]
fn a_harness_that_starts_meanwhile_is_not_locked_out_and_spoils_nothing() {
    let (write, fold) = ("update t set n = 2", "update t set n = 2; pragma wal_checkpoint(truncate)");
    // Only a large database whose own file has changed is read anew.
    for (mode, work, in_place) in [(WAL, write, 200), (WAL, fold, 400), ("", write, 400), ("", WAL, 200)] {
        for (limit, expected) in LIMITS.into_iter().zip([in_place, 200]) {
            let home = Home::new(mode);
            let file = fs::File::options().write(true).open(home.path()).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            drop(file);
            let database = home.open(limit);
            assert!(home.lets_another_run(work), "{mode}; {work}");
            assert_eq!(total(&database), expected, "{mode}; {work}; {limit}");
        }
    }
}

#[cfg(unix)]
#[test]
fn our_own_stays_locked_whatever_else_looks_at_it() {
    let home = Home::new(OURS);
    let database = home.open(0);
    Files::on_disk().head(&home.path(), 100).unwrap();
    drop(home.open(0));
    assert!(!home.lets_another_run("update t set n = 2"));
    assert_eq!(total(&database), 200);
    drop(database);
    assert!(home.lets_another_run("update t set n = 2"));
}

#[cfg(unix)]
#[test]
fn our_own_keeps_its_state_if_it_rests_in_wal_mode() {
    let home = Home::new(&format!("{OURS}; {WAL}"));
    let database = home.open(0);
    Files::on_disk().head(&home.folder.path().join("index.db-shm"), 100).unwrap();
    assert!(home.lets_another_run("update t set n = 2; pragma wal_checkpoint(truncate)"));
    assert_eq!(total(&database), 200);
}

#[test]
fn rows_have_their_columns_by_name_and_what_is_no_database_is_refused() {
    let home = Home::new("create table u(n, s); insert into u values (7, 'x'), (8, 'y')");
    for limit in LIMITS {
        let (database, mut rows) = (home.open(limit), Vec::new());
        let sql = "select * from u where s = ?";
        database.query(sql, &["x"], |row| rows.push(RawJson::from(row.to_members()).to_compact())).unwrap();
        assert_eq!(rows, [r#"{"n":7,"s":"x"}"#]);
        assert_eq!(database.columns("u").unwrap(), ["n", "s"]);
        assert!(database.query("delete from u", &[], |_| ()).is_err());
    }
    fs::write(home.path(), "not a database at all").unwrap();
    assert!(matches!(Files::on_disk().database(&home.path()), Err(FileError::Database(_))));
}
