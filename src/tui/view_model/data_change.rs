//! What one point of a data flow added, removed or replaced.

use crate::analysis::{Change, list_changes};
use crate::explain::line::Emphasis;
use crate::explain::value::format_brief;
use crate::value::{Language, PartialValue, ReferencePath, Root};

/// More changes than this are only counted.
const MAX_CHANGES: usize = 50;

/// One difference between two documents.
#[derive(Clone)]
pub(crate) struct DataChange {
    pub emphasis: Emphasis,
    /// A sign and the path, such as `+ $.price`.
    pub label: String,
    /// The value, or the old and the new one. May be empty.
    pub values: String,
}

impl DataChange {
    pub(crate) fn to_text(&self) -> String {
        let separator = if self.values.is_empty() { "" } else { ": " };
        format!("{}{separator}{}", self.label, self.values)
    }

    fn from_change(change: &Change, root: Root) -> Self {
        let path = ReferencePath::new(root, &change.address.steps).written(Language::JsonPath);
        let (emphasis, sign, values) = match (&change.old, &change.new) {
            (Some(old), Some(new)) => {
                (Emphasis::Doubtful, '~', format!("{} → {}", format_brief(old), format_brief(new)))
            }
            (None, Some(new)) => (Emphasis::Good, '+', format_brief(new)),
            (old, None) => (Emphasis::Bad, '-', old.as_ref().map(format_brief).unwrap_or_default()),
        };
        Self { emphasis, label: format!("{sign} {path}"), values }
    }
}

/// Lists the changes from `old` to `new` with paths under `root`: the added and replaced values,
/// then the removed ones.
pub(super) fn list_data_changes(
    old: &PartialValue,
    new: &PartialValue,
    root: Root,
) -> Vec<DataChange> {
    let mut changes = list_changes(old, new);
    changes.sort_by_key(|change| change.new.is_none());
    let listed = changes.iter().take(MAX_CHANGES);
    let mut listed: Vec<_> = listed.map(|change| DataChange::from_change(change, root)).collect();
    if changes.len() > MAX_CHANGES {
        let label = format!("and {} more", changes.len() - MAX_CHANGES);
        listed.push(DataChange { emphasis: Emphasis::Faint, label, values: String::new() });
    }
    listed
}
