//! The values of Terraform expressions, and the names that they can see.

use serde_json::Value;

use crate::source::diagnostic::Diagnostic;
use crate::source::expansion_budget::one_reference_deeper;
use crate::source::location::{FileId, Span};
use crate::source::splice::Spliced;
use crate::source::tree::{Node, NodeKind, Placeholder};

/// The value of an expression.
#[derive(Clone)]
pub(super) enum Term {
    Tree(Node),
    /// A string that keeps its positions, since it may turn out to be the definition.
    Text(Spliced, Span),
    /// The result of `jsonencode`, kept as a tree for the same reason.
    Encoded(Node),
}

impl Term {
    /// A value computed from `operands`, which inherits their placeholders.
    pub(super) fn derived(kind: NodeKind, span: Span, operands: &[Node]) -> Self {
        let mut placeholders = Vec::new();
        for operand in operands {
            operand.collect_placeholders(&mut placeholders);
        }
        Self::Tree(Node { kind, span, placeholders: placeholders.into() })
    }

    /// Records that all of this value came by way of `placeholders`.
    pub(super) fn through(self, placeholders: &[Placeholder]) -> Self {
        match self {
            Self::Tree(node) => Self::Tree(node.through(placeholders)),
            Self::Encoded(node) => Self::Encoded(node.through(placeholders)),
            Self::Text(text, span) => Self::Text(text.through(placeholders), span),
        }
    }

    /// The part that `keys` lead to.
    pub(super) fn descend(self, keys: &[&str]) -> Option<Self> {
        if keys.is_empty() {
            return Some(self);
        }
        let whole = self.into_node();
        let mut part = &whole;
        for key in keys {
            part = part.get(key).or_else(|| part.items().get(key.parse::<usize>().ok()?))?;
        }
        Some(Self::Tree(part.clone()))
    }

    /// Whether this is null, empty, or nothing but a value that is not known.
    pub(super) fn is_blank_or_unknown(&self) -> bool {
        let is_blank = |text: &str| {
            let text = text.trim();
            matches!(text, "" | "{}" | "null") || text.starts_with("${")
        };
        match self {
            Self::Text(text, _) => is_blank(text.text()),
            Self::Tree(node) | Self::Encoded(node) => {
                node.children().next().is_none() && is_blank(&node.interpolated())
            }
        }
    }

    pub(super) fn into_node(self) -> Node {
        match self {
            Self::Tree(node) => node,
            Self::Text(text, span) => text.into_node(span),
            Self::Encoded(ref node) => {
                let span = node.span;
                self.into_text().into_node(span)
            }
        }
    }

    pub(super) fn into_text(self) -> Spliced {
        match self {
            Self::Text(text, _) => text,
            Self::Tree(node) => {
                Spliced::at(node.interpolated(), node.span).through(&node.placeholders)
            }
            Self::Encoded(node) => encoded(&node),
        }
    }
}

fn encoded(node: &Node) -> Spliced {
    let literal = |text: &str| Spliced::at(text, node.span);
    let mut children: Vec<(Option<&str>, &Node)> = Vec::new();
    let (open, close) = match &node.kind {
        NodeKind::List(items) => {
            children.extend(items.iter().map(|item| (None, item)));
            ("[", "]")
        }
        NodeKind::Map(members) => {
            children.extend(members.iter().map(|member| (Some(&*member.key), &member.value)));
            children.sort_by_key(|(key, _)| *key);
            ("{", "}")
        }
        _ => return literal(&scalar_text(&node.to_value())).through(&node.placeholders),
    };
    let mut text = literal(open);
    for (index, (key, child)) in children.into_iter().enumerate() {
        let key = key.map(|key| scalar_text(&key.into()) + ":").unwrap_or_default();
        text.append(&literal(&format!("{}{key}", if index == 0 { "" } else { "," })));
        text.append(&encoded(child));
    }
    text.append(&literal(close));
    text
}

/// Terraform escapes the characters that mean something in HTML.
fn scalar_text(value: &Value) -> String {
    let mut text = value.to_string();
    for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        text = text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    text
}

/// The file that an expression stands in, and the names bound by `templatefile` or `for`.
#[derive(Clone)]
pub(super) struct Bindings {
    pub file: FileId,
    pub bound: Vec<std::rc::Rc<(String, Node)>>,
    pub references: usize,
}

impl Bindings {
    pub(super) fn of(file: FileId) -> Self {
        Self { file, bound: Vec::new(), references: 0 }
    }

    pub(super) fn bind(&mut self, name: &str, value: Node) {
        self.bound.push((name.to_owned(), value).into());
    }

    /// The scope of an expression that this one refers to.
    pub(super) fn entering(&self, file: FileId, from: Span) -> Result<Self, Diagnostic> {
        Ok(Self { references: one_reference_deeper(self.references, from)?, ..Self::of(file) })
    }

    /// One scope for each element of `collection`, or `None` if it is no collection.
    pub(super) fn iterations(
        &self,
        key: Option<&str>,
        value: &str,
        collection: &Node,
        is_set: bool,
    ) -> Option<Vec<Self>> {
        let keys: Vec<NodeKind> = match &collection.kind {
            NodeKind::List(items) if is_set => items.iter().map(|item| item.kind.clone()).collect(),
            NodeKind::List(items) => {
                (0..items.len()).map(|index| NodeKind::Number(index.into())).collect()
            }
            NodeKind::Map(members) => {
                members.iter().map(|member| NodeKind::String(member.key.clone())).collect()
            }
            _ => return None,
        };
        let mut elements: Vec<_> = keys
            .into_iter()
            .map(|key| Node::new(key, collection.span))
            .zip(collection.children())
            .collect();
        // Terraform visits a map in the order of its keys, which decides the order of generated
        // rules.
        elements.sort_by(|(a, _), (b, _)| a.text().cmp(&b.text()));
        let scope = |(index, element): (Node, &Node)| {
            let mut scope = self.clone();
            scope.bind(key.unwrap_or_default(), index);
            scope.bind(value, element.clone());
            scope
        };
        Some(elements.into_iter().map(scope).collect())
    }
}
