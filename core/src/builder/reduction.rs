//! Leaving of a session what its run wants.

use crate::activity;
use crate::detail::Detail;
use crate::model::{Block, Origin, Session, Span, SpanKind};
use crate::summary::failed_to_commit;

/// What the agent did is told from content, so that goes only afterwards.
pub(crate) fn describe_and_reduce(session: &mut Session, root: Option<&str>, detail: Detail) {
    if detail > Detail::Totals {
        activity::describe_in(session, root);
    }
    reduce(session, detail);
}

/// Takes out the content that `detail` does not keep.
pub(crate) fn reduce(session: &mut Session, detail: Detail) {
    if detail < Detail::Content {
        session.native = None;
    }
    for span in &mut session.spans {
        reduce_span(span, detail);
    }
}

fn reduce_span(span: &mut Span, detail: Detail) {
    let keeps_content = detail > Detail::Outline;
    let has_words = matches!(&span.kind, SpanKind::Prompt(prompt) if prompt.origin != Origin::Harness);
    // The summary counts commits, and only this result tells that there was none.
    let is_counted =
        detail == Detail::Outline && matches!(&span.kind, SpanKind::Tool(tool) if failed_to_commit(tool));
    if !keeps_content {
        span.native = None;
        if let SpanKind::Tool(tool) = &mut span.kind {
            tool.input = None;
            for edit in &mut tool.edits {
                edit.diff = None;
            }
        }
    }
    let Some(content) = span.content_mut() else { return };
    content.retain(|block| keeps_content || ((has_words || is_counted) && block.as_text().is_some()));
    for block in content.iter_mut().filter(|_| detail != Detail::Media) {
        if let Block::Image(media) | Block::File(media) = block {
            media.data = None;
        }
    }
}
