//! Checks that a session is the same session wherever it is and however far it has got.

use std::collections::HashMap;

use sessum_core::model::{Origin, Session, Span, SpanKind};

use super::Check;
use super::reading::{Reading, Trial, name, place};
use super::samples::{Shape, earlier};

pub(super) const MOVED: Check = Check {
    name: "moved",
    promise: "moving the files changes no id and no total",
    advice: "Make identities and keys from what the files hold, never from their folder. Get files from the \
        core and not from `std::fs` (a plugin: open `copy`, not `path`).",
    run: |trial| {
        Some(trial.read(&trial.samples.moved_to("/équipe 2026/[moved] #1")).differences(&trial.clean))
    },
};

pub(super) const BACKUP: Check = Check {
    name: "backup",
    promise: "a second copy of the files adds nothing",
    advice: "Give every copy of a session the same identity, and in `assemble` join only the parts of one copy.",
    run: |trial| {
        let mut both = trial.samples.moved_to("/backup");
        both.roots.extend(trial.samples.roots.clone());
        both.files.extend(trial.samples.files.clone());
        Some(trial.read(&both).differences(&trial.clean))
    },
};

pub(super) const GROWN: Check = Check {
    name: "grown",
    promise: "ids stay as they are while a session grows",
    advice: "Make the identity from what the beginning of the history says, not from its length or its last \
        time. Make each key from the record's own id, or from what comes before it.",
    run: |trial| {
        let stages: [fn(usize) -> usize; 3] = [|all| all.saturating_sub(1), |all| all * 3 / 4, |all| all / 2];
        let (mut faults, mut was_tried) = (Vec::new(), false);
        for (stage, keep) in stages.into_iter().enumerate() {
            // A document is written whole, so half of one need not be a state that its harness leaves.
            let rewind = |text: &str, shape| {
                (stage == 0 || shape != Shape::JsonDocument).then(|| earlier(text, shape, keep))?
            };
            let (samples, changed) = trial.samples.changed(&trial.logs, rewind);
            was_tried |= !changed.is_empty();
            let before = trial.read(&samples);
            faults.extend(before.failures());
            faults.extend(before.sessions.iter().filter_map(|session| instability(session, trial)));
        }
        was_tried.then_some(faults)
    },
};

pub(super) const SELECTIVE: Check = Check {
    name: "selective",
    promise: "other programs' files are left alone",
    advice: "Take a file only for something in it that no other program writes, not for its extension.",
    run: |trial| {
        let others = [
            ("package.json", r#"{"name": "app", "version": "1.0.0", "messages": ["hello"]}"#),
            ("events.jsonl", "{\"id\": \"1\", \"type\": \"click\"}\n{\"id\": \"2\", \"type\": \"view\"}\n"),
            ("notes.md", "# Notes\n\nBuy oars.\n"),
        ];
        let mut samples = trial.samples.clone();
        samples.roots.push("/other".into());
        samples.files.extend(others.map(|(name, text)| (format!("/other/{name}").into(), text.into())));
        let cluttered = trial.read(&samples);
        let mut faults = cluttered.differences(&trial.clean);
        faults.extend(new_findings(&cluttered, &trial.clean));
        Some(faults)
    },
};

fn new_findings(reading: &Reading, clean: &Reading) -> Vec<String> {
    reading.findings.iter().filter(|it| !clean.findings.contains(it)).map(ToString::to_string).collect()
}

/// What is not in the whole session as it was in `before`.
fn instability(before: &Session, trial: &Trial<'_>) -> Option<String> {
    let Some(whole) = trial.clean.session(before.id) else {
        // A sub-agent's file is a session of its own for as long as its parent has not begun.
        let is_known = trial.clean.sessions.iter().any(|it| it.sources.first() == before.sources.first());
        // Where a harness has no id of its own, only the first reply can tell two sessions apart.
        let mut main_thread = before.spans.iter().filter(|span| span.thread_id.is_none());
        let has_begun = main_thread.any(|span| matches!(&span.kind, SpanKind::Llm(call) if !call.aggregate));
        return (is_known && has_begun).then(|| format!("{} gets another id as it grows", name(before)));
    };
    let spans: HashMap<_, _> = whole.spans.iter().map(|span| (span.id, span)).collect();
    let has_moved = |span: &&Span| match (&span.kind, spans.get(&span.id)) {
        (SpanKind::Prompt(prompt), Some(later)) if prompt.origin == Origin::Person => {
            !later.text().starts_with(span.text().trim_end())
        }
        (SpanKind::Prompt(prompt), None) => prompt.origin == Origin::Person,
        (SpanKind::Llm(call), None) => !call.aggregate,
        (SpanKind::Tool(_), None) => true,
        _ => false,
    };
    let span = before.spans.iter().find(has_moved)?;
    Some(format!("in {}, {} gets another id as the file grows", name(before), place(span)))
}
