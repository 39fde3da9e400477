//! Finds a value next to the one that a rule reads, with which the rule would match: another
//! member of the same object, or the same member of another array item.

use super::diagnoser::{Diagnoser, Subject};
use super::model::Alternative;
use super::similarity::compare_strings;
use crate::definition::{BranchId, Check, Choice, RuleNodeKind};
use crate::execution::End;
use crate::value::{Accessor, PartialValue, ReferencePath};

/// The number of members or items that are compared with the literals of the rules.
const MAX_CANDIDATES: usize = 2_000;
/// The number of candidates of each kind with which the Choice is evaluated.
const MAX_EVALUATIONS: usize = 8;

impl Diagnoser<'_> {
    pub(super) fn find_matching_path(
        &mut self,
        subject: &Subject<'_>,
    ) -> Option<(Alternative, PartialValue)> {
        let choice = self.get_state(subject.step)?.choice()?;
        let literals = list_compared_literals(choice, subject.read);
        let actual = subject.origin.value.as_ref();
        // A value that a rule expects, or nearly expects, shows that the path is the intended one.
        if actual.is_some_and(|actual| literals.iter().any(|literal| is_similar(actual, literal))) {
            return None;
        }
        let is_matched = matches!(self.decide_with(subject, None), Some(BranchId::Rule(_)));
        if is_matched && self.has_succeeded() {
            return None;
        }
        self.find_other_item(subject, &literals, is_matched)
            .or_else(|| self.find_sibling(subject, choice, &literals))
    }

    pub(super) fn has_succeeded(&self) -> bool {
        matches!(self.tracer.timeline.end, End::Succeeded(_))
    }

    fn find_other_item(
        &mut self,
        subject: &Subject<'_>,
        literals: &[PartialValue],
        is_matched: bool,
    ) -> Option<(Alternative, PartialValue)> {
        let read = subject.read;
        let mut candidates = Vec::new();
        for depth in (0..read.steps.len()).filter(|&depth| read.key(depth).is_none()) {
            let (parent, rest) = (read.prefix(depth), &read.steps[depth + 1..]);
            let array = self.read_rule_value(subject, &parent).filter(PartialValue::is_array);
            let items = array.iter().flat_map(PartialValue::children).take(MAX_CANDIDATES);
            candidates.extend(items.filter_map(|(index, item)| {
                let value = item.find(rest).filter(|value| !value.size().has_unknown)?;
                Some((parent.join(&[index]).join(rest), value.clone()))
            }));
        }
        candidates.sort_by_key(|(_, value)| !literals.contains(value));
        candidates.into_iter().take(MAX_EVALUATIONS).find_map(|(path, value)| {
            let branch = self.find_other_branch(subject, &value)?;
            let is_match = if is_matched {
                literals.contains(&value)
            } else {
                matches!(branch, BranchId::Rule(_))
            };
            is_match.then_some((Alternative::OtherItem { path, branch }, value))
        })
    }

    /// Only a string qualifies, since equal booleans and numbers are usually a coincidence.
    fn find_sibling(
        &mut self,
        subject: &Subject<'_>,
        choice: &Choice,
        literals: &[PartialValue],
    ) -> Option<(Alternative, PartialValue)> {
        let actual = subject.origin.value.as_ref().filter(|value| !value.size().has_unknown)?;
        let parent = subject.read.prefix(subject.read.steps.len().checked_sub(1)?);
        let object = self.read_rule_value(subject, &parent)?;
        let members = object.members().take(MAX_CANDIDATES).filter(|member| {
            member.value.as_str().is_some_and(|text| !text.is_empty())
                && literals.contains(&member.value)
                && !is_other_version(&member.key)
        });
        members.take(MAX_EVALUATIONS).find_map(|member| {
            let path = parent.join(&[Accessor::Key((*member.key).into())]);
            // Two values of one format, such as two country codes, may differ by design.
            let is_plausible = classify_format(actual) != classify_format(&member.value)
                || self.tracer.timeline.has_used_up_events()
                || !self.has_succeeded() && choice.rule_reads().contains(&path);
            if !is_plausible || actual.is_null() {
                return None;
            }
            let branch = self.find_other_branch(subject, &member.value)?;
            Some((Alternative::Sibling { path, branch }, member.value.clone()))
        })
    }

    /// Returns the value at `path` as a rule of the subject's Choice would read it.
    fn read_rule_value(&self, subject: &Subject<'_>, path: &ReferencePath) -> Option<PartialValue> {
        let path = self.get_state(subject.step)?.flow.locate(path)?;
        self.tracer.read_value(subject.step, &path).ok()?
    }
}

/// Lists the literals of the tests that read `read`.
pub(super) fn list_compared_literals(choice: &Choice, read: &ReferencePath) -> Vec<PartialValue> {
    const MAX_TESTS: usize = 200;
    let tests = choice.tests.iter().take(MAX_TESTS);
    tests
        .filter(|test| test.connective().is_none() && test.reads().contains(&read))
        .flat_map(|test| match &test.kind {
            RuleNodeKind::Data(data) if let Check::Literal(_, _, literal) = &data.check => {
                vec![literal.clone()]
            }
            RuleNodeKind::Jsonata(part) => part.expression.literals(),
            _ => Vec::new(),
        })
        .collect()
}

fn is_similar(actual: &PartialValue, literal: &PartialValue) -> bool {
    let texts = actual.as_str().zip(literal.as_str());
    texts.is_some_and(|(actual, literal)| compare_strings(actual, literal).is_some())
}

/// Returns whether `key` names a past or a requested value, as `desiredStatus` does.
fn is_other_version(key: &str) -> bool {
    const PREFIXES: [&str; 8] =
        ["prev", "prior", "old", "desired", "expected", "target", "requested", "default"];
    let key = key.to_lowercase();
    PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Returns whether a string has digits, upper-case letters and lower-case letters.
fn classify_format(value: &PartialValue) -> Option<[bool; 3]> {
    let text = value.as_str()?;
    Some([char::is_numeric, char::is_uppercase, char::is_lowercase].map(|has| text.contains(has)))
}
