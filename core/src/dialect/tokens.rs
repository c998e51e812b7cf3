//! What a provider's usage says of a call.

use crate::builder::SpanMut;
use crate::json::{Members, Record};
use crate::model::{Llm, Usage};
use crate::name::Name;

/// The usage of any dialect, or the model's own [`Usage`]. An `Option` of one is one too.
pub trait Tokens {
    /// Its counts in the model's convention; `None` if it has none above zero.
    fn usage(&self) -> Option<Usage>;

    /// What else it says of the price.
    fn terms(&self) -> Terms {
        Terms::default()
    }

    /// Its members that have no field.
    fn rest(&self) -> Option<&Members> {
        None
    }

    /// The same of the objects in it, such as its counts of audio tokens, each named by its path.
    fn inner_rest(&self) -> Members {
        Members::default()
    }
}

/// What decides a call's price, besides its model and its tokens.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// The speed, such as `fast`.
    pub speed: Option<Name>,
    /// The class of service, such as `priority`.
    pub service_tier: Option<Name>,
    /// The region that the call was confined to.
    pub region: Option<Name>,
    /// How many web searches the provider ran.
    pub web_searches: Option<u64>,
}

impl Terms {
    /// From the members of a usage, by Anthropic's names for them.
    pub fn of(usage: &Members) -> Self {
        let tools = usage.parse::<ServerToolUse>("server_tool_use");
        Self {
            speed: usage.parse("speed"),
            service_tier: usage.parse("service_tier"),
            region: usage.parse("inference_geo"),
            web_searches: tools.and_then(|tools| tools.web_search_requests),
        }
    }

    /// Gives them to a call.
    pub fn report<'b, 'a>(&self, call: SpanMut<'b, 'a, Llm>) -> SpanMut<'b, 'a, Llm> {
        call.speed(self.speed.as_deref())
            .service_tier(self.service_tier.as_deref())
            .region(self.region.as_deref())
            .web_searches(self.web_searches)
    }
}

#[derive(serde::Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u64>,
}

impl Tokens for Usage {
    fn usage(&self) -> Option<Usage> {
        if self.total() > 0 { Some(*self) } else { None }
    }
}

impl<T: Tokens> Tokens for Option<T> {
    fn usage(&self) -> Option<Usage> {
        self.as_ref()?.usage()
    }

    fn terms(&self) -> Terms {
        self.as_ref().map(T::terms).unwrap_or_default()
    }

    fn rest(&self) -> Option<&Members> {
        self.as_ref()?.rest()
    }

    fn inner_rest(&self) -> Members {
        self.as_ref().map(T::inner_rest).unwrap_or_default()
    }
}

impl<T: Tokens> Tokens for Record<T> {
    fn usage(&self) -> Option<Usage> {
        self.value.usage()
    }

    fn terms(&self) -> Terms {
        self.value.terms()
    }

    fn rest(&self) -> Option<&Members> {
        self.value.rest()
    }

    fn inner_rest(&self) -> Members {
        self.value.inner_rest()
    }
}

/// The sum of the counts that are known; unknown if none is.
pub(super) fn sum<const N: usize>(counts: [Option<u64>; N]) -> Option<u64> {
    counts.into_iter().flatten().reduce(u64::saturating_add)
}

/// All input tokens, cached or not.
pub(super) fn whole_input(usage: &Usage) -> Option<u64> {
    sum([usage.fresh_input, usage.cache_read, usage.cache_write])
}
