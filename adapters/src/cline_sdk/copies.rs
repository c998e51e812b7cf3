//! History that came from another harness. Unlike that of a fork or an undo, it has lost its ids.

use sessum_core::json::Record;
use sessum_core::model::{FindingCode, Relation};
use sessum_core::{Key, SessionBuilder};

use super::stored::{Envelope, Manifest, Message};
use super::{HARNESS, ids, prompts};
use crate::shared::cline_storage::classic_task_key;

/// Cline ends its copy of a classic task with this.
pub(super) const CLASSIC_WARNING: &str =
    "Warning: this is a legacy conversation, which means tool names may have changed.";

/// Where a message was first written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Provenance {
    Sdk,
    Import,
    ClassicTask,
}

/// The first messages of a lead's history, if they came from elsewhere.
pub(super) struct Copied {
    provenance: Provenance,
    pub(super) length: usize,
    classic_task: Option<String>,
}

/// The classic task that the session may carry on. That keeps the task's id, and a fork of it names it.
pub(super) fn classic_task(id: &str, manifest: &Manifest) -> Option<String> {
    let own_or_source = [Some(id.to_owned()), manifest.forked_from()];
    let shaped = own_or_source.into_iter().flatten().find(|id| ids::classic_task_time(id).is_some());
    shaped.or_else(|| manifest.is_flagged_classic().then(|| id.to_owned()))
}

impl Copied {
    pub(super) fn find(id: &str, manifest: &Manifest, lead: &Envelope) -> Self {
        let classic_task = classic_task(id, manifest);
        let (provenance, length) = match imported_length(manifest, lead) {
            Some(length) => (Provenance::Import, length),
            None => (Provenance::ClassicTask, classic_length(manifest, lead.messages())),
        };
        Self { provenance, length, classic_task }
    }

    /// Names the session's parent.
    pub(super) fn report(&self, manifest: &Manifest, lead: &Envelope, session: &mut SessionBuilder<'_>) {
        let is_carried_on = self.provenance == Provenance::ClassicTask && self.length > 0;
        if let Some(root) = lead.root() {
            session.set_parent(Relation::Subagent, HARNESS, &root);
        } else if let Some(source) = manifest.forked_from() {
            session.set_parent(Relation::Fork, HARNESS, &source);
        } else if let Some(import) = manifest.import() {
            session.set_parent(Relation::Import, &import.tool, &import.source_session_id);
        } else if let Some(task) = &self.classic_task
            && (is_carried_on || (manifest.is_flagged_classic() && ids::classic_task_time(task).is_some()))
        {
            session.set_parent(Relation::Migration, "cline-classic", task);
        }
        if is_carried_on && self.length == lead.messages().len() {
            session.note(FindingCode::DuplicateSession, "it holds only a copy of a classic task");
        }
    }

    /// Marks the spans that follow as the message at `place` requires, until [`leave`](Self::leave).
    pub(super) fn enter(&self, place: usize, session: &mut SessionBuilder<'_>) -> Provenance {
        let provenance = if place < self.length { self.provenance } else { Provenance::Sdk };
        match provenance {
            Provenance::Sdk => {}
            // The other harness was billed, whether or not its files are at hand.
            Provenance::Import => session.set_inherited(true),
            Provenance::ClassicTask => session.set_copy_of(self.original()),
        }
        provenance
    }

    pub(super) fn leave(session: &mut SessionBuilder<'_>) {
        session.set_inherited(false);
        session.set_copy_of(None);
    }

    fn original(&self) -> Option<Key> {
        self.classic_task.as_deref().map(classic_task_key)
    }
}

fn imported_length(manifest: &Manifest, lead: &Envelope) -> Option<usize> {
    let (import, messages) = (manifest.import(), lead.messages());
    if import.is_none() && lead.origin.parse::<String>("mode")? != "import" {
        return None;
    }
    let by_time = import.and_then(|import| import.imported_at).and_then(|imported_at| {
        let is_later = |message: &Record<Message>| message.ts.is_some_and(|time| time > imported_at);
        let length = messages.iter().position(is_later).unwrap_or(messages.len());
        messages[..length].iter().any(|message| message.ts.is_some()).then_some(length)
    });
    // Cline wraps the prompts that are typed into it, and not those that it imports.
    let is_typed =
        |message: &Record<Message>| message.role == "user" && message.texts().any(prompts::is_wrapped);
    by_time.or_else(|| messages.iter().position(is_typed)).or(Some(messages.len()))
}

/// The copy has no usage but the whole task's, on its last reply and with no provider. A call with a
/// provider is the SDK's own, even where a later resume has put the warning after it.
fn classic_length(manifest: &Manifest, messages: &[Record<Message>]) -> usize {
    let is_billed_here =
        |message: &Record<Message>| message.metrics.is_some() && message.provider().is_some();
    let before = &messages[..messages.iter().position(is_billed_here).unwrap_or(messages.len())];
    let is_warning = |message: &Record<Message>| {
        message.role == "user" && message.texts().any(|text| text.starts_with(CLASSIC_WARNING))
    };
    let totals = || {
        let reply = before.iter().position(|message| message.metrics.is_some())?;
        Some(reply + before[reply + 1..].iter().take_while(|message| message.has("tool_result")).count())
    };
    match before.iter().position(is_warning) {
        Some(warning) => warning + 1,
        None if manifest.is_flagged_classic() => totals().map_or(0, |last| last + 1),
        None => 0,
    }
}
