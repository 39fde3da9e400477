//! Schedules the branches of a Parallel and the iterations of a Map on one virtual clock.
//!
//! Lanes are evaluated one after another, each from its own start time. The earliest failure so far
//! is the deadline of the later lanes, and the earlier lanes are cut back to it afterwards. Of two
//! failures at the same instant, the one in the lane with the lower index counts.

mod failures;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow::{self, Break, Continue};

use self::failures::{Failures, LaneFailure};
use super::runner::{Interruption, RaisedError, Runner, unknown};
use super::timing::{Deadlines, UnknownWaits, compute_timeout};
use crate::definition::timestamp::Instant;
use crate::definition::{State, StateType};
use crate::eval::{Environment, FlowEvaluator};
use crate::execution::timeline::{BranchScope, StateError, TOO_MANY_EVENTS, UndecidedReason};
use crate::ids::StepId;
use crate::value::{Limit, PartialValue, Unknown, UnknownReason, Unsupported};

pub(super) const TOLERANCE_ERROR: &str = "States.ExceedToleratedFailureThreshold";

/// One branch, iteration or batch.
pub(super) struct LaneInput {
    pub graph: usize,
    pub input: PartialValue,
    /// How many items fail if this lane fails.
    pub item_count: usize,
}

/// How the lanes of one state run.
pub(super) struct Schedule {
    pub concurrency: usize,
    /// `Some` if each lane is a child execution of a Distributed Map.
    pub children: Option<Children>,
}

/// The settings of a Distributed Map's child executions.
pub(super) struct Children {
    pub is_express: bool,
    /// How many items may fail.
    pub tolerance: Result<usize, UnknownReason>,
}

/// The first lane that is undecided. Only a failure before `time` can still decide the state.
struct BlockedLane {
    interruption: Interruption,
    time: Instant,
    index: usize,
    step_count: StepId,
}

/// The results so far of the lanes of the step at `step_id`.
struct Progress {
    step_id: StepId,
    first_step: StepId,
    outer_deadlines: Deadlines,
    outer_waits: UnknownWaits,
    all_waits: UnknownWaits,
    finish: Instant,
    failures: Failures,
    blocked: Option<BlockedLane>,
    has_hit_event_limit: bool,
    is_aborted: bool,
    outputs: Vec<PartialValue>,
    events: EventCounts,
}

impl Runner<'_> {
    pub(super) fn run_parallel(
        &mut self,
        state: &State,
        branches: &[usize],
        step_id: StepId,
        environment: &Environment,
        arguments: PartialValue,
    ) -> Result<PartialValue, Interruption> {
        let wrap = |input| PartialValue::list(vec![input]);
        let evaluate = |flow: &mut FlowEvaluator<'_>| flow.arguments(&state.flow).map(wrap);
        let inputs =
            self.replay_lane_inputs(state, step_id, environment, wrap(arguments), evaluate)?;
        let input = inputs.children().next().map(|(_, input)| input.clone()).unwrap_or_default();
        let to_lane = |&graph: &usize| LaneInput { graph, input: input.clone(), item_count: 1 };
        let schedule = Schedule { concurrency: branches.len(), children: None };
        let outputs = self.run_lanes(step_id, branches.iter().map(to_lane).collect(), &schedule)?;
        self.events += 1;
        Ok(PartialValue::list(outputs))
    }

    /// Runs `lanes` inside the step at `step_id`, and returns their outputs in index order.
    pub(super) fn run_lanes(
        &mut self,
        step_id: StepId,
        lanes: Vec<LaneInput>,
        schedule: &Schedule,
    ) -> Result<Vec<PartialValue>, Interruption> {
        self.events += 1;
        self.timeline.steps[step_id].lane_ends.clear();
        let tolerance = schedule.children.as_ref().and_then(|own| own.tolerance.clone().ok());
        let mut progress = Progress {
            step_id,
            first_step: self.timeline.steps.next_idx(),
            outer_deadlines: self.deadlines,
            outer_waits: self.unknown_waits.clone(),
            all_waits: self.unknown_waits.clone(),
            finish: self.now,
            failures: Failures::new(tolerance.unwrap_or(0)),
            blocked: None,
            has_hit_event_limit: false,
            is_aborted: false,
            outputs: Vec::with_capacity(lanes.len()),
            events: EventCounts { before: self.events, by_lane: Vec::new() },
        };
        let mut free_slots: BinaryHeap<_> =
            std::iter::repeat_n(Reverse(self.now), schedule.concurrency.min(lanes.len())).collect();
        for (index, lane) in lanes.into_iter().enumerate() {
            let blocked_time = progress.blocked.as_ref().map(|blocked| blocked.time);
            let deadlines =
                [progress.outer_deadlines.abort, progress.failures.get_deadline(), blocked_time];
            let abort = deadlines.into_iter().flatten().min();
            let Some(Reverse(start)) = free_slots.pop() else { break };
            if abort.is_some_and(|abort| start >= abort) {
                progress.is_aborted = true;
                break;
            }
            (self.now, self.deadlines.abort) = (start, abort);
            match self.advance_lanes(&mut progress, index, lane, schedule) {
                Continue(free_time) => free_slots.extend(free_time.map(Reverse)),
                Break(()) => break,
            }
        }
        self.finish_lanes(progress, schedule)
    }

    /// Runs `lane` and adds its result to `progress`. Returns when its slot is free again, if it is.
    fn advance_lanes(
        &mut self,
        progress: &mut Progress,
        index: usize,
        lane: LaneInput,
        schedule: &Schedule,
    ) -> ControlFlow<(), Option<Instant>> {
        // A lane that is queued for a slot starts when an earlier lane ends.
        let is_queued = index >= schedule.concurrency;
        self.unknown_waits =
            if is_queued { &progress.all_waits } else { &progress.outer_waits }.clone();
        let (events_before, steps_before) = (self.events, self.timeline.steps.next_idx());
        let result =
            self.run_scheduled_lane(progress.step_id, index, lane.graph, lane.input, schedule);
        progress.events.by_lane.push(self.events - events_before);
        progress.finish = progress.finish.max(self.now);
        let time_unknown_reason =
            self.unknown_waits.get_unknown_reason_since(&progress.outer_waits);
        if time_unknown_reason.is_some() {
            progress.all_waits = self.unknown_waits.clone();
        }
        match result {
            Ok(output) => progress.outputs.push(output),
            // The history is full by now, unless a later branch fails at once.
            Err(Interruption::Error(raised))
                if progress.has_hit_event_limit && is_event_limit(&raised) =>
            {
                self.discard_steps(steps_before);
                (self.events, progress.events.by_lane[index]) = (events_before, 0);
                let is_parallel =
                    self.timeline.steps[progress.step_id].state_type == StateType::Parallel;
                return if is_parallel { Continue(None) } else { Break(()) };
            }
            Err(Interruption::Error(mut raised)) => {
                let mut item_count = lane.item_count;
                if self.is_execution_timeout(&raised) {
                    item_count = progress.failures.tolerance + 1;
                } else if schedule.children.is_some() {
                    progress.outputs.push(describe_failed_child(&raised.state_error));
                    raised = exceed_tolerance(raised.step);
                } else if is_event_limit(&raised) {
                    progress.has_hit_event_limit = true;
                    self.postpone_steps(steps_before);
                }
                let failure = LaneFailure { raised, item_count, time_unknown_reason };
                progress.failures.insert(self.now, index, failure);
                if progress.failures.exceeds_tolerance() {
                    // An earlier failure in a later lane would discard this lane's events.
                    self.events = events_before;
                    return Continue(None);
                }
            }
            Err(Interruption::Aborted) => {
                progress.is_aborted = true;
                return Continue(None);
            }
            Err(interruption) => {
                let is_exhausted = is_run_limit(&interruption);
                let (time, step_count) = (self.now, self.timeline.steps.next_idx());
                let blocked = BlockedLane { interruption, time, index, step_count };
                let first = progress.blocked.get_or_insert(blocked);
                first.time = first.time.min(time);
                return if is_exhausted { Break(()) } else { Continue(None) };
            }
        }
        Continue(Some(self.now))
    }

    /// Ends the lanes at the decisive failure or the first undecided lane, if there is one.
    fn finish_lanes(
        &mut self,
        progress: Progress,
        schedule: &Schedule,
    ) -> Result<Vec<PartialValue>, Interruption> {
        let Progress { step_id, first_step, failures, blocked, events, .. } = progress;
        self.deadlines = progress.outer_deadlines;
        let deadline = failures.get_deadline();
        if let Some(blocked) = blocked.filter(|own| deadline.is_none_or(|time| own.time < time)) {
            // A failure in an outer lane that is evaluated later may yet abort all these lanes.
            if self.get_time_until_interrupt(step_id).is_none() {
                self.discard_steps(blocked.step_count);
            }
            self.timeline.steps[step_id].lane_ends.truncate(blocked.index + 1);
            self.now = blocked.time;
            return Err(blocked.interruption);
        }
        let has_exact_time = failures.has_exact_times();
        self.unknown_waits = progress.all_waits;
        self.now = progress.finish;
        match failures.into_decisive() {
            None if progress.is_aborted => Err(Interruption::Aborted),
            None => Ok(progress.outputs),
            Some(Err(unknown_reason)) => Err(unknown(unknown_reason, step_id)),
            Some(Ok((time, mut raised))) => {
                if schedule.children.is_none() {
                    self.events = self.count_events_until(time, step_id, first_step, events);
                }
                // The events of every lane so far count towards the limit, so none is discarded.
                if has_exact_time && !is_event_limit(&raised) {
                    self.unknown_waits = progress.outer_waits;
                    self.abort_lanes(first_step, time, &mut raised);
                }
                self.now = time;
                Err(Interruption::Error(raised))
            }
        }
    }

    fn run_scheduled_lane(
        &mut self,
        step_id: StepId,
        index: usize,
        graph: usize,
        input: PartialValue,
        schedule: &Schedule,
    ) -> Result<PartialValue, Interruption> {
        let parent = &self.timeline.steps[step_id];
        let lane = BranchScope::within(parent, step_id, index);
        let result = match &schedule.children {
            None => {
                let iteration_events = u64::from(parent.state_type == StateType::Map);
                let variables = parent.variables.values.clone();
                self.events += iteration_events;
                self.find_start_state(graph, Some(step_id))
                    .and_then(|first| self.run_lane(first, lane, input, variables))
                    .inspect(|_| self.events += iteration_events)
            }
            Some(children) => {
                let context = self.defer_child_context(input.clone(), children.is_express);
                let outer_context = self.child_context.replace(context);
                let outer = (self.events, self.is_express, self.deadlines);
                (self.events, self.is_express) = (1, children.is_express);
                self.deadlines.child = compute_timeout(self.now, None, children.is_express);
                let result = self
                    .find_start_state(graph, Some(step_id))
                    .and_then(|first| self.run_lane(first, lane, input, PartialValue::default()));
                let result = self.rule_out_timeout(result, self.deadlines.child);
                (self.events, self.is_express, self.deadlines) = outer;
                self.child_context = outer_context;
                match (result, &children.tolerance) {
                    (Err(Interruption::Error(raised)), Err(unknown_reason))
                        if !self.is_execution_timeout(&raised) =>
                    {
                        Err(unknown(unknown_reason.clone(), step_id))
                    }
                    (result, _) => result,
                }
            }
        };
        self.timeline.steps[step_id].lane_ends.push(result.as_ref().ok().map(|(_, last)| *last));
        Ok(result?.0)
    }

    /// The length of the history at `time`, with the lanes of the step at `step_id` ended there.
    fn count_events_until(
        &self,
        time: Instant,
        step_id: StepId,
        first_step: StepId,
        mut events: EventCounts,
    ) -> u64 {
        let mut lane_start = 0;
        for (step, timing) in self.timeline.steps.iter().zip(&self.timings).skip(first_step.index())
        {
            if step.lane.parent != Some(step_id) {
                continue;
            }
            if step.previous.is_none() {
                lane_start = step.event_id;
            }
            if timing.exited > time {
                let count = &mut events.by_lane[step.lane.index];
                // The step's entry, and its abort.
                *count = (*count).min(step.event_id - lane_start + 2);
            }
        }
        events.before + events.by_lane.iter().sum::<u64>()
    }
}

/// The length of the history before the lanes of a state, and what each lane added to it.
struct EventCounts {
    before: u64,
    by_lane: Vec<u64>,
}

/// Whether the run has used up its steps or its memory, so that no further lane can run.
fn is_run_limit(interruption: &Interruption) -> bool {
    let Interruption::Blocked(UndecidedReason::Unknown(unknown_reason), _) = interruption else {
        return false;
    };
    matches!(unknown_reason, UnknownReason::Limit(Limit::RunSteps | Limit::RunMemory))
}

/// The entry of a tolerated child execution in the result of a Distributed Map.
fn describe_failed_child(state_error: &StateError) -> PartialValue {
    // Only the entry of a failure that has both an error name and a cause is recorded.
    if [&state_error.error, &state_error.cause]
        .iter()
        .any(|part| matches!(part, PartialValue::Null))
    {
        return Unknown::derived(Unsupported::ToleratedFailure.into()).into();
    }
    PartialValue::object([("Status", "FAILED".into())]).merged(&state_error.output())
}

fn exceed_tolerance(step: StepId) -> RaisedError {
    let state_error = StateError::new(
        Some(TOLERANCE_ERROR),
        Some("The specified tolerated failure threshold was exceeded"),
    );
    RaisedError { state_error, step, is_fatal: false }
}

fn is_event_limit(raised: &RaisedError) -> bool {
    raised.is_fatal && raised.state_error.cause.as_str() == Some(TOO_MANY_EVENTS)
}
