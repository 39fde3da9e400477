//! Finds a member of a later result that may supersede a dropped value.

use super::anomaly::DiagnosedAnomaly;
use super::diagnoser::{Diagnoser, MAX_STEPS_BACK, Subject};
use super::model::Anomaly;
use super::names::{NameDifference, compare_names};
use super::similarity::parse_embedded_json;
use crate::execution::OriginKind;
use crate::text::split_words;
use crate::value::{Accessor, PartialValue, SDK_METADATA};

impl Diagnoser<'_> {
    /// For a dropped value, searches the results since the loss, including the reader's own.
    pub(super) fn find_newer_value(&self, subject: &Subject<'_>) -> Option<DiagnosedAnomaly> {
        let timeline = self.tracer.timeline;
        let OriginKind::Lost { held, was_in_result: false } = &subject.origin.kind else {
            return None;
        };
        let loss = subject.origin.step?;
        let key = subject.read.steps.iter().rev().find_map(Accessor::key)?;
        let is_newer = |name: &str, value: &PartialValue| may_supersede((name, value), (key, held));
        // Oldest first, so that a Map or a Parallel is named rather than one of its Tasks.
        let steps = self.list_steps_between(loss, subject.step).into_iter().rev();
        steps.take(MAX_STEPS_BACK).chain([subject.step]).find_map(|step| {
            let (member, value) = find_member(&timeline.result(step)?, &is_newer)?;
            Some((Anomaly::NewerValue { state: self.get_state_name(step), member }, Some(value)))
        })
    }
}

/// Returns whether `new` is another value of the type of `old`, under a name with the same meaning.
pub fn may_supersede(
    (new_name, new): (&str, &PartialValue),
    (old_name, old): (&str, &PartialValue),
) -> bool {
    const QUALIFIERS: [&str; 8] =
        ["is", "has", "was", "new", "current", "latest", "updated", "final"];
    let has_related_name = || {
        let mut names = [new_name, old_name].map(|name| {
            let mut words = split_words(name);
            words.retain(|word| !QUALIFIERS.contains(&word.as_str()));
            words
        });
        names.sort_by_key(Vec::len);
        let [shorter, longer] = names;
        // A flag or a status may omit its subject, as in `paymentStatus`. An `id` or a `name` without
        // one usually belongs to another object.
        let is_outcome =
            |word: &String| old.as_bool().is_some() || word == "status" || word == "state";
        compare_names(new_name, old_name) == Some(NameDifference::Format)
            || shorter.last().is_some_and(|last| {
                shorter == longer || is_outcome(last) && longer.ends_with(&shorter)
            })
    };
    new.type_name() == old.type_name() && !new.agrees_with(old) && has_related_name()
}

/// Returns the name and the value of the first member of `result`, or of JSON text in it, that
/// satisfies `predicate`.
pub fn find_member(
    result: &PartialValue,
    predicate: &dyn Fn(&str, &PartialValue) -> bool,
) -> Option<(String, PartialValue)> {
    const MAX_DEPTH: usize = 5;
    find_member_within(result, predicate, MAX_DEPTH)
}

fn find_member_within(
    value: &PartialValue,
    predicate: &dyn Fn(&str, &PartialValue) -> bool,
    depth: usize,
) -> Option<(String, PartialValue)> {
    let child_depth = depth.checked_sub(1)?;
    let parsed = value.as_str().and_then(parse_embedded_json);
    parsed.as_ref().unwrap_or(value).children().find_map(|(step, child)| match step.key() {
        Some(name) if SDK_METADATA.contains(&name) => None,
        Some(name) if predicate(name, child) => Some((name.to_owned(), child.clone())),
        _ => find_member_within(child, predicate, child_depth),
    })
}
