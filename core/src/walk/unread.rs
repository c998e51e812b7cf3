//! What the walk notes of histories that nobody reads.

use super::visit::{Scope, Visit};
use super::{Harvest, Walk, explain};
use crate::adapter::UnreadHistory;
use crate::discovery::FileHead;

impl Walk<'_> {
    /// Notes the histories of a harness without an adapter, and returns whether the folder is therefore left alone.
    pub(super) fn passes_over_unread(&self, visit: &Visit, harvest: &mut Harvest) -> bool {
        let routes = &self.roster.routes;
        for &(unread, depth) in &visit.position.unread {
            // A variable may make a root of a whole home.
            let root = visit.path.ancestors().nth(depth).filter(|root| Some(*root) != routes.home.as_deref());
            harvest.unread.extend(root.and_then(|root| routes.unread[unread].in_root(root, self.files)));
        }
        let Some(found) = harvest.unread.first() else { return false };
        let is_wanted = self.roster.has_strangers
            || matches!(visit.scope, Scope::Files(_))
            || !routes.owners(&visit.position).is_empty();
        if !is_wanted {
            explain!(&visit.path, "not searched: it is a folder of {}, which is not read", found.name);
        }
        !is_wanted
    }

    /// A variable may name a folder that also holds other harnesses' roots.
    pub(super) fn enter_roots(&self, visit: &Visit, harvest: &mut Harvest) {
        let routes = &self.roster.routes;
        for folder in self.files.list(&visit.path).iter().flatten().filter(|entry| entry.is_folder()) {
            let position = routes.enter(&visit.position, folder.name());
            if !routes.owners(&position).is_empty() {
                harvest.enter(folder, position, visit.in_hidden_folder);
            }
        }
    }

    /// A fork is known from hearsay, so its files may prove not to be in its format. One that has the format's signs
    /// is only empty.
    pub(super) fn note_refused_by_fork(&self, file: &FileHead<'_>, owners: &[usize], harvest: &mut Harvest) {
        let path = file.path();
        if file.text.is_empty() || !path.extension().is_some_and(|it| it == "jsonl" || it == "db") {
            return;
        }
        for &owner in owners {
            if self.roster.signs.lacks_signs_of_format(owner, &file.text.as_str()) {
                harvest.refused.push((owner, path.with_file_name("")));
            }
        }
    }

    /// Names each fork that had files and no session, and no harness in whose folder a plugin found one.
    pub(super) fn settle_unread(&self, harvest: &mut Harvest) {
        let mut refused = std::mem::take(&mut harvest.refused);
        refused.sort();
        refused.dedup_by_key(|(fork, _)| *fork);
        for (fork, path) in refused {
            if harvest.candidates.iter().all(|candidate| candidate.adapter() != Some(fork)) {
                harvest.unread.push(UnreadHistory { name: self.roster.name(fork).to_owned(), path });
            }
        }
        harvest.unread.extend(self.unread.iter().cloned());
        harvest.unread.sort();
        harvest.unread.dedup();
        let candidates = &harvest.candidates;
        harvest.unread.retain(|unread| !candidates.iter().any(|it| it.path().starts_with(&unread.path)));
    }
}
