//! Tries routes until one can be followed. Each conflict excludes one of its edges in turn.

use std::collections::VecDeque;

use super::driver::{ConcolicDriver, RouteGoal, WitnessRun};
use super::route::find_route;
use super::scenario::Scenario;
use crate::analysis::answer::InconclusiveReason;
use crate::collections::{HashMap, HashSet};
use crate::definition::{ExcludedEdges, Machine, PathEdge};
use crate::eval::ExpressionExecutor;
use crate::execution::Timeline;
use crate::ids::StepId;

/// The number of steps that one search may run.
const MAX_STEPS: usize = 3_000_000;
const MAX_ROUTES: usize = 60;
/// The number of routes that may end at one edge whose rule the solver cannot encode. After that, no
/// route takes it.
const MAX_OPAQUE_CONFLICTS: usize = 4;

/// The goal of a search, and the source of its routes.
pub(in crate::analysis) struct SearchTarget<'t> {
    pub goal: RouteGoal,
    /// The best route that takes none of these edges, if there is one.
    pub route: &'t mut dyn FnMut(&ExcludedEdges) -> Option<Vec<PathEdge>>,
}

/// Returns a confirmed run that follows one of the routes of `target`, or why none was found.
pub(in crate::analysis) fn search(
    machine: &Machine,
    start: &Scenario,
    target: SearchTarget<'_>,
    executor: &mut dyn ExpressionExecutor,
) -> Result<WitnessRun, InconclusiveReason> {
    let mut budget = MAX_STEPS;
    let mut pending = VecDeque::from([ExcludedEdges::new()]);
    let mut conflicts: HashMap<Vec<PathEdge>, Vec<PathEdge>> = HashMap::default();
    let mut seen = HashSet::default();
    let mut first_reason = None;
    let mut opaque_conflict_counts: HashMap<PathEdge, usize> = HashMap::default();
    let mut abandoned = ExcludedEdges::new();
    while let Some(mut excluded) = pending.pop_front() {
        excluded.extend(&abandoned);
        let Some(route) = (target.route)(&excluded) else { continue };
        if route.last().is_some_and(|goal| abandoned.contains(goal)) {
            continue;
        }
        if conflicts.len() == MAX_ROUTES || seen.len() > 50 * MAX_ROUTES || budget == 0 {
            return Err(first_reason.unwrap_or(InconclusiveReason::Budget));
        }
        if !conflicts.contains_key(&route) {
            let driver = ConcolicDriver::new(machine, &route, &target.goal, start.clone());
            let conflict = match driver.follow_route(&mut budget, executor) {
                Ok(witness) => return Ok(witness),
                Err(conflict) => conflict,
            };
            match &conflict.reason {
                InconclusiveReason::Budget => budget = 0,
                InconclusiveReason::Uncovered(_) | InconclusiveReason::Placeholder(_)
                    if let Some(&edge) = conflict.edges.first() =>
                {
                    let conflict_count = opaque_conflict_counts.entry(edge).or_default();
                    *conflict_count += 1;
                    abandoned.extend((*conflict_count == MAX_OPAQUE_CONFLICTS).then_some(edge));
                }
                _ => {}
            }
            if conflict.reason != InconclusiveReason::RoutesConflict {
                first_reason.get_or_insert(conflict.reason);
            }
            conflicts.insert(route.clone(), conflict.edges);
        }
        // The last edge is the goal itself.
        for edge in conflicts[&route].iter().filter(|edge| route[..route.len() - 1].contains(edge))
        {
            let mut more = excluded.clone();
            more.insert(*edge);
            if seen.insert(more.clone()) {
                pending.push_back(more);
            }
        }
    }
    Err(first_reason.unwrap_or(InconclusiveReason::RoutesConflict))
}

/// A scenario near `start` whose run takes `edge`. `first_route` is the route to try first, up to that
/// state.
pub(in crate::analysis) fn find_run_through_edge(
    machine: &Machine,
    start: &Scenario,
    edge: PathEdge,
    first_route: Option<Vec<PathEdge>>,
    goal: RouteGoal,
    executor: &mut dyn ExpressionExecutor,
) -> Result<WitnessRun, InconclusiveReason> {
    let mut route = |excluded: &ExcludedEdges| {
        let given = first_route
            .clone()
            .filter(|first_route| first_route.iter().all(|edge| !excluded.contains(edge)));
        let mut route = given.or_else(|| find_route(machine, edge.state, excluded))?;
        route.push(edge);
        Some(route)
    };
    search(machine, start, SearchTarget { goal, route: &mut route }, executor)
}

/// The edges that led to `step`.
pub(in crate::analysis) fn get_route(
    machine: &Machine,
    timeline: &Timeline,
    step: StepId,
) -> Option<Vec<PathEdge>> {
    let mut route = Vec::new();
    let mut later = step;
    for earlier in timeline.before(step) {
        let earlier_step = &timeline.steps[earlier];
        let is_entered = timeline.steps[later].previous.is_none();
        route.push(PathEdge {
            state: machine.state(&earlier_step.state)?.id,
            transition: earlier_step.transition.filter(|_| !is_entered),
        });
        later = earlier;
    }
    route.reverse();
    Some(route)
}
