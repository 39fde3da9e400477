//! The failures among the lanes of one state, and which of them ends it.

use std::collections::BTreeMap;

use crate::definition::timestamp::Instant;
use crate::execution::run::runner::RaisedError;
use crate::value::UnknownReason;

/// The failure of one lane.
pub(super) struct LaneFailure {
    pub raised: RaisedError,
    pub item_count: usize,
    /// `Some` if the failure's time is only a lower bound.
    pub time_unknown_reason: Option<UnknownReason>,
}

/// The earliest failures, by time and lane index, up to the one that exceeds the tolerance.
pub(super) struct Failures {
    by_time: BTreeMap<(Instant, usize), LaneFailure>,
    item_count: usize,
    pub tolerance: usize,
    /// The items of the failures whose time is unknown.
    untimed_item_count: usize,
}

impl Failures {
    pub(super) fn new(tolerance: usize) -> Self {
        Self { by_time: BTreeMap::new(), item_count: 0, tolerance, untimed_item_count: 0 }
    }

    pub(super) fn has_exact_times(&self) -> bool {
        self.untimed_item_count == 0
    }

    pub(super) fn insert(&mut self, time: Instant, index: usize, failure: LaneFailure) {
        self.item_count += failure.item_count;
        self.untimed_item_count +=
            failure.time_unknown_reason.as_ref().map_or(0, |_| failure.item_count);
        self.by_time.insert((time, index), failure);
        // A failure at an unknown time may come after any other, so it displaces none.
        while let Some(last) = self.by_time.last_entry() {
            let LaneFailure { item_count, time_unknown_reason, .. } = last.get();
            let untimed_item_count =
                self.untimed_item_count - time_unknown_reason.as_ref().map_or(0, |_| *item_count);
            if self.item_count - item_count - untimed_item_count <= self.tolerance {
                break;
            }
            self.item_count -= item_count;
            self.untimed_item_count = untimed_item_count;
            last.remove();
        }
    }

    pub(super) fn exceeds_tolerance(&self) -> bool {
        self.item_count > self.tolerance
    }

    /// The instant by which the state has certainly failed.
    pub(super) fn get_deadline(&self) -> Option<Instant> {
        let ((time, _), _) = self.by_time.last_key_value()?;
        (self.item_count - self.untimed_item_count > self.tolerance).then_some(*time)
    }

    /// The failure that ends the state, or the doubt that hides which error it has.
    pub(super) fn into_decisive(self) -> Option<Result<(Instant, RaisedError), UnknownReason>> {
        let time_unknown_reason =
            self.by_time.values().find_map(|failure| failure.time_unknown_reason.clone());
        let mut item_count = 0;
        let ((time, _), decisive) = self.by_time.iter().find(|(_, failure)| {
            item_count += failure.item_count;
            item_count > self.tolerance
        })?;
        let output = decisive.raised.state_error.output();
        let differs = |other: &LaneFailure| !other.raised.state_error.output().agrees_with(&output);
        Some(match time_unknown_reason.filter(|_| self.by_time.values().any(differs)) {
            Some(unknown_reason) => Err(unknown_reason),
            None => Ok((*time, decisive.raised.clone())),
        })
    }
}
