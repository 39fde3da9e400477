//! Renders the anomalies of the data behind a value.

use super::explainer::ExecutionExplainer;
use super::source::{describe_contents, format_expression};
use crate::analysis::diagnosis::{
    Anomaly, DiagnosedFailure, DiagnosedRead, OtherSupplier, Site, StaleReason,
};
use crate::explain::model_violations::describe_invalid_mock;
use crate::explain::text::annotation::{Annotation, fact, help};
use crate::explain::text::value::{format_brief, format_optional, format_with_type};

use crate::text::{format_list, shorten};
use crate::value::{Language, PartialValue, ReferencePath, Root, json_path};

/// A longer state name would push the advice out of a small pane.
const MAX_NAME_COLUMNS: usize = 30;

impl ExecutionExplainer<'_> {
    /// Describes a singleton sequence in the arguments or the items of a step that failed.
    pub(super) fn describe_singleton_argument(
        &self,
        failure: &DiagnosedFailure,
    ) -> Option<Annotation> {
        let (Anomaly::SingletonSequence { site, expression }, Some(item)) =
            failure.singleton.as_ref()?
        else {
            return None;
        };
        Some(describe_singleton(&self.format_site(site), expression, item))
    }

    /// As in `ResultPath of Load (line 7) is $.order`.
    pub(super) fn describe_result_path(&self, site: &Site, path: &ReferencePath) -> Option<String> {
        let (state, line) = (shorten(&site.state, MAX_NAME_COLUMNS), self.get_line(site.span?));
        Some(format!("ResultPath of {state} (line {line}) is {}", json_path(&path.steps)))
    }

    pub(super) fn describe_anomaly(
        &self,
        read: &DiagnosedRead,
        language: Language,
    ) -> Option<Annotation> {
        let value = read.evidence.anomaly_value.as_ref();
        Some(match read.diagnosis.anomaly.as_ref()? {
            Anomaly::InvalidMock { task, path } => {
                describe_invalid_mock(self.machine.state(task)?, value?, path)?
            }
            Anomaly::SimilarResultPath { site, written, expected, .. } => fact(format!(
                "{} is absent, but the {}.",
                expected.written(language),
                self.describe_result_path(site, written)?
            )),
            Anomaly::UnusedPageToken { task, path } => fact(format!(
                "The result of {task} is only one page: it has {}, and no state requests the \
                 next page with it.",
                json_path(path)
            )),
            Anomaly::ReportedError { task, path } => {
                let members = format_list(value?.members().map(|member| {
                    format!("{} {}", shorten(&member.key, 30), format_brief(&member.value))
                }));
                let holder = if path.is_empty() { "result".to_owned() } else { json_path(path) };
                fact(format!(
                    "{task} returned an error instead of throwing it, so no Retry or Catch \
                     applies: its {holder} has {members}."
                ))
            }
            Anomaly::OutdatedVariable { state, variable } => fact(format!(
                "The Output of {state} reads the old ${variable}: its Assign, which gives {}, takes effect only in the next state.",
                format_brief(value?)
            )),
            Anomaly::StaleValue { writer, reason } => fact(format!(
                "{} is still {} from an earlier iteration: {}.",
                read.read.written(language),
                format_optional(read.origin.value.as_ref()),
                describe_stale_reason(read, writer, reason)
            )),
            Anomaly::SingletonSequence { site, expression } => {
                describe_singleton(&self.format_site(site), expression, value?)
            }
            Anomaly::NewerValue { state, member } => fact(format!(
                "The result of {state} may supersede it: its `{}` is {}.",
                shorten(member, 30),
                format_brief(value?)
            )),
            Anomaly::SharedRead(supplier) => fact(format!(
                "{} {}, so a change to the path could break that case.",
                describe_supplier(supplier),
                read.read.written(language)
            )),
        })
    }
}

/// Returns the advice for an anomaly that is the whole cause, and so replaces all other advice.
pub(super) fn advise_on_anomaly(anomaly: &Anomaly, language: Language) -> Option<Annotation> {
    Some(help(match anomaly {
        Anomaly::InvalidMock { task, .. } => format!("correct the mock of {task}"),
        Anomaly::OutdatedVariable { state, variable } => format!(
            "for the new value, read ${variable} after {state}, or repeat its expression in Output"
        ),
        Anomaly::SimilarResultPath { written, is_read: true, .. } => {
            format!("did you mean {}? Other paths use that spelling", written.written(language))
        }
        Anomaly::SimilarResultPath { expected, .. } => format!(
            "set that ResultPath to {}, or correct the read if its spelling is the wrong one",
            json_path(&expected.steps)
        ),
        Anomaly::NewerValue { state, .. } => format!(
            "read the result of {state}, or if you mean the older value, assign it to a variable before it is dropped"
        ),
        Anomaly::SharedRead(_) => "give the data one shape where it is produced".to_owned(),
        _ => return None,
    }))
}

/// Returns the words that precede the path.
fn describe_supplier(supplier: &OtherSupplier) -> String {
    match supplier {
        OtherSupplier::Item => "The items differ: another one has".to_owned(),
        OtherSupplier::Visit => "Another visit to this state finds".to_owned(),
        OtherSupplier::Route(state) => {
            let source = state.as_deref().unwrap_or("the execution's input");
            format!("On another route, {source} may supply")
        }
    }
}

fn describe_stale_reason(read: &DiagnosedRead, writer: &str, reason: &StaleReason) -> String {
    match reason {
        StaleReason::AbsentFromResult => {
            let path = &read.diagnosis.source_path;
            let result = read.evidence.anomaly_value.as_ref();
            let contents = result.map_or_default(|result| {
                describe_contents(result, &ReferencePath::new(Root::Input, path))
            });
            format!("the latest result of {writer} has no {}{contents}", json_path(path))
        }
        StaleReason::WriterFailed => format!("the latest visit of {writer} failed"),
        StaleReason::WriterSucceeded => {
            format!("{writer} has succeeded since, which does not clear the caught error")
        }
        StaleReason::WriterSkipped(choice) => {
            format!("{choice} has since bypassed {writer}, and no state reset the value")
        }
    }
}

fn describe_singleton(site: &str, expression: &str, item: &PartialValue) -> Annotation {
    fact(format!(
        "In {site}, {} has one result, so JSONata returns {}, not an array of one item.",
        format_expression(expression),
        format_with_type(item)
    ))
}
