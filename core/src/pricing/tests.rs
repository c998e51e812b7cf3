use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::table::{GENAI, LITELLM};
use super::{Pricer, Prices, canonical_model};
use crate::model::{Llm, Timestamp, Usage};

const TODAY: &str = "2026-12-11T12:00:00Z";

/// `input` includes the cache, and there are 1,000 tokens of output.
fn call(model: &str, [input, read, written, written_1h]: [u64; 4]) -> Llm {
    let usage = Usage::with_cache_in_input(Some(input), Some(read), Some(written), Some(1000));
    let usage = Usage { cache_write_1h: Some(written_1h), ..usage };
    Llm { model: Some(model.to_owned()), usage: Some(usage), ..Llm::default() }
}

fn price(prices: &Prices, call: &Llm, time: Option<Timestamp>) -> Option<(f64, String)> {
    let (cost, row) = Pricer::new(prices).price(call, time)?;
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
        ("gemini-2.5-pro", [250_000, 0, 0, 0], "2026-06-01T00:00:00Z", 0.64),
        ("claude-sonnet-4-20250514", [250_000, 0, 0, 0], "2025-09-20T00:00:00Z", 1.5225),
        ("gemini-3-flash", [10_000, 0, 0, 0], "2026-02-01T00:00:00Z", 0.008),
        ("gemini-3-flash", [10_000, 0, 0, 0], "2026-07-01T00:00:00Z", 0.024),
        // A peak hour: before there were any, on a Friday and on a Saturday. Then a Friday's quiet hour.
        ("deepseek-v4-pro", [100_000, 0, 0, 0], "2026-07-03T02:00:00Z", 0.04437),
        ("deepseek-v4-pro", [100_000, 0, 0, 0], "2026-12-11T02:00:00Z", 0.13596),
        ("deepseek-v4-pro", [100_000, 0, 0, 0], "2026-12-12T02:00:00Z", 0.06798),
        ("deepseek-v4-pro", [100_000, 0, 0, 0], "2026-12-11T04:00:00Z", 0.06798),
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
    let (sonnet, opus) = (Some("anthropic/claude-sonnet-4-5"), Some("anthropic/claude-opus-4-5"));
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
        (None, "claude_4_5_opus", opus),
        (None, "MODEL_CLAUDE_4_5_OPUS_THINKING", opus),
        (None, "anthropic--claude-4.5-opus", opus),
        (None, "Claude Opus 4.5 (Thinking)", opus),
        (None, "claude-4.5-opus-high-thinking", opus),
        (None, "opus-4.5", opus),
        (Some("google-vertex"), "claude-opus-4-6@default", Some("google/claude-opus-4-6")),
        (None, "deepseek-r1-0528", Some("deepseek/deepseek-r1")),
        (None, "custom:claude-opus-4-5", opus),
        (None, "CLAUDE_SONNET_4_20250514_V1_0", Some("anthropic/claude-sonnet-4-0")),
        (None, "claude-sonnet-5:1m", Some("anthropic/claude-sonnet-5")),
        (Some("vertex"), "claude-3-5-sonnet-v2@20241022", Some("google/claude-3-5-sonnet")),
        (None, "gpt-5.1-codex-max-xhigh", Some("openai/gpt-5.1")),
        (None, "gpt-4o-2024-05-13", Some("openai/gpt-4o-2024-05-13")),
        (None, "ft:gpt-4o-2024-08-06:ferry::a1", Some("openai/ft:gpt-4o")),
        (None, "gemini-2.5-pro-preview-05-06", Some("google/gemini-2.5-pro")),
        (None, "gemini-3-pro-high", Some("google/gemini-3-pro-preview")),
        (None, "gemini-2.0-flash-001", Some("google/gemini-2.0-flash")),
        (Some("kilocode"), "qwen/qwen3-coder", Some("openrouter/qwen/qwen3-coder")),
        (None, "qwen3-coder-plus", Some("dashscope/qwen3-coder-plus")),
        (None, "claude-mythos-5-1", Some("anthropic/claude-mythos-5-1")),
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
    assert_eq!(canonical_model("claude-opus-4-6:1m:fast"), "claude-opus-4.6-fast");
    assert_eq!(canonical_model("claude-sonnet-4-20250514:1m"), "claude-sonnet-4");
    assert_eq!(canonical_model("CLAUDE_3_7_SONNET_20250219_V1_0"), "claude-3.7-sonnet");
    assert_eq!(canonical_model("GPT_5_1_CODEX"), "gpt-5.1-codex");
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
        (r#"{"m": {"factors": {"fast": -2}}}"#, "`m`: `fast` is negative"),
        (r#"{"m": {"as": "nobody"}}"#, "`m`: `as` names `nobody`, which has no price"),
        (r#"{"a": {"as": "b"}, "b": {"as": "a"}}"#, "`a`: `as` names `b`"),
        (r#"{"m": {"input_cost_per_token": "1"}}"#, "`m`: `input_cost_per_token` is not a number"),
        (r#"[{"id": "p", "models": []}]"#, "no model in it"),
        ("[]", "it must be an object"),
        ("", "it is not valid JSON"),
    ];
    for (json, cause) in cases {
        let error = Prices::with_overrides(json).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[test]
fn the_users_prices_can_be_stored() {
    assert_eq!(Prices::built_in().user_json(), None);
    assert_eq!(Prices::with_overrides("{}").unwrap().user_json(), None);
    let prices = Prices::with_overrides(r#"{"m": {"input": 1}}"#).unwrap();
    assert_eq!(Prices::with_overrides(prices.user_json().unwrap()).unwrap().version(), prices.version());
}

/// Dollars for 10,000 tokens in and 1,000 out, after `change`.
fn small(prices: &Prices, model: &str, change: impl FnOnce(&mut Llm)) -> Option<f64> {
    let mut call = call(model, [10_000, 0, 0, 0]);
    change(&mut call);
    cost(prices, &call, TODAY)
}

fn word(text: &str) -> Option<String> {
    Some(text.to_owned())
}

#[test]
fn every_built_in_row_can_be_read() {
    for (provider, id, found) in GENAI.all().chain(LITELLM.all()) {
        assert!(found.is_some_and(|found| !found.row.periods.is_empty()), "{provider}/{id}");
    }
}

/// OpenCode has no default of its own.
#[test]
fn each_harnesss_default_model_has_a_price() {
    let defaults = [
        ("claude-code", None, "claude-opus-5-6"),
        ("cline", Some("anthropic"), "claude-fable-5-2"),
        ("codex", Some("openai"), "gpt-6.3-astra"),
        ("gemini-cli", None, "gemini-3.1-pro-preview"),
        ("gemini-cli", None, "gemini-3.5-flash"),
        ("gemini-cli", None, "gemini-3.1-flash-lite"),
        ("mcphost", Some("anthropic"), "claude-sonnet-4-5-20250929"),
        ("pi", Some("amazon-bedrock"), "us.anthropic.claude-opus-5-5"),
        ("pi", Some("anthropic"), "claude-opus-5-5"),
        ("pi", Some("github-copilot"), "gpt-6.1-sol"),
        ("pi", Some("google"), "gemini-4-argon"),
        ("pi", Some("openai-codex"), "gpt-6.2-sol"),
        ("pi", Some("openrouter"), "moonshotai/kimi-k2.7-code"),
        ("pi", Some("qwen-token-plan"), "qwen3.8-max"),
        ("pi", Some("xiaomi"), "mimo-v2.6-pro"),
    ];
    for (harness, provider, model) in defaults {
        let cost = small(&Prices::built_in(), model, |call| call.provider = provider.map(str::to_owned));
        assert!(cost > Some(0.0), "{harness}: {model}");
    }
}

#[test]
fn no_model_takes_the_price_of_one_that_it_begins_like() {
    let prices = Prices::built_in();
    let others = [
        "claude-opus-4-10",
        "claude-opus-4-6-1",
        "claude-opus-4-5-fast",
        "claude-sonnet-4-5-turbo",
        "deepseek-r1-distill-qwen-7b",
        "deepseek-v4-flash-2",
        "gemini-3.8-flash-ultra",
        "gpt-5.3-codex-spark",
        "kimi-k2.6-highspeed",
        "gpt-oss:20b",
        "ollama/gpt-oss-20b",
    ];
    for model in others {
        assert_eq!(small(&prices, model, |_| {}), None, "{model}");
    }
    for provider in ["lmstudio", "LM Studio", "llama.cpp", "ollama", "oss"] {
        assert_eq!(
            small(&prices, "openai/gpt-oss-20b", |call| call.provider = word(provider)),
            None,
            "{provider}"
        );
    }
    let is_priced = |name| small(&prices, "deepseek-v4-flash", |call| call.provider = word(name)).is_some();
    for provider in ["attic-ollama", "Attic LM Studio", "gpu_vllm", "llama-server", "llama-swap", "oMLX"] {
        assert!(!is_priced(provider), "{provider}");
    }
    for provider in ["meta-llama", "devllm", "local-gateway"] {
        assert!(is_priced(provider), "{provider}");
    }
    for model in ["deepseek-v4-flash-free", "deepseek/deepseek-r1:free"] {
        assert_eq!(small(&prices, model, |_| {}), Some(0.0), "{model}");
    }
}

#[test]
fn a_call_is_priced_on_its_terms() {
    let prices = Prices::built_in();
    let cases = [
        ("claude-opus-5-6", ["", "", ""], Some(0.06)),
        ("claude-opus-5-6", ["fast", "", ""], Some(0.12)),
        ("claude-opus-5-6", ["fast", "", "US"], Some(0.132)),
        ("claude-opus-5-6", ["", "batch", ""], Some(0.03)),
        ("claude-opus-5-6", ["", "priority", ""], None),
        ("claude-opus-5-6", ["", "", "mars"], None),
        ("claude-opus-4-6", ["fast", "", ""], Some(0.45)),
        ("claude-opus-4-6:1m:fast", ["", "", ""], Some(0.45)),
        ("claude-opus-4-8-fast", ["fast", "", ""], Some(0.15)),
        ("copilot/claude-opus-4.8-fast", ["fast", "", ""], Some(0.15)),
        ("claude-haiku-4-5", ["fast", "", ""], None),
        ("composer-2.5[fast=true]", ["", "", ""], Some(0.045)),
        ("gpt-5.5", ["", "priority", ""], Some(0.2)),
        ("gpt-5.5", ["", "fast", ""], Some(0.2)),
        ("gpt-5.5-fast", ["", "priority", ""], Some(0.2)),
        ("gpt-5.5", ["", "flex", ""], Some(0.04)),
        ("gpt-5.5", ["", "", "eu"], Some(0.088)),
    ];
    for (model, terms, expected) in cases {
        let found = small(&prices, model, |call| {
            [call.speed, call.service_tier, call.region] =
                terms.map(|term| word(term).filter(|term| !term.is_empty()));
        });
        assert_eq!(found, expected, "{model} {terms:?}");
    }
    assert!(prices.missing_rates().contains(&("claude-haiku-4.5".to_owned(), "fast".to_owned())));

    // The tier was first noted in October, at twice the price of then.
    let early = Llm { service_tier: word("priority"), ..call("gpt-5.6-luna", [10_000, 0, 0, 0]) };
    assert_eq!(cost(&prices, &early, "2026-07-20T00:00:00Z"), Some(0.032));
}

#[test]
fn web_searches_cost_the_same_on_all_terms() {
    let prices = Prices::built_in();
    let searching = |call: &mut Llm| call.web_searches = Some(3);
    assert_eq!(small(&prices, "claude-opus-5-6", searching), Some(0.09));
    assert_eq!(small(&prices, "claude-opus-5-6-fast", searching), Some(0.15));
    assert_eq!(small(&prices, "gpt-5.3-codex", searching), Some(0.0615));
    assert_eq!(small(&prices, "deepseek-v4-pro", searching), None);
}

#[test]
fn the_model_that_answered_sets_the_price() {
    let prices = Prices::with_overrides(r#"{"ours": {"input": 100, "output": 0}}"#).unwrap();
    let cases = [
        ("auto", "anthropic/claude-haiku-4.5", 0.015),
        ("claude-opus-4-5", "claude-haiku-4-5", 0.015),
        ("claude-haiku-4-5", "deployment-7", 0.015),
        ("claude-haiku-4-5:free", "claude-haiku-4-5", 0.0),
        ("claude-opus-4-8-fast", "claude-opus-4-8", 0.15),
        ("ours", "claude-haiku-4-5", 1.0),
    ];
    for (asked, answered, expected) in cases {
        assert_eq!(
            small(&prices, asked, |call| call.response_model = word(answered)),
            Some(expected),
            "{asked}"
        );
    }
}

#[test]
fn the_user_can_give_aliases_factors_and_fees() {
    let json = r#"{"big": {"as": "claude-opus-5.6"}, "cheap": {"as": "claude-opus-5.6", "output": 0},
                   "house": {"input": 1, "output": 0, "web_search": 0.5, "factors": {"Flex": 0.5}},
                   "home": {"as": "house"}, "gpt-5.5": {"input": 1, "output": 0}, "typo": {"input": 1}}"#;
    let prices = Prices::with_overrides(json).unwrap();
    let row = |model| price(&prices, &call(model, [10_000, 0, 0, 0]), None);
    assert_eq!(row("big"), Some((0.06, "anthropic/claude-opus-5-6".to_owned())));
    assert_eq!(row("cheap"), Some((0.04, "user/cheap".to_owned())));
    assert_eq!(row("home"), Some((0.01, "user/house".to_owned())));
    assert_eq!(small(&prices, "big", |call| call.provider = word("ollama")), Some(0.06));
    assert_eq!(small(&prices, "big", |call| call.speed = word("fast")), Some(0.12));
    assert_eq!(small(&prices, "gpt-5.5-high", |call| call.service_tier = word("priority")), Some(0.025));
    assert_eq!(small(&prices, "house", |call| call.service_tier = word("flex")), Some(0.005));
    assert_eq!(small(&prices, "house", |call| call.service_tier = word("priority")), None);
    assert_eq!(small(&prices, "house", |call| call.web_searches = Some(2)), Some(1.01));
    assert_eq!(prices.unmatched_rows(), ["typo"]);
    for (old, new) in [("Flex", "batch"), (r#""as": "house""#, r#""as": "o3""#)] {
        assert_ne!(prices.version(), Prices::with_overrides(&json.replace(old, new)).unwrap().version());
    }
}

#[test]
fn the_file_of_genai_prices_is_taken_as_it_is() {
    let providers = r#"[{"id": "ferry", "name": "Ferry", "models": [
        {"id": "skiff-1", "match": {"or": [{"starts_with": "skiff-one"}, {"regex": "^(?!x)"}]},
         "prices": [{"prices": {"input_mtok": 9, "output_mtok": 9}},
                    {"constraint": {"start_date": "2026-12-01"},
                     "prices": {"input_mtok": {"base": 1, "tiers": [{"start": 10000, "price": 2}]}, "output_mtok": 5}},
                    {"constraint": {"start_time": "23:00:00Z", "end_time": "01:00:00Z"},
                     "prices": {"input_mtok": 0, "output_mtok": 1}}],
         "price_variants": [{"when": {"speed": "fast"}, "prices": {"output_mtok": 15}}]},
        {"id": "raft", "prices": [{"constraint": {"moon": "full"}, "prices": {"output_mtok": 1}}]}]},
      {"id": "anthropic", "models": [
        {"id": "claude-opus-5-6", "prices": {"input_mtok": 1, "output_mtok": 0}},
        {"id": "claude-sonnet-4-0", "prices": {"input_mtok": 3, "output_mtok": 15}}]}]"#;
    for json in [providers.to_owned(), format!(r#"{{"units": {{}}, "providers": {providers}}}"#)] {
        let prices = Prices::with_overrides(&json).unwrap();
        assert_eq!(small(&prices, "skiff-one", |_| {}), Some(0.015));
        assert_eq!(small(&prices, "skiff-one", |call| call.speed = word("fast")), Some(0.025));
        assert_eq!(small(&prices, "skiff-one-mini", |_| {}), None);
        let long = call("skiff-1", [10_001, 0, 0, 0]);
        assert_eq!(cost(&prices, &long, TODAY), Some(0.025002));
        assert_eq!(cost(&prices, &long, "2026-12-11T00:30:00Z"), Some(0.001));
        assert_eq!(small(&prices, "claude-opus-5-6", |call| call.region = word("us")), Some(0.011));
        assert_eq!(cost(&prices, &call("claude-sonnet-4", [250_000, 0, 0, 0]), TODAY), Some(1.5225));
        assert_eq!(small(&prices, "gpt-5.5", |_| {}), Some(0.08));
        assert_eq!(prices.unreadable_rows()[0].0, "raft");
        assert!(prices.unmatched_rows().is_empty());
        assert_eq!(Prices::with_overrides(prices.user_json().unwrap()).unwrap().version(), prices.version());
    }
}

#[test]
fn the_file_of_litellm_is_taken_as_it_is() {
    let json = r#"{
        "sample_spec": {"litellm_provider": "any", "mode": "one of these", "input_cost_per_token": "a number"},
        "fallback_generalizations": {"rules": []},
        "ferry/skiff": {"litellm_provider": "ferry", "mode": "chat", "max_tokens": 8,
            "input_cost_per_token": 1e-6, "output_cost_per_token": 5e-6, "cache_creation_input_token_cost": 0,
            "input_cost_per_token_above_128k_tokens": 2e-6, "output_cost_per_token_priority": 15e-6,
            "provider_specific_entry": {"us": 2},
            "off_peak_pricing": {"output_cost_per_token": 0, "windows": [{"hours_utc": "00:00-00:00", "weekdays": [7]}]}},
        "ferry/skiff-latest": {"alias_of": "ferry/skiff"},
        "ferry/barge": {"litellm_provider": "ferry", "tiered_pricing": [
            {"range": [0, 5000.0], "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6},
            {"range": [5000.0, 9e5], "input_cost_per_token": 3e-6, "output_cost_per_token": 3e-6}]},
        "o3": {"litellm_provider": "openai", "input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6},
        "gpt-5.5": {"input_cost_per_token": 1e-6, "output_cost_per_token": 0},
        "boat": {"as": "skiff"}}"#;
    let prices = Prices::with_overrides(json).unwrap();
    for model in ["skiff", "ferry/skiff", "skiff-latest", "boat"] {
        assert_eq!(small(&prices, model, |_| {}), Some(0.015), "{model}");
    }
    assert_eq!(small(&prices, "skiff", |call| call.service_tier = word("priority")), Some(0.025));
    assert_eq!(small(&prices, "skiff", |call| call.region = word("us")), Some(0.03));
    assert_eq!(cost(&prices, &call("skiff", [200_000, 0, 100_000, 0]), TODAY), Some(0.405));
    assert_eq!(cost(&prices, &call("skiff", [10_000, 0, 0, 0]), "2026-12-13T12:00:00Z"), Some(0.01));
    assert_eq!(small(&prices, "barge", |_| {}), Some(0.033));
    assert_eq!(small(&prices, "gpt-5.5", |_| {}), Some(0.01));
    assert_eq!(cost(&prices, &call("o3", [10_000, 0, 0, 0]), "2025-06-01T00:00:00Z"), Some(0.14));
    assert!(prices.unreadable_rows().is_empty());
}

#[test]
fn any_name_can_be_looked_up_in_either_case() {
    let prices = Prices::with_overrides(r#"{"m": {"input": 1}}"#).unwrap();
    let words = vec![
        "claude", "opus", "gpt", "gemini", "model", "ft", "3", "0", "fast", "latest", "v1", "20250101", "é",
        "-", "-", "-", "_", ".", ":", "/", "@", "[1m]",
    ];
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Config::default() };
    proptest!(config, |(words in prop::collection::vec(prop::sample::select(words), 0..10))| {
        let name = format!("x{}", words.concat());
        for name in [&name, &name[1..], &format!("claude-{}", &name[1..])] {
            prop_assert_eq!(small(&prices, name, |_| {}), small(&prices, &name.to_uppercase(), |_| {}));
            prop_assert_eq!(canonical_model(name), canonical_model(&name.to_uppercase()));
        }
    });
}
