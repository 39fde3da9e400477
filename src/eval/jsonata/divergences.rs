//! The arguments on which jsonata-core is known to differ from AWS, or on which AWS's result is not
//! recorded. Each makes the expression unknown; all other arguments pass.

use jsonata_core::evaluator::EvaluatorError;
use jsonata_core::value::JValue;

use super::errors::encode_unknown_reason;
use crate::limits;
use crate::value::{Limit, UnknownReason, Unsupported, UnsupportedArgument};

/// What a function gives.
pub(super) type Returned = Result<JValue, EvaluatorError>;

pub(super) fn throw(message: String) -> Returned {
    Err(EvaluatorError::EvaluationError(message))
}

pub(super) fn throw_unsupported(function: &str, argument: UnsupportedArgument) -> Returned {
    let function = if function.starts_with(char::is_alphabetic) {
        format!("${function}")
    } else {
        function.to_owned()
    };
    throw(encode_unknown_reason(&Unsupported::Argument { function, argument }.into()))
}

/// Takes a value, the name of what uses it, and its position among the arguments.
pub(super) fn checked(arguments: &[JValue]) -> Returned {
    let [value, JValue::String(user), JValue::Number(position)] = arguments else {
        return Ok(JValue::Undefined);
    };
    if value.as_str().is_some_and(|text| text.len() > limits::AWS_EXPRESSION_CHARS) {
        return throw(encode_unknown_reason(&UnknownReason::Limit(Limit::Memory)));
    }
    if &**user == ".." && matches!(value, JValue::Null) {
        let (code, side) = if *position == 0.0 { ("T2003", "left") } else { ("T2004", "right") };
        return throw(format!(
            "{code}: The {side} side of the range operator (..) must evaluate to an integer"
        ));
    }
    match find_divergence(user, *position as usize, value) {
        Some(argument) => throw_unsupported(user, argument),
        None => Ok(value.clone()),
    }
}

fn find_divergence(user: &str, position: usize, value: &JValue) -> Option<UnsupportedArgument> {
    let is_unusual_space = |c: char| c.is_whitespace() && !matches!(c, ' ' | '\t' | '\n' | '\r');
    let (is_odd, argument) = match (user, value) {
        ("&", _) => (has_long_fraction(value), UnsupportedArgument::LongFraction),
        ("substring" | "match", JValue::String(text)) => {
            (text.chars().any(|c| c.len_utf16() > 1), UnsupportedArgument::BeyondBasicPlane)
        }
        ("trim", JValue::String(text)) => {
            (text.contains(is_unusual_space), UnsupportedArgument::UnusualSpace)
        }
        ("decodeUrl", JValue::String(text)) => {
            (has_divergent_escape(text), UnsupportedArgument::Escape)
        }
        ("filter", JValue::Null) => (true, UnsupportedArgument::Null),
        ("reduce", JValue::Array(items)) => (items.is_empty(), UnsupportedArgument::EmptyList),
        ("spread", JValue::Array(items)) => {
            (items.iter().any(JValue::is_array), UnsupportedArgument::NestedList)
        }
        ("formatInteger" | "formatNumber", JValue::Number(number)) => {
            (number.abs() >= 1e21, UnsupportedArgument::HugeNumber)
        }
        ("formatBase", JValue::Number(number)) if number.fract() != 0.0 => {
            (true, UnsupportedArgument::Fraction)
        }
        ("formatBase" | "round", JValue::Number(number)) => {
            (number.abs() >= 1e21, UnsupportedArgument::HugeNumber)
        }
        ("parseInteger", JValue::String(text)) if position == 0 => {
            (text.starts_with("0x") || text.starts_with("0X"), UnsupportedArgument::Hexadecimal)
        }
        ("toMillis", JValue::String(picture)) if position == 1 => {
            (!picture.contains("[Y"), UnsupportedArgument::PictureWithoutYear)
        }
        ("toMillis", JValue::String(text)) => (rolls_over(text), UnsupportedArgument::NoSuchDate),
        _ => return None,
    };
    is_odd.then_some(argument)
}

/// AWS's `$string` rounds down at 15 digits. Whether it does so inside a value or under `&` is not
/// recorded.
pub(super) fn has_long_fraction(value: &JValue) -> bool {
    match value {
        JValue::Number(number) => {
            number.fract() != 0.0 && format!("{number:.14e}").parse() != Ok(*number)
        }
        JValue::Array(items) => items.iter().any(has_long_fraction),
        JValue::Object(members) => members.values().any(has_long_fraction),
        _ => false,
    }
}

/// JavaScript keeps the escape of a reserved character and refuses a broken one. Java takes `+` for
/// a space.
fn has_divergent_escape(text: &str) -> bool {
    let is_harmless = |after: &str| {
        let byte = after.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        byte.is_some_and(|byte| !b";/?:@&=+$,#".contains(&byte))
    };
    text.contains('+') || !text.split('%').skip(1).all(is_harmless)
}

/// 30 February and `24:00`, which jsonata-js takes as the day after.
fn rolls_over(text: &str) -> bool {
    let Some(date) = text.get(..10) else { return false };
    let is_date = |date: &str| date.parse::<chrono::NaiveDate>().is_ok();
    let is_past_month_end = !is_date(date)
        && date.get(..8).is_some_and(|month| is_date(&format!("{month}01")))
        && matches!(date.get(8..), Some("29" | "30" | "31"));
    is_past_month_end || text.get(10..13) == Some("T24")
}
