//! Changes the scenario for a state other than a Choice: supplies a missing value, or mocks an
//! error or a result.

use super::back_propagation::BackPropagator;
use super::driver::{ConcolicDriver, Progress, RunPrefix};
use super::repair::{create_caught_error, make_known, repair, repair_caught_error};
use super::scenario::{Slot, create_minimal_result};
use crate::analysis::answer::InconclusiveReason;
use crate::analysis::inversion::Requirement;
use crate::definition::{PathEdge, State, TransitionKind};
use crate::eval::{EvalError, Failure, FlowError};
use crate::execution::{Response, Step, Tracer};
use crate::ids::StepId;
use crate::value::{PartialValue, value};

impl<'s> ConcolicDriver<'s> {
    pub(super) fn repair(
        &mut self,
        step_id: StepId,
        prefix: &RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Progress {
        let timeline = tracer.timeline;
        let step = &timeline.steps[step_id];
        let stopped = step.stopped.as_deref();
        let made_known = || match &stopped?.stop {
            EvalError::Unknown(unknown_reason) => {
                make_known(&self.scenario, self.machine, timeline, unknown_reason)
            }
            EvalError::Fails(_) => None,
        };
        let route_transition = prefix.iter_edges().next_back().and_then(|edge| edge.transition);
        let is_catcher_off_route = matches!(step.stopped_way, Some(TransitionKind::Catch(_)))
            && step.stopped_way != route_transition;
        match is_catcher_off_route
            .then(|| repair_caught_error(&self.scenario, step_id, tracer))
            .flatten()
            .or_else(|| repair(&self.scenario, step_id, stopped?, tracer))
            .or_else(made_known)
        {
            Some((slot, value)) => self.supply_value(slot, value),
            None => {
                let lacks_path = stopped.is_some_and(|stopped| {
                    matches!(
                        stopped.stop,
                        EvalError::Fails(
                            Failure::NoResult { .. }
                                | Failure::Undefined
                                | Failure::PathConflict(_)
                        )
                    )
                });
                let state = step.state.to_string();
                let reason = match stopped {
                    _ if lacks_path => InconclusiveReason::RoutesConflict,
                    Some(&FlowError { field, stop: EvalError::Fails(_), .. }) => {
                        InconclusiveReason::FieldFails { state, field }
                    }
                    _ => InconclusiveReason::Stuck(state),
                };
                Progress::new(prefix.iter_edges().rev(), reason)
            }
        }
    }

    pub(super) fn supply_value(&mut self, slot: Slot, value: PartialValue) -> Progress {
        self.scenario.set(self.machine, &slot, Some(value));
        if !self.required_slots.contains(&slot) {
            self.required_slots.push(slot);
        }
        Progress::Changed
    }

    /// Adds an item to an empty Map that the route enters.
    pub(super) fn add_map_item(
        &mut self,
        step_id: StepId,
        prefix: &RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Progress {
        let step = &tracer.timeline.steps[step_id];
        let state = self.machine.state(&step.state).and_then(|state| Some((state, state.map()?)));
        let supply = state.and_then(|(state, map)| {
            if !map.has_reader {
                self.scenario.plan.mocks.states.shift_remove(&*state.name);
            }
            let stopped = FlowError {
                field: map.get_items_or_reader_field(state.flow.language),
                computed: None,
                stop: Failure::Undefined.into(),
            };
            repair(&self.scenario, step_id, &stopped, tracer)
        });
        match supply {
            Some((slot, value)) => self.supply_value(slot, value),
            None => Progress::new(
                prefix.iter_edges(),
                InconclusiveReason::EmptyMap(step.state.to_string()),
            ),
        }
    }

    /// Empties the innermost Map around the step at `step_id` that the route does not enter. Returns
    /// whether the scenario changed.
    pub(super) fn remove_map_items(&mut self, step_id: StepId, tracer: &mut Tracer<'_>) -> bool {
        let timeline = tracer.timeline;
        timeline.list_enclosing_steps(step_id).skip(1).any(|parent| {
            let state = self.machine.state(&timeline.steps[parent].state);
            let is_entered = |id| self.route.contains(&PathEdge { state: id, transition: None });
            state.is_some_and(|state| !is_entered(state.id)) && {
                let empty = Requirement::Equal(value!([]));
                let patches = BackPropagator::new(tracer).list_item_patches(parent, &[], &empty);
                patches.iter().any(|patch| self.scenario.apply_patch(self.machine, patch))
            }
        })
    }

    pub(super) fn mock_error(&mut self, edge: PathEdge, catcher: usize, step: &Step) -> Progress {
        let state = &self.machine[edge.state];
        let Some(state_error) = create_caught_error(state, catcher) else {
            return Progress::new([edge].into_iter(), InconclusiveReason::RoutesConflict);
        };
        let call = step.last_call().unwrap_or(step.first_call);
        self.scenario.set_response(state, call, Response::Throw(state_error));
        Progress::Changed
    }

    pub(super) fn mock_success(&mut self, state: &State, step: &Step) -> Progress {
        let mock = self.scenario.plan.mocks.states.entry(state.name.to_string()).or_default();
        mock.numbered.retain(|(calls, _)| *calls.start() < step.first_call);
        let result = Response::returning(&create_minimal_result(state));
        self.scenario.set_response(state, step.first_call, result);
        Progress::Changed
    }
}
