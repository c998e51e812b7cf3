//! JSON Lines: one session a line.

use serde::Serialize;
use sessum_core::model::Session;
use sessum_core::{Histories, json};

use crate::losses::Losses;
use crate::{Encoded, Error, Exported, Format, FormatRegistration, Options, Output, Target};

struct JsonLines;

inventory::submit!(FormatRegistration::new(&JsonLines));

impl Format for JsonLines {
    fn name(&self) -> &str {
        "jsonl"
    }

    fn description(&self) -> &str {
        "JSON Lines, one session a line"
    }

    fn extensions(&self) -> &[&str] {
        &["jsonl"]
    }

    fn encode(&self, session: &Session, _: &Options) -> Result<Encoded, Error> {
        Ok(line(session).map_err(Error::Encode)?.into())
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let mut output = Output::create(target)?;
        let histories = output.carry_over(histories)?;
        let report = histories.process(|session| line(&session), |line| output.write_encoded(line))?;
        output.commit_unless_empty(report)
    }
}

/// Writes a line for each record that `records` makes of a session.
pub(crate) fn export_lines<R: IntoIterator<Item: Serialize>>(
    histories: Histories,
    target: &Target,
    records: impl Fn(&Session, &mut Losses) -> R + Sync,
) -> Result<Exported, Error> {
    let encode = |session: Session| {
        let mut losses = Losses::default();
        (lines(records(&session, &mut losses)), losses)
    };
    let (mut output, mut losses) = (Output::create(target)?, Losses::default());
    let report = histories.process(encode, |(lines, more)| {
        losses.merge(more);
        output.write_encoded(lines)
    })?;
    Ok(losses.of(output.commit_unless_empty(report)?))
}

pub(crate) fn lines(records: impl IntoIterator<Item: Serialize>) -> std::io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for record in records {
        json::write_compact(&mut lines, &record)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

fn line(session: &Session) -> std::io::Result<Vec<u8>> {
    /// Most sessions fit, so their line is not moved as it grows.
    const BYTES_PER_SPAN: usize = 3072;

    let mut line = Vec::with_capacity(session.spans.len() * BYTES_PER_SPAN);
    json::write_compact(&mut line, session)?;
    line.push(b'\n');
    Ok(line)
}
