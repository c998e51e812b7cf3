//! Where tasks are kept: in Cline's data folder, and in the storage that each editor gives an extension.

use std::path::PathBuf;

use sessum_core::Harness;
use sessum_core::discovery::Environment;

use crate::shared::cline_storage::in_data_folders;

/// The folders of VS Code and its forks that hold `User`.
const EDITORS: &[&str] = &[
    "<config>/*",
    "$VSCODE_APPDATA/*",
    "$VSCODE_PORTABLE/user-data",
    "~/.*-server*/data",
    "<xdg-data>/code-server",
    "linux:~/.var/app/*/config/*",
];

/// The stars take in the nightly builds.
const EXTENSIONS: [&str; 4] =
    ["saoudrizwan.claude-dev", "saoudrizwan.cline-nightly", "rooveterinaryinc.roo-*", "kilocode.kilo-code*"];

const OTHER_HOSTS: &[&str] =
    &["<config>/JetBrains/*/globalStorage/saoudrizwan.claude-dev", "~/.kilocode/cli/global"];

pub(super) fn task_folders(environment: &Environment) -> Vec<PathBuf> {
    let blank = Harness::new(super::HARNESS, "");
    let in_tasks = |harness: Harness| harness.sessions(&["tasks/**"]).locations(environment);
    let mut folders = in_tasks(in_data_folders(blank));
    for editor in blank.roots(EDITORS).locations(environment) {
        let storage = editor.join("User").join("globalStorage");
        folders.extend(EXTENSIONS.map(|extension| storage.join(extension).join("tasks")));
    }
    folders.extend(in_tasks(blank.roots(OTHER_HOSTS)));
    folders
}

#[cfg(test)]
mod tests {
    use sessum_core::discovery::System;

    use super::*;

    #[test]
    fn every_system_has_its_editors_and_the_data_folder() {
        for (system, variable, editor) in [
            (System::Linux, ("LANG", "C"), "/h/.config/*"),
            (System::Linux, ("XDG_CONFIG_HOME", "/xdg"), "/xdg/*"),
            (System::Linux, ("LANG", "C"), "/h/.*-server*/data"),
            (System::MacOs, ("LANG", "C"), "/h/Library/Application Support/*"),
            (System::Windows, ("AppData", "/roaming"), "/roaming/*"),
            (System::Windows, ("VSCODE_PORTABLE", "/usb"), "/usb/user-data"),
        ] {
            let folders = task_folders(&Environment::new(system, [("HOME", "/h"), variable]));
            assert!(folders.contains(&"/h/.cline/data/tasks".into()));
            for extension in EXTENSIONS {
                let folder = PathBuf::from(format!("{editor}/User/globalStorage/{extension}/tasks"));
                assert!(folders.contains(&folder), "{}", folder.display());
            }
        }
    }
}
