//! The person's words that only a tool's result holds.

use std::collections::BTreeMap;

use serde::Deserialize;
use sessum_core::Text;

use super::file::ToolCall;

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
struct Choice {
    label: String,
}

#[derive(Deserialize)]
struct Answers {
    /// By the question's place.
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
    let own = |(place, question): (usize, &Question)| question.typed_part(answers.get(&place.to_string())?);
    Some(questions.iter().enumerate().filter_map(own).collect())
}

impl Question {
    /// An answer is the options that were picked and then what was typed, joined by commas.
    fn typed_part(&self, answer: &str) -> Option<String> {
        if self.kind.as_deref() == Some("yesno") && matches!(answer, "Yes" | "No") {
            return None;
        }
        let labels = || self.options.iter().map(|option| option.label.as_str());
        let mut rest = answer;
        for _ in labels() {
            if labels().any(|label| label == rest) {
                return None;
            }
            let Some(after) = labels().find_map(|label| rest.strip_prefix(label)?.strip_prefix(", ")) else {
                break;
            };
            if !self.takes_several {
                break;
            }
            rest = after;
        }
        Some(rest.to_owned())
    }
}
