//! Reading a set of samples, and telling how two readings differ.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sessum_core::files::Files;
use sessum_core::model::{Finding, FindingCode, Session, SessionId, Severity, Span};
use sessum_core::{Reader, SharedAdapter};

use super::Error;
use super::samples::Samples;

/// The samples, and how they read as they are.
pub(super) struct Trial<'a> {
    pub(super) adapters: &'a [SharedAdapter],
    pub(super) samples: Samples,
    pub(super) clean: Reading,
    /// The largest file of each session, which is the one that holds its records.
    pub(super) logs: BTreeSet<PathBuf>,
}

#[derive(Default)]
pub(super) struct Reading {
    pub(super) sessions: Vec<Session>,
    /// Those of the sessions too.
    pub(super) findings: Vec<Finding>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(adapters: &'a [SharedAdapter], samples: Samples) -> Result<Self, Error> {
        let mut trial = Self { adapters, samples, clean: Reading::default(), logs: BTreeSet::new() };
        let histories = trial.reader(&trial.samples).discover(&trial.samples.roots)?;
        let size = |path: &&PathBuf| trial.samples.files.get(*path).map(Vec::len);
        trial.logs = histories.files().filter_map(|files| files.iter().max_by_key(size)).cloned().collect();
        trial.clean = Reading::of(histories);
        let is_empty =
            |path: &PathBuf| trial.clean.has_finding(path, |it| it.code == FindingCode::EmptySession);
        trial.logs.retain(|path| !is_empty(path));
        Ok(trial)
    }

    pub(super) fn read(&self, samples: &Samples) -> Reading {
        self.read_with(samples, |reader| reader)
    }

    pub(super) fn read_with(&self, samples: &Samples, adjust: impl FnOnce(Reader) -> Reader) -> Reading {
        match adjust(self.reader(samples)).discover(&samples.roots) {
            Ok(histories) => Reading::of(histories),
            Err(error) => {
                let findings = vec![Finding::new(FindingCode::UnreadableFile, error.to_string())];
                Reading { findings, ..Reading::default() }
            }
        }
    }

    fn reader(&self, samples: &Samples) -> Reader {
        Reader::new().adapters(self.adapters.to_vec()).files(Files::in_memory(samples.files.clone()))
    }
}

impl Reading {
    fn of(histories: sessum_core::Histories) -> Self {
        let (sessions, report) = histories.collect();
        let mut findings = report.sessionless_findings;
        findings.extend(sessions.iter().flat_map(|session| session.findings.clone()));
        Self { sessions, findings }
    }

    pub(super) fn session(&self, id: SessionId) -> Option<&Session> {
        self.sessions.iter().find(|session| session.id == id)
    }

    pub(super) fn llm_calls(&self) -> u64 {
        self.sessions.iter().map(|session| session.summary.llm_calls).sum()
    }

    /// The findings that a clean file must not give.
    pub(super) fn complaints(&self) -> impl Iterator<Item = String> {
        self.findings.iter().filter(|it| it.severity != Severity::Info).map(ToString::to_string)
    }

    /// The findings that say that an adapter panicked or a plugin failed.
    pub(super) fn failures(&self) -> impl Iterator<Item = String> {
        self.findings.iter().filter(|it| it.code == FindingCode::AdapterFailed).map(ToString::to_string)
    }

    pub(super) fn has_finding(&self, path: &Path, fits: impl Fn(&Finding) -> bool) -> bool {
        self.findings
            .iter()
            .any(|it| it.file.as_deref().is_some_and(|file| path == Path::new(file)) && fits(it))
    }

    /// How this reading differs from `should` in its sessions, ids, words, marks and totals.
    pub(super) fn differences(&self, should: &Self) -> Vec<String> {
        self.differences_by(should, |was, is| was.text() == is.text())
    }

    /// The same, with `are_alike` deciding about the content of two spans.
    pub(super) fn differences_by(&self, should: &Self, are_alike: fn(&Span, &Span) -> bool) -> Vec<String> {
        let changed = should.sessions.iter().filter_map(|was| {
            let is_namesake = |is: &&Session| {
                is.harness_session_id == was.harness_session_id && should.session(is.id).is_none()
            };
            let change = match self.session(was.id) {
                Some(is) => change(was, is, are_alike)?,
                None if self.sessions.iter().any(|is| is_namesake(&is)) => "has another id".to_owned(),
                None => "is gone".to_owned(),
            };
            Some(format!("{} {change}", name(was)))
        });
        let mut differences: Vec<_> = self.failures().chain(changed).collect();
        if self.sessions.len() > should.sessions.len() {
            differences.push(format!(
                "there are {} sessions, not {}",
                self.sessions.len(),
                should.sessions.len()
            ));
        }
        differences
    }
}

fn change(was: &Session, is: &Session, are_alike: fn(&Span, &Span) -> bool) -> Option<String> {
    if was.spans.len() != is.spans.len() {
        return Some(format!("has {} spans, not {}", is.spans.len(), was.spans.len()));
    }
    let of_span = |(was, is): (&Span, &Span)| {
        let what = if (was.id, was.parent_id) != (is.id, is.parent_id) {
            "id or parent"
        } else if (was.inherited, was.abandoned) != (is.inherited, is.abandoned) {
            "mark"
        } else if (was.started_at, was.ended_at) != (is.started_at, is.ended_at) {
            "time"
        } else if !are_alike(was, is) {
            "text"
        } else {
            return None;
        };
        Some(format!("has another {what} for {}", place(was)))
    };
    let of_summary = || (was.summary != is.summary).then(|| "has another summary".to_owned());
    was.spans.iter().zip(&is.spans).find_map(of_span).or_else(of_summary)
}

pub(super) fn name(session: &Session) -> String {
    format!("the session `{}`", session.harness_session_id)
}

pub(super) fn place(span: &Span) -> String {
    match span.source.as_ref().and_then(|source| source.record) {
        Some(record) => format!("the {} span of record {record}", span.kind.name()),
        None => format!("the {} span at seq {}", span.kind.name(), span.seq),
    }
}
