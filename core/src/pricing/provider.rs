//! Who serves a model, and who made it.

/// A part of a provider's name, as harnesses and price lists spell it, and its id in the tables. The first holds.
const SPELLINGS: &[(&str, &str)] = &[
    ("bedrock", "aws"),
    ("azure", "azure"),
    ("copilot", "github-copilot"),
    ("vertex", "google"),
    ("gemini", "google"),
    ("google", "google"),
    ("openrouter", "openrouter"),
    ("moonshot", "moonshotai"),
    ("cloudflare", "cloudflare"),
    ("xiaomi", "xiaomi"),
    ("vercel", "vercel"),
];

/// The same for how a name begins.
const BEGINNINGS: &[(&str, &str)] = &[
    ("alibaba", "dashscope"),
    ("amazon", "aws"),
    ("anthropic", "anthropic"),
    ("cohere", "cohere"),
    ("fireworks", "fireworks"),
    ("mistral", "mistral"),
    ("together", "together"),
    ("xai", "x-ai"),
    ("z-ai", "zai"),
    ("zai", "zai"),
    ("zhipu", "zhipuai"),
];

/// Servers that people run themselves, without hyphens and dots. Each may begin at any word of a provider's name.
const LOCAL: &[&str] = &[
    "ollama",
    "lmstudio",
    "llamacpp",
    "llamafile",
    "llamaserver",
    "llamaswap",
    "vllm",
    "hostedvllm",
    "sglang",
    "mlx",
    "omlx",
    "localai",
    "lemonade",
];

/// How a model's [key](super::name::key) begins, and the providers that sell it as their own.
const MAKERS: &[(&[&str], &[&str])] = &[
    (&["claude"], &["anthropic"]),
    (&["gpt-", "chatgpt-", "codex-", "computer-use", "ft:", "o1", "o3", "o4"], &["openai"]),
    (&["gemini", "genie-"], &["google"]),
    (&["grok"], &["x-ai"]),
    (&["deepseek"], &["deepseek"]),
    (&["kimi", "moonshot"], &["moonshotai"]),
    (&["glm-"], &["zhipuai", "zai"]),
    (&["minimax-", "m2-her"], &["minimax"]),
    (&["qwen", "qwq"], &["dashscope"]),
    (
        &["mistral", "mixtral", "codestral", "devstral", "magistral", "ministral", "pixtral", "voxtral"],
        &["mistral"],
    ),
    (&["open-mistral", "open-mixtral", "labs-"], &["mistral"]),
    (&["command-"], &["cohere"]),
    (&["composer-"], &["cursor"]),
    (&["databricks-", "system-ai-"], &["databricks"]),
    (&["mai-code-"], &["github-copilot"]),
    (&["mimo-"], &["xiaomi"]),
    (&["muse-"], &["meta"]),
    (&["sonar", "pplx-"], &["perplexity"]),
    (&["swe-"], &["cognition"]),
];

/// The one name that the tables have for a provider.
pub(super) fn id(name: &str) -> String {
    let name = name.trim().to_lowercase().replace('_', "-");
    let by_part = SPELLINGS.iter().find(|(part, _)| name.contains(part));
    match by_part.or_else(|| BEGINNINGS.iter().find(|(start, _)| name.starts_with(start))) {
        Some((_, id)) => (*id).to_owned(),
        None => name,
    }
}

/// Whether the provider with this id runs on the user's own machines, where no list price applies.
pub(super) fn is_local(id: &str) -> bool {
    let words: Vec<_> = id.split(|it: char| !it.is_alphanumeric()).collect();
    let joined = words.concat();
    let mut rest = joined.as_str();
    matches!(rest, "local" | "oss" | "jan")
        || words.iter().any(|word| {
            let is_server = LOCAL.iter().any(|server| rest.starts_with(server));
            rest = &rest[word.len()..];
            is_server
        })
}

pub(super) fn makers(key: &str) -> &'static [&'static str] {
    let found = MAKERS.iter().find(|(starts, _)| starts.iter().any(|start| key.starts_with(start)));
    found.map_or(&[], |(_, makers)| makers)
}
