//! The unverified fixes that lints propose.

use serde_json::Value;

use crate::analysis::diagnosis::compare_names;
use crate::analysis::fix::replace_path;
use crate::definition::Machine;
use crate::source::{Diagnostic, FieldEdit};

/// An unverified fix. Only output that shows fixes resolves it to edits, which searches the tree.
pub(super) enum FixCandidate {
    Edits(Vec<FieldEdit>),
    /// A new value for the member or the item at the span of the finding.
    Value(Value),
    /// A new key for the member at the span of the finding.
    Key(String),
    /// A new `Type` for the state of the finding.
    StateType(&'static str),
    /// A replacement for a variable, a function or a context path in all expressions of the state of
    /// the finding. Unlike `$`, these mean the same in every field.
    Path {
        old: String,
        new: String,
    },
}

impl FixCandidate {
    /// Returns `None` if the candidate does not fit the tree, or would overwrite a placeholder.
    pub(super) fn resolve_edits(
        &self,
        machine: &Machine,
        diagnostic: &Diagnostic,
    ) -> Option<Vec<FieldEdit>> {
        let tree = machine.tree();
        let edits = match self {
            Self::Edits(edits) => edits.clone(),
            Self::Value(value) => {
                vec![FieldEdit::replace_value(tree, diagnostic.span?, value.clone())?]
            }
            Self::Key(key) => vec![FieldEdit::rename_member(tree, diagnostic.span?, key)?],
            Self::StateType(name) => {
                let state = machine.find_state_node(diagnostic.state.as_deref()?)?;
                vec![FieldEdit::set(state, "Type", *name)]
            }
            Self::Path { old, new } => {
                replace_path(machine, diagnostic.state.as_deref()?, |_| true, old, new)?
            }
        };
        let is_safe = edits.iter().all(|edit| !edit.overwrites_placeholder(tree));
        (is_safe && !edits.is_empty()).then_some(edits)
    }
}

/// Returns the only one of `known` that `written` misspells or spells in another format.
pub(super) fn find_intended_name<'k>(
    written: &str,
    known: impl IntoIterator<Item = &'k str>,
) -> Option<&'k str> {
    let mut similar = known.into_iter().filter(|name| compare_names(written, name).is_some());
    similar.next().filter(|first| *first != written && similar.all(|other| other == *first))
}
