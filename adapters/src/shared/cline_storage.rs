//! Where Cline keeps its files. Its CLI, editor extensions and SDK hosts share one data folder, which is
//! laid out alike on every system and holds both SDK sessions and classic tasks.

use std::path::PathBuf;

use sessum_core::discovery::{Environment, System};
use sessum_core::files::CredentialStore;
use sessum_core::{Harness, Key};

inventory::submit!(CredentialStore::named("cline_mcp_settings.json"));

/// The data folders and any further roots, for [`Harness::roots`].
macro_rules! data_folders_and {
    ($($root:literal),* $(,)?) => {
        &[
            "$CLINE_DATA_DIR",
            "$CLINE_DIR/data",
            "~/.cline/data",
            "$CLINE_SANDBOX_DATA_DIR",
            "$TMPDIR/cline-sandbox",
            "$TMP/cline-sandbox",
            "$TEMP/cline-sandbox",
            "linux:/tmp/cline-sandbox",
            "macos:/tmp/cline-sandbox",
            "windows:$SYSTEMROOT/temp/cline-sandbox",
            "windows:$WINDIR/temp/cline-sandbox",
            $($root),*
        ]
    };
}
pub(crate) use data_folders_and;

/// `harness` with the data folders as its roots. Keys, tokens and the person's own files lie beside the histories.
pub(crate) const fn in_data_folders(harness: Harness) -> Harness {
    harness
        .roots(data_folders_and![])
        .root_contents(&[
            &["sessions", "globalState.json"],
            &["sessions", "state/taskHistory.json"],
            &["sessions", "settings/cline_mcp_settings.json"],
            &["sessions", "settings/providers.json"],
            &["sessions", "db/sessions.db"],
            &["tasks", "globalState.json"],
            &["tasks", "state/taskHistory.json"],
            &["tasks", "settings/cline_mcp_settings.json"],
            &["tasks", "settings/providers.json"],
        ])
        .private(&[
            "secrets.json*",
            "globalState.json",
            // Kilo Code's CLI keeps its keys here.
            "config.json*",
            "settings",
            "state",
            "connectors",
            "db",
            "locks",
            "logs",
            "teams",
            "workspaces",
        ])
}

/// The data folders, the one in use first. A variable moves where Cline writes from now on, but what was
/// written without it stays where it is, so the folders that it overrides are listed too.
pub(crate) fn data_folders(environment: &Environment) -> Vec<PathBuf> {
    distinct([
        environment.path("CLINE_DATA_DIR"),
        environment.path("CLINE_DIR").map(|cline| cline.join("data")),
        environment.home().map(|home| home.join(".cline").join("data")),
        environment.path("CLINE_SANDBOX_DATA_DIR"),
        temporary_folder(environment).map(|temporary| temporary.join("cline-sandbox")),
    ])
}

/// The link between a classic task and the SDK session that carries it on under the same id, and the key
/// that the task holds for as long as it exists.
pub(crate) fn classic_task_key(task_id: &str) -> Key {
    Key::new("cline-classic-task").with(task_id)
}

/// As Node's `os.tmpdir()`.
fn temporary_folder(environment: &Environment) -> Option<PathBuf> {
    let first_of = |names: &[&str]| names.iter().find_map(|name| environment.path(name));
    match environment.system() {
        System::Windows => {
            first_of(&["TEMP", "TMP"]).or_else(|| Some(first_of(&["SYSTEMROOT", "WINDIR"])?.join("temp")))
        }
        _ => first_of(&["TMPDIR", "TMP", "TEMP"]).or_else(|| Some("/tmp".into())),
    }
}

fn distinct(paths: impl IntoIterator<Item = Option<PathBuf>>) -> Vec<PathBuf> {
    let mut distinct = Vec::new();
    for path in paths.into_iter().flatten() {
        if !distinct.contains(&path) {
            distinct.push(path);
        }
    }
    distinct
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn the_layout_is_the_same_on_every_system() {
        let ignored = [("XDG_DATA_HOME", "/xdg"), ("XDG_CONFIG_HOME", "/xdg"), ("APPDATA", "/roaming")];
        for (system, variables, temporary) in [
            (System::Linux, [("HOME", " /u/ann "), ("TMPDIR", " ")], "/tmp"),
            (System::MacOs, [("HOME", "/u/ann"), ("TMPDIR", "/var/T")], "/var/T"),
            (System::Windows, [("UserProfile", "/u/ann"), ("Temp", "/local/Temp")], "/local/Temp"),
        ] {
            let environment = Environment::new(system, variables.into_iter().chain(ignored));
            let expected = [PathBuf::from("/u/ann/.cline/data"), Path::new(temporary).join("cline-sandbox")];
            assert_eq!(data_folders(&environment), expected);
            let declared = in_data_folders(Harness::new("cline", "")).locations(&environment);
            assert_eq!(declared[..2], expected);
        }
    }

    #[test]
    fn each_variable_comes_before_what_it_overrides() {
        let environment = Environment::new(
            System::Windows,
            [
                ("HOME", "~"),
                ("HOMEDRIVE", "/c"),
                ("HOMEPATH", "/ann"),
                ("CLINE_DIR", "/cline"),
                ("CLINE_DATA_DIR", "/data"),
                ("CLINE_SANDBOX_DATA_DIR", "/sandbox"),
            ],
        );
        let data = ["/data", "/cline/data", "/c/ann/.cline/data", "/sandbox"].map(Path::new);
        assert_eq!(data_folders(&environment), data);
    }
}
