//! The chain of causes: from the ending of an execution back to its root cause, along both control
//! dependence and data dependence.

use std::sync::Arc;

use super::diagnoser::Diagnoser;
use super::error_rules::AttemptOutcome;
use super::lanes::{find_last_handled_error, mark_current_steps};
use super::near_miss::{NearMiss, find_near_miss};
use crate::collections::{HashSet, IndexMap, IndexSet};
use crate::definition::{BranchId, RuleNode, StateType};
use crate::eval::Trace;
use crate::execution::{End, ExecutionStatus, Origin, OriginKind, Step};
use crate::ids::StepId;
use crate::value::ReferencePath;

/// Why an execution ended as it did.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CauseChain {
    pub status: ExecutionStatus,
    /// From the ending back to the root cause. Empty if nothing is known to have gone wrong.
    pub links: Vec<CauseLink>,
    /// The step to show first: the root cause, or else the last Choice visit or the last step.
    pub initial_step: Option<StepId>,
}

/// One step of a [`CauseChain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CauseLink {
    pub step: StepId,
    pub kind: LinkKind,
}

/// The part that a step has in a [`CauseChain`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkKind {
    /// A Fail state.
    Fail,
    /// The step raised an error that it did not catch.
    Raised,
    /// A Map or a Parallel state failed because one of its lanes did.
    Propagated,
    /// The catcher at this index, if the definition identifies it, handled the step's error.
    Caught(Option<usize>),
    /// A Choice took this branch, if the definition identifies it.
    Chose(Option<BranchId>),
    /// The step set a constant that the Choice of the previous link read.
    Constant,
    /// The step is on the route between two other links.
    Intermediate,
    /// The step was in progress when the timeline ended.
    InProgress,
    /// A Choice stayed in a loop on its last `visit_count` visits.
    Loop { branch: Option<BranchId>, visit_count: usize },
}

impl CauseChain {
    /// The root cause, which is the last link.
    pub fn get_root(&self) -> Option<CauseLink> {
        self.links.last().copied()
    }
}

impl Diagnoser<'_> {
    /// Builds the chain of causes of the timeline.
    pub fn find_cause_chain(&mut self) -> CauseChain {
        let timeline = self.tracer.timeline;
        let status = timeline.get_status();
        let links = match &timeline.end {
            End::Succeeded(_) => self.trace_success(),
            End::Failed(_, step)
                if status == ExecutionStatus::TimedOut || timeline.has_used_up_events() =>
            {
                self.trace_interruption(*step)
            }
            End::Failed(_, step) => step.map_or_default(|step| self.trace_failure(step)),
            End::Aborted | End::Unfinished => self.trace_interruption(None),
            End::Undecided(_, step) => Vec::from_iter(
                (step.filter(|&step| {
                    timeline.steps[step].is_choice() || timeline.steps[step].stopped.is_some()
                }))
                .map(|step| CauseLink { step, kind: LinkKind::InProgress }),
            ),
        };
        let root = links.last().map(|link| link.step);
        let initial_step = root.or(timeline.visits().next_back()).or(timeline.last_step());
        CauseChain { status, links, initial_step }
    }

    fn trace_failure(&mut self, step: StepId) -> Vec<CauseLink> {
        let to_link = |step| CauseLink { step, kind: LinkKind::Propagated };
        let mut links: Vec<_> =
            self.tracer.timeline.list_enclosing_steps(step).skip(1).map(to_link).collect();
        links.reverse();
        self.extend_chain(&mut links, step);
        links
    }

    /// Starts from the last handled error or near miss, whichever is later; else from the last
    /// Choice visit, if an earlier decision explains it.
    fn trace_success(&mut self) -> Vec<CauseLink> {
        let timeline = self.tracer.timeline;
        let mut links = Vec::new();
        let near_miss = self.find_near_miss_visit();
        // A Map or a Parallel state catches an error after the visits inside it.
        let is_later = |&step: &StepId| {
            near_miss.is_none_or(|visit| {
                step > visit
                    || self.tracer.timeline.list_enclosing_steps(visit).any(|own| own == step)
            })
        };
        if let Some(step) = find_last_handled_error(timeline).filter(is_later) {
            self.extend_chain(&mut links, step);
        } else if let Some(visit) = near_miss {
            links.push(CauseLink { step: visit, kind: LinkKind::Chose(self.find_branch(visit)) });
        } else if let Some(visit) = timeline.visits().next_back() {
            self.extend_chain(&mut links, visit);
            if links.len() == 1 {
                links.clear();
            }
        }
        links
    }

    /// The last visit in which a rule nearly matched. Of a loop, only the last visit counts.
    fn find_near_miss_visit(&mut self) -> Option<StepId> {
        const MAX_VISITS: usize = 1_000;
        let timeline = self.tracer.timeline;
        let mut seen = HashSet::default();
        let last_visits = timeline.visits().rev().filter(|&visit| {
            let step = &timeline.steps[visit];
            seen.insert((&step.state, step.lane.parent, step.lane.index))
        });
        last_visits.take(MAX_VISITS).find(|&visit| self.has_near_miss(visit) == Some(true))
    }

    pub(super) fn has_near_miss(&mut self, visit: StepId) -> Option<bool> {
        let choice = self.get_state(visit)?.choice()?;
        let environment = self.tracer.timeline.projected_environment(visit, choice)?;
        let trace = Trace::new(Arc::clone(choice), environment, self.tracer.executor());
        // A value at the bound of an inequality is ordinary, as in every counted loop.
        let mut near_misses = trace.steps.iter().filter_map(|&test| find_near_miss(&trace, test));
        Some(near_misses.any(|near_miss| near_miss != NearMiss::Boundary))
    }

    /// Starts from the step in progress, which is `step` if the ending names one.
    fn trace_interruption(&mut self, step: Option<StepId>) -> Vec<CauseLink> {
        let timeline = self.tracer.timeline;
        let is_current = mark_current_steps(timeline);
        let is_open = |&id: &StepId| {
            let step = &timeline.steps[id];
            is_current[id.index()]
                && step.output.is_none()
                && (self.tracer.timeline.list_enclosing_steps(id))
                    .all(|own| timeline.steps[own].output.is_none())
        };
        let open = step.or_else(|| timeline.steps.indices().rfind(is_open));
        let Some(step) = open.or(timeline.last_step()) else { return Vec::new() };
        let mut links =
            Vec::from_iter(open.map(|step| CauseLink { step, kind: LinkKind::InProgress }));
        let enclosing: Vec<StepId> = self.tracer.timeline.list_enclosing_steps(step).collect();
        let loop_link = enclosing.into_iter().find_map(|step| self.find_loop_link(step));
        if let Some(link) = loop_link.filter(|link| open.is_none() || !self.is_hung(step, *link)) {
            links.retain(|own| own.step != link.step);
            links.push(link);
        } else if self.is_in_failing_handler(step)
            && let Some(cause) = self.follow_control(&mut links, step)
        {
            self.extend_chain(&mut links, cause);
        }
        links
    }

    /// Whether the recorded `step` has lasted longer than all earlier cycles of its loop together.
    fn is_hung(&self, step: StepId, loop_link: CauseLink) -> bool {
        let timeline = self.tracer.timeline;
        let steps = &timeline.steps;
        let choice = &steps[loop_link.step].state;
        let first_visit = timeline.before(step).filter(|&own| steps[own].state == *choice).last();
        match (&timeline.record, first_visit.and_then(|own| steps[own].time), steps[step].time) {
            (Some(record), Some(start), Some(entered)) => {
                record.last_time - entered > entered - start
            }
            _ => false,
        }
    }

    /// Whether a caught error led to `step`, on a route that can only end in a Fail state.
    fn is_in_failing_handler(&self, step: StepId) -> bool {
        const MAX_DECISIONS: usize = 16;
        let cause_of = |&step: &StepId| {
            self.is_failure_inevitable(step).then(|| self.find_control_cause(step))?
        };
        let mut causes = std::iter::successors(Some(step), cause_of).skip(1).take(MAX_DECISIONS);
        causes.any(|cause| self.tracer.timeline.steps[cause].is_caught())
    }

    /// The last visit to the Choice that keeps `step` in a loop.
    fn find_loop_link(&mut self, step: StepId) -> Option<CauseLink> {
        const MIN_VISITS: usize = 3;
        let steps = &self.tracer.timeline.steps;
        let lane = || std::iter::successors(Some(step), |&step| steps[step].previous);
        let cycle_start = lane().skip(1).find(|&own| steps[own].state == steps[step].state)?;
        let mut last_visits = IndexMap::default();
        for visit in lane().take_while(|&own| own >= cycle_start) {
            if steps[visit].is_choice() && steps[visit].next.is_some() {
                last_visits.entry(&steps[visit].state).or_insert(visit);
            }
        }
        let runs = last_visits.into_values().map(|last| {
            let visits = lane().filter(|&own| own <= last && steps[own].state == steps[last].state);
            (last, visits.take_while(|&own| steps[own].next == steps[last].next).count())
        });
        // Of several Choices in the cycle, prefer the one that could leave it without failing.
        let (visit, visit_count) =
            runs.filter(|&(_, visit_count)| visit_count >= MIN_VISITS).max_by_key(
                |&(visit, _)| (self.has_successful_exit(visit), self.has_loop_exit(visit), visit),
            )?;
        let branch = self.find_branch(visit);
        Some(CauseLink { step: visit, kind: LinkKind::Loop { branch, visit_count } })
    }

    /// Appends the link of `step`, and those of its causes.
    pub fn extend_chain(&mut self, links: &mut Vec<CauseLink>, step: StepId) {
        const MAX_LINKS: usize = 64;
        let mut next = Some(step);
        while let Some(step) = next.filter(|_| links.len() < MAX_LINKS) {
            let record = &self.tracer.timeline.steps[step];
            let failed_lane = self.find_failed_lane(step);
            let kind = match &record.error {
                Some(_) if record.is_caught() => LinkKind::Caught(self.find_catcher(step)),
                _ if failed_lane.is_some() => LinkKind::Propagated,
                _ if record.state_type == StateType::Fail
                    && self.diagnose_failure(step).is_none() =>
                {
                    LinkKind::Fail
                }
                None if record.is_choice() => LinkKind::Chose(self.find_branch(step)),
                _ => LinkKind::Raised,
            };
            links.push(CauseLink { step, kind });
            next = match kind {
                _ if failed_lane.is_some() => failed_lane,
                LinkKind::Chose(branch) => self.follow_decision(links, step, branch),
                LinkKind::Fail => self.follow_control(links, step),
                _ if has_data_flow_error(record) => self.find_error_behind_failure(step),
                _ if self.is_in_failing_handler(step) => self.follow_control(links, step),
                _ => None,
            };
            // A loop, or a lane's cause before its Map, may lead to a step that is already linked.
            next = next.filter(|&next| links.iter().all(|link| link.step != next));
        }
    }

    /// Returns the control cause of `step`, and links the nearest steps between them.
    fn follow_control(&self, links: &mut Vec<CauseLink>, step: StepId) -> Option<StepId> {
        const MAX_INTERMEDIATE_STEPS: usize = 2;
        let steps = &self.tracer.timeline.steps;
        let cause = self.find_control_cause(step)?;
        let between = std::iter::successors(steps[step].previous, |&own| steps[own].previous)
            .take_while(|&own| own > cause)
            .take(MAX_INTERMEDIATE_STEPS);
        links.extend(between.map(|step| CauseLink { step, kind: LinkKind::Intermediate }));
        Some(cause)
    }

    /// Returns the earlier decision or error that explains why the Choice at `step` took `branch`.
    fn follow_decision(
        &mut self,
        links: &mut Vec<CauseLink>,
        step: StepId,
        branch: Option<BranchId>,
    ) -> Option<StepId> {
        let steps = &self.tracer.timeline.steps;
        let reads = self.list_deciding_reads(step, branch);
        for (read, origin) in &reads {
            if let Some(caught) = self.find_error_behind(step, read, origin) {
                return Some(caught);
            }
            let is_constant = matches!(origin.kind, OriginKind::Literal) && origin.value.is_some();
            let Some(writer) = origin.step.filter(|&writer| is_constant && writer < step) else {
                continue;
            };
            if steps[writer].is_choice() {
                return Some(writer);
            }
            if let Some(selector) = self.find_route_selector(writer, step) {
                links.push(CauseLink { step: writer, kind: LinkKind::Constant });
                return Some(selector);
            }
        }
        let origins: Vec<Origin> = reads.into_iter().map(|(_, origin)| origin).collect();
        // The Choice of a hand-written retry loop, which reads its counter and no newer result.
        let cause = self.find_control_cause(step)?;
        let is_counter =
            |origin: &Origin| matches!(origin.kind, OriginKind::Literal | OriginKind::Computed(_));
        let is_handler = steps[cause].is_caught()
            && self.is_same_loop(cause, step)
            && origins.iter().any(is_counter)
            && origins.iter().all(|origin| origin.last_task <= Some(cause));
        // A counter or a deadline ended a poll that another Choice kept from succeeding.
        let is_computed = |origin: &Origin| matches!(origin.kind, OriginKind::Computed(_));
        if !is_handler
            && links.iter().any(|link| link.kind == LinkKind::Fail)
            && origins.iter().any(is_computed)
            && !origins.iter().any(|origin| matches!(origin.kind, OriginKind::Result))
            && let Some(link) = self.find_loop_link(step)
            && steps[link.step].state != steps[step].state
            && self.has_loop_exit(link.step)
        {
            links.push(link);
            return None;
        }
        (is_handler || self.is_failure_inevitable(step))
            .then(|| self.follow_control(links, step))?
    }

    /// The paths that `branch` tests, with their origins; for the Default, those of every rule.
    fn list_deciding_reads(
        &mut self,
        step: StepId,
        branch: Option<BranchId>,
    ) -> Vec<(ReferencePath, Origin)> {
        const MAX_PATHS: usize = 12;
        let Some(choice) = self.get_state(step).and_then(|state| state.choice()) else {
            return Vec::new();
        };
        let rule = branch.and_then(BranchId::rule);
        let tests = rule.map_or(0..choice.tests.len(), |rule| choice.get_test_range(rule));
        let reads: IndexSet<_> = choice.tests[tests].iter().flat_map(RuleNode::reads).collect();
        reads
            .into_iter()
            .take(MAX_PATHS)
            .map(|read| (read.clone(), self.tracer.trace_rule_read(step, read)))
            .collect()
    }

    /// The branch that the Choice at `step` took, if the definition agrees with the timeline.
    pub fn find_branch(&mut self, step: StepId) -> Option<BranchId> {
        self.tracer.find_transition(step).ok()?.1.exit()
    }

    fn find_catcher(&self, step: StepId) -> Option<usize> {
        match self.trace_error_rules(step)?.attempts.last()?.outcome {
            AttemptOutcome::Caught(catcher) => catcher,
            _ => None,
        }
    }
}

/// Whether the evaluation of one of the step's own fields failed.
fn has_data_flow_error(step: &Step) -> bool {
    let name = step.error.as_ref().and_then(|error| error.name());
    step.stopped.is_some()
        || step.is_choice()
        || matches!(name, Some("States.Runtime" | "States.QueryEvaluationError"))
}
