//! What an adapter says about the session as a whole, and about records that are not spans.

use std::fmt::Write;

use super::leftovers::Keeper;
use super::{SessionBuilder, SessionName};
use crate::files::path_of_url;
use crate::json::{NativeMembers, RawJson};
use crate::model::{
    Finding, FindingCode, Git, LooseTime, Parent, RateLimit, Relation, SCHEMA_VERSION, Session, Severity,
    Span, Timestamp,
};
use crate::summary::label;
use crate::text::Text;

/// The session's own fields, each as in [`Session`]. Blank text counts as unknown.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Header {
    /// The title that the harness or the person gave it.
    pub title: Option<String>,
    /// The heading of a plan that the session carries out. It is the title if there is neither one nor a prompt.
    pub plan_heading: Option<String>,
    /// The working directory. A `file:` URL, as editors give, becomes its path.
    pub cwd: Option<String>,
    /// The version of the harness.
    pub harness_version: Option<String>,
    /// Which product it was, where several share a format.
    pub harness_variant: Option<String>,
    /// The harness's own word for the session's state.
    pub harness_status: Option<String>,
    /// The git branch; the last, if it changed. See also [`SessionBuilder::set_git_branch`].
    pub git_branch: Option<String>,
    /// The URL of the git remote. The builder removes any user name and password.
    pub git_remote: Option<String>,
    /// The top folder of the checkout that `cwd` is in. Without a remote, it names the repository.
    pub git_root: Option<String>,
    /// When the session began; by default, its earliest span. It is moved back to any prompt or call
    /// that the session counts.
    pub started_at: Option<Timestamp>,
    /// When it ended, if that is after its latest span.
    pub ended_at: Option<Timestamp>,
    pub(super) parent: Option<Parent>,
    rate_limits: Vec<RateLimit>,
}

impl SessionBuilder<'_> {
    /// The session's own fields.
    pub fn header(&mut self) -> &mut Header {
        &mut self.header
    }

    /// Names the session that this one came from. Without this, a session that inherits spans from another
    /// is taken for its fork.
    pub fn set_parent(&mut self, relation: Relation, harness: &str, harness_session_id: &str) {
        let (harness, harness_session_id) = (harness.to_owned(), harness_session_id.to_owned());
        self.header.parent = Some(Parent { relation, id: None, harness, harness_session_id });
    }

    /// Reports how much of an allowance was used. The session keeps the latest report of each, whose windows must
    /// all have the same time.
    pub fn rate_limit(&mut self, limit: RateLimit) {
        limit.add_to(&mut self.header.rate_limits);
    }

    /// A format's adapter names its own harness, also when it reads for a fork.
    pub(crate) fn rename_parent_harness(&mut self, format: &str, fork: &str) {
        if let Some(parent) = &mut self.header.parent
            && parent.harness == format
        {
            fork.clone_into(&mut parent.harness);
        }
    }

    /// Reports a finding about the current source. `message` must not quote the history's text.
    pub fn note(&mut self, code: FindingCode, message: impl Into<String>) {
        let mut finding = Finding::new(code, message);
        if let Some(source) = &self.position.source {
            finding.file = Some(source.file.to_string());
            finding.record = source.record;
        }
        self.add_finding(finding);
    }

    /// Reports a finding that has its own place.
    pub fn add_finding(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Whether anything that was read so far has lost data, by a finding of severity `error`.
    pub fn has_lost_data(&self) -> bool {
        self.findings.as_slice().iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Keeps a value that has no field in the model, under the session's `native`.
    pub fn keep_member(&mut self, name: &str, value: &RawJson) {
        if self.keeps_content() {
            let name = Text::from(name);
            let value = self.without_secrets(Some(&name), value);
            self.native.push(None, &name, &value, &mut self.native_names);
        }
    }

    /// Keeps the leftover members of an object as one value, if there are any.
    pub fn keep_members(&mut self, name: &str, members: &impl NativeMembers) {
        let members = members.members();
        if self.keeps_content() && !members.is_empty() {
            self.keep_member(name, &RawJson::of(members));
        }
    }

    /// Keeps the current record, which is of a known type that has no place in the model.
    pub fn keep_record(&mut self, record: &RawJson) {
        self.drop_leftovers();
        self.keep_misfit(record);
    }

    /// Keeps a value that may be only a part of the current record.
    pub(super) fn keep_misfit(&mut self, record: &RawJson) {
        self.kept_records += 1;
        if !self.keeps_content() {
            return;
        }
        self.kept.push_str(if self.kept.is_empty() { "{" } else { ",{" });
        if let Some(source) = &self.position.source {
            // The name alone tells a session's files apart, and there can be thousands of records.
            self.kept.push_str("\"file\":");
            Text::from(last_component(&source.file).unwrap_or_default()).push_json(&mut self.kept);
            if let Some(number) = source.record {
                let _ = write!(self.kept, ",\"record\":{number}");
            }
            self.kept.push(',');
        }
        self.kept.push_str("\"value\":");
        self.without_secrets(None, record).push_compact(&mut self.kept);
        self.kept.push('}');
    }

    /// Keeps the current record, whose type the adapter does not know, and counts it by that type so that
    /// a change of format shows in `sessum check`.
    pub fn unknown_record(&mut self, record_type: &str, record: &RawJson) {
        self.note_unknown("record", record_type);
        self.keep_record(record);
    }

    /// Counts something of an unknown type that is kept elsewhere, such as a `block` in an `unknown` one.
    pub fn note_unknown(&mut self, what: &str, its_type: &str) {
        let its_type: String = its_type.chars().take(64).collect();
        self.note(FindingCode::UnknownRecord, format!("a {what} of the unknown type `{its_type}`"));
    }

    /// Counts records that are left out because they only repeat what is reported.
    pub fn count_repeats(&mut self, records: usize) {
        self.repeated_records += records as u64;
        // A record that has a span repeats only in part.
        if records > 0 && matches!(self.keeper, Keeper::Session) {
            self.drop_leftovers();
        }
    }

    /// The time, with a finding if it was taken for UTC for lack of an offset.
    pub fn time(&mut self, time: impl Into<Option<LooseTime>>) -> Option<Timestamp> {
        let loose = time.into()?;
        if loose.lacks_offset {
            self.note(FindingCode::Inferred, "a time without an offset was taken for UTC");
        }
        Some(loose.time)
    }

    pub(super) fn into_session(mut self, name: SessionName<'_>, spans: Vec<Span>) -> Session {
        if !self.kept.is_empty() {
            let records =
                Text::from(format!("[{}]", self.kept)).parse().unwrap_or_else(|| RawJson::of(&self.kept));
            self.keep_member("records", &records);
        }
        let header = self.header;
        let cwd = known(header.cwd).map(path_of_url);
        let git = Git {
            branch: known(header.git_branch),
            remote: known(header.git_remote).map(without_credentials),
        };
        let plan_heading = known(header.plan_heading).filter(|_| !spans.iter().any(label::is_prompt));
        let started_at = header.started_at.or_else(|| spans.iter().filter_map(Span::time).min());
        let ended_at =
            spans.iter().filter_map(|span| span.ended_at.or(span.started_at)).chain(header.ended_at).max();
        Session {
            schema_version: SCHEMA_VERSION,
            id: name.id,
            harness: name.harness.to_owned(),
            harness_variant: known(header.harness_variant),
            harness_session_id: name.harness_session_id.to_owned(),
            harness_version: known(header.harness_version),
            harness_status: known(header.harness_status),
            title: known(header.title).or(plan_heading),
            project: cwd.as_deref().and_then(last_component).map(str::to_owned),
            cwd,
            git: (git != Git::default()).then_some(git),
            started_at,
            ended_at: ended_at.map(|end| end.max(started_at.unwrap_or(end))),
            parent: header.parent,
            rate_limits: header.rate_limits,
            sources: self.sources,
            spans,
            findings: self.findings.into_vec(),
            kept_records: self.kept_records,
            repeated_records: self.repeated_records,
            native: self.native.finish(),
            ..Session::default()
        }
    }
}

fn known(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// The path may be from any system.
fn last_component(path: &str) -> Option<&str> {
    path.rsplit(['/', '\\']).find(|component| !component.is_empty())
}

fn without_credentials(url: String) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url };
    // A password may hold a `/` that nobody escaped, and a name in a path may begin with `@`.
    let is_in_path = |at: usize| rest[..at].ends_with('/') && !rest[..at].contains(':');
    match rest.rmatch_indices('@').find(|&(at, _)| scheme != "file" && !is_in_path(at)) {
        Some((at, _)) => format!("{scheme}://{}", &rest[at + 1..]),
        None => url,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_remote_loses_any_password() {
        for (remote, kept) in [
            ("https://ann:pa/ss@host/x", "https://host/x"),
            ("https://ann:p@ss/@host/x", "https://host/x"),
            ("https://token@host:8443/x", "https://host:8443/x"),
            ("https://host/@team/x", "https://host/@team/x"),
            ("file:///srv/a@b/x", "file:///srv/a@b/x"),
        ] {
            assert_eq!(super::without_credentials(remote.to_owned()), kept);
        }
    }
}
