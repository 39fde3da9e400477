//! Edits to a definition as changes to its text: lines to show, and a diff to apply.

use std::path::PathBuf;

use similar::TextDiff;

use super::cdk::CdkConstruct;
use super::field_edit::{FieldChange, FieldEdit, TextEdit, format_inline_json};
use super::files::Files;
use super::location::{Location, Span};
use super::tree::Node;

/// Where a fix applies in the user's files.
#[derive(Clone, Debug, Default)]
pub struct SourceChange {
    pub hunks: Vec<Hunk>,
    /// `None` where the text is generated or fetched, or no text edit means the same.
    pub patch: Option<Patch>,
    /// The construct that generates the text, if that is CDK output.
    pub construct: Option<CdkConstruct>,
}

/// Adjacent lines that a fix replaces, from `line`, which counts from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub file_name: String,
    pub line: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

/// Edits to the user's files. Reloading them gave the intended machine and changed no other.
#[derive(Clone, Debug)]
pub struct Patch {
    pub files: Vec<PatchedFile>,
}

/// One file of a patch, with its content on disk and after the edits.
#[derive(Clone, Debug)]
pub struct PatchedFile {
    pub path: PathBuf,
    pub old_text: String,
    pub new_text: String,
}

/// A text edit by line and column: `text` replaces the range from `start` to the exclusive `end`.
pub struct Replacement {
    pub start: Location,
    pub end: Location,
    pub text: String,
}

impl TextEdit {
    pub fn locate(&self, files: &Files) -> Replacement {
        let end = files.locate(Span { start: self.span.end, ..self.span });
        Replacement { start: files.locate(self.span), end, text: self.text.clone() }
    }
}

impl PatchedFile {
    /// Formats a unified diff for `git apply`, in which the file is called `name`.
    pub fn format_unified_diff(&self, name: &str) -> String {
        let diff = TextDiff::from_lines(&self.old_text, &self.new_text);
        diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
    }

    /// Lists the changed lines, without context.
    pub fn list_hunks(&self) -> Vec<Hunk> {
        let [old, new] =
            [&self.old_text, &self.new_text].map(|text| text.lines().collect::<Vec<_>>());
        let to_strings = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
        let file_name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let groups = TextDiff::from_slices(&old, &new).grouped_ops(0);
        let to_hunk = |group: &Vec<similar::DiffOp>| {
            let (first, last) = (group.first()?, group.last()?);
            Some(Hunk {
                file_name: file_name.to_string(),
                line: first.old_range().start + 1,
                removed: to_strings(&old[first.old_range().start..last.old_range().end]),
                added: to_strings(&new[first.new_range().start..last.new_range().end]),
            })
        };
        groups.iter().filter_map(to_hunk).collect()
    }
}

impl FieldEdit {
    /// Returns the edited member or item of `tree` as JSON, for text whose own lines cannot be shown.
    pub fn to_hunk(&self, tree: &Node, files: &Files) -> Option<Hunk> {
        let container = tree.find_container(self.container)?;
        let (old_key, old, new) = match &self.change {
            FieldChange::Set { key, value } => {
                (Some(key), container.get(key), Some((Some(key), value)))
            }
            FieldChange::Remove { key } => (Some(key), container.get(key), None),
            FieldChange::Rename { old_key, key, value } => {
                (Some(old_key), container.get(old_key), Some((Some(key), value)))
            }
            FieldChange::SetItem { index, value } => {
                (None, container.items().get(*index), Some((None, value)))
            }
        };
        let format_entry = |key: Option<&String>, value: &serde_json::Value| {
            let key = key.map(|key| format!("{}: ", serde_json::Value::from(key.as_str())));
            key.unwrap_or_default() + &format_inline_json(value)
        };
        let location = files.locate(old.unwrap_or(container).span);
        let location = location.physical();
        Some(Hunk {
            file_name: location.file_name().to_owned(),
            line: location.line,
            removed: Vec::from_iter(old.map(|old| format_entry(old_key, &old.to_value()))),
            added: Vec::from_iter(new.map(|(key, value)| format_entry(key, value))),
        })
    }
}
