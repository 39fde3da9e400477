//! The failed attempts of a Task, a Map or a Parallel state.

use super::{StateError, Step};

/// One attempt that ended with an error.
#[derive(Clone, Debug)]
pub struct FailedAttempt {
    pub error: StateError,
    /// `None` if no further attempt followed.
    pub restart: Option<Restart>,
}

/// What started the next attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Restart {
    /// The retrier at this index. A recording does not identify it.
    Retry(Option<usize>),
    Redrive,
}

impl Step {
    /// Whether a catcher handled its error.
    pub fn is_caught(&self) -> bool {
        self.error.is_some() && self.output.is_some()
    }

    /// The last failed attempt, unless another attempt followed it.
    pub fn get_final_failure(&self) -> Option<&FailedAttempt> {
        self.failed_attempts.last().filter(|attempt| attempt.restart.is_none())
    }

    /// Records that the current attempt failed. Several events may report one failure, so the
    /// first `error` that has a name is kept.
    pub(in crate::execution) fn record_failure(&mut self, error: &StateError) {
        (self.failed_attempts).pop_if(|last| last.restart.is_none() && last.error.name().is_none());
        if self.state_type.does_work() && self.get_final_failure().is_none() {
            self.failed_attempts.push(FailedAttempt { error: error.clone(), restart: None });
        }
    }

    /// Records that `restart` follows the last failed attempt.
    pub(in crate::execution) fn record_restart(&mut self, restart: Restart) {
        if let Some(last) = self.failed_attempts.last_mut() {
            last.restart.get_or_insert(restart);
        }
    }
}
