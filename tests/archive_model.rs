//! All that can happen to histories and to their archive, in any order, against a model of what it must hold.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use sessum::model::SpanKind;
use sessum::{Histories, Reader};

use crate::archive::{FORMATS, World, holds};
use crate::claude::{file, id, saying};

const MACHINES: [&str; 2] = ["laptop", "desktop"];

/// Only a pattern of the user's finds it.
const PASSWORD: &str = "heron-kettle-58";

fn token(turn: u64) -> String {
    format!("ghp_{turn:036}")
}

fn words(turn: u64) -> String {
    format!("the words of turn {turn}.")
}

/// A session is a list of turns, and each turn is one call that no other has the number of.
#[derive(Clone, Default)]
struct Model {
    /// The sessions whose files each machine has.
    machines: [BTreeMap<usize, Vec<u64>>; 2],
    /// Every state that a session's file has been in.
    backups: Vec<(usize, Vec<u64>)>,
    /// The turns of each session that the archive has seen.
    seen: BTreeMap<usize, BTreeSet<u64>>,
    forgotten: BTreeSet<usize>,
    sessions: usize,
    turns: u64,
}

impl Model {
    fn calls(&self) -> Vec<u64> {
        let kept = self.seen.iter().filter(|(session, _)| !self.forgotten.contains(session));
        kept.flat_map(|(_, turns)| turns).copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn archive(&mut self, machine: usize) {
        for (&session, turns) in &self.machines[machine] {
            self.seen.entry(session).or_default().extend(turns);
        }
    }

    /// What a person, a harness or a backup does to one machine's files.
    fn live(&mut self, machine: usize, rng: &mut Rng, world: &World) {
        self.turns += 1;
        let present: Vec<_> = self.machines[machine].clone().into_iter().collect();
        let (session, turns) = match (rng.choice(present), rng.u8(..10)) {
            (Some((session, turns)), 0..=2) => (session, [turns, vec![self.turns]].concat()),
            // A fork.
            (Some((_, turns)), 3 | 4) => {
                self.sessions += 1;
                (self.sessions, [&turns[..rng.usize(1..=turns.len())], &[self.turns]].concat())
            }
            // An undo, after which the person goes on or does not.
            (Some((session, mut turns)), 5) => {
                turns.truncate(rng.usize(1..=turns.len()));
                turns.extend(rng.bool().then_some(self.turns));
                (session, turns)
            }
            (Some((session, _)), 6) => {
                self.machines[machine].remove(&session);
                return world.delete(&format!("{}/{}", MACHINES[machine], file(session)));
            }
            // A restore, or a copy from the other machine.
            (_, 7 | 8) if !self.backups.is_empty() => rng.choice(&self.backups).unwrap().clone(),
            _ => {
                self.sessions += 1;
                (self.sessions, vec![self.turns])
            }
        };
        let prompt = |turn| format!("{} Use {} and {PASSWORD}", words(turn), token(turn));
        world.write(
            &format!("{}/{}", MACHINES[machine], file(session)),
            saying(session, &turns, None, prompt),
        );
        self.machines[machine].insert(session, turns.clone());
        self.backups.push((session, turns));
    }
}

fn open(world: &World) -> Histories {
    Reader::new().discover([world.sandbox.path("archive")]).unwrap()
}

/// The calls that count, each as often as it does.
fn calls(histories: Histories) -> Vec<u64> {
    let (sessions, report) = histories.collect();
    assert_eq!(report.sessionless_findings, []);
    let mut calls = Vec::new();
    for span in sessions.iter().flat_map(|session| &session.spans).filter(|span| !span.inherited) {
        if let SpanKind::Llm(call) = &span.kind {
            calls.extend(call.usage.unwrap().output);
        }
    }
    calls.sort_unstable();
    calls
}

/// Runs a command that takes the archive from `before` to `after`, beside readers or until it is killed. Returns
/// whether it ran to its end.
fn write(world: &World, arguments: &[&str], [before, after]: [&[u64]; 2], rng: &mut Rng) -> bool {
    let early_reader = rng.bool().then(|| open(world));
    let mut writer =
        world.sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    if let Some(reader) = early_reader {
        std::thread::sleep(Duration::from_millis(rng.u64(..60)));
        assert_eq!(calls(reader), before);
    }
    if rng.u8(..3) == 0 {
        std::thread::sleep(Duration::from_micros(rng.u64(..80_000)));
        writer.kill().unwrap();
    }
    loop {
        let has_ended = writer.try_wait().unwrap().is_some();
        let seen = calls(open(world));
        assert!(
            seen == before || seen == after,
            "{arguments:?} showed {seen:?}, between {before:?} and {after:?}"
        );
        if has_ended {
            break;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    let output = writer.wait_with_output().unwrap();
    assert!(output.status.code().is_none_or(|code| code == 0), "{}", String::from_utf8_lossy(&output.stderr));
    output.status.success()
}

#[test]
fn an_archive_holds_every_call_that_it_saw_and_was_not_told_to_forget() {
    let seeds = std::env::var("SESSUM_TEST_SEEDS").map_or(8, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let (mut rng, mut model) = (Rng::with_seed(seed), Model::default());
        let (world, format) = (World::new(1), FORMATS[[0, 1, 0, 2, 0, 1, 0, 3][seed as usize % 8]]);
        let convert = |machine: usize| format!("convert in/{} --to {format} -o archive", MACHINES[machine]);
        model.live(0, &mut rng, &world);
        world.sandbox.succeed(&convert(0));
        model.archive(0);
        let mut is_protected = false;
        for step in 0..24 {
            let machine = rng.usize(..2);
            for _ in 0..rng.usize(1..=2) {
                model.live(machine, &mut rng, &world);
            }
            let mut next = model.clone();
            let stored: Vec<_> = model.seen.keys().filter(|it| !model.forgotten.contains(it)).collect();
            let command = match rng.choice(stored) {
                Some(&session) if rng.u8(..6) == 0 => {
                    next.forgotten.insert(session);
                    format!("forget archive --session {} --yes", id(session))
                }
                _ if model.machines[machine].is_empty() => continue,
                // The flags are given now and then, and forgotten in between.
                _ => {
                    next.archive(machine);
                    convert(machine)
                        + &if rng.u8(..6) == 0 {
                            format!(" --redact-pattern {PASSWORD}")
                        } else {
                            String::new()
                        }
                }
            };
            let context = format!("seed {seed}, step {step}: {command}");
            let arguments: Vec<_> = command.split(' ').collect();
            if !write(&world, &arguments, [&model.calls(), &next.calls()], &mut rng) {
                // A session that is forgotten already is not found again, but the run still ends the erasing.
                world.sandbox.run(&arguments);
            }
            model = next;
            is_protected |= command.contains("--redact");

            let expected = model.calls();
            assert_eq!(calls(open(&world)), expected, "{context}");
            if format == "sqlite" || format == "ndjson" {
                assert_eq!(world.totals("archive")[3], expected.iter().sum::<u64>(), "{context}");
            }
            let mut absent: Vec<_> =
                (1..=model.turns).filter(|turn| !expected.contains(turn)).map(words).collect();
            if is_protected {
                absent.extend(["ghp_0".to_owned(), PASSWORD.to_owned()]);
            }
            assert_eq!(holds(&world.sandbox, "archive", &absent), None, "{context}");
        }
    }
}
