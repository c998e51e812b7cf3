//! The table's answers about the models that coding agents use most.
//!
//! Decoding the whole table takes 20 ms and 25 MB, which is most of a small run. `common.jsonl` spares that for
//! these models, and changes no price: a test derives it from the table, and rewrites it under `UPDATE_EXPECT=1`.

use std::ops::Range;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::tariff::Tariff;

/// The days since 1970 that the answers cover: 2024 to 2028.
const DAYS: Range<u64> = 19_723..21_550;

static MODELS: LazyLock<Vec<Common>> = LazyLock::new(|| {
    include_str!("common.jsonl").lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
});

/// A row of the table whose prices change only at midnight.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Common {
    /// Each name that leads to the row, both with its `provider` and without one.
    names: Vec<String>,
    pub(super) provider: String,
    pub(super) id: String,
    /// Each with its first day.
    tariffs: Vec<(u64, Tariff)>,
}

impl Common {
    pub(super) fn find(provider: Option<&str>, name: &str) -> Option<&'static Self> {
        MODELS.iter().find(|it| {
            provider.is_none_or(|named| named == it.provider) && it.names.iter().any(|it| it == name)
        })
    }

    pub(super) fn tariff(&self, day: u64) -> Option<&Tariff> {
        self.tariffs.iter().rfind(|(first, _)| *first <= day && DAYS.contains(&day)).map(|(_, tariff)| tariff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pricing::UNDATED_SECONDS;
    use crate::pricing::table::{DAY, Row};

    const NAMES: &str = "
        claude-3-5-haiku-20241022 claude-3-5-sonnet-20241022 claude-3-7-sonnet-20250219
        claude-haiku-4-5 claude-haiku-4-5-20251001 claude-haiku-5-5
        claude-sonnet-4-20250514 claude-sonnet-4-5 claude-sonnet-4-5-20250929 claude-sonnet-4-6 claude-sonnet-5
        claude-opus-4-20250514 claude-opus-4-1-20250805 claude-opus-4-5 claude-opus-4-5-20251101 claude-opus-4-6
        claude-opus-4-7 claude-opus-4-8 claude-opus-5 claude-opus-5-5 claude-sonnet-5-5 claude-fable-5 claude-fable-5-1
        gpt-4.1 gpt-4o gpt-5 gpt-5-codex gpt-5-mini gpt-5.1 gpt-5.1-codex gpt-5.1-codex-max gpt-5.1-codex-mini
        gpt-5.2 gpt-5.2-codex gpt-5.3-codex gpt-5.4 gpt-5.4-mini gpt-5.5 gpt-5.6-sol gpt-6-sol gpt-6.1-sol o3 o4-mini
        gemini-2.5-flash gemini-2.5-flash-lite gemini-2.5-pro gemini-3-flash-preview gemini-3-pro-preview
        gemini-3.1-pro-preview gemini-3.5-flash gemini-3.8-flash";

    #[test]
    fn the_answers_are_the_tables() {
        let mut models: Vec<Common> = Vec::new();
        for name in NAMES.split_whitespace() {
            let row = Row::look_up(None, name, UNDATED_SECONDS).unwrap();
            let named = Row::look_up(Some(&row.provider), name, UNDATED_SECONDS).unwrap();
            assert_eq!((&named.id, &*row.name, &*named.name, row.period), (&row.id, name, name, DAY));
            if let Some(model) = models.iter_mut().find(|model| model.id == row.id) {
                model.names.push(name.to_owned());
                continue;
            }
            let mut tariffs: Vec<(u64, Tariff)> = Vec::new();
            for day in DAYS {
                if tariffs.last().is_none_or(|(_, last)| !row.still_charges(last, day * DAY)) {
                    tariffs.push((day, row.tariff(day * DAY)));
                }
            }
            models.push(Common { names: vec![name.to_owned()], provider: row.provider, id: row.id, tariffs });
        }
        let lines: String = models.iter().map(|model| serde_json::to_string(model).unwrap() + "\n").collect();
        expect_test::expect_file!["common.jsonl"].assert_eq(&lines);
    }
}
