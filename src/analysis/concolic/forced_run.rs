//! Solves many Choices from one run. With a run for each, the benchmarks
//! `reach chain.json --from-start` and `check faulty.json` take two to three times as long.

use super::driver::{ConcolicDriver, RunPrefix};
use super::path_constraints::BranchGoal;
use crate::definition::{PathEdge, TransitionKind};
use crate::eval::{ExpressionExecutor, decide};
use crate::execution::{RunConfig, Tracer, run};
use crate::ids::StepId;

impl ConcolicDriver<'_> {
    /// Forces a run along the route, and solves each visit that its rules would send elsewhere.
    /// The data of that run grows stale with each change, so only the next real run confirms them.
    pub(super) fn solve_forced_run(
        &mut self,
        max_steps: usize,
        executor: &mut dyn ExpressionExecutor,
    ) {
        let machine = self.machine;
        let leading_edges = &self.route[..self.route.len() - 1];
        let forced = leading_edges
            .iter()
            .filter_map(|edge| Some((edge.state, edge.transition?.exit()?)))
            .collect();
        let plan = RunConfig { forced, max_steps, ..self.scenario.plan.clone() };
        let timeline = run(machine, &plan, executor);
        let mut tracer = Tracer::new(machine, &timeline, executor);
        let mut prefix = RunPrefix::default();
        let mut visits = timeline.visits();
        for &(state, exit) in &plan.forced {
            let is_its_visit = |step: &StepId| timeline.steps[*step].state == machine[state].name;
            let (Some(position), Some(choice)) =
                (visits.find(is_its_visit), machine[state].choice())
            else {
                return;
            };
            let edge = PathEdge { state, transition: Some(TransitionKind::Choice(exit)) };
            prefix.steps.push((position, edge));
            let environment = timeline.projected_environment(position, choice);
            let chosen = environment
                .and_then(|environment| decide(choice, &environment, tracer.executor()).chosen());
            if chosen != Some(exit)
                && self
                    .solve_visit(choice, BranchGoal::Take(exit), position, &mut prefix, &mut tracer)
                    .is_err()
            {
                return;
            }
            prefix.decided.push((position, edge, None));
        }
    }
}
