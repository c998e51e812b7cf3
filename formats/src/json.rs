//! Indented JSON: one array of sessions, for people and for tools that take one document.

use sessum_core::model::Session;
use sessum_core::{Histories, json};

use crate::{Encoded, Error, Exported, Format, FormatRegistration, Options, Output, Target};

struct IndentedJson;

inventory::submit!(FormatRegistration::new(&IndentedJson));

impl Format for IndentedJson {
    fn name(&self) -> &str {
        "json"
    }

    fn description(&self) -> &str {
        "one indented JSON array of sessions"
    }

    fn extensions(&self) -> &[&str] {
        &["json"]
    }

    fn encode(&self, session: &Session, _: &Options) -> Result<Encoded, Error> {
        Ok([b"[", &element(session).map_err(Error::Encode)?[..], b"\n]\n"].concat().into())
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let mut output = Output::create(target)?;
        let histories = output.carry_over(histories)?;
        let mut separator: &[u8] = b"[";
        let report = histories.process(
            |session| element(&session),
            |element| {
                output.write(std::mem::replace(&mut separator, b","))?;
                output.write_encoded(element)
            },
        )?;
        output.write(if report.sessions() == 0 { b"[]\n" } else { b"\n]\n" })?;
        output.commit_unless_empty(report)
    }
}

/// The session as it stands in an array, from the newline before it to its closing brace.
fn element(session: &Session) -> std::io::Result<Vec<u8>> {
    let mut array = Vec::new();
    json::write_indented(&mut array, &[session])?;
    array.truncate(array.len() - "\n]".len());
    array.remove(0);
    Ok(array)
}
