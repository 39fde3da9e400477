//! Makes generated Task results agree with AWS's API models, wherever the run allows it.

use super::model_values::{add_required_members, list_values};
use super::scenario::{Scenario, Slot, SlotDocument};
use crate::analysis::model_violations::{ViolationKind, list_run_violations};
use crate::definition::Machine;
use crate::eval::ExpressionExecutor;
use crate::execution::{Response, RunConfig, Step, Timeline, run};
use crate::value::PartialValue;

/// The most runs that are spent on one scenario.
const MAX_RUNS: usize = 200;

impl Scenario {
    /// Replaces each mocked value that violates its model and that `start` does not supply, and
    /// adds required members, if every step of `timeline` keeps its outcome. Returns the new run.
    pub(super) fn conform_to_models(
        &mut self,
        machine: &Machine,
        start: &Self,
        mut timeline: Timeline,
        max_steps: usize,
        executor: &mut dyn ExpressionExecutor,
    ) -> Timeline {
        let mut remaining_runs = 0..MAX_RUNS;
        let mut try_change = |scenario: &mut Self, timeline: &mut Timeline, slot: &Slot, value| {
            if scenario.get_value(machine, slot) == value || remaining_runs.next().is_none() {
                return false;
            }
            let mut changed = scenario.clone();
            changed.replace_in_results(machine, slot, value);
            let rerun = run(machine, &RunConfig { max_steps, ..changed.plan.clone() }, executor);
            let is_kept = rerun.steps.len() == timeline.steps.len()
                && rerun.steps.iter().zip(&timeline.steps).all(have_same_outcome);
            if is_kept {
                (*scenario, *timeline) = (changed, rerun);
            }
            is_kept
        };
        for (step_id, violation) in list_run_violations(machine, &timeline, |own| own.shape) {
            let step = &timeline.steps[step_id];
            let Some((state, call)) = machine.state(&step.state).zip(step.last_call()) else {
                continue;
            };
            let slot = Slot {
                holder: SlotDocument::Result { state: state.id, call },
                path: violation.path,
            };
            if start.get_value(machine, &slot).as_ref() == Some(&violation.value) {
                continue;
            }
            let replacements = match violation.kind {
                ViolationKind::Value(shape) => list_values(shape, 0),
                ViolationKind::Member { .. } => Vec::new(),
            };
            let is_member = slot.path.last().is_some_and(|last| last.key().is_some());
            let mut values = replacements.into_iter().map(Some).chain(is_member.then_some(None));
            _ = self.get_value(machine, &slot).is_some_and(|value| value == violation.value)
                && values.any(|value| try_change(self, &mut timeline, &slot, value));
        }
        for step_id in timeline.steps.indices() {
            let step = &timeline.steps[step_id];
            let state = machine.state(&step.state);
            if let Some((state, call)) = state.zip(step.last_call())
                && let Some(shape) = state.task().and_then(|task| task.integration.shape)
                && !start.plan.mocks.states.contains_key(&*state.name)
                && self.plan.mocks.states.contains_key(&*state.name)
                && let Some(result) = timeline.result(step_id).filter(PartialValue::is_object)
            {
                let slot =
                    Slot { holder: SlotDocument::Result { state: state.id, call }, path: vec![] };
                try_change(
                    self,
                    &mut timeline,
                    &slot,
                    Some(add_required_members(&result, shape, 0)),
                );
            }
        }
        timeline
    }

    /// Sets `slot` in each result of its state that equals the one that holds `slot`.
    fn replace_in_results(&mut self, machine: &Machine, slot: &Slot, value: Option<PartialValue>) {
        let SlotDocument::Result { state, .. } = slot.holder else { return };
        let original = self.get_document(machine, &slot.holder);
        let mut replaced = original.clone();
        replaced.put(&slot.path, value);
        let Some(mock) = self.plan.mocks.states.get_mut(&*machine[state].name) else { return };
        let numbered = mock.numbered.iter_mut().map(|(_, response)| response);
        for response in numbered.chain(&mut mock.otherwise) {
            if matches!(response, Response::Return(payload) if payload.data().as_ref() == Some(&original))
            {
                *response = Response::returning(&replaced);
            }
        }
    }
}

fn have_same_outcome((new, old): (&Step, &Step)) -> bool {
    let get_failure = |step: &Step| {
        let has_failed_read = step.is_choice() || step.stopped.is_some();
        step.error.as_ref().map(|error| has_failed_read.then(|| error.output()))
    };
    (&new.state, new.transition, new.stopped.is_some())
        == (&old.state, old.transition, old.stopped.is_some())
        && get_failure(new) == get_failure(old)
}
