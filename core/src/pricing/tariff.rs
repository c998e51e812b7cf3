//! What a model charges at one time, and the arithmetic of a call's cost.

use std::ops::{Index, IndexMut};

use crate::model::Usage;

pub(super) const MILLION: f64 = 1e6;

/// What is charged for. Tokens are in US dollars for a million, and the others in dollars for one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Item {
    Input,
    CacheRead,
    CacheWrite,
    CacheWrite1h,
    Output,
    Reasoning,
    Request,
    WebSearch,
}

impl Item {
    pub(super) const TOKENS: [Self; 6] =
        [Self::Input, Self::CacheRead, Self::CacheWrite, Self::CacheWrite1h, Self::Output, Self::Reasoning];

    /// The item whose rate it takes if it has none of its own. That comes before it in [`Self::TOKENS`].
    pub(super) fn whole(self) -> Option<Self> {
        match self {
            Self::CacheRead | Self::CacheWrite => Some(Self::Input),
            Self::CacheWrite1h => Some(Self::CacheWrite),
            Self::Reasoning => Some(Self::Output),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Price {
    pub(super) item: Item,
    /// If not 0, the price is for all of a call that has more input tokens than this.
    pub(super) above: u64,
    pub(super) dollars: f64,
}

impl Price {
    /// `scale` brings a published amount to the item's unit.
    pub(super) fn new(item: Item, above: u64, amount: f64, scale: f64) -> Result<Self, String> {
        if amount < 0.0 {
            return Err("a price is negative".to_owned());
        }
        // Prices have far fewer decimals, so this removes only the noise of the scaling.
        Ok(Self { item, above, dollars: (amount * scale * 1e10).round() / 1e10 })
    }
}

/// By rising threshold. Of two prices for the same, the later holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Tariff(Vec<Price>);

impl Tariff {
    pub(super) fn new(mut prices: Vec<Price>) -> Self {
        prices.sort_by_key(|price| price.above);
        Self(prices)
    }

    pub(super) fn prices(&self) -> &[Price] {
        &self.0
    }

    /// `rates`, with those that this tariff has for a call with `input` tokens in their place.
    pub(super) fn lay_over(&self, mut rates: Rates, input: u64) -> Rates {
        for price in &self.0 {
            if price.above == 0 || input > price.above {
                rates[price.item] = Some(price.dollars);
            }
        }
        rates
    }
}

/// The price of each [`Item`] for one call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Rates([Option<f64>; 8]);

impl Index<Item> for Rates {
    type Output = Option<f64>;

    fn index(&self, item: Item) -> &Option<f64> {
        &self.0[item as usize]
    }
}

impl IndexMut<Item> for Rates {
    fn index_mut(&mut self, item: Item) -> &mut Option<f64> {
        &mut self.0[item as usize]
    }
}

impl Rates {
    pub(super) fn for_all_tokens(value: f64) -> Self {
        let mut rates = Self::default();
        for item in Item::TOKENS {
            rates[item] = Some(value);
        }
        rates
    }

    /// Each kind of token without a rate takes that of its [whole](Item::whole).
    pub(super) fn filled(mut self) -> Self {
        for item in Item::TOKENS {
            if let Some(whole) = item.whole() {
                self[item] = self[item].or(self[whole]);
            }
        }
        self
    }

    /// In dollars. `None` if tokens were used that have no rate.
    pub(super) fn cost_of_tokens(&self, usage: &Usage) -> Option<f64> {
        let split = |whole: Option<u64>, part: Option<u64>| {
            let part = part.min(whole).unwrap_or(0);
            (whole.unwrap_or(0) - part, part)
        };
        let (short_writes, long_writes) = split(usage.cache_write, usage.cache_write_1h);
        let (answer, reasoning) = split(usage.output, usage.reasoning);
        let counts = [
            (Item::Input, usage.fresh_input.unwrap_or(0)),
            (Item::CacheRead, usage.cache_read.unwrap_or(0)),
            (Item::CacheWrite, short_writes),
            (Item::CacheWrite1h, long_writes),
            (Item::Output, answer),
            (Item::Reasoning, reasoning),
        ];
        let mut millionths = 0.0;
        for (item, tokens) in counts {
            if tokens > 0 {
                millionths += tokens as f64 * self[item]?;
            }
        }
        Some(millionths / MILLION)
    }
}
