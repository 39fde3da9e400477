//! Collects the unconfirmed assumptions about AWS on which a result rests.

use crate::definition::{Choice, Machine};
use crate::eval::{
    Assumption, Budget, ConditionCache, Environment, ExpressionExecutor, FlowEvaluator,
};
use crate::execution::Timeline;
use crate::ids::StepId;

/// Returns the assumptions of each step of `run`, with the step's index.
pub fn find_run_assumptions(
    machine: &Machine,
    run: &Timeline,
    executor: &mut dyn ExpressionExecutor,
) -> Vec<(StepId, Assumption)> {
    let mut assumptions = Vec::new();
    for (index, step) in run.steps.iter_enumerated() {
        assumptions
            .extend(step.stopped.as_ref().and_then(|stop| Some((index, stop.find_assumption()?))));
        if step.is_choice()
            && let Some(state) = machine.state(&step.state)
            && let Some(choice) = state.choice()
            && (step.output.is_none() || Assumption::may_apply_to(choice))
            && let Some(input) = step.input.data()
        {
            let mut budget = Budget::for_state();
            let environment = run.environment(index, input, state.uses_context);
            let mut flow = FlowEvaluator::new(environment, executor, &mut budget);
            if flow.enter(&state.flow).is_ok() {
                assumptions.extend(
                    flow.find_assumptions(choice).into_iter().map(|assumption| (index, assumption)),
                );
            }
        }
    }
    assumptions
}

/// Returns the unconfirmed assumptions on which the decision of `choice` in `environment` rests.
pub fn find_decision_assumptions(
    choice: &Choice,
    environment: &Environment,
    executor: &mut dyn ExpressionExecutor,
) -> Vec<Assumption> {
    let mut cache = ConditionCache::default();
    cache.decide(choice, environment, executor);
    cache.assumptions().to_vec()
}
