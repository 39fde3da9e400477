//! Discards what a lane did after the instant at which a concurrent lane failed.

use chrono::TimeDelta;

use super::runner::{RaisedError, Runner};
use crate::definition::timestamp::Instant;
use crate::ids::StepId;
use crate::value::{PartialValue, UnknownReason};

impl Runner<'_> {
    /// Ends the lanes whose steps begin at index `first` at the instant `time`: a step entered
    /// later is removed, and one in progress is aborted. The indices in `raised` are updated.
    pub(super) fn abort_lanes(&mut self, first: StepId, time: Instant, raised: &mut RaisedError) {
        self.rewind_call_counts(first);
        let steps = self.timeline.steps.split_off(first);
        let timings = self.timings.split_off(first);
        let mut new_indices = Vec::with_capacity(steps.len());
        for (mut step, mut timing) in steps.into_iter().zip(timings) {
            let is_entered = timing.entered <= time;
            new_indices.push(is_entered.then_some(self.timeline.steps.next_idx()));
            if !is_entered {
                continue;
            }
            if timing.exited > time {
                let pending = timing.checkpoints.iter().find(|(checkpoint, _)| *checkpoint > time);
                step.abort(pending.map_or(step.calls.len(), |(_, call_count)| *call_count));
                timing.exited = time;
            }
            self.calls[timing.state.0] = step.first_call + step.calls.len();
            self.timeline.steps.push(step);
            self.timings.push(timing);
        }
        let remap = |index: StepId| {
            index.index().checked_sub(first.index()).map_or(Some(index), |i| new_indices[i])
        };
        let is_aborted: Vec<bool> =
            self.timeline.steps[first..].iter().map(|step| step.is_aborted).collect();
        let container = self.timeline.steps.get(first).and_then(|step| step.lane.parent);
        for index in container.into_iter().chain(self.timeline.steps.indices().skip(first.index()))
        {
            let step = &mut self.timeline.steps[index];
            step.previous = step.previous.and_then(remap);
            step.lane.parent = step.lane.parent.and_then(remap);
            for end in &mut step.lane_ends {
                *end = end.and_then(remap).filter(|end| !is_aborted[(*end - first).index()]);
            }
        }
        raised.step = remap(raised.step).unwrap_or(raised.step);
        for part in [&mut raised.state_error.error, &mut raised.state_error.cause] {
            if let PartialValue::Unknown(unknown) = part {
                let mut unknown = unknown.as_ref().clone();
                if let UnknownReason::Result { step, .. } = &mut unknown.unknown_reason {
                    *step = remap(*step).unwrap_or(raised.step);
                }
                *part = unknown.into();
            }
        }
    }

    /// Moves what the lane that begins at `first` did at the current instant to just after it. A
    /// loop with no Wait takes time on AWS, so a concurrent failure at that instant aborts it.
    pub(super) fn postpone_steps(&mut self, first: StepId) {
        let later = self.now + TimeDelta::nanoseconds(1);
        for (index, timing) in self.timings[first..].iter_mut().enumerate() {
            let entered = (index > 0).then_some(&mut timing.entered);
            for time in entered.into_iter().chain([&mut timing.exited]) {
                *time = if *time == self.now { later } else { *time };
            }
        }
        self.now = later;
    }

    /// Removes the steps from index `first` on.
    pub(super) fn discard_steps(&mut self, first: StepId) {
        self.rewind_call_counts(first);
        self.timeline.steps.truncate(first.index());
        self.timings.truncate(first.index());
    }

    /// Resets each state's call count to its value before the step at index `first`.
    fn rewind_call_counts(&mut self, first: StepId) {
        for (step, timing) in self.timeline.steps[first..].iter().zip(&self.timings[first..]).rev()
        {
            self.calls[timing.state.0] = step.first_call;
        }
    }
}
