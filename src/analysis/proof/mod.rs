//! Proofs that no execution takes a transition.
//!
//! Each comes from an over-approximation of the machine: reachability in the control-flow graph,
//! the order of a state's catchers, type inference, or a SAT encoding of Choice states. Only this module can
//! construct a [`Proof`], so a failed concolic search cannot be reported as one.

mod equivalence;
mod paths;

use super::dataflow::{BackwardAnalyzer, prove_unreachable};
use super::reach::UnreachableReason;
use crate::collections::{HashMap, HashSet};
use crate::definition::{
    ErrorName, Machine, PathEdge, State, StateId, TransitionKind, is_standard_context,
};
use crate::eval::Environment;
use crate::eval::ExpressionExecutor;
use crate::execution::takes_error;

pub use equivalence::{Equivalence, ProofFailure};
pub(super) use equivalence::{ProofFailures, prove_equivalence};

/// Evidence that no execution takes a transition.
#[derive(Clone, Debug)]
pub struct Proof(UnreachableReason);

impl Proof {
    /// Returns what prevents the transition.
    pub fn obstacle(&self) -> &UnreachableReason {
        &self.0
    }
}

/// Proves transitions of one machine impossible.
pub(super) struct Prover<'m> {
    analyzer: BackwardAnalyzer<'m>,
    given: &'m Environment,
    /// Whether `given` has a context that AWS cannot provide, which the solver does not model.
    has_custom_context: bool,
    /// The states reachable from `StartAt`. `None` if a fault or a placeholder hides an edge.
    reachable: Option<HashSet<StateId>>,
    local_obstacles: HashMap<PathEdge, Option<UnreachableReason>>,
}

impl<'m> Prover<'m> {
    pub(super) fn new(machine: &'m Machine, given: &'m Environment) -> Self {
        let analyzer = BackwardAnalyzer::new(machine);
        let has_custom_context = !is_standard_context(&given.context);
        let has_custom_start = has_custom_context || given.variables.members().len() > 0;
        Self {
            analyzer: if has_custom_start { analyzer.assume_any_start() } else { analyzer },
            has_custom_context,
            given,
            reachable: find_reachable_states(machine),
            local_obstacles: HashMap::default(),
        }
    }

    /// Proves `edge` impossible from its own state and the inferred types and facts on entry. This is
    /// cheap enough to try before a search.
    pub(super) fn prove_locally(
        &mut self,
        edge: PathEdge,
        executor: &mut dyn ExpressionExecutor,
    ) -> Option<Proof> {
        let state = &self.analyzer.machine[edge.state];
        let obstacle =
            self.local_obstacles.entry(edge).or_insert_with(|| match edge.transition? {
                TransitionKind::Choice(_) if self.has_custom_context && state.uses_context => None,
                TransitionKind::Choice(exit) => {
                    prove_unreachable(&self.analyzer, state.choice()?, exit, self.given, executor)
                }
                TransitionKind::Catch(catcher) => is_catcher_shadowed(state, catcher)
                    .then_some(UnreachableReason::CatcherShadowed),
                TransitionKind::Next => None,
            });
        let is_reachable = self.reachable.as_ref().is_some_and(|all| all.contains(&edge.state));
        let is_excluded_by_types = is_reachable && !self.analyzer.types.is_feasible(edge);
        obstacle.clone().or(is_excluded_by_types.then_some(UnreachableReason::NoRoute)).map(Proof)
    }

    /// Proves `edge` impossible by showing that no path to it is feasible.
    pub(super) fn prove_by_paths(
        &mut self,
        edge: PathEdge,
        executor: &mut dyn ExpressionExecutor,
    ) -> Option<Proof> {
        let machine = self.analyzer.machine;
        let reachable = self.reachable.as_ref()?;
        if !reachable.contains(&edge.state) {
            let is_fixed = reachable.iter().all(|state| !machine[*state].is_adjustable);
            return is_fixed.then_some(Proof(UnreachableReason::Unreachable));
        }
        self.refute_all_paths(edge, executor).then_some(Proof(UnreachableReason::NoRoute))
    }
}

fn find_reachable_states(machine: &Machine) -> Option<HashSet<StateId>> {
    let reachable =
        machine.control_flow().find_reachable([machine.get_start_state()?], |_, _| true);
    let has_known_edges = |state: &State| {
        let has_start = |&graph: &usize| machine.graphs[graph].first().is_some();
        !state.may_hide_transitions() && state.inner_graphs().iter().all(has_start)
    };
    reachable.iter().all(|&id| has_known_edges(&machine[id])).then_some(reachable)
}

/// Returns whether no error reaches the catcher at index `catcher` and matches it.
///
/// Matching distinguishes only the listed names and the predefined ones, so one unlisted name
/// represents all others.
fn is_catcher_shadowed(state: &State, catcher: usize) -> bool {
    const PREDEFINED_ERRORS: [&str; 4] = [
        "States.Timeout",
        "States.HeartbeatTimeout",
        "States.QueryEvaluationError",
        "States.DataLimitExceeded",
    ];
    let error_names = state.catchers[catcher].errors.iter().map(ErrorName::as_literal);
    let is_first_match = |error: Option<&str>| {
        state.catchers.iter().position(|other| takes_error(state, &other.errors, error))
            == Some(catcher)
    };
    !state.is_adjustable
        && error_names.clone().all(|name| name.is_some())
        && !error_names.chain(PREDEFINED_ERRORS.map(Some)).chain([None]).any(is_first_match)
}
