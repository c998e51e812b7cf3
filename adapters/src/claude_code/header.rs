//! What the records say about the session as a whole.

use sessum_core::json::{RawJson, Record};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::line::Line;

#[derive(Default)]
pub(super) struct Header {
    /// The first, since a shell command may leave the project's folder.
    cwd: Option<Text>,
    pub(super) version: Option<Name>,
    branch: Option<Name>,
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
        let Some(cwd) = &line.cwd else { return };
        match &self.cwd {
            None if !cwd.is_empty() => self.cwd.insert(cwd.clone()).detach(),
            Some(first) if first != cwd => line.rest.push("cwd", cwd.to_json()),
            _ => {}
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
        let (title, name) = match line.kind.as_str() {
            "custom-title" => (&mut self.custom_title, "customTitle"),
            "ai-title" => (&mut self.ai_title, "aiTitle"),
            _ => {
                let leaf = line.rest.read::<Key>("leafUuid");
                self.summaries.extend(leaf.zip(line.rest.read("summary")));
                return session.keep_record(&line.raw);
            }
        };
        let new = line.rest.read(name);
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
        header.cwd = self.cwd.map(|cwd| cwd.to_string());
        header.harness_version = self.version.map(String::from);
        header.git_branch = self.branch.map(String::from);
    }
}

fn follow(last: &mut Option<Name>, new: Option<&Name>) {
    if let Some(new) = new.filter(|&new| !new.is_empty() && Some(new) != last.as_ref()) {
        *last = Some(new.clone());
    }
}
