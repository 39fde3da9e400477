//! The concolic loop for one route: run the scenario, find the first step that leaves the route,
//! and change the scenario for that step.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use super::path_constraints::{BranchGoal, Visit};
use super::repair::{make_known, repair_caught_error};
use super::route::find_transitions_to_success;
use super::scenario::{Scenario, Slot};
use crate::analysis::answer::InconclusiveReason;
use crate::collections::{HashMap, HashSet};
use crate::definition::{
    BranchId, Choice, Field, Machine, PathEdge, State, StateId, TransitionKind,
};
use crate::eval::{ErrorSite, EvalError, ExpressionExecutor, Failure, decide};
use crate::execution::{End, Response, RunConfig, Step, Timeline, Tracer, UndecidedReason, run};
use crate::ids::StepId;
use crate::value::{Limit, PartialValue, ReferencePath, UnknownReason};

/// A scenario, and the run that confirms it.
#[derive(Clone, Debug)]
pub struct WitnessRun {
    pub scenario: Scenario,
    pub timeline: Timeline,
    /// The step that meets the goal.
    pub step: StepId,
}

/// What a run must do at the last edge of its route.
#[derive(Clone, Debug)]
pub(in crate::analysis) enum RouteGoal {
    Take,
    /// Take the edge, and then reach the end of the execution.
    TakeAndEnd,
    /// Fail in the source state of the edge.
    Fail(FailingRead),
}

/// A read of the absent `path` in `field`. For a rule, `test` is the node that reads it.
#[derive(Clone, Debug)]
pub(in crate::analysis) struct FailingRead {
    pub field: Field,
    pub test: Option<usize>,
    pub path: ReferencePath,
}

/// Why a route was not followed.
#[derive(Clone)]
pub(super) struct Conflict {
    /// The edges that the search could not take together.
    pub edges: Vec<PathEdge>,
    pub reason: InconclusiveReason,
}

/// The result of checking one run against the route.
pub(super) enum Progress {
    Arrived(StepId),
    /// The scenario was changed, so it must be run again.
    Changed,
    Stuck(Conflict),
}

/// What a step on the route requires of the driver.
enum Action<'m> {
    /// Nothing: the step takes its edge.
    Advance,
    SolveChoice(&'m Choice, BranchGoal),
    /// Supply a value that the data flow of the state lacks.
    Repair,
    /// Mock an error for the catcher at this index.
    Throw(usize),
    MockSuccess,
    AddMapItem,
    /// The step should fail, and no change makes it.
    Abandon,
}

/// One attempt to follow a route.
pub(super) struct ConcolicDriver<'s> {
    pub machine: &'s Machine,
    pub route: &'s [PathEdge],
    goal: &'s RouteGoal,
    pub scenario: Scenario,
    /// The slots without which a state on the route fails.
    pub required_slots: Vec<Slot>,
    /// The cached results of [`find_transitions_to_success`].
    transitions_to_success: HashMap<StateId, Vec<TransitionKind>>,
    /// The goals for which no mutation of an operand has worked.
    pub failed_mutations: HashSet<(StateId, BranchGoal)>,
}

/// The steps of one run that have been checked so far.
#[derive(Default)]
pub(super) struct RunPrefix<'m> {
    /// The index of the next edge of the route.
    route_index: usize,
    /// The remaining edges of an extra loop iteration, last first.
    pub detour: Vec<PathEdge>,
    /// Each Choice visit that met its goal. Its [`Visit`] is traced on demand.
    pub decided: Vec<(StepId, PathEdge, Option<Visit<'m>>)>,
    /// The latest unsolvable visit for each Choice and goal.
    pub failed_visits: HashMap<(StateId, BranchGoal), FailedVisit<'m>>,
    /// The steps on the route.
    pub steps: Vec<(StepId, PathEdge)>,
    /// The states visited off the route, each with its parent step and branch or item index.
    visited: HashSet<(StateId, Option<StepId>, usize)>,
    /// The step that took the last edge of the route.
    arrival: Option<StepId>,
}

/// A visit that cannot meet its goal.
pub(super) struct FailedVisit<'m> {
    pub visit: Visit<'m>,
    pub conflict: Conflict,
    /// The number of consecutive visits that had its constraints.
    pub count: usize,
    /// The step of the first of those visits.
    pub first_step: StepId,
    /// Whether its loop has run so long without a change that the search abandons it.
    pub is_stalled: bool,
}

impl RunPrefix<'_> {
    pub(super) fn iter_edges(&self) -> impl DoubleEndedIterator<Item = PathEdge> {
        self.steps.iter().map(|(_, edge)| *edge)
    }
}

impl Progress {
    pub(super) fn new(edges: impl Iterator<Item = PathEdge>, reason: InconclusiveReason) -> Self {
        Self::Stuck(Conflict { edges: edges.collect(), reason })
    }
}

impl<'s> ConcolicDriver<'s> {
    pub(super) fn new(
        machine: &'s Machine,
        route: &'s [PathEdge],
        goal: &'s RouteGoal,
        scenario: Scenario,
    ) -> Self {
        let (required_slots, transitions_to_success, failed_mutations) = Default::default();
        Self {
            machine,
            route,
            goal,
            scenario,
            required_slots,
            transitions_to_success,
            failed_mutations,
        }
    }

    /// Returns a run that follows the route, and subtracts the steps that it ran from `budget`. If
    /// no run reaches an end after the last edge, the result is the last run that took that edge.
    pub(super) fn follow_route(
        mut self,
        budget: &mut usize,
        executor: &mut dyn ExpressionExecutor,
    ) -> Result<WitnessRun, Conflict> {
        const MAX_STEPS_BEYOND_ROUTE: usize = 3_000;
        const CHANGES_PER_FORCED_RUN: usize = 8;
        /// A scenario is copied and hashed for each run, so its size counts against the budget.
        const BYTES_PER_STEP: usize = 64;
        let start = self.scenario.clone();
        let mut scenario_hashes = HashSet::default();
        let mut last_arrival = None;
        // A short run shows the first deviation as well as a long one, so the limit grows on demand.
        let mut max_steps = 2 * self.route.len() + 50;
        let result = loop {
            let scenario = self.scenario.clone();
            let timeline =
                run(self.machine, &RunConfig { max_steps, ..scenario.plan.clone() }, executor);
            let cost = timeline.steps.len() + 100 + scenario.count_bytes() / BYTES_PER_STEP;
            let Some(remaining) = budget.checked_sub(cost) else {
                break Err(self.blame_route(InconclusiveReason::Budget));
            };
            *budget = remaining;
            let may_extend = max_steps < self.route.len() + MAX_STEPS_BEYOND_ROUTE
                && matches!(
                    timeline.end,
                    End::Undecided(
                        UndecidedReason::Unknown(UnknownReason::Limit(Limit::RunSteps)),
                        _
                    )
                );
            let mut prefix = RunPrefix::default();
            let progress = self.check_run(&timeline, &mut prefix, executor);
            let may_extend =
                may_extend && !prefix.failed_visits.values().any(|failed| failed.is_stalled);
            match progress {
                Progress::Arrived(_) | Progress::Stuck(_) if may_extend => max_steps *= 4,
                Progress::Arrived(step) => break Ok(WitnessRun { scenario, timeline, step }),
                Progress::Stuck(conflict) => break Err(conflict),
                Progress::Changed => {
                    let conflict = self.blame_last_step(&timeline);
                    if let Some(step) = prefix.arrival {
                        last_arrival = Some(WitnessRun { scenario, timeline, step });
                    }
                    // A repeated scenario means that two changes undo each other.
                    if !scenario_hashes.insert(self.hash_scenario()) {
                        break Err(conflict);
                    }
                    if scenario_hashes.len() % CHANGES_PER_FORCED_RUN == 0 {
                        self.solve_forced_run(max_steps, executor);
                    }
                }
            }
        };
        let WitnessRun { mut scenario, timeline, step } =
            result.or_else(|conflict| last_arrival.ok_or(conflict))?;
        let timeline =
            scenario.conform_to_models(self.machine, &start, timeline, max_steps, executor);
        Ok(WitnessRun { scenario, timeline, step })
    }

    fn blame_route(&self, reason: InconclusiveReason) -> Conflict {
        Conflict { edges: self.route.to_vec(), reason }
    }

    fn blame_last_step(&self, timeline: &Timeline) -> Conflict {
        let state = timeline.steps.last().map(|step| step.state.to_string());
        self.blame_route(InconclusiveReason::Stuck(state.unwrap_or_default()))
    }

    fn hash_scenario(&self) -> u64 {
        let RunConfig { given, mocks, .. } = &self.scenario.plan;
        let documents = [given.input.to_value(), mocks.to_json(), given.context.to_value()];
        BuildHasherDefault::<DefaultHasher>::new().hash_one((documents, self.required_slots.len()))
    }

    /// Finds the first step of `timeline` that deviates, and changes the scenario for it.
    fn check_run(
        &mut self,
        timeline: &Timeline,
        prefix: &mut RunPrefix<'s>,
        executor: &mut dyn ExpressionExecutor,
    ) -> Progress {
        let machine = self.machine;
        let mut tracer = Tracer::new(machine, timeline, executor);
        // A failure off the route may be caught, or happen after the route's end.
        let mut off_route_conflict = None;
        for (step_id, step) in timeline.steps.iter_enumerated() {
            let Some(state) = machine.state(&step.state) else { continue };
            let next_edge = prefix.detour.last().or(self.route.get(prefix.route_index));
            let progress = match next_edge.copied().filter(|edge| edge.state == state.id) {
                Some(edge) => self.check_step_on_route(edge, step_id, prefix, &mut tracer),
                None if off_route_conflict.is_some() => None,
                None => match self.check_step_off_route(state, step_id, prefix, &mut tracer) {
                    Some(Progress::Stuck(conflict)) if prefix.arrival.is_none() => {
                        off_route_conflict = Some((step_id, conflict));
                        None
                    }
                    progress => progress,
                },
            };
            match (progress, prefix.arrival) {
                (Some(Progress::Stuck(_)), Some(_)) => break,
                (Some(Progress::Stuck(_)), _) if off_route_conflict.is_some() => break,
                (Some(progress), _) => return progress,
                (None, Some(_)) if !matches!(self.goal, RouteGoal::TakeAndEnd) => break,
                (None, _) => {}
            }
        }
        match (prefix.arrival, off_route_conflict) {
            (Some(step_id), _) => Progress::Arrived(step_id),
            (None, Some((step_id, _))) if self.remove_map_items(step_id, &mut tracer) => {
                Progress::Changed
            }
            (None, Some((_, conflict))) => Progress::Stuck(conflict),
            (None, None) => Progress::Stuck(self.blame_last_step(timeline)),
        }
    }

    /// Returns `None` if the step takes `edge`, or starts an extra iteration of its loop.
    fn check_step_on_route(
        &mut self,
        edge: PathEdge,
        step_id: StepId,
        prefix: &mut RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Option<Progress> {
        let state = &self.machine[edge.state];
        let step = &tracer.timeline.steps[step_id];
        let is_last = prefix.detour.is_empty() && prefix.route_index + 1 == self.route.len();
        prefix.steps.push((step_id, edge));
        let failing_read = match self.goal {
            RouteGoal::Fail(read) if is_last => Some(read),
            _ => None,
        };
        if let Some(read) = failing_read
            && let Some(progress) = self.check_failure(step_id, read, tracer)
        {
            return Some(progress);
        }
        // A case should reach a catcher through the Task's error, not through a missing argument.
        if matches!(self.goal, RouteGoal::TakeAndEnd)
            && edge.is_catcher()
            && step.stopped.is_some()
            && step.calls.is_empty()
            && state.task().is_some()
            && let Some((slot, value)) = repair_caught_error(&self.scenario, step_id, tracer)
        {
            return Some(self.supply_value(slot, value));
        }
        match select_action(state, step, edge, failing_read) {
            Action::SolveChoice(choice, goal) => {
                self.solve_or_iterate(choice, goal, step_id, prefix, tracer)
            }
            Action::Repair => Some(self.repair(step_id, prefix, tracer)),
            Action::Throw(catcher) => Some(self.mock_error(edge, catcher, step)),
            Action::MockSuccess => Some(self.mock_success(state, step)),
            Action::AddMapItem => Some(self.add_map_item(step_id, prefix, tracer)),
            Action::Abandon => {
                Some(Progress::new(prefix.iter_edges(), InconclusiveReason::RoutesConflict))
            }
            Action::Advance => {
                prefix.decided.extend(state.choice().map(|_| (step_id, edge, None)));
                if prefix.detour.pop().is_none() {
                    prefix.route_index += 1;
                    prefix.arrival = (is_last && failing_read.is_none()).then_some(step_id);
                }
                None
            }
        }
    }

    /// Returns `None` if a step in another branch or iteration, or after the last edge, may lead to
    /// a successful end.
    fn check_step_off_route(
        &mut self,
        state: &'s State,
        step_id: StepId,
        prefix: &mut RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Option<Progress> {
        let step = &tracer.timeline.steps[step_id];
        let is_repeated = !prefix.visited.insert((state.id, step.lane.parent, step.lane.index));
        if step.stopped.is_some() {
            return Some(self.repair(step_id, prefix, tracer));
        }
        if has_thrown(step)
            && (is_repeated || step.transition.is_none() || prefix.arrival.is_none())
        {
            return Some(self.mock_success(state, step));
        }
        let choice = state.choice()?;
        let transitions = (self.transitions_to_success.entry(state.id))
            .or_insert_with(|| find_transitions_to_success(self.machine, state));
        let may_fail = !is_repeated && (transitions.is_empty() || prefix.arrival.is_some());
        let to_success = transitions.iter().filter_map(|transition| transition.exit());
        // A loop body that can succeed only through a catcher would otherwise repeat forever.
        let stays_in_loop = |taken| {
            let target = state.edge(taken).and_then(|edge| edge.target);
            target.is_some_and(|target| {
                self.machine.control_flow().is_same_component(target, state.id)
            })
        };
        let alternatives: Vec<BranchId> = match step.transition {
            Some(taken) if is_repeated && stays_in_loop(taken) => {
                to_success.take_while(|branch| Some(*branch) != taken.exit()).collect()
            }
            Some(taken) if may_fail || transitions.contains(&taken) => Vec::new(),
            Some(_) => to_success.collect(),
            None => to_success.chain(choice.exits()).collect(),
        };
        for branch in alternatives {
            if self.solve_visit(choice, BranchGoal::Take(branch), step_id, prefix, tracer).is_ok()
                || self.mutate_operands(choice, &BranchGoal::Take(branch), step_id, tracer)
            {
                return Some(Progress::Changed);
            }
        }
        prefix.decided.push((
            step_id,
            PathEdge { state: state.id, transition: step.transition },
            None,
        ));
        let reason = || InconclusiveReason::Stuck(state.name.to_string());
        step.transition.is_none().then(|| Progress::Stuck(self.blame_route(reason())))
    }

    /// Returns `Arrived` if the step fails at `read`, and `Changed` if an unknown value hid that.
    fn check_failure(
        &mut self,
        step_id: StepId,
        read: &FailingRead,
        tracer: &mut Tracer<'_>,
    ) -> Option<Progress> {
        let timeline = tracer.timeline;
        let step = &timeline.steps[step_id];
        let origin = tracer.trace_field_origin(step_id, read.field, &read.path);
        let unknown_reason = match (&origin.value, &timeline.end) {
            (Some(PartialValue::Unknown(unknown)), _) => Some(&unknown.unknown_reason),
            (_, End::Undecided(UndecidedReason::Unknown(reason), Some(blocked)))
                if *blocked == step_id && matches!(reason, UnknownReason::Result { .. }) =>
            {
                Some(reason)
            }
            _ => None,
        };
        if let Some(unknown_reason) = unknown_reason {
            let (slot, value) = make_known(&self.scenario, self.machine, timeline, unknown_reason)?;
            self.scenario.set(self.machine, &slot, Some(value));
            return Some(Progress::Changed);
        }
        step.error.as_ref().filter(|_| origin.value.is_none())?;
        let fails_at_read = match (&step.stopped, read.test) {
            (None, Some(test)) => {
                let choice = self.machine.choice(&step.state)?;
                find_failed_tests(choice, timeline, step_id, tracer.executor())?.contains(&test)
            }
            (Some(error), None) if error.field == read.field => match &error.stop {
                EvalError::Fails(Failure::NoResult { path, .. } | Failure::PathConflict(path)) => {
                    path.address == read.path
                }
                _ => error.computed.iter().any(|part| part.source.reads().contains(&&read.path)),
            },
            _ => false,
        };
        fails_at_read.then_some(Progress::Arrived(step_id))
    }
}

/// Compares `step` with the `edge` that it should take, or with the read at which it should fail.
fn select_action<'m>(
    state: &'m State,
    step: &Step,
    edge: PathEdge,
    failing_read: Option<&FailingRead>,
) -> Action<'m> {
    let has_flow_error = step.stopped.is_some();
    let deviates = step.transition.or(step.stopped_way) != edge.transition;
    if let Some(choice) = state.choice() {
        if has_flow_error && step.stopped_way.is_none() {
            return Action::Repair;
        } else if let Some(FailingRead { test: Some(test), path, .. }) = failing_read {
            return Action::SolveChoice(choice, BranchGoal::FailAt(*test, path.clone()));
        } else if deviates && let Some(TransitionKind::Choice(branch)) = edge.transition {
            return Action::SolveChoice(choice, BranchGoal::Take(branch));
        }
    }
    let has_children = !step.lane_ends.is_empty();
    // The steps of a branch or an iteration follow this one, and are checked on their own.
    let defers_to_children =
        has_children && (edge.transition.is_none() || step.lane_ends.contains(&None));
    let is_caught = edge.is_catcher() && step.transition == edge.transition;
    match edge.transition {
        Some(TransitionKind::Catch(catcher))
            if deviates && (!has_flow_error || !step.calls.is_empty()) =>
        {
            Action::Throw(catcher)
        }
        None if failing_read.is_none() && !has_children && !has_flow_error => Action::AddMapItem,
        _ if has_thrown(step) && !edge.is_catcher() => Action::MockSuccess,
        _ if defers_to_children => Action::Advance,
        _ if has_flow_error && !is_caught => Action::Repair,
        _ if failing_read.is_some() => Action::Abandon,
        _ => Action::Advance,
    }
}

/// Returns the test at which the visit `step_id` of `choice` fails, with the tests inside it.
pub(super) fn find_failed_tests(
    choice: &Choice,
    timeline: &Timeline,
    step_id: StepId,
    executor: &mut dyn ExpressionExecutor,
) -> Option<Range<usize>> {
    let environment = timeline.projected_environment(step_id, choice)?;
    let ErrorSite::Test(failed) = decide(choice, &environment, executor).halt()?.site else {
        return None;
    };
    Some(failed..choice.tests[failed].end)
}

fn has_thrown(step: &Step) -> bool {
    matches!(step.calls.last(), Some(Response::Throw(_)))
}
