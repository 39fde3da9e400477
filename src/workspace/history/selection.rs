//! Which executions of a source to keep.

use crate::definition::timestamp::Instant;
use crate::execution::{ExecutionStatus, get_machine_name, split_execution_name};

/// The default selects every execution.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The inclusive lower bound of the start time.
    pub since: Option<Instant>,
    /// The exclusive upper bound of the start time.
    pub until: Option<Instant>,
    /// Empty selects every status.
    pub statuses: Vec<ExecutionStatus>,
    /// Keeps only this many of the newest matching executions.
    pub limit: Option<usize>,
    /// An execution's name, Express ID or ARN.
    pub execution: Option<String>,
    /// The name of a state machine. It excludes no execution that lacks an ARN.
    pub state_machine: Option<String>,
}

impl Selection {
    /// Whether `name`, which is an ARN or a file's name, matches `execution` and `state_machine`.
    pub fn matches_name(&self, name: &str) -> bool {
        let is_of_machine = |expected| get_machine_name(name).is_none_or(|own| own == expected);
        self.state_machine.as_deref().is_none_or(is_of_machine)
            && self.execution.as_deref().is_none_or(|expected| {
                name == expected || split_execution_name(name).any(|part| part == expected)
            })
    }

    pub fn matches_status(&self, status: ExecutionStatus) -> bool {
        self.statuses.is_empty() || self.statuses.contains(&status)
    }

    /// `None` if a bound is set and `start_time` is unknown.
    pub fn matches_time(&self, start_time: Option<Instant>) -> Option<bool> {
        if self.since.is_none() && self.until.is_none() {
            return Some(true);
        }
        let start_time = start_time?;
        Some(
            self.since.is_none_or(|since| since <= start_time)
                && self.until.is_none_or(|until| start_time < until),
        )
    }
}
