//! The status and the duration of an execution.

use chrono::TimeDelta;

use super::{End, Timeline};
use crate::definition::StateType;
use crate::definition::timestamp::Instant;
use crate::ids::StepId;

/// The status that AWS reports for an execution, or `Undecided` for a run that cannot continue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ExecutionStatus {
    Succeeded,
    Failed,
    TimedOut,
    Aborted,
    /// The recording has no final event.
    Running,
    Undecided,
}

impl ExecutionStatus {
    /// As in `ListExecutions`.
    pub fn get_api_name(self) -> &'static str {
        match self {
            Self::Succeeded => "SUCCEEDED",
            Self::Failed => "FAILED",
            Self::TimedOut => "TIMED_OUT",
            Self::Aborted => "ABORTED",
            Self::Running | Self::Undecided => "RUNNING",
        }
    }

    /// The inverse of [`Self::get_api_name`]. It ignores letter case, `_` and `-`.
    pub fn parse(text: &str) -> Option<Self> {
        let normalize = |name: &str| name.replace(['_', '-'], "").to_ascii_uppercase();
        [Self::Succeeded, Self::Failed, Self::TimedOut, Self::Aborted, Self::Running]
            .into_iter()
            .find(|status| normalize(status.get_api_name()) == normalize(text))
    }
}

impl Timeline {
    pub fn get_status(&self) -> ExecutionStatus {
        match &self.end {
            End::Succeeded(_) => ExecutionStatus::Succeeded,
            End::Failed(error, step)
                if error.name() == Some("States.Timeout")
                    && !step.is_some_and(|step| self.has_raised_error(step)) =>
            {
                ExecutionStatus::TimedOut
            }
            End::Failed(..) => ExecutionStatus::Failed,
            End::Aborted => ExecutionStatus::Aborted,
            End::Unfinished => ExecutionStatus::Running,
            End::Undecided(..) => ExecutionStatus::Undecided,
        }
    }

    /// Whether the error of `step` is its own, and not the timeout of the whole execution.
    fn has_raised_error(&self, step: StepId) -> bool {
        let step = &self.steps[step];
        self.record.is_some()
            || step.state_type == StateType::Fail
            || step.get_final_failure().is_some()
    }

    /// The time of the first event. `None` for a run, and for a recording without timestamps.
    pub fn get_start_time(&self) -> Option<Instant> {
        self.record.as_ref()?.first_time
    }

    /// The time from the first event to the last, in whole milliseconds.
    pub fn get_duration(&self) -> Option<TimeDelta> {
        let duration = self.record.as_ref()?.last_time - self.get_start_time()?;
        Some(TimeDelta::milliseconds(duration.num_milliseconds().max(0)))
    }
}
