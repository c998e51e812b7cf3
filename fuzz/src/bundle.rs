//! Several files in one input, as `head` prints them: each after a line `==> PATH <==`.

use rusqlite::Connection;
use rusqlite::limits::Limit;

/// What the SQL of one input may take: the adapters are under test, not SQLite.
const MOST_STEPS: i32 = 100_000;
const MOST_VALUE_BYTES: i32 = 64 << 10;

/// The files of `input`, by absolute path. As in the fixtures, `NAME.db.sql` becomes the database `NAME.db`.
pub fn unpack(input: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut files = vec![("/loose.jsonl".to_owned(), Vec::new())];
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_prefix(b"==> ").and_then(|rest| rest.strip_suffix(b" <==\n")) {
            Some(path) => files.push((absolute(&String::from_utf8_lossy(path)), Vec::new())),
            None => files.last_mut().unwrap().1.extend(line),
        }
    }
    let build = |(path, bytes): (String, Vec<u8>)| match path.strip_suffix(".sql") {
        Some(path) => Some((path.to_owned(), database(&String::from_utf8_lossy(&bytes)).ok()?)),
        None => Some((path, bytes)),
    };
    files.into_iter().filter_map(build).collect()
}

fn absolute(path: &str) -> String {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | "." | "..")).collect();
    format!("/in/{}", names.join("/"))
}

fn database(script: &str) -> rusqlite::Result<Vec<u8>> {
    let mut connection = Connection::open_in_memory()?;
    // Without this, `ATTACH` and `VACUUM INTO` would write files.
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)?;
    connection.progress_handler(MOST_STEPS, Some(|| true))?;
    // What came before a broken statement is a database too.
    let _ = connection.execute_batch(script);
    Ok(connection.serialize("main")?.to_vec())
}
