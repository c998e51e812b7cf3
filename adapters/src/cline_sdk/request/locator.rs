//! Which files, and which lines of them, a read was of.

use std::slice;

use serde_json::Value;

use super::as_text;
use crate::cline_sdk::js;

#[derive(Clone, Debug)]
pub(super) struct Locator {
    pub(super) path: String,
    /// The path for a whole file, and otherwise `path:start-end`.
    pub(super) key: String,
}

impl Locator {
    /// What a call asked for.
    pub(super) fn of_input(input: &Value) -> Vec<Self> {
        let requests = [input].into_iter().chain(js::elements(&input["files"])).filter_map(Self::of_request);
        let paths = js::elements(&input["file_paths"]).iter().map(js::text).filter(|path| !path.is_empty());
        requests.chain(paths.map(|path| Self::new(path, None, None))).collect()
    }

    /// What a result's content says that it holds.
    pub(super) fn of_content(content: &Value) -> Vec<Self> {
        let mut locators = Vec::new();
        for entry in as_entries(content) {
            if let Some(parsed) = json_text(entry, content).and_then(js::parse) {
                locators.extend(as_entries(&parsed).iter().filter_map(Self::of_entry));
            } else if is_structured(entry) {
                locators.extend(Self::of_entry(entry));
            }
        }
        locators
    }

    pub(super) fn of_entry(entry: &Value) -> Option<Self> {
        Self::of_request(entry).or_else(|| {
            let query = entry["query"].as_str().filter(|query| !query.is_empty())?;
            Some(Self::of_range(query).unwrap_or_else(|| Self::new(query, None, None)))
        })
    }

    fn of_request(request: &Value) -> Option<Self> {
        let paths = ["path", "file_path", "filePath"].map(|name| js::text(&request[name]));
        let line = |name: &str| request[name].as_f64().filter(|line| line.fract() == 0.0);
        Some(Self::new(paths.iter().find(|path| !path.is_empty())?, line("start_line"), line("end_line")))
    }

    /// From `path:start-end` or `path:start-EOF`, on one line.
    fn of_range(query: &str) -> Option<Self> {
        let (path, range) = query.rsplit_once(':')?;
        let (start, end) = range.split_once('-')?;
        let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let is_one_line = !query.contains(['\n', '\r', '\u{2028}', '\u{2029}']);
        let is_range = is_number(start) && (end == "EOF" || is_number(end)) && is_one_line;
        is_range.then(|| Self::new(path, start.parse().ok(), end.parse().ok()))
    }

    fn new(path: &str, start: Option<f64>, end: Option<f64>) -> Self {
        let spelled = |line: f64| js::stringify(&line.into());
        let key = match (start, end) {
            (None, None) => path.to_owned(),
            (Some(start), None) => format!("{path}:{}-EOF", spelled(start)),
            (start, Some(end)) => format!("{path}:{}-{}", spelled(start.unwrap_or(1.0)), spelled(end)),
        };
        Self { path: path.to_owned(), key }
    }
}

/// The elements of an array, or else the one value.
pub(super) fn as_entries(value: &Value) -> &[Value] {
    if let Value::Array(entries) = value { entries } else { slice::from_ref(value) }
}

/// The text that may be JSON: that of string content, or of a `text` entry.
pub(super) fn json_text<'v>(entry: &'v Value, content: &'v Value) -> Option<&'v str> {
    content.as_str().or(as_text(entry))
}

/// Whether an entry of a result is a tool's own data, and not a block.
pub(super) fn is_structured(entry: &Value) -> bool {
    (entry.is_object() || entry.is_array()) && !matches!(js::text(&entry["type"]), "text" | "image" | "file")
}
