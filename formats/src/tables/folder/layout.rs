//! The files of a folder of tables, and how a set of new ones takes their place.
//!
//! ```text
//! TABLE/part-NUMBER.EXTENSION   the rows of some sessions; a session stays in one part
//! _sessum/format.json           what the folder is
//! _sessum/ledger.db             what each part holds, and was made from
//! _sessum/staged/TABLE.NUMBER   a file that is to replace a part's; an empty one removes it
//! ```
//!
//! Hive, Spark and Arrow pass over a name that begins with `_`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::{private_folder, sync_folder, temporary_in};
use crate::tables::{Fallible, Table, VERSION, newer};

const OWN: &str = "_sessum";

/// What an empty folder may hold.
const LITTER: &[&str] = &[OWN, "lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep"];

#[derive(Serialize, Deserialize)]
struct Label {
    format: String,
    version: u32,
}

pub(super) struct Layout {
    root: PathBuf,
    format: &'static str,
}

impl Layout {
    pub(super) fn new(root: &Path, format: &'static str) -> io::Result<Self> {
        Ok(Self { root: std::path::absolute(root)?, format })
    }

    pub(super) fn own(&self, name: &str) -> PathBuf {
        self.root.join(OWN).join(name)
    }

    pub(super) fn part(&self, table: Table, part: u32) -> PathBuf {
        self.root.join(table.name()).join(format!("part-{part:06}.{}", self.format))
    }

    pub(super) fn staged(&self, table: Table, part: u32) -> PathBuf {
        self.own("staged").join(format!("{}.{part}", table.name()))
    }

    /// Whether the folder has tables of this format, or else nothing at all.
    pub(super) fn is_ours(&self) -> Fallible<bool> {
        if self.root.exists() && !self.root.is_dir() {
            return Err("it is not a folder. For one table in one file, use --table".into());
        }
        let label = match fs::read(self.own("format.json")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let is_empty = names_in(&self.root)?.iter().all(|name| LITTER.contains(&name.as_str()));
                return if is_empty {
                    Ok(false)
                } else {
                    Err("it is neither empty nor a folder that sessum made".into())
                };
            }
            label => label?,
        };
        match serde_json::from_slice(&label)
            .map_err(|error| format!("its {OWN}/format.json is damaged: {error}"))?
        {
            Label { version, .. } if version > VERSION => Err(newer(version).into()),
            Label { format, .. } if format != self.format => Err(format!("its tables are {format}").into()),
            _ => Ok(true),
        }
    }

    pub(super) fn make_own(&self) -> io::Result<()> {
        private_folder(&self.root.join(OWN))
    }

    pub(super) fn label(&self) -> Fallible<()> {
        let (mut file, temporary) = temporary_in(&self.root.join(OWN))?;
        let label = Label { format: self.format.to_owned(), version: VERSION };
        writeln!(file, "{}", serde_json::to_string(&label)?)?;
        file.sync_data()?;
        drop(file);
        Ok(fs::rename(temporary.path(), self.own("format.json"))?)
    }

    /// The numbers of the parts that have a file of `table`. An empty one is what a failed copy leaves.
    pub(super) fn parts(&self, table: Table) -> io::Result<BTreeSet<u32>> {
        let number = |name: &String| {
            name.strip_prefix("part-")?.strip_suffix(self.format)?.strip_suffix('.')?.parse().ok()
        };
        let is_filled = |part: &u32| fs::metadata(self.part(table, *part)).is_ok_and(|file| file.len() > 0);
        Ok(names_in(&self.root.join(table.name()))?.iter().filter_map(number).filter(is_filled).collect())
    }

    /// Moves the staged files into place. If this is cut short, doing it again finishes it.
    pub(super) fn publish(&self) -> io::Result<()> {
        let staged = names_in(&self.own("staged"))?;
        for &table in Table::ALL.iter().rev() {
            let folder = self.root.join(table.name());
            private_folder(&folder)?;
            for part in staged
                .iter()
                .filter_map(|name| name.strip_prefix(table.name())?.strip_prefix('.')?.parse().ok())
            {
                let (new, place) = (self.staged(table, part), self.part(table, part));
                if fs::metadata(&new)?.len() > 0 {
                    fs::rename(new, place)?;
                } else {
                    unless_absent(fs::remove_file(place))?;
                }
            }
            sync_folder(&folder);
        }
        self.unstage()
    }

    pub(super) fn unstage(&self) -> io::Result<()> {
        unless_absent(fs::remove_dir_all(self.own("staged")))
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = |entries: fs::ReadDir| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    };
    unless_absent(fs::read_dir(folder).and_then(names))
}

fn unless_absent<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}
