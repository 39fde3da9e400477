//! Detects a Task that reports an error in its result instead of throwing it.

use super::anomaly::{DiagnosedAnomaly, SourceResult, normalize_key};
use super::diagnoser::{Diagnoser, MAX_STEPS_BACK, Subject};
use super::model::Anomaly;
use super::operands::is_empty_value;
use crate::execution::OriginKind;
use crate::value::PartialValue;

impl Diagnoser<'_> {
    /// If the subject's value was dropped, finds an error that a Task has reported since. The reader
    /// may be meant for the result which that Task returns on success.
    pub(super) fn find_error_since_loss(&self, subject: &Subject<'_>) -> Option<DiagnosedAnomaly> {
        let (origin, timeline) = (subject.origin, self.tracer.timeline);
        let loss = origin.step.filter(|_| matches!(origin.kind, OriginKind::Lost { .. }))?;
        let steps = self.list_steps_between(loss, subject.step).into_iter().take(MAX_STEPS_BACK);
        steps.filter(|&step| timeline.steps[step].is_task()).find_map(|step| {
            let source = SourceResult { step, result: timeline.result(step)?, path: Vec::new() };
            self.find_reported_error(subject, &source)
        })
    }

    /// Returns `None` if the subject has a usable value, or if a rule since `source` tests for the error.
    pub(super) fn find_reported_error(
        &self,
        subject: &Subject<'_>,
        source: &SourceResult,
    ) -> Option<DiagnosedAnomaly> {
        let value = subject.origin.value.as_ref();
        if value.is_some_and(|value| !value.is_null() && !is_empty_value(value)) {
            return None;
        }
        let is_tested = |key: &str| {
            let earlier = self.tracer.timeline.before(subject.step).take(MAX_STEPS_BACK);
            let steps = earlier.take_while(|&step| step > source.step).chain([subject.step]);
            let choices = steps.filter_map(|step| self.get_state(step)?.choice());
            let mut tested = choices.flat_map(|choice| choice.rule_reads());
            tested.any(|read| read.steps.iter().any(|step| step.key() == Some(key)))
        };
        let (path, body, members) = source.list_bodies().find_map(|(path, body)| {
            let members = body.members().filter(|member| is_error(&member.key, &member.value));
            let members: Vec<_> = members.collect();
            (!members.is_empty()).then_some((path, body, members))
        })?;
        if members.iter().any(|member| is_tested(&member.key)) {
            return None;
        }
        let messages = body.members().filter(|member| {
            member.value.is_string() && ["body", "message"].contains(&&*normalize_key(&member.key))
        });
        let members =
            members.into_iter().chain(messages).map(|member| (&*member.key, member.value.clone()));
        let anomaly = Anomaly::ReportedError { task: self.get_state_name(source.step), path };
        Some((anomaly, Some(PartialValue::object(members))))
    }
}

/// Returns whether the member `key` with `value` conventionally reports an error.
fn is_error(key: &str, value: &PartialValue) -> bool {
    let is_false = *value == PartialValue::Bool(false);
    match normalize_key(key).as_str() {
        _ if value.size().has_unknown => false,
        "statuscode" | "status" | "httpstatus" | "httpstatuscode" => {
            let code = value.as_f64().or_else(|| value.as_str()?.parse().ok());
            code.is_some_and(|code| (400.0..600.0).contains(&code))
                || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("error"))
        }
        "error" | "errors" | "errormessage" | "errortype" | "errorcode" | "functionerror"
        | "failures" | "failedentrycount" | "failedrecordcount" | "failedputcount" => {
            let is_negation = |text: &str| {
                ["0", "none", "null", "ok", "success", "false"]
                    .contains(&text.to_lowercase().as_str())
            };
            !(value.is_null()
                || is_false
                || is_empty_value(value)
                || value.as_str().is_some_and(is_negation))
        }
        "success" | "ok" => is_false,
        _ => false,
    }
}
