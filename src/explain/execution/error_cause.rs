//! Renders the `Cause` of an error.

use serde_json::Value;

use crate::execution::StateError;
use crate::text::{collapse_whitespace, shorten};

/// Formats the `Cause` of `error` on one line, with the JSON inside it unescaped. Returns `None`
/// if it is empty or unknown.
pub(super) fn format_cause(error: &StateError) -> Option<String> {
    const MAX_COLUMNS: usize = 600;
    let cause = error.cause.as_str().filter(|cause| !cause.trim().is_empty())?;
    let text = match parse_nested_json(cause.into(), 0) {
        Value::String(text) => collapse_whitespace(&text),
        Value::Object(members) if cause.len() > MAX_COLUMNS => {
            // An integration's Cause describes a whole resource, so truncation must spare these.
            let (diagnostic, others): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|(key, _)| is_diagnostic_key(key));
            Value::from_iter(diagnostic.into_iter().chain(others)).to_string()
        }
        value => value.to_string(),
    };
    Some(shorten(&text, MAX_COLUMNS).into_owned())
}

fn is_diagnostic_key(key: &str) -> bool {
    let key = key.to_lowercase();
    ["error", "cause", "reason", "message"].iter().any(|word| key.contains(word))
}

/// Replaces each string in `value` that holds a JSON object or array with its parsed value.
fn parse_nested_json(value: Value, depth: usize) -> Value {
    const MAX_DEPTH: usize = 32;
    let parse = |value| parse_nested_json(value, depth + 1);
    match value {
        _ if depth >= MAX_DEPTH => value,
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            serde_json::from_str(&text).map_or(Value::String(text), parse)
        }
        Value::Array(items) => items.into_iter().map(parse).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (key, parse(member))).collect()
        }
        _ => value,
    }
}
