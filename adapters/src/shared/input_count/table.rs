//! The first row that fits a call holds. Where none does, its input leaves the cache out.

use super::Harness::{Cline, OpenCode, Pi, Roo};
use super::{Input, Release, Row, Sign};

/// A row has only the conditions in which it differs from this.
const ANY: Row = Row {
    harness: Cline,
    providers: &[],
    models: &[],
    from: None,
    until: None,
    sign: None,
    input: Input::Fresh,
    source: "",
};

/// Gateways that count as each model's own API does.
const BY_MODEL: &[&str] = &["sapaicore", "oca", "aihubmix"];

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row { harness: Cline, providers: &["deepseek"],
          input: Input::MissesAsWrites, source: "cline/cline@cac0309579", ..ANY },
    Row { harness: Cline, providers: &["openai", "xai", "qwen", "doubao", "fireworks", "hicap", "litellm", "oca", ""],
          sign: Some(Sign::InputIsBothCacheCounts),
          input: Input::MissesAsWrites, source: "Cline 3.89.2, api/providers", ..ANY },
    // No other release gives this provider writes.
    Row { harness: Cline, providers: &["openai-native"], sign: Some(Sign::HasWrites),
          input: Input::Swapped, source: "cline/cline@9e35048db2", ..ANY },
    Row { harness: Cline, providers: &["openai-native"], models: &["gpt-5", "codex"],
          from: Some(Release([3, 38, 3], "2025-11-26T23:59:16Z")),
          until: Some(Release([3, 60, 0], "2026-02-13T16:55:15Z")),
          input: Input::Swapped, source: "cline/cline@3ea393a5e9", ..ANY },
    Row { harness: Cline, providers: &["oca"], models: &["gpt", "codex"],
          from: Some(Release([3, 48, 0], "2026-01-09T02:42:53Z")),
          input: Input::Swapped, source: "cline/cline@bb20f60f1d", ..ANY },
    Row { harness: Cline, providers: &["openrouter", "cline"], models: &["gemini"],
          from: Some(Release([3, 18, 0], "2025-06-26T00:39:46Z")),
          input: Input::Fresh, source: "cline/cline@b80ef25a33", ..ANY },
    Row { harness: Cline, providers: &["openrouter", "cline"],
          until: Some(Release([3, 24, 0], "2025-08-13T20:09:15Z")),
          input: Input::WithCache, source: "cline/cline@affac119f5", ..ANY },
    Row { harness: Cline, providers: &["gemini", "vertex"], models: &["gemini"],
          until: Some(Release([3, 17, 15], "2025-06-20T19:38:29Z")),
          input: Input::WithCache, source: "cline/cline@d2cdf7ce18", ..ANY },
    Row { harness: Cline, providers: &["vercel-ai-gateway"],
          until: Some(Release([3, 38, 0], "2025-11-18T20:15:10Z")),
          input: Input::WithCache, source: "cline/cline@b02ce46a57", ..ANY },
    Row { harness: Cline, providers: BY_MODEL, models: &["claude", "gemini"],
          input: Input::Fresh, source: "Cline 3.89.2, api/providers", ..ANY },
    Row { harness: Cline, providers: BY_MODEL,
          input: Input::WithCache, source: "Cline 3.89.2, api/providers", ..ANY },
    Row { harness: Cline,
          providers: &["openai", "openai-codex", "xai", "zai", "qwen", "doubao", "fireworks", "hicap", "litellm",
                       "lmstudio", "requesty"],
          input: Input::WithCache, source: "Cline 3.89.2, api/providers", ..ANY },

    Row { harness: Roo, providers: &["anthropic"], from: Some(Release([3, 29, 5], "2025-11-01T00:00:00Z")),
          sign: Some(Sign::InputHoldsBothCacheCounts),
          input: Input::WithCache, source: "RooCodeInc/Roo-Code@416fa5727e", ..ANY },
    Row { harness: Roo, providers: &["anthropic"],
          input: Input::Fresh, source: "Roo Code, shared/cost.ts", ..ANY },
    // Before requests named a protocol, only Anthropic's reported writes.
    Row { harness: Roo, providers: &[""], sign: Some(Sign::HasWrites),
          input: Input::Fresh, source: "Roo Code, shared/cost.ts", ..ANY },
    Row { harness: Roo,
          input: Input::WithCache, source: "Roo Code, shared/cost.ts", ..ANY },

    Row { harness: OpenCode, providers: &["anthropic", "amazon-bedrock", "google-vertex-anthropic"],
          input: Input::Fresh, source: "OpenCode 1.0.61, getUsage", ..ANY },
    Row { harness: OpenCode, providers: &["opencode"], models: &["claude"],
          input: Input::Fresh, source: "OpenCode 1.0.61, getUsage", ..ANY },
    // Writes come only from those two APIs, whoever serves them, and a total only from a later release.
    Row { harness: OpenCode, until: Some(Release([1, 0, 62], "2025-11-13T00:00:00Z")),
          sign: Some(Sign::NoWritesOrTotal),
          input: Input::WithCache, source: "anomalyco/opencode#4256", ..ANY },

    // Google and Vertex before 0.63.0.
    Row { harness: Pi, sign: Some(Sign::TotalIsInputAndOutput),
          input: Input::WithCache, source: "pi's changelog, 0.63.0", ..ANY },
    // The same, before pi stored a total.
    Row { harness: Pi, providers: &["google-generative-ai"],
          until: Some(Release([0, 13, 0], "2025-12-06T21:48:39Z")), sign: Some(Sign::NoWritesOrTotal),
          input: Input::WithCache, source: "badlogic/pi-mono@86e5a70e", ..ANY },
    Row { harness: Pi, providers: &["openai-completions", "openai-responses"],
          until: Some(Release([0, 12, 7], "2025-12-04T02:11:03Z")), sign: Some(Sign::NoWritesOrTotal),
          input: Input::WithCache, source: "badlogic/pi-mono@989af797", ..ANY },
];
