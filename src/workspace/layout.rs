//! Changes to the text of a JSON document that leave its numbers and strings as they are written.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObjectProp, CstRootNode};
use jsonc_parser::{Scanner, ScannerOptions, ast};
use similar::Algorithm;

use crate::source::{SYNTAX, data};
use crate::value::{Accessor, PartialValue};

/// The editor cannot jump further down than this.
const MAX_LINES: usize = 60_000;

/// How a file is laid out, where that differs from the text that is edited.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Layout {
    /// For a file of one line: whether it has a space after each `:` and `,`.
    one_line: Option<bool>,
    has_crlf: bool,
    lacks_final_newline: bool,
}

fn iter_tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    std::iter::from_fn(move || {
        scanner.scan().ok()?.and_then(|_| text.get(scanner.token_start()..scanner.token_end()))
    })
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Whether the JSON `text` has whitespace between its tokens.
pub(super) fn has_whitespace(text: &str) -> bool {
    iter_tokens(text).map(str::len).sum::<usize>() < text.trim().len()
}

impl Layout {
    /// The layout of `file`, and its text for editing.
    pub(super) fn open(file: &str) -> (Self, String) {
        let text = file.replace("\r\n", "\n");
        let text = text.strip_suffix('\n').unwrap_or(&text);
        let spread = (!text.contains('\n') && is_json(text)).then(|| pretty_print(text)).flatten();
        let one_line = spread.as_ref().map(|_| has_whitespace(text));
        (
            Self {
                one_line,
                has_crlf: file.contains("\r\n"),
                lacks_final_newline: !file.ends_with('\n'),
            },
            spread.unwrap_or_else(|| text.to_owned()),
        )
    }

    /// The edited `text` as it goes back into the file.
    pub(super) fn close(&self, text: &str) -> String {
        let mut file = match self.one_line {
            Some(is_spaced) if is_json(text) => join_tokens(text, is_spaced),
            _ => text.to_owned(),
        };
        file.extend((!self.lacks_final_newline).then_some('\n'));
        if self.has_crlf { file.replace('\n', "\r\n") } else { file }
    }

    /// `closed`, which [`Self::close`] returned, with the whitespace of `original`.
    pub(super) fn restore_whitespace(&self, original: &str, closed: &str) -> String {
        let is_tokenized = self.one_line.is_some() && is_json(original) && is_json(closed);
        copy_whitespace(original, closed, is_tokenized)
    }
}

/// `edited` with the whitespace that `original` has before each of its unchanged tokens or, unless
/// `is_tokenized`, lines. Everything else comes from `edited`, so no number is respelled.
pub(super) fn copy_whitespace(original: &str, edited: &str, is_tokenized: bool) -> String {
    let [(old_gaps, old_pieces), (mut gaps, new_pieces)] = [original, edited].map(|text| {
        let pieces: Vec<&str> = if is_tokenized {
            iter_tokens(text).chain([&text[text.len()..]]).collect()
        } else {
            text.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)).collect()
        };
        (collect_gaps(text, &pieces), pieces)
    });
    let mut was_in_place = true;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old_pieces, &new_pieces) {
        let (_, old_range, new_range) = operation.as_tag_tuple();
        let is_in_place = old_range.len() == new_range.len();
        for (old_index, new_index) in old_range.zip(new_range) {
            let old_gap = old_gaps[old_index];
            let has_same_break = old_gap.contains('\n') == gaps[new_index].contains('\n');
            // After an insertion or a deletion, the old gap may belong to another token.
            let fits_token = is_in_place
                && (was_in_place
                    || old_pieces[..old_index].last() == new_pieces[..new_index].last());
            if (is_tokenized && fits_token) || (!is_tokenized && has_same_break) {
                gaps[new_index] = old_gap;
            }
        }
        was_in_place = is_in_place;
    }
    let pieces = gaps.into_iter().zip(new_pieces).flat_map(<[&str; 2]>::from);
    pieces.chain([&edited[edited.trim_end_matches('\r').len()..]]).collect()
}

/// The text before each of `pieces`, which are consecutive subslices of `text`.
fn collect_gaps<'t>(text: &'t str, pieces: &[&'t str]) -> Vec<&'t str> {
    let mut end = 0;
    let get_gap = |piece: &&str| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        &text[std::mem::replace(&mut end, start + piece.len())..start]
    };
    pieces.iter().map(get_gap).collect()
}

/// The JSON `text` on one line, with a space after each `:` and `,` if `is_spaced`.
pub(super) fn join_tokens(text: &str, is_spaced: bool) -> String {
    iter_tokens(text)
        .flat_map(|token| [token, if is_spaced && matches!(token, ":" | ",") { " " } else { "" }])
        .collect()
}

pub(super) fn pretty_print(text: &str) -> Option<String> {
    let mut spread = String::with_capacity(text.len() * 2);
    let mut depth = 0_usize;
    let mut previous = "";
    let mut lines = 0;
    for token in iter_tokens(text) {
        let has_opened = matches!(previous, "{" | "[");
        let closes = matches!(token, "}" | "]");
        depth = (depth + usize::from(has_opened)).saturating_sub(usize::from(closes));
        if has_opened != closes || previous == "," {
            lines += 1;
            spread.push('\n');
            spread.extend(std::iter::repeat_n("  ", depth));
        }
        spread.extend([token, if token == ":" { " " } else { "" }]);
        previous = token;
        (lines < MAX_LINES).then_some(())?;
    }
    Some(spread)
}

/// The bytes of the value at `steps` or, if it is absent, of its nearest ancestor; and whether it
/// is there.
pub fn locate(text: &str, steps: &[Accessor]) -> Option<(std::ops::Range<usize>, bool)> {
    use jsonc_parser::common::Ranged;
    let outline = data::outline(text)?;
    let mut value = &outline;
    for step in steps {
        let child = match value {
            ast::Value::Object(object) => object
                .properties
                .iter()
                .rfind(|member| Some(member.name.as_str()) == step.key())
                .map(|member| &member.value),
            ast::Value::Array(array) => step
                .position(array.elements.len())
                .and_then(|position| array.elements.get(position)),
            _ => None,
        };
        let Some(child) = child else { return Some((value.start()..value.end(), false)) };
        value = child;
    }
    Some((value.start()..value.end(), true))
}

/// `text` with the value at each of `changed` made the same as in `target`.
pub fn amend<'s>(
    text: &str,
    changed: impl Iterator<Item = &'s [Accessor]>,
    target: &PartialValue,
) -> Option<String> {
    let root = CstRootNode::parse(text, &SYNTAX).ok()?;
    for steps in changed {
        match steps {
            [] => root.set_value(to_cst_value(target)),
            steps => amend_below(&root.value()?, steps, target)?,
        }
    }
    Some(root.to_string())
}

fn amend_below(node: &CstNode, steps: &[Accessor], target: &PartialValue) -> Option<()> {
    let (step, rest) = steps.split_first()?;
    let target = target.child(step);
    if let Some(key) = step.key() {
        let object = node.as_object()?;
        let is_it = |member: &CstObjectProp| {
            member.name().and_then(|name| name.decoded_value().ok()).is_some_and(|name| name == key)
        };
        let members: Vec<CstObjectProp> = object.properties().into_iter().filter(is_it).collect();
        match (members.last(), target) {
            (_, None) => members.into_iter().for_each(CstObjectProp::remove),
            (None, Some(target)) => drop(object.append(key, to_cst_value(target))),
            (Some(member), Some(target)) if rest.is_empty() => {
                member.set_value(to_cst_value(target))
            }
            (Some(member), Some(target)) => amend_below(&member.value()?, rest, target)?,
        }
        return Some(());
    }
    let array = node.as_array()?;
    let position = step.position(0)?;
    match array.elements().get(position) {
        Some(item) if !rest.is_empty() => amend_below(item, rest, target?)?,
        item => {
            array.insert(position, to_cst_value(target?));
            if let Some(old) = item {
                old.clone().remove();
            }
        }
    }
    Some(())
}

fn to_cst_value(value: &PartialValue) -> CstInputValue {
    match value {
        PartialValue::Null => CstInputValue::Null,
        PartialValue::Bool(flag) => CstInputValue::Bool(*flag),
        PartialValue::Number(number) => CstInputValue::Number(number.to_string()),
        PartialValue::String(text) => CstInputValue::String(text.to_string()),
        PartialValue::Unknown(unknown) => {
            CstInputValue::String(unknown.placeholder_text().to_owned())
        }
        PartialValue::Array(items) => {
            CstInputValue::Array(items.iter().map(to_cst_value).collect())
        }
        PartialValue::Object(members) => CstInputValue::Object(
            members.iter().map(|pair| (pair.key.to_string(), to_cst_value(&pair.value))).collect(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unedited_file_is_saved_as_it_was() {
        for file in [
            r#"{"a":1.50,"b":["\u00e9",{},[]]}"#,
            "{\"a\": 1e3, \"b\": [1, 2]}\n",
            "{\r\n\t\"a\": 1\r\n}\r\n",
            "22",
        ] {
            let (layout, text) = Layout::open(file);
            assert_eq!(layout.close(&text), file);
        }
    }

    #[test]
    fn irregular_whitespace_survives_an_edit() {
        for file in ["{ \"a\":1,  \"b\" : [7,2] } \n", "{\r\n\"a\": 1,\n\"b\": 7\n}\r\n"] {
            let (layout, text) = Layout::open(file);
            let closed = layout.close(&text.replace('7', "8"));
            assert_eq!(layout.restore_whitespace(file, &closed), file.replace('7', "8"));
        }
    }

    #[test]
    fn one_line_is_spread_out_with_its_spellings_kept() {
        assert_eq!(
            Layout::open(r#"{"a":1.50,"b":[{}]}"#).1,
            "{\n  \"a\": 1.50,\n  \"b\": [\n    {}\n  ]\n}"
        );
    }

    #[test]
    fn amending_touches_only_what_changes() {
        let text = "{\n    \"a\": 1.50,\n    \"b\": [1, 2],\n    \"c\": 3\n}";
        let key = |key: &str| Accessor::Key(key.into());
        let changed =
            [vec![key("b"), Accessor::Index(1)], vec![key("c")], vec![key("d"), key("e")]];
        let amended = amend(
            text,
            changed.iter().map(Vec::as_slice),
            &json!({"a": 1.5, "b": [1, 5], "d": {"e": "x"}}).into(),
        );
        assert_eq!(
            amended.unwrap(),
            "{\n    \"a\": 1.50,\n    \"b\": [1, 5],\n    \"d\": {\n        \"e\": \"x\"\n    }\n}"
        );
    }
}
