//! Small helpers for putting users' text into sentences.

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern as FuzzyPattern};
use nucleo_matcher::{Matcher, Utf32Str};
use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::path::Path;
use unicode_width::UnicodeWidthStr;

use unicode_width::UnicodeWidthChar;

/// Whether a terminal would act on `c`, or show it as nothing or as a plain space.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{a0}' | '\u{ad}' | '\u{61c}' | '\u{2000}'..='\u{200f}')
        || matches!(c, '\u{2028}'..='\u{202f}' | '\u{205f}'..='\u{206f}' | '\u{feff}')
}

/// `text` with its invisible characters written as JSON escapes, so that none reaches a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_invisible) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            c if is_invisible(c) => drop(write!(shown, "\\u{:04x}", u32::from(c))),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// `text` cut to at most `columns` terminal cells, with `…` where it was cut.
pub fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    let mut used = 0;
    let mut cut = 0;
    for (at, c) in text.char_indices() {
        if used < columns {
            cut = at;
        }
        used += c.width().unwrap_or(1);
        if used > columns {
            return if columns == 0 { "".into() } else { format!("{}…", &text[..cut]).into() };
        }
    }
    Cow::Borrowed(text)
}

/// `text` with each run of white space as one space.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "a, b and c", or "a, b, … and 12 more" for a long list.
pub fn format_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => words.push(format!("{more} more")),
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// "1 rule", "3 rules".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Splits an identifier at separators and at each capital after a small letter. The words are lowercase.
pub fn split_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for c in name.chars() {
        if follows_lowercase && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        follows_lowercase = c.is_lowercase();
    }
    spaced.split([' ', '_', '-']).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Returns whether a negating or an opposite prefix accounts for part of the edit distance between
/// two names, as in `INACTIVE` and `ACTIVE`, or `enableRule` and `disableRule`.
fn are_antonyms(left: &str, right: &str) -> bool {
    const NEGATIONS: [&str; 9] = ["un", "in", "im", "ir", "de", "dis", "no", "non", "not"];
    const OPPOSITES: [(&str, &str); 10] = [
        ("en", "de"),
        ("en", "dis"),
        ("in", "de"),
        ("in", "ex"),
        ("in", "out"),
        ("at", "de"),
        ("im", "ex"),
        ("min", "max"),
        ("start", "stop"),
        ("get", "set"),
    ];
    let [left, right] = [left, right].map(split_words);
    let common_count = left.iter().zip(&right).take_while(|(left, right)| left == right).count();
    let [left, right] = [left, right].map(|words| words[common_count..].concat());
    let distance = strsim::osa_distance(&left, &right);
    let prefixes = NEGATIONS.into_iter().map(|negation| (negation, "")).chain(OPPOSITES);
    prefixes.flat_map(|(first, second)| [(first, second), (second, first)]).any(
        |(first, second)| {
            let stems = left.strip_prefix(first).zip(right.strip_prefix(second));
            stems.is_some_and(|(left, right)| strsim::osa_distance(left, right) < distance)
        },
    )
}

/// The candidate that `word` most likely misspells. It is never an antonym of `word`.
pub fn find_closest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    const MAX_CHARS: usize = 100;
    fn normalize(text: &str) -> impl Iterator<Item = char> {
        let kept = text.chars().filter(|&c| !matches!(c, '_' | '-' | ' ') && !is_invisible(c));
        kept.flat_map(char::to_lowercase).take(MAX_CHARS)
    }
    let expected: Vec<char> = normalize(word).collect();
    let max_distance = expected.len().saturating_add(1).min(12) / 4;
    // Each ASCII letter or digit that `word` lacks takes an edit, and counting those is cheap.
    let ascii_set = expected.iter().fold(0_u128, |set, &c| set | 1_u128.unbounded_shl(c.into()));
    let may_be_close = |candidate: &&str| {
        let letters = candidate.bytes().take(MAX_CHARS).filter(u8::is_ascii_alphanumeric);
        let mut foreign = letters.filter(|byte| ascii_set >> byte.to_ascii_lowercase() & 1 == 0);
        foreign.nth(max_distance).is_none()
    };
    let expected_text = String::from_iter(&expected);
    let measure_distance =
        |candidate| strsim::osa_distance(&expected_text, &String::from_iter(normalize(candidate)));
    candidates
        .into_iter()
        .filter(|&candidate| candidate != word && candidate.len().abs_diff(word.len()) <= 8)
        .filter(may_be_close)
        .map(|candidate| (measure_distance(candidate), candidate))
        .filter(|&(distance, candidate)| {
            distance <= max_distance
                && !are_antonyms(&shorten(word, MAX_CHARS), &shorten(candidate, MAX_CHARS))
        })
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean ...?" with the nearest of `known`, or else `otherwise`.
pub fn suggestion<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    find_closest(written, known)
        .map_or_else(|| otherwise.to_owned(), |near| format!("did you mean `{near}`?"))
}

/// Whether `text` holds each word of `query`, in any letter case. "rule 1" does not find rule 12.
pub fn contains_words(text: &str, query: &str) -> bool {
    let text = text.to_lowercase();
    let query = query.to_lowercase();
    let holds = |word: &str| match query.starts_with("rule ")
        && word.bytes().all(|byte| byte.is_ascii_digit())
    {
        true => text.contains(&format!("rule {word} ")),
        false => text.contains(word),
    };
    query.split_whitespace().all(holds)
}

/// `word` as one argument of a shell command, in printable characters only.
pub fn quote_shell_word(word: &str) -> String {
    if word.contains(is_invisible) {
        return quote_bytes(word.as_bytes());
    }
    // zsh expands a leading `=`.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=_-./:".contains(c);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        return word.to_owned();
    }
    shlex::try_quote(word).map(Cow::into_owned).unwrap_or_default()
}

/// `path` as a shell argument that cannot be parsed as an option or a subcommand.
pub fn quote_path(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let is_ambiguous = bytes.starts_with(b"-") || bytes.iter().all(u8::is_ascii_lowercase);
    let prefix = if is_ambiguous { "./" } else { "" };
    format!("{prefix}{}", path.to_str().map_or_else(|| quote_bytes(bytes), quote_shell_word))
}

/// A `printf` command substitution, which more shells support than `$'...'`. Only trailing
/// newlines need the latter, since a substitution strips them.
fn quote_bytes(bytes: &[u8]) -> String {
    let newline_count = bytes.iter().rev().take_while(|byte| **byte == b'\n').count();
    let mut quoted = String::from("\"$(printf '");
    for (index, &byte) in bytes[..bytes.len() - newline_count].iter().enumerate() {
        let is_special = b"%\\'!`".contains(&byte) || (index == 0 && byte == b'-');
        if (b' '..=b'~').contains(&byte) && !is_special {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\{byte:03o}");
        }
    }
    quoted + "')\"" + &r"$'\n'".repeat(newline_count)
}

/// The positions of the entries that fuzzily match each word of `query`, best first.
pub fn rank_matches(query: &str, entries: impl Iterator<Item = impl AsRef<str>>) -> Vec<usize> {
    let pattern =
        FuzzyPattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::default();
    let mut buffer = Vec::new();
    let mut scored = Vec::new();
    for (position, entry) in entries.enumerate() {
        if let Some(score) = pattern.score(Utf32Str::new(entry.as_ref(), &mut buffer), &mut matcher)
        {
            scored.push((std::cmp::Reverse(score), position));
        }
    }
    scored.sort_unstable();
    scored.into_iter().map(|(_, position)| position).collect()
}

/// `text` with spaces after it, up to `columns` terminal cells.
pub fn pad_to_width(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(text.width())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_never_survive() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}\u{202e}\n"), "a\\u001b[2J\\u009b\\u202e\\n");
    }

    #[test]
    fn shortening_counts_cells() {
        assert_eq!(shorten("日本語です", 5), "日本…");
        assert_eq!(shorten("abcde", 5), "abcde");
        assert_eq!(shorten("abcdef", 5), "abcd…");
        assert_eq!(shorten("abc", 0), "");
    }

    #[test]
    fn suggestions_are_near() {
        assert_eq!(find_closest("teir", ["id", "tier"]), Some("tier"));
        assert_eq!(find_closest("order_id", ["orderId"]), Some("orderId"));
        assert_eq!(find_closest("a", ["b"]), None);
    }

    #[test]
    fn shell_words_stay_one_word() {
        assert_eq!(quote_shell_word("Max=5"), "Max=5");
        assert_eq!(quote_shell_word("a $(b)"), "'a $(b)'");
    }
}
