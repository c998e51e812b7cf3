//! What a run found, in figures.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::Shard;
use super::plan::Unit;
use crate::adapter::unread::{UnreadHistory, lossy};
use crate::model::{Finding, FindingCode, Session, Severity, Summary, Usage, Usd};
use crate::privacy::Replacements;

/// Findings of sessions that the report holds, for each severity above `info`.
const EXAMPLES: usize = 10;

/// What a run found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The sessions that were handed over, by harness.
    pub harnesses: BTreeMap<String, HarnessTally>,
    /// Why the folder for temporary files failed while sessions were read. Sound ones may then be missing, so the
    /// result must not take the place of an earlier one.
    pub temporary_failure: Option<String>,
    /// Whether the run was [cancelled](crate::Cancellation) before its end, so that sessions may be missing.
    pub is_cancelled: bool,
    /// How many sessions the filter left out.
    pub filtered: u64,
    /// How many sessions an incremental destination had already, so that they were not handed over.
    pub unchanged: u64,
    /// How many sessions were left out because an archive was told to forget them.
    pub forgotten: u64,
    /// How many of the sessions handed over are only in the export that the run replaced.
    pub carried_over: u64,
    /// Where the run looked.
    pub locations: Vec<Location>,
    /// The histories that it met there and has no adapter for, so that its totals lack them.
    pub unread: Vec<UnreadHistory>,
    /// How often each kind of finding occurred, in the sessions handed over and outside any session.
    pub finding_counts: BTreeMap<FindingCode, u64>,
    /// The findings that belong to no session, and so are in no output.
    pub sessionless_findings: Vec<Finding>,
    /// The first few warnings and errors of the sessions handed over.
    pub example_findings: Vec<Finding>,
    /// In how many places of the sessions handed over a secret was replaced, by its kind.
    pub redactions: BTreeMap<&'static str, u64>,
    /// Whether secrets were looked for, as the run or its destination asked.
    pub is_redacted: bool,
    /// For each of `sessionless_findings`, the harness of the adapter that met it.
    pub(super) sessionless_harnesses: Vec<Option<String>>,
    pub(super) shard: Option<Shard>,
    pub(super) replaces_forgotten: bool,
}

/// What was read of one harness. Inherited spans are left out of the counts of prompts, calls and tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct HarnessTally {
    /// Sessions.
    pub sessions: u64,
    /// Their own files, in every copy; an index that sessions share is not counted.
    pub files: u64,
    /// The size of those files.
    pub bytes: u64,
    /// Spans, inherited or not.
    pub spans: u64,
    /// Spans that are copies of others.
    pub inherited_spans: u64,
    /// Prompts that a person wrote.
    pub prompts: u64,
    /// Model calls.
    pub llm_calls: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// The tokens billed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The sum of the costs that are known, in US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<Usd>,
    /// Calls that have tokens but no price, and so are missing from `cost_usd`.
    pub unpriced_calls: u64,
    /// Records that have no place in the model, and are kept under `native`.
    pub kept_records: u64,
    /// Records that were left out because they only repeat others.
    pub repeated_records: u64,
    /// Findings of severity `warning`.
    pub warnings: u64,
    /// Findings of severity `error`.
    pub errors: u64,
}

/// A place where a run looked.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Location {
    /// The harness that writes here by default. Absent for a path that was named or configured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// The path; in a default location, `*` stands for any run of characters.
    #[serde(serialize_with = "lossy")]
    #[schemars(with = "String")]
    pub path: PathBuf,
    /// Whether anything is there.
    pub exists: bool,
    /// The sessions there, before any filter; for a default location, those of its harness.
    pub sessions: u64,
    #[serde(skip)]
    pub(super) resolved: Vec<PathBuf>,
    #[serde(skip)]
    is_further: bool,
}

impl Location {
    pub(super) fn new(harness: Option<&str>, path: PathBuf, resolved: Vec<PathBuf>) -> Self {
        Self {
            harness: harness.map(str::to_owned),
            path,
            exists: !resolved.is_empty(),
            sessions: 0,
            resolved,
            is_further: false,
        }
    }

    pub(super) fn further(path: PathBuf, resolved: Option<PathBuf>) -> Self {
        Self { is_further: true, ..Self::new(None, path, resolved.into_iter().collect()) }
    }

    /// Whether it was given to [`discover`](super::Reader::discover), and so is expected to hold sessions.
    pub fn is_named(&self) -> bool {
        self.harness.is_none() && !self.is_further
    }
}

/// Tells which locations a file lies in.
pub(super) struct LocationIndex {
    by_root: BTreeMap<PathBuf, Vec<usize>>,
    root_lengths: FxHashSet<usize>,
    /// The folders that were reached through a link, each with the link's path.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl LocationIndex {
    pub(super) fn new(locations: &[Location], links: BTreeMap<PathBuf, PathBuf>) -> Self {
        let mut by_root = BTreeMap::<_, Vec<_>>::new();
        for (number, location) in locations.iter().enumerate() {
            for root in &location.resolved {
                by_root.entry(root.clone()).or_default().push(number);
            }
        }
        Self { root_lengths: by_root.keys().map(|root| root.as_os_str().len()).collect(), by_root, links }
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = &Path> {
        self.by_root.keys().map(PathBuf::as_path)
    }

    pub(super) fn link_targets(&self) -> impl Iterator<Item = &Path> {
        self.links.keys().map(PathBuf::as_path)
    }

    /// The files, and then the links that were followed to reach them.
    pub(super) fn paths_to<'a>(&'a self, files: impl IntoIterator<Item = &'a PathBuf>) -> Vec<&'a Path> {
        let mut paths: Vec<&Path> = files.into_iter().map(PathBuf::as_path).collect();
        if self.links.is_empty() {
            return paths;
        }
        let (files, mut next) = (paths.len(), 0);
        while let Some(&path) = paths.get(next) {
            let link = path.ancestors().find_map(|folder| self.links.get(folder)).map(PathBuf::as_path);
            paths.extend(link.filter(|link| !paths[files..].contains(link)));
            next += 1;
        }
        paths
    }

    /// Counts the session in each location that holds one of its files.
    pub(super) fn count(&self, unit: &Unit, locations: &mut [Location]) {
        let folders = self.paths_to(unit.files()).into_iter().flat_map(Path::ancestors);
        // To compare paths is slow, and few folders have even the length of a root.
        let folders = folders.filter(|folder| self.root_lengths.contains(&folder.as_os_str().len()));
        let mut holders: Vec<usize> =
            folders.filter_map(|folder| self.by_root.get(folder)).flatten().copied().collect();
        holders.sort_unstable();
        holders.dedup();
        for holder in holders {
            let location = &mut locations[holder];
            location.sessions +=
                u64::from(location.harness.as_ref().is_none_or(|harness| harness == unit.first().harness()));
        }
    }
}

/// What the report needs of a session that has gone on to be encoded.
pub struct Digest {
    harness: String,
    pub(super) tally: HarnessTally,
    pub(super) findings: Vec<Finding>,
    replacements: Replacements,
}

impl Digest {
    pub(super) fn of(session: &Session, replacements: Replacements) -> Self {
        let Summary { prompts, llm_calls, tool_calls, usage, cost_usd, unpriced_calls, .. } = session.summary;
        let of_severity =
            |severity| session.findings.iter().filter(|it| it.severity == severity).map(|it| it.count).sum();
        let tally = HarnessTally {
            sessions: 1,
            files: 0,
            bytes: 0,
            spans: session.spans.len() as u64,
            inherited_spans: session.spans.iter().filter(|span| span.inherited).count() as u64,
            prompts,
            llm_calls,
            tool_calls,
            usage,
            cost_usd,
            unpriced_calls,
            kept_records: session.kept_records,
            repeated_records: session.repeated_records,
            warnings: of_severity(Severity::Warning),
            errors: of_severity(Severity::Error),
        };
        Self { harness: session.harness.clone(), tally, findings: session.findings.clone(), replacements }
    }
}

impl std::ops::AddAssign<&Self> for HarnessTally {
    fn add_assign(&mut self, more: &Self) {
        self.sessions += more.sessions;
        self.files += more.files;
        self.bytes += more.bytes;
        self.spans += more.spans;
        self.inherited_spans += more.inherited_spans;
        self.prompts += more.prompts;
        self.llm_calls += more.llm_calls;
        self.tool_calls += more.tool_calls;
        self.usage = Usage::sum_known(self.usage, more.usage);
        self.cost_usd = Usd::sum_known(self.cost_usd, more.cost_usd);
        self.unpriced_calls += more.unpriced_calls;
        self.kept_records += more.kept_records;
        self.repeated_records += more.repeated_records;
        self.warnings += more.warnings;
        self.errors += more.errors;
    }
}

impl Report {
    pub(super) fn new(locations: Vec<Location>, findings: Vec<Finding>, shard: Option<Shard>) -> Self {
        let mut report = Self { locations, shard, ..Self::default() };
        for finding in findings {
            report.add_sessionless(finding, None);
        }
        report
    }

    /// How many sessions were handed over.
    pub fn sessions(&self) -> u64 {
        self.harnesses.values().map(|tally| tally.sessions).sum()
    }

    /// Whether there was no session at all, not even one that the filter left out.
    pub fn found_nothing(&self) -> bool {
        self.sessions() == 0 && self.filtered == 0 && self.unchanged == 0 && self.forgotten == 0
    }

    /// The names of the harnesses that were met and not read, each once.
    pub fn unread_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.unread.iter().map(|unread| unread.name.as_str()).collect();
        names.dedup();
        names
    }

    /// How many findings of a severity there were.
    pub fn count(&self, severity: Severity) -> u64 {
        self.finding_counts
            .iter()
            .filter(|(code, _)| code.severity() == severity)
            .map(|(_, count)| count)
            .sum()
    }

    pub(super) fn add_sessionless(&mut self, finding: Finding, harness: Option<&str>) {
        self.sessionless_harnesses.push(harness.map(str::to_owned));
        *self.finding_counts.entry(finding.code).or_default() += finding.count;
        self.sessionless_findings.push(finding);
    }

    pub(super) fn add_session(&mut self, digest: Digest, unit: &Unit) {
        let files =
            unit.copies.iter().filter(|it| !it.is_replaced_export()).map(|it| it.files().len() as u64).sum();
        self.carried_over += u64::from(unit.first().is_replaced_export());
        *self.harnesses.entry(digest.harness).or_default() +=
            &HarnessTally { files, bytes: unit.bytes(), ..digest.tally };
        for (kind, count) in digest.replacements {
            *self.redactions.entry(kind).or_default() += count;
        }
        for finding in digest.findings {
            *self.finding_counts.entry(finding.code).or_default() += finding.count;
            let shown =
                self.example_findings.iter().filter(|example| example.severity == finding.severity).count();
            if finding.severity != Severity::Info && shown < EXAMPLES {
                self.example_findings.push(finding);
            }
        }
    }
}
