//! The tables in one SQLite file, which is kept up to date and can be read as a history.

use sessum_core::Histories;

use super::exported;
use crate::output::Compression;
use crate::{Error, Exported, Format, FormatRegistration, Target};

struct Sqlite;

inventory::submit!(FormatRegistration::new(&Sqlite));

impl Format for Sqlite {
    fn name(&self) -> &str {
        "sqlite"
    }

    fn description(&self) -> &str {
        "a SQLite database of tables, kept up to date; sessum reads it as a history"
    }

    fn extensions(&self) -> &[&str] {
        &["db", "sqlite", "sqlite3"]
    }

    fn is_incremental(&self, _: &Target) -> bool {
        true
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let Some(path) = target.local_path()?.filter(|path| Compression::of(path) == Compression::None)
        else {
            return Err(Error::Unsuitable(
                "sqlite needs a file that is not compressed, such as -o history.db".into(),
            ));
        };
        exported(path, sessum_archive::sqlite::update(path, histories, target.request()))
    }
}
