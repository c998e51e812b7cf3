//! Parquet, compressed with zstd.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use sessum_archive::folder::{Codec, CodecRegistration};
use sessum_archive::tables::Type;
use sessum_core::model::Timestamp;

use super::batches::{self, BatchWriter, Batches};
use super::{Encoder, Encoding};
use crate::FormatRegistration;
use crate::tables::{Cell, Fallible, Table};

/// A row group ends at whichever comes first. The bytes are compressed ones.
const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 32 << 20;

const CODEC: Codec = Codec { name: "parquet", encoder, decode };

inventory::submit!(CodecRegistration(&CODEC));
inventory::submit!(FormatRegistration::new(&Encoding::of(
    &CODEC,
    "a folder of Parquet tables, kept up to date"
)));

fn encoder(table: Table) -> Fallible<Box<dyn Encoder>> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_max_row_group_bytes(Some(GROUP_BYTES));
    // Long texts neither repeat whole nor are searched by range.
    for column in
        table.columns().iter().filter(|it| matches!(it.holds, Type::Text | Type::Json | Type::JsonText))
    {
        properties = properties
            .set_column_dictionary_enabled(column.name.into(), false)
            .set_column_statistics_enabled(column.name.into(), EnabledStatistics::None);
    }
    let writer = ArrowWriter::try_new(Vec::new(), batches::schema(table), Some(properties.build()))?;
    Ok(Box::new(Batches::new(table, writer)))
}

fn decode(table: Table, file: Vec<u8>, each: &mut dyn FnMut(&[Cell<'_>]) -> Fallible<()>) -> Fallible<()> {
    let mut reader =
        ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(file))?.with_batch_size(256).build()?;
    reader.try_for_each(|batch| for_each_row(table, &batch?, each))
}

impl BatchWriter for ArrowWriter<Vec<u8>> {
    fn write(&mut self, batch: &RecordBatch) -> Fallible<()> {
        Ok(ArrowWriter::write(self, batch)?)
    }

    fn finish(&mut self) -> Fallible<()> {
        Ok(ArrowWriter::finish(self).map(drop)?)
    }

    fn buffer(&mut self) -> &mut Vec<u8> {
        self.inner_mut()
    }
}

fn for_each_row(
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
