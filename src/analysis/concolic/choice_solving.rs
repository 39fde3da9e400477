//! Changes the scenario for a Choice: solves the visit, or adds an iteration of its loop.

use super::driver::{ConcolicDriver, Conflict, FailedVisit, Progress, RunPrefix};
use super::path_constraints::{BranchGoal, Visit, solve_visits};
use super::repair::make_known;
use super::scenario::SlotDocument;
use crate::analysis::answer::InconclusiveReason;
use crate::collections::{HashMap, HashSet};
use crate::definition::{Choice, Edge, ExcludedEdges, PathEdge, TransitionKind};
use crate::execution::{OriginKind, Tracer};
use crate::ids::StepId;
use crate::value::{Accessor, Language, ReferencePath};

/// The number of visits with the same constraints after which a loop may be abandoned.
const MAX_REPETITIONS: usize = 128;

impl<'s> ConcolicDriver<'s> {
    /// Makes a Choice on the route meet `goal`, at this visit or after more iterations of its loop.
    pub(super) fn solve_or_iterate(
        &mut self,
        choice: &'s Choice,
        goal: BranchGoal,
        step_id: StepId,
        prefix: &mut RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Option<Progress> {
        let Err((conflict, may_change)) =
            self.solve_visit(choice, goal.clone(), step_id, prefix, tracer)
        else {
            return Some(Progress::Changed);
        };
        if self.mutate_operands(choice, &goal, step_id, tracer) {
            return Some(Progress::Changed);
        }
        // No iteration gives a placeholder a value.
        if matches!(conflict.reason, InconclusiveReason::Placeholder(_)) {
            return Some(Progress::Stuck(conflict));
        }
        let state = &self.machine[choice.id];
        let taken = tracer.timeline.steps[step_id].transition;
        let mut edges: Vec<&Edge> =
            state.edges.iter().filter(|_| prefix.detour.is_empty()).collect();
        edges.sort_by_key(|edge| Some(edge.transition) != taken);
        for edge in edges {
            let (Some(target), Some(exit)) = (edge.target, edge.transition.exit()) else {
                continue;
            };
            let graph = self.machine.control_flow();
            let Some(back) =
                graph.find_shortest_path(target, |id| id == state.id, &ExcludedEdges::new())
            else {
                continue;
            };
            // The first iteration may start a counter; after that only a computed value can change.
            let is_first_iteration =
                !prefix.decided.iter().any(|(_, edge, _)| edge.state == state.id);
            if !may_change && !is_first_iteration {
                continue;
            }
            if Some(edge.transition) == taken {
                prefix.decided.push((
                    step_id,
                    PathEdge { state: state.id, transition: taken },
                    None,
                ));
                prefix.detour = back.into_iter().rev().collect();
                return None;
            }
            if self.solve_visit(choice, BranchGoal::Take(exit), step_id, prefix, tracer).is_ok() {
                return Some(Progress::Changed);
            }
        }
        Some(Progress::Stuck(conflict))
    }

    /// Changes the scenario so that one visit meets `goal` and the earlier ones keep their branches.
    /// The error includes whether a later iteration may read other values.
    pub(super) fn solve_visit(
        &mut self,
        choice: &'s Choice,
        goal: BranchGoal,
        step_id: StepId,
        prefix: &mut RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Result<(), (Conflict, bool)> {
        let visit = Visit::new(choice, step_id, goal.clone(), false, tracer);
        let key = (choice.id, goal.clone());
        let repeated = prefix
            .failed_visits
            .remove(&key)
            .filter(|failed| failed.visit.has_same_constraints(&visit));
        let count = repeated.as_ref().map_or(1, |failed| failed.count + 1);
        let first_step = repeated.as_ref().map_or(step_id, |failed| failed.first_step);
        let is_stalled = if count.is_multiple_of(MAX_REPETITIONS) {
            !has_pending_branch(choice, &goal, first_step, step_id, tracer)
        } else {
            repeated.as_ref().is_some_and(|failed| failed.is_stalled)
        };
        let conflict = match repeated {
            // The same constraints fail again. A repeated solve only adds later edges to the conflict.
            Some(failed) if !count.is_power_of_two() => failed.conflict,
            _ => {
                let Err(conflict) = self.solve_with_related(choice, &visit, prefix, tracer) else {
                    return Ok(());
                };
                let has_index = |read: &&ReferencePath| read.steps.contains(&Accessor::Index(0));
                if choice.flow.language == Language::Jsonata
                    && choice.rule_reads().iter().any(has_index)
                {
                    let visit = Visit::new(choice, step_id, goal, true, tracer);
                    if self.solve_with_related(choice, &visit, prefix, tracer).is_ok() {
                        return Ok(());
                    }
                }
                conflict
            }
        };
        let failed =
            FailedVisit { visit, conflict: conflict.clone(), count, first_step, is_stalled };
        let may_change = failed.visit.reads_computed && !is_stalled;
        prefix.failed_visits.insert(key, failed);
        Err((conflict, may_change))
    }

    fn solve_with_related(
        &mut self,
        choice: &'s Choice,
        visit: &Visit<'s>,
        prefix: &mut RunPrefix<'s>,
        tracer: &mut Tracer<'_>,
    ) -> Result<(), Conflict> {
        let machine = self.machine;
        if let Some((slot, value)) = visit.unknown_reason.as_ref().and_then(|unknown_reason| {
            make_known(&self.scenario, machine, tracer.timeline, unknown_reason)
        }) {
            self.scenario.set(machine, &slot, Some(value));
            return Ok(());
        }
        for (step, edge, traced) in &mut prefix.decided {
            if let (None, Some(choice), Some(TransitionKind::Choice(exit))) =
                (&traced, machine[edge.state].choice(), edge.transition)
            {
                *traced = Some(Visit::new(choice, *step, BranchGoal::Take(exit), false, tracer));
            }
        }
        let mut related = vec![visit];
        let mut edges = vec![
            prefix
                .steps
                .last()
                .map_or(PathEdge { state: choice.id, transition: None }, |(_, edge)| *edge),
        ];
        let mut others: Vec<(PathEdge, &Visit<'_>)> = prefix
            .decided
            .iter()
            .filter_map(|(_, edge, traced)| Some((*edge, traced.as_ref()?)))
            .collect();
        while let Some(found) = others
            .iter()
            .rposition(|(_, other)| related.iter().any(|visit| visit.shares_source_with(other)))
        {
            const MAX_RELATED: usize = 60;
            let (edge, other) = others.remove(found);
            edges.push(edge);
            related.push(other);
            if related.len() == MAX_RELATED {
                break;
            }
        }
        let reason = match solve_visits(
            machine,
            &self.scenario,
            &related,
            &self.required_slots,
            tracer.executor(),
        ) {
            Ok(documents) => {
                for (holder, document) in documents {
                    if document != self.scenario.get_document(machine, &holder)
                        || matches!(holder, SlotDocument::Result { .. } | SlotDocument::Derived(..))
                    {
                        self.scenario.set_document(machine, &holder, document);
                    }
                }
                return Ok(());
            }
            Err(reason) => reason,
        };
        // Another path from where a value was fixed, or from the first related visit, may bring
        // another value.
        let first_related =
            prefix.steps.iter().find(|(_, edge)| edges.contains(edge)).map(|(step, _)| *step);
        let since = related
            .iter()
            .flat_map(|visit| &visit.fixed_by)
            .copied()
            .chain(first_related)
            .min()
            .filter(|_| self.required_slots.is_empty());
        edges.extend(
            prefix
                .steps
                .iter()
                .rev()
                .filter(|(step, _)| *step >= since.unwrap_or_default() || related.len() == 1)
                .map(|(_, edge)| *edge),
        );
        Err(Conflict { edges, reason })
    }
}

/// Returns whether a Choice in the loop from `first_step` to `last_step` may still take a new branch,
/// because that branch depends on a value that the loop computes. The branch must be the `goal` of
/// `goal_choice`, or lead back to it.
fn has_pending_branch(
    goal_choice: &Choice,
    goal: &BranchGoal,
    first_step: StepId,
    last_step: StepId,
    tracer: &mut Tracer<'_>,
) -> bool {
    let (machine, timeline) = (tracer.machine, tracer.timeline);
    let mut last_visits = HashMap::default();
    let mut taken_edges = HashSet::default();
    for (step_id, step) in timeline.steps.iter_enumerated() {
        if (first_step..=last_step).contains(&step_id)
            && let Some(state) = machine.state(&step.state)
        {
            last_visits.insert(state.id, step_id);
            taken_edges.insert((state.id, step.transition));
        }
    }
    last_visits.into_iter().any(|(id, step_id)| {
        let Some(choice) = machine[id].choice() else { return false };
        machine[id].edges.iter().any(|edge| {
            let Some((branch, target)) = edge.transition.exit().zip(edge.target) else {
                return false;
            };
            let is_relevant = id == goal_choice.id && *goal == BranchGoal::Take(branch)
                || machine.control_flow().is_same_component(target, goal_choice.id);
            let is_recomputed = |read| {
                let origin = tracer.trace_rule_read(step_id, read);
                matches!(origin.kind, OriginKind::Computed(_)) && origin.step > Some(first_step)
            };
            let tests = choice
                .tests
                .iter()
                .filter(|test| branch.rule().is_none_or(|last| test.rule <= last));
            is_relevant
                && !taken_edges.contains(&(id, Some(edge.transition)))
                && tests.flat_map(|test| test.reads()).any(is_recomputed)
        })
    })
}
