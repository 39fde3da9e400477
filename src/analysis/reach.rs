//! What would have taken another branch, or why nothing can.

use oxc_index::IndexVec;

use super::answer::{InconclusiveReason, SolverResult};
use super::change::Example;
use super::dataflow::ValueFact;
use super::diagnosis::find_decision_assumptions;
use super::solver::{Lit, Preference, Solver, SolverBudget};
use crate::definition::{BranchId, Choice};
use crate::eval::{Assumption, Decision, Environment, ExpressionExecutor, decide};
use crate::ids::RuleId;

/// A way to take a branch, or for each of the exits that were asked for, why there is none.
pub type Reach = SolverResult<Reached, Vec<(BranchId, UnreachableReason)>>;

/// An environment that leaves by `exit`.
#[derive(Clone, Debug)]
pub struct Reached {
    pub exit: BranchId,
    pub example: Example,
}

/// Why no input leaves by an exit. The rules named are counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub enum UnreachableReason {
    NoDefault,
    Contradiction,
    /// One of these earlier rules always matches first.
    Shadowed(Vec<RuleId>),
    /// One of these earlier rules always fails first.
    FailsFirst(Vec<RuleId>),
    /// One of these earlier rules always matches or fails first.
    Blocked(Vec<RuleId>),
    /// Its `Output`, `Assign` or `OutputPath` always fails.
    EffectsFail,
    /// What comes before the state settles what its rules read.
    Settled(Vec<ValueFact>),
    /// Every route to it contradicts itself, or fails on the way.
    NoRoute,
    /// The control-flow graph has no path from `StartAt` to the state.
    Unreachable,
    /// Each error that a catcher lists is caught earlier, or cannot be caught.
    CatcherShadowed,
}

/// The smallest change to `environment` that leaves by one of `exits`.
pub fn reach(
    choice: &Choice,
    environment: &Environment,
    exits: &[BranchId],
    executor: &mut dyn ExpressionExecutor,
) -> Reach {
    if let Decision::Taken(exit, _) = decide(choice, environment, executor)
        && exits.contains(&exit)
    {
        return Reach::Found(Reached {
            exit,
            example: Example { environment: environment.clone(), changes: Vec::new() },
        });
    }
    let mut solver = Solver::new(&[choice], environment, executor, SolverBudget::FULL);
    let ways: Vec<Lit> = exits
        .iter()
        .map(|&exit| solver.flows[0].encode_taken(choice, exit, &mut solver.circuit))
        .collect();
    let goal = [solver.circuit.any(ways)];
    let preference = Preference::FewestChanges(exits.first().and_then(|exit| exit.rule()));
    let example = solver.find_example(
        &goal,
        preference,
        |decisions| matches!(decisions, [Decision::Taken(exit, _)] if exits.contains(exit)),
    );
    match example.and_then(|example| {
        Some((decide(choice, &example.environment, solver.executor).chosen()?, example))
    }) {
        Some((exit, example)) => Reach::Found(Reached { exit, example }),
        None if solver.is_possible(&goal) == Some(false) => {
            let explain = |&exit: &BranchId| match choice.branch(exit) {
                Some(_) => match obstacle(&mut solver, choice, exit) {
                    SolverResult::Impossible(why) => (exit, why),
                    _ => (exit, UnreachableReason::EffectsFail),
                },
                None => (exit, UnreachableReason::NoDefault),
            };
            Reach::Impossible(exits.iter().map(explain).collect())
        }
        None => Reach::Unknown(solver.get_inconclusive_reason()),
    }
}

/// What keeps the rules from ever choosing `exit`, if anything does. `Found` means only that no
/// proof forbids it.
pub(super) fn obstacle(
    solver: &mut Solver<'_>,
    choice: &Choice,
    exit: BranchId,
) -> SolverResult<(), UnreachableReason> {
    const MAX_TO_MINIMISE: usize = 30;
    match solver.is_possible(&solver.flows[0].list_selection_conditions(choice, exit)) {
        Some(true) => return SolverResult::Found(()),
        None => return SolverResult::Unknown(InconclusiveReason::Budget),
        Some(false) => {}
    }
    let flow = &solver.flows[0];
    let rules: IndexVec<RuleId, _> =
        choice.rules.iter().map(|rule| flow.tests[rule.test]).collect();
    let own: Vec<Lit> =
        [flow.starts].into_iter().chain(exit.rule().map(|rule| rules[rule].yes)).collect();
    let is_ruled_out = |solver: &mut Solver<'_>, others: &mut dyn Iterator<Item = Lit>| {
        solver.is_possible(&own.iter().copied().chain(others).collect::<Vec<_>>()) == Some(false)
    };
    if is_ruled_out(solver, &mut std::iter::empty()) {
        return SolverResult::Impossible(UnreachableReason::Contradiction);
    }
    let mut in_the_way: Vec<RuleId> =
        rules[..exit.rule().unwrap_or(rules.next_idx())].indices().collect();
    if is_ruled_out(solver, &mut in_the_way.iter().map(|&rule| rules[rule].no)) {
        in_the_way.retain(|&rule| solver.circuit.is_in_unsat_core(rules[rule].no));
    }
    for spare in in_the_way.clone().into_iter().rev().take(MAX_TO_MINIMISE) {
        if is_ruled_out(
            solver,
            &mut in_the_way.iter().filter(|&&rule| rule != spare).map(|&rule| rules[rule].no),
        ) {
            in_the_way.retain(|&rule| rule != spare);
        }
    }
    SolverResult::Impossible(
        if is_ruled_out(solver, &mut in_the_way.iter().map(|&rule| !rules[rule].yes)) {
            UnreachableReason::Shadowed(in_the_way)
        } else if is_ruled_out(solver, &mut in_the_way.iter().map(|&rule| !rules[rule].fails)) {
            UnreachableReason::FailsFirst(in_the_way)
        } else {
            UnreachableReason::Blocked(in_the_way)
        },
    )
}

/// Returns the unconfirmed assumptions on which the example of `result` rests.
pub fn find_example_assumptions(
    choice: &Choice,
    result: &Reach,
    executor: &mut dyn ExpressionExecutor,
) -> Vec<Assumption> {
    let SolverResult::Found(Reached { example, .. }) = result else { return Vec::new() };
    find_decision_assumptions(choice, &example.environment, executor)
}
