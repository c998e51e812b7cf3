//! What a request was billed. `tokensIn` means whatever the code for each provider made of it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{Timestamp, Usage, Usd};
use sessum_core::{Name, Text};

use super::file::Model;
use super::variant::Variant;
use crate::shared::input_count::{self, Call, Harness, Version};

/// Enough for the members that follow `request`, unless one is an error's text.
const TAIL_BYTES: usize = 256;

/// No name or number among those members is this long.
const LONG_STRING: usize = 64;

/// The JSON in the text of `api_req_started` and of the other rows with usage.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequestInfo {
    /// The user message again.
    #[serde(rename = "request")]
    _request: Option<IgnoredAny>,
    tokens_in: Option<u64>,
    tokens_out: Option<u64>,
    cache_writes: Option<u64>,
    cache_reads: Option<u64>,
    #[serde(alias = "totalCost")]
    pub(super) cost: Option<Usd>,
    pub(super) api_protocol: Option<Name>,
    pub(super) cancel_reason: Option<Name>,
    pub(super) streaming_failed_message: Option<Text>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// The counts on an assistant message.
#[derive(Deserialize)]
struct Metrics {
    tokens: Tokens,
    cost: Option<Usd>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt: Option<u64>,
    completion: Option<u64>,
    cached: Option<u64>,
    #[serde(default, rename = "*")]
    rest: Members,
}

impl RequestInfo {
    pub(super) fn parse(text: &Text) -> Option<Self> {
        Self::parse_tail(text).or_else(|| text.parse())
    }

    /// `request` is half of a task's bytes and comes first, so the counts are looked for after its end.
    fn parse_tail(text: &Text) -> Option<Self> {
        if !text.starts_with(r#"{"request":""#) {
            return None;
        }
        let tail = text.tail(TAIL_BYTES);
        let backslashes = |at: usize| tail[..at].bytes().rev().take_while(|&byte| byte == b'\\').count();
        let end = tail
            .match_indices('"')
            .map(|(at, _)| at)
            .find(|&at| backslashes(at) % 2 == 0 && backslashes(at) < at)?;
        if end < LONG_STRING {
            return None;
        }
        let members = tail[end + 1..].strip_prefix(',')?;
        Text::from(format!("{{{members}")).parse::<Self>().filter(|info| info.tokens_in.is_some())
    }

    /// From `metrics`, which has the cache's reads and writes as one count.
    pub(super) fn of_metrics(metrics: &RawJson) -> Option<Self> {
        let Metrics { tokens, cost } = metrics.parse()?;
        Some(Self {
            tokens_in: tokens.prompt,
            tokens_out: tokens.completion,
            cache_reads: tokens.cached,
            cost,
            rest: tokens.rest,
            ..Self::default()
        })
    }

    pub(super) fn is_billed(&self) -> bool {
        [self.tokens_in, self.tokens_out, self.cache_reads, self.cache_writes].iter().any(|&it| it > Some(0))
    }

    /// `version` is Cline's at the time of the request.
    pub(super) fn usage(
        &self,
        variant: Variant,
        model: &Model,
        version: Option<Version>,
        at: Option<Timestamp>,
    ) -> Usage {
        let (harness, provider, version) = match variant {
            Variant::Cline => (Harness::Cline, model.provider_id.as_deref(), version),
            Variant::Roo | Variant::Kilo => (Harness::Roo, self.api_protocol.as_deref(), None),
        };
        let (provider, model) = (provider.unwrap_or_default(), model.model_id.as_deref().unwrap_or_default());
        input_count::disjoint(
            Usage::new(self.tokens_in, self.cache_reads, self.cache_writes, self.tokens_out),
            Call { harness, provider, model, version, at, total: None },
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_tail_gives_what_the_whole_does() {
        for filler in ["a\\", "\"", "\",\"tokensIn\":9,", "é\n"] {
            for (request, error) in (0..40).flat_map(|length| [(length * 7, 0), (300, length * 7)]) {
                let info = json!({
                    "request": filler.repeat(request), "apiProtocol": "openai", "tokensIn": 5, "cost": 0.5,
                    "streamingFailedMessage": filler.repeat(error), "inferenceProvider": "x",
                });
                let text: Text = RawJson::of(&info.to_string()).parse().unwrap();
                let read = RequestInfo::parse(&text).unwrap();
                assert_eq!(
                    (read.tokens_in, read.api_protocol.as_deref()),
                    (Some(5), Some("openai")),
                    "{info}"
                );
            }
        }
        let usual = json!({"request": "a \"line\"\n".repeat(99), "tokensIn": 5});
        assert!(RequestInfo::parse_tail(&usual.to_string().into()).is_some());
    }
}
