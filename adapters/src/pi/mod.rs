//! pi: one append-only file of JSON Lines a session, whose entries form a tree.

mod entry;
mod message;
mod subagents;

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::builder::Conventions;
use sessum_core::discovery::{Candidate, Environment, FileHead, Seam, Seams};
use sessum_core::json::RawJson;
use sessum_core::model::{Category, Timestamp};
use sessum_core::{Adapter, AdapterRegistration, Harness, Key, SessionBuilder};

use self::entry::{Entry, Header, Transcript};
use self::subagents::Family;

const HARNESS: &str = "pi";

static PI: Harness = Harness::new(HARNESS, "pi's session files, formats 1 to 3")
    .roots(&["$PI_CODING_AGENT_DIR", "~/.pi/agent"])
    .session_folders(&["$PI_CODING_AGENT_SESSION_DIR"])
    .root_contents(&[&["models.json", "auth.json", "sessions"]])
    .sessions(&["sessions/**", "*.jsonl"])
    // A setting can name any folder for them.
    .open_folders()
    .private(&["bin", "extensions", "git", "npm"])
    .names(&["*T*Z_*.jsonl"])
    .signs(&["\"session\""])
    .conventions(&Conventions::new().tools(TOOLS).only_listed_tools().command_member("command"));

const TOOLS: &[(&str, Category)] = &[
    ("bash|powershell", Category::Shell),
    ("read", Category::Read),
    ("write|edit", Category::Edit),
    ("grep|find|ls", Category::Search),
    ("subagent", Category::Agent),
    ("todo", Category::Plan),
    ("mcp__*", Category::Mcp),
];

/// Kit's files begin like pi's, but it spells these members so.
const KIT_MEMBERS: &[&str] = &["parent_id", "parts", "model_id", "parent_session", "parent_session_id"];

struct Pi;

inventory::submit!(AdapterRegistration::new(&Pi));

/// What discovery tells reading about a candidate.
#[derive(Clone)]
struct Found {
    age: Option<Timestamp>,
    /// The key of its first message, unless it is a fork or a sub-agent's.
    opening: Option<Key>,
    /// Whether another session has that `opening`. Only messages from before `age` can then be copies.
    has_twin: bool,
    family: Family,
}

impl Adapter for Pi {
    fn declaration(&self) -> Option<&Harness> {
        Some(&PI)
    }

    /// The rest of the agent's folder is searched only under a path that the user names: extensions keep keys there.
    fn default_locations(&self, environment: &Environment) -> Vec<PathBuf> {
        PI.sessions(&["sessions/**"]).locations(environment)
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        let header = head.first_record::<Header>().filter(|header| header.kind == "session");
        let (id, age) = match &header {
            Some(header) => (header.id.as_str(), header.timestamp),
            None => parse_name(head.name().strip_suffix(".jsonl")?).map(|(id, time)| (id, Some(time)))?,
        };
        let first_message = first_message(head)?;
        let source = header.as_ref().and_then(Header::source_id);
        let family = Family::of(head.files(), head.path());
        let opening = if source.is_some() || family.is_child() { None } else { first_message };
        // Users may choose ids, and a fork may outlive the sessions between it and the first.
        let identity = age.map_or(Key::new(id), |age| Key::new(id).with(age));
        let links = [Some(id), source, family.parent()].into_iter().flatten().map(session_link);
        let session = Candidate::new(id, identity, head.path()).with_links(links.chain(first_message));
        Some(family.add_to(session).with_age(age).with_data(Found { age, opening, has_twin: false, family }))
    }

    fn seams(&self) -> Option<Box<dyn Seams>> {
        Some(Box::new(Self))
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        mark_twins(subagents::assemble(candidates))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        let Some(Found { age, has_twin, family, .. }) = candidate.data() else { return };
        let is_original = |entry: &Entry| *has_twin && age.is_some() && entry.message_time() >= *age;
        family.read(candidate.path(), *age, session, |subagents, session| {
            Transcript::default().read_file(candidate.path(), subagents, is_original, session);
        });
    }
}

/// A file has one header, even a fork's.
impl Seams for Pi {
    fn see(&mut self, record: &RawJson) -> Seam {
        let is_header = record.as_str().contains("\"session\"")
            && record.parse::<Header>().is_some_and(|header| header.kind == "session");
        if is_header { Seam::Start } else { Seam::None }
    }
}

fn session_link(id: &str) -> Key {
    Key::new("pi session").with(id)
}

/// The id and the time in a name such as `2026-03-01T09-30-00-123Z_ID`, which outlast a damaged header.
fn parse_name(stem: &str) -> Option<(&str, Timestamp)> {
    let (time, id) = stem.split_once("Z_")?;
    let (date, clock) = time.split_once('T')?;
    Some((id, Timestamp::parse(&format!("{date}T{}Z", clock.replacen('-', ":", 2).replace('-', ".")))?))
}

/// The key of the first message, if it has one. `None` if nothing shows that the file is pi's.
fn first_message(head: &FileHead<'_>) -> Option<Option<Key>> {
    let mut is_pi =
        head.path().parent()?.file_name().is_some_and(|it| it.to_string_lossy().starts_with("--"));
    for entry in head.files().lines::<Entry>(head.path()).ok()? {
        if entry.kind == "system_prompt" || KIT_MEMBERS.iter().any(|name| entry.rest.get(name).is_some()) {
            return None;
        }
        if let Some(message) = &entry.message {
            return Some(message.key(entry.timestamp));
        }
        is_pi |= entry.parent_id.is_some();
    }
    is_pi.then_some(None)
}

/// Runs that are started side by side can begin with the same words in one millisecond, though neither is a fork.
/// Copies of one session's file are no twins.
fn mark_twins(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mut ids = FxHashMap::<Key, FxHashSet<Key>>::default();
    for candidate in &candidates {
        if let Some(Found { opening: Some(opening), .. }) = candidate.data() {
            ids.entry(*opening).or_default().insert(Key::new(candidate.harness_session_id()));
        }
    }
    for candidate in &mut candidates {
        if let Some(found @ Found { opening: Some(opening), .. }) = candidate.data()
            && ids[opening].len() > 1
        {
            *candidate = candidate.clone().with_data(Found { has_twin: true, ..found.clone() });
        }
    }
    candidates
}

#[cfg(test)]
mod tests {
    use sessum_core::Reader;
    use sessum_core::discovery::System;
    use sessum_core::files::Files;

    use super::*;

    #[test]
    fn the_variables_come_before_the_usual_folder_on_every_system() {
        for (system, home) in
            [(System::Linux, "HOME"), (System::MacOs, "HOME"), (System::Windows, "UserProfile")]
        {
            let variables =
                [(home, "/u"), ("PI_CODING_AGENT_DIR", "~/agent"), ("PI_CODING_AGENT_SESSION_DIR", "/s")];
            let expected = ["/s", "/u/agent/sessions", "/u/.pi/agent/sessions"].map(PathBuf::from);
            assert_eq!(Pi.default_locations(&Environment::new(system, variables)), expected);
        }
    }

    #[test]
    fn kits_files_are_left_alone() {
        let header =
            r#"{"type":"session","version":3,"id":"a","timestamp":"2026-03-01T10:00:00Z","cwd":"/p"}"#;
        let kit =
            r#"{"type":"message","id":"1","role":"user","parts":[{"type":"text","data":{"text":"Hi"}}]}"#;
        let pi = r#"{"type":"message","id":"1","parentId":null,"message":{"role":"user","content":"Hi"}}"#;
        for (entry, expected) in [("", 0), (kit, 0), (pi, 1)] {
            let files = Files::in_memory([("/s/p/a.jsonl", format!("{header}\n{entry}\n"))]);
            let (sessions, report) = Reader::new().files(files).discover(["/s"]).unwrap().collect();
            assert_eq!((sessions.len(), report.sessionless_findings.len()), (expected, 0), "{entry}");
        }
    }
}
