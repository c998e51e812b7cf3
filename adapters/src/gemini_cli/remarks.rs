//! The person's words that only a tool's result holds.

use std::collections::BTreeMap;

use serde::Deserialize;
use sessum_core::Text;
use sessum_core::builder::remark::{self, Choice};

use super::record::ToolCall;

#[derive(Deserialize)]
struct Questions {
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    options: Vec<Choice>,
    #[serde(default, rename = "multiSelect")]
    takes_several: bool,
}

#[derive(Deserialize)]
struct Answers {
    /// By the question's index.
    answers: BTreeMap<String, String>,
}

/// What was typed against a plan, or in answer to questions.
pub(super) fn typed(call: &ToolCall, result: &Text) -> Vec<String> {
    match call.name.as_str() {
        "exit_plan_mode" => objection(result).into_iter().collect(),
        "ask_user" => own_answers(call, result).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn objection(result: &Text) -> Option<String> {
    let rest = result.strip_prefix("Plan rejected. User feedback: ")?;
    Some(rest.as_str().rsplit_once("\n\nThe plan is stored at: ")?.0.to_owned())
}

fn own_answers(call: &ToolCall, result: &Text) -> Option<Vec<String>> {
    let (Questions { questions }, Answers { answers }) = (call.args.as_ref()?.parse()?, result.parse()?);
    let own = |(index, question): (usize, &Question)| question.typed_part(answers.get(&index.to_string())?);
    Some(questions.iter().enumerate().filter_map(own).collect())
}

impl Question {
    fn typed_part(&self, answer: &str) -> Option<String> {
        if self.kind.as_deref() == Some("yesno") && matches!(answer, "Yes" | "No") {
            return None;
        }
        remark::typed_part(answer, &self.options, self.takes_several, self.options.len()).map(str::to_owned)
    }
}
