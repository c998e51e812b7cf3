//! The person's words that only a tool's result holds.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::json::{RawJson, Shape};

use super::results;
use super::stored::Part;

const FEEDBACK: &str = " The user provided the following feedback:\n<feedback>\n";
const DISMISSED: &str = "[User dismissed the question]";

/// The questions that wait for an answer, by their calls' ids.
#[derive(Default)]
pub(super) struct Questions(FxHashMap<String, Question>);

#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    options: Vec<String>,
}

impl Questions {
    pub(super) fn note_call(&mut self, call: &Part) {
        if call.name.as_deref() == Some("ask_question")
            && let (Some(id), Some(question)) = (&call.id, call.input.as_ref().and_then(RawJson::parse))
        {
            self.0.insert(id.clone(), question);
        }
    }

    /// What was typed with a refusal, or in answer to a question if that is none of the model's options.
    pub(super) fn typed(&mut self, result: &Part) -> Option<String> {
        let question = result.tool_use_id.as_ref().and_then(|id| self.0.remove(id));
        let Shape::Text(text) = result.content.as_ref()? else { return None };
        if result.is_error {
            let refusal = results::refusal(text)?;
            let refusal = refusal.as_str();
            return Some(refusal.split_once(FEEDBACK)?.1.rsplit_once("\n</feedback>")?.0.to_owned());
        }
        let (options, answer) = (question?.options, text.to_string());
        (answer != DISMISSED && !options.contains(&answer) && !results::is_made_up(text)).then_some(answer)
    }
}
