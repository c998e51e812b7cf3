//! The six promises, on every fixture after seeded damage.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use fastrand::Rng;
use sessum::model::{Session, Usage};

use crate::invariants::{assert_export_reads_back, assert_outline_agrees, read, reader};
use crate::mutation::{lines, mutate};
use crate::sandbox::{Sandbox, cases, chat, contents_below};

type Folder = Vec<(String, Vec<u8>)>;

static FIXTURES: LazyLock<Vec<Folder>> = LazyLock::new(|| {
    let load = |case| {
        let sandbox = Sandbox::new();
        let root = sandbox.copy(case, "case").path("case");
        let name = |path: std::path::PathBuf| format!("/in/{}", path.strip_prefix(&root).unwrap().display());
        contents_below(&root).into_iter().map(|(path, bytes)| (name(path), bytes)).collect()
    };
    cases("fixtures").into_iter().map(load).collect()
});

/// Tries `property` on each fixture with a few seeds, and names the one that fails.
fn on_fixtures(property: impl Fn(Folder, &mut Rng) + std::panic::RefUnwindSafe) {
    for (seed, folder) in (0..3).flat_map(|_| FIXTURES.iter()).enumerate() {
        let tried = std::panic::catch_unwind(|| property(folder.clone(), &mut Rng::with_seed(seed as u64)));
        assert!(tried.is_ok(), "with seed {seed}, on the fixture of {}", folder[0].0);
    }
}

fn damaged(mut folder: Folder, rng: &mut Rng) -> Folder {
    for _ in 0..3 {
        let (name, bytes) = rng.choice(folder.iter_mut()).unwrap();
        if !name.ends_with(".db") {
            mutate(bytes, rng);
        }
    }
    folder
}

fn sessions(folder: &Folder) -> Vec<Session> {
    read(reader(folder.clone())).0
}

fn totals(sessions: &[Session]) -> (usize, u64, Option<Usage>) {
    let usage = sessions.iter().map(|it| it.summary.usage).fold(None, Usage::sum_known);
    (sessions.len(), sessions.iter().map(|it| it.summary.llm_calls).sum(), usage)
}

/// Without backups, since nothing more is said about a copy that adds nothing.
fn files_of_lines(folder: &mut Folder) -> Vec<&mut (String, Vec<u8>)> {
    let is_log = |name: &str| name.ends_with(".jsonl") && !name.starts_with("/in/backup/");
    folder.iter_mut().filter(|(name, bytes)| is_log(name) && lines(bytes).len() > 3).collect()
}

#[test]
fn once_a_second_copy_of_everything_adds_nothing() {
    on_fixtures(|mut folder, rng| {
        let once = totals(&sessions(&folder));
        let backup = rng.choice(["/backup", "/z/old"]).unwrap();
        folder.extend(folder.clone().into_iter().map(|(name, bytes)| (format!("{backup}{name}"), bytes)));
        assert_eq!(totals(&sessions(&folder)), once);
    });
}

#[test]
fn accounted_for_a_record_of_a_new_type_is_kept_or_reported() {
    on_fixtures(|mut folder, rng| {
        let before = read(reader(folder.clone())).1;
        let Some((_, bytes)) = rng.choice(files_of_lines(&mut folder)) else { return };
        let at = rng.choice(lines(bytes)).unwrap().end;
        bytes.splice(at..at, *b"{\"type\":\"novelty\",\"says\":\"canary\"}\n");
        let (sessions, findings) = read(reader(folder));
        assert!(findings != before || format!("{sessions:?}").contains("canary"));
    });
}

#[test]
fn salvaged_a_torn_line_is_reported_and_costs_no_other_record() {
    on_fixtures(|mut folder, rng| {
        let before = sessions(&folder);
        let Some((_, bytes)) = rng.choice(files_of_lines(&mut folder)) else { return };
        let line = rng.choice(lines(bytes)).unwrap();
        let torn = [&bytes[line.start..line.start + rng.usize(1..8)], b"\n"].concat();
        bytes.splice(line.end..line.end, torn);
        let (after, findings) = read(reader(folder));
        let ids = |sessions: &[Session]| {
            sessions.iter().flat_map(|it| &it.spans).map(|it| it.id).collect::<BTreeSet<_>>()
        };
        assert_eq!((totals(&after), ids(&after)), (totals(&before), ids(&before)));
        assert!(findings.iter().any(|finding| finding.code.as_str() == "damaged-record"), "{findings:?}");
    });
}

#[test]
fn deterministic_threads_and_detail_change_nothing() {
    on_fixtures(|folder, rng| {
        let folder = damaged(folder, rng);
        let alone = sessions(&folder);
        assert_eq!(read(reader(folder.clone()).jobs(NonZeroUsize::new(rng.usize(2..5)).unwrap())).0, alone);
        assert_outline_agrees(reader(folder), &alone);
    });
}

#[test]
fn valid_whatever_is_read_passes_the_schema_and_reads_back() {
    let export = std::sync::Mutex::new(String::new());
    on_fixtures(|folder, rng| {
        let sessions = sessions(&damaged(folder, rng));
        assert_export_reads_back(&sessions);
        export.lock().unwrap().extend(sessions.iter().map(|it| serde_json::to_string(it).unwrap() + "\n"));
    });
    let sandbox = Sandbox::new();
    let run = sandbox.write("all.jsonl", export.into_inner().unwrap()).run(&["validate", "all.jsonl"]);
    assert_eq!(run.code, 0, "{}", run.stdout);
}

#[test]
fn private_a_credential_store_beside_any_file_is_never_read() {
    on_fixtures(|mut folder, rng| {
        for _ in 0..4 {
            let store =
                rng.choice(["auth.json", ".credentials.json", "secrets.json", "oauth_creds.json"]).unwrap();
            let (neighbour, _) = rng.choice(&folder).unwrap();
            let path = std::path::Path::new(neighbour).with_file_name(store);
            folder.push((path.display().to_string(), chat(1, "canary").into_bytes()));
        }
        assert!(!format!("{:?}", read(reader(folder))).contains("canary"));
    });
}
