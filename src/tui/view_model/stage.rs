//! The data at each point of a state's data flow.

use super::data_change::{DataChange, list_data_changes};
use crate::analysis::diagnosis::Diagnoser;
use crate::definition::Field;
use crate::eval::Environment;
use crate::execution::{Response, Timeline, reevaluate_step};
use crate::explain::{Annotation, ExecutionExplainer, fact, warning};
use crate::ids::StepId;
use crate::source::Span;
use crate::value::{PartialValue, Root};

/// One point in the data flow of a state that is no Choice.
#[derive(Clone)]
pub(crate) struct Stage {
    pub point: FlowPoint,
    /// Where its field is written.
    pub span: Option<Span>,
    /// In the order of [`Root::ALL`]: the data at this point, the variables and the context.
    pub documents: [PartialValue; 3],
    /// What the point changed; `None` for the input, the result, and data that is not known.
    pub changes: Option<Vec<DataChange>>,
    pub annotations: Vec<Annotation>,
}

/// A position in the data flow of a state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FlowPoint {
    Input,
    After(Field),
    /// The raw result, or the error.
    Result,
    Output,
}

impl Stage {
    pub(super) fn from_start(timeline: &Timeline) -> Self {
        let input = timeline.input.data();
        let annotations =
            Vec::from_iter(input.is_none().then(|| fact("The record lacks the input.")));
        let documents =
            [input.unwrap_or_default(), PartialValue::default(), timeline.context.get().clone()];

        Self { point: FlowPoint::Input, span: None, documents, changes: None, annotations }
    }

    pub(super) fn from_step(
        diagnoser: &mut Diagnoser<'_>,
        explainer: &ExecutionExplainer<'_>,
        step_id: StepId,
    ) -> Vec<Self> {
        let timeline = explainer.timeline;
        let step = &timeline.steps[step_id];
        let mut points = vec![(FlowPoint::Input, step.input.data())];
        let reevaluated =
            reevaluate_step(explainer.machine, timeline, step_id, diagnoser.tracer.executor());
        let before_work = reevaluated.as_ref().map_or(0, |reevaluated| reevaluated.before_work);
        for (field, data) in reevaluated.iter().flat_map(|reevaluated| &reevaluated.stages) {
            points.push((FlowPoint::After(*field), Some(data.clone())));
        }
        let result = match step.calls.last() {
            Some(Response::Throw(state_error)) => Some(state_error.output()),
            _ => timeline.result(step_id),
        };
        if result.is_some() {
            points.insert(1 + before_work, (FlowPoint::Result, result));
        }
        if let Some(output) = &step.output {
            points.push((FlowPoint::Output, output.data()));
        }
        let environment = timeline.environment(step_id, PartialValue::Null, true);

        let mut stages = Vec::new();
        for (index, (point, data)) in points.iter().cloned().enumerate() {
            let changes = data
                .as_ref()
                .and_then(|data| compare_with_operand(point, data, &points[..index], &environment));
            let annotations = describe_point(
                diagnoser,
                explainer,
                step_id,
                point,
                data.as_ref(),
                changes.as_deref(),
            );
            let documents = [
                data.unwrap_or_default(),
                environment.variables.clone(),
                environment.context.clone(),
            ];
            let span = if let FlowPoint::After(field) = point {
                diagnoser.find_span(step_id, field)
            } else {
                None
            };
            stages.push(Self { point, span, documents, changes, annotations });
        }
        if let Some(last) = stages.last_mut() {
            if reevaluated.is_some_and(|reevaluated| !reevaluated.agrees) {
                last.annotations.insert(
                    0,
                    warning("the definition now gives other data here than was recorded"),
                );
            }
            if step.output.is_some() && step.error.is_some() {
                let failure = diagnoser.diagnose_stopped_step(step_id);
                last.annotations.splice(..0, explainer.explain_failure(&failure));
            }
        }
        stages
    }

    /// The name of its tab.
    pub(crate) fn format_title(&self) -> String {
        match self.point {
            FlowPoint::After(field) => format!("After {field}"),
            point => format!("{point:?}"),
        }
    }
}

/// Compares `data` with the document that `point` modifies or replaces, which is among `earlier`.
fn compare_with_operand(
    point: FlowPoint,
    data: &PartialValue,
    earlier: &[(FlowPoint, Option<PartialValue>)],
    environment: &Environment,
) -> Option<Vec<DataChange>> {
    let (_, operand) = match point {
        FlowPoint::Input | FlowPoint::Result => return None,
        FlowPoint::After(Field::Assign) => {
            let old_variables = PartialValue::object(data.members().filter_map(|member| {
                Some((member.key.as_str(), environment.variables.member(&member.key)?.clone()))
            }));
            let changes = list_data_changes(&old_variables, data, Root::Variables);
            return environment.has_all_variables.then_some(changes);
        }
        FlowPoint::Output | FlowPoint::After(Field::ResultPath | Field::Output) => {
            earlier.first()?
        }
        FlowPoint::After(_) => {
            earlier.iter().rfind(|(point, _)| *point != FlowPoint::After(Field::Assign))?
        }
    };
    let operand = operand.as_ref()?;
    let are_known = operand.unknown().is_none() && data.unknown().is_none();
    are_known.then(|| list_data_changes(operand, data, Root::Input))
}

fn describe_point(
    diagnoser: &Diagnoser<'_>,
    explainer: &ExecutionExplainer<'_>,
    step_id: StepId,
    point: FlowPoint,
    data: Option<&PartialValue>,
    changes: Option<&[DataChange]>,
) -> Vec<Annotation> {
    let step = &explainer.timeline.steps[step_id];
    let name = &step.state;
    let changes = changes.unwrap_or_default();
    let sentence = match point {
        _ if data.is_none() => "The record lacks this data.".to_owned(),
        FlowPoint::Result if data.is_some_and(|data| data.unknown().is_some()) => {
            format!("{name} has no mock, so its result is unknown.")
        }
        FlowPoint::After(field) if !changes.is_empty() => {
            format!(
                "Changed by {}:",
                explainer.format_site(&diagnoser.locate_field(step_id, field))
            )
        }
        FlowPoint::Output if !changes.is_empty() => "From the input to the output:".to_owned(),
        _ => return Vec::new(),
    };
    let details = changes.iter().map(|change| format!("  {}", change.to_text()));
    [sentence].into_iter().chain(details).map(fact).collect()
}
