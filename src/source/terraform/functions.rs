//! The Terraform functions that definitions are commonly built with.

use hcl_edit::expr::FuncCall;
use serde_json::Value;

use super::expression::Evaluator;
use super::operators::{flag, number, number_kind};
use super::term::{Bindings, Term};
use crate::collections::IndexMap;
use crate::source::diagnostic::Diagnostic;
use crate::source::formula::Formula;
use crate::source::location::{FileId, Span};
use crate::source::splice::Spliced;
use crate::source::tree::{Node, NodeKind, Placeholder};
use crate::source::yaml_1_1::yaml_boolean;
use crate::source::{json, yaml};

impl Evaluator<'_, '_> {
    /// `None` for a function or an argument that only Terraform can work out.
    pub(super) fn call(
        &mut self,
        call: &FuncCall,
        scope: &Bindings,
        span: Span,
    ) -> Result<Option<Term>, Diagnostic> {
        let mut terms = call
            .args
            .iter()
            .map(|argument| self.term(argument, scope))
            .collect::<Result<Vec<_>, _>>()?;
        if call.args.expand_final() {
            let Some(Term::Tree(Node { kind: NodeKind::List(items), .. })) = terms.pop() else {
                return Ok(None);
            };
            terms.extend(items.into_iter().map(Term::Tree));
        }
        let nodes: Vec<Node> = terms.iter().cloned().map(Term::into_node).collect();
        let first = terms.into_iter().next().unwrap_or(Term::Tree(Node::new(NodeKind::Null, span)));
        let is_list = |node: &Node| node.as_list().is_some();
        let function = call.name.name.as_str();
        if let Some(selector) = find_selector(function, &nodes) {
            self.loader.variability.add_selection(selector.span);
            if function.ends_with("file") {
                self.loader.variability.add_source(Formula::Unread);
            }
        }
        Ok(match (function, nodes.as_slice()) {
            ("jsonencode", [value]) => Some(Term::Encoded(value.clone())),
            ("jsondecode", [_]) => json::parse(&first.into_text()).ok().map(Term::Tree),
            ("yamldecode", [text]) => self.yaml(first.into_text(), text.span)?,
            ("file" | "templatefile", [path, ..]) if self.withhold_file(path) => None,
            ("sensitive", [_]) if self.loader.withhold_value() => None,
            ("file", [path]) if !path.is_unresolved() => Some(self.file_text(path)?),
            ("templatefile", [path, variables]) if !path.is_unresolved() => {
                let file = self.include(path)?;
                Some(self.render_file(file, variables, scope, span)?)
            }
            ("replace", [_, from, to]) => {
                self.replace(&first.into_text(), from, to)?.map(|text| Term::Text(text, span))
            }
            ("tostring", [value]) if !value.is_null() => Some(Term::Text(first.into_text(), span)),
            (name @ ("chomp" | "trimspace"), [_]) => {
                Some(Term::Text(trimmed(&first.into_text(), name), span))
            }
            ("join", [separator, list]) if is_list(list) => {
                Some(Term::Text(joined(separator, list.items()), span))
            }
            ("toset", [list]) if is_list(list) => {
                self.set_of(list.items().to_vec(), span).map(Term::Tree)
            }
            ("tolist" | "tomap", [collection]) if is_uniform(collection) => {
                Some(Term::Tree(Node { span, ..collection.clone() }))
            }
            ("sensitive" | "nonsensitive", [_]) => Some(first),
            ("lookup", [map, key, default]) if map.as_map().is_some() && !key.is_unresolved() => {
                let found = map.get(&key.interpolated()).unwrap_or(default);
                Some(Term::Tree(found.clone().through(&key.placeholders)))
            }
            ("merge", maps) if maps.iter().all(|map| map.as_map().is_some() || map.is_null()) => {
                Some(Term::Tree(merged(maps, span)))
            }
            ("concat", lists) if lists.iter().all(is_list) => Some(Term::Tree(Node::new(
                NodeKind::List(lists.iter().flat_map(Node::items).cloned().collect()),
                span,
            ))),
            ("length", [collection]) if collection.text().is_none() => {
                let mut influences = Vec::new();
                collection.collect_placeholders(&mut influences);
                influences.retain(Placeholder::is_adjustable);
                let length =
                    Node::new(NodeKind::Number(collection.children().count().into()), span);
                Some(Term::Tree(length.through(&influences)))
            }
            (name, [operand]) if !operand.is_unresolved() => {
                converted(name, operand).map(|kind| Term::derived(kind, span, &nodes))
            }
            _ => None,
        })
    }

    fn withhold_file(&mut self, path: &Node) -> bool {
        self.loader.withhold_file(&self.instance.root.join(path.interpolated()))
    }

    fn include(&mut self, path: &Node) -> Result<FileId, Diagnostic> {
        self.loader.include(&self.instance.root.join(path.interpolated()), path.span)
    }

    /// Terraform leaves `${...}` in such a file alone, so something else must be meant to fill it.
    fn file_text(&mut self, path: &Node) -> Result<Term, Diagnostic> {
        let file = self.include(path)?;
        let text = self.loader.files.text(file);
        let resolve = self.resolver();
        Ok(Term::Text(
            self.loader.expand(&Spliced::whole_file(file, &text), &resolve)?,
            Span::new(file, 0..text.len()),
        ))
    }

    fn yaml(&mut self, text: Spliced, span: Span) -> Result<Option<Term>, Diagnostic> {
        let documents = yaml::parse_spliced(span.file, &text, &mut self.loader.allowance)?;
        let Some(mut document) = documents.into_iter().next() else { return Ok(None) };
        Ok(settle_yaml(&mut document).map(|()| Term::Tree(document)))
    }

    fn replace(
        &mut self,
        text: &Spliced,
        from: &Node,
        to: &Node,
    ) -> Result<Option<Spliced>, Diagnostic> {
        let pattern = from.interpolated();
        let is_regex = pattern.len() > 1 && pattern.starts_with('/') && pattern.ends_with('/');
        if is_regex || pattern.is_empty() || from.is_unresolved() {
            self.loader.rewritten.insert(text.span(0..0).file);
            return Ok(None);
        }
        let replacement = Term::Tree(to.clone()).into_text();
        let matches = text.text().match_indices(&pattern).map(|(at, found)| at..at + found.len());
        let replaced = text.replaced(matches, |_| {
            self.loader.allowance.spend(replacement.text().len() + size_of::<Node>(), to.span)?;
            Ok(replacement.clone())
        });
        replaced.map(Some)
    }
}

/// Returns the operand with a default that `function` does not merely copy into its result.
fn find_selector<'n>(function: &str, operands: &'n [Node]) -> Option<&'n Node> {
    let is_definition = |operand: &&Node| operand.text().is_some_and(|text| text.contains('{'));
    let selectors = match (function, operands) {
        ("replace", [text, from, _]) => {
            [Some(text).filter(|text| !is_definition(text)), Some(from)]
        }
        ("lookup", [_, key, _]) => [Some(key), None],
        ("file" | "templatefile" | "lower" | "upper" | "length", [first, ..]) => {
            [Some(first), None]
        }
        _ => [None; 2],
    };
    selectors.into_iter().flatten().find(|selector| selector.is_adjustable())
}

fn converted(function: &str, operand: &Node) -> Option<NodeKind> {
    match function {
        "tonumber" => number_kind(number(operand)?),
        "tobool" => flag(operand).map(NodeKind::Bool),
        "lower" => cased(operand.text()?, char::to_lowercase),
        "upper" => cased(operand.text()?, char::to_uppercase),
        _ => None,
    }
}

/// Terraform maps one letter to one letter, so a text in which Unicode does otherwise is unknown.
fn cased<Letters: ExactSizeIterator<Item = char>>(
    text: &str,
    change: fn(char) -> Letters,
) -> Option<NodeKind> {
    let letters =
        text.chars().map(change).map(|mut letters| (letters.len() == 1).then(|| letters.next())?);
    Some(NodeKind::String(letters.collect::<Option<String>>()?.into()))
}

fn merged(maps: &[Node], span: Span) -> Node {
    let by_key: IndexMap<_, _> =
        maps.iter().flat_map(Node::members).map(|member| (&member.key, member)).collect();
    Node::new(NodeKind::Map(by_key.into_values().cloned().collect()), span)
}

/// Types the unquoted scalars as `yamldecode` does. `None` for a number that it may read otherwise.
fn settle_yaml(node: &mut Node) -> Option<()> {
    if let NodeKind::Plain(text) = &node.kind
        && !node.is_unresolved()
    {
        let letter = ["n", "N", "y", "Y"]
            .iter()
            .position(|letter| text == letter)
            .map(|position| position >= 2);
        node.kind = match (yaml_boolean(text).or(letter), node.to_value()) {
            (Some(flag), _) => NodeKind::Bool(flag),
            (_, Value::Number(_)) => NodeKind::Number(text.parse().ok()?),
            (_, Value::Null) => NodeKind::Null,
            _ => NodeKind::String(text.clone()),
        };
    }
    node.children_mut().try_for_each(settle_yaml)
}

fn trimmed(text: &Spliced, function: &str) -> Spliced {
    let whole = text.text();
    if function == "chomp" {
        return text.part(0..whole.trim_end_matches(['\r', '\n']).len());
    }
    let end = whole.trim_end().len();
    text.part(end - whole.trim().len()..end)
}

fn joined(separator: &Node, items: &[Node]) -> Spliced {
    let mut text = Spliced::at("", separator.span);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            text.append(&Term::Tree(separator.clone()).into_text());
        }
        text.append(&Term::Tree(item.clone()).into_text());
    }
    text
}

/// Whether the items have one type, so that Terraform converts none of them.
fn is_uniform(collection: &Node) -> bool {
    let mut kinds = collection.children().map(|item| std::mem::discriminant(&item.kind));
    let first = kinds.next();
    kinds.all(|kind| Some(kind) == first)
}
