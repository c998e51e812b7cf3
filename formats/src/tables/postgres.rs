//! A script for `psql`, which replaces the rows of its sessions in one transaction.

use std::fmt::Write as _;
use std::io::Write;

use sessum_core::Histories;
use sessum_core::model::Session;

use super::{Cell, Dialect, Table, VERSION};
use crate::{Error, Exported, Format, FormatRegistration, Output, Target};

/// The small tables are gathered, and interrupt the copying of spans when they have this many bytes.
const GATHERED_BYTES: usize = 4 << 20;

/// Without the original, a fork owns the calls that the database already has under the original.
const WARN_OF_DOUBLES: &str = "\
DO $$ DECLARE doubles bigint; BEGIN
  SELECT count(*) INTO doubles FROM sessum_new_spans fresh JOIN spans kept USING (key, output_tokens)
  WHERE fresh.started_at IS NOT DISTINCT FROM kept.started_at AND fresh.ended_at IS NOT DISTINCT FROM kept.ended_at;
  IF doubles > 0 THEN
    RAISE WARNING '% model calls are also stored under sessions that this load lacks, and so count twice', doubles
    USING HINT = 'Load from a sessum database, which remembers deleted sessions.';
  END IF;
END $$;
";

struct Postgres;

inventory::submit!(FormatRegistration::new(&Postgres));

impl Format for Postgres {
    fn name(&self) -> &str {
        "postgres"
    }

    fn description(&self) -> &str {
        "a script for psql that creates the tables and replaces its sessions' rows"
    }

    fn extensions(&self) -> &[&str] {
        &["sql"]
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let mut output = Output::create(target)?;
        output.write((opening() + &copy(Table::Spans)).as_bytes())?;
        let withdrawn: Vec<_> = histories.withdrawn().map(|id| id.to_string()).collect();
        let mut gathered = [(Table::Sessions, Vec::new()), (Table::Findings, Vec::new())];
        let encode =
            |session| [Table::Sessions, Table::Findings, Table::Spans].map(|table| lines(table, &session));
        let report = histories.process(encode, |[session, findings, spans]| {
            output.write(&spans)?;
            gathered.iter_mut().zip([session, findings]).for_each(|((_, all), more)| all.extend(more));
            if gathered.iter().any(|(_, lines)| lines.len() >= GATHERED_BYTES) {
                copy_gathered(&mut gathered, &mut output)?;
                output.write(copy(Table::Spans).as_bytes())?;
            }
            Ok(())
        })?;
        copy_gathered(&mut gathered, &mut output)?;
        output.write(closing(&withdrawn).as_bytes())?;
        output.commit_unless_empty(report)
    }
}

fn opening() -> String {
    let mut script = format!(
        "\\set ON_ERROR_STOP on
SET client_encoding = 'UTF8';
BEGIN;
SET LOCAL client_min_messages = warning;
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('sessum'));
  IF substring(obj_description(to_regclass('sessions'), 'pg_class') FROM '^sessum tables, version (\\d+)')::int > {VERSION} THEN
    RAISE 'these tables are from a later release of sessum';
  END IF;
  IF to_regclass('sessions') IS NOT NULL AND NOT EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = to_regclass('sessions') AND attname = 'harness_session_id'
  ) THEN
    RAISE 'the table sessions is not one that sessum made' USING HINT = 'Load into a schema of its own.';
  END IF;
END $$;
"
    );
    for &table in Table::ALL {
        script += &Dialect::Postgres.create(table);
        let _ = writeln!(
            script,
            "CREATE TEMP TABLE sessum_new_{0} (LIKE {0} INCLUDING DEFAULTS) ON COMMIT DROP;",
            table.name()
        );
    }
    script
}

/// `withdrawn` are the ids of sessions to drop.
fn closing(withdrawn: &[String]) -> String {
    let mut script = format!(
        "CREATE INDEX IF NOT EXISTS spans_session_id ON spans (session_id, seq);
COMMENT ON TABLE sessions IS 'sessum tables, version {VERSION}';
CREATE TEMP TABLE sessum_replaced ON COMMIT DROP AS
  SELECT id FROM sessum_new_sessions UNION SELECT unnest('{{{}}}'::text[]);
ANALYZE sessum_replaced;
",
        withdrawn.join(",")
    );
    for &table in Table::ALL {
        let (name, session) = (table.name(), table.columns()[0].name);
        let _ = writeln!(script, "DELETE FROM {name} WHERE {session} IN (SELECT id FROM sessum_replaced);");
    }
    script += WARN_OF_DOUBLES;
    for &table in Table::ALL {
        let (name, columns) = (table.name(), table.quoted_columns());
        let _ = writeln!(
            script,
            "INSERT INTO {name} ({columns}) SELECT {columns} FROM sessum_new_{name} ON CONFLICT DO NOTHING;"
        );
    }
    script + "COMMIT;\n"
}

fn copy(table: Table) -> String {
    format!("COPY sessum_new_{} ({}) FROM STDIN;\n", table.name(), table.quoted_columns())
}

/// Ends the copying of spans first.
fn copy_gathered(gathered: &mut [(Table, Vec<u8>)], output: &mut Output) -> Result<(), Error> {
    const END: &[u8] = b"\\.\n";
    output.write(END)?;
    gathered.iter_mut().try_for_each(|(table, lines)| {
        [copy(*table).as_bytes(), &std::mem::take(lines), END]
            .into_iter()
            .try_for_each(|bytes| output.write(bytes))
    })
}

/// In the text format of `COPY`. No text can end the copying, since its newlines and backslashes are escaped.
fn lines(table: Table, session: &Session) -> Vec<u8> {
    let mut out = Vec::new();
    for row in table.rows(session) {
        for column in table.columns() {
            match column.cell(row) {
                Cell::Null => out.extend(b"\\N"),
                Cell::Text(text) => push_escaped(text.as_bytes(), &mut out),
                other => drop(write!(out, "{other}")),
            }
            out.push(b'\t');
        }
        out.pop();
        out.push(b'\n');
    }
    out
}

fn push_escaped(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = text.iter().position(|byte| matches!(byte, b'\\' | b'\n' | b'\r' | b'\t')) {
        let escape = match text[at] {
            b'\n' => b'n',
            b'\r' => b'r',
            b'\t' => b't',
            backslash => backslash,
        };
        out.extend(&text[..at]);
        out.extend([b'\\', escape]);
        text = &text[at + 1..];
    }
    out.extend(text);
}
