//! The complete diagnosis of one step: a Choice visit, a failure or an error.

use super::anomaly::DiagnosedAnomaly;
use super::diagnoser::Diagnoser;
use super::error_rules::ErrorRuleTrace;
use super::failure::{FailedRead, FieldFailure};
use super::missing_path::diagnose_missing_read;
use super::model::{DiagnosedRead, Site};
use super::near_miss::list_near_misses;
use crate::definition::{BranchId, Choice, Field, RuleNode};
use crate::eval::Trace;
use crate::execution::{FailedCatcher, Origin, Response, StateError};
use crate::ids::StepId;
use crate::value::{PartialValue, ReferencePath};

/// The evaluation of a Choice step, and the provenance of the paths that it reads.
pub struct DiagnosedVisit {
    pub step: StepId,
    pub trace: Trace,
    pub reads: Vec<DiagnosedRead>,
    /// The moves of the values of all `reads`, in that order.
    pub moves: Vec<ValueMove>,
}

impl DiagnosedVisit {
    /// Whether it has neither a near miss nor a value for which an earlier state is at fault.
    pub fn is_routine(&self) -> bool {
        list_near_misses(&self.trace).next().is_none()
            && !self.reads.iter().any(|read| read.diagnosis.is_upstream_fault())
    }
}

/// The field at `site` put a value at `path`.
pub struct ValueMove {
    pub site: Site,
    pub path: ReferencePath,
}

/// The values with which a Choice step took `branch`.
pub struct BranchReason {
    pub step: StepId,
    pub branch: BranchId,
    /// The first paths that the branch depends on. A value of `None` is absent.
    pub values: Vec<(ReferencePath, Option<PartialValue>)>,
}

/// Why a step other than a Choice failed or is undecided.
pub struct DiagnosedFailure {
    pub step: StepId,
    /// `None` unless the failure is in the step's data flow.
    pub field: Option<FieldFailure>,
    pub error: Option<StateError>,
    pub failed_catcher: Option<FailedCatcher>,
    /// A singleton sequence in the step's arguments or items.
    pub singleton: Option<DiagnosedAnomaly>,
}

/// The error of a step, and how its retriers and catchers handled it.
pub struct DiagnosedError {
    pub step: StepId,
    pub rules: Option<ErrorRuleTrace>,
    /// `None` if the error comes from a branch or an iteration, which has its own diagnosis.
    pub failure: Option<DiagnosedFailure>,
    /// The arguments of a Task whose last call threw the error.
    pub arguments: Option<PartialValue>,
}

impl Diagnoser<'_> {
    /// Returns `None` unless `step` is a Choice with a known input.
    pub fn diagnose_visit(&mut self, step: StepId) -> Option<DiagnosedVisit> {
        let trace = self.trace(step)?;
        let mut reads = self.diagnose_choice(step, &trace);
        for read in &mut reads {
            let missing = diagnose_missing_read(&trace, &read.read);
            self.mark_shared_read(step, Field::CHOICES, read, missing.as_ref());
        }
        let moves = reads.iter().flat_map(|read| self.list_moves(&read.origin)).collect();
        Some(DiagnosedVisit { step, trace, reads, moves })
    }

    /// Lists the moves of the value that has `origin`, oldest first.
    pub fn list_moves(&self, origin: &Origin) -> Vec<ValueMove> {
        let moves = origin.via.iter().map(|edge| ValueMove {
            site: self.locate_field(edge.step, edge.field),
            path: edge.path.clone(),
        });
        moves.collect()
    }

    /// Returns the origin of each path that the rules of `choice` read at `step`.
    pub fn list_rule_origins<'c>(
        &mut self,
        step: StepId,
        choice: &'c Choice,
    ) -> Vec<(&'c ReferencePath, Origin)> {
        let reads = choice.rule_reads().into_iter();
        reads.map(|read| (read, self.tracer.trace_rule_read(step, read))).collect()
    }

    /// Returns `None` unless `step` is a Choice whose paths can be located in its input.
    pub fn find_branch_reason(&self, step: StepId, branch: BranchId) -> Option<BranchReason> {
        const MAX_VALUES: usize = 3;
        let choice = self.get_state(step)?.choice()?;
        let tests = branch.rule().map_or(0..choice.tests.len(), |rule| choice.get_test_range(rule));
        let mut values = Vec::new();
        for read in choice.tests[tests].iter().flat_map(RuleNode::reads) {
            if values.len() < MAX_VALUES
                && values.iter().all(|(path, _)| path != read)
                && let Ok(value) = self.tracer.read_value(step, &choice.locate(read)?)
            {
                values.push((read.clone(), value));
            }
        }
        Some(BranchReason { step, branch, values })
    }

    /// Diagnoses a step other than a Choice that failed or is undecided.
    pub fn diagnose_stopped_step(&mut self, step: StepId) -> DiagnosedFailure {
        let mut field = self.diagnose_failure(step);
        if let Some(FieldFailure { error, reads, .. }) = &mut field {
            for FailedRead { read, missing, .. } in reads {
                self.mark_shared_read(step, error.field, read, missing.as_ref());
            }
        }
        let singleton = self.find_singleton_argument(step);
        let failed_catcher = self.tracer.find_failed_catcher(step);
        DiagnosedFailure { step, field, error: self.find_error(step), failed_catcher, singleton }
    }

    /// Diagnoses the error that `step` raised, whether it was caught or not.
    pub fn diagnose_error(&mut self, step: StepId) -> DiagnosedError {
        let last_call = self.tracer.timeline.steps[step].calls.last();
        let has_thrown = matches!(last_call, Some(Response::Throw(_)));
        let is_propagated = self.find_failed_lane(step).is_some()
            && self.tracer.find_failed_catcher(step).is_none();
        DiagnosedError {
            step,
            rules: self.trace_error_rules(step),
            failure: (!is_propagated).then(|| self.diagnose_stopped_step(step)),
            arguments: has_thrown.then(|| self.find_task_arguments(step)).flatten(),
        }
    }
}
