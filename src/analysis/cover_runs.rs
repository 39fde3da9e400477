//! Generates whole executions that together take every branch and catcher.

use super::answer::InconclusiveReason;
use super::concolic::{RouteGoal, Scenario, find_route, find_run_through_edge};
use super::proof::{Proof, Prover};
use crate::collections::{HashMap, HashSet};
use crate::definition::{
    ExcludedEdges, Machine, PathEdge, State, StateId, StateType, TransitionKind,
};
use crate::eval::ExpressionExecutor;
use crate::execution::{End, Step, Timeline, UndecidedReason, run};
use crate::value::UnknownReason;

/// Above this many states, each search starts from the previous scenario and prefers uncovered
/// branches, which needs far fewer runs.
const LARGE_MACHINE_STATES: usize = 100;

/// The estimated memory that the generated runs may occupy in total.
const MAX_RETAINED_BYTES: usize = 256 << 20;

/// A set of executions, and the transitions that none of them takes.
#[derive(Debug, Default)]
pub struct RunCoverage {
    pub runs: Vec<CoveringRun>,
    pub missed: Vec<(StateId, TransitionKind, Uncovered)>,
}

/// One generated execution. Its timeline is not retained: `run` reproduces it from `scenario`.
#[derive(Debug)]
pub struct CoveringRun {
    pub scenario: Scenario,
    /// The state that fails at runtime on the generated data. If there is one, the status and the
    /// error of the run are no expected result.
    pub crashed_state: Option<String>,
    transitions: Vec<(StateId, TransitionKind)>,
}

/// Why no generated execution takes a transition.
#[derive(Debug)]
pub enum Uncovered {
    Impossible(Proof),
    Unknown(InconclusiveReason),
}

struct Generator<'g> {
    machine: &'g Machine,
    blank: &'g Scenario,
    prover: Prover<'g>,
    coverage: RunCoverage,
    /// The transitions of the runs that do not crash.
    covered: HashSet<(StateId, TransitionKind)>,
    retained_bytes: usize,
}

/// Generates executions for every branch and catcher, or with `only`, for those of that state.
pub fn cover_from_start(
    machine: &Machine,
    blank: &Scenario,
    only: Option<&str>,
    executor: &mut dyn ExpressionExecutor,
) -> RunCoverage {
    let mut generator = Generator {
        machine,
        blank,
        prover: Prover::new(machine, &blank.plan.given),
        coverage: RunCoverage::default(),
        covered: HashSet::default(),
        retained_bytes: 0,
    };
    // Distant branches come first, since the route to them covers many nearer ones.
    let states = machine.states.iter().rev();
    for state in states.filter(|state| only.is_none_or(|name| name == &*state.name)) {
        for transition in list_branches(state) {
            generator.cover_transition(state.id, transition, executor);
        }
    }
    if generator.coverage.runs.is_empty()
        && only.is_none()
        && let Some(first) = machine.get_start_state()
        && machine[first].choice().is_none()
    {
        generator.cover_transition(first, TransitionKind::Next, executor);
    }
    let mut coverage = generator.coverage;
    let taken: HashSet<_> = coverage.runs.iter().flat_map(|run| &run.transitions).collect();
    coverage.missed.retain(|(state, transition, _)| !taken.contains(&(*state, *transition)));
    coverage.missed.reverse();
    remove_redundant_runs(&mut coverage.runs);
    coverage
}

impl Generator<'_> {
    fn cover_transition(
        &mut self,
        state: StateId,
        transition: TransitionKind,
        executor: &mut dyn ExpressionExecutor,
    ) {
        if self.covered.contains(&(state, transition)) {
            return;
        }
        let edge = PathEdge { state, transition: Some(transition) };
        let result = match self.prover.prove_locally(edge, executor) {
            Some(proof) => Err(Uncovered::Impossible(proof)),
            None => self.generate_run(edge, executor).map_err(|reason| {
                let proof = self.prover.prove_by_paths(edge, executor);
                proof.map_or(Uncovered::Unknown(reason), Uncovered::Impossible)
            }),
        };
        match result {
            Ok(run) => {
                if run.crashed_state.is_none() {
                    self.covered.extend(&run.transitions);
                }
                self.retained_bytes += run.estimate_bytes();
                self.coverage.runs.push(run);
            }
            Err(reason) => self.coverage.missed.push((state, transition, reason)),
        }
    }

    fn generate_run(
        &self,
        edge: PathEdge,
        executor: &mut dyn ExpressionExecutor,
    ) -> Result<CoveringRun, InconclusiveReason> {
        if self.retained_bytes > MAX_RETAINED_BYTES {
            return Err(InconclusiveReason::Budget);
        }
        let machine = self.machine;
        let previous = self.coverage.runs.last();
        let incremental =
            previous.filter(|_| machine.states.len() > LARGE_MACHINE_STATES).and_then(|previous| {
                let route = self.find_uncovered_route(edge.state);
                find_run_through_edge(
                    machine,
                    &previous.scenario,
                    edge,
                    route,
                    RouteGoal::TakeAndEnd,
                    executor,
                )
                .ok()
            });
        let witness = match incremental {
            Some(witness) => witness,
            None => find_run_through_edge(
                machine,
                self.blank,
                edge,
                None,
                RouteGoal::TakeAndEnd,
                executor,
            )?,
        };
        CoveringRun::new(machine, witness.scenario, executor)
    }

    /// Finds a route to `target` that takes an uncovered branch of each Choice that has one.
    fn find_uncovered_route(&self, target: StateId) -> Option<Vec<PathEdge>> {
        let mut excluded = ExcludedEdges::new();
        for state in self.machine.states.iter().filter(|state| state.is_choice()) {
            let (covered, uncovered): (Vec<TransitionKind>, Vec<TransitionKind>) =
                list_branches(state)
                    .partition(|transition| self.covered.contains(&(state.id, *transition)));
            if !uncovered.is_empty() {
                excluded.extend(
                    covered.into_iter().map(|transition| PathEdge {
                        state: state.id,
                        transition: Some(transition),
                    }),
                );
            }
        }
        find_route(self.machine, target, &excluded)
    }
}

impl CoveringRun {
    /// Runs `scenario` to its end. Returns an error if a case could assert nothing about that run.
    fn new(
        machine: &Machine,
        mut scenario: Scenario,
        executor: &mut dyn ExpressionExecutor,
    ) -> Result<Self, InconclusiveReason> {
        let timeline = run(machine, &scenario.plan, executor);
        let last_state = || timeline.steps.last().map_or_default(|step| step.state.to_string());
        let crashed_state = find_crash(&timeline).map(|step| step.state.to_string());
        let has_branches =
            timeline.visits().any(|visit| timeline.steps[visit].transition.is_some());
        match (&timeline.end, &crashed_state) {
            (End::Undecided(UndecidedReason::Unknown(UnknownReason::Placeholder(name)), _), _) => {
                return Err(InconclusiveReason::Placeholder(name.clone()));
            }
            (End::Undecided(..), _) => {
                return Err(InconclusiveReason::UndecidedLater(last_state()));
            }
            _ if timeline.has_used_up_events() => {
                return Err(InconclusiveReason::LoopsLater(last_state()));
            }
            (_, Some(state)) if !has_branches => {
                return Err(InconclusiveReason::CrashesLater(state.clone()));
            }
            _ => {}
        }
        let called: HashSet<&str> = timeline.steps.iter().map(|step| &*step.state).collect();
        scenario.plan.mocks.states.retain(|state, _| called.contains(state.as_str()));
        let transitions = collect_transitions(machine, &timeline).into_iter().collect();
        Ok(Self { scenario, crashed_state, transitions })
    }

    fn estimate_bytes(&self) -> usize {
        /// Parsed JSON is about this many times as large as its text.
        const PARSED_SIZE_FACTOR: usize = 16;
        PARSED_SIZE_FACTOR * self.scenario.count_bytes() + size_of_val(&self.transitions[..])
    }
}

/// For a failed run, returns the step with a runtime error, whether it was caught or not. Returns
/// `None` if the run reaches a Fail state without one.
fn find_crash(timeline: &Timeline) -> Option<&Step> {
    let End::Failed(_, failed) = timeline.end else { return None };
    let has_runtime_error =
        |step: &&Step| step.stopped.is_some() || (step.is_choice() && step.error.is_some());
    let failed = failed.map(|index| &timeline.steps[index]).or(timeline.steps.last());
    timeline
        .steps
        .iter()
        .find(has_runtime_error)
        .or(failed.filter(|step| step.state_type != StateType::Fail))
}

fn list_branches(state: &State) -> impl Iterator<Item = TransitionKind> {
    state
        .edges
        .iter()
        .map(|edge| edge.transition)
        .filter(|transition| *transition != TransitionKind::Next)
}

/// The branches and catchers that a run takes.
pub fn collect_transitions(
    machine: &Machine,
    timeline: &Timeline,
) -> HashSet<(StateId, TransitionKind)> {
    let way_of = |step: &Step| {
        Some((
            machine.state(&step.state)?.id,
            step.transition.filter(|transition| *transition != TransitionKind::Next)?,
        ))
    };
    timeline.steps.iter().filter_map(way_of).collect()
}

/// Removes each run whose transitions the remaining runs take too, crashing runs first.
fn remove_redundant_runs(runs: &mut Vec<CoveringRun>) {
    let mut run_counts: HashMap<(StateId, TransitionKind), usize> = HashMap::default();
    for transition in runs.iter().flat_map(|run| &run.transitions) {
        *run_counts.entry(*transition).or_default() += 1;
    }
    runs.sort_by_key(|run| run.crashed_state.is_none());
    runs.retain(|run| {
        let is_needed = run.transitions.is_empty()
            || run.transitions.iter().any(|transition| run_counts[transition] == 1);
        for transition in run.transitions.iter().filter(|_| !is_needed) {
            run_counts.entry(*transition).and_modify(|count| *count -= 1);
        }
        is_needed
    });
    runs.reverse();
}
