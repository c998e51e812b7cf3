use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Pricer, Prices, canonical_model, table};
use crate::model::{Llm, Timestamp, Usage};

const TODAY: &str = "2026-12-11T12:00:00Z";

/// `input` includes the cache, and there are 1,000 tokens of output.
fn call(model: &str, [input, read, written, written_1h]: [u64; 4]) -> Llm {
    let usage = Usage::with_cache_in_input(Some(input), Some(read), Some(written), Some(1000));
    let usage = Usage { cache_write_1h: Some(written_1h), ..usage };
    Llm { model: Some(model.to_owned()), usage: Some(usage), ..Llm::default() }
}

fn price(prices: &Prices, call: &Llm, time: Option<Timestamp>) -> Option<(f64, String)> {
    let (cost, row) = Pricer { prices, model: None, tariff: None }.price(call, time)?;
    Some((cost.as_dollars(), row.to_string()))
}

fn cost(prices: &Prices, call: &Llm, time: &str) -> Option<f64> {
    price(prices, call, Timestamp::parse(time)).map(|(cost, _)| cost)
}

#[test]
fn caches_tiers_and_dates_are_priced() {
    let prices = Prices::built_in();
    let cases = [
        ("claude-sonnet-4-5", [100_000, 60_000, 30_000, 0], TODAY, 0.1755),
        ("claude-sonnet-4-5", [100_000, 60_000, 30_000, 20_000], TODAY, 0.2205),
        ("claude-sonnet-4-5", [200_000, 0, 0, 0], TODAY, 0.615),
        ("claude-sonnet-4-5", [200_001, 0, 0, 0], TODAY, 1.222506),
        ("claude-sonnet-4-5", [250_000, 240_000, 0, 0], TODAY, 0.2265),
        ("gemini-2.5-pro", [250_000, 0, 0, 0], TODAY, 0.64),
        ("gpt-5", [10_000, 4_000, 2_000, 0], TODAY, 0.018),
        ("o3", [10_000, 0, 0, 0], "2025-06-01T00:00:00Z", 0.14),
        ("o3", [10_000, 0, 0, 0], "2025-06-09T23:59:59.999Z", 0.14),
        ("o3", [10_000, 0, 0, 0], "2025-06-10T00:00:00Z", 0.028),
        ("o3", [10_000, 0, 0, 0], "2025-07-01T00:00:00Z", 0.028),
        ("claude-opus-4-6", [300_000, 0, 0, 0], "2026-03-01T00:00:00Z", 3.0375),
        ("claude-opus-4-6", [300_000, 0, 0, 0], "2026-04-01T00:00:00Z", 1.525),
    ];
    for (model, tokens, time, expected) in cases {
        assert_eq!(cost(&prices, &call(model, tokens), time), Some(expected), "{model} {tokens:?} {time}");
    }
}

#[test]
fn an_aggregate_takes_the_base_rate() {
    let total = Llm { aggregate: true, ..call("claude-sonnet-4-5", [1_000_000, 0, 0, 0]) };
    assert_eq!(cost(&Prices::built_in(), &total, TODAY), Some(3.015));
}

#[test]
fn an_undated_call_is_priced_at_a_fixed_date() {
    let (prices, call) = (Prices::built_in(), call("deepseek-chat", [10_000, 0, 0, 0]));
    assert_eq!(price(&prices, &call, None), price(&prices, &call, Timestamp::parse("2026-12-01T12:00:00Z")));
}

#[test]
fn spellings_find_their_row() {
    let sonnet = Some("anthropic/claude-sonnet-4-5");
    let cases = [
        (None, "claude-sonnet-4-5@20250929", sonnet),
        (None, "anthropic:claude-sonnet-4-5", sonnet),
        (Some("cline"), "anthropic/claude-sonnet-4.5", sonnet),
        (Some("openai-compatible"), "claude-sonnet-4-5", sonnet),
        (Some("openrouter"), "anthropic/claude-sonnet-4.5", Some("openrouter/anthropic/claude-sonnet-4.5")),
        (None, "claude-sonnet-5[1m]", Some("anthropic/claude-sonnet-5")),
        (None, "models/gemini-2.5-pro", Some("google/gemini-2.5-pro")),
        (Some("github-copilot"), "gpt-4o", Some("openai/gpt-4o")),
        (None, "codex-mini-latest", Some("openai/codex-mini")),
        (Some("ollama"), "deepseek-r1:7b", None),
        (Some("google"), "gemma-3", None),
        (None, "haiku", None),
    ];
    let prices = Prices::built_in();
    for (provider, model, expected) in cases {
        let call = Llm { provider: provider.map(str::to_owned), ..call(model, [1000, 0, 0, 0]) };
        assert_eq!(price(&prices, &call, None).map(|(_, row)| row).as_deref(), expected, "{model}");
    }
    let bedrock =
        |region| call(&format!("{region}.anthropic.claude-sonnet-4-5-20250929-v1:0"), [1000, 0, 0, 0]);
    assert_eq!(cost(&prices, &bedrock("us"), TODAY), Some(0.0198));
    assert_eq!(cost(&prices, &bedrock("global"), TODAY), Some(0.018));
}

#[test]
fn names_keep_what_tells_models_apart() {
    for name in ["qwen2.5:7b", "llama-3-70b", "gemini-2.0-flash", "codex-mini-latest", "é", "/", "-20250101"]
    {
        assert_eq!(canonical_model(name), name);
    }
    assert_eq!(canonical_model("eu.anthropic.claude-opus-4-1-20250805-v1:0"), "claude-opus-4.1");
    assert_eq!(canonical_model("openrouter:openai/gpt-4o-2024-08-06"), "gpt-4o");
}

#[test]
fn the_users_prices_are_laid_over_the_table() {
    let json = r#"{"Claude-Sonnet-4.5": {"output": 0}, "local": {"input": 2, "output": 4}, "half": {"output": 1},
                   "azure/gpt-4o": {"input": 1}}"#;
    let prices = Prices::with_overrides(&format!("\u{feff}{json}")).unwrap();
    let cases = [
        ("claude-sonnet-4-5-20250929", [100_000, 60_000, 30_000, 20_000], Some(0.2055)),
        ("claude-sonnet-4-5", [200_001, 0, 0, 0], Some(1.200006)),
        ("local", [1000, 300, 200, 100], Some(0.006)),
        ("half", [0, 0, 0, 0], Some(0.001)),
        ("half", [1, 0, 0, 0], None),
    ];
    for (model, tokens, expected) in cases {
        assert_eq!(cost(&prices, &call(model, tokens), TODAY), expected, "{model} {tokens:?}");
    }
    let through =
        |provider: &str| Llm { provider: Some(provider.to_owned()), ..call("gpt-4o", [1000, 0, 0, 0]) };
    assert_eq!(price(&prices, &through("azure"), None), Some((0.011, "user/azure/gpt-4o".to_owned())));
    assert_eq!(price(&prices, &through("openai"), None), Some((0.0125, "openai/gpt-4o".to_owned())));
    assert_ne!(prices.version(), Prices::with_overrides(&json.replace('4', "5")).unwrap().version());
}

#[test]
fn bad_prices_are_refused_with_the_cause() {
    let cases = [
        (r#"{"m": {"cacheRead": 1}}"#, "`m`: unknown field `cacheRead`"),
        (r#"{"m": {"input": -1}}"#, "`m`: `input` is negative"),
        (r#"{"m": {"input": "1"}}"#, "`m`: `input` is not a number"),
        (r#"{"m": 3}"#, "`m`: expected prices"),
        (r#"{"m": {"input": 1}, "M": {"input": 2}}"#, "`M`: another row"),
        ("[]", "it must be an object"),
        ("", "it is not valid JSON"),
    ];
    for (json, cause) in cases {
        let error = Prices::with_overrides(json).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[test]
fn remembered_rates_give_the_crates_own_answer() {
    let prices = Prices::built_in();
    let models =
        vec!["claude-opus-4-6", "claude-haiku-5-5", "gpt-5.4", "o3", "deepseek-chat", "gemini-2.5-pro"];
    let calls = (
        prop::sample::select(models),
        prop::array::uniform3(0..150_000_u64),
        1_740_000_000..1_800_000_000_u64,
    );
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest!(config, |((model, [fresh, read, written], time) in calls)| {
        let call = call(model, [fresh + read + written, read, written, written / 3]);
        let theirs = table::ask(None, model, &call.usage.unwrap(), time).unwrap().total_price;
        let (ours, _) = price(&prices, &call, Timestamp::from_millis(time as i64 * 1000)).unwrap();
        prop_assert!((ours - theirs).abs() < 1e-11, "{} {}", ours, theirs);
    });
}

#[test]
fn the_users_prices_can_be_stored() {
    assert_eq!(Prices::built_in().user_json(), None);
    assert_eq!(Prices::with_overrides("{}").unwrap().user_json(), None);
    let prices = Prices::with_overrides(r#"{"m": {"input": 1}}"#).unwrap();
    assert_eq!(Prices::with_overrides(prices.user_json().unwrap()).unwrap().version(), prices.version());
}
