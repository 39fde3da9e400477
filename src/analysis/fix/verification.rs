//! Decides whether a rerun on an edited machine shows that the cause is gone and nothing breaks.

use super::CorrectionKind;
use super::candidates::Candidate;
use crate::analysis::list_expression_reads;
use crate::collections::{HashMap, HashSet};
use crate::definition::{BranchId, Field, Machine, StateKind, TransitionKind};
use crate::eval::ExpressionExecutor;
use crate::execution::{End, Step, Timeline, reevaluate_step};
use crate::ids::StepId;
use crate::value::{PartialValue, ReferencePath};

/// An execution with its machine.
#[derive(Clone, Copy)]
pub(super) struct Execution<'e> {
    pub machine: &'e Machine,
    pub timeline: &'e Timeline,
}

/// Returns whether `rerun` verifies the candidates in `sequence`, the first of which was proposed
/// for `original`.
pub(super) fn verify_rerun(
    original: Execution<'_>,
    rerun: Execution<'_>,
    sequence: &[Candidate],
    executor: &mut dyn ExpressionExecutor,
) -> bool {
    let candidate = &sequence[0];
    let Some(changed) = find_changed_step(original.timeline, rerun.timeline, candidate.step) else {
        return false;
    };
    let is_rule_match =
        matches!(changed.transition, Some(TransitionKind::Choice(BranchId::Rule(_))));
    let is_catcher_match = changed.next.is_some()
        && changed.error.is_some()
        && matches!(candidate.correction.kind, CorrectionKind::ErrorName { .. });
    let is_field_repaired =
        moves_data(candidate) && !changed.is_choice() && changed.error.is_none();
    let has_valid_end = match (&original.timeline.end, &rerun.timeline.end) {
        (_, End::Succeeded(_)) => true,
        // The execution may now reach the Fail state that the definition intends for it.
        (End::Failed(..), End::Failed(_, Some(step))) => {
            candidate.is_evident
                && (is_rule_match || is_catcher_match || is_field_repaired)
                && is_fail_state(rerun, *step)
        }
        _ => false,
    };
    // A conjectured path that matches no rule would only turn a failure into a wrong branch.
    let is_confirmed = candidate.is_evident
        || is_rule_match
        || !matches!(candidate.correction.kind, CorrectionKind::Path { .. });
    has_valid_end
        && is_confirmed
        && !has_new_error(original.timeline, rerun, changed)
        && (!sequence.iter().any(moves_data) || preserves_task_arguments(original, rerun, executor))
}

/// Returns whether `sequence` targets another state and leaves the read of `path` that failed at
/// `step` of `original`, although it corrects that spelling elsewhere or `rerun` fails too.
pub(super) fn bypasses_failed_read(
    original: &Timeline,
    rerun: Execution<'_>,
    sequence: &[Candidate],
    (step, path): &(StepId, ReferencePath),
) -> bool {
    let name = &original.steps[*step].state;
    let is_still_read = rerun.machine.state(name).is_some_and(|state| {
        list_expression_reads(state).iter().any(|read| *read.address == *path)
    });
    let mut keys = sequence.iter().flat_map(|candidate| &candidate.misspelled_keys);
    original.steps[sequence[0].step].state != *name
        && is_still_read
        && (keys.any(|key| path.steps.contains(key))
            || matches!(rerun.timeline.end, End::Failed(..)))
}

fn moves_data(candidate: &Candidate) -> bool {
    matches!(candidate.correction.kind, CorrectionKind::LostValue { .. })
}

/// Returns the first step of `rerun`, in the state and the scope of `step`, whose outcome differs
/// from that of its counterpart in `original`.
fn find_changed_step<'r>(
    original: &Timeline,
    rerun: &'r Timeline,
    step: StepId,
) -> Option<&'r Step> {
    let cause = &original.steps[step];
    let is_same_site =
        |step: &&Step| step.state == cause.state && step.lane.label == cause.lane.label;
    let mut pairs =
        original.steps.iter().filter(is_same_site).zip(rerun.steps.iter().filter(is_same_site));
    let is_changed = |(old, new): &(&Step, &Step)| {
        old.next != new.next || old.error.is_some() != new.error.is_some()
    };
    pairs.find(is_changed).map(|(_, new)| new).filter(|new| !new.is_aborted)
}

fn is_fail_state(Execution { machine, timeline }: Execution<'_>, step: StepId) -> bool {
    let step = &timeline.steps[step];
    step.stopped.is_none()
        && machine
            .state(&step.state)
            .is_some_and(|state| matches!(state.kind, StateKind::Fail { .. }))
}

/// Returns whether `rerun` has an error, even a caught one, in a state that raised none in
/// `original`, or in a field or a rule of the state of `changed`. A Fail state is no such error.
fn has_new_error(original: &Timeline, rerun: Execution<'_>, changed: &Step) -> bool {
    let failed_states: HashSet<&str> = original
        .steps
        .iter()
        .filter(|step| step.error.is_some())
        .map(|step| &*step.state)
        .collect();
    let mut failures =
        rerun.timeline.steps.iter_enumerated().filter(|(_, step)| step.error.is_some());
    failures.any(|(id, step)| {
        step.state == changed.state && (step.stopped.is_some() || step.is_choice())
            || !failed_states.contains(&*step.state) && !is_fail_state(rerun, id)
    })
}

/// Returns whether each Task that both executions call still gets all that it got in its first
/// call. A mock responds whatever its arguments are, so the rerun alone would not show a change.
fn preserves_task_arguments(
    original: Execution<'_>,
    rerun: Execution<'_>,
    executor: &mut dyn ExpressionExecutor,
) -> bool {
    let new_calls = find_first_calls(rerun.timeline);
    find_first_calls(original.timeline).into_iter().all(|(state, old_step)| {
        let Some(&new_step) = new_calls.get(state) else { return true };
        let old = evaluate_arguments(original, old_step, executor);
        old.zip(evaluate_arguments(rerun, new_step, executor))
            .is_none_or(|(old, new)| contains_value(&new, &old))
    })
}

fn find_first_calls(timeline: &Timeline) -> HashMap<&str, StepId> {
    let calls = timeline
        .steps
        .iter_enumerated()
        .filter(|(_, step)| step.is_task() && !step.calls.is_empty());
    calls.rev().map(|(id, step)| (&*step.state, id)).collect()
}

fn evaluate_arguments(
    Execution { machine, timeline }: Execution<'_>,
    step: StepId,
    executor: &mut dyn ExpressionExecutor,
) -> Option<PartialValue> {
    let step = reevaluate_step(machine, timeline, step, executor)?;
    let arguments = step.find_stage(Field::Parameters).or(step.find_stage(Field::Arguments));
    Some(arguments.unwrap_or(&step.environment.input).clone())
}

/// Returns whether `whole` equals `part`, apart from additional members.
fn contains_value(whole: &PartialValue, part: &PartialValue) -> bool {
    if !(whole.is_object() && part.is_object()) {
        return whole.agrees_with(part);
    }
    part.members().all(|pair| {
        whole.member(&pair.key).is_some_and(|member| contains_value(member, &pair.value))
    })
}
