//! What the records say about the session as a whole.

use sessum_core::json::{RawJson, Record};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::Line;
use crate::shared::members::member;

#[derive(Default)]
pub(super) struct Header {
    /// The first, since a shell command may leave the project's folder.
    cwd: Option<Text>,
    pub(super) version: Option<Text>,
    branch: Option<Text>,
    /// The last `userType`, `entrypoint` and `slug`.
    labels: [Option<RawJson>; 3],
    custom_title: Option<String>,
    ai_title: Option<String>,
    /// Each with the record that ends the thread that it titles.
    summaries: Vec<(Key, String)>,
}

impl Header {
    /// Takes note of a record of any thread. Its `cwd` stays with it if that is not the session's.
    pub(super) fn observe_thread(&mut self, line: &mut Line) {
        if self.cwd.is_none() {
            follow(&mut self.cwd, line.cwd.as_ref());
        } else if let Some(cwd) = line.cwd.as_ref().filter(|&cwd| Some(cwd) != self.cwd.as_ref()) {
            line.rest.push("cwd", cwd.to_json());
        }
    }

    /// Takes note of a record of the main thread.
    pub(super) fn observe(&mut self, line: &mut Line, session: &mut SessionBuilder<'_>) {
        self.observe_thread(line);
        follow(&mut self.version, line.version.as_ref());
        follow(&mut self.branch, line.git_branch.as_ref());
        let labels = [("userType", &line.user_type), ("entrypoint", &line.entrypoint), ("slug", &line.slug)];
        for (last, (name, label)) in self.labels.iter_mut().zip(labels) {
            if let Some(label) = label.as_ref().filter(|&label| Some(label) != last.as_ref()) {
                session.keep_member(name, label);
                last.insert(label.clone()).detach();
            }
        }
    }

    /// Reads a `custom-title`, an `ai-title` or a `summary`. The first two are written again and again.
    pub(super) fn read_title(&mut self, line: &Record<Line>, session: &mut SessionBuilder<'_>) {
        let (title, name) = match &*line.kind.as_str() {
            "custom-title" => (&mut self.custom_title, "customTitle"),
            "ai-title" => (&mut self.ai_title, "aiTitle"),
            _ => {
                let leaf = member::<Text>(&line.rest, "leafUuid").map(Key::new);
                self.summaries.extend(leaf.zip(member(&line.rest, "summary")));
                return session.keep_record(&line.raw);
            }
        };
        let new = member(&line.rest, name);
        if new.is_some() && new == *title {
            session.count_repeats(1);
        } else {
            *title = new.or(title.take());
            session.keep_record(&line.raw);
        }
    }

    pub(super) fn finish(self, is_main: impl Fn(Key) -> bool, session: &mut SessionBuilder<'_>) {
        let summary = self.summaries.into_iter().rfind(|&(leaf, _)| is_main(leaf)).map(|(_, title)| title);
        let header = session.header();
        header.title =
            [self.custom_title, self.ai_title, summary].into_iter().flatten().find(|title| !title.is_empty());
        [header.cwd, header.harness_version, header.git_branch] =
            [self.cwd, self.version, self.branch].map(|text| text.map(|text| text.to_string()));
    }
}

fn follow(last: &mut Option<Text>, new: Option<&Text>) {
    if let Some(new) = new.filter(|&new| !new.is_empty() && Some(new) != last.as_ref()) {
        last.insert(new.clone()).detach();
    }
}
