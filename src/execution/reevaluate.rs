//! Reevaluates the data flow of one step, from the definition and the step's input and result.

use super::failed_catcher::find_failed_catcher;
use super::run::takes_error;
use super::timeline::{Payload, StateError, Step, Timeline};
use crate::collections::HashMap;
use crate::definition::{Field, Machine, Product, Slot, State, TransitionKind};
use crate::eval::{
    Budget, Environment, EvalError, ExpressionExecutor, FlowError, FlowEvaluator, StateOutput,
};
use crate::ids::StepId;
use crate::value::{PartialValue, Unknown, Unsupported};

/// The data flow of one step, as the definition has it.
pub struct ReevaluatedStep<'m> {
    pub state: &'m State,
    pub transition: TransitionKind,
    pub input: PartialValue,
    /// What its fields read: the input after `InputPath`, and the raw result or the error.
    pub environment: Environment,
    /// The data after each field that is written, in order.
    pub stages: Vec<(Field, PartialValue)>,
    /// How many of `stages` come before the work.
    pub before_work: usize,
    /// The raw result or the error, where the step has one.
    pub result: Option<PartialValue>,
    /// `None` if the step did not get to its end, or the record lacks its result.
    pub passed: Option<StateOutput>,
    /// The field at which its own data flow stops.
    pub stopped: Option<FlowError>,
    /// False if the recorded step went elsewhere or passed on other data.
    pub agrees: bool,
}

/// `None` if the definition has no sound state for the step, or the record lacks its input.
pub fn reevaluate_step<'m>(
    machine: &'m Machine,
    timeline: &Timeline,
    step_id: StepId,
    executor: &mut dyn ExpressionExecutor,
) -> Option<ReevaluatedStep<'m>> {
    reevaluate_with_overrides(machine, timeline, step_id, Overrides::default(), executor)
}

/// Values that replace those of the timeline.
#[derive(Default)]
struct Overrides {
    input: Option<PartialValue>,
    variables: Option<PartialValue>,
    result: Option<PartialValue>,
}

impl Timeline {
    /// The environment of the Choice at `visit` if the earlier `writer` had returned `result`, and
    /// the steps between them had kept their results and transitions. `None` if `writer` is not
    /// shortly before `visit` in its lane, or if one of those steps would fail.
    pub fn propagate_result(
        &self,
        machine: &Machine,
        (writer, result): (StepId, PartialValue),
        visit: StepId,
        executor: &mut dyn ExpressionExecutor,
    ) -> Option<Environment> {
        const MAX_STEPS: usize = 100;
        let earlier = std::iter::successors(self.steps[visit].previous, |&step| {
            self.steps[step].previous.filter(|_| step > writer)
        });
        let route: Vec<_> = earlier.take(MAX_STEPS).collect();
        (route.last() == Some(&writer)).then_some(())?;
        let mut overrides = Overrides { result: Some(result), ..Overrides::default() };
        for step in route.into_iter().rev() {
            let step = reevaluate_with_overrides(machine, self, step, overrides, executor)?;
            let StateOutput { output, assigned } = step.passed?;
            let variables = step.environment.variables;
            let variables = assigned.map(|own| variables.merged(&own)).or(Some(variables));
            overrides = Overrides { input: Some(output), variables, result: None };
        }
        let environment = self.to_choice_environment(visit, overrides.input?, true);
        Some(Environment { variables: overrides.variables?, ..environment })
    }
}

fn reevaluate_with_overrides<'m>(
    machine: &'m Machine,
    timeline: &Timeline,
    step_id: StepId,
    overrides: Overrides,
    executor: &mut dyn ExpressionExecutor,
) -> Option<ReevaluatedStep<'m>> {
    let step = &timeline.steps[step_id];
    let state = machine
        .state(&step.state)
        .filter(|state| state.get_type() == step.state_type && state.faults().next().is_none())?;
    let input = overrides.input.or_else(|| step.input.data())?;
    let mut environment = timeline.environment(step_id, input.clone(), state.uses_context);
    environment.variables = overrides.variables.unwrap_or(environment.variables);
    let mut budget = Budget::for_state();
    let mut flow = FlowEvaluator::new(environment, executor, &mut budget);
    flow.stages = Some(Vec::new());
    let arguments = flow.enter(&state.flow).and_then(|()| flow.arguments(&state.flow));
    let has_failed_early = arguments.is_err();
    let early_stop = arguments.as_ref().err().cloned();
    let before_work = flow.stages.as_ref().map_or(0, Vec::len);
    let failed_catcher = find_failed_catcher(state, step);
    let transition = step
        .transition
        .or(step.stopped_way)
        .or(failed_catcher.as_ref().map(|own| TransitionKind::Catch(own.index)))
        .or(step.stopped.as_ref().map(|_| TransitionKind::Next))
        .or_else(|| infer_transition(state, step, &mut flow));
    let exit_flow = state.flow_of(transition.unwrap_or(TransitionKind::Next));
    let (result, product) = match exit_flow.product {
        Product::Input | Product::Arguments => (None, arguments.ok()),
        Product::Work => (overrides.result.or_else(|| timeline.result(step_id)), None),
        Product::Error => {
            let error = failed_catcher.as_ref().map(|own| &own.error).or(step.error.as_ref());
            (error.map(|error| build_error_output(step, error)), None)
        }
    };
    let product = product.or_else(|| result.clone());
    let is_workable = transition.is_some() && (product.is_some() || has_failed_early);
    let left =
        product.filter(|_| transition.is_some()).map(|product| flow.leave(exit_flow, product));
    let is_failure = has_failed_early && exit_flow.product != Product::Error
        || matches!(left, Some(Err(FlowError { stop: EvalError::Fails(_), .. })));
    let stopped =
        early_stop.filter(|_| failed_catcher.is_none()).or(left.clone().and_then(Result::err));
    let passed = left.and_then(Result::ok);
    let agrees = match (&passed, &step.output) {
        _ if timeline.record.is_none() => true,
        (Some(passed), Some(output)) => is_as_recorded(passed, output, step),
        (None, Some(_)) => !(is_workable && is_failure),
        (_, None) => true,
    };
    let transition = transition.unwrap_or(TransitionKind::Next);
    Some(ReevaluatedStep {
        state,
        transition,
        input,
        stages: flow.stages.take().unwrap_or_default(),
        environment: flow.environment,
        before_work,
        result,
        passed,
        stopped,
        agrees,
    })
}

impl ReevaluatedStep<'_> {
    /// The value of `$` in `field`.
    pub fn read_operand(&self, field: Field) -> &PartialValue {
        let flow = self.state.flow_of(self.transition);
        let slot = flow.resolve_slot(flow.get_operand(field));
        let stage =
            flow.find_operation(slot).and_then(|operation| self.find_stage(operation.field));
        stage.unwrap_or(match slot {
            Slot::RawInput | Slot::Input => &self.input,
            _ => &self.environment.result,
        })
    }

    /// The value that `field` produced.
    pub fn find_stage(&self, field: Field) -> Option<&PartialValue> {
        self.stages.iter().rfind(|(stage, _)| *stage == field).map(|(_, value)| value)
    }
}

/// A record does not name the error that a Fail state raised inside a Map or a Parallel.
fn build_error_output(step: &Step, error: &StateError) -> PartialValue {
    if step.is_task() || error.name().is_some() {
        return error.output();
    }
    let unknown = PartialValue::from(Unknown::derived(Unsupported::NotRecorded.into()));
    StateError { error: unknown.clone(), cause: unknown }.output()
}

fn infer_transition(
    state: &State,
    step: &Step,
    flow: &mut FlowEvaluator<'_>,
) -> Option<TransitionKind> {
    let matches_next = |transition: &TransitionKind| {
        step.next
            .as_deref()
            .is_none_or(|next| state.edge(*transition).is_some_and(|edge| edge.name == next))
    };
    if let Some(choice) = state.choice() {
        // Where the rules cannot be decided here, the record may still leave only one branch.
        let decided = flow.choose(choice).ok().map(TransitionKind::Choice).filter(matches_next);
        let mut possible = choice.exits().map(TransitionKind::Choice).filter(matches_next);
        return decided.or(possible.next().filter(|_| possible.next().is_none()));
    }
    let Some(error) = &step.error else { return Some(TransitionKind::Next) };
    if step.output.is_none() {
        return Some(TransitionKind::Next);
    }
    let catches_error = |index: &usize| {
        error.name().is_none() || takes_error(state, &state.catchers[*index].errors, error.name())
    };
    (0..state.catchers.len()).filter(catches_error).map(TransitionKind::Catch).find(matches_next)
}

fn is_as_recorded(passed: &StateOutput, output: &Payload, step: &Step) -> bool {
    let recorded = step.assigned.clone().unwrap_or_default();
    let is_assigned_alike = matches!(output, Payload::Omitted | Payload::Truncated)
        || passed.assigned.clone().unwrap_or_default().agrees_with(&recorded);
    is_assigned_alike && output.data().is_none_or(|output| output.agrees_with(&passed.output))
}

/// The first step before a Choice visit for which the definition now gives other data than was
/// recorded. Only the first few steps of each state are tried, so that a long loop costs no more
/// than a short one.
pub fn find_first_drift(
    machine: &Machine,
    recording: &Timeline,
    executor: &mut dyn ExpressionExecutor,
) -> Option<StepId> {
    const MAX_TRIES: usize = 3;
    let mut tries: HashMap<&str, usize> = HashMap::default();
    for step_id in recording.steps[..recording.visits().next_back()?].indices() {
        let tried = tries.entry(&recording.steps[step_id].state).or_default();
        *tried += 1;
        if *tried <= MAX_TRIES
            && reevaluate_step(machine, recording, step_id, executor)
                .is_some_and(|reevaluated| !reevaluated.agrees)
        {
            return Some(step_id);
        }
    }
    None
}
