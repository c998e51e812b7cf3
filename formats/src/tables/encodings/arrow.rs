//! An Arrow IPC stream of one table.

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamWriter;

use super::batches::{BatchWriter, Batches, schema};
use super::{Encoder, Encoding};
use crate::FormatRegistration;
use crate::tables::{Fallible, Table};

inventory::submit!(FormatRegistration::new(&Encoding {
    name: "arrow",
    description: "an Arrow IPC stream of the table that --table names; spans by default",
    encoder,
    codec: None,
}));

fn encoder(table: Table) -> Fallible<Box<dyn Encoder>> {
    Ok(Box::new(Batches::new(table, StreamWriter::try_new(Vec::new(), &schema(table))?)))
}

impl BatchWriter for StreamWriter<Vec<u8>> {
    fn write(&mut self, batch: &RecordBatch) -> Fallible<()> {
        Ok(StreamWriter::write(self, batch)?)
    }

    fn finish(&mut self) -> Fallible<()> {
        Ok(StreamWriter::finish(self)?)
    }

    fn buffer(&mut self) -> &mut Vec<u8> {
        self.get_mut()
    }
}
