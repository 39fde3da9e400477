//! Finds a whole execution that takes a branch, or proves that there is none.

use super::answer::SolverResult;
use super::concolic::{RouteGoal, Scenario, WitnessRun, find_run_through_edge, get_route};
use super::diagnosis::find_run_assumptions;
use super::proof::{Proof, Prover};
use crate::definition::{BranchId, Choice, Machine, PathEdge, TransitionKind};
use crate::eval::{Assumption, ExpressionExecutor};
use crate::execution::{Timeline, run};
use crate::ids::StepId;

/// An execution that takes one of the requested exits, or a proof for each of them.
pub type ReachFromStart = SolverResult<WitnessRun, Vec<(BranchId, Proof)>>;

/// Searches near `start` for an execution that takes one of the `exits` of `choice`. `visit` is a
/// run of `start` and one of its steps; the route to that step is tried first.
pub fn reach_from_start(
    machine: &Machine,
    start: &Scenario,
    choice: &Choice,
    exits: &[BranchId],
    visit: Option<(&Timeline, StepId)>,
    executor: &mut dyn ExpressionExecutor,
) -> ReachFromStart {
    let first_route = match visit {
        Some((timeline, step)) => get_route(machine, timeline, step),
        None => {
            let timeline = run(machine, &start.plan, executor);
            let step = timeline.visits().rfind(|step| *timeline.steps[*step].state == *choice.name);
            step.and_then(|step| get_route(machine, &timeline, step))
        }
    };
    let mut prover = Prover::new(machine, &start.plan.given);
    let mut proofs = Vec::new();
    let mut last_reason = None;
    for &exit in exits {
        let edge = PathEdge { state: choice.id, transition: Some(TransitionKind::Choice(exit)) };
        if let Some(proof) = prover.prove_locally(edge, executor) {
            proofs.push((exit, proof));
            continue;
        }
        match find_run_through_edge(
            machine,
            start,
            edge,
            first_route.clone(),
            RouteGoal::Take,
            executor,
        ) {
            Ok(witness) => return SolverResult::Found(witness),
            Err(reason) => match prover.prove_by_paths(edge, executor) {
                Some(proof) => proofs.push((exit, proof)),
                None => last_reason = Some(reason),
            },
        }
    }
    last_reason.map_or(SolverResult::Impossible(proofs), SolverResult::Unknown)
}

/// Returns the unconfirmed assumptions on which the witness of `result` rests, up to its goal.
pub fn find_witness_assumptions(
    machine: &Machine,
    result: &ReachFromStart,
    executor: &mut dyn ExpressionExecutor,
) -> Vec<Assumption> {
    let SolverResult::Found(witness) = result else { return Vec::new() };
    let assumptions = find_run_assumptions(machine, &witness.timeline, executor).into_iter();
    assumptions
        .filter_map(|(step, assumption)| (step <= witness.step).then_some(assumption))
        .collect()
}
