//! The JSON form of a run: its end, its steps and the origins of its values.

use serde::Serialize;
use serde_json::{Value, json};

use crate::definition::{Choice, StateType, TransitionKind};
use crate::execution::{
    Comparison, ComparisonStatus, End, FailedAttempt, Origin, Payload, ProvenanceEdge, Restart,
    Step, Timeline, UndecidedReason,
};

use crate::value::{Language, PartialValue, ReferencePath, UnknownReason, json_path};

/// The JSON form of an origin.
#[derive(Serialize)]
pub struct OriginJson<'t> {
    path: String,
    present: bool,
    source: &'static str,
    state: Option<&'t str>,
    field: Option<String>,
    from: Option<String>,
    via: Vec<ProvenanceEdgeJson<'t>>,
}

/// One move of a value in the JSON of an origin.
#[derive(Serialize)]
struct ProvenanceEdgeJson<'t> {
    state: &'t str,
    field: String,
    path: String,
}

/// Converts `origins`, which are those of the paths that the rules of `choice` read.
pub fn convert_origins<'t>(
    timeline: &'t Timeline,
    choice: &Choice,
    origins: &[(&ReferencePath, Origin)],
) -> Vec<OriginJson<'t>> {
    let steps = &timeline.steps;
    let format_path = |path: &ReferencePath| path.written(Language::JsonPath);
    let convert_edge = |edge: &ProvenanceEdge| ProvenanceEdgeJson {
        state: &steps[edge.step].state,
        field: edge.field.to_string(),
        path: format_path(&edge.path),
    };
    let convert_origin = |(read, origin): &(&ReferencePath, Origin)| OriginJson {
        path: read.written(choice.language),
        present: origin.value.is_some(),
        source: origin.source_name(),
        state: origin.step.map(|step| &*steps[step].state),
        field: origin.field.map(|field| field.to_string()),
        from: origin.from.as_ref().map(format_path),
        via: origin.via.iter().map(convert_edge).collect(),
    };
    origins.iter().map(convert_origin).collect()
}

/// How a run ends, as `run --json` and a case's `expect` name it.
#[derive(Serialize)]
pub struct EndJson<'t> {
    pub status: &'static str,
    output: Option<PartialValue>,
    error: Option<&'t PartialValue>,
    cause: Option<&'t PartialValue>,
    needs: Option<Value>,
}

impl<'t> EndJson<'t> {
    pub fn new(timeline: &'t Timeline) -> Self {
        let mut json =
            Self { status: "undecided", output: None, error: None, cause: None, needs: None };
        match &timeline.end {
            End::Succeeded(output) => {
                json = Self { status: "succeeded", output: output.data(), ..json }
            }
            End::Failed(state_error, _) => {
                json = Self {
                    status: "failed",
                    error: Some(&state_error.error),
                    cause: Some(&state_error.cause),
                    ..json
                }
            }
            End::Undecided(
                UndecidedReason::Unknown(UnknownReason::Result { state, path, .. }),
                _,
            ) => json.needs = Some(json!({"state": state, "path": json_path(path)})),
            End::Aborted => json.status = "aborted",
            End::Undecided(..) | End::Unfinished => {}
        }
        json
    }
}

/// The JSON form of a comparison with the recording.
#[derive(Serialize)]
pub struct ComparisonJson<'t> {
    status: &'static str,
    state: Option<&'t str>,
    old: Option<&'t str>,
    new: Option<&'t str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumption: Option<String>,
}

impl<'t> ComparisonJson<'t> {
    pub fn new(comparison: &'t Comparison, rerun: &'t Timeline) -> Self {
        let (status, divergence) = match &comparison.status {
            ComparisonStatus::Same => ("same", None),
            ComparisonStatus::Changed(divergence) => ("changed", Some(divergence)),
            ComparisonStatus::Unknown(_) => ("unknown", None),
        };
        Self {
            status,
            state: divergence.and_then(|divergence| Some(&*rerun.steps[divergence.step?].state)),
            old: divergence.and_then(|divergence| divergence.old.name()),
            new: divergence.and_then(|divergence| divergence.new.name()),
            assumption: super::run::describe_assumption(comparison, rerun),
        }
    }
}

/// The JSON form of a step.
#[derive(Serialize)]
pub struct StepJson<'t> {
    state: &'t str,
    #[serde(rename = "type")]
    state_type: StateType,
    lane: Option<&'t str>,
    input: Option<PartialValue>,
    output: Option<PartialValue>,
    assigned: Option<&'t PartialValue>,
    error: Option<&'t PartialValue>,
    next: Option<&'t str>,
    aborted: bool,
    attempts: Vec<AttemptJson<'t>>,
}

/// The JSON form of a failed attempt, with the number, from 1, of the rule that handled it.
#[derive(Serialize)]
struct AttemptJson<'t> {
    error: &'t PartialValue,
    cause: &'t PartialValue,
    retrier: Option<usize>,
    catcher: Option<usize>,
}

impl<'t> AttemptJson<'t> {
    fn new(step: &Step, FailedAttempt { error, restart }: &'t FailedAttempt) -> Self {
        let (retrier, catcher) = match (restart, step.transition.or(step.stopped_way)) {
            (Some(Restart::Retry(index)), _) => (index.map(|index| index + 1), None),
            (None, Some(TransitionKind::Catch(index))) => (None, Some(index + 1)),
            _ => (None, None),
        };
        Self { error: &error.error, cause: &error.cause, retrier, catcher }
    }
}

impl<'t> StepJson<'t> {
    pub fn new(step: &'t Step) -> Self {
        Self {
            state: &step.state,
            state_type: step.state_type,
            lane: Some(&*step.lane.label).filter(|label| !label.is_empty()),
            input: step.input.data(),
            output: step.output.as_ref().and_then(Payload::data),
            assigned: step.assigned.as_ref(),
            error: step.error.as_ref().map(|state_error| &state_error.error),
            next: step.next.as_deref(),
            aborted: step.is_aborted,
            attempts: step
                .failed_attempts
                .iter()
                .map(|attempt| AttemptJson::new(step, attempt))
                .collect(),
        }
    }
}
