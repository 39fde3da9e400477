//! JSONPath in AWS's dialect. Names and indexes are read here; jsonpath-rust gets slices, wildcards
//! and filters.

use compact_str::CompactString;
use jsonpath_rust::parser::model::{JpQuery, Segment, Selector};

use crate::limits;
use crate::value::{Accessor, ReferencePath, Root};

/// A JSONPath, as written and as understood.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub text: CompactString,
    /// The path up to its first segment that may select several values.
    pub address: ReferencePath,
    /// The segments from there on.
    pub query: Box<[Query]>,
    /// Whether a name after a dot holds a character that no recording of AWS covers.
    pub has_unusual_name: bool,
}

/// A part of a path that may select several values.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Select(JpQuery),
    /// Unlike the standard, AWS tests an object itself rather than its members.
    Filter(JpQuery),
    /// `['a','b']`, which gives an object with those members.
    Pick(Vec<CompactString>),
    /// Syntax that AWS may take but that sfnwhy cannot evaluate, with the reason.
    Unsupported(String),
}

/// A path in the course of being read.
enum Parsed {
    Accessor(Accessor),
    Query(Query),
}

impl Path {
    /// A path that may select several values, as `InputPath` takes.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut address, mut rest) = parse_root(text.trim_end())?;
        address
            .steps
            .reserve_exact(rest.bytes().filter(|byte| matches!(byte, b'.' | b'[')).count());
        let mut query = Vec::new();
        let mut descents = 0;
        while !rest.is_empty() {
            let descends = rest.starts_with("..");
            descents += usize::from(descends);
            let (segment, after) = parse_segment(&rest[usize::from(descends)..])?;
            rest = after;
            match segment {
                _ if descents > limits::DESCENTS => {
                    query.push(Query::Unsupported(format!("it has over {} `..`", limits::DESCENTS)))
                }
                Parsed::Accessor(step) if query.is_empty() && !descends => address.steps.push(step),
                Parsed::Query(Query::Pick(_)) if !rest.is_empty() => {
                    query.push(Query::Unsupported("it goes on after a list of names".into()))
                }
                segment => query.push(as_query(segment, descends)),
            }
        }
        Ok(Self {
            text: text.into(),
            address,
            query: query.into(),
            has_unusual_name: has_unusual_name(text),
        })
    }

    /// A path that names one value, as `Variable` takes.
    pub fn parse_reference(text: &str) -> Result<Self, String> {
        let path = Self::parse(text)?;
        if !path.query.is_empty() {
            Err("wildcards, filters, slices, negative indexes and `..` are not allowed here"
                .to_owned())
        } else if path.address.steps.iter().any(|step| matches!(step, Accessor::Index(..0))) {
            Err("an index cannot be worked out here".to_owned())
        } else if text.as_bytes().contains(&b'"') && text.contains("[\"") && !text.contains("['") {
            Err("a name in brackets takes single quotes".to_owned())
        } else {
            Ok(path)
        }
    }

    /// Whether it gives a list, if only an empty one, where its start is absent.
    pub fn finds_a_list(&self) -> bool {
        matches!(self.query.first(), Some(Query::Select(_)))
    }
}

fn has_unusual_name(text: &str) -> bool {
    let is_unusual = |byte: u8| !byte.is_ascii() || matches!(byte, b'\\' | b' ');
    let mut dotted = text.split('[').map(|part| part.rsplit(']').next().unwrap_or_default());
    text.bytes().any(is_unusual) && dotted.any(|name| name.bytes().any(is_unusual))
}

fn parse_root(text: &str) -> Result<(ReferencePath, &str), String> {
    if let Some(rest) = text.strip_prefix("$$") {
        return Ok((ReferencePath::root(Root::Context), rest));
    }
    let rest = text.strip_prefix('$').ok_or("it does not start with `$`")?;
    let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
    match name {
        "" => Ok((ReferencePath::root(Root::Input), rest)),
        "states" => Err("`$states` exists only in JSONata; JSONPath has `$` and `$$`".to_owned()),
        _ if is_variable_name(name) => Ok((
            ReferencePath { root: Root::Variables, steps: vec![Accessor::Key(name.into())] },
            rest,
        )),
        _ => {
            Err(format!("`{name}` is no variable name; a field of the input is written `$.{name}`"))
        }
    }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    name.starts_with(unicode_ident::is_xid_start)
        && name.chars().all(unicode_ident::is_xid_continue)
}

fn parse_segment(text: &str) -> Result<(Parsed, &str), String> {
    match text.strip_prefix('.') {
        Some(rest) if !rest.starts_with('[') => parse_dotted_segment(rest),
        Some(rest) => parse_bracketed_segment(rest),
        None if text.starts_with('[') => parse_bracketed_segment(text),
        None => Err(format!("expected `.` or `[` before `{text}`")),
    }
}

fn parse_dotted_segment(text: &str) -> Result<(Parsed, &str), String> {
    let (name, rest) = unescape_until(text, |c| matches!(c, '.' | '['));
    match &text[..text.len() - rest.len()] {
        "" => Err("a name is missing after `.`".to_owned()),
        "*" => Ok((Parsed::Query(select(Segment::Selector(Selector::Wildcard))), rest)),
        _ => Ok((Parsed::Accessor(Accessor::Key(name)), rest)),
    }
}

/// The text before the first unescaped ASCII character that `ends` it, and the text from there on.
pub(super) fn unescape_until(text: &str, ends: impl Fn(char) -> bool) -> (CompactString, &str) {
    unescape_except(text, ends, None)
}

/// As [`unescaped_until`], but a backslash before `literal` is itself part of the text.
fn unescape_except(
    text: &str,
    ends: impl Fn(char) -> bool,
    literal: Option<char>,
) -> (CompactString, &str) {
    let mut name = CompactString::default();
    let mut rest = text;
    loop {
        let (plain, stop) = rest.split_at(
            rest.bytes().position(|byte| byte == b'\\' || ends(byte.into())).unwrap_or(rest.len()),
        );
        name.push_str(plain);
        let Some(escaped) = stop.strip_prefix('\\') else { return (name, stop) };
        let mut characters = escaped.chars();
        let character = characters.next().unwrap_or('\\');
        if Some(character) == literal {
            name.push('\\');
        }
        name.push(character);
        rest = characters.as_str();
    }
}

fn parse_bracketed_segment(text: &str) -> Result<(Parsed, &str), String> {
    let mut depth = 0;
    let close = iter_unquoted_chars(text).find(|&(_, c)| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    });
    let (close, _) = close.ok_or("a `[` or a quote is never closed")?;
    let inside = text[1..close].trim();
    let from_end = inside
        .strip_prefix("(@.length")
        .and_then(|rest| rest.strip_suffix(')')?.replace(' ', "").parse().ok());
    let parsed = if let Some(index) =
        inside.parse().ok().filter(|index| *index >= 0).or(from_end.filter(|index| *index < 0))
    {
        Parsed::Accessor(Accessor::Index(index))
    } else if inside.parse::<i64>().is_ok() {
        Parsed::Query(Query::Unsupported(format!(
            "AWS is reported not to find [{inside}]; write [(@.length{inside})]"
        )))
    } else if inside.starts_with(['\'', '"']) {
        match parse_names(inside)?.as_slice() {
            [only] => Parsed::Accessor(Accessor::Key(only.clone())),
            several => Parsed::Query(Query::Pick(several.into())),
        }
    } else {
        Parsed::Query(parse_selector(inside)?)
    };
    Ok((parsed, &text[close + 1..]))
}

/// The characters of `text` that stand outside quotes.
pub(super) fn iter_unquoted_chars(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quote = None;
    let mut escaped = false;
    text.char_indices().filter(move |&(_, c)| {
        let was_quoted = quote.is_some();
        match quote {
            Some(_) if escaped => escaped = false,
            Some(_) if c == '\\' => escaped = true,
            Some(open) if c == open => quote = None,
            None if matches!(c, '\'' | '"') => quote = Some(c),
            _ => {}
        }
        !was_quoted && quote.is_none()
    })
}

fn parse_names(mut text: &str) -> Result<Vec<CompactString>, String> {
    let mut names = Vec::new();
    loop {
        let quote = text
            .chars()
            .next()
            .filter(|c| matches!(c, '\'' | '"'))
            .ok_or("expected a quoted name")?;
        let literal = (quote == '\'').then_some('"');
        let (name, rest) = unescape_except(&text[1..], |c| c == quote, literal);
        names.push(name);
        text = match rest.get(1..).unwrap_or_default().trim_start() {
            "" => return Ok(names),
            more => more.strip_prefix(',').ok_or("expected `]` after a quoted name")?.trim_start(),
        };
    }
}

fn parse_selector(inside: &str) -> Result<Query, String> {
    let parsed = || jsonpath_rust::parser::parse_json_path(&format!("$[{inside}]"));
    if !inside.starts_with(['?', '(']) {
        let invalid = |_| format!("`[{inside}]` is neither an index nor a quoted name");
        return parsed().map(Query::Select).map_err(invalid);
    }
    let outside: String = iter_unquoted_chars(inside).map(|(_, c)| c).collect();
    // The library would misread word operators such as `in` as part of a name.
    let has_word_operator = outside.split(' ').any(|word| {
        ["in", "nin", "subsetof", "anyof", "noneof", "size", "empty", "contains"].contains(&word)
    });
    let is_misread = has_word_operator
        || outside.contains('$')
        || outside.contains("..")
        || outside.matches('[').count() > 8;
    Ok(match (!is_misread).then(parsed) {
        Some(Ok(filter)) => Query::Filter(filter),
        _ => Query::Unsupported(format!(
            "its JSONPath library does not read the filter [{inside}] as AWS does"
        )),
    })
}

fn select(segment: Segment) -> Query {
    Query::Select(JpQuery::new(vec![segment]))
}

fn as_query(segment: Parsed, descends: bool) -> Query {
    let query = match segment {
        Parsed::Accessor(Accessor::Key(key)) => select(Segment::name(&key)),
        Parsed::Accessor(Accessor::Index(index)) => {
            select(Segment::Selector(Selector::Index(index)))
        }
        Parsed::Query(query) => query,
    };
    match query {
        Query::Select(inner) | Query::Filter(inner) if descends => Query::Select(JpQuery::new(
            inner.segments.into_iter().map(|segment| Segment::Descendant(segment.into())).collect(),
        )),
        Query::Pick(_) if descends => {
            Query::Unsupported("it has a list of names after `..`".to_owned())
        }
        query => query,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Language;

    #[test]
    fn references_read_as_aws_reads_them() {
        let cases = [
            ("$", "$"),
            ("$.detail-type", "$.detail-type"),
            ("$['a b'][2].c", "$['a b'][2].c"),
            ("$.a.['b']", "$.a.b"),
            (r"$['it\'s]']", r"$['it\'s]']"),
            (r"$.a\.b", "$['a.b']"),
            ("$.a.length()", "$.a['length()']"),
            ("$$.Execution.Id", "$$.Execution.Id"),
            ("$limit.max", "$limit.max"),
        ];
        for (text, normal) in cases {
            assert_eq!(
                Path::parse_reference(text).unwrap().address.written(Language::JsonPath),
                normal
            );
        }
    }

    #[test]
    fn references_name_one_value() {
        for text in [
            "a",
            "$.",
            "$.a[*]",
            "$..a",
            "$.a[0:1]",
            "$.a[0,1]",
            "$.a[?(@.b)]",
            "$.a[-1]",
            "$.a[b]",
            "$.a[",
            "$a-b",
        ] {
            assert!(Path::parse_reference(text).is_err(), "{text}");
        }
    }
}
