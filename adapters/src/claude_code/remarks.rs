//! What the person typed into one of the harness's dialogues. It is stored inside the harness's own text, which
//! stays whole, and is a prompt as well.

use std::collections::BTreeMap;

use serde::Deserialize;
use sessum_core::builder::remark::{self, Choice};
use sessum_core::dialect::anthropic::Part;
use sessum_core::{SessionBuilder, Text};

use super::line::{Line, first_text};

/// What ends the first line of a refusal that has words.
const SAID: &str = "he user said:\n";

/// What the harness puts in the person's mouth when they leave its questions.
const STOCK_REMARKS: &[&str] = &[
    "The user wants to clarify these questions.",
    "The user has indicated they have provided enough answers",
];

const PLAN_FEEDBACK: &str = "\n\nUser feedback on this plan: ";

/// Far more than a question has options.
const MOST_CHOSEN: usize = 32;

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
    #[serde(default, rename = "multiSelect")]
    takes_several: bool,
}

#[derive(Deserialize)]
struct Annotation {
    notes: Option<String>,
}

pub(super) fn read_refusal(line: &Line, result: &Part, session: &mut SessionBuilder<'_>) {
    let Some(text) = first_text(&result.content).map(Text::as_str) else { return };
    if let Some((refusal, words)) = text.split_once(SAID)
        && !refusal.contains('\n')
        && !STOCK_REMARKS.iter().any(|stock| words.starts_with(stock))
    {
        let words = words.split_once("\n\n<system-reminder>").map_or(words, |(words, _)| words);
        report(line, result.tool_use_id.as_deref().unwrap_or_default(), &[words], session);
    }
}

/// Reads the result of `AskUserQuestion`, whose maps are by the question's text. An answer that was chosen from the
/// model's options is not the person's words.
pub(super) fn read_answers(line: &Line, session: &mut SessionBuilder<'_>) {
    let Some(answers) = line.result_member::<BTreeMap<String, String>>("answers") else { return };
    let questions: Vec<Question> = line.result_member("questions").unwrap_or_default();
    let annotations: BTreeMap<String, Annotation> = line.result_member("annotations").unwrap_or_default();
    let mut words = Vec::new();
    for question in &questions {
        let typed =
            |answer| remark::typed_part(answer, &question.options, question.takes_several, MOST_CHOSEN);
        words.extend(answers.get(&question.question).map(String::as_str).and_then(typed));
        words.extend(annotations.get(&question.question).and_then(|it| it.notes.as_deref()));
    }
    report(line, "answers", &words, session);
}

pub(super) fn read_plan_feedback(line: &Line, plan: &Text, session: &mut SessionBuilder<'_>) {
    if let Some((_, words)) = plan.as_str().rsplit_once(PLAN_FEEDBACK) {
        report(line, "feedback", &[words], session);
    }
}

/// `name` tells it from the record's other prompts.
fn report(line: &Line, name: &str, words: &[&str], session: &mut SessionBuilder<'_>) {
    let key = line.uuid.map(|record| record.with("remark").with(name));
    session.remark(words, key, line.timestamp);
}
