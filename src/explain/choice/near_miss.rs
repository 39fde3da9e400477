//! Renders the small differences that keep a value from matching.

use crate::analysis::diagnosis::{Conversion, PatternHint, StringDifference};
use crate::definition::Mismatch;
use crate::explain::text::annotation::{Annotation, help, note};
use crate::explain::text::value::{format_brief, quote_string};
use crate::value::PartialValue;

fn format_character(c: char) -> String {
    if c.is_ascii_graphic() {
        format!("`{c}`")
    } else {
        format!("{} (U+{:04X})", quote_string(&c.to_string()), u32::from(c))
    }
}

/// Returns a clause that completes "they differ ...".
pub(in crate::explain) fn describe_difference(difference: StringDifference) -> String {
    use StringDifference::*;
    let at = |index: usize| format!("at position {}", index + 1);
    match difference {
        Case => "only in letter case".to_owned(),
        OuterWhitespace => "only in white space at the start or end".to_owned(),
        CaseAndWhitespace => "only in letter case and white space".to_owned(),
        Quotes => "only by quotes inside the string".to_owned(),
        Normalization => {
            "in how an accent is encoded: as one character, or as a letter and a mark".to_owned()
        }
        Invisible { character, index } => {
            format!(
                "only by an invisible character, {}, {}",
                format_character(character),
                at(index)
            )
        }
        Insertion { character, index } => {
            format!("only by an extra {} {}", format_character(character), at(index))
        }
        Deletion { character, index } => {
            format!("only by a missing {} {}", format_character(character), at(index))
        }
        Substitution { actual, expected, index } => {
            let [actual, expected] = [actual, expected].map(format_character);
            format!("only {}: {actual} against {expected}", at(index))
        }
        Transposition { index } => format!("only by two swapped letters {}", at(index)),
        Suffix { index } => format!("from position {} on", index + 1),
    }
}

/// Describes how to supply `converted` in place of `actual`.
pub(super) fn describe_conversion(
    actual: &PartialValue,
    (conversion, converted): &(Conversion, PartialValue),
) -> String {
    match conversion {
        Conversion::ParseString => format!("send {} without quotes", format_brief(converted)),
        Conversion::NumberToBoolean => format!("send {converted} instead of {actual}"),
        Conversion::Stringify => {
            format!("send \"{actual}\" in quotes, or use the operator for its type")
        }
        Conversion::OnlyItem => "read the list's only item, with [0]".to_owned(),
        Conversion::Member(key) => format!("read its member `{key}`"),
    }
}

pub(super) fn describe_pattern_hint(hint: PatternHint) -> Annotation {
    match hint {
        PatternHint::Case => note("it would match but for letter case"),
        PatternHint::Whitespace => {
            note("it would match but for white space or an invisible character")
        }
        PatternHint::RegexSyntax => help("a pattern is no regular expression: only * is special"),
    }
}

/// Completes "..., which does not match the pattern: ...".
pub(super) fn describe_mismatch(subject: &str, mismatch: &Mismatch<'_>) -> String {
    let after = |matched: usize| {
        if matched == 0 {
            String::new()
        } else {
            format!("after {}, ", quote_string(&subject[..matched]))
        }
    };
    match *mismatch {
        Mismatch::Whole(_) => "with no * it matches only that very text".to_owned(),
        Mismatch::Start(expected) => format!("it does not start with {}", quote_string(expected)),
        Mismatch::Middle { expected, matched } => {
            format!("{}it does not contain {}", after(matched), quote_string(expected))
        }
        Mismatch::End { expected, matched } => {
            format!("{}it does not end with {}", after(matched), quote_string(expected))
        }
    }
}
