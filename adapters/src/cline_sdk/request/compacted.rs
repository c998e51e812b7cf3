//! Which requests of a history were made from a compaction, and which may have been from one that is lost.

use rustc_hash::FxHashMap;
use serde_json::Value;
use sessum_core::Text;
use sessum_core::json::{Members, RawJson, Record};
use sessum_core::model::{Evidence, Origin, Timestamp};
use sessum_core::request::{GapCode, Sent};

use super::context::Context;
use crate::cline_sdk::stored::Message;
use crate::cline_sdk::{Compaction, js};

/// Follows the replay of a history.
#[derive(Default)]
pub(super) struct Compacted {
    stage: Stage,
    sidecar: Option<Placed>,
    has_replied: bool,
    /// Whether the history holds a summary, as it did before there were sidecars, and when that was written.
    inline_summary: Option<Option<Timestamp>>,
}

#[derive(Default)]
enum Stage {
    /// There is no sidecar.
    #[default]
    Whole,
    /// There is one, but it is invalid or nothing ties it to the history.
    Unplaced,
    Before,
    InForce(Box<Context>),
    /// A later run began, in which Cline found the sidecar stale.
    Lapsed,
}

struct Placed {
    compaction: Compaction,
    system: Option<Text>,
    /// The message before which it happened.
    place: usize,
    /// For a sidecar that Cline would not resume from, what shows that it happened.
    stale_evidence: Option<Evidence>,
    has_run_begun_since: bool,
}

impl Compacted {
    /// For a history with a sidecar; `None` is one that cannot be read.
    pub(super) fn new(sidecar: Option<&RawJson>, history: &[Record<Message>]) -> Self {
        let sidecar = sidecar.and_then(|sidecar| {
            let compaction = Compaction::parse(sidecar).ok()?;
            let fit = compaction.fit(history.iter().map(|message| &message.raw));
            let (evidence, place) = fit.evidence?;
            Some(Placed {
                system: sidecar.parse::<Members>()?.parse("system_prompt"),
                place,
                stale_evidence: fit.stale.and(Some(evidence)),
                has_run_begun_since: false,
                compaction,
            })
        });
        Self {
            stage: if sidecar.is_some() { Stage::Before } else { Stage::Unplaced },
            sidecar,
            ..Self::default()
        }
    }

    /// The context of the next request, if that is not the whole history.
    pub(super) fn context(&self) -> Option<&Context> {
        if let Stage::InForce(context) = &self.stage { Some(context) } else { None }
    }

    /// The system prompt of the next request, if that is not the history's.
    pub(super) fn system(&self) -> Option<&Text> {
        self.context().and(self.sidecar.as_ref()?.system.as_ref())
    }

    pub(super) fn arrive_at(
        &mut self,
        place: usize,
        history: &[Record<Message>],
        origins: &FxHashMap<u64, Origin>,
    ) {
        let Some(sidecar) = self.sidecar.as_ref().filter(|sidecar| sidecar.place == place) else { return };
        let origins: FxHashMap<_, _> = history
            .iter()
            .filter_map(|message| Some((message.id.as_deref()?, *origins.get(&message.number)?)))
            .collect();
        let mut context = Box::<Context>::default();
        for (index, message) in sidecar.compaction.messages.iter().map(js::read).enumerate() {
            // The first is the summary, even where it has the id of a prompt.
            let origin = match index {
                _ if message["role"] != "user" => None,
                0 => Some(Origin::Harness),
                _ => origins.get(js::text(&message["id"])).copied(),
            };
            context.push(&message, origin);
        }
        self.stage = Stage::InForce(context);
    }

    pub(super) fn push(
        &mut self,
        stored: &Message,
        message: &Value,
        origin: Option<Origin>,
        begins_run: bool,
    ) {
        self.has_replied |= stored.is_reply();
        if stored.is_compaction() {
            self.inline_summary = Some(stored.metadata.parse("generatedAt"));
        }
        let (Stage::InForce(context), Some(sidecar)) = (&mut self.stage, &mut self.sidecar) else { return };
        context.push(message, origin);
        sidecar.has_run_begun_since |= begins_run;
        // The end of the run is what changed the hash.
        if begins_run && sidecar.stale_evidence == Some(Evidence::HashBeforeAmendment) {
            self.stage = Stage::Lapsed;
        }
    }

    /// Says how the context of the request behind `reply` may have differed.
    pub(super) fn declare_gaps(&self, reply: &Message, sent: &mut Sent) {
        let is_doubtful = |sidecar: &Placed| sidecar.stale_evidence.is_some() && sidecar.has_run_begun_since;
        let doubt = match self.stage {
            Stage::Unplaced if self.has_replied => {
                Some("a compaction that cannot be placed may have applied")
            }
            Stage::Before if self.has_replied => {
                Some("a compaction that a later one overwrote may have applied")
            }
            Stage::Lapsed => Some("a compaction that Cline would not resume from may still have applied"),
            Stage::InForce(_) if self.sidecar.as_ref().is_some_and(is_doubtful) => {
                Some("the compaction no longer passes Cline's check, and may not have applied")
            }
            _ => None,
        };
        let precedes = |written: Option<Timestamp>| {
            written.zip(reply.ts).is_none_or(|(written, ended)| ended <= written)
        };
        if let Some(doubt) = doubt {
            sent.gap(GapCode::Compaction, doubt);
        }
        if self.inline_summary.is_some_and(precedes) {
            sent.gap(
                GapCode::Compaction,
                "the call may be older than the summary that replaced its messages",
            );
        }
    }
}
