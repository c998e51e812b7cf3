//! A file of the user's: rows of their own, a published list of prices, or litellm's with rows added.

use serde_json::{Map, Value};

use super::model::Model;
use super::overrides::{self, Overrides};
use super::table::Table;
use super::{genai, litellm};
use crate::key::Key;

/// Why a file of prices was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PricesError {
    /// It is not JSON.
    #[error("it is not valid JSON")]
    Syntax(#[source] serde_json::Error),
    /// It is JSON of another shape.
    #[error(
        "it must be an object from model names to prices, such as {{\"my-model\": {{\"input\": 1, \"output\": 2}}}}, \
         or the list that genai-prices or litellm publishes"
    )]
    Shape,
    /// One model's prices are wrong.
    #[error("`{model}`: {cause}")]
    Row {
        /// The model, as the file names it.
        model: String,
        /// What is wrong.
        cause: String,
    },
    /// It has the shape of a published list, but no price.
    #[error("no model in it has a price for its output")]
    Empty,
}

#[derive(Debug, Default)]
pub(super) struct UserFile {
    pub(super) own: Overrides,
    pub(super) published: Table,
}

impl UserFile {
    pub(super) fn parse(json: &str) -> Result<Self, PricesError> {
        let value: Value =
            serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(PricesError::Syntax)?;
        let mut file = Self::default();
        if let Some(providers) = genai::providers(&value) {
            file.published = usable(genai::read_file(providers))?;
            return Ok(file);
        }
        match value {
            Value::Object(rows) if rows.values().any(litellm::is_row) => {
                let is_own = |(_, row): &(String, Value)| overrides::is_row(row) && !litellm::is_row(row);
                let (own, published): (Map<_, _>, Map<_, _>) = rows.into_iter().partition(is_own);
                file.own = Overrides::parse(&own)?;
                file.published = usable(litellm::read_file(&published))?;
            }
            Value::Object(rows) => file.own = Overrides::parse(&rows)?,
            Value::Null => {}
            _ => return Err(PricesError::Shape),
        }
        for row in file.own.rows() {
            if let Some(other) = &row.alias_of
                && Model::named_by_alias(&file, other).is_none()
            {
                let cause = format!("`as` names `{other}`, which has no price of its own");
                return Err(PricesError::Row { model: row.name.clone(), cause });
            }
        }
        Ok(file)
    }

    /// A hash that differs whenever the prices do. `None` if there are none. `json` is what was parsed.
    pub(super) fn fingerprint(&self, json: &str) -> Option<Key> {
        if !self.published.is_empty() {
            return Some(Key::new(json));
        }
        let rows = self.own.fingerprint();
        if rows.is_empty() { None } else { Some(Key::new(rows)) }
    }
}

/// A published list may gain forms that we do not know, so a bad row costs only itself unless none is good.
fn usable(table: Table) -> Result<Table, PricesError> {
    if !table.is_empty() {
        return Ok(table);
    }
    match table.faults.into_iter().next() {
        Some((model, cause)) => Err(PricesError::Row { model, cause }),
        None => Err(PricesError::Empty),
    }
}
