//! Decides whether two keys, paths or error names are spellings of the same name.

use crate::text::split_words;
use crate::value::{Accessor, ReferencePath};

/// How two spellings of one name differ, closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameDifference {
    /// At most in letter case and separators.
    Format,
    /// By one edit.
    Typo,
}

/// Returns `None` for names that may have different meanings. That includes a negation
/// (`verified`, `unverified`), another first letter (`blocked`, `locked`), and another number or
/// last letter (`address1`, `address2`; `ErrorA`, `ErrorB`).
pub fn compare_names(left: &str, right: &str) -> Option<NameDifference> {
    const MIN_TYPO_LENGTH: usize = 4;
    let [left, right] = [left, right].map(|name| {
        let letters = name.chars().filter(|c| !matches!(c, '_' | '-' | ' '));
        letters.flat_map(char::to_lowercase).collect::<Vec<char>>()
    });
    if left == right {
        return Some(NameDifference::Format);
    }
    let start = left.iter().zip(&right).take_while(|(left, right)| left == right).count();
    let (left_rest, right_rest) = (&left[start..], &right[start..]);
    let is_one_edit = match (left_rest, right_rest) {
        ([_], [_]) => false,
        ([_, left @ ..], [_, right @ ..]) if left == right => true,
        ([a, b, left @ ..], [c, d, right @ ..]) if (a, b, left) == (d, c, right) => true,
        _ => left_rest.get(1..) == Some(right_rest) || right_rest.get(1..) == Some(left_rest),
    };
    let edits_digit =
        [left_rest, right_rest].iter().filter_map(|rest| rest.first()).any(char::is_ascii_digit);
    let is_long_enough = left.len().min(right.len()) >= MIN_TYPO_LENGTH;
    (is_one_edit && start > 0 && !edits_digit && is_long_enough).then_some(NameDifference::Typo)
}

/// Returns the only one of `known` that has each word of `written` in order, and no added negation:
/// `NextContinuationToken` for `NextToken`.
pub fn find_expanded_name<'k>(
    written: &str,
    known: impl IntoIterator<Item = &'k str>,
) -> Option<&'k str> {
    const NEGATIONS: [&str; 4] = ["no", "non", "not", "invalid"];
    let words = split_words(written);
    let mut expansions = known.into_iter().filter(|name| {
        let mut remaining = words.iter().peekable();
        let has_no_negation = split_words(name).iter().all(|word| {
            remaining.next_if_eq(&word).is_some() || !NEGATIONS.contains(&word.as_str())
        });
        has_no_negation && remaining.peek().is_none()
    });
    expansions.next().filter(|_| words.len() > 1 && expansions.next().is_none())
}

/// Returns the greatest difference between the keys of two paths, ignoring `Payload` wrappers.
pub fn compare_paths(left: &ReferencePath, right: &ReferencePath) -> Option<NameDifference> {
    let [left_steps, right_steps] = [left, right].map(|path| {
        let is_wrapper = |step: &&Accessor| step.key() == Some("Payload");
        path.steps.iter().filter(|step| !is_wrapper(step)).collect::<Vec<_>>()
    });
    if left.root != right.root || left_steps.len() != right_steps.len() {
        return None;
    }
    left_steps.iter().zip(right_steps).try_fold(
        NameDifference::Format,
        |greatest, (left, right)| {
            let difference = match left.key().zip(right.key()) {
                Some((left, right)) => compare_names(left, right)?,
                None => (*left == right).then_some(NameDifference::Format)?,
            };
            Some(greatest.max(difference))
        },
    )
}
