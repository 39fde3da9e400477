//! What a history holds about a step that only a rerun needs: its timing and its calls' arguments.

use std::sync::Arc;

use chrono::TimeDelta;

use crate::definition::timestamp::Instant;
use crate::execution::arn::{Arn, get_execution_arn};
use crate::execution::details::Field;
use crate::execution::events::Event;
use crate::execution::timeline::payload::{Payload, Response};

/// The timing and the calls of one recorded step.
#[derive(Clone, Debug, Default)]
pub struct StepRecord {
    pub entered: EventTime,
    /// The time of its last event.
    pub last_time: Instant,
    /// The index of the attempt of the enclosing Map or Parallel that it belongs to.
    pub attempt: usize,
    /// The calls of a Task, or the Map Runs of a Distributed Map.
    pub calls: Vec<RecordedCall>,
    /// Whether a redrive entered its state again, as a new step.
    pub is_superseded: bool,
}

/// When an event happened.
#[derive(Clone, Copy, Debug, Default)]
pub struct EventTime {
    /// The timestamp, plus the event's id in nanoseconds to order events of the same millisecond.
    pub instant: Instant,
    /// The time since the event that caused it.
    pub latency: TimeDelta,
    pub is_after_redrive: bool,
}

/// One call of a Task, or one Map Run.
#[derive(Clone, Debug)]
pub struct RecordedCall {
    /// The ARN of a function or an activity, or an integration such as `lambda:invoke`.
    pub resource: Option<Arc<str>>,
    pub arguments: Payload,
    /// The Map Run, or the execution in the `TaskSubmitted` event.
    pub child_arn: Option<Arn>,
    pub limits: CallLimits,
    pub scheduled: EventTime,
    /// When its timeout began.
    pub started: Instant,
    /// Whether a redrive scheduled it.
    pub is_redrive: bool,
    /// `None` if the call was interrupted or is still running.
    pub response: Option<(Response, Instant)>,
}

/// A call's `TimeoutSeconds` and `HeartbeatSeconds`: infinite if unset, and NaN if unknown.
#[derive(Clone, Copy, Debug)]
pub struct CallLimits {
    pub timeout_seconds: f64,
    pub heartbeat_seconds: f64,
}

impl Default for CallLimits {
    fn default() -> Self {
        Self { timeout_seconds: f64::INFINITY, heartbeat_seconds: f64::INFINITY }
    }
}

impl CallLimits {
    /// The timeout, or else the heartbeat, of `new` that is lower than before and than `duration`.
    pub(in crate::execution) fn find_new_limit(
        self,
        new: Self,
        duration: TimeDelta,
    ) -> Option<f64> {
        let is_exceeded = |(old, new): &(f64, f64)| *new < old.min(duration.as_seconds_f64());
        self.pair_with(new).into_iter().find(is_exceeded).map(|(_, new)| new)
    }

    /// Whether a call that timed out after `duration` might not under `new`. For a history that
    /// records neither limit, `duration` stands in for the lower one.
    pub(in crate::execution) fn is_relaxed_by(self, new: Self, duration: TimeDelta) -> bool {
        let pairs = self.pair_with(new);
        if pairs.iter().all(|(old, _)| old.is_infinite()) {
            let lowest = new.timeout_seconds.min(new.heartbeat_seconds);
            return lowest.is_finite() && lowest > duration.as_seconds_f64().ceil();
        }
        pairs.iter().any(|(old, new)| new > old)
    }

    fn pair_with(self, new: Self) -> [(f64, f64); 2] {
        [
            (self.timeout_seconds, new.timeout_seconds),
            (self.heartbeat_seconds, new.heartbeat_seconds),
        ]
    }
}

impl StepRecord {
    /// Starts a call, in place of one that never got its response.
    pub(in crate::execution) fn schedule_call(
        &mut self,
        event: &Event,
        mut scheduled: EventTime,
        is_redrive: bool,
    ) {
        self.calls.pop_if(|call| call.response.is_none());
        let details = &event.details;
        let resource = details.get_text(Field::Resource).map(|name| {
            match details.get_text(Field::ResourceType) {
                Some(service) => [&service, ":", &name].concat().into(),
                None => name.into(),
            }
        });
        let arguments = details.get_arguments();
        let [timeout_seconds, heartbeat_seconds] =
            [Field::TimeoutInSeconds, Field::HeartbeatInSeconds].map(|field| {
                details
                    .get_value(field)
                    .and_then(|value| value.parse_number())
                    .unwrap_or(f64::INFINITY)
            });
        // The time before a retry is the retrier's interval, which a rerun computes.
        if !self.calls.is_empty() {
            scheduled.latency = TimeDelta::zero();
        }
        self.calls.push(RecordedCall {
            resource,
            arguments,
            child_arn: details.get_text(Field::MapRunArn).and_then(|arn| Arn::parse(&arn)),
            limits: CallLimits { timeout_seconds, heartbeat_seconds },
            started: scheduled.instant,
            scheduled,
            is_redrive,
            response: None,
        });
    }

    /// Keeps the execution that a `TaskSubmitted` event names for the pending call.
    pub(in crate::execution) fn submit_call(&mut self, event: &Event) {
        if let Some(call) = self.calls.last_mut().filter(|call| call.response.is_none()) {
            call.child_arn = event.details.get_output().data().as_ref().and_then(get_execution_arn);
        }
    }

    /// Completes the pending call. A filtered history may lack the event that scheduled it.
    pub(in crate::execution) fn complete_call(&mut self, response: Response, time: EventTime) {
        let pending = self.calls.pop_if(|call| call.response.is_none());
        let call = pending.unwrap_or(RecordedCall {
            resource: None,
            arguments: Payload::Omitted,
            child_arn: None,
            limits: CallLimits::default(),
            scheduled: time,
            started: time.instant,
            is_redrive: false,
            response: None,
        });
        self.calls.push(RecordedCall { response: Some((response, time.instant)), ..call });
    }
}
