//! Memo, a made-up agent that writes one file of JSON Lines for each chat and each sub-agent.

use serde::Deserialize;
use sessum::builder::Conventions;
use sessum::dialect::openai;
use sessum::discovery::{Candidate, FileHead};
use sessum::json::Record;
use sessum::model::{Category, Outcome, Timestamp};
use sessum::{Adapter, AdapterRegistration, Harness, Key, Name, SessionBuilder, inventory};

static MEMO: Harness = Harness::new("memo", "Memo's chats")
    .roots(&["$MEMO_HOME", "~/.memo"])
    .sessions(&["chats/*.jsonl"])
    .signs(&["\"memo_root\""])
    .conventions(&CONVENTIONS);

const CONVENTIONS: Conventions = Conventions::new()
    .tools(&[("run", Category::Shell), ("hand_over", Category::Agent)])
    .context_tags(&["environment"])
    .refusals(&["The user declined"]);

struct Memo;

inventory::submit!(AdapterRegistration::new(&Memo));

/// A line of any type. The members that are not named here are kept under `native`.
#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: Name,
    id: Option<String>,
    time: Option<Timestamp>,
    /// The id of the first chat in a line of forks.
    memo_root: Option<String>,
    folder: Option<String>,
    /// For a sub-agent, the chat and the tool call that started it.
    parent: Option<String>,
    for_call: Option<String>,
    message: Option<openai::Message>,
    model: Option<String>,
    usage: Option<openai::Usage>,
    #[serde(default)]
    failed: bool,
}

impl Adapter for Memo {
    fn declaration(&self) -> Option<&Harness> {
        Some(&MEMO)
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        let first: Line = file.first_record()?;
        let id = first.id?;
        let candidate = Candidate::new(&id, Key::new(&id), file.path())
            .with_links([Key::new("memo").with(first.memo_root?)])
            .with_age(first.time);
        Some(candidate.child_of(first.parent).started_by_call(first.for_call))
    }

    /// Reads one file. sessum puts a sub-agent's into its parent's session.
    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        session.lines(candidate.path(), read_line);
    }
}

fn read_line(session: &mut SessionBuilder<'_>, record: Record<Line>) {
    let line = record.value;
    match (line.kind.as_str(), &line.message) {
        ("chat", _) => {
            session.header().cwd = line.folder;
            session.header().started_at = line.time;
        }
        ("said", Some(message)) => {
            // A fork copies lines with their ids, so with these keys each is counted once.
            let spans = session.message(message).key(line.id.map(Key::new)).at(line.time);
            spans.model(line.model).usage(&line.usage).outcome(line.failed.then_some(Outcome::Error));
        }
        (other, _) => session.unknown_record(other, &record.raw),
    }
}
