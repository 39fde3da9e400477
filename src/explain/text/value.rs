//! Formats values for use in sentences.

use crate::eval::{ExpressionResult, Lookup};
pub use crate::lint::wording::{format_brief, format_optional, format_with_type};

pub fn quote_string(text: &str) -> String {
    format_brief(&text)
}

pub(crate) fn format_lookup(lookup: Lookup<'_>) -> String {
    if lookup == Lookup::Unsupplied { "?".to_owned() } else { format_optional(lookup.value()) }
}

pub(crate) fn format_result(result: &ExpressionResult) -> String {
    match result {
        ExpressionResult::Value(value, _) => format_brief(value),
        ExpressionResult::Nothing => "undefined".to_owned(),
        ExpressionResult::Function => "a function".to_owned(),
        ExpressionResult::Threw(_) => "an error".to_owned(),
        ExpressionResult::Unknown(_) => "?".to_owned(),
    }
}
