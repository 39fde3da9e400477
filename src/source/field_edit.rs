//! An edit of one field of a definition, applied to its tree or spelt as an edit of its text.

use std::ops::Range;

use serde_json::Value;

use super::location::Span;
use super::tree::{Member, Node, NodeKind};
use crate::text::{is_invisible, printable};

/// A change to the object or array that is written at `container`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldEdit {
    pub container: Span,
    pub change: FieldChange,
}

/// What happens to one member or item.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FieldChange {
    /// Replaces the value of `key`, or adds the member.
    Set {
        key: String,
        value: Value,
    },
    Remove {
        key: String,
    },
    /// Replaces the member `old_key`, as when a rule gets another operator.
    Rename {
        old_key: String,
        key: String,
        value: Value,
    },
    SetItem {
        index: usize,
        value: Value,
    },
}

/// A replacement of the bytes at `span`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextEdit {
    pub span: Span,
    pub text: String,
}

impl FieldEdit {
    /// Sets `key` in the object `container`.
    pub fn set(container: &Node, key: &str, value: impl Into<Value>) -> Self {
        let change = FieldChange::Set { key: key.to_owned(), value: value.into() };
        Self { container: container.span, change }
    }

    /// Replaces the value of the member or the item that is written at `span` in `tree`.
    pub fn replace_value(tree: &Node, span: Span, value: impl Into<Value>) -> Option<Self> {
        if let Some((container, member)) = tree.find_member_at(span) {
            return Some(Self::set(container, &member.key, value));
        }
        let (array, index) = tree.find_item_at(span)?;
        let change = FieldChange::SetItem { index, value: value.into() };
        Some(Self { container: array.span, change })
    }

    /// Renames the member that is written at `span` in `tree` to `key`, and keeps its value.
    pub fn rename_member(tree: &Node, span: Span, key: &str) -> Option<Self> {
        let (container, member) = tree.find_member_at(span)?;
        let (old_key, value) = (member.key.to_string(), member.value.to_value());
        let change = FieldChange::Rename { old_key, key: key.to_owned(), value };
        Some(Self { container: container.span, change })
    }

    /// Returns whether the edit replaces or removes a value of `tree` that has a placeholder.
    pub fn overwrites_placeholder(&self, tree: &Node) -> bool {
        let old = tree.find_container(self.container).and_then(|container| match &self.change {
            FieldChange::Set { key, .. } | FieldChange::Remove { key } => container.get(key),
            FieldChange::Rename { old_key, value, .. } => {
                container.get(old_key).filter(|old| old.to_value() != *value)
            }
            FieldChange::SetItem { index, .. } => container.items().get(*index),
        });
        let mut placeholders = Vec::new();
        old.inspect(|old| old.collect_placeholders(&mut placeholders));
        !placeholders.is_empty()
    }

    /// Applies the edit to `tree`. `None` if the tree has no such container, member or item, or if
    /// a new key exists already.
    pub fn apply(&self, tree: &mut Node) -> Option<()> {
        let span = self.container;
        let create_member = |key: &str, value| Member {
            key: key.into(),
            key_span: span,
            value: create_node(value, span),
        };
        let find_index =
            |members: &[Member], key: &str| members.iter().rposition(|member| member.key == key);
        match (&mut find_container_mut(tree, span)?.kind, &self.change) {
            (NodeKind::Map(members), FieldChange::Set { key, value }) => {
                match find_index(members, key) {
                    Some(index) => {
                        members[index].value = create_node(value, members[index].value.span)
                    }
                    None => members.push(create_member(key, value)),
                }
            }
            (NodeKind::Map(members), FieldChange::Remove { key }) => {
                members.remove(find_index(members, key)?);
            }
            (NodeKind::Map(members), FieldChange::Rename { old_key, key, value }) => {
                let index = find_index(members, old_key)?;
                if find_index(members, key).is_some_and(|other| other != index) {
                    return None;
                }
                if members[index].value.to_value() == *value {
                    members[index].key = key.into();
                } else {
                    members[index] = create_member(key, value);
                }
            }
            (NodeKind::List(items), FieldChange::SetItem { index, value }) => {
                let item = items.get_mut(*index)?;
                *item = create_node(value, item.span);
            }
            _ => return None,
        }
        Some(())
    }

    /// The edit as text, in the style of its neighbours in `text`, the content of the container's
    /// file. That may be JSON, YAML or HCL, so only reloading shows whether the result means the same.
    pub fn to_text_edit(&self, tree: &Node, text: &str) -> Option<TextEdit> {
        let container = tree.find_container(self.container)?;
        let editor = TextEditor { container, text };
        let (range, replacement) = match &self.change {
            FieldChange::Set { key, value } => match container.get(key) {
                Some(old) => (old.span.range(), editor.format_value(value, old)?),
                None => editor.insert_member(key, value)?,
            },
            FieldChange::Remove { key } => (editor.find_member_range(key)?, String::new()),
            FieldChange::Rename { old_key, key, value } => {
                let old = container.member(old_key)?;
                if old.value.to_value() == *value {
                    (old.key_span.range(), editor.format_key(key, old)?)
                } else {
                    (get_extent(old), editor.format_member(key, value, old)?)
                }
            }
            FieldChange::SetItem { index, value } => {
                let old = container.items().get(*index)?;
                (old.span.range(), editor.format_value(value, old)?)
            }
        };
        text.get(range.clone())?;
        Some(TextEdit { span: Span::new(self.container.file, range), text: replacement })
    }
}

/// `text` with `edits` applied. `None` if two of them overlap.
pub fn apply_text_edits<'e>(
    text: &str,
    edits: impl Iterator<Item = &'e TextEdit>,
) -> Option<String> {
    let mut edits: Vec<&TextEdit> = edits.collect();
    edits.sort_by_key(|edit| edit.span);
    let mut edited = String::new();
    let mut copied_end = 0;
    for edit in edits {
        edited += text.get(copied_end..edit.span.start as usize)?;
        edited += &edit.text;
        copied_end = edit.span.end as usize;
    }
    Some(edited + text.get(copied_end..)?)
}

/// Spells new members and items of `container` like its existing ones.
struct TextEditor<'e> {
    container: &'e Node,
    text: &'e str,
}

impl TextEditor<'_> {
    /// JSON is valid in all three syntaxes. A string stays unquoted where `model` is an unquoted YAML
    /// scalar, unless it has punctuation that YAML may interpret.
    fn format_value(&self, value: &Value, model: &Node) -> Option<String> {
        let is_plain_char = |c: char| c.is_alphanumeric() || "$._-".contains(c);
        Some(match (value, &model.kind) {
            (Value::String(text), NodeKind::Plain(old) | NodeKind::String(old))
                if (matches!(model.kind, NodeKind::Plain(_))
                    || self.text.get(model.span.range()) == Some(old.as_str()))
                    && text.chars().all(is_plain_char)
                    && Node::new(NodeKind::Plain(text.into()), model.span).to_value() == *value =>
            {
                text.clone()
            }
            (Value::String(text), _)
                if self.text.get(model.span.range())?.starts_with('\'')
                    && !text.contains(is_invisible) =>
            {
                format!("'{}'", text.replace('\'', "''"))
            }
            _ => format_inline_json(value),
        })
    }

    fn format_key(&self, key: &str, model: &Member) -> Option<String> {
        let is_quoted = self.text.get(model.key_span.range())?.starts_with('"');
        let is_word = key.chars().all(char::is_alphanumeric);
        Some(if is_quoted || !is_word { Value::from(key).to_string() } else { key.to_owned() })
    }

    fn format_member(&self, key: &str, value: &Value, model: &Member) -> Option<String> {
        let gap = self.text.get(model.key_span.end as usize..model.value.span.start as usize)?;
        let key = self.format_key(key, model)?;
        let separator = match gap {
            _ if gap.trim_start().starts_with('=') => " = ",
            ":" => ":",
            _ => ": ",
        };
        Some(format!("{key}{separator}{}", self.format_value(value, &model.value)?))
    }

    /// Inserts before the transition, where such a field is usually written, or else before the last
    /// member.
    fn insert_member(&self, key: &str, value: &Value) -> Option<(Range<usize>, String)> {
        let container = self.container;
        let next =
            container.member("Next").or(container.member("End")).or(container.members().last())?;
        let start = next.key_span.start as usize;
        let mut delimiter = self.format_delimiter(start)?;
        // In block YAML, the first member of a list item follows the item's dash.
        delimiter = delimiter.replace('-', " ");
        Some((start..start, self.format_member(key, value, next)? + &delimiter))
    }

    /// The text between a new member or item and the existing one that starts at `start`.
    fn format_delimiter(&self, start: usize) -> Option<String> {
        let before = self.text.get(..start)?;
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let indentation = &before[line_start..];
        if !indentation.chars().all(|c| matches!(c, ' ' | '\t' | '-')) {
            return Some(", ".to_owned());
        }
        let written = self.text.get(self.container.span.range())?;
        let is_hcl_object = self.container.members().first().is_some_and(|first| {
            let rest = self.text.get(first.key_span.end as usize..).unwrap_or_default();
            rest.trim_start().starts_with('=')
        });
        let comma = if written.starts_with(['{', '[']) && !is_hcl_object { "," } else { "" };
        let newline = if before[..line_start].ends_with("\r\n") { "\r\n" } else { "\n" };
        Some(format!("{comma}{newline}{indentation}"))
    }

    /// The member `key` with the delimiter after it or, for the last member, the one before it.
    fn find_member_range(&self, key: &str) -> Option<Range<usize>> {
        let members = self.container.members();
        let index = members.iter().rposition(|member| member.key == key)?;
        let extent = get_extent(&members[index]);
        Some(match members.get(index + 1) {
            Some(next) => extent.start..get_extent(next).start,
            None => get_extent(members.get(index.checked_sub(1)?)?).end..extent.end,
        })
    }
}

fn get_extent(member: &Member) -> Range<usize> {
    member.key_span.start as usize..member.value.span.end as usize
}

/// JSON on one line, with a space after each comma and colon.
pub(super) fn format_inline_json(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => {
            format!("[{}]", join(items.iter().map(format_inline_json).collect()))
        }
        Value::Object(members) => {
            let format_member = |(key, member): (&String, &Value)| {
                format!("{}: {}", Value::from(key.as_str()), format_inline_json(member))
            };
            format!("{{{}}}", join(members.iter().map(format_member).collect()))
        }
        scalar => printable(&scalar.to_string()).into_owned(),
    }
}

fn create_node(value: &Value, span: Span) -> Node {
    let kind = match value {
        Value::Null => NodeKind::Null,
        Value::Bool(flag) => NodeKind::Bool(*flag),
        Value::Number(number) => NodeKind::Number(number.clone()),
        Value::String(text) => NodeKind::String(text.into()),
        Value::Array(items) => {
            NodeKind::List(items.iter().map(|item| create_node(item, span)).collect())
        }
        Value::Object(members) => {
            let create_member = |(key, value): (&String, &Value)| Member {
                key: key.into(),
                key_span: span,
                value: create_node(value, span),
            };
            NodeKind::Map(members.iter().map(create_member).collect())
        }
    };
    Node::new(kind, span)
}

fn is_container_at(node: &Node, span: Span) -> bool {
    node.span == span && matches!(node.kind, NodeKind::List(_) | NodeKind::Map(_))
}

impl Node {
    /// Returns the object or array that is written at `span`, at any depth.
    pub fn find_container(&self, span: Span) -> Option<&Self> {
        if is_container_at(self, span) {
            return Some(self);
        }
        self.children().find_map(|child| child.find_container(span))
    }

    /// Returns the member whose key or value is written at `span`, with its object.
    pub fn find_member_at(&self, span: Span) -> Option<(&Self, &Member)> {
        let own = self
            .members()
            .iter()
            .find(|member| span == member.key_span || span == member.value.span);
        own.map(|member| (self, member))
            .or_else(|| self.children().find_map(|child| child.find_member_at(span)))
    }

    /// Returns the array that has an item at `span`, with the index of that item.
    fn find_item_at(&self, span: Span) -> Option<(&Self, usize)> {
        let index = self.items().iter().position(|item| item.span == span);
        (index.map(|index| (self, index)))
            .or_else(|| self.children().find_map(|child| child.find_item_at(span)))
    }
}

fn find_container_mut(tree: &mut Node, span: Span) -> Option<&mut Node> {
    if is_container_at(tree, span) {
        return Some(tree);
    }
    tree.children_mut().find_map(|child| find_container_mut(child, span))
}
