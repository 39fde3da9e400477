//! Diagnoses a failure in the data flow of a step.

use indexmap::IndexSet;

use super::caught_errors::SkippedWrite;
use super::diagnoser::Diagnoser;
use super::missing_path::{MissingPath, PathHint, diagnose_missing_path};
use super::model::{DiagnosedRead, Remedy, Site};
use crate::definition::expression::Syntax;
use crate::definition::{Computation, Expression, Field};
use crate::eval::{Budget, Environment, EvalError, Failure, FlowError, FlowEvaluator};
use crate::execution::reevaluate_step;
use crate::ids::StepId;
use crate::value::ReferencePath;

/// The error of one field, with the diagnoses of the first paths that it reads.
pub struct FieldFailure {
    pub error: FlowError,
    pub site: Site,
    pub reads: Vec<FailedRead>,
}

/// A path that a failed field reads.
pub struct FailedRead {
    pub read: DiagnosedRead,
    /// `None` if the path has a value.
    pub missing: Option<MissingPath>,
    /// The step that would have written the path, if its error had not been caught.
    pub skipped_write: Option<SkippedWrite>,
}

impl Diagnoser<'_> {
    /// Returns `None` unless the data flow of `step` fails or needs an unknown value.
    pub fn diagnose_failure(&mut self, step: StepId) -> Option<FieldFailure> {
        const MAX_PATHS: usize = 3;
        let timeline = self.tracer.timeline;
        let record = &timeline.steps[step];
        // A recording has only the name of the error, so reevaluation must find the field.
        if record.stopped.is_none() && (record.error.is_none() || timeline.record.is_none()) {
            return None;
        }
        let reevaluated =
            reevaluate_step(self.tracer.machine, timeline, step, self.tracer.executor());
        let error =
            record.stopped.as_deref().or_else(|| reevaluated.as_ref()?.stopped.as_ref())?.clone();
        let environment = reevaluated.map(|reevaluated| Environment {
            input: reevaluated.read_operand(error.field).clone(),
            ..reevaluated.environment
        });
        let paths: Vec<&ReferencePath> = match &error.stop {
            EvalError::Unknown(_) => Vec::new(),
            EvalError::Fails(Failure::PathConflict(_)) if error.field == Field::ResultPath => {
                Vec::new()
            }
            EvalError::Fails(Failure::NoResult { path, .. } | Failure::PathConflict(path)) => {
                vec![&path.address]
            }
            _ => error.computed.as_ref().map_or_default(|computed| {
                match (&computed.source, &environment) {
                    (Computation::Jsonata(expression), Some(environment)) => {
                        let mut budget = Budget::for_state();
                        let mut evaluator = FlowEvaluator::new(
                            environment.clone(),
                            self.tracer.executor(),
                            &mut budget,
                        );
                        list_evaluated_reads(expression, &mut evaluator).into_iter().collect()
                    }
                    (source, _) => source.reads().into_vec(),
                }
            }),
        };
        let result_path = self.get_state(step).and_then(|state| state.flow.result_path.path());
        let result_path = result_path.filter(|_| error.field == Field::OutputPath);
        let reads = paths.into_iter().take(MAX_PATHS).map(|path| {
            let read = self.diagnose_field_read(step, error.field, path);
            let environment = environment.as_ref().filter(|_| read.origin.value.is_none());
            let missing =
                environment.and_then(|environment| diagnose_missing_path(environment, None, path));
            let missing = missing.map(|missing| match (&missing.hint, result_path) {
                // A similar path of the input would hold an older value.
                _ if matches!(read.diagnosis.remedy, Some(Remedy::ReadOwnResult { .. })) => {
                    MissingPath { hint: None, ..missing }
                }
                (Some(PathHint::LikelyPath(likely)), Some(result_path))
                    if *likely == result_path.address.join(&path.steps) =>
                {
                    let hint = Some(PathHint::AfterResultPath(result_path.address.clone()));
                    MissingPath { hint, ..missing }
                }
                _ => missing,
            });
            let skipped_write = self.find_skipped_write(step, &read.read, &read.origin);
            FailedRead { read, missing, skipped_write }
        });
        Some(FieldFailure {
            reads: reads.collect(),
            site: self.locate_field(step, error.field),
            error,
        })
    }
}

/// Lists the paths that supply the value of `expression`. Of a conditional, these are the paths of
/// the branch that it takes, or else those of its condition.
fn list_evaluated_reads<'e>(
    expression: &'e Expression,
    evaluator: &mut FlowEvaluator<'_>,
) -> IndexSet<&'e ReferencePath> {
    let operands: Vec<&Expression> = match expression.syntax() {
        Syntax::Conditional { condition, then, otherwise }
            if let Some(is_true) = evaluator.holds(condition) =>
        {
            let taken = if is_true { Some(then) } else { otherwise.as_ref() };
            vec![taken.filter(|taken| !taken.reads.is_empty()).unwrap_or(condition)]
        }
        Syntax::List(items) | Syntax::Call(_, items) => items.iter().collect(),
        Syntax::Object(members) => members.iter().map(|(_, value)| value).collect(),
        Syntax::Comparison(_, pair)
        | Syntax::Logic(pair)
        | Syntax::Arithmetic(pair)
        | Syntax::Concatenation(pair) => pair.iter().collect(),
        _ => return expression.reads.iter().collect(),
    };
    operands.into_iter().flat_map(|operand| list_evaluated_reads(operand, evaluator)).collect()
}
