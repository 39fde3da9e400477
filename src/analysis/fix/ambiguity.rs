//! Detects a read that may mean either a value that was dropped or a newer one in a result. A rerun
//! cannot tell which is intended, since the wrong one may be the one that succeeds.

use super::candidates::{Proposer, StepSite};
use crate::analysis::diagnosis::{
    DiagnosedRead, MissingPath, NameDifference, compare_names, find_member, may_supersede,
};
use crate::analysis::guards::as_presence_test;
use crate::definition::{Computation, Expression, Field, RuleNodeKind, State};
use crate::execution::OriginKind;
use crate::ids::StepId;
use crate::source::Span;
use crate::value::api_model::Shape;
use crate::value::{Accessor, PartialValue, ReferencePath, SDK_METADATA};

impl<'d> Proposer<'_, 'd> {
    /// Returns whether `read` may mean a dropped value that differs from `newer`. The Choice of a
    /// polling loop means the newer one.
    pub(super) fn may_mean_dropped_value(
        &mut self,
        reader: StepSite<'d>,
        read: &DiagnosedRead,
        newer: Option<&PartialValue>,
    ) -> bool {
        let is_unambiguous =
            |source| source == reader.step || self.diagnoser.is_polled_by(source, reader.step);
        if read.origin.step.is_some_and(is_unambiguous) {
            return false;
        }
        let address = reader.state.flow.locate(&read.read);
        let loss = address
            .and_then(|address| self.diagnoser.tracer.find_input_loss(reader.step, &address));
        matches!(loss.map(|loss| loss.kind), Some(OriginKind::Lost { held, .. }) if Some(&held) != newer)
    }

    /// Returns whether `likely` respells the `missing` key as a member of an integration's wrapper,
    /// such as `Status`, although the key may name a member of the payload.
    pub(super) fn may_mean_payload_member(
        &mut self,
        reader: StepSite<'d>,
        field: Field,
        missing: &MissingPath,
        likely: &ReferencePath,
    ) -> bool {
        let Some(key) = likely.key(missing.depth) else { return false };
        let origin = self.diagnoser.tracer.trace_field_source(reader.step, field, likely);
        let is_result_member = matches!(origin.kind, OriginKind::Result)
            && origin.from.is_some_and(|from| from.key(0) == Some(key));
        let task = origin.step.and_then(|step| self.diagnoser.get_state(step)?.task());
        is_result_member && task.is_some_and(|task| task.integration.is_beside_payload(key))
    }

    /// Returns whether a Task from `loss` up to `reader`, at any depth, returned a member named as
    /// `read` is, or has one in its API model, which a mock or a generated result may omit. That
    /// includes `reader` if its call has returned, and the results of Map and Parallel states.
    pub(super) fn may_mean_newer_value(
        &self,
        loss: StepId,
        reader: StepId,
        read: &DiagnosedRead,
    ) -> bool {
        const MAX_MODEL_DEPTH: usize = 3;
        let Some(key) = read.read.steps.iter().rev().find_map(Accessor::key) else { return false };
        let own_step = self.timeline.result(reader).map(|_| reader);
        let is_newer_value = |name: &str, value: &PartialValue| {
            compare_names(name, key) == Some(NameDifference::Format)
                || matches!(&read.origin.kind, OriginKind::Lost { held, .. }
                    if may_supersede((name, value), (key, held)))
        };
        self.diagnoser.list_steps_between(loss, reader).into_iter().chain(own_step).any(|step| {
            let shape =
                self.diagnoser.get_state(step).and_then(|state| state.task()?.integration.shape);
            shape.is_some_and(|shape| has_modelled_key(shape, key, MAX_MODEL_DEPTH))
                || (self.timeline.result(step))
                    .is_some_and(|result| find_member(&result, &is_newer_value).is_some())
        })
    }

    /// Returns whether the value that `loss` dropped may leave the Choice `reader` no decision: it is
    /// a literal, or an earlier Choice has tested it.
    pub(super) fn is_predetermined(
        &mut self,
        loss: StepId,
        reader: StepSite<'d>,
        read: &DiagnosedRead,
    ) -> bool {
        let Some(path) = read.origin.from.as_ref().filter(|_| reader.state.is_choice()) else {
            return false;
        };
        let origin = self.diagnoser.tracer.follow(loss, path);
        let steps = self.timeline.before(loss).take_while(|&step| Some(step) > origin.step);
        let mut choices = steps.filter_map(|step| self.diagnoser.get_state(step)?.choice());
        matches!(origin.kind, OriginKind::Literal)
            || choices.any(|choice| choice.reads().any(|own| own == *path))
    }
}

/// Returns whether `field` of `state` may handle the absence of `old` deliberately: it guards that
/// read, or also reads `new`. The expression at `failed_span` is ignored, since it did not.
pub(super) fn has_fallback(
    state: &State,
    field: Field,
    (old, new): (&ReferencePath, &ReferencePath),
    failed_span: Option<Span>,
) -> bool {
    if let Some(choice) = state.choice().filter(|_| field == Field::CHOICES) {
        return choice.tests.iter().any(|test| {
            test.reads().contains(&new)
                || as_presence_test(test).is_some_and(|(guarded, _)| guarded == old)
                || matches!(&test.kind, RuleNodeKind::Jsonata(part)
                    if part.expression.reads.contains(old) && may_have_guard(&part.expression))
        });
    }
    state.templates().filter(|(_, own, _)| *own == field).any(|(_, _, template)| {
        template.computed().into_iter().any(|computed| {
            let reads = computed.source.reads();
            let is_guarded = matches!(&computed.source, Computation::Jsonata(expression) if may_have_guard(expression));
            Some(computed.span) != failed_span && reads.contains(&old) && (is_guarded || reads.contains(&new))
        })
    })
}

/// Returns whether `expression` may contain `$exists`, a conditional, `??` or `?:`.
fn may_have_guard(expression: &Expression) -> bool {
    expression.text.contains('?') || expression.text.contains("$exists")
}

/// Returns whether `shape` has `key` in any format within `depth` levels of members.
fn has_modelled_key(shape: Shape, key: &str, depth: usize) -> bool {
    let shape = shape.get_child(&Accessor::Index(0)).unwrap_or(shape);
    depth > 0
        && shape.list_members().filter(|member| !SDK_METADATA.contains(&member.name)).any(
            |member| {
                compare_names(member.name, key) == Some(NameDifference::Format)
                    || has_modelled_key(member.shape, key, depth - 1)
            },
        )
}
