//! The person's words that only a tool's result holds.

use serde::Deserialize;
use sessum_core::builder::remark::{self, Choice};
use sessum_core::json::RawJson;

use super::record::{Part, State};
use crate::shared::members::member;

const CORRECTED: &str =
    "The user rejected permission to use this specific tool call with the following feedback: ";

#[derive(Deserialize)]
struct Questions {
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    options: Vec<Choice>,
}

/// What was typed with a refusal, or in answer to questions.
pub(super) fn typed(part: &Part, state: &State) -> Vec<String> {
    if let Some(error) = &state.error {
        let error = error.strip_prefix("Error: ").unwrap_or_else(|| error.clone());
        return error.strip_prefix(CORRECTED).iter().map(ToString::to_string).collect();
    }
    (part.tool.as_deref() == Some("question")).then(|| own_answers(state)).flatten().unwrap_or_default()
}

/// Those that are none of the model's options.
fn own_answers(state: &State) -> Option<Vec<String>> {
    let Questions { questions } = state.input.as_ref().and_then(RawJson::parse)?;
    let answers: Vec<Vec<String>> = member(&state.metadata, "answers")?;
    let own = questions.iter().zip(answers).flat_map(|(question, answers)| {
        answers.into_iter().filter(|answer| !remark::is_choice(answer, &question.options))
    });
    Some(own.collect())
}
