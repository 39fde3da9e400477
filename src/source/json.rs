//! JSON with comments and trailing commas, as a positioned tree.

use std::borrow::Cow;
use std::ops::Range;

use compact_str::CompactString;
use jsonc_parser::ast::{self, ObjectPropName};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions};

use super::diagnostic::Diagnostic;
use super::foreign;
use super::location::Span;
use super::splice::Spliced;
use super::tree::{Member, Node, NodeKind};
use crate::limits;

pub const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(source: &Spliced) -> Result<Node, Diagnostic> {
    let masked = masked(source);
    let parsed = jsonc_parser::parse_to_ast(&masked, &CollectOptions::default(), &SYNTAX);
    match parsed.map_err(|error| syntax_fault(source, &error))?.value {
        Some(value) => node(source, value, 0),
        None => Err(Diagnostic::unreadable("there is no JSON here", source.span(0..0))),
    }
}

/// Parses text that may also be the inside of an object or a list, as guides print it.
pub(super) fn parse_piece(source: &Spliced) -> Result<Node, Diagnostic> {
    parse(source).or_else(|fault| {
        let is_members = first_significant(source.text()).starts_with('"');
        let (open, close) = if is_members { ("{", "\n}") } else { ("[", "\n]") };
        let end = source.text().len();
        let mut wrapped = Spliced::at(open, source.span(0..0));
        wrapped.append(source);
        wrapped.append(&Spliced::at(close, source.span(end..end)));
        parse(&wrapped).map_err(|inner| if is_members { inner } else { fault })
    })
}

/// `text` from its first character that is neither white space nor part of a comment.
pub(super) fn first_significant(text: &str) -> &str {
    let mut rest = text.trim_start();
    loop {
        let closing = match rest.get(..2) {
            Some("//") => "\n",
            Some("/*") => "*/",
            _ => return rest,
        };
        rest = rest.split_once(closing).map_or("", |(_, after)| after.trim_start());
    }
}

/// The text with digits over each unresolved placeholder: they parse both inside and outside a
/// string.
fn masked(source: &Spliced) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(source.text());
    for (hole, _) in
        source.holes_in(0..text.len()).filter(|(_, placeholder)| placeholder.filling.is_none())
    {
        text.to_mut().replace_range(hole.clone(), &"1".repeat(hole.len()));
    }
    text
}

fn syntax_fault(source: &Spliced, error: &ParseError) -> Diagnostic {
    let range = error.range().start..error.range().end;
    let span = source.span(range.clone());
    if matches!(error.kind(), ParseErrorKind::NestingDepthExceeded) {
        return too_deep(span);
    }
    let fault = Diagnostic::unreadable(
        format!("not valid JSON: {}", error.kind().to_string().to_lowercase()),
        span,
    );
    let touching = source.holes_in(range.start.saturating_sub(1)..range.end + 1).next();
    match touching {
        Some((_, placeholder)) => fault.help(format!(
            "the JSON depends on the placeholder {}; give it a value that fits with --set",
            placeholder.name
        )),
        None => Diagnostic {
            help: foreign::json_hint(source.text(), range.start).map(Box::from),
            ..fault
        },
    }
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::unreadable(
        format!("nested deeper than the limit of {} levels", limits::NESTING),
        span,
    )
}

fn bytes(ranged: &impl Ranged) -> Range<usize> {
    ranged.start()..ranged.end()
}

fn node(source: &Spliced, value: ast::Value<'_>, depth: usize) -> Result<Node, Diagnostic> {
    let range = bytes(&value);
    let span = source.span(range.clone());
    if depth > limits::NESTING {
        return Err(too_deep(span));
    }
    let placeholders = match value {
        ast::Value::Array(_) | ast::Value::Object(_) => Box::default(),
        _ => source.placeholders_in(range.clone()),
    };
    let is_masked = placeholders.iter().any(|placeholder| placeholder.filling.is_none());
    let kind = match value {
        ast::Value::Array(array) => {
            let mut items = Vec::with_capacity(array.elements.len());
            for item in array.elements {
                items.push(node(source, item, depth + 1)?);
            }
            NodeKind::List(items)
        }
        ast::Value::Object(object) => {
            let mut members = Vec::with_capacity(object.properties.len());
            for property in object.properties {
                members.push(member(source, property, depth)?);
            }
            NodeKind::Map(members)
        }
        ast::Value::StringLit(_) if is_masked => NodeKind::String(unmasked(source, range).into()),
        _ if is_masked => NodeKind::Plain(unmasked(source, range).into()),
        ast::Value::StringLit(string) => NodeKind::String(CompactString::new(&string.value)),
        ast::Value::NumberLit(number) => {
            let invalid = |_| {
                Diagnostic::unreadable(
                    format!("{} is not a number that JSON allows", number.value),
                    span,
                )
            };
            NodeKind::Number(number.value.parse().map_err(invalid)?)
        }
        ast::Value::BooleanLit(flag) => NodeKind::Bool(flag.value),
        ast::Value::NullKeyword(_) => NodeKind::Null,
    };
    Ok(Node { kind, span, placeholders })
}

fn member(
    source: &Spliced,
    property: ast::ObjectProp<'_>,
    depth: usize,
) -> Result<Member, Diagnostic> {
    let range = bytes(&property.name);
    let key = match property.name {
        _ if is_masked(source, range.clone()) => unmasked(source, range.clone()).into(),
        ObjectPropName::String(string) => CompactString::new(&string.value),
        ObjectPropName::Word(word) => word.value.into(),
    };
    Ok(Member {
        key,
        key_span: source.span(range),
        value: node(source, property.value, depth + 1)?,
    })
}

fn is_masked(source: &Spliced, range: Range<usize>) -> bool {
    source.holes_in(range).any(|(_, placeholder)| placeholder.filling.is_none())
}

fn unmasked(source: &Spliced, range: Range<usize>) -> &str {
    source.text().get(range).unwrap_or_default().trim_matches('"')
}
