//! From rows to Arrow's record batches.

use std::sync::Arc;

use arrow_array::builder::{
    BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMillisecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use sessum_archive::tables::Type;

use super::Encoder;
use crate::tables::{Cell, Column, Fallible, Rows, Table};

/// A batch ends with the row that takes it past this.
const BATCH_BYTES: usize = 2 << 20;

/// What writes batches, into a buffer that is emptied as it fills.
pub(super) trait BatchWriter {
    fn write(&mut self, batch: &RecordBatch) -> Fallible<()>;

    fn finish(&mut self) -> Fallible<()>;

    fn buffer(&mut self) -> &mut Vec<u8>;
}

/// An encoder that writes batches.
pub(super) struct Batches<W> {
    next: NextBatch,
    writer: W,
}

/// The rows that are in no batch yet.
pub(super) struct NextBatch {
    schema: SchemaRef,
    columns: Vec<Builder>,
    bytes: usize,
}

enum Builder {
    Text(StringBuilder),
    Integer(Int64Builder),
    Real(Float64Builder),
    Boolean(BooleanBuilder),
    Time(TimestampMillisecondBuilder),
}

pub(super) fn schema(table: Table) -> SchemaRef {
    let field = |column: &Column| {
        let holds = match column.holds {
            Type::Name | Type::Text | Type::Json | Type::JsonText => DataType::Utf8,
            Type::Integer => DataType::Int64,
            Type::Real => DataType::Float64,
            Type::Boolean => DataType::Boolean,
            Type::Time => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
        };
        Field::new(column.name, holds, column.is_nullable)
    };
    Arc::new(Schema::new(table.columns().iter().map(field).collect::<Vec<_>>()))
}

impl NextBatch {
    pub(super) fn new(table: Table) -> Self {
        let builder = |column: &Column| match column.holds {
            Type::Name | Type::Text | Type::Json | Type::JsonText => Builder::Text(StringBuilder::new()),
            Type::Integer => Builder::Integer(Int64Builder::new()),
            Type::Real => Builder::Real(Float64Builder::new()),
            Type::Boolean => Builder::Boolean(BooleanBuilder::new()),
            Type::Time => Builder::Time(TimestampMillisecondBuilder::new().with_timezone("UTC")),
        };
        Self { schema: schema(table), columns: table.columns().iter().map(builder).collect(), bytes: 0 }
    }

    /// Adds `rows`, and hands `write` each batch that they fill.
    pub(super) fn push(
        &mut self,
        rows: &Rows,
        mut write: impl FnMut(RecordBatch) -> Fallible<()>,
    ) -> Fallible<()> {
        rows.try_for_each(|row| {
            for (column, cell) in self.columns.iter_mut().zip(row) {
                self.bytes += size_of::<i64>() + cell.as_text().map_or(0, str::len);
                // Arrow's offsets have 32 bits.
                if i32::try_from(self.bytes).is_err() {
                    return Err("a row is larger than 2 GiB; --max-text makes it smaller".into());
                }
                column.push(cell);
            }
            if self.bytes >= BATCH_BYTES
                && let Some(batch) = self.take()?
            {
                write(batch)?;
            }
            Ok(())
        })
    }

    /// The batch of the rows so far, if there are any.
    pub(super) fn take(&mut self) -> Fallible<Option<RecordBatch>> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(None);
        }
        let columns = self.columns.iter_mut().map(Builder::finish).collect();
        Ok(Some(RecordBatch::try_new(self.schema.clone(), columns)?))
    }
}

impl<W> Batches<W> {
    pub(super) fn new(table: Table, writer: W) -> Self {
        Self { next: NextBatch::new(table), writer }
    }
}

impl<W: BatchWriter> Encoder for Batches<W> {
    fn push(&mut self, rows: &Rows) -> Fallible<Vec<u8>> {
        self.next.push(rows, |batch| self.writer.write(&batch))?;
        Ok(std::mem::take(self.writer.buffer()))
    }

    fn finish(&mut self) -> Fallible<Vec<u8>> {
        if let Some(batch) = self.next.take()? {
            self.writer.write(&batch)?;
        }
        self.writer.finish()?;
        Ok(std::mem::take(self.writer.buffer()))
    }
}

impl Builder {
    fn push(&mut self, cell: &Cell<'_>) {
        match (self, cell) {
            (Self::Text(column), cell) => column.append_option(cell.as_text()),
            (Self::Integer(column), &Cell::Integer(number)) => column.append_value(number),
            (Self::Integer(column), _) => column.append_null(),
            (Self::Real(column), &Cell::Real(number)) => column.append_value(number),
            (Self::Real(column), _) => column.append_null(),
            (Self::Boolean(column), &Cell::Boolean(truth)) => column.append_value(truth),
            (Self::Boolean(column), _) => column.append_null(),
            (Self::Time(column), &Cell::Time(time)) => column.append_value(time.as_millis()),
            (Self::Time(column), _) => column.append_null(),
        }
    }

    fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Text(column) => Arc::new(column.finish()),
            Self::Integer(column) => Arc::new(column.finish()),
            Self::Real(column) => Arc::new(column.finish()),
            Self::Boolean(column) => Arc::new(column.finish()),
            Self::Time(column) => Arc::new(column.finish()),
        }
    }
}
