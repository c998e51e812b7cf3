//! The shape of a trajectory, as far as reading needs it. Each version only adds to the one before.

use serde::Deserialize;
use sessum_core::json::{Members, RawJson, Record, Records, TextOr};
use sessum_core::model::{Block, LooseTime, Media, Usd};
use sessum_core::{Key, Text};

/// An id this long is a UUID or the like.
const UNIQUE_ID_BYTES: usize = 32;

#[derive(Deserialize)]
pub(super) struct Trajectory {
    pub(super) schema_version: Option<String>,
    pub(super) session_id: Option<String>,
    pub(super) trajectory_id: Option<String>,
    pub(super) agent: Option<Agent>,
    #[serde(default)]
    pub(super) steps: Records<Step>,
    pub(super) final_metrics: Option<Record<FinalMetrics>>,
    pub(super) continued_trajectory_ref: Option<String>,
    #[serde(default)]
    pub(super) subagent_trajectories: Vec<Trajectory>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct Agent {
    pub(super) name: String,
    pub(super) version: Option<String>,
    pub(super) model_name: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct Step {
    pub(super) step_id: Option<u64>,
    pub(super) source: String,
    /// Text, because it may lack an offset.
    pub(super) timestamp: Option<String>,
    pub(super) message: Option<Content>,
    pub(super) model_name: Option<String>,
    pub(super) reasoning_content: Option<Text>,
    #[serde(default)]
    pub(super) tool_calls: Vec<ToolCall>,
    observation: Option<Observation>,
    pub(super) metrics: Option<Metrics>,
    #[serde(default)]
    pub(super) is_copied_context: bool,
    pub(super) llm_call_count: Option<u64>,
    #[serde(default)]
    pub(super) extra: Members,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct ToolCall {
    pub(super) tool_call_id: Option<String>,
    #[serde(default)]
    pub(super) function_name: String,
    pub(super) arguments: Option<RawJson>,
    #[serde(default)]
    pub(super) extra: Members,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
struct Observation {
    #[serde(default)]
    results: Vec<Observed>,
}

/// One of an observation's results.
#[derive(Deserialize)]
pub(super) struct Observed {
    pub(super) source_call_id: Option<String>,
    pub(super) content: Option<Content>,
    #[serde(default)]
    pub(super) subagent_trajectory_ref: Vec<Record<Reference>>,
    #[serde(default)]
    pub(super) extra: Members,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Clone, Deserialize)]
pub(super) struct Reference {
    pub(super) trajectory_id: Option<String>,
    pub(super) trajectory_path: Option<String>,
    pub(super) session_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Metrics {
    pub(super) prompt_tokens: Option<u64>,
    pub(super) cached_tokens: Option<u64>,
    pub(super) completion_tokens: Option<u64>,
    pub(super) cost_usd: Option<Usd>,
    #[serde(default)]
    pub(super) extra: Members,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct FinalMetrics {
    pub(super) total_prompt_tokens: Option<u64>,
    pub(super) total_cached_tokens: Option<u64>,
    pub(super) total_completion_tokens: Option<u64>,
    pub(super) total_cost_usd: Option<Usd>,
    #[serde(default)]
    pub(super) extra: Members,
}

pub(super) type Content = TextOr<Vec<Record<Part>>>;

#[derive(Deserialize)]
pub(super) struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: Option<Text>,
    source: Option<MediaSource>,
}

#[derive(Deserialize)]
struct MediaSource {
    media_type: Option<String>,
    path: Text,
}

impl Trajectory {
    /// The name that its writer gave it. Several documents of a run may share a `session_id`.
    pub(super) fn id(&self) -> Option<&str> {
        [&self.trajectory_id, &self.session_id]
            .into_iter()
            .filter_map(Option::as_deref)
            .find(|id| !id.is_empty())
    }

    /// What tells it from every other trajectory, whether it is embedded or in a file. Writers choose the
    /// ids, and the trials of one task open alike.
    pub(super) fn identity(&self) -> Key {
        let agent = self.agent.as_ref().map(|agent| &agent.name);
        let names = [self.session_id.as_ref(), self.trajectory_id.as_ref(), agent];
        let key = names.iter().fold(Key::new("atif"), |key, name| key.with(name.map_or("", String::as_str)));
        let mut own = self.steps.iter().filter(|step| !step.is_copied_context);
        let Some(first) = own.clone().next() else { return key };
        let is_distinct =
            first.timestamp.is_some() || self.id().is_some_and(|id| id.len() >= UNIQUE_ID_BYTES);
        let reply = own.find(|step| step.source == "agent").filter(|_| !is_distinct);
        reply.iter().fold(key.with(first.digest()), |key, reply| key.with(reply.digest()))
    }
}

impl Step {
    pub(super) fn results(&self) -> &[Observed] {
        self.observation.as_ref().map_or(&[], |observation| &observation.results)
    }

    pub(super) fn time(&self) -> Option<LooseTime> {
        LooseTime::parse(self.timestamp.as_ref()?)
    }

    fn digest(&self) -> Key {
        let key = Key::new(self.timestamp.as_deref().unwrap_or_default());
        let words = blocks(self.message.as_ref())
            .filter_map(|block| block.as_text().map(|text| Key::new(&*text.head(1024))));
        let calls = self.tool_calls.iter().filter_map(|call| call.tool_call_id.as_ref()).map(Key::new);
        let counts = self
            .metrics
            .iter()
            .flat_map(|it| [it.prompt_tokens, it.completion_tokens])
            .flatten()
            .map(Key::new);
        words.chain(calls).chain(counts).fold(key, Key::with)
    }
}

/// Media is only named: its file is not opened.
pub(super) fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    let (text, parts) = match content {
        Some(TextOr::Text(text)) => (Some(Block::text(text.clone())), &[][..]),
        Some(TextOr::Other(parts)) => (None, parts.as_slice()),
        None => (None, &[][..]),
    };
    text.into_iter().chain(parts.iter().map(|part| match (part.kind.as_str(), &part.text, &part.source) {
        ("text", Some(text), _) => Block::text(text.clone()),
        (kind @ ("image" | "audio"), _, Some(source)) => {
            let mut media = Media::from_url(&source.path);
            media.media_type = source.media_type.clone().or(media.media_type);
            if kind == "image" { Block::image(media) } else { Block::file(media) }
        }
        _ => Block::unknown(&part.raw),
    }))
}
