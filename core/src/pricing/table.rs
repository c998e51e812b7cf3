//! A list of prices, by provider and name. The built-in ones are in `data/`, which `tools/update_prices.py` writes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::name::{self, Name};
use super::row::Row;
use super::tariff::Item;
use super::{genai, litellm, provider};
use crate::model::Timestamp;

/// The sources of the built-in tables, their date and a hash.
pub(super) const VERSION: &str = include_str!("data/version.txt").trim_ascii();

/// When the built-in tables were made.
const DATE: &str = include_str!("data/date.txt").trim_ascii();

/// The main table, which knows earlier prices too.
pub(super) static GENAI: LazyLock<Table> =
    LazyLock::new(|| Table::built_in(include_str!("data/genai-prices.tsv"), genai::read_row));

/// For what that lacks.
pub(super) static LITELLM: LazyLock<Table> =
    LazyLock::new(|| Table::built_in(include_str!("data/litellm.tsv"), litellm::read_row));

const OPENROUTER: &str = "openrouter";

type ReadRow = fn(&Value) -> Result<Row, String>;

/// So that a small run starts at once, a provider's names are indexed when it is first asked for, and a
/// built-in row is parsed when it is found.
#[derive(Debug, Default)]
pub(super) struct Table {
    providers: BTreeMap<String, Listing>,
    /// Each row that had to be left out, with the cause.
    pub(super) faults: Vec<(String, String)>,
}

#[derive(Debug, Default)]
struct Listing {
    entries: Vec<NamedRow>,
    index: OnceLock<Index>,
}

#[derive(Debug)]
struct NamedRow {
    /// With tabs between. The first is its id.
    names: Cow<'static, str>,
    row: Stored,
}

#[derive(Debug)]
enum Stored {
    Text(&'static str, ReadRow),
    Parsed(Arc<Row>),
}

/// The positions of a provider's entries.
#[derive(Debug, Default)]
struct Index {
    by_spelling: FxHashMap<String, usize>,
    /// By [`Name::is_global`] and key. With the rank of the name that gave the key, since the plainest holds.
    by_key: FxHashMap<(bool, String), (Rank, usize)>,
}

/// How many parts were cut from a name, and its length.
type Rank = (usize, usize);

/// A row, and where it was found.
#[derive(Debug)]
pub(super) struct Found {
    /// `provider/model`, as the table names them.
    pub(super) id: String,
    pub(super) row: Arc<Row>,
}

impl Table {
    fn built_in(lines: &'static str, read: ReadRow) -> Self {
        let mut table = Self::default();
        let mut rows = lines_of(lines).filter_map(split_at_tab).peekable();
        while let Some(&(provider, _)) = rows.peek() {
            let listing = table.providers.entry(provider::id(provider)).or_default();
            while let Some((_, row)) = rows.next_if(|(next, _)| *next == provider) {
                let (json, names) = split_at_tab(row).unwrap_or_default();
                listing.entries.push(NamedRow { names: names.into(), row: Stored::Text(json, read) });
            }
        }
        table
    }

    /// Adds a row of a published file, unless it has no price for output. The first name is its id.
    pub(super) fn add(&mut self, provider: &str, names: &[&str], row: Result<Row, String>) {
        let id = names.first().copied().unwrap_or_default();
        let row = match row {
            Ok(row) => row,
            Err(cause) => return self.faults.push((id.to_owned(), cause)),
        };
        if !row.periods.iter().flat_map(|(_, tariff)| tariff.prices()).any(|price| price.item == Item::Output)
        {
            return;
        }
        let provider = match provider::makers(Name::new(id).plainest_key()) {
            [maker, ..] if provider.is_empty() => maker,
            _ => provider,
        };
        let entry = NamedRow { names: names.join("\t").into(), row: Stored::Parsed(Arc::new(row)) };
        self.providers.entry(provider::id(provider)).or_default().entries.push(entry);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.providers.is_empty()
    }

    /// The provider's row for the name as it is spelled, or else for the most exact of its keys.
    pub(super) fn find(&self, provider: &str, name: &Name) -> Option<Found> {
        if let Some(found) = self.find_as_spelled(provider, name) {
            return Some(found);
        }
        let listing = self.providers.get(provider)?;
        let is_global = name.is_global && provider == "aws";
        let by_key = &listing.index().by_key;
        let (_, position) = name.keys.iter().find_map(|key| by_key.get(&(is_global, key.clone())))?;
        listing.entries[*position].open(provider)
    }

    fn find_as_spelled(&self, provider: &str, name: &Name) -> Option<Found> {
        let listing = self.providers.get(provider)?;
        let position = name.spellings().find_map(|spelling| listing.index().by_spelling.get(spelling))?;
        listing.entries[*position].open(provider)
    }

    /// OpenRouter's row for the `maker/model` that the name is or ends with.
    pub(super) fn find_resold(&self, name: &Name) -> Option<Found> {
        let listing = self.providers.get(OPENROUTER)?;
        let mut with_maker = name.spellings().filter(|spelling| spelling.contains('/'));
        let position = with_maker.find_map(|spelling| listing.index().by_spelling.get(spelling))?;
        listing.entries[*position].open(OPENROUTER)
    }

    /// The row of the only provider that lists the name as it is spelled.
    pub(super) fn find_only(&self, name: &Name) -> Option<Found> {
        let mut all = self.providers.keys().filter_map(|provider| self.find_as_spelled(provider, name));
        let first = all.next()?;
        if all.next().is_none() { Some(first) } else { None }
    }

    /// The provider and id of each entry, with its row if that can be read.
    #[cfg(test)]
    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &str, Option<Found>)> {
        self.providers.iter().flat_map(|(provider, listing)| {
            listing.entries.iter().map(|entry| (provider.as_str(), entry.id(), entry.open(provider)))
        })
    }
}

impl Listing {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (position, entry) in self.entries.iter().enumerate() {
                for spelling in entry.names.split('\t') {
                    index.add(spelling, position);
                }
            }
            index
        })
    }
}

impl Index {
    fn add(&mut self, spelling: &str, position: usize) {
        let spelling = name::tidy(spelling);
        let is_global = name::is_global(&spelling);
        let key = name::key(&spelling);
        for (cuts, key) in
            std::iter::successors(Some(key.as_str()), |key| name::without_snapshot(key)).enumerate()
        {
            let candidate = ((cuts, spelling.len()), position);
            let best = self.by_key.entry((is_global, key.to_owned())).or_insert(candidate);
            *best = candidate.min(*best);
        }
        self.by_spelling.entry(spelling).or_insert(position);
    }
}

impl NamedRow {
    fn id(&self) -> &str {
        self.names.split('\t').next().unwrap_or_default()
    }

    fn open(&self, provider: &str) -> Option<Found> {
        let row = match &self.row {
            Stored::Text(json, read) => Arc::new(read(&serde_json::from_str(json).ok()?).ok()?),
            Stored::Parsed(row) => row.clone(),
        };
        Some(Found { id: format!("{provider}/{}", self.id()), row })
    }
}

impl Found {
    /// Whether it only repeats what `other` charged when the built-in tables were made.
    pub(super) fn only_repeats(&self, other: &Self) -> bool {
        Timestamp::parse(DATE).is_some_and(|date| self.row.only_repeats(&other.row, date))
    }
}

/// Every run cuts up the built-in table, and `memchr` does that several times faster than `str` does.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line.strip_suffix('\r').unwrap_or(line)
    })
}

fn split_at_tab(line: &str) -> Option<(&str, &str)> {
    let tab = memchr::memchr(b'\t', line.as_bytes())?;
    Some((&line[..tab], &line[tab + 1..]))
}
