//! Rows that have left their session behind, to be handed from the thread that made them to one that writes.

use std::borrow::Cow;

use sessum_core::model::{Session, Timestamp};

use super::{Cell, Table};

/// One session's rows of one table.
pub(super) struct Rows {
    width: usize,
    /// All the texts, one after another.
    text: String,
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
enum Slot {
    Null,
    /// Its length.
    Text(usize),
    Integer(i64),
    Real(f64),
    Boolean(bool),
    Time(Timestamp),
}

/// One session's rows of every table, in the order of [`Table::ALL`].
pub(super) struct SessionRows([Rows; 3]);

impl Rows {
    fn new(table: Table) -> Self {
        Self { width: table.columns().len(), text: String::new(), slots: Vec::new() }
    }

    pub(super) fn of(table: Table, session: &Session) -> Self {
        let (mut rows, source) = (Self::new(table), table.rows(session));
        rows.slots.reserve_exact(source.len() * rows.width);
        for row in source {
            table.columns().iter().for_each(|column| rows.push(&column.cell(row)));
        }
        rows.text.shrink_to_fit();
        rows
    }

    pub(super) fn push(&mut self, cell: &Cell<'_>) {
        self.slots.push(match *cell {
            Cell::Null => Slot::Null,
            Cell::Text(ref text) => {
                self.text.push_str(text);
                Slot::Text(text.len())
            }
            Cell::Integer(number) => Slot::Integer(number),
            Cell::Real(number) => Slot::Real(number),
            Cell::Boolean(truth) => Slot::Boolean(truth),
            Cell::Time(time) => Slot::Time(time),
        });
    }

    /// What they take in memory.
    pub(super) fn bytes(&self) -> usize {
        self.text.len() + size_of_val(self.slots.as_slice())
    }

    pub(super) fn try_for_each<E>(
        &self,
        mut each: impl FnMut(&[Cell<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut rest, mut row) = (self.text.as_str(), Vec::with_capacity(self.width));
        self.slots.chunks(self.width).try_for_each(|slots| {
            row.clear();
            row.extend(slots.iter().map(|&slot| match slot {
                Slot::Null => Cell::Null,
                Slot::Text(length) => {
                    let text;
                    (text, rest) = rest.split_at(length);
                    Cell::Text(Cow::Borrowed(text))
                }
                Slot::Integer(number) => Cell::Integer(number),
                Slot::Real(number) => Cell::Real(number),
                Slot::Boolean(truth) => Cell::Boolean(truth),
                Slot::Time(time) => Cell::Time(time),
            }));
            each(&row)
        })
    }
}

impl SessionRows {
    pub(super) fn new() -> Self {
        Self([Table::Sessions, Table::Spans, Table::Findings].map(Rows::new))
    }

    pub(super) fn of(session: &Session) -> Self {
        Self([Table::Sessions, Table::Spans, Table::Findings].map(|table| Rows::of(table, session)))
    }

    pub(super) fn table(&self, table: Table) -> &Rows {
        &self.0[table as usize]
    }

    pub(super) fn table_mut(&mut self, table: Table) -> &mut Rows {
        &mut self.0[table as usize]
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.iter().map(Rows::bytes).sum()
    }
}
