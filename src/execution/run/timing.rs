//! The deadlines of a run, and the times of its steps.

use chrono::TimeDelta;

use crate::definition::StateId;
use crate::definition::timestamp::Instant;
use crate::limits;
use crate::value::UnknownReason;

/// Bounds every duration, so that `TimeDelta` cannot overflow.
const MAX_SECONDS: f64 = 1e9;

/// The instants at which the current lane is interrupted.
#[derive(Clone, Copy, Default)]
pub(super) struct Deadlines {
    /// The earliest known failure of a concurrent lane.
    pub abort: Option<Instant>,
    /// The timeout of the top-level execution.
    pub execution: Option<Instant>,
    /// The timeout of the Express child execution of a Distributed Map.
    pub child: Option<Instant>,
}

/// The waits of unknown duration so far. After the first, the clock is only a lower bound.
#[derive(Clone, Default)]
pub(super) struct UnknownWaits {
    count: usize,
    /// Why the duration of the latest one is unknown.
    pub unknown_reason: Option<UnknownReason>,
}

impl UnknownWaits {
    pub(super) fn add(&mut self, unknown_reason: UnknownReason) {
        self.count += 1;
        self.unknown_reason = Some(unknown_reason);
    }

    /// Why the time since `earlier` is unknown, if it is.
    pub(super) fn get_unknown_reason_since(&self, earlier: &Self) -> Option<UnknownReason> {
        self.unknown_reason.clone().filter(|_| self.count > earlier.count)
    }
}

/// The instant at which an execution that begins at `start` times out.
pub(super) fn compute_timeout(
    start: Instant,
    timeout_seconds: Option<u64>,
    is_express: bool,
) -> Option<Instant> {
    let quota = is_express.then_some(limits::AWS_EXPRESS_SECONDS);
    let seconds = timeout_seconds.into_iter().chain(quota).min()?;
    start.checked_add_signed(to_duration(seconds as f64))
}

/// Truncates `seconds` to a whole number.
pub(super) fn to_duration(seconds: f64) -> TimeDelta {
    TimeDelta::seconds(seconds.min(MAX_SECONDS) as i64)
}

/// When the parts of one step happened on the virtual clock.
pub(super) struct Timing {
    pub state: StateId,
    pub entered: Instant,
    pub exited: Instant,
    /// Each instant that the step waited for, with the number of calls that it had completed.
    pub checkpoints: Vec<(Instant, usize)>,
}

impl Timing {
    pub(super) fn new(state: StateId, entered: Instant) -> Self {
        Self { state, entered, exited: entered, checkpoints: Vec::new() }
    }

    pub(super) fn record_checkpoint(&mut self, time: Instant, call_count: usize) {
        if time > self.checkpoints.last().map_or(self.entered, |(last, _)| *last) {
            self.checkpoints.push((time, call_count));
        }
    }
}
