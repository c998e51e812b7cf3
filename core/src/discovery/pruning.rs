//! What the walk leaves alone, to stay cheap over a whole home and away from credentials.
//!
//! None of this applies to a path that the user names.

use std::path::Path;

use crate::files::{Entry, is_credential_store};

const NEVER_ENTERED: &[&str] = &[
    // Version control, and the shadow repositories that harnesses keep.
    ".git",
    ".hg",
    ".svn",
    ".jj",
    "checkpoints",
    // Packages and their caches.
    "node_modules",
    "site-packages",
    "__pycache__",
    ".venv",
    ".cargo",
    ".rustup",
    ".npm",
    ".nvm",
    ".pyenv",
    ".pnpm-store",
    ".gradle",
    ".m2",
    // Keys.
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".password-store",
];

/// Keys too, under names that a project can also have.
const KEY_FOLDERS: &[&str] =
    &[".config/gcloud", "Roaming/gcloud", ".local/share/keyrings", "Library/Keychains"];

const JSON_EXTENSIONS: &[&str] = &["json", "jsonl", "ndjson"];

/// What people call a file when the harness lets them choose.
const CHOSEN_EXTENSIONS: &[&str] = &["session", "chat", "mcphost", "history", "txt", "bak"];

pub(crate) fn is_worth_entering(folder: &Path) -> bool {
    !NEVER_ENTERED.contains(&folder.file_name().and_then(|name| name.to_str()).unwrap_or_default())
        && !KEY_FOLDERS.iter().any(|keys| folder.ends_with(keys))
        && !is_system_folder(folder)
}

pub(super) fn is_system_folder(path: &Path) -> bool {
    ["/proc", "/sys"].iter().any(|system| path.starts_with(system)) || path.as_os_str() == "/dev"
}

/// Build tools mark their output with this file, so that backups and searches pass over it.
pub(super) fn is_cache(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.name() == "CACHEDIR.TAG")
}

/// Whether a file that no adapter claimed is worth a look at its head. Programs keep keys in hidden
/// folders under all kinds of names, so there only the extensions of JSON count.
pub(super) fn may_be_history(file: &Entry, in_hidden_folder: bool) -> bool {
    let extension = file.name().rsplit_once('.').map(|(_, extension)| extension);
    let is_among =
        |known: &[&str]| known.iter().any(|known| extension.is_some_and(|it| it.eq_ignore_ascii_case(known)));
    let may_be_chosen = !in_hidden_folder && (extension.is_none() || is_among(CHOSEN_EXTENSIONS));
    (is_among(JSON_EXTENSIONS) || may_be_chosen) && !is_credential_store(file.path())
}
