//! What the harness adds to the conversation: its system prompt, mentioned files and other context.

use serde::Deserialize;
use sessum_core::dialect::anthropic::{self, Content};
use sessum_core::model::{Block, Media, Origin};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::line::{Attachment, Line};
use super::read::Reading;

/// One message of what the model was sent for an attachment.
#[derive(Deserialize)]
struct Rendered {
    content: Option<Content>,
}

/// A file that the person mentioned with `@`, as the `Read` tool gives it.
#[derive(Deserialize)]
struct Mentioned {
    #[serde(rename = "type")]
    kind: Name,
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
    pub(super) fn read_attachment(&mut self, line: &Line, session: &mut SessionBuilder<'_>) {
        let Some(attachment) = &line.attachment else { return session.keep_record(&line.raw) };
        let file = match &*attachment.kind.as_str() {
            "queued_command" => return self.read_queued(line, attachment, session),
            "prompt_snapshot" => return self.read_system_prompt(line, attachment, session),
            "file" => mentioned_file(attachment),
            _ => None,
        };
        if file.is_none() && line.rendered.is_none() {
            return session.keep_record(&line.raw);
        }
        // The attachment's own members are the data that the blocks were made from, so only its type is kept.
        let prompt = session.prompt(Origin::Harness).key(line.uuid).at(line.timestamp);
        let mut prompt = prompt.member("attachment", &attachment.kind.to_json()).native(&line.rest);
        if let Some(file) = file {
            prompt.block(file);
        } else if prompt.keeps_content() {
            let messages = line.rendered.as_ref().and_then(|rendered| rendered.parse::<Vec<Rendered>>());
            let as_context = |block: Block| block.as_text().cloned().map_or(block, Block::context);
            for message in messages.unwrap_or_default() {
                prompt = prompt.content(anthropic::blocks(message.content.as_ref()).map(as_context));
            }
        }
    }

    /// A snapshot is written whenever any part of the request's shape may have changed.
    fn read_system_prompt(&mut self, line: &Line, snapshot: &Attachment, session: &mut SessionBuilder<'_>) {
        let mut members = snapshot.rest.clone();
        let Some(prompt) = members.remove("systemPrompt") else { return session.keep_record(&line.raw) };
        let (digest, run) = (Key::new(prompt.as_str()), &mut self.threads[self.current]);
        let span = match run.system_prompt {
            Some((last, span)) if last == digest => {
                session.count_repeats(1);
                session.edit(span)
            }
            _ => {
                let sections =
                    || prompt.parse::<Vec<Text>>().unwrap_or_else(|| Vec::from_iter(prompt.parse()));
                let span = session.prompt(Origin::Harness).key(line.uuid).at(line.timestamp);
                span.content(std::iter::once_with(sections).flatten().map(Block::text)).native(&line.rest)
            }
        };
        run.system_prompt = Some((digest, span.native(&members).handle()));
    }
}

fn mentioned_file(attachment: &Attachment) -> Option<Block> {
    let Mentioned { kind, file } = attachment.rest.parse("content")?;
    let media_type = file.media_type.or_else(|| (kind == "pdf").then(|| "application/pdf".into()));
    let mut media = match file.base64 {
        Some(data) => Media::from_base64(media_type, data),
        None => Media::from_text(None, Some(file.content?)),
    };
    media.name = attachment.rest.parse("filename");
    Some(if kind == "image" { Block::image(media) } else { Block::file(media) })
}
