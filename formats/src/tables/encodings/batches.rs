//! Between rows and Arrow's record batches.

use std::sync::Arc;

use arrow_array::builder::{
    BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMillisecondBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use sessum_core::model::Timestamp;

use super::Encoder;
use crate::tables::Rows;
use crate::tables::{Cell, Column, Fallible, Table, Type};

/// A batch ends with the row that takes it past this.
const BATCH_BYTES: usize = 2 << 20;

/// What writes batches, into a buffer that is emptied as it fills.
pub(super) trait BatchWriter {
    fn write(&mut self, batch: &RecordBatch) -> Fallible<()>;

    fn finish(&mut self) -> Fallible<()>;

    fn buffer(&mut self) -> &mut Vec<u8>;
}

pub(super) struct Batches<W> {
    schema: SchemaRef,
    columns: Vec<Builder>,
    bytes: usize,
    writer: W,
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

impl<W: BatchWriter> Batches<W> {
    pub(super) fn new(table: Table, writer: W) -> Self {
        let builder = |column: &Column| match column.holds {
            Type::Name | Type::Text | Type::Json | Type::JsonText => Builder::Text(StringBuilder::new()),
            Type::Integer => Builder::Integer(Int64Builder::new()),
            Type::Real => Builder::Real(Float64Builder::new()),
            Type::Boolean => Builder::Boolean(BooleanBuilder::new()),
            Type::Time => Builder::Time(TimestampMillisecondBuilder::new().with_timezone("UTC")),
        };
        Self {
            schema: schema(table),
            columns: table.columns().iter().map(builder).collect(),
            bytes: 0,
            writer,
        }
    }

    fn flush(&mut self) -> Fallible<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        let columns = self.columns.iter_mut().map(Builder::finish).collect();
        self.writer.write(&RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

impl<W: BatchWriter> Encoder for Batches<W> {
    fn push(&mut self, rows: &Rows) -> Fallible<Vec<u8>> {
        rows.try_for_each(|row| {
            for (column, cell) in self.columns.iter_mut().zip(row) {
                self.bytes += size_of::<i64>() + cell.as_text().map_or(0, str::len);
                // Arrow's offsets have 32 bits.
                if i32::try_from(self.bytes).is_err() {
                    return Err("a row is larger than 2 GiB; --max-text makes it smaller".into());
                }
                column.push(cell);
            }
            if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
        })?;
        Ok(std::mem::take(self.writer.buffer()))
    }

    fn finish(&mut self) -> Fallible<Vec<u8>> {
        self.flush()?;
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

pub(super) fn for_each_row(
    table: Table,
    batch: &RecordBatch,
    each: &mut dyn FnMut(&[Cell<'_>]) -> Fallible<()>,
) -> Fallible<()> {
    let arrays: Vec<_> = table.columns().iter().map(|column| batch.column_by_name(column.name)).collect();
    (0..batch.num_rows()).try_for_each(|row| {
        let cells = arrays.iter().map(|array| array.map_or(Some(Cell::Null), |array| cell(array, row)));
        each(&cells.collect::<Option<Vec<_>>>().ok_or("a column is of another type")?)
    })
}

fn cell(array: &ArrayRef, row: usize) -> Option<Cell<'_>> {
    Some(match array.data_type() {
        _ if array.is_null(row) => Cell::Null,
        DataType::Utf8 => array.as_string_opt::<i32>()?.value(row).into(),
        DataType::Int64 => Cell::Integer(array.as_primitive_opt::<Int64Type>()?.value(row)),
        DataType::Float64 => Cell::Real(array.as_primitive_opt::<Float64Type>()?.value(row)),
        DataType::Boolean => array.as_boolean_opt()?.value(row).into(),
        _ => Timestamp::from_millis(array.as_primitive_opt::<TimestampMillisecondType>()?.value(row)).into(),
    })
}
