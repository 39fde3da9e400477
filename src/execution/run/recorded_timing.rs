//! Moves the clock of a rerun as the recorded events did.

use chrono::{SubsecRound, TimeDelta, Timelike};

use super::playback::{Playback, SUSPENSION_MARGIN, add_duration, replay_event};
use super::runner::{Interruption, Runner};
use crate::definition::State;
use crate::definition::timestamp::Instant;
use crate::execution::timeline::step_record::EventTime;
use crate::execution::timeline::{BranchScope, End, Timeline};
use crate::ids::StepId;

/// Exceeds the nanoseconds that an [`EventTime`] adds to its timestamp.
const AFTER_ALL_EVENTS: TimeDelta = TimeDelta::microseconds(500);

impl Runner<'_> {
    /// Repeats the recorded abort, and restarts the execution's timeout at the last redrive.
    pub(super) fn replay_deadlines(&mut self, recording: &Timeline) {
        let Some(record) = &recording.record else { return };
        let start = record.first_time.unwrap_or(self.now);
        // A mock continues a recording past its end.
        if matches!(recording.end, End::Aborted) && self.mocks.states.is_empty() {
            self.deadlines.abort = Some(add_duration(self.now, record.last_time - start));
        }
        if let Some((timeout, redrive)) = self.deadlines.execution.zip(record.last_redrive_time) {
            self.deadlines.execution = Some(add_duration(timeout, redrive - start));
        }
    }

    /// Finds the counterpart of the step that enters `state` next, and moves the clock to its entry.
    pub(super) fn replay_entry(
        &mut self,
        state: &State,
        lane: &BranchScope,
        previous: Option<StepId>,
    ) -> Result<(), Interruption> {
        let Some(playback) = &mut self.playback else { return Ok(()) };
        let time =
            playback.pair_step(self.timeline.steps.next_idx(), state, lane, previous, self.now);
        match previous.or(lane.parent) {
            Some(step_id) => self.set_clock(time, step_id),
            None => {
                self.now = time;
                Ok(())
            }
        }
    }

    /// Moves the clock from the scheduling of a recorded call to its response at `completed`.
    pub(super) fn replay_duration(
        &mut self,
        scheduled: EventTime,
        completed: Instant,
        step_id: StepId,
    ) -> Result<(), Interruption> {
        let start = replay_event(self.now, scheduled);
        self.set_clock(add_duration(start, completed - scheduled.instant), step_id)
    }

    /// If the counterpart of the step at `step_id` was interrupted, waits until just after that.
    /// Returns whether it was, in case the interruption does not recur.
    pub(super) fn await_interrupt(&mut self, step_id: StepId) -> Result<bool, Interruption> {
        let Some(remaining) = self.get_time_until_interrupt(step_id) else { return Ok(false) };
        self.advance_clock(add_duration(self.now, remaining + SUSPENSION_MARGIN), step_id)?;
        Ok(true)
    }

    /// Delays the failure of the step at `step_id` past the last recorded event of the concurrent
    /// lanes, which AWS aborts asynchronously. Failures keep their recorded order.
    pub(super) fn delay_failure(&mut self, step_id: StepId) {
        let Some((playback, step)) = self.get_counterpart(step_id) else { return };
        if self.timeline.steps[step_id].lane.parent.is_some()
            && let Some(remaining) = playback.get_time_until_interrupt(step)
        {
            let last_time = playback.recording.get_last_time(step);
            let order = TimeDelta::nanoseconds((last_time.nanosecond() % 1_000_000).into());
            let millisecond = add_duration(self.now, remaining).trunc_subsecs(3);
            self.now = add_duration(millisecond, AFTER_ALL_EVENTS + order);
        }
    }

    /// Starts the next attempt of the step at `step_id`, at its recorded time if that lies between
    /// `earliest` and now.
    pub(super) fn replay_retry(&mut self, step_id: StepId, earliest: Instant) {
        let Some(playback) = &mut self.playback else { return };
        let Some(step) = playback.get_counterpart(step_id) else { return };
        playback.retry_counts[step] += 1;
        let start = playback.recording.get_start_time((step, playback.retry_counts[step]));
        self.now = start.filter(|start| (earliest..self.now).contains(start)).unwrap_or(self.now);
    }

    /// Replays the duration of the Wait at `step_id`. Returns whether it is recorded.
    pub(super) fn replay_wait(&mut self, step_id: StepId) -> Result<bool, Interruption> {
        let Some((playback, step)) = self.get_counterpart(step_id) else { return Ok(false) };
        let (recording, record) = (&playback.recording, &playback.recording.records[step]);
        if recording.timeline.steps[step].output.is_none() {
            return self.await_interrupt(step_id).map(|_| false);
        }
        self.now = add_duration(self.now, record.last_time - record.entered.instant);
        Ok(true)
    }

    pub(super) fn get_counterpart(&self, step_id: StepId) -> Option<(&Playback<'_>, StepId)> {
        let playback = self.playback.as_ref()?;
        Some((playback, playback.get_counterpart(step_id)?))
    }

    /// `Some` if the counterpart of the step at `step_id` was interrupted.
    pub(super) fn get_time_until_interrupt(&self, step_id: StepId) -> Option<TimeDelta> {
        let (playback, step) = self.get_counterpart(step_id)?;
        playback.get_time_until_interrupt(step)
    }

    /// Advances the clock to `time`, which may undo the delay of [`Self::delay_failure`].
    fn set_clock(&mut self, time: Instant, step_id: StepId) -> Result<(), Interruption> {
        self.now = self.now.min(time);
        self.advance_clock(time, step_id)
    }
}
