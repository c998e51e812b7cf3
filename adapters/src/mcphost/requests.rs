//! What each call was sent: the stored messages before it, the copies among them included.

use std::collections::VecDeque;
use std::path::Path;

use sessum_core::model::{Block, Origin, Outcome};
use sessum_core::request::{self, GapCode, Rebuild, Sent, Thread};

use super::file::{Message, Salvaged};
use super::repeats::Repeats;
use super::results;

pub(super) fn rebuild<'a>(thread: &Thread<'a>) -> Option<Rebuild<'a>> {
    let path = thread.session().sources.first()?;
    let file: Salvaged = thread.files().document(Path::new(&**path)).value?;
    let repeats = Repeats::of(&file);
    Some(Box::new(move |call| {
        let number = call.source.as_ref()?.record?;
        let place = file.messages.binary_search_by_key(&number, |message| message.number).ok()?;
        let context = file.messages[repeats.context_start(&file, place)..place].iter();
        Some(sent(context.map(|message| &message.value)))
    }))
}

fn sent<'m>(context: impl Iterator<Item = &'m Message>) -> Sent {
    let mut sent = Sent::default();
    let mut waiting = VecDeque::new();
    let mut has_envelopes = false;
    for message in context {
        match message.role.as_str() {
            "system" => sent.system = Some(message.content.clone()),
            "assistant" => {
                waiting = results::call_ids(message);
                sent.messages.push(message.into());
            }
            "tool" => {
                for (id, result) in results::paired(message, &mut waiting) {
                    has_envelopes |= result.text.as_ref() != Some(&message.content);
                    let content = result.text.map_or(result.content, |text| vec![Block::text(text)]);
                    let is_error = result.outcome != Outcome::Ok;
                    sent.messages.push(request::Message::tool(Some(id.to_owned()), None, content, is_error));
                }
            }
            _ => {
                if has_envelopes {
                    let gap = "a run that loaded the file sent earlier results inside their envelopes";
                    sent.gap(GapCode::ToolResult, gap);
                }
                let mut prompt = request::Message::from(message);
                prompt.origin = Some(Origin::Person);
                sent.messages.push(prompt);
            }
        }
    }
    sent
}
