//! Pairs each step of a rerun with its recorded counterpart.

use std::sync::Arc;

use chrono::TimeDelta;

use oxc_index::{IndexVec, index_vec};

use super::arguments::CallPool;
use super::recording_index::{AttemptId, RecordingIndex};
use crate::definition::State;
use crate::definition::timestamp::Instant;
use crate::execution::timeline::step_record::EventTime;
use crate::execution::timeline::{BranchScope, Step, Timeline};
use crate::ids::StepId;

/// A rerun's clock may lag by this much through AWS's own overhead. It is under one second, the
/// smallest possible change to a wait.
const MAX_OVERHEAD: TimeDelta = TimeDelta::milliseconds(500);
/// A lane that was interrupted within this time of its last event may have had a next state.
const MAX_TRANSITION_TIME: TimeDelta = TimeDelta::milliseconds(100);
/// How long an interrupted lane stays suspended after the recorded time of the interruption.
pub(super) const SUSPENSION_MARGIN: TimeDelta = TimeDelta::seconds(1);

/// The progress of a rerun through its recording.
pub(super) struct Playback<'r> {
    pub recording: RecordingIndex<'r>,
    pub calls: CallPool,
    /// By the position of a step of the rerun. Only the steps in progress, and their predecessors,
    /// are looked up, and an abort does not move those.
    counterparts: IndexVec<StepId, Option<StepId>>,
    /// For each recorded step, how many attempts its counterpart has retried.
    pub retry_counts: IndexVec<StepId, usize>,
}

impl<'r> Playback<'r> {
    pub(super) fn new(recording: &'r Timeline) -> Self {
        Self {
            recording: RecordingIndex::new(recording),
            calls: CallPool::default(),
            counterparts: IndexVec::new(),
            retry_counts: index_vec![0; recording.steps.len()],
        }
    }

    /// The recorded step that corresponds to the rerun's step at `step_id`.
    pub(super) fn get_counterpart(&self, step_id: StepId) -> Option<StepId> {
        *self.counterparts.get(step_id)?
    }

    /// The recorded attempt that the rerun's step at `step_id` is repeating.
    fn get_current_attempt(&self, step_id: StepId) -> Option<AttemptId> {
        self.get_counterpart(step_id).map(|step| (step, self.retry_counts[step]))
    }

    /// The first step of each branch or iteration of the attempt that `step_id` is repeating.
    pub(super) fn list_first_steps(
        &self,
        step_id: StepId,
    ) -> Option<impl Iterator<Item = &'r Step>> {
        let attempt @ (parent, _) = self.get_current_attempt(step_id)?;
        let steps = self.recording.timeline.steps.iter_enumerated().skip(parent.index() + 1);
        let inner = steps.take_while(move |(_, step)| step.lane.parent >= Some(parent));
        Some(inner.filter_map(move |(id, step)| {
            (step.previous.is_none() && self.recording.get_attempt(id) == Some(attempt))
                .then_some(step)
        }))
    }

    /// Pairs the step that is about to be entered at `step_id`, and returns when it is entered.
    pub(super) fn pair_step(
        &mut self,
        step_id: StepId,
        state: &State,
        lane: &BranchScope,
        previous: Option<StepId>,
        now: Instant,
    ) -> Instant {
        self.counterparts.resize(step_id.index(), None);
        let attempt = lane.parent.and_then(|parent| self.get_current_attempt(parent));
        if lane.parent.is_some() && attempt.is_none() {
            return now;
        }
        let predecessor = previous.and_then(|previous| self.get_counterpart(previous));
        let key = (attempt, Arc::clone(&lane.items), Arc::clone(&state.name));
        let counterpart = self.recording.take_step(key, predecessor);
        self.counterparts.push(counterpart);
        if let Some(step) = counterpart {
            return replay_event(now, self.recording.records[step].entered);
        }
        let is_past_recorded_lane = previous.is_none()
            || predecessor.is_some_and(|step| self.recording.is_last_in_lane(step));
        let interrupt_time = self.recording.get_interrupt_time(attempt);
        interrupt_time
            .filter(|time| is_past_recorded_lane && (*time - now).abs() <= MAX_TRANSITION_TIME)
            .map_or(now, |time| add_duration(time, SUSPENSION_MARGIN))
    }

    /// The time from the last event of the recorded `step` to the interruption of its lane.
    pub(super) fn get_time_until_interrupt(&self, step: StepId) -> Option<TimeDelta> {
        let time = self.recording.get_interrupt_time(self.recording.get_attempt(step))?;
        let is_open = self.recording.timeline.steps[step].output.is_none();
        is_open.then(|| time - self.recording.get_last_time(step))
    }
}

/// When an event happens in a rerun whose clock is at `now`: at its recorded time, unless a change
/// has shifted the clock.
pub(super) fn replay_event(now: Instant, event: EventTime) -> Instant {
    if event.is_after_redrive && event.instant > now {
        return event.instant;
    }
    let lag = event.instant - now;
    let in_sync = -TimeDelta::milliseconds(1)..event.latency + MAX_OVERHEAD;
    if in_sync.contains(&lag) { event.instant } else { add_duration(now, event.latency) }
}

/// Ignores a negative `duration`, which only a damaged history has.
pub(super) fn add_duration(time: Instant, duration: TimeDelta) -> Instant {
    time.checked_add_signed(duration.max(TimeDelta::zero())).unwrap_or(time)
}
