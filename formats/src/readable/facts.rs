//! What is said of a session above its conversation. The values are not yet printable.

use sessum_core::model::{Session, Spend};

use super::figures::{self, compact, counted, grouped};

type Fact = (&'static str, String);

/// What the session came to.
pub(crate) fn totals(session: &Session) -> Vec<Fact> {
    let summary = &session.summary;
    let tool_calls = match summary.tool_errors {
        0 => grouped(summary.tool_calls),
        errors => format!("{} ({} failed)", grouped(summary.tool_calls), grouped(errors)),
    };
    known([
        ("Status", Some(summary.status.to_string())),
        ("Cost", cost(summary.spend())),
        ("Tokens", figures::total_tokens(&summary.spend(), compact)),
        ("Active", summary.active_ms.filter(|&millis| millis > 0).map(figures::duration)),
        ("Model calls", Some(grouped(summary.llm_calls))),
        ("Tool calls", Some(tool_calls)),
    ])
}

/// Where, when and with what it took place.
pub(crate) fn circumstances(session: &Session) -> Vec<Fact> {
    let harness = session.harness_variant.as_ref().unwrap_or(&session.harness);
    let version = session.harness_version.as_deref().unwrap_or_default();
    let models: Vec<_> = session.summary.models.iter().filter_map(|it| it.model.as_deref()).collect();
    let origin = session.parent.as_ref().map(|parent| {
        let id = parent.id.map_or_else(|| parent.harness_session_id.clone(), |id| id.to_string());
        format!("{} of {id}", parent.relation)
    });
    known([
        ("Started", session.started_at.map(|time| figures::date_and_time(time) + " UTC")),
        ("Harness", Some(format!("{harness} {version}").trim_end().to_owned())),
        ("Model", (!models.is_empty()).then(|| models.join(", "))),
        ("Folder", session.cwd.clone()),
        ("Branch", session.git.as_ref().and_then(|git| git.branch.clone())),
        ("Id", Some(session.id.to_string())),
        ("Origin", origin),
    ])
}

fn cost(spend: Spend) -> Option<String> {
    let cost = spend.cost_usd.map(|cost| figures::bound(&spend).to_owned() + &figures::dollars(cost));
    match (cost, spend.unpriced_calls) {
        (cost, 0) => cost,
        (Some(cost), unpriced) => Some(format!("{cost} + {}", counted(unpriced, "unpriced call"))),
        (None, _) => Some("unpriced".to_owned()),
    }
}

fn known<const N: usize>(facts: [(&'static str, Option<String>); N]) -> Vec<Fact> {
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
