//! Incremental destinations, driven through the library so that a test can afford hundreds of runs.

use std::cell::Cell;
use std::fs;
use std::num::NonZeroUsize;
use std::time::{Duration, SystemTime};

use rusqlite::types::Value as Sql;
use serde_json::Value;
use sessum::formats::{Target, formats};
use sessum::{Reader, Report};

use crate::sandbox::{Sandbox, files_below};

pub(crate) const FORMATS: [&str; 4] = ["sqlite", "ndjson", "csv", "parquet"];

const COUNTS: [&str; 4] = ["fresh_input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"];

/// Histories in `in`, and a destination for each format, named after it.
pub(crate) struct World {
    pub(crate) sandbox: Sandbox,
    pub(crate) reader: Reader,
    pub(crate) remake: bool,
    clock: Cell<u64>,
}

impl World {
    pub(crate) fn new(jobs: usize) -> Self {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.path("in")).unwrap();
        Self {
            sandbox,
            reader: Reader::new().jobs(NonZeroUsize::new(jobs).unwrap()),
            remake: false,
            clock: Cell::new(1_700_000_000),
        }
    }

    /// The file gets a time long past, since one that was just written is always read again.
    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = format!("in/{name}");
        self.clock.set(self.clock.get() + 1);
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(self.clock.get());
        self.sandbox.write(&path, bytes).set_modified(&path, time);
    }

    pub(crate) fn delete(&self, name: &str) {
        fs::remove_file(self.sandbox.path(&format!("in/{name}"))).unwrap();
    }

    pub(crate) fn run(&self, format: &str) -> Report {
        self.run_into(format, format)
    }

    fn run_into(&self, format: &str, out: &str) -> Report {
        let histories = self.reader.clone().discover([self.sandbox.path("in")]).unwrap();
        let format = formats().into_iter().find(|it| it.name() == format).unwrap();
        let mut target = Target::at(self.sandbox.path(out));
        target.remake = self.remake;
        format.export(histories, &target).unwrap().report
    }

    /// What one run into a new destination gives.
    pub(crate) fn fresh(&self, format: &str) -> Vec<String> {
        let place = self.sandbox.path("fresh");
        let _ = fs::remove_dir_all(&place).or_else(|_| fs::remove_file(&place));
        self.run_into(format, "fresh");
        contents(&self.sandbox, "fresh")
    }

    pub(crate) fn stored(&self, format: &str) -> Vec<String> {
        contents(&self.sandbox, format)
    }

    /// The plain sums of the four counts in `sqlite` or `ndjson`, which must be the same in both tables.
    pub(crate) fn totals(&self, format: &str) -> [u64; 4] {
        let rows = self.stored(format);
        let sums = |table: &str| {
            let rows: Vec<Value> =
                rows.iter().filter_map(|row| serde_json::from_str(row.strip_prefix(table)?).ok()).collect();
            COUNTS.map(|count| rows.iter().filter_map(|row| row[count].as_u64()).sum())
        };
        assert_eq!(sums("spans"), sums("sessions"));
        sums("spans")
    }
}

/// The rows of a database or the lines of a folder's tables, each after its table's name, in a fixed order.
pub(crate) fn contents(sandbox: &Sandbox, out: &str) -> Vec<String> {
    let (place, mut rows) = (sandbox.path(out), Vec::new());
    for table in ["sessions", "spans", "findings", "edits"] {
        if place.is_file() {
            let connection = rusqlite::Connection::open(&place).unwrap();
            let mut select = connection.prepare(&format!("select * from {table}")).unwrap();
            let names: Vec<_> = select.column_names().map(str::to_owned).collect();
            let mut found = select.query([]).unwrap();
            while let Some(row) = found.next().unwrap() {
                let value = |name: &String| match row.get(name.as_str()).unwrap() {
                    Sql::Integer(number) => (name.clone(), Value::from(number)),
                    Sql::Real(number) => (name.clone(), number.into()),
                    Sql::Text(text) => (name.clone(), text.into()),
                    _ => (name.clone(), Value::Null),
                };
                rows.push(format!("{table}{}", names.iter().map(value).collect::<Value>()));
            }
        } else if place.join(table).is_dir() {
            for file in files_below(&place.join(table)) {
                let bytes = fs::read(file).unwrap();
                rows.extend(String::from_utf8_lossy(&bytes).lines().map(|line| format!("{table}{line}")));
            }
        }
    }
    rows.sort();
    rows
}

/// The first of `texts` that is in the bytes of the archive `out`, or of a file beside it that begins with its name.
pub(crate) fn holds(sandbox: &Sandbox, out: &str, texts: &[impl AsRef<str>]) -> Option<String> {
    let start = sandbox.path(out).display().to_string();
    for path in
        files_below(&sandbox.path("")).iter().filter(|it| it.display().to_string().starts_with(&start))
    {
        let bytes = fs::read(path).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        if let Some(found) = texts.iter().find(|it| text.contains(it.as_ref())) {
            return Some(format!("{} in {}", found.as_ref(), path.display()));
        }
    }
    None
}

#[track_caller]
pub(crate) fn assert_same(stored: &[String], expected: &[String], context: &str) {
    let only_in = |these: &[String], those: &[String]| these.iter().find(|row| !those.contains(row)).cloned();
    if stored != expected {
        let [stored, expected] =
            [only_in(stored, expected), only_in(expected, stored)].map(Option::unwrap_or_default);
        // Rows are long, so they are shown from a little before they part.
        let same = stored.chars().zip(expected.chars()).take_while(|(a, b)| a == b).count();
        let rest = |row: &str| row.chars().skip(same.saturating_sub(40)).collect::<String>();
        panic!("{context}\nstored:   {}\nexpected: {}", rest(&stored), rest(&expected));
    }
}
