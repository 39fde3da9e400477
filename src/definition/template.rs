//! The values of `Parameters`, `Output`, `Assign` and the like.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::expression::Expression;
use super::expression::signatures::SignatureType;
use super::path::{Path, iter_unquoted_chars, unescape_until};
use crate::collections::ShortList;
use crate::source::Span;
use crate::text::find_closest;
use crate::value::{Accessor, PartialValue, ReferencePath};

/// A JSON value in which some parts are worked out when the state runs.
#[derive(Clone, Debug)]
pub enum Template {
    Literal(PartialValue),
    List(Vec<Template>),
    Object(Vec<(Arc<str>, Template)>),
    Computed(Arc<Computed>),
    /// A fixed value that holds a placeholder with no value.
    Unresolved {
        name: String,
        written: String,
    },
}

/// A part of a template that is worked out when the state runs.
#[derive(Debug)]
pub struct Computed {
    /// As AWS names it in an error: `Choices[0]/Output/total`.
    pub field: String,
    pub source: Computation,
    pub span: Span,
}

/// How a computed part of a template gets its value.
#[derive(Debug)]
pub enum Computation {
    Jsonata(Box<Expression>),
    /// The value of a `"key.$"` member, with its text.
    JsonPath(String, Argument),
    /// The name of a placeholder that has no value.
    Unresolved(String),
}

/// A path, a literal, or a call of a `States.*` function.
#[derive(Debug)]
pub enum Argument {
    Literal(PartialValue),
    /// A quoted string, split at its unescaped `{}`.
    Text(Vec<String>),
    /// A quoted template of `States.Format` with an unescaped brace outside `{}`.
    MalformedTemplate,
    Path(Path),
    Call(&'static str, Vec<Argument>),
}

impl Template {
    pub fn members(&self) -> &[(Arc<str>, Self)] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    /// Of repeated keys the last one counts.
    pub fn member(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|(name, _)| **name == *key).map(|(_, member)| member)
    }

    pub fn computed(&self) -> ShortList<&Arc<Computed>> {
        let mut found = ShortList::new();
        self.collect_computed(&mut found);
        found
    }

    fn collect_computed<'t>(&'t self, found: &mut ShortList<&'t Arc<Computed>>) {
        match self {
            Self::Literal(_) | Self::Unresolved { .. } => {}
            Self::List(items) => items.iter().for_each(|item| item.collect_computed(found)),
            Self::Object(members) => {
                members.iter().for_each(|(_, own)| own.collect_computed(found))
            }
            Self::Computed(computed) => found.push(computed),
        }
    }
}

impl Computed {
    /// For a `"key.$"` member that is a bare path ending in an index: the array that it indexes.
    /// There, and nowhere else, an index past the end gives null.
    pub fn indexed_array(&self) -> Option<ReferencePath> {
        let Computation::JsonPath(_, Argument::Path(path)) = &self.source else { return None };
        let (last, parent) = path.address.steps.split_last()?;
        (self.field.ends_with(".$")
            && path.query.is_empty()
            && matches!(last, Accessor::Index(0..)))
        .then(|| path.address.prefix(parent.len()))
    }
}

impl Computation {
    pub fn text(&self) -> &str {
        match self {
            Self::Jsonata(expression) => &expression.text,
            Self::JsonPath(text, _) | Self::Unresolved(text) => text,
        }
    }

    pub fn uses_chance(&self) -> bool {
        match self {
            Self::Jsonata(expression) => expression.chance_calls > 0,
            Self::JsonPath(_, argument) => argument.uses_chance(),
            Self::Unresolved(_) => false,
        }
    }

    pub fn reads(&self) -> ShortList<&ReferencePath> {
        match self {
            Self::Jsonata(expression) => expression.reads.iter().collect(),
            Self::JsonPath(_, argument) => argument.reads(),
            Self::Unresolved(_) => ShortList::new(),
        }
    }
}

/// The signature of an intrinsic function.
pub struct Intrinsic {
    pub name: &'static str,
    pub arity: RangeInclusive<usize>,
    /// The types of its first arguments. Any further one may have any type.
    pub parameters: &'static [SignatureType],
    pub result: SignatureType,
}

static INTRINSICS: [Intrinsic; 18] = {
    use SignatureType::{Any, Array, Boolean, Number, Object, Text};
    [
        Intrinsic::new("Array", 0..=usize::MAX, &[], Array),
        Intrinsic::new("ArrayContains", 2..=2, &[Array], Boolean),
        Intrinsic::new("ArrayGetItem", 2..=2, &[Array, Number], Any),
        Intrinsic::new("ArrayLength", 1..=1, &[Array], Number),
        Intrinsic::new("ArrayPartition", 2..=2, &[Array, Number], Array),
        Intrinsic::new("ArrayRange", 3..=3, &[Number; 3], Array),
        Intrinsic::new("ArrayUnique", 1..=1, &[Array], Array),
        Intrinsic::new("Base64Decode", 1..=1, &[Text], Text),
        Intrinsic::new("Base64Encode", 1..=1, &[Text], Text),
        Intrinsic::new("Format", 1..=usize::MAX, &[Text], Text),
        Intrinsic::new("Hash", 2..=2, &[], Text),
        Intrinsic::new("JsonMerge", 3..=3, &[Object, Object, Boolean], Object),
        Intrinsic::new("JsonToString", 1..=1, &[], Text),
        Intrinsic::new("MathAdd", 2..=2, &[Number; 2], Number),
        Intrinsic::new("MathRandom", 2..=3, &[Number; 3], Number),
        Intrinsic::new("StringSplit", 2..=2, &[Text; 2], Array),
        Intrinsic::new("StringToJson", 1..=1, &[Text], Any),
        Intrinsic::new("UUID", 0..=0, &[], Text),
    ]
};

impl Intrinsic {
    const fn new(
        name: &'static str,
        arity: RangeInclusive<usize>,
        parameters: &'static [SignatureType],
        result: SignatureType,
    ) -> Self {
        Self { name, arity, parameters, result }
    }

    /// `name` is without `States.`.
    pub fn find(name: &str) -> Option<&'static Self> {
        INTRINSICS.iter().find(|intrinsic| intrinsic.name == name)
    }
}

/// AWS's limit on intrinsic functions inside one another.
const NESTED_CALLS: usize = 10;

impl Argument {
    /// A path or a `States.*` call.
    pub fn parse(text: &str) -> Result<Self, String> {
        match Self::parse_nested(text, 0) {
            Ok(Self::Literal(_) | Self::Text(_)) => {
                Err("it is neither a path nor a `States.` function".to_owned())
            }
            parsed => parsed,
        }
    }

    fn parse_nested(text: &str, depth: usize) -> Result<Self, String> {
        let text = text.trim();
        if let Some(quoted) = text.strip_prefix('\'') {
            return Self::text(quoted);
        }
        if text.starts_with('$') {
            return Path::parse(text).map(Self::Path);
        }
        let Some(call) = text.strip_prefix("States.") else {
            let literal = serde_json::from_str(text).ok().filter(|value: &PartialValue| {
                value.is_number() || value.is_boolean() || value.is_null()
            });
            return literal
                .map(Self::Literal)
                .ok_or_else(|| format!("`{text}` is neither a path nor a `States.` function"));
        };
        let (name, inside) = call
            .strip_suffix(')')
            .and_then(|call| call.split_once('('))
            .ok_or("a parenthesis is missing")?;
        let Some(&Intrinsic { name, .. }) = Intrinsic::find(name.trim()) else {
            let suggestion = find_closest(name, INTRINSICS.iter().map(|known| known.name))
                .map(|near| format!("; did you mean `States.{near}`?"));
            return Err(format!(
                "there is no function `States.{name}`{}",
                suggestion.unwrap_or_default()
            ));
        };
        if depth == NESTED_CALLS {
            return Err(format!("it nests more than {NESTED_CALLS} functions"));
        }
        let arguments = split_arguments(inside).into_iter().enumerate().map(|(index, text)| {
            Ok(match Self::parse_nested(text, depth + 1)? {
                Self::Text(_) if name == "Format" && index == 0 && has_unescaped_brace(text) => {
                    Self::MalformedTemplate
                }
                argument => argument,
            })
        });
        Ok(Self::Call(name, arguments.collect::<Result<_, String>>()?))
    }

    fn text(mut rest: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut piece = String::new();
        loop {
            let (run, stop) = unescape_until(rest, |c| matches!(c, '\'' | '{'));
            piece.push_str(&run);
            if let Some(after) = stop.strip_prefix("{}") {
                pieces.push(std::mem::take(&mut piece));
                rest = after;
            } else if let Some(after) = stop.strip_prefix('{') {
                piece.push('{');
                rest = after;
            } else if stop == "'" {
                pieces.push(piece);
                return Ok(Self::Text(pieces));
            } else {
                return Err("a quoted string does not end with its closing quote".to_owned());
            }
        }
    }

    fn reads(&self) -> ShortList<&ReferencePath> {
        match self {
            Self::Literal(_) | Self::Text(_) | Self::MalformedTemplate => ShortList::new(),
            Self::Path(path) => ShortList::from([&path.address]),
            Self::Call(_, arguments) => arguments.iter().flat_map(Self::reads).collect(),
        }
    }

    pub fn uses_chance(&self) -> bool {
        let Self::Call(name, arguments) = self else { return false };
        matches!(*name, "UUID" | "MathRandom") || arguments.iter().any(Self::uses_chance)
    }
}

/// Whether `template` has a brace that is neither escaped nor part of `{}`.
fn has_unescaped_brace(mut template: &str) -> bool {
    loop {
        let (_, rest) = unescape_until(template, |c| matches!(c, '{' | '}'));
        match rest.strip_prefix("{}") {
            Some(after) => template = after,
            None => return !rest.is_empty(),
        }
    }
}

fn split_arguments(text: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, c) in iter_unquoted_chars(text) {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        if c == ',' && depth == 0 {
            arguments.push(&text[start..at]);
            start = at + 1;
        }
    }
    if !text.trim().is_empty() {
        arguments.push(&text[start..]);
    }
    arguments
}
