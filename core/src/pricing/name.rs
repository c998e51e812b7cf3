//! The many spellings of a model's name.
//!
//! Only what is known to leave the price alone is ever cut from a name. Any other ending makes it another
//! model, which has no price until a table lists it.

/// The providers that are written before a colon. Other colons are part of a name, as in `qwen2.5:7b`.
const COLON_PREFIXES: &[&str] = &[
    "anthropic",
    "azure",
    "bedrock",
    "custom",
    "google",
    "groq",
    "ollama",
    "openai",
    "openrouter",
    "vertex",
    "xai",
];

/// The makers that Bedrock writes before a dot, as in `us.anthropic.claude-sonnet-4-5-20250929-v1:0`.
const BEDROCK_MAKERS: &[&str] = &[
    "ai21",
    "amazon",
    "anthropic",
    "cohere",
    "deepseek",
    "google",
    "meta",
    "minimax",
    "mistral",
    "moonshot",
    "moonshotai",
    "nvidia",
    "openai",
    "qwen",
    "writer",
    "xai",
    "zai",
];

/// The families that gateways respell, and name with a setting.
const FAMILIES: &[&str] = &["claude", "gpt", "gemini", "o1", "o3", "o4"];

/// What gateways write before those, as in `MODEL_CLAUDE_4_5_OPUS`.
const GATEWAY_WORDS: &[&str] = &["model", "anthropic", "openai", "google", "antigravity"];

const CLAUDE_LINES: &[&str] = &["haiku", "sonnet", "opus", "fable", "mythos"];

/// How hard the model thinks or which tools it is tuned for, which changes its tokens but not their price.
const SETTINGS: &[&str] =
    &["thinking", "none", "minimal", "low", "medium", "high", "xhigh", "beta", "1m", "customtools"];

/// The tags after a colon that are words of the name, and not another model as in `deepseek-r1:7b`.
const WORD_TAGS: &[&str] = &["fast", "thinking", "beta"];

/// Endings that name a snapshot of a model, in which `#` is any digit.
const DATES: &[&str] = &["-20######", "@20######", "-20##-##-##"];
const CLAUDE_SNAPSHOTS: &[&str] = &["-v#:#", "-v#-#", "-v#", "-default"];
const GEMINI_SNAPSHOTS: &[&str] = &["-00#", "-preview-##-##", "-preview-##-20##", "-preview"];

/// No real name has more endings to cut, and each costs a look-up.
const MAX_KEYS: usize = 8;

/// The name that all spellings of a model share: in lower case, without provider, date or `[1m]`, and with
/// a dot in its version. Summaries and groups go by it; a span keeps the harness's spelling.
///
/// ```
/// use sessum_core::pricing::canonical_model;
///
/// assert_eq!(canonical_model("anthropic/Claude-Sonnet-4-5-20250929"), "claude-sonnet-4.5");
/// assert_eq!(canonical_model("claude_4_5_sonnet"), "claude-sonnet-4.5");
/// ```
pub fn canonical_model(name: &str) -> String {
    let name = tidy(name);
    let bare = bare(&name);
    let bare = bare.strip_suffix(":1m").unwrap_or(bare);
    let key = key(&name);
    let canonical = if key.starts_with("claude-") {
        let plain = std::iter::successors(Some(key.as_str()), |key| without_snapshot(key)).last();
        with_dotted_version(&in_makers_order(plain.unwrap_or(&key)))
    } else {
        let is_respelled = bare.contains(['_', ' ']) && is_of_family(&key);
        let plain = if is_respelled { &key } else { bare };
        let plain = without_any(plain, DATES).unwrap_or(plain);
        with_dotted_version(without_latest(plain).unwrap_or(plain))
    };
    if canonical.is_empty() { name } else { canonical }
}

/// A name as a history has it, ready to be looked up.
pub(super) struct Name {
    /// See [`tidy`].
    pub(super) spelling: String,
    /// Its [`key`], then that with one ending after another cut off.
    pub(super) keys: Vec<String>,
    /// Whether it names Bedrock's global endpoint, which costs less than the regional ones.
    pub(super) is_global: bool,
}

impl Name {
    pub(super) fn new(name: &str) -> Self {
        let spelling = tidy(name);
        let key = key(&spelling);
        let keys =
            std::iter::successors(Some(key.as_str()), |key| without_snapshot(key).or(without_setting(key)));
        Self {
            keys: keys.take(MAX_KEYS).map(str::to_owned).collect(),
            is_global: is_global(&spelling),
            spelling,
        }
    }

    /// As it is spelled, and then without the provider that it holds.
    pub(super) fn spellings(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.spelling.as_str()).chain(split_provider(&self.spelling).map(|(_, rest)| rest))
    }

    pub(super) fn plainest_key(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// The provider that stands before it, as in `anthropic/…` or `openai:…`.
    pub(super) fn prefix(&self) -> Option<&str> {
        split_provider(&self.spelling).map(|(prefix, _)| prefix)
    }

    /// The provider that alone spells names so.
    pub(super) fn host(&self) -> Option<&'static str> {
        if bedrock_model(last_segment(&self.spelling)).is_some() {
            Some("aws")
        } else if self.spelling.contains("accounts/fireworks/") {
            Some("fireworks")
        } else if self.spelling.contains("@cf/") {
            Some("cloudflare")
        } else {
            None
        }
    }

    pub(super) fn is_free(&self) -> bool {
        [":free", "-free", "/free"].iter().any(|ending| self.spelling.ends_with(ending))
    }

    /// The same model at its standard speed, if this name says that it is fast.
    pub(super) fn without_fast(&self) -> Option<Self> {
        let plain = self.plainest_key().strip_suffix("-fast")?;
        Some(Self { is_global: self.is_global, ..Self::new(plain) })
    }
}

/// In lower case, and without the marker of a million-token context or the Gemini API's `models/`.
pub(super) fn tidy(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let name = name.strip_suffix("[1m]").unwrap_or(&name);
    name.strip_prefix("models/").unwrap_or(name).to_owned()
}

pub(super) fn is_global(tidied: &str) -> bool {
    last_segment(tidied).starts_with("global.")
}

/// The words of a [tidied](tidy) name without its provider, with hyphens between and in one order.
pub(super) fn key(tidied: &str) -> String {
    let text = without_tags(bare(tidied));
    let mut words: Vec<&str> = text.split(['-', '_', '.', '@', ' ', '(', ')']).collect();
    words.retain(|word| !word.is_empty());
    match words.as_slice() {
        [first, second, ..] if GATEWAY_WORDS.contains(first) && FAMILIES.contains(second) => {
            words.remove(0);
        }
        [first, second, ..] if CLAUDE_LINES.contains(first) && is_digit(second) => words.insert(0, "claude"),
        _ => {}
    }
    // `claude-4-5-opus` is `claude-opus-4-5`, and `claude-opus-4-0` is `claude-opus-4`.
    if words.first() == Some(&"claude") {
        let line = 1 + words[1..].iter().take_while(|word| is_digit(word)).count();
        if words.get(line).is_some_and(|word| CLAUDE_LINES.contains(word)) {
            words[1..=line].rotate_right(1);
            if words.get(3) == Some(&"0") {
                words.remove(3);
            }
        }
    }
    words.join("-")
}

/// With the tags that are words as words, and without those that leave the price alone.
fn without_tags(name: &str) -> String {
    if !name.contains([':', '[']) {
        return name.to_owned();
    }
    let name = name.replace("[fast=true]", ":fast").replace("[fast=false]", "").replace("[1m]", "");
    // OpenAI names a fine-tuned model `ft:BASE:OWNER:…`, and prices it by its base.
    let kept_tags = if name.starts_with("ft:") { 1 } else { usize::MAX };
    let mut parts = name.split(':');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for tag in parts.take(kept_tags).filter(|&tag| tag != "1m") {
        text.push(if WORD_TAGS.contains(&tag) { '-' } else { ':' });
        text.push_str(tag);
    }
    text
}

/// A [`key`] without the date, revision or `latest` that it ends with, if it has one.
pub(super) fn without_snapshot(key: &str) -> Option<&str> {
    let shapes = match key.split('-').next() {
        Some("claude") => CLAUDE_SNAPSHOTS,
        Some("gemini") => GEMINI_SNAPSHOTS,
        _ => &[],
    };
    let by_family = without_any(key, shapes).filter(|rest| is_versioned(rest));
    by_family.or_else(|| without_any(key, DATES)).or_else(|| without_latest(key))
}

/// In other families such a word can be the model, as in `mistral-medium` or `kimi-k2-thinking`.
fn without_setting(key: &str) -> Option<&str> {
    let (rest, word) = key.rsplit_once('-')?;
    let is_setting = SETTINGS.contains(&word) || (word == "max" && key.starts_with("claude-"));
    if is_setting && is_of_family(key) { Some(rest) } else { None }
}

/// Without a version, `-latest` is all that tells the model: `codex-mini-latest`.
fn without_latest(name: &str) -> Option<&str> {
    name.strip_suffix("-latest").filter(|rest| is_versioned(rest))
}

fn is_versioned(name: &str) -> bool {
    name.contains(|character: char| character.is_ascii_digit())
}

fn is_of_family(key: &str) -> bool {
    key.split('-').next().is_some_and(|word| FAMILIES.contains(&word))
}

fn is_digit(word: &str) -> bool {
    matches!(word.as_bytes(), [b'0'..=b'9'])
}

fn split_provider(name: &str) -> Option<(&str, &str)> {
    name.split_once(':').filter(|(prefix, _)| COLON_PREFIXES.contains(prefix)).or(name.split_once('/'))
}

fn last_segment(name: &str) -> &str {
    let name = split_provider(name).map_or(name, |(_, rest)| rest);
    name.rsplit('/').next().unwrap_or(name)
}

/// Without any provider, region or maker.
fn bare(name: &str) -> &str {
    let name = last_segment(name);
    bedrock_model(name).unwrap_or(name)
}

/// The model in `[region.]maker.model[-v1:0]`.
fn bedrock_model(name: &str) -> Option<&str> {
    let after_maker = |name| str::split_once(name, '.').filter(|(maker, _)| BEDROCK_MAKERS.contains(maker));
    let (_, model) = after_maker(name).or_else(|| after_maker(name.split_once('.')?.1))?;
    Some(without_any(model, &["-v#:#", "-v#"]).unwrap_or(model))
}

/// What stands before an ending of one of these shapes, in which `#` is any digit, if anything does.
fn without_any<'a>(name: &'a str, shapes: &[&str]) -> Option<&'a str> {
    let fits =
        |(found, wanted): (u8, u8)| if wanted == b'#' { found.is_ascii_digit() } else { found == wanted };
    for shape in shapes {
        if let Some((rest, ending)) = name.split_at_checked(name.len().saturating_sub(shape.len()))
            && !rest.is_empty()
            && ending.bytes().zip(shape.bytes()).all(fits)
        {
            return Some(rest);
        }
    }
    None
}

/// Anthropic wrote the version before the line until Claude 4: `claude-3-5-haiku`.
fn in_makers_order(claude_key: &str) -> String {
    let mut words: Vec<&str> = claude_key.split('-').collect();
    if words.get(2) == Some(&"3") && CLAUDE_LINES.contains(&words[1]) {
        let digits = words[2..].iter().take_while(|word| is_digit(word)).count();
        words[1..2 + digits].rotate_left(1);
    }
    words.join("-")
}

/// Two single digits in a row are a version; `llama-3-70b` and `gpt-4-1106` have a size and a snapshot.
fn with_dotted_version(name: &str) -> String {
    let mut parts = name.split('-').peekable();
    let mut joined = Vec::new();
    while let Some(part) = parts.next() {
        joined.push(match parts.next_if(|next| is_digit(part) && is_digit(next)) {
            Some("0") if parts.peek().is_none() => part.to_owned(),
            Some(minor) => format!("{part}.{minor}"),
            None => part.to_owned(),
        });
    }
    joined.join("-")
}
