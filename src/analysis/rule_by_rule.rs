//! Solves the rules of a long Choice one at a time, since each query of the full formula takes time
//! in proportion to all the rules. Without this shortcut, the benchmark `cover rules.json` takes
//! three times as long, and `check gate.json` at 1,000 rules a third longer.

use super::answer::{InconclusiveReason, SolverResult};
use super::atom::is_covered;
use super::solver::{Solver, SolverBudget};
use super::trials::generate_samples;
use crate::definition::{BranchId, Choice};
use crate::eval::{Decision, Environment, ExpressionExecutor, choose_branch, decide};
use crate::ids::RuleId;

/// One rule as a state of its own, in which it is rule 0.
pub(super) struct LoneRule<'c> {
    whole: &'c Choice,
    rule: RuleId,
    alone: Choice,
}

impl<'c> LoneRule<'c> {
    /// `None` unless a proof can rest on every test of the rule.
    pub(super) fn new(whole: &'c Choice, rule: RuleId) -> Option<Self> {
        is_covered(whole, rule).then(|| Self { whole, rule, alone: whole.with_only(rule) })
    }

    /// The position in the lone rule of a test of the whole state.
    pub(super) fn test(&self, test: usize) -> usize {
        test - self.whole.rules[self.rule].test
    }

    /// Returns whether the whole state takes the rule on the first sample near `base` that matches
    /// it. False proves nothing.
    pub(super) fn is_taken_by_sample(
        &self,
        base: &Environment,
        executor: &mut dyn ExpressionExecutor,
    ) -> bool {
        let mut takes_rule = |choice, rule, sample: &Environment| {
            choose_branch(choice, sample, executor).ok() == Some(BranchId::Rule(rule))
        };
        generate_samples(&self.alone, base, |_, _| true)
            .find(|sample| takes_rule(&self.alone, RuleId::new(0), sample))
            .is_some_and(|sample| takes_rule(self.whole, self.rule, &sample))
    }

    /// What `solve` finds for each of `goals` in the rule alone. An example stands only if `holds`
    /// for the whole state's decision on it; a contradiction within the rule is one in the
    /// state too.
    pub(super) fn solve<G>(
        &self,
        goals: &[G],
        base: &Environment,
        executor: &mut dyn ExpressionExecutor,
        solve: impl Fn(&mut Solver<'_>, &Choice, &G) -> SolverResult<Environment>,
        holds: impl Fn(&G, &Decision) -> bool,
    ) -> Vec<SolverResult<Environment>> {
        let mut solver = Solver::new(&[&self.alone], base, executor, SolverBudget::RULE);
        let mut answers = Vec::new();
        for goal in goals {
            answers.push(match solve(&mut solver, &self.alone, goal) {
                SolverResult::Found(environment)
                    if !holds(goal, &decide(self.whole, &environment, solver.executor)) =>
                {
                    SolverResult::Unknown(InconclusiveReason::Budget)
                }
                answer => answer,
            });
        }
        answers
    }
}
