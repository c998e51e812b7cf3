//! The shapes of the arguments of tools that read and edit files.

use serde::de::DeserializeOwned;

use super::hunks::Hunks;
use super::{blocks, envelope, unified};
use crate::files::path_of_url;
use crate::json::{Members, RawJson};
use crate::model::{Edit, JsonText, Operation};
use crate::text::Text;

// Members' names, in lower case and without separators. The first that a call has counts.
const PATH: &[&str] = &[
    "path",
    "filepath",
    "absolutepath",
    "targetfile",
    "notebookpath",
    "targetnotebook",
    "relativeworkspacepath",
    "filename",
    "file",
];
const SOURCE: &[&str] = &["sourcepath", "source", "oldpath"];
const DESTINATION: &[&str] = &["destinationpath", "destination", "newpath"];
const FILES: &[&str] = &["files", "paths", "filepaths", "replacements", "operations"];
const REPLACEMENTS: &[&str] = &["edits", "edit", "replacementchunks", "operations"];
const OLD: &[&str] = &["oldstring", "oldstr", "oldtext", "old", "before", "search", "targetcontent"];
const NEW: &[&str] = &["newstring", "newstr", "newtext", "new", "after", "replace", "replacementcontent"];
const EVERYWHERE: &[&str] = &["replaceall", "allowmultiple", "useregex", "all"];
const CONTENT: &[&str] = &["content", "contents", "filetext", "codecontent"];
const PATCH: &[&str] = &["patch", "patchtext", "diff", "input"];

/// The edits that a call of the tool `name` asks for. One file may have several.
pub(super) fn edits(name: &str, input: &JsonText) -> Vec<Edit> {
    let Some(arguments) = Arguments::of(input) else {
        return input.parse::<String>().map(|patch| of_patch(&patch)).unwrap_or_default();
    };
    let name = plain(name);
    if name.ends_with("createdirectory") {
        return Vec::new();
    }
    let edits = arguments.edits(&name);
    if !edits.is_empty() {
        return edits;
    }
    let mut edits: Vec<_> = arguments.list(FILES).iter().flat_map(|file| file.edits(&name)).collect();
    for (path, blocks) in tagged_files(&arguments.text(&["args"]).unwrap_or_default()) {
        // The markers may share their lines with tags.
        let blocks = blocks.replace("<<<<<<< SEARCH", "\n<<<<<<< SEARCH").replace("> REPLACE", "> REPLACE\n");
        edits.extend(or_unknown(path, blocks::edits(path, &blocks)));
    }
    edits
}

/// The old name of the first file that a call moves.
pub(super) fn moved_file(input: &JsonText) -> Option<String> {
    let in_patch = |patch: String| envelope::moved_file(&patch).map(str::to_owned);
    let Some(arguments) = Arguments::of(input) else { return input.parse().and_then(in_patch) };
    arguments
        .text(PATCH)
        .and_then(in_patch)
        .or_else(|| arguments.path(SOURCE))
        .or_else(|| arguments.path(PATH))
}

/// An object's members, by their [`plain`] names.
pub(super) struct Arguments(Vec<(String, RawJson)>);

impl Arguments {
    pub(super) fn of(input: &JsonText) -> Option<Self> {
        input.parse().map(Self::new)
    }

    fn new(members: Members) -> Self {
        Self(members.into_iter().map(|(name, value)| (plain(&name.as_str()), value)).collect())
    }

    /// Whether an editor was only asked to show a file.
    pub(super) fn is_view(&self) -> bool {
        self.command() == "view"
    }

    pub(super) fn first_path(&self) -> Option<String> {
        self.path(PATH)
            .or_else(|| self.list(FILES).first()?.path(PATH))
            .or_else(|| self.get::<Vec<String>>(FILES)?.into_iter().find_map(as_path))
            .or_else(|| Some(tagged_files(&self.text(&["args"])?).next()?.0.to_owned()))
    }

    /// The edits of the one file that it names, or of those in its patch.
    fn edits(&self, tool: &str) -> Vec<Edit> {
        let patch = self.text(PATCH).unwrap_or_default();
        if let Some(path) = self.path(DESTINATION) {
            return vec![match tool.contains("copy") {
                true => Edit::new(path, Operation::Write),
                false => Edit::new(path, Operation::Rename).with_hunks(Some(Hunks::default())),
            }];
        }
        let Some(path) = self.path(PATH) else { return of_patch(&patch) };
        if tool.contains("delete") || tool.contains("remove") {
            return vec![Edit { lines_added: Some(0), ..Edit::new(path, Operation::Delete) }];
        }
        let edits = match patch.is_empty() {
            true => {
                self.whole_change(tool, &path).map_or_else(|| self.replacements(&path), |edit| vec![edit])
            }
            false => of_patch_to(&path, &patch),
        };
        or_unknown(&path, edits)
    }

    /// Writing a file, or adding lines to it.
    fn whole_change(&self, tool: &str, path: &str) -> Option<Edit> {
        let edit = |operation| Edit::new(path.to_owned(), operation);
        if let (Some(before), Some(after)) = (self.text(&["originalcontent"]), self.text(&["newcontent"])) {
            return Some(edit(Operation::Update).with_contents(&before, &after));
        }
        if self.text(OLD).is_some_and(|old| !old.is_empty()) {
            return None;
        }
        let (command, mode) = (self.command(), self.text(&["mode"]).unwrap_or_default());
        let is =
            |word| if command.is_empty() { tool.contains(word) || mode == word } else { command == word };
        let (content, new) = (self.text(CONTENT), self.text(NEW));
        if is("insert") || is("append") || (command.is_empty() && self.get::<u64>(&["insertline"]).is_some())
        {
            let text = content.or(new).or_else(|| self.text(&["inserttext"]))?;
            let lines: Vec<_> = text.lines().collect();
            return Some(edit(Operation::Update).with_hunks(Hunks::between_lines(&[], &lines)));
        }
        let writes = ["write", "create", "newrule"].into_iter().any(is);
        // Replacing nothing is how some tools make a file.
        let text = if writes { content.or(new) } else { new.filter(|_| command.is_empty()) }?;
        Some(Edit { lines_removed: None, ..edit(Operation::Write).with_contents("", &text) })
    }

    fn replacements(&self, path: &str) -> Vec<Edit> {
        let listed = self.list(REPLACEMENTS);
        if !listed.is_empty() {
            return listed.iter().map(|it| it.replacement(path, false)).collect();
        }
        match self.text(CONTENT) {
            Some(content) if self.text(OLD).is_none() => blocks::edits(path, &content),
            // Under this name alone, a text is replaced wherever it is found.
            _ => vec![self.replacement(path, self.text(&["search"]).is_some())],
        }
    }

    fn replacement(&self, path: &str, is_everywhere: bool) -> Edit {
        let edit = Edit::new(path.to_owned(), Operation::Update);
        let new = self.text(NEW).or_else(|| (self.command() == "strreplace").then(String::new));
        let (Some(old), Some(new)) = (self.text(OLD), new) else { return edit };
        let edit = edit.with_hunks(Hunks::between_pieces(&old, &new));
        let is_set = |name: &&str| {
            self.get(&[*name]) == Some(true) || self.text(&[*name]).is_some_and(|it| it == "true")
        };
        let is_repeated = is_everywhere
            || EVERYWHERE.iter().any(is_set)
            || self.get::<u64>(&["expectedreplacements"]).is_some_and(|count| count > 1);
        if is_repeated { Edit { lines_added: None, lines_removed: None, ..edit } } else { edit }
    }

    fn command(&self) -> String {
        plain(&self.text(&["command"]).unwrap_or_default())
    }

    fn path(&self, names: &[&str]) -> Option<String> {
        as_path(self.text(names)?)
    }

    fn text(&self, names: &[&str]) -> Option<String> {
        self.get::<Text>(names).map(|text| text.as_str().into_owned())
    }

    /// A list of objects. Models also give a single object, or the list's JSON as a string.
    fn list(&self, names: &[&str]) -> Vec<Self> {
        let list = self.get::<Vec<Members>>(names);
        let list = list.or_else(|| Some(vec![self.get(names)?])).or_else(|| self.get::<Text>(names)?.parse());
        list.into_iter().flatten().map(Self::new).collect()
    }

    fn get<T: DeserializeOwned>(&self, names: &[&str]) -> Option<T> {
        names.iter().find_map(|name| self.0.iter().find(|(own, _)| own == name)?.1.parse())
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

fn as_path(name: String) -> Option<String> {
    Some(path_of_url(name)).filter(|path| !path.is_empty())
}

/// Of a patch that names its files.
fn of_patch(patch: &str) -> Vec<Edit> {
    let edits = envelope::edits(patch);
    if edits.is_empty() { unified::edits(patch) } else { edits }
}

/// Blocks come first, since the lines in them have no marks and may look like anything.
fn of_patch_to(path: &str, patch: &str) -> Vec<Edit> {
    let mut edits = blocks::edits(path, patch);
    if edits.is_empty() {
        edits = of_patch(patch);
    }
    match &mut edits[..] {
        [] => edits.push(Edit::new(path.to_owned(), Operation::Update).with_diff(patch)),
        [only] if only.operation != Operation::Rename => only.path = Some(path.to_owned()),
        _ => {}
    }
    edits
}

fn or_unknown(path: &str, edits: Vec<Edit>) -> Vec<Edit> {
    if edits.is_empty() { vec![Edit::new(path.to_owned(), Operation::Update)] } else { edits }
}

/// The path and the rest of each `<file><path>…</path>…</file>`.
fn tagged_files(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("<file>").skip(1).filter_map(|file| {
        let (path, rest) = file.split_once("<path>")?.1.split_once("</path>")?;
        Some((path.trim(), rest))
    })
}
