//! The rows of a query's result.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use xxhash_rust::xxh3::xxh3_128;

use crate::buffer::to_utf8;
use crate::json::{Members, RawJson, escape};
use crate::key::Key;
use crate::text::Text;

/// The column that numbers a record, and is none of its members.
const NUMBER: &str = "row";

/// One row of a query's result. A column that is absent, null or of another type is `None`.
pub struct Row<'a> {
    names: &'a [String],
    values: &'a [ValueRef<'a>],
}

pub(super) fn select(
    connection: &Connection,
    sql: &str,
    parameters: &[&str],
    each: &mut dyn FnMut(Row<'_>),
) -> rusqlite::Result<()> {
    let mut statement = connection.prepare_cached(sql)?;
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let mut rows = statement.query(rusqlite::params_from_iter(parameters))?;
    while let Some(row) = rows.next()? {
        let mut values = Vec::with_capacity(names.len());
        for index in 0..names.len() {
            values.push(row.get_ref(index)?);
        }
        each(Row { names: &names, values: &values });
    }
    Ok(())
}

impl Row<'_> {
    /// A text column.
    pub fn string(&self, column: &str) -> Option<String> {
        match self.value(column)? {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(to_utf8(bytes.to_vec()).0),
            _ => None,
        }
    }

    /// A text column, such as one that holds JSON to [`parse`](Text::parse).
    pub fn text(&self, column: &str) -> Option<Text> {
        self.string(column).map(Text::from)
    }

    /// An integer column.
    pub fn integer(&self, column: &str) -> Option<i64> {
        self.value(column)?.as_i64().ok()
    }

    /// The columns in order, as they are stored. For the reader of sessum's own databases, and no part of the
    /// interface.
    #[doc(hidden)]
    pub fn values(&self) -> impl Iterator<Item = ValueRef<'_>> {
        self.values.iter().copied()
    }

    /// The whole row, by column name.
    pub fn to_members(&self) -> Members {
        let json = |value| match value {
            ValueRef::Integer(number) => RawJson::of(&number),
            ValueRef::Real(number) => RawJson::of(&number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => RawJson::of(&String::from_utf8_lossy(bytes)),
            ValueRef::Null => RawJson::of(&()),
        };
        self.names.iter().map(String::as_str).zip(self.values().map(json)).collect()
    }

    pub(super) fn number(&self) -> Option<u64> {
        self.integer(NUMBER).map(i64::unsigned_abs)
    }

    /// The bytes of its texts and blobs.
    pub(super) fn size(&self) -> usize {
        self.values().map(|value| value.as_bytes().map_or(0, <[u8]>::len)).sum()
    }

    pub(super) fn key(&self) -> Key {
        let mut key = Key::new("row");
        for value in self.values() {
            key = match value {
                ValueRef::Null => key.with("null"),
                ValueRef::Integer(number) => key.with(number.cast_unsigned()),
                ValueRef::Real(number) => key.with("real").with(number.to_bits()),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => key.with(Key(xxh3_128(bytes))),
            };
        }
        key
    }

    /// An object of the columns that are not null. A blob that is no text is `{"base64": …}`.
    pub(super) fn to_json(&self) -> String {
        let mut json = String::with_capacity(self.size() + self.size() / 4 + 32 * self.names.len());
        json.push('{');
        for (name, value) in self.names.iter().zip(self.values()) {
            if value == ValueRef::Null || (name == NUMBER && matches!(value, ValueRef::Integer(_))) {
                continue;
            }
            if json.len() > 1 {
                json.push(',');
            }
            push_string(name, &mut json);
            json.push(':');
            push_value(value, &mut json);
        }
        json.push('}');
        json
    }

    fn value(&self, column: &str) -> Option<ValueRef<'_>> {
        let index = self.names.iter().position(|name| name.eq_ignore_ascii_case(column))?;
        Some(self.values[index])
    }
}

fn push_value(value: ValueRef<'_>, json: &mut String) {
    match value {
        ValueRef::Null => json.push_str("null"),
        ValueRef::Integer(number) => json.push_str(&number.to_string()),
        ValueRef::Real(number) => json.push_str(RawJson::of(&number).as_str()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => push_string(text, json),
            Err(_) if matches!(value, ValueRef::Text(_)) => {
                push_string(&String::from_utf8_lossy(bytes), json)
            }
            Err(_) => {
                json.push_str(r#"{"base64":"#);
                push_string(&data_encoding::BASE64.encode(bytes), json);
                json.push('}');
            }
        },
    }
}

fn push_string(text: &str, json: &mut String) {
    json.push('"');
    escape::push_encoded(text, json);
    json.push('"');
}

/// Rows that wait to be handed over.
#[derive(Default)]
pub(super) struct Rows {
    names: Vec<String>,
    rows: Vec<Vec<Value>>,
}

/// Unlike rusqlite's, it takes text that is not UTF-8.
enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(Box<[u8]>),
    Blob(Box<[u8]>),
}

impl Rows {
    pub(super) fn push(&mut self, row: &Row<'_>) {
        if self.rows.is_empty() {
            self.names = row.names.to_vec();
        }
        let own = |value| match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Integer(number),
            ValueRef::Real(number) => Value::Real(number),
            ValueRef::Text(bytes) => Value::Text(bytes.into()),
            ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
        };
        self.rows.push(row.values().map(own).collect());
    }

    pub(super) fn hand_over(self, mut each: impl FnMut(Row<'_>)) {
        for row in self.rows {
            let values: Vec<_> = row.iter().map(Value::borrowed).collect();
            each(Row { names: &self.names, values: &values });
        }
    }
}

impl Value {
    fn borrowed(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}
