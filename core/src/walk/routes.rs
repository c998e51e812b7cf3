//! Following the patterns of all harnesses at once, a folder at a time, so that a folder that none leads to costs one
//! look-up however many there are.

use std::path::{Component, Path};

use rustc_hash::FxHashMap;

use crate::adapter::Harness;
use crate::adapter::roots::{self, Root, Start};
use crate::discovery::Environment;
use crate::files::{Entry, Files, Wildcard, backup_stem};

pub(super) struct Routes {
    routes: Vec<Route>,
    /// For each adapter, the routes that begin at its roots.
    from_root: Vec<Vec<usize>>,
    /// For each adapter, the route to all that is below a folder.
    to_everything: Vec<usize>,
    /// The routes to roots that begin in any folder, by their first name if that has no `*`.
    by_first_name: FxHashMap<&'static str, Vec<usize>>,
    starred: Vec<usize>,
    /// Those that begin at the top of the file system.
    from_top: Vec<usize>,
    /// Each list of [`Harness::root_contents`] with its adapter, by its first name.
    root_contents: FxHashMap<&'static str, Vec<(usize, &'static [&'static str])>>,
}

struct Route {
    adapter: usize,
    goal: Goal,
    steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Of several roots that end at one folder, those with the most `names` hold. One that a variable gives has none,
    /// and always holds.
    Root {
        names: usize,
    },
    SessionFolder,
    /// Files; with `is_named`, those that the last step spells out, and not just any.
    Sessions {
        is_named: bool,
    },
    Private,
}

struct Step {
    name: Wildcard,
    /// What a copy is called.
    copy: Option<Wildcard>,
    /// Whether any number of folders may come first.
    is_deep: bool,
}

/// How far a path has come on a route.
#[derive(Clone, Copy, PartialEq)]
struct Progress {
    route: usize,
    step: usize,
    is_deep: bool,
}

/// Where a folder stands on all routes.
#[derive(Clone, Default)]
pub(super) struct Position {
    progress: Vec<Progress>,
    is_root: bool,
}

/// What the routes say of one entry of a folder.
#[derive(Default)]
pub(super) struct Verdict {
    /// The adapter whose root keeps the walk from it.
    pub(super) private_to: Option<usize>,
    /// The adapters whose session patterns cover this file, each with whether the pattern spells out its name.
    pub(super) owners: Vec<(usize, bool)>,
}

impl Routes {
    /// `harnesses` has each adapter's declaration.
    pub(super) fn new(harnesses: &[Option<&Harness>], environment: &Environment, files: &Files) -> Self {
        let mut all = Self {
            routes: Vec::new(),
            from_root: vec![Vec::new(); harnesses.len()],
            to_everything: Vec::new(),
            by_first_name: FxHashMap::default(),
            starred: Vec::new(),
            from_top: Vec::new(),
            root_contents: FxHashMap::default(),
        };
        for (adapter, harness) in harnesses.iter().enumerate() {
            let everything = all.add_sessions(adapter, "**");
            all.to_everything.push(everything);
            let Some(harness) = harness else { continue };
            for root in roots::parse(harness.roots) {
                all.add_root(adapter, &root, false, environment, files);
            }
            for folder in roots::parse(harness.session_folders) {
                all.add_root(adapter, &folder, true, environment, files);
            }
            let other_folders: &[_] = if harness.has_open_folders { &["*/**"] } else { &[] };
            for pattern in harness.sessions.iter().chain(other_folders) {
                let route = all.add_sessions(adapter, pattern);
                all.from_root[adapter].push(route);
            }
            for pattern in harness.private {
                let route = all.add(adapter, Goal::Private, steps(pattern.split('/')));
                all.from_root[adapter].push(route);
            }
            for (first, others) in harness.root_contents.iter().filter_map(|list| list.split_first()) {
                all.root_contents.entry(first).or_default().push((adapter, others));
            }
        }
        all
    }

    fn add(&mut self, adapter: usize, goal: Goal, steps: Vec<Step>) -> usize {
        self.routes.push(Route { adapter, goal, steps });
        self.routes.len() - 1
    }

    fn add_sessions(&mut self, adapter: usize, pattern: &str) -> usize {
        let mut steps = steps(pattern.split('/'));
        let last = steps.len() - 1;
        for (index, name) in pattern.split('/').filter(|name| *name != "**").enumerate() {
            let copy = match name.rsplit_once('.') {
                Some((stem, extension)) if index == last => format!("{stem}*.{extension}"),
                _ => format!("{name}*"),
            };
            steps[index].copy = Some(Wildcard::new(&copy));
        }
        self.add(adapter, Goal::Sessions { is_named: !pattern.ends_with("**") }, steps)
    }

    fn add_root(
        &mut self,
        adapter: usize,
        root: &Root,
        is_sessions: bool,
        environment: &Environment,
        files: &Files,
    ) {
        let goal = |names| if is_sessions { Goal::SessionFolder } else { Goal::Root { names } };
        if let (Start::Home | Start::Anywhere, Some(first)) = (&root.start, root.below.first()) {
            let route = self.add(adapter, goal(root.below.len()), steps(root.below.iter().copied()));
            if first.contains('*') {
                self.starred.push(route);
            } else {
                self.by_first_name.entry(first).or_default().push(route);
            }
        } else if let Some(stated) = root.start_path(environment) {
            let resolved = files.resolve(&stated).ok().filter(|resolved| *resolved != stated);
            for start in resolved.into_iter().chain([stated]).filter(|start| start.has_root()) {
                let names: Vec<_> = folder_names(&start).collect();
                let names = names.iter().map(|name| &**name).chain(root.below.iter().copied());
                let route = self.add(adapter, goal(0), steps(names));
                self.from_top.push(route);
            }
        }
    }

    /// The position of a folder that the walk begins at.
    pub(super) fn position_of(&self, folder: &Path) -> Position {
        let progress = self.from_top.iter().map(|&route| self.at(route, 0)).collect();
        let mut position = Position { progress, is_root: false };
        for name in folder_names(folder) {
            position = self.enter(&position, &name);
        }
        position
    }

    /// The position of the folder `name` in the one at `from`.
    pub(super) fn enter(&self, from: &Position, name: &str) -> Position {
        let mut next = Position::default();
        let mut reached = Vec::new();
        let beginning = self.by_first_name.get(name).into_iter().flatten().chain(&self.starred);
        for progress in from.progress.iter().copied().chain(beginning.map(|&route| self.at(route, 0))) {
            let route = &self.routes[progress.route];
            let (step, last) = (&route.steps[progress.step], route.steps.len() - 1);
            if progress.is_deep {
                next.add(progress);
            }
            if !step.name.matches(name) {
                // A copy may have been unpacked into a folder of its own, so its depth is not known.
                if progress.step < last && step.is_copy(name) {
                    next.add(Progress { route: progress.route, step: last, is_deep: true });
                }
            } else if progress.step < last {
                next.add(self.at(progress.route, progress.step + 1));
            } else if matches!(route.goal, Goal::Root { .. } | Goal::SessionFolder) {
                reached.push(route);
            }
        }
        self.arrive(&mut next, &reached);
        next
    }

    fn arrive(&self, position: &mut Position, reached: &[&Route]) {
        if reached.is_empty() {
            return;
        }
        let names_of = |route: &Route| if let Goal::Root { names } = route.goal { names } else { 0 };
        let most_names = reached.iter().map(|route| names_of(route)).max();
        // A root in another harness's folders is not that one's.
        if reached.iter().any(|route| route.goal != Goal::SessionFolder) {
            position.progress.retain(|progress| !self.leads_to_sessions(progress));
        }
        for route in reached {
            if route.goal == Goal::SessionFolder {
                position.add(self.at(self.to_everything[route.adapter], 0));
            } else if names_of(route) == 0 || Some(names_of(route)) == most_names {
                self.begin_root(position, route.adapter);
            }
        }
    }

    fn begin_root(&self, position: &mut Position, adapter: usize) {
        position.is_root = true;
        for &route in &self.from_root[adapter] {
            position.add(self.at(route, 0));
        }
    }

    /// For a file that is read as a folder: what it holds may lie at any depth.
    pub(super) fn at_any_depth(&self, mut position: Position) -> Position {
        for progress in position.progress.iter_mut().filter(|progress| self.leads_to_sessions(progress)) {
            progress.step = self.routes[progress.route].steps.len() - 1;
            progress.is_deep = true;
        }
        position
    }

    /// `position` with what the folder's listing adds: a root of another name shows by its contents, and a root that
    /// holds no sessions, such as a project's settings, guards only what is declared private.
    pub(super) fn settle(&self, mut position: Position, entries: &[Entry], files: &Files) -> Position {
        let is_home = || entries.iter().any(|entry| entry.is_folder() && self.is_root_in_home(entry.name()));
        if !position.is_root {
            for entry in entries {
                for &(adapter, others) in self.root_contents.get(entry.name()).into_iter().flatten() {
                    let is_there = |other: &&str| files.stat(&entry.path().with_file_name(other)).is_ok();
                    if others.iter().all(is_there) && !is_home() {
                        self.begin_root(&mut position, adapter);
                    }
                }
            }
        }
        if position.is_root {
            let sessions: Vec<_> = position.progress.iter().filter(|it| self.leads_to_sessions(it)).collect();
            let has_sessions = entries.iter().any(|entry| sessions.iter().any(|it| self.admits(it, entry)));
            if !has_sessions {
                position.progress.retain(|progress| !self.leads_to_sessions(progress));
            }
        }
        position
    }

    fn is_root_in_home(&self, name: &str) -> bool {
        name.starts_with('.')
            && self
                .by_first_name
                .get(name)
                .into_iter()
                .flatten()
                .any(|&route| self.routes[route].steps.len() == 1)
    }

    /// The adapters in whose session folders `position` is, or whose variable names an entry there.
    pub(super) fn owners(&self, position: &Position) -> Vec<usize> {
        let is_named = |progress: &Progress| {
            let route = &self.routes[progress.route];
            route.goal == Goal::SessionFolder && progress.step + 1 == route.steps.len()
        };
        let sessions = position.progress.iter().filter(|it| self.leads_to_sessions(it) || is_named(it));
        let mut owners: Vec<_> = sessions.map(|progress| self.routes[progress.route].adapter).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    pub(super) fn judge(&self, position: &Position, entry: &Entry) -> Verdict {
        let mut verdict = Verdict::default();
        let (mut guard, mut is_admitted) = (None, false);
        for progress in &position.progress {
            let route = &self.routes[progress.route];
            let (step, is_last) = (&route.steps[progress.step], progress.step + 1 == route.steps.len());
            match route.goal {
                Goal::Private if is_last && step.name.matches(entry.name()) => {
                    return Verdict { private_to: Some(route.adapter), owners: Vec::new() };
                }
                Goal::Private => {}
                Goal::Root { .. } | Goal::SessionFolder => {
                    is_admitted |= entry.is_folder() && step.name.matches(entry.name());
                }
                Goal::Sessions { is_named } => {
                    guard = Some(route.adapter);
                    is_admitted |= self.admits(progress, entry);
                    if is_last && !entry.is_folder() && step.is_copy_or_same(entry.name()) {
                        verdict.owners.push((route.adapter, is_named));
                    }
                }
            }
        }
        // A variable may make a root of a whole home.
        if guard.is_some()
            && !is_admitted
            && !(entry.is_folder() && self.by_first_name.contains_key(entry.name()))
        {
            verdict.private_to = guard;
        }
        verdict
    }

    /// Whether `entry` is a session's file, or may hold one.
    fn admits(&self, progress: &Progress, entry: &Entry) -> bool {
        let steps = &self.routes[progress.route].steps;
        let is_last = progress.step + 1 == steps.len();
        let fits = steps[progress.step].is_copy_or_same(entry.name());
        let may_hold_more = progress.is_deep || (fits && !is_last);
        if entry.is_folder() {
            return may_hold_more;
        }
        (fits && is_last) || (may_hold_more && backup_stem(entry.path()).is_some())
    }

    fn leads_to_sessions(&self, progress: &Progress) -> bool {
        matches!(self.routes[progress.route].goal, Goal::Sessions { .. })
    }

    fn at(&self, route: usize, step: usize) -> Progress {
        Progress { route, step, is_deep: self.routes[route].steps[step].is_deep }
    }
}

impl Position {
    fn add(&mut self, progress: Progress) {
        if !self.progress.contains(&progress) {
            self.progress.push(progress);
        }
    }
}

impl Step {
    fn is_copy(&self, name: &str) -> bool {
        self.copy.as_ref().is_some_and(|copy| copy.matches(name))
    }

    fn is_copy_or_same(&self, name: &str) -> bool {
        self.name.matches(name) || self.is_copy(name)
    }
}

/// At least one. A final `**` stands for every name at any depth.
fn steps<'n>(names: impl Iterator<Item = &'n str>) -> Vec<Step> {
    let (mut steps, mut is_deep) = (Vec::new(), false);
    for name in names {
        if name != "**" {
            steps.push(Step { name: Wildcard::new(name), copy: None, is_deep });
        }
        is_deep = name == "**";
    }
    if is_deep || steps.is_empty() {
        steps.push(Step { name: Wildcard::new("*"), copy: None, is_deep });
    }
    steps
}

fn folder_names(path: &Path) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let names = path.components().filter(|component| matches!(component, Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy())
}
