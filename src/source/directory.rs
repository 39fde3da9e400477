//! Every definition in a directory.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::boundary::{check_boundary, find_repository};
use super::files::TextSource;
use super::forms::{AcceptedForms, Entry, FormReader};
use super::git_ignore::GitIgnore;
use super::location::FileId;
use super::settings::Settings;
use super::signs::{has_known_extension, may_hold_machine};
use super::tree::{Node, NodeKind};
use crate::collections::{HashMap, HashSet};
use crate::threads;

const MIN_FILES_PER_TASK: usize = 50;

/// An entry with the file that it was found in.
struct Listed {
    file: Option<FileId>,
    label: String,
    entry: Entry,
}

pub(super) fn read(reader: &mut FormReader<'_>, directory: &Path) -> Vec<Entry> {
    let mut paths = search(directory, true, reader.loader.settings);
    // A directory that is named is searched even if git ignores all that is in it.
    if paths.is_empty() {
        paths = search(directory, false, reader.loader.settings);
    }
    let mut found = Vec::new();
    for path in paths {
        let label = path.strip_prefix(directory).unwrap_or(&path).display().to_string();
        let opened = check_boundary(directory, &path, reader.loader.settings)
            .and_then(|()| reader.loader.open(&TextSource::File(path)));
        match opened {
            Ok(file) => {
                for entry in reader.read(file, AcceptedForms::WholeMachines) {
                    found.push(Listed { file: Some(file), label: label.clone(), entry });
                }
            }
            Err(fault) => found.push(Listed { file: None, label, entry: Entry::from_fault(fault) }),
        }
    }
    for Listed { file, entry, .. } in &mut found {
        if let Ok(definition) = &mut entry.definition
            && file.is_some_and(|file| reader.loader.rewritten.contains(&file))
        {
            unquote_placeholders(&mut definition.tree);
        }
    }
    drop_included(&mut found, &reader.loader.deployed);
    named(found)
}

/// Makes the type of each unresolved placeholder unknown, since a rewrite may remove its quotes.
fn unquote_placeholders(node: &mut Node) {
    if let NodeKind::String(text) = &node.kind
        && node.is_unresolved()
    {
        node.kind = NodeKind::Plain(text.clone());
    }
    node.children_mut().for_each(unquote_placeholders);
}

/// A file that a template includes is shown through the template, which knows its values.
fn drop_included(found: &mut Vec<Listed>, deployed: &HashSet<FileId>) {
    let root = |listed: &Listed| Some(listed.entry.definition.as_ref().ok()?.tree.span);
    let mut included = HashSet::default();
    for listed in found.iter() {
        included.extend(root(listed).filter(|root| Some(root.file) != listed.file));
    }
    let included_files: HashSet<FileId> = included.iter().map(|root| root.file).collect();
    let is_shown_elsewhere = |listed: &Listed| match (listed.file, root(listed)) {
        (None, _) => false,
        (Some(file), _) if deployed.contains(&file) => true,
        (Some(file), _) if listed.entry.name.is_none() => included_files.contains(&file),
        (Some(file), root) => {
            root.is_some_and(|root| root.file == file && included.contains(&root))
        }
    };
    // Templates that deploy one another in a circle must not all vanish.
    if !found.iter().all(is_shown_elsewhere) {
        found.retain(|listed| !is_shown_elsewhere(listed));
    }
}

/// A machine keeps its own name if no other has it, and is otherwise told apart by its file.
fn named(found: Vec<Listed>) -> Vec<Entry> {
    let mut uses: HashMap<String, usize> = HashMap::default();
    for name in found.iter().filter_map(|listed| listed.entry.name.clone()) {
        *uses.entry(name).or_default() += 1;
    }
    let mut entries = Vec::new();
    for Listed { label, entry, .. } in found {
        let name = match entry.name {
            Some(name) if uses[&name] == 1 => name,
            Some(name) => format!("{label}:{name}"),
            None => label,
        };
        entries.push(Entry { name: Some(name), ..entry });
    }
    entries
}

/// The paths that may hold a machine or cannot be looked into, in a steady order.
fn search(directory: &Path, obeys_git: bool, settings: &Settings) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(directory);
    walk.ignore(false).git_ignore(obeys_git).git_exclude(obeys_git).git_global(obeys_git);
    walk.sort_by_file_path(Path::cmp).filter_entry(|entry| entry.file_name() != "node_modules");
    let select_path = |(): &mut (), entry: &Result<ignore::DirEntry, _>| match entry {
        Ok(entry) if is_candidate(entry.path()) => Some(entry.path().to_owned()),
        Err(ignore::Error::WithPath { path, err }) if err.is_io() => Some(path.clone()),
        _ => None,
    };
    let entries = Vec::from_iter(walk.build());
    let selected = threads::map_with_state(&entries, MIN_FILES_PER_TASK, || (), select_path);
    let mut paths = Vec::from_iter(selected.into_iter().flatten());
    if obeys_git
        && let Ok(real) = directory.canonicalize()
        && let Some(mut rules) = find_repository(directory).and_then(|root| GitIgnore::load(&root))
    {
        // The walker knows neither the repository's `core.excludesFile` nor its index.
        paths.retain(|path| {
            !rules.is_ignored(&real.join(path.strip_prefix(directory).unwrap_or(path)))
        });
        let tracked = rules.tracked_matches.iter().filter_map(|path| path.strip_prefix(&real).ok());
        let tracked =
            tracked.filter(|path| is_searched_file(path)).map(|path| directory.join(path));
        paths.extend(tracked.filter(|path| is_candidate(path)));
        paths.sort();
        paths.dedup();
    }
    paths.retain(|path| !settings.excludes(path));
    paths
}

/// Whether the search of a directory opens the file at `relative_path`.
pub(super) fn is_searched_file(relative_path: &Path) -> bool {
    let is_skipped =
        |name: &OsStr| name.as_encoded_bytes().starts_with(b".") || name == "node_modules";
    has_known_extension(relative_path) && !relative_path.iter().any(is_skipped)
}

fn is_candidate(path: &Path) -> bool {
    has_known_extension(path) && may_hold_machine(path)
}

/// Whether `directory` or one near its top holds a `cdk.json`.
pub(super) fn has_cdk_app(directory: &Path) -> bool {
    const MAX_DEPTH: usize = 3;
    let walk = ignore::WalkBuilder::new(directory).max_depth(Some(MAX_DEPTH)).build();
    walk.flatten().any(|entry| entry.file_name() == "cdk.json")
}
