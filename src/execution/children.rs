//! The child executions and Map Runs that a recorded step started.

use serde::Deserialize;

use super::arn::{Arn, ArnKind, get_execution_arn};
use super::timeline::step_record::RecordedCall;
use super::timeline::{Response, StateError, Timeline};
use crate::ids::StepId;

/// A child execution or a Map Run, as far as its parent knows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Child {
    pub arn: Arn,
    pub status: ChildStatus,
}

/// The status of a [`Child`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ChildStatus {
    Running,
    Succeeded,
    Failed,
    TimedOut,
    Aborted,
    PendingRedrive,
    /// The parent did not wait for it, or did not record how it ended.
    #[serde(other)]
    Unknown,
}

/// The child executions of a Map Run.
#[derive(Clone, Debug)]
pub struct MapRun {
    pub counts: ExecutionCounts,
    /// A sample of the unsuccessful executions, largest group first.
    pub error_groups: Vec<ErrorGroup>,
    /// A bounded list of executions, unsuccessful ones first.
    pub children: Vec<Child>,
    /// The first reason why `error_groups` or `children` lacks an execution within the limits.
    pub fetch_error: Option<String>,
}

/// The `executionCounts` of `DescribeMapRun`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExecutionCounts {
    pub total: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub timed_out: usize,
    pub aborted: usize,
    pub running: usize,
    pub pending: usize,
    pub pending_redrive: usize,
}

/// The executions of a Map Run that have the same status and error name.
#[derive(Clone, Debug)]
pub struct ErrorGroup {
    pub count: usize,
    pub example: Child,
    /// The error and the cause of `example`.
    pub error: StateError,
}

impl MapRun {
    /// An execution with the most frequent error, or else any unsuccessful one.
    pub fn select_failing_child(&self) -> Option<&Child> {
        let example = self.error_groups.first().map(|group| &group.example);
        example.or(self.children.first().filter(|child| child.status.is_failure()))
    }
}

impl ChildStatus {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut | Self::Aborted)
    }
}

/// The children of `step`, one for each attempt that started one. Empty for a local run.
pub fn list_children(timeline: &Timeline, step: StepId) -> Vec<Child> {
    let calls = timeline.step_records().get(step).into_iter().flat_map(|record| &record.calls);
    // A redrive resumes the same Map Run, so only its last outcome counts.
    let mut children: Vec<Child> = calls.rev().filter_map(find_child).collect();
    children.dedup_by(|earlier, later| earlier.arn == later.arn);
    children.reverse();
    children
}

/// The child of the last attempt of `step`, if it failed or the attempt did not complete normally.
pub fn find_failing_child(timeline: &Timeline, step: StepId) -> Option<Child> {
    let call = timeline.step_records().get(step)?.calls.last()?;
    let has_returned = matches!(call.response, Some((Response::Return(_), _)));
    find_child(call).filter(|child| child.status.is_failure() || !has_returned)
}

/// The Map Run of the last Distributed Map that `timeline` entered.
pub fn find_last_map_run(timeline: &Timeline) -> Option<Child> {
    let mut steps = timeline.steps.indices().rev().filter(|&step| !timeline.steps[step].is_task());
    steps.find_map(|step| list_children(timeline, step).pop())
}

fn find_child(call: &RecordedCall) -> Option<Child> {
    let response = call.response.as_ref().map(|(response, _)| response);
    if let Some(arn) = call.child_arn.clone().filter(|arn| arn.kind() == ArnKind::MapRun) {
        let status = match response {
            Some(Response::Return(_)) => ChildStatus::Succeeded,
            Some(Response::Throw(_)) => ChildStatus::Failed,
            None => ChildStatus::Unknown,
        };
        return Some(Child { arn, status });
    }
    if !starts_execution(call.resource.as_deref()?) {
        return None;
    }
    let description = response.and_then(|response| match response {
        Response::Return(result) => result.data(),
        Response::Throw(error) => serde_json::from_str(error.cause.as_str()?).ok(),
    });
    let described_arn = description.as_ref().and_then(get_execution_arn);
    let arn = call.child_arn.clone().or_else(|| described_arn.clone())?;
    // The result of a callback is the child's own data, and may describe another execution.
    let status =
        (description.filter(|_| described_arn.as_ref() == Some(&arn))).and_then(|description| {
            serde_json::from_value(description.member("Status")?.as_str()?.into()).ok()
        });
    Some(Child { arn, status: status.unwrap_or(ChildStatus::Unknown) })
}

/// Whether the integration `resource` starts an execution, with or without waiting for it.
fn starts_execution(resource: &str) -> bool {
    let action =
        ["states:", "aws-sdk:sfn:"].iter().find_map(|prefix| resource.strip_prefix(prefix));
    matches!(
        action.and_then(|action| action.split('.').next()),
        Some("startExecution" | "startSyncExecution")
    )
}
