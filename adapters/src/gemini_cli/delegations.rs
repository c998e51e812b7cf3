//! Which call started which sub-agent.

use sessum_core::SessionBuilder;
use sessum_core::builder::SpanRef;
use sessum_core::model::{Timestamp, Tool};

use super::chat::Chat;

/// How much of a sub-agent's first prompt is searched for its task.
pub(super) const TASK_BYTES: usize = 2048;

/// A call that started a sub-agent.
pub(super) struct Delegation {
    pub(super) span: SpanRef<Tool>,
    pub(super) agent_id: Option<String>,
    pub(super) agent_name: String,
    pub(super) task: Option<String>,
    pub(super) made: Option<Timestamp>,
    pub(super) answered: Option<Timestamp>,
}

/// Takes the call that started the sub-agent of `chat` out of `calls`. A call names its sub-agent once that has
/// finished, and in older versions never. It is then the call that was waiting when the run began, and among
/// several the one whose task is in the run's first `prompt`.
pub(super) fn link(
    chat: &Chat,
    prompt: Option<&str>,
    calls: &mut Vec<Delegation>,
    session: &mut SessionBuilder<'_>,
) {
    let was_waiting = |call: &Delegation| {
        call.agent_id.is_none()
            && call.made <= chat.started
            && call.answered.is_none_or(|answered| chat.started <= Some(answered))
    };
    let gave_task = |call: &Delegation| {
        prompt.zip(call.task.as_ref()).is_some_and(|(prompt, task)| prompt.contains(task))
    };
    let index = calls
        .iter()
        .position(|call| call.agent_id.as_ref() == Some(&chat.id))
        .or_else(|| calls.iter().rposition(|call| was_waiting(call) && gave_task(call)))
        .or_else(|| calls.iter().rposition(was_waiting));
    if let Some(index) = index {
        let call = calls.remove(index);
        session.subagent(&chat.run_id()).started_by(call.span).name(Some(call.agent_name));
    }
}
