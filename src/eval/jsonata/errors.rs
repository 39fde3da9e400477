//! Tells JSONata's own errors, which AWS quotes, from the limits and gaps of the library.

use super::request::ExpressionResult;
use crate::value::{Limit, UnknownReason, Unsupported};

/// The library passes only text through an error, so an unknown reason follows this prefix as JSON.
const UNKNOWN_PREFIX: &str = "\u{0}unknown ";

/// The message of an error that makes the expression unknown.
pub(super) fn encode_unknown_reason(unknown_reason: &UnknownReason) -> String {
    format!("{UNKNOWN_PREFIX}{}", serde_json::to_string(unknown_reason).unwrap_or_default())
}

pub(super) fn classify(message: &str) -> ExpressionResult {
    if let Some(unknown_reason) =
        message.split_once(UNKNOWN_PREFIX).and_then(|(_, json)| serde_json::from_str(json).ok())
    {
        return ExpressionResult::Unknown(unknown_reason);
    }
    let Some((code, text)) = split_code(message) else {
        return ExpressionResult::Unknown(UnknownReason::Unsupported(unsupported(message)));
    };
    match code {
        "D1011" | "U1001" => ExpressionResult::Unknown(UnknownReason::Limit(Limit::Depth)),
        "D2014" | "D2015" => ExpressionResult::Unknown(UnknownReason::Limit(Limit::Memory)),
        _ if code.starts_with(['U', 'S']) || text.contains("Invalid regex") => {
            ExpressionResult::Unknown(UnknownReason::Unsupported(unsupported(text)))
        }
        "T2001" | "T2002" if !text.contains('"') => {
            let code = if text.contains("left") { "T2001" } else { "T2002" };
            ExpressionResult::Threw(format!("{code}: {}", quote_word_after(text, "of the ")))
        }
        "T0410" if !text.contains('"') && !text.contains("function does") => {
            ExpressionResult::Threw(format!("{code}: {}", quote_word_after(text, "of function ")))
        }
        "T1006" => ExpressionResult::Threw("T1006: Attempted to invoke a non-function".to_owned()),
        _ => ExpressionResult::Threw(format!("{code}: {text}")),
    }
}

/// The library does not always put the code first.
fn split_code(message: &str) -> Option<(&str, &str)> {
    message.match_indices(':').find_map(|(colon, _)| {
        let code = message.get(colon.checked_sub(5)?..colon)?;
        let is_code = code.starts_with(|c: char| c.is_ascii_uppercase())
            && code[1..].bytes().all(|byte| byte.is_ascii_digit());
        is_code.then(|| (code, message[colon + 1..].trim_start()))
    })
}

fn quote_word_after(text: &str, lead: &str) -> String {
    let quoted = text.split_once(lead).and_then(|(before, rest)| {
        let (word, after) = rest.split_once(' ')?;
        Some(format!("{before}{lead}\"{}\" {after}", word.trim_start_matches('$')))
    });
    quoted.unwrap_or_else(|| text.to_owned())
}

fn unsupported(message: &str) -> Unsupported {
    if message.contains("regex") {
        let reason = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        return Unsupported::Regex(reason.to_owned());
    }
    Unsupported::Library(message.to_owned())
}
