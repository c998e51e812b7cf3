//! A compaction sidecar held against its history: whether Cline would resume from it, and whether it happened.

use serde_json::Value;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::Evidence;

use super::js;
use super::source_hash::{self, Scheme, Unhashable};
use super::user_runs::runs_of;

/// The content of a `*.compaction.json` that passes Cline's schema.
#[derive(Clone, Debug)]
pub struct Compaction {
    source_count: usize,
    hash: Option<String>,
    boundary_key: Option<String>,
    /// Those that stand in for the replaced ones.
    pub(super) messages: Vec<RawJson>,
}

/// Why Cline ignores a sidecar whatever the history: the first member that breaks its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is missing or is not what Cline requires")]
pub struct InvalidCompaction(&'static str);

/// What a history says about a compaction. One that was made in the middle of a run or by an old version has
/// evidence, and is stale all the same.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Fit {
    /// Why Cline would not resume from it.
    pub(super) stale: Option<Staleness>,
    /// What shows that it was made from this history, and the message before which it then happened.
    pub(super) evidence: Option<(Evidence, usize)>,
}

/// Why a valid compaction does not apply to a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Staleness {
    /// There are too few messages.
    #[error("the history is shorter than what the compaction replaced")]
    HistoryTooShort,
    /// They have another hash.
    #[error("the replaced messages no longer have the compaction's hash")]
    HashDiffers,
    /// The compaction has no hash, and the last of them has another key.
    #[error("the last replaced message does not have the compaction's key")]
    BoundaryDiffers,
    /// The compaction has neither.
    #[error("the compaction names its messages neither by hash nor by key")]
    Unanchored,
    /// Cline fails on one of them.
    #[error(transparent)]
    Unhashable(#[from] Unhashable),
}

impl Compaction {
    /// Reads a whole sidecar.
    ///
    /// # Errors
    /// If Cline would ignore it.
    pub fn parse(sidecar: &RawJson) -> Result<Self, InvalidCompaction> {
        let value = js::read(sidecar);
        let count = js::count(&value["source_message_count"]).filter(|&count| count < 1 << 53);
        let is_name_if_given = |name| value.get(name).is_none_or(|given| !js::text(given).is_empty());
        for (name, is_valid) in [
            ("version", js::count(&value["version"]) == Some(1)),
            ("updated_at", is_utc_time(js::text(&value["updated_at"]))),
            ("source_message_count", count.is_some()),
            ("messages", value["messages"].as_array().is_some_and(|all| all.iter().all(is_message))),
            ("conversation_id", is_name_if_given("conversation_id")),
            ("system_prompt", value.get("system_prompt").is_none_or(Value::is_string)),
            ("source_prefix_hash", is_name_if_given("source_prefix_hash")),
            ("source_last_message_key", is_name_if_given("source_last_message_key")),
        ] {
            if !is_valid {
                return Err(InvalidCompaction(name));
            }
        }
        Ok(Self {
            source_count: count.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX),
            hash: value["source_prefix_hash"].as_str().map(str::to_owned),
            boundary_key: value["source_last_message_key"].as_str().map(str::to_owned),
            messages: sidecar
                .parse::<Members>()
                .and_then(|members| members.parse("messages"))
                .unwrap_or_default(),
        })
    }

    /// The context that Cline would resume with: the compaction's messages, then the rest of the source.
    /// `history` is every element of the session's `messages`, as written.
    ///
    /// # Errors
    /// If the compaction does not apply.
    pub fn project(&self, history: &[RawJson]) -> Result<Vec<RawJson>, Staleness> {
        let source = source_hash::source_messages(history)?;
        let (replaced, rest) =
            source.split_at_checked(self.source_count).ok_or(Staleness::HistoryTooShort)?;
        self.check_as_cline_does(replaced)?;
        Ok([&self.messages, rest].concat())
    }

    pub(super) fn fit<'a>(&self, history: impl Iterator<Item = &'a RawJson> + Clone) -> Fit {
        let sent = history.clone().cloned().enumerate().filter(|(_, it)| !source_hash::is_display_only(it));
        let (places, source): (Vec<_>, Vec<_>) = sent.take(self.source_count).unzip();
        let mut fit = Fit { stale: Some(Staleness::HistoryTooShort), evidence: None };
        if source.len() == self.source_count {
            let checked = self.check_as_cline_does(&source);
            let evidence = checked.ok().or_else(|| self.other_evidence(&source));
            let end = places.last().map_or(0, |last| last + 1);
            fit = Fit { stale: checked.err(), evidence: evidence.map(|evidence| (evidence, end)) };
        }
        if history.into_iter().any(source_hash::is_null) {
            fit.stale = Some(Unhashable.into());
        }
        fit
    }

    fn check_as_cline_does(&self, source: &[RawJson]) -> Result<Evidence, Staleness> {
        match &self.hash {
            None => self.check_boundary(source),
            Some(hash) if *hash == source_hash::source_prefix_hash(source)? => Ok(Evidence::Hash),
            Some(_) => Err(Staleness::HashDiffers),
        }
    }

    fn check_boundary(&self, source: &[RawJson]) -> Result<Evidence, Staleness> {
        let (key, last) = self.boundary_key.as_ref().zip(source.last()).ok_or(Staleness::Unanchored)?;
        if source_hash::key_of(last)? == *key {
            Ok(Evidence::Boundary)
        } else {
            Err(Staleness::BoundaryDiffers)
        }
    }

    fn other_evidence(&self, source: &[RawJson]) -> Option<Evidence> {
        let hash = self.hash.as_ref()?;
        let last_run = source.iter().rposition(|message| runs_of(&js::read(message)) > 0).unwrap_or(0);
        // Cline adds `modelInfo.family` to a run's replies when the run ends.
        let matches = |scheme, unfinished_from: usize| {
            let messages = source.iter().map(js::read).enumerate().map(|(place, mut message)| {
                if place >= unfinished_from
                    && let Some(Value::Object(model)) = message.get_mut("modelInfo")
                {
                    model.shift_remove("family");
                }
                message
            });
            source_hash::hash(scheme, messages).as_ref() == Ok(hash)
        };
        if matches(Scheme::V2, last_run) {
            Some(Evidence::HashBeforeAmendment)
        } else if matches(Scheme::V1, source.len()) || matches(Scheme::V1, last_run) {
            Some(Evidence::OlderHash)
        } else {
            self.check_boundary(source).ok()
        }
    }
}

fn is_message(message: &Value) -> bool {
    matches!(js::text(&message["role"]), "user" | "assistant")
        && matches!(message["content"], Value::String(_) | Value::Array(_))
}

/// Whether it is `YYYY-MM-DDTHH:MM:SS[.fraction]Z`, on a day that exists.
fn is_utc_time(time: &str) -> bool {
    let Some(time) = time.strip_suffix('Z') else { return false };
    let (seconds, fraction) = time.split_once('.').unwrap_or((time, "0"));
    seconds.len() == 19
        && seconds.parse::<jiff::civil::DateTime>().is_ok_and(|parsed| parsed.to_string() == seconds)
        && !fraction.is_empty()
        && fraction.bytes().all(|digit| digit.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn history(model: &Value) -> Vec<RawJson> {
        let messages = [
            json!({"id": "m1", "role": "user", "content": "Tides?"}),
            json!({"role": "assistant", "content": "Busy", "metadata": {"displayOnly": true}}),
            json!({"id": "m2", "role": "assistant", "content": "At six.", "modelInfo": model}),
            json!({"id": "m3", "role": "user", "content": "Thanks"}),
        ];
        messages.iter().map(RawJson::of).collect()
    }

    fn sidecar(changes: Value) -> Result<Compaction, InvalidCompaction> {
        let mut sidecar = json!({"version": 1, "updated_at": "2028-02-29T06:00:00Z", "source_message_count": 2, "messages": []});
        sidecar.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Compaction::parse(&RawJson::of(&sidecar))
    }

    #[test]
    fn applying_and_having_happened_are_told_apart() {
        use Evidence::{Boundary, Hash, HashBeforeAmendment, OlderHash};
        use Staleness::{BoundaryDiffers, HashDiffers, HistoryTooShort, Unanchored};
        let (ended, running) = (json!({"id": "m", "family": "f"}), json!({"id": "m"}));
        let hash = |scheme, model| {
            let source = source_hash::source_messages(&history(model)).unwrap();
            source_hash::hash(scheme, source[..2].iter().map(js::read)).unwrap()
        };
        for (changes, stale, proof) in [
            (json!({"source_prefix_hash": hash(Scheme::V2, &ended)}), None, Some(Hash)),
            (
                json!({"source_prefix_hash": hash(Scheme::V2, &running)}),
                Some(HashDiffers),
                Some(HashBeforeAmendment),
            ),
            (json!({"source_prefix_hash": hash(Scheme::V1, &ended)}), Some(HashDiffers), Some(OlderHash)),
            (
                json!({"source_prefix_hash": "x", "source_last_message_key": "id:m2"}),
                Some(HashDiffers),
                Some(Boundary),
            ),
            (json!({"source_last_message_key": "id:m2"}), None, Some(Boundary)),
            (json!({"source_last_message_key": "id:m1"}), Some(BoundaryDiffers), None),
            (json!({}), Some(Unanchored), None),
        ] {
            let fit = sidecar(changes).unwrap().fit(history(&ended).iter());
            assert_eq!(fit, Fit { stale, evidence: proof.map(|proof| (proof, 3)) });
        }
        let fit = sidecar(json!({"source_message_count": 4})).unwrap().fit(history(&ended).iter());
        assert_eq!(fit, Fit { stale: Some(HistoryTooShort), evidence: None });
    }

    #[test]
    fn the_member_that_breaks_the_schema_is_named() {
        for (member, value) in [
            ("version", json!(2)),
            ("updated_at", json!("2100-02-29T06:00:00Z")),
            ("updated_at", json!("2026-03-01T06:00:00.Z")),
            ("updated_at", json!("2026-06-30T23:59:60Z")),
            ("updated_at", json!("2026-03-01 06:00:00Z")),
            ("source_message_count", json!("2")),
            ("messages", json!([{"role": "system", "content": ""}])),
            ("conversation_id", json!("")),
            ("system_prompt", json!(null)),
        ] {
            assert_eq!(sidecar(json!({member: value})).err(), Some(InvalidCompaction(member)));
        }
    }
}
