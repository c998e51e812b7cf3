//! From one of OpenCode's sessions to the spans of a thread.

use std::collections::HashMap;

use sessum_core::builder::{Mark, SpanRef};
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{Block, Event, Media, Origin, Tool};
use sessum_core::{Key, SessionBuilder, Text};

use super::family::{self, Stored};
use super::record::{Entry, History, Part, Revert};
use crate::shared::input_count::Version;

const SHELL_NOTICE: &str = "The following tool was executed by the user";

/// The call that first named each sub-agent's session.
pub(super) type Starters = HashMap<String, SpanRef<Tool>>;

/// One session that is being read.
pub(super) struct Reading<'t, 'a> {
    pub(super) session: &'t mut SessionBuilder<'a>,
    pub(super) starters: &'t mut Starters,
    is_subagent: bool,
    /// The release that created the session. A later one may have gone on with it.
    pub(super) version: Option<Version>,
    /// The part from which the message at hand is undone.
    pub(super) undone_part: Option<&'t str>,
    start: Mark,
    /// The point before each message.
    marks: HashMap<&'t str, Mark>,
    /// The message that asked for the next summary, and its `compaction` part.
    compaction: Option<(&'t Entry, &'t Part)>,
    last_words: Option<&'t Text>,
    /// Whether OpenCode may now write the last prompt again.
    may_repeat: bool,
}

pub(super) fn read_header(history: &History, session: &mut SessionBuilder<'_>) {
    let (info, header) = (&history.info, session.header());
    let is_placeholder =
        |title: &String| title.starts_with("New session - ") || title.starts_with("Child session - ");
    header.title = info.title.clone().filter(|title| !is_placeholder(title));
    let used = || history.messages.iter().find_map(|entry| entry.message.path.as_ref()?.cwd.clone());
    header.cwd = info.directory.clone().filter(|cwd| !cwd.is_empty()).or_else(used);
    header.harness_version = info.version.clone();
    header.harness_status = info.time.archived.map(|_| "archived".to_owned());
    header.started_at = info.time.created;
    session.keep_members("session", &info.rest);
    info.revert.iter().for_each(|revert| session.keep_member("revert", revert));
}

pub(super) fn read_thread(
    stored: &Stored,
    history: &History,
    starters: &mut Starters,
    session: &mut SessionBuilder<'_>,
) {
    let revert = history.info.revert.as_ref().and_then(RawJson::parse::<Revert>);
    let mut reading = Reading {
        is_subagent: stored.parent.is_some(),
        version: history.info.version.as_deref().and_then(Version::parse),
        undone_part: None,
        start: session.mark(),
        marks: HashMap::new(),
        compaction: None,
        last_words: None,
        may_repeat: false,
        session,
        starters,
    };
    // A sub-agent's messages go by their ids, which a fork of it does not keep.
    let subagent_original = stored.opened.first().map(|&time| family::opening_key(time).with("subagent"));
    subagent_original.filter(|_| reading.is_subagent).into_iter().for_each(|key| reading.session.hold(key));

    let mut is_undone = false;
    for (place, entry) in history.messages.iter().enumerate() {
        let undone_here = revert.as_ref().filter(|revert| revert.message == entry.id);
        reading.undone_part = undone_here.and_then(|revert| revert.part.as_deref());
        reading.session.set_abandoned(is_undone || (undone_here.is_some() && reading.undone_part.is_none()));
        is_undone |= undone_here.is_some();
        if let (Some(written), Some(begun), false) =
            (entry.message.time.created, stored.created, reading.is_subagent)
        {
            // Only a message that is older than its session is a fork's copy.
            let is_copy = written < begun;
            reading.session.set_original(!is_copy);
            reading.session.set_copy_of(if is_copy { subagent_original } else { None });
        } else {
            reading.session.set_original(false);
            reading.session.set_copy_of(None);
        }
        reading.marks.insert(&entry.id, reading.session.mark());
        entry.source.enter(reading.session);
        match entry.message.role.as_str() {
            "user" => reading.read_user_message(entry),
            "assistant" => reading.read_reply(entry, history.messages.get(place + 1)),
            other => {
                let parts: Vec<_> = entry.parts.iter().map(leftovers).collect();
                reading.session.unknown_record(other, &RawJson::of(&(&entry.message.rest, parts)));
            }
        }
    }
    reading.session.set_abandoned(false);
    reading.session.set_original(false);
    reading.session.set_copy_of(None);
}

impl<'t> Reading<'t, '_> {
    /// A fork gives its copies new ids and their old times. Sub-agents are never copied with their parent,
    /// and those that run side by side can share a millisecond.
    pub(super) fn key_of(&self, entry: &Entry) -> Key {
        match entry.message.time.created.filter(|_| !self.is_subagent) {
            Some(created) => Key::new("opencode-message").with(created),
            None => Key::new(&entry.id),
        }
    }

    fn read_user_message(&mut self, entry: &'t Entry) {
        let (key, at) = (self.key_of(entry), entry.message.time.created);
        let (mut content, mut native) = (Vec::new(), entry.message.rest.clone());
        let (mut words, mut has_file, mut commands) = (None, false, Vec::new());
        for part in &entry.parts {
            match (part.kind.as_str(), &part.text) {
                // The next message holds the command.
                ("text", Some(text)) if part.synthetic && *text == SHELL_NOTICE => {
                    self.session.count_repeats(1)
                }
                ("text", Some(text)) if part.ignored => {
                    self.session.event(Event::NOTICE).key(key).at(at).block(Block::text(text.clone()));
                }
                ("text", Some(text)) if part.synthetic => content.push(Block::context(text.clone())),
                ("text", Some(text)) => {
                    words = words.or(Some(text));
                    content.push(Block::text(text.clone()));
                }
                // Damage took its words. A prompt without them would have another key than the whole one.
                ("text", None) => {}
                ("file", _) => {
                    has_file = true;
                    content.push(attachment(part));
                }
                ("compaction", _) => {
                    self.compaction = Some((entry, part));
                    continue;
                }
                ("subtask", _) => {
                    commands.push(part);
                    continue;
                }
                ("agent", _) => {
                    native.push("mention", leftovers(part).into());
                    continue;
                }
                (other, _) => {
                    self.session.note_unknown("part", other);
                    content.push(Block::unknown(&leftovers(part).into()));
                    continue;
                }
            }
            native.extend(part.rest.clone());
        }

        if !content.is_empty() {
            let is_repeat =
                std::mem::take(&mut self.may_repeat) && words.is_some() && words == self.last_words;
            let origin = match (words.is_some() || has_file) && !is_repeat {
                true if self.is_subagent => Origin::Agent,
                true => Origin::Person,
                false => Origin::Harness,
            };
            self.last_words = words.or(self.last_words);
            // Two people can start in one millisecond.
            let key = words.map_or(key, |words| key.with(&*words.head(64)));
            self.session.prompt(origin).key(key).at(at).content(content).native(&native);
        }
        for part in commands {
            let mut members = part.rest.clone();
            let prompt = members.remove("prompt").and_then(|prompt| prompt.parse::<Text>());
            self.session
                .event(Event::COMMAND)
                .key(key)
                .at(at)
                .content(prompt.map(Block::text))
                .native(&members);
        }
    }

    /// Reports that a summary took the place of the messages before it.
    pub(super) fn report_compaction(&mut self, entry: &Entry, summary: Vec<Block>) {
        let asked = self.compaction.take();
        let members = asked.map(|(_, part)| part.rest.clone()).unwrap_or_default();
        self.may_repeat = asked.is_some_and(|(_, part)| is_overflow(part));
        let first_kept = members.get("tail_start_id").and_then(RawJson::parse::<String>);
        let ends = [first_kept.as_deref(), asked.map(|(entry, _)| entry.id.as_str()), Some(&entry.id)];
        let end = ends.into_iter().flatten().find_map(|id| self.marks.get(id)).copied().unwrap_or(self.start);
        let (key, time) = (self.key_of(entry), entry.message.time);
        let event = self.session.event(Event::COMPACTION).key(key).at(time.completed.or(time.created));
        event.content(summary).replaces(self.start..end).native(&members);
    }
}

/// Whether the part asks for a summary because the provider refused a request as too large.
pub(super) fn is_overflow(part: &Part) -> bool {
    part.kind == "compaction" && part.rest.get("overflow").is_some_and(|overflow| overflow.as_str() == "true")
}

pub(super) fn attachment(part: &Part) -> Block {
    let mut media = part.url.as_ref().map(Media::from_url).unwrap_or_default();
    media.media_type = part.mime.clone().or(media.media_type);
    media.name = part.filename.clone().or(media.name);
    let is_image = media.media_type.as_ref().is_some_and(|media_type| media_type.starts_with("image/"));
    if is_image { Block::image(media) } else { Block::file(media) }
}

/// What there is to keep of a part that has no neutral form.
pub(super) fn leftovers(part: &Part) -> Members {
    let text = part.text.as_ref().map(|text| ("text".into(), text.to_json()));
    let reason = part.reason.as_ref().map(|reason| ("reason".into(), RawJson::of(reason)));
    [(Text::from("type"), RawJson::of(&part.kind))]
        .into_iter()
        .chain(text)
        .chain(reason)
        .chain(part.rest.clone())
        .collect()
}
