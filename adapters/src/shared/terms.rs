//! What a `usage` of Anthropic's Messages API says of a call's price, besides its tokens.

use compact_str::CompactString;
use serde::Deserialize;
use sessum_core::builder::SpanMut;
use sessum_core::json::Members;
use sessum_core::model::Llm;

use super::members::member;

#[derive(Default)]
pub(crate) struct Terms {
    speed: Option<CompactString>,
    service_tier: Option<CompactString>,
    region: Option<CompactString>,
    web_searches: Option<u64>,
}

#[derive(Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u64>,
}

impl Terms {
    pub(crate) fn of(usage: &Members) -> Self {
        let tools = member::<ServerToolUse>(usage, "server_tool_use");
        Self {
            speed: member(usage, "speed"),
            service_tier: member(usage, "service_tier"),
            region: member(usage, "inference_geo"),
            web_searches: tools.and_then(|tools| tools.web_search_requests),
        }
    }

    pub(crate) fn report<'b, 'a>(&self, call: SpanMut<'b, 'a, Llm>) -> SpanMut<'b, 'a, Llm> {
        call.speed(self.speed.as_deref())
            .service_tier(self.service_tier.as_deref())
            .region(self.region.as_deref())
            .web_searches(self.web_searches)
    }
}
