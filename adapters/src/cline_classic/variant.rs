//! Telling Cline from its forks, which share its layout but not its tools or its way of counting.

use sessum_core::json::Record;

use super::align::Request;
use super::file::{Message, Row};
use super::task::Task;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Variant {
    Cline,
    Roo,
    Kilo,
}

impl Variant {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cline => "cline",
            Self::Roo => "roo-code",
            Self::Kilo => "kilo-code",
        }
    }

    /// By the name of an extension's storage folder, or of the folder of Kilo Code's CLI.
    fn of_folder(name: &str) -> Option<Self> {
        match name.split_once('.')? {
            ("saoudrizwan", _) => Some(Self::Cline),
            ("rooveterinaryinc", _) => Some(Self::Roo),
            ("kilocode", _) | ("", "kilocode") => Some(Self::Kilo),
            _ => None,
        }
    }

    /// What only one product writes decides. The folder does where the files could be another's: Kilo Code
    /// writes little that Roo Code does not, and the early Roo Code nothing that Cline did not.
    pub(super) fn detect(
        task: &Task,
        view: &[Record<Row>],
        history: &[Record<Message>],
        requests: &[Request<'_>],
    ) -> Self {
        if view.iter().any(|row| row.history_index.is_some() || row.model.is_some()) {
            return Self::Cline;
        }
        let has = |name| requests.iter().any(|request| request.info.rest.get(name).is_some());
        if has("inferenceProvider") || has("usageMissing") {
            return Self::Kilo;
        }
        let by_folder = task.path().iter().rev().find_map(|name| Self::of_folder(name.to_str()?));
        if let Some(fork @ (Self::Roo | Self::Kilo)) = by_folder {
            return fork;
        }
        let details = history.first().and_then(|first| first.environment());
        let is_roos = task.has_uuid()
            || requests.iter().any(|request| request.info.api_protocol.is_some())
            || view
                .iter()
                .any(|row| matches!(row.kind(), "checkpoint_saved" | "subtask_result" | "condense_context"))
            || details.is_some_and(|details| details.as_str().contains("\n<slug>"));
        if is_roos { Self::Roo } else { Self::Cline }
    }
}
