//! Anomalies: properties of the data behind a value that the value itself does not show.

use super::diagnoser::{Diagnoser, Subject};
use super::model::Anomaly;
use crate::execution::OriginKind;
use crate::ids::StepId;
use crate::value::{Accessor, PAYLOAD_MEMBERS, PartialValue, keys};

/// An anomaly, with the runtime value that shows it: the members that report an error, the result
/// that lacks a path, or the only item of a sequence.
pub type DiagnosedAnomaly = (Anomaly, Option<PartialValue>);

impl Diagnoser<'_> {
    pub(super) fn find_anomaly(&mut self, subject: &Subject<'_>) -> Option<DiagnosedAnomaly> {
        self.find_outdated_variable(subject)
            .or_else(|| self.find_stale_value(subject))
            .or_else(|| self.find_similar_result_path(subject))
            .or_else(|| self.find_indexed_singleton(subject.origin))
            .or_else(|| self.find_error_since_loss(subject))
            .or_else(|| {
                let sources = self.list_source_results(subject);
                sources.iter().find_map(|source| {
                    self.find_invalid_mock(source)
                        .or_else(|| self.find_reported_error(subject, source))
                        .or_else(|| self.find_unused_page_token(subject, source))
                })
            })
    }

    /// Lists the Task results that the subject's value was read or computed from.
    fn list_source_results(&mut self, subject: &Subject<'_>) -> Vec<SourceResult> {
        const MAX_ORIGINS: usize = 8;
        let mut pending = vec![subject.origin.clone()];
        let mut sources = Vec::new();
        for _ in 0..MAX_ORIGINS {
            let Some(origin) = pending.pop() else { break };
            let Some(step) = origin.step else { continue };
            match (&origin.kind, origin.field) {
                (OriginKind::Result, _) if self.tracer.timeline.steps[step].is_task() => {
                    let path = origin.from.map(|from| from.steps.to_vec()).unwrap_or_default();
                    let result = self.tracer.timeline.result(step);
                    sources.extend(result.map(|result| SourceResult { step, result, path }));
                }
                (OriginKind::Computed(derivation), Some(field)) => {
                    for operand in derivation.operands.iter().take(MAX_ORIGINS) {
                        pending.push(self.tracer.trace_field_source(step, field, operand));
                    }
                }
                _ => {}
            }
        }
        sources
    }
}

/// The `result` of the Task at `step`, of which a value depends on the part at `path`.
pub(super) struct SourceResult {
    pub step: StepId,
    pub result: PartialValue,
    pub path: Vec<Accessor>,
}

impl SourceResult {
    /// Lists the objects that may be the body of the response, innermost first, with their paths.
    pub(super) fn list_bodies(&self) -> impl Iterator<Item = (Vec<Accessor>, &PartialValue)> {
        let first_step = self.path.iter().take(1).cloned().collect();
        PAYLOAD_MEMBERS.into_iter().map(keys).chain([first_step, Vec::new()]).filter_map(|path| {
            let body = self.result.find(&path).filter(|body| body.is_object())?;
            Some((path, body))
        })
    }
}

/// Returns `key` in lower case and without separators, so that `next_token` equals `NextToken`.
pub(super) fn normalize_key(key: &str) -> String {
    key.replace(['_', '-'], "").to_lowercase()
}
