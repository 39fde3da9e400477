//! The virtual clock of a lane, and the deadlines that interrupt it.

use super::runner::{Interruption, RaisedError, Runner, unknown};
use super::timing::{Deadlines, to_duration};
use crate::definition::timestamp::Instant;
use crate::execution::timeline::StateError;
use crate::ids::StepId;
use crate::value::PartialValue;

impl Runner<'_> {
    /// Moves the clock forward by `seconds`. The caller checks the deadlines.
    pub(super) fn wait(&mut self, seconds: f64) {
        self.now = self.now.checked_add_signed(to_duration(seconds)).unwrap_or(self.now);
    }

    /// Moves the clock of the step at `step_id` to `target`, or to the first deadline before it.
    pub(super) fn advance_clock(
        &mut self,
        target: Instant,
        step_id: StepId,
    ) -> Result<(), Interruption> {
        let target = self.now.max(target);
        let Deadlines { abort, execution, child } = self.deadlines;
        let timeout = execution.into_iter().chain(child).min().filter(|timeout| target > *timeout);
        let abort = abort.filter(|abort| timeout.unwrap_or(target) >= *abort);
        self.now = abort.or(timeout).unwrap_or(target);
        let call_count = self.timeline.steps[step_id].calls.len();
        self.timings[step_id].record_checkpoint(self.now, call_count);
        match (abort, timeout) {
            (Some(_), _) => Err(Interruption::Aborted),
            (None, Some(_)) => Err(Interruption::Error(RaisedError {
                state_error: StateError::new(Some("States.Timeout"), None),
                step: step_id,
                is_fatal: true,
            })),
            (None, None) => Ok(()),
        }
    }

    /// The `result` of an execution, unless a wait of unknown duration may have passed `timeout`.
    pub(super) fn rule_out_timeout(
        &self,
        result: Result<(PartialValue, StepId), Interruption>,
        timeout: Option<Instant>,
    ) -> Result<(PartialValue, StepId), Interruption> {
        let unknown_reason = timeout
            .filter(|timeout| self.now < *timeout)
            .and(self.unknown_waits.unknown_reason.as_ref());
        match (&result, unknown_reason) {
            (
                Ok((_, step)) | Err(Interruption::Error(RaisedError { step, .. })),
                Some(unknown_reason),
            ) => Err(unknown(unknown_reason.clone(), *step)),
            _ => result,
        }
    }

    /// Whether `raised`, which has just ended a lane, is the timeout of the top-level execution.
    pub(super) fn is_execution_timeout(&self, raised: &RaisedError) -> bool {
        raised.is_fatal
            && raised.state_error.name() == Some("States.Timeout")
            && self.deadlines.execution == Some(self.now)
    }
}
