//! Finds another value that a rule was probably meant to read. A value qualifies only if the
//! Choice would decide differently with it.

use super::diagnoser::{Diagnoser, Subject};
use super::model::{Alternative, Stringifier};
use super::similarity::parse_embedded_json;
use crate::analysis::atom::is_read_as_text;
use crate::definition::{Argument, BranchId, Computation, Field, Filter, State};
use crate::eval::{Decision, decide};
use crate::execution::{Origin, OriginKind};
use crate::ids::StepId;
use crate::value::{PartialValue, ReferencePath};

impl Diagnoser<'_> {
    pub(super) fn find_alternative(
        &mut self,
        subject: &Subject<'_>,
    ) -> Option<(Alternative, PartialValue)> {
        self.find_stringified(subject)
            .or_else(|| self.find_overwritten(subject))
            .or_else(|| self.find_unread_result(subject))
            .or_else(|| self.find_matching_path(subject))
    }

    /// Returns the branch that the Choice takes if `value`, when given, is at the subject's path.
    pub(super) fn decide_with(
        &mut self,
        subject: &Subject<'_>,
        value: Option<&PartialValue>,
    ) -> Option<BranchId> {
        let choice = self.get_state(subject.step)?.choice()?;
        let mut environment = self.tracer.timeline.projected_environment(subject.step, choice)?;
        let path = choice.locate(subject.read)?;
        if let Some(value) = value {
            environment.document_mut(path.root).put(&path.steps, Some(value.clone()));
        }
        match decide(choice, &environment, self.tracer.executor()) {
            Decision::Taken(branch, _) => Some(branch),
            Decision::Halted(_) => None,
        }
    }

    /// Returns the branch that the Choice takes with `value`, if that changes its decision.
    pub(super) fn find_other_branch(
        &mut self,
        subject: &Subject<'_>,
        value: &PartialValue,
    ) -> Option<BranchId> {
        let branch = self.decide_with(subject, Some(value))?;
        (Some(branch) != self.decide_with(subject, None)).then_some(branch)
    }

    fn find_stringified(&mut self, subject: &Subject<'_>) -> Option<(Alternative, PartialValue)> {
        let origin = subject.origin;
        let value = parse_embedded_json(origin.value.as_ref()?.as_str()?)
            .filter(|value| value.is_number() || value.is_boolean())?;
        let step = origin.step?;
        let last_key = origin.from.as_ref().and_then(|from| from.steps.last()?.key());
        let span = origin.field.and_then(|field| self.find_span(step, field));
        let stringifier = match &origin.kind {
            OriginKind::Literal => Stringifier::QuotedLiteral(span?),
            OriginKind::Computed(derivation) if derivation.text.starts_with("States.Format") => {
                Stringifier::StatesFormat(span?)
            }
            OriginKind::Result if last_key == Some("N") => Stringifier::DynamoDbNumber,
            _ => return None,
        };
        self.find_other_branch(subject, &value)?;
        let choice = self.get_state(subject.step)?.choice()?;
        (!is_read_as_text(choice, subject.read))
            .then_some((Alternative::Stringified(stringifier), value))
    }

    fn find_overwritten(&mut self, subject: &Subject<'_>) -> Option<(Alternative, PartialValue)> {
        let origin = subject.origin;
        let step = origin.step.filter(|_| matches!(origin.kind, OriginKind::Literal))?;
        if origin.value.is_none() || origin.via.iter().any(|edge| edge.step != step) {
            return None;
        }
        let path = self.get_state(subject.step)?.flow.locate(subject.read)?;
        let value = self.tracer.read_value(step, &path).ok()?.filter(is_known)?;
        let branch = self.find_other_branch(subject, &value)?;
        let earlier = self.tracer.follow(step, &path);
        let task = match earlier.kind {
            OriginKind::Input => None,
            OriginKind::Result => Some(self.get_state_name(earlier.step?)),
            _ => return None,
        };
        Some((Alternative::Overwritten { task, branch }, value))
    }

    fn find_unread_result(&mut self, subject: &Subject<'_>) -> Option<(Alternative, PartialValue)> {
        let origin = subject.origin;
        let from = origin.from.as_ref()?;
        let step = origin.last_task.filter(|&task| origin.step < Some(task))?;
        if !matches!(origin.kind, OriginKind::Input | OriginKind::Result) {
            return None;
        }
        let state = self.get_state(step).filter(|state| state.task().is_some())?;
        let result_path = match &state.flow.result_path {
            Filter::Discard => None,
            Filter::Path(path) => Some(path.text.to_string()),
            _ => return None,
        };
        let find_value =
            |path| self.tracer.find_in_result(step, path).filter(|(_, value)| is_known(value));
        // A move before the Task, as into a Map's iteration, makes the two paths differ.
        let (path, value) =
            find_value(&from.steps[..]).or_else(|| find_value(&subject.read.steps[..]))?;
        let branch = self.find_other_branch(subject, &value)?;
        let site = self.locate_field(step, Field::ResultPath);
        (!self.may_read_result_of(subject.step, step))
            .then_some((Alternative::UnreadResult { site, path, result_path, branch }, value))
    }

    /// Returns false only if no rule of the Choice at `visit` depends on the result of `task_step`,
    /// either directly or through a computation.
    fn may_read_result_of(&mut self, visit: StepId, task_step: StepId) -> bool {
        const MAX_PATHS: usize = 50;
        let Some(choice) = self.get_state(visit).and_then(State::choice) else { return false };
        let reads = choice.rule_reads();
        if reads.len() > MAX_PATHS {
            return true;
        }
        let mut pending: Vec<Origin> =
            reads.into_iter().map(|read| self.tracer.trace_rule_read(visit, read)).collect();
        for _ in 0..=MAX_PATHS {
            let Some(origin) = pending.pop() else { return false };
            // The result may be nested anywhere inside an object or an array.
            let is_container =
                matches!(origin.value, Some(PartialValue::Object(_) | PartialValue::Array(_)));
            let is_result =
                origin.step == Some(task_step) && !matches!(origin.kind, OriginKind::Lost { .. });
            if is_result || is_container || matches!(origin.kind, OriginKind::Unknown(_)) {
                return true;
            }
            for (step, field, read) in self.list_indirect_reads(&origin) {
                if step >= task_step {
                    pending.push(self.tracer.trace_field_origin(step, field, &read));
                }
            }
        }
        true
    }

    /// Lists the operands of the computation that produced the value at `origin`, and of each
    /// expression that may have selected it, such as a conditional or a merge.
    fn list_indirect_reads(&self, origin: &Origin) -> Vec<(StepId, Field, ReferencePath)> {
        let mut reads = Vec::new();
        let source = origin.step.zip(origin.field);
        if let (OriginKind::Computed(derivation), Some((step, field))) = (&origin.kind, source) {
            reads.extend(derivation.operands.iter().map(|read| (step, field, read.clone())));
        }
        let hops = origin.via.iter().map(|hop| (hop.step, hop.field));
        for (step, field) in source.into_iter().chain(hops) {
            for computed in self.tracer.list_computations(step, field) {
                if may_select(&computed.source) {
                    let operands = computed.source.reads().into_iter();
                    reads.extend(operands.map(|read| (step, field, read.clone())));
                }
            }
        }
        reads
    }
}

/// Returns whether `computation` may choose among several sources at runtime.
fn may_select(computation: &Computation) -> bool {
    match computation {
        Computation::Jsonata(expression) => expression.as_address().is_none(),
        Computation::JsonPath(_, argument) => matches!(argument, Argument::Call("JsonMerge", _)),
        Computation::Unresolved(_) => false,
    }
}

fn is_known(value: &PartialValue) -> bool {
    !value.size().has_unknown
}
