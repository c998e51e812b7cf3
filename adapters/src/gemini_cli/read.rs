//! From the files of a session to its threads.

use sessum_core::SessionBuilder;
use sessum_core::builder::SpanRef;
use sessum_core::model::{Agent, Relation};

use super::Thread;
use super::chat::Chat;
use super::file::{Conversation, Line};
use super::project;
use super::thread::ThreadReader;
use super::tools::Delegation;

/// A sub-agent's run, with what tells which call started it.
struct Run<'c> {
    span: SpanRef<Agent>,
    chat: &'c Chat,
    task: Option<String>,
}

/// `threads` begins with the main one.
pub(super) fn read(threads: &[Thread], session: &mut SessionBuilder<'_>) {
    let (mut runs, mut delegations) = (Vec::new(), Vec::new());
    for (place, chats) in threads.iter().enumerate() {
        let Some(first) = chats.first() else { continue };
        session.set_source(&first.path, 0);
        let run = (place > 0).then(|| session.subagent(&first.run_id()).age(first.started).handle());
        session.enter(run);
        let mut reader = ThreadReader::new(first, run, session);
        chats.iter().for_each(|chat| read_chat(chat, &mut reader, session));
        let (task, made) = reader.finish();
        runs.extend(run.map(|span| Run { span, chat: first, task }));
        delegations.extend(made);
    }
    link(runs, delegations, session);

    let Some(chats) = threads.first() else { return };
    session.header().started_at = chats.iter().filter_map(|chat| chat.started).min();
    if let Some(parent) = chats.iter().find_map(|chat| chat.parent_id.as_ref()) {
        session.set_parent(Relation::Subagent, "gemini-cli", parent);
    }
    project::read_directory(chats, session);
}

fn read_chat<'c>(chat: &'c Chat, reader: &mut ThreadReader<'c>, session: &mut SessionBuilder<'_>) {
    reader.begin_file(chat);
    if !chat.is_document {
        session.lines::<Line>(&chat.path, |session, line| reader.read_line(line, session));
    } else if let Some(conversation) = session.document::<Conversation>(&chat.path) {
        reader.read_conversation(conversation, session);
    }
    reader.flush(session);
}

/// A call names its sub-agent once that has finished, and in older versions never. It is then the call that
/// was waiting when the run began, and among several the one that gave the run's task.
fn link(runs: Vec<Run<'_>>, mut delegations: Vec<Delegation>, session: &mut SessionBuilder<'_>) {
    for run in runs {
        let was_waiting = |call: &Delegation| {
            call.agent_id.is_none()
                && call.made <= run.chat.started
                && call.answered.is_none_or(|answered| run.chat.started <= Some(answered))
        };
        let gave_task = |call: &Delegation| {
            run.task.as_ref().zip(call.task.as_ref()).is_some_and(|(given, asked)| given.contains(asked))
        };
        let place = delegations
            .iter()
            .position(|call| call.agent_id.as_ref() == Some(&run.chat.id))
            .or_else(|| delegations.iter().rposition(|call| was_waiting(call) && gave_task(call)))
            .or_else(|| delegations.iter().rposition(was_waiting));
        if let Some(call) = place.map(|place| delegations.remove(place)) {
            session.edit(run.span).started_by(call.span).name(call.agent_name);
        }
    }
}
