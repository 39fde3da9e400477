//! Detects a string literal that was meant as a path or an expression.

use super::diagnoser::{Diagnoser, Subject};
use super::matching_path::list_compared_literals;
use super::model::Evidence;
use crate::definition::{Argument, Computation, Field, ReadErrorKind};
use crate::execution::OriginKind;
use crate::ids::StepId;
use crate::value::PartialValue;

impl Diagnoser<'_> {
    /// Returns the index of the error about such a literal in the state at the subject's origin,
    /// if the subject's path ends at that literal or leads through it, or if the literal was an
    /// argument of a Task whose result lacks the path.
    pub(super) fn find_literal_path(
        &mut self,
        subject: &Subject<'_>,
        evidence: &Evidence,
    ) -> Option<usize> {
        let origin = subject.origin;
        let step = origin.step?;
        let state = self.get_state(step)?;
        let path = origin.from.as_ref().map_or(&subject.read.steps, |from| &from.steps);
        let deepest = evidence.source_value.as_ref().map(|source| source.resolve_prefix(path).1);
        let literal = origin.value.as_ref().or(deepest).and_then(PartialValue::as_str);
        // A rule that compares with the literal shows that it is meant as text.
        if let (Some(choice), Some(value)) = (self.get_state(subject.step)?.choice(), &origin.value)
            && list_compared_literals(choice, subject.read).contains(value)
        {
            return None;
        }
        let is_absent_from_result =
            origin.value.is_none() && matches!(origin.kind, OriginKind::Result);
        let field = if is_absent_from_result { Some(Field::Parameters) } else { origin.field };
        let is_relevant = |text: &str| is_absent_from_result || literal == Some(text);
        state.errors.iter().position(|error| match &error.kind {
            ReadErrorKind::PathAsText { text, .. } => {
                is_relevant(text) && !self.reads_absent_path(step, field, text)
            }
            ReadErrorKind::ExpressionAsText { text } => is_relevant(text),
            ReadErrorKind::PathInResult { key } => {
                let key = key.strip_suffix(".$");
                origin.value.is_none() && path.iter().any(|step| step.key() == key)
            }
            _ => false,
        })
    }

    /// Returns whether `text`, if evaluated in `field` of `step`, would fail on an absent path.
    fn reads_absent_path(&mut self, step: StepId, field: Option<Field>, text: &str) -> bool {
        let (Some(field), Ok(argument)) = (field, Argument::parse(text)) else {
            return false;
        };
        Computation::JsonPath(text.to_owned(), argument).reads().into_iter().any(|read| {
            let operand = self.tracer.trace_field_origin(step, field, read);
            operand.value.is_none()
                && !matches!(operand.kind, OriginKind::Context | OriginKind::Unknown(_))
        })
    }
}
