//! What the harness adds to the conversation, and prompts that were typed while a tool ran.

use serde::Deserialize;
use sessum_core::dialect::anthropic::{self, Content};
use sessum_core::json::{Leftovers, RawJson, Record};
use sessum_core::model::{Block, Media, Origin};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::{Attachment, Line, first_text};
use super::prompts::Speech;
use super::read::Reading;
use super::threads::MAIN;
use crate::shared::members::member;

/// One message of what the model was sent for an attachment.
#[derive(Deserialize)]
struct Rendered {
    content: Option<Content>,
}

/// A file that the person mentioned with `@`, as the `Read` tool gives it.
#[derive(Deserialize)]
struct Mentioned {
    #[serde(rename = "type")]
    kind: String,
    file: MentionedFile,
}

#[derive(Deserialize)]
struct MentionedFile {
    #[serde(rename = "type")]
    media_type: Option<String>,
    base64: Option<Text>,
    content: Option<Text>,
}

impl Reading {
    pub(super) fn read_attachment(
        &mut self,
        line: &Record<Line>,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let Some(attachment) = &line.attachment else { return session.keep_record(&line.raw) };
        match &*attachment.kind.as_str() {
            "queued_command" => self.read_queued_command(line, attachment, thread, session),
            "prompt_snapshot" => self.read_system_prompt(line, attachment, thread, session),
            kind => match ((kind == "file").then(|| mentioned_file(attachment)).flatten(), &line.rendered) {
                (Some(file), _) => add_context(line, attachment, [file], session),
                (None, Some(rendered)) => add_context(line, attachment, context(rendered), session),
                (None, None) => session.keep_record(&line.raw),
            },
        }
    }

    fn read_queued_command(
        &mut self,
        line: &Line,
        attachment: &Attachment,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let mut members = attachment.rest.clone();
        let content = members.remove("prompt").and_then(|prompt| prompt.parse::<Content>());
        let mut members = Leftovers::<Line>::from(members);
        members.append(&line.rest);
        let is_marked = members.read::<Text>("commandMode").is_some_and(|mode| mode != "prompt")
            || members.read("isMeta") == Some(true);
        let speech = Speech {
            line,
            content: content.as_ref(),
            members: &members,
            is_marked,
            is_mid_turn: true,
            is_note: false,
        };
        if thread == MAIN {
            self.queue.see_attachment(first_text(content.as_ref()), session);
        }
        self.read_speech(&speech, thread, session);
    }

    /// A snapshot is written whenever any part of the request's shape may have changed.
    fn read_system_prompt(
        &mut self,
        line: &Record<Line>,
        attachment: &Attachment,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let mut members = attachment.rest.clone();
        let Some(prompt) = members.remove("systemPrompt") else { return session.keep_record(&line.raw) };
        let (digest, run) = (Key::new(prompt.as_str()), &mut self.threads[thread]);
        let span = match run.system_prompt {
            Some((last, span)) if last == digest => {
                session.count_repeats(1);
                span
            }
            _ => {
                let sections = std::iter::once(&prompt)
                    .filter_map(|it| it.parse::<Vec<Text>>().or_else(|| Some(vec![it.parse()?])));
                let span = session.prompt(Origin::Harness).key(line.key()).at(line.timestamp);
                span.content(sections.flatten().map(Block::text)).native(&line.rest).handle()
            }
        };
        run.system_prompt = Some((digest, span));
        session.edit(span).native(&members);
    }
}

/// The attachment's own members are the data that the blocks were made from, so only its type is kept.
fn add_context(
    line: &Line,
    attachment: &Attachment,
    blocks: impl IntoIterator<Item = Block>,
    session: &mut SessionBuilder<'_>,
) {
    let prompt = session.prompt(Origin::Harness).key(line.key()).at(line.timestamp).content(blocks);
    prompt.member("attachment", &attachment.kind.to_json()).native(&line.rest);
}

fn mentioned_file(attachment: &Attachment) -> Option<Block> {
    let Mentioned { kind, file } = member(&attachment.rest, "content")?;
    let mut media = match file.base64 {
        Some(data) => Media::from_base64(
            file.media_type.or_else(|| (kind == "pdf").then(|| "application/pdf".into())),
            data,
        ),
        None => Media::from_text(None, Some(file.content?)),
    };
    media.name = member(&attachment.rest, "filename");
    Some(if kind == "image" { Block::image(media) } else { Block::file(media) })
}

/// Lazy, so that nothing is parsed unless content is wanted.
fn context(rendered: &RawJson) -> impl Iterator<Item = Block> {
    std::iter::once(rendered)
        .filter_map(RawJson::parse::<Vec<Rendered>>)
        .flatten()
        .flat_map(|message| anthropic::blocks(message.content.as_ref()).collect::<Vec<_>>())
        .map(|block| block.as_text().cloned().map_or(block, Block::context))
}
