//! YAML as a positioned tree, with aliases and merge keys resolved and tags in CloudFormation's
//! long form.

use compact_str::CompactString;
use granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::diagnostic::Diagnostic;
use super::expansion_budget::ExpansionBudget;
use super::foreign::paste_hint;
use super::json::too_deep;
use super::location::{FileId, Span};
use super::splice::Spliced;
use super::tree::{Member, Node, NodeKind};
use crate::collections::{HashMap, HashSet};
use crate::limits;

/// The documents of a YAML file.
pub(super) fn parse(
    file: FileId,
    text: &str,
    allowance: &mut ExpansionBudget,
) -> Result<Vec<Node>, Diagnostic> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        file,
        text,
        anchors: HashMap::default(),
        allowance,
    };
    let mut documents = Vec::new();
    while let Some(document) = builder.next_node(0)? {
        documents.push(document);
    }
    Ok(documents)
}

/// The documents of a text that has had placeholders put into it.
pub(super) fn parse_spliced(
    file: FileId,
    text: &Spliced,
    allowance: &mut ExpansionBudget,
) -> Result<Vec<Node>, Diagnostic> {
    // Braces would end a flow mapping, so an unresolved `${name}` is parsed as `$(name)`.
    let mut masked = text.text().to_owned();
    let mut masks = Vec::new();
    for (hole, placeholder) in text.holes_in(0..masked.len()) {
        if placeholder.filling.is_none() {
            let written = &text.text()[hole.clone()];
            let mask = written.replace('{', "(").replace('}', ")");
            masked.replace_range(hole.clone(), &mask);
            masks.push((mask, written));
        }
    }
    masks.sort();
    masks.dedup();
    let mut documents = parse(file, &masked, allowance).map_err(|fault| Diagnostic {
        span: fault.span.map(|span| text.span(span.range())),
        ..fault
    })?;
    for document in &mut documents {
        reposition(document, text, &masks);
    }
    Ok(documents)
}

/// Gives a tree the positions and the placeholders of the text that it was parsed from.
fn reposition(node: &mut Node, text: &Spliced, masks: &[(String, &str)]) {
    let unmask = |written: &mut CompactString| {
        for (mask, original) in masks {
            if written.contains("$(") {
                *written = written.replace(mask, original).into();
            }
        }
    };
    match &mut node.kind {
        NodeKind::Map(members) => {
            for member in members {
                member.key_span = text.span(member.key_span.range());
                unmask(&mut member.key);
            }
        }
        NodeKind::String(scalar) | NodeKind::Plain(scalar) => {
            unmask(scalar);
            node.placeholders = text.placeholders_in(node.span.range());
        }
        _ => {}
    }
    node.span = text.span(node.span.range());
    for child in node.children_mut() {
        reposition(child, text, masks);
    }
}

/// Builds nodes from the parser's events.
struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    file: FileId,
    text: &'a str,
    anchors: HashMap<usize, Node>,
    allowance: &'a mut ExpansionBudget,
}

impl Builder<'_> {
    /// The next node, or `None` where the enclosing collection or the file ends.
    fn next_node(&mut self, depth: usize) -> Result<Option<Node>, Diagnostic> {
        while let Some(event) = self.parser.next_event() {
            let (event, place) = event.map_err(|error| self.syntax_fault(&error))?;
            let span = Span::new(self.file, place.byte_range().unwrap_or_default());
            if depth > limits::NESTING {
                return Err(too_deep(span));
            }
            let (kind, anchor, tag) = match event {
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let is_plain = matches!(style, ScalarStyle::Plain { .. });
                    let is_typed =
                        is_plain && tag.as_ref().is_none_or(|tag| tag.core_suffix() != Some("str"));
                    (
                        if is_typed {
                            NodeKind::Plain(value.into())
                        } else {
                            NodeKind::String(value.into())
                        },
                        anchor_id,
                        tag,
                    )
                }
                Event::SequenceStart { anchor_id, tag, .. } => {
                    (NodeKind::List(self.items(depth)?), anchor_id, tag)
                }
                Event::MappingStart { anchor_id, tag, .. } => {
                    (NodeKind::Map(self.members(depth)?), anchor_id, tag)
                }
                Event::Alias { anchor_id, .. } => {
                    return self.alias(anchor_id, span, depth).map(Some);
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    break;
                }
                _ => continue,
            };
            let node = tagged(
                self.include_first_dash(spanning_children(Node::new(kind, span))),
                tag.as_deref(),
            );
            if anchor != 0 {
                self.allowance.spend(node.weight(), span)?;
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn include_first_dash(&self, mut node: Node) -> Node {
        // The parser starts a sequence that is level with its key at the first item, which would give the two one span.
        if node.items().first().is_some_and(|first| first.span.start == node.span.start)
            && let Some(before) = self.text.get(..node.span.start as usize)
            && let Some(before_dash) = before.trim_end().strip_suffix('-')
        {
            node.span.start = before_dash.len() as u32;
        }
        node
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node, Diagnostic> {
        let node = self.anchors.get(&anchor).ok_or_else(|| {
            Diagnostic::unreadable("this alias refers to its own container", span)
        })?;
        self.allowance.spend(node.weight(), span)?;
        if depth + node.depth() > limits::NESTING {
            return Err(too_deep(span));
        }
        Ok(node.clone())
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>, Diagnostic> {
        std::iter::from_fn(|| self.next_node(depth + 1).transpose()).collect()
    }

    fn members(&mut self, depth: usize) -> Result<Vec<Member>, Diagnostic> {
        let mut members = Vec::new();
        let mut merged = Vec::new();
        while let Some(key) = self.next_node(depth + 1)? {
            let Some(value) = self.next_node(depth + 1)? else { break };
            match key.kind {
                NodeKind::Plain(name) if name == "<<" => {
                    let maps = value.as_list().unwrap_or(std::slice::from_ref(&value));
                    merged.extend(maps.iter().flat_map(Node::members).cloned());
                }
                NodeKind::Plain(name) | NodeKind::String(name) => {
                    members.push(Member { key: name, key_span: key.span, value })
                }
                _ => members.push(Member {
                    key: key.interpolated().into(),
                    key_span: key.span,
                    value,
                }),
            }
        }
        if !merged.is_empty() {
            let mut taken: HashSet<_> = members.iter().map(|member| member.key.clone()).collect();
            members.extend(merged.into_iter().filter(|member| taken.insert(member.key.clone())));
        }
        Ok(members)
    }

    fn syntax_fault(&self, error: &ScanError) -> Diagnostic {
        let at = self.text.floor_char_boundary(error.marker().byte_offset().unwrap_or_default());
        let fault = Diagnostic::unreadable(
            format!("not valid YAML: {}", error.info()),
            Span::new(self.file, at..at + 1),
        );
        let line_start = self.text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        match self.text[line_start..].lines().next() {
            Some(line) if line.contains(": {%") => {
                fault.help("in YAML, put quotes around a {% ... %} expression")
            }
            Some(line) if line.starts_with('\t') => {
                fault.help("YAML is indented with spaces, not tabs")
            }
            _ => Diagnostic {
                help: self.text[..line_start]
                    .lines()
                    .last()
                    .into_iter()
                    .chain(self.text[line_start..].lines().next())
                    .find_map(paste_hint)
                    .map(Box::from),
                ..fault
            },
        }
    }
}

/// A collection's event only marks where it starts.
fn spanning_children(mut node: Node) -> Node {
    let end = node.children().map(|child| child.span.end).max();
    node.span.end = node.span.end.max(end.unwrap_or_default());
    node
}

fn tagged(node: Node, tag: Option<&Tag>) -> Node {
    let Some(tag) = tag.filter(|tag| tag.is_custom() && !tag.suffix().is_empty()) else {
        return node;
    };
    let key = match tag.suffix() {
        name @ ("Ref" | "Condition") => name.to_owned(),
        name => format!("Fn::{name}"),
    };
    let span = node.span;
    Node::implied_map([(&key, node)], span)
}
