//! Who served a call, in the names of each convention. Both require one.

use sessum_core::model::Llm;

/// `gen_ai.provider.name` where a history tells of none: the maker of a harness that speaks only its own API.
pub(super) fn of_harness(harness: &str) -> &'static str {
    match harness {
        "claude-code" => "anthropic",
        "codex" => "openai",
        "gemini-cli" => "gcp.gemini",
        _ => "unknown",
    }
}

/// `gen_ai.provider.name` for the provider that the harness recorded, or else for the one whose prices apply.
pub(super) fn of_call(call: &Llm) -> Option<&str> {
    let name = match call.provider.as_deref() {
        Some(recorded) if !recorded.is_empty() => recorded,
        _ => match call.priced_as.as_deref()?.split_once('/')? {
            ("user", _) => return None,
            (seller, _) => seller,
        },
    };
    Some(match name {
        "openai-native" | "openai-codex" => "openai",
        "gemini" | "google" => "gcp.gemini",
        "vertex" | "google-vertex" => "gcp.vertex_ai",
        "aws" | "bedrock" | "amazon-bedrock" => "aws.bedrock",
        "azure" | "azure-openai" | "azure-openai-responses" => "azure.ai.openai",
        "xai" | "x-ai" => "x_ai",
        "mistral" => "mistral_ai",
        other => other,
    })
}

/// OpenInference's `llm.system`, which is the product and not its host, for a `gen_ai.provider.name`.
pub(super) fn system<'a>(provider: &'a str, call: &Llm) -> &'a str {
    let is_claude = call.model.as_deref().is_some_and(|model| model.contains("claude"));
    match provider {
        "aws.bedrock" | "gcp.vertex_ai" if is_claude => "anthropic",
        "aws.bedrock" => "amazon",
        "gcp.vertex_ai" => "vertexai",
        "gcp.gemini" => "google",
        "azure.ai.openai" => "openai",
        "mistral_ai" => "mistralai",
        "x_ai" => "xai",
        other => other,
    }
}
