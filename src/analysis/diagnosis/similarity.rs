//! Classifies the small differences that keep a value from matching.

use std::cmp::Ordering;

use crate::definition::Pattern;
use crate::text::is_invisible;
use crate::value::PartialValue;

/// How two unequal strings nearly agree. Each `index` counts characters from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StringDifference {
    Case,
    OuterWhitespace,
    CaseAndWhitespace,
    Quotes,
    /// One string has a precomposed character where the other has a combining mark.
    Normalization,
    Invisible {
        character: char,
        index: usize,
    },
    Insertion {
        character: char,
        index: usize,
    },
    Deletion {
        character: char,
        index: usize,
    },
    Substitution {
        actual: char,
        expected: char,
        index: usize,
    },
    Transposition {
        index: usize,
    },
    /// The strings share a long prefix.
    Suffix {
        index: usize,
    },
}

/// How a value converts to the type that a test expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    ParseString,
    NumberToBoolean,
    Stringify,
    OnlyItem,
    Member(String),
}

/// Why a string may have been meant to match a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PatternHint {
    Case,
    Whitespace,
    /// The pattern looks like a regular expression.
    RegexSyntax,
}

/// Returns `None` unless the unequal strings `actual` and `expected` are similar.
pub fn compare_strings(actual: &str, expected: &str) -> Option<StringDifference> {
    const MAX_EDIT_DISTANCE_BYTES: usize = 400;
    const LONG_PREFIX: usize = 40;
    if actual.len().abs_diff(expected.len()) > 16 {
        return None;
    }
    let strip_invisible = |text: &str| text.replace(|c| is_invisible(c) || c == ' ', "");
    let index = actual.chars().zip(expected.chars()).take_while(|(a, b)| a == b).count();
    let left = actual.chars().nth(index);
    let right = expected.chars().nth(index);
    let is_combining = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
    let count_letters = |text: &str| text.chars().filter(|&c| !is_combining(c)).count();
    Some(if actual.to_lowercase() == expected.to_lowercase() {
        StringDifference::Case
    } else if actual.trim() == expected.trim() {
        StringDifference::OuterWhitespace
    } else if actual.trim().to_lowercase() == expected.trim().to_lowercase() {
        StringDifference::CaseAndWhitespace
    } else if strip_invisible(actual) == strip_invisible(expected) {
        let character = left.into_iter().chain(right).find(|&c| is_invisible(c)).unwrap_or(' ');
        StringDifference::Invisible { character, index }
    } else if actual.trim_matches(['"', '\'']) == expected.trim_matches(['"', '\'']) {
        StringDifference::Quotes
    } else if actual.contains(is_combining) != expected.contains(is_combining)
        && count_letters(actual) == count_letters(expected)
        && !left?.is_ascii() | !right?.is_ascii()
    {
        StringDifference::Normalization
    } else if actual.len() > MAX_EDIT_DISTANCE_BYTES || strsim::osa_distance(actual, expected) > 1 {
        (index > LONG_PREFIX).then_some(StringDifference::Suffix { index })?
    } else if expected.chars().count() < 3 {
        return None;
    } else {
        match actual.chars().count().cmp(&expected.chars().count()) {
            Ordering::Greater => StringDifference::Insertion { character: left?, index },
            Ordering::Less => StringDifference::Deletion { character: right?, index },
            Ordering::Equal if strsim::levenshtein(actual, expected) == 1 => {
                StringDifference::Substitution { actual: left?, expected: right?, index }
            }
            Ordering::Equal => StringDifference::Transposition { index },
        }
    })
}

/// Parses `text` as JSON for anything but a string. A boolean may be in any letter case.
pub fn parse_embedded_json(text: &str) -> Option<PartialValue> {
    text.parse()
        .ok()
        .or_else(|| text.trim().to_lowercase().parse().ok().filter(PartialValue::is_boolean))
        .filter(|parsed| !parsed.is_string())
}

/// Returns the conversion of `actual` whose result satisfies `is_expected`, with that result.
pub fn find_conversion(
    actual: &PartialValue,
    is_expected: impl Fn(&PartialValue) -> bool,
) -> Option<(Conversion, PartialValue)> {
    let (conversion, converted) = match actual {
        PartialValue::String(text) => (Conversion::ParseString, parse_embedded_json(text)?),
        PartialValue::Number(number)
            if is_expected(&true.into()) && matches!(number.as_u64(), Some(0 | 1)) =>
        {
            (Conversion::NumberToBoolean, (number.as_u64() == Some(1)).into())
        }
        PartialValue::Number(_) | PartialValue::Bool(_) => {
            (Conversion::Stringify, actual.to_string().into())
        }
        PartialValue::Array(items) if items.len() == 1 => (Conversion::OnlyItem, items[0].clone()),
        PartialValue::Object(members) => {
            let mut candidates = members.iter().filter(|pair| is_expected(&pair.value));
            let pair = candidates.next().filter(|_| candidates.next().is_none())?;
            (Conversion::Member(pair.key.to_string()), pair.value.clone())
        }
        _ => return None,
    };
    is_expected(&converted).then_some((conversion, converted))
}

/// Returns the hint for a `subject` that does not match `pattern`.
pub fn find_pattern_hint(subject: &str, pattern: &Pattern) -> Option<PatternHint> {
    const REGEX_TOKENS: [&str; 7] = ["?", ".*", ".+", "[", "|", r"\d", "%"];
    let text = &pattern.text;
    if Pattern::new(&text.to_lowercase()).check(&subject.to_lowercase()).is_ok() {
        Some(PatternHint::Case)
    } else if pattern.check(subject.replace(is_invisible, "").trim()).is_ok() {
        Some(PatternHint::Whitespace)
    } else {
        let is_anchored = text.starts_with('^') || text.ends_with('$');
        (is_anchored || REGEX_TOKENS.iter().any(|token| text.contains(token)))
            .then_some(PatternHint::RegexSyntax)
    }
}
