//! Rewrites the paths inside the JSONPath and JSONata strings of a definition.

use crate::definition::Machine;
use crate::source::{FieldChange, FieldEdit, Member, Node};
use crate::value::Language;

/// Maps the text of a path or an expression to its replacement, which may equal it.
pub(super) type Rewrite<'r> = &'r dyn Fn(&str) -> String;

/// Returns the edits that apply `rewrite` to each path or expression in the members of `state` that
/// `is_selected` accepts. `None` if an edit would overwrite a placeholder.
pub(super) fn rewrite_fields(
    state: &Node,
    language: Language,
    is_selected: impl Fn(&str) -> bool,
    rewrite: Rewrite<'_>,
) -> Option<Vec<FieldEdit>> {
    const NON_EXPRESSION_FIELDS: [&str; 6] =
        ["Branches", "ItemProcessor", "Iterator", "Comment", "Result", "ResultPath"];
    let mut rewriter = Rewriter { language, rewrite, edits: Vec::new() };
    for member in state.members() {
        if is_selected(&member.key) && !NON_EXPRESSION_FIELDS.contains(&member.key.as_str()) {
            rewriter.visit_member(state, member, false)?;
        }
    }
    Some(rewriter.edits)
}

/// Returns the edits that replace the path or the name `old` with `new` in the fields of `state`
/// that `is_selected` accepts.
pub fn replace_path(
    machine: &Machine,
    state: &str,
    is_selected: impl Fn(&str) -> bool,
    old: &str,
    new: &str,
) -> Option<Vec<FieldEdit>> {
    let language = machine.state(state)?.flow.language;
    let rewrite = |text: &str| replace_path_prefix(text, old, new, |_| true);
    rewrite_fields(machine.find_state_node(state)?, language, is_selected, &rewrite)
}

struct Rewriter<'r> {
    language: Language,
    rewrite: Rewrite<'r>,
    edits: Vec<FieldEdit>,
}

impl Rewriter<'_> {
    /// In a payload template, only a key that ends in `.$` holds a JSONPath.
    fn visit_member(&mut self, container: &Node, member: &Member, is_template: bool) -> Option<()> {
        let key = member.key.as_str();
        let holds_path =
            key.ends_with(".$") || !is_template && (key == "Variable" || key.ends_with("Path"));
        if let Some(text) = self.rewrite_string(&member.value, holds_path) {
            self.edits.push(replace_member(container, key, key, text)?);
        }
        let is_template = is_template || matches!(key, "Parameters" | "ItemSelector" | "Assign");
        self.visit_children(&member.value, is_template)
    }

    fn visit_children(&mut self, container: &Node, is_template: bool) -> Option<()> {
        for member in container.members() {
            self.visit_member(container, member, is_template)?;
        }
        for (index, item) in container.items().iter().enumerate() {
            if let Some(text) = self.rewrite_string(item, false) {
                self.edits.push(replace_item(container, index, &text)?);
            }
            self.visit_children(item, is_template)?;
        }
        Some(())
    }

    /// Returns `None` unless `node` is a path or an expression that the rewrite changes.
    fn rewrite_string(&self, node: &Node, holds_path: bool) -> Option<String> {
        let text = node.text().filter(|text| match self.language {
            Language::JsonPath => holds_path,
            Language::Jsonata => text.starts_with("{%"),
        })?;
        Some((self.rewrite)(text)).filter(|rewritten| rewritten != text)
    }
}

/// Replaces the member `old_key`. `None` if its value comes from a placeholder, which must survive.
pub(super) fn replace_member(
    container: &Node,
    old_key: &str,
    key: &str,
    value: impl Into<serde_json::Value>,
) -> Option<FieldEdit> {
    container.get(old_key).filter(|old| old.placeholders.is_empty())?;
    if old_key == key {
        return Some(FieldEdit::set(container, key, value));
    }
    let change =
        FieldChange::Rename { old_key: old_key.into(), key: key.into(), value: value.into() };
    Some(FieldEdit { container: container.span, change })
}

/// Replaces the item at `index`. `None` if it comes from a placeholder, which must survive.
pub(super) fn replace_item(list: &Node, index: usize, text: &str) -> Option<FieldEdit> {
    list.items().get(index).filter(|old| old.placeholders.is_empty())?;
    Some(FieldEdit {
        container: list.span,
        change: FieldChange::SetItem { index, value: text.into() },
    })
}

/// Replaces each occurrence of the path `old` in `text` for which `is_selected` accepts the text
/// that follows it.
pub(super) fn replace_path_prefix(
    text: &str,
    old: &str,
    new: &str,
    is_selected: impl Fn(&str) -> bool,
) -> String {
    let mut replaced = String::new();
    let mut copied_end = 0;
    for (start, _) in text.match_indices(old) {
        let rest = &text[start + old.len()..];
        let is_whole_path = !text[..start].ends_with(|c| is_name_char(c) || matches!(c, '$' | '.'))
            && !rest.starts_with(|c| is_name_char(c) || c == '$');
        if is_whole_path && is_selected(rest) {
            replaced += &text[copied_end..start];
            replaced += new;
            copied_end = start + old.len();
        }
    }
    replaced + &text[copied_end..]
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}
