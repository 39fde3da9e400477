//! Why a step that is no Choice failed, and why a run ends as it does.

use super::error_cause::format_cause;
use super::explainer::ExecutionExplainer;
use super::run::find_interleaved_step;
use super::source::format_expression;
use crate::analysis::diagnosis::{
    DiagnosedFailure, DiagnosedLink, ErrorRule, FailedRead, FieldFailure, SkippedWrite,
};
use crate::explain::choice::verdict::summarize_failure;
use crate::explain::text::annotation::{
    Annotation, AnnotationKind, fact, help, note, sort_help_last,
};
use crate::explain::text::missing_path::describe_missing_path;
use crate::explain::text::unknown_reason::explain_unknown;
use crate::explain::text::value::{format_brief, format_with_type};

use crate::lint::describe_read_error;
use crate::source::Diagnostic;

use crate::definition::{Field, ReadErrorKind};
use crate::eval::{EvalError, Failure, FlowError};
use crate::execution::{End, FailedCatcher, UndecidedReason};
use crate::value::{Accessor, Integration, Language, json_path};

/// Why an unmocked Task cannot have given `path`, whatever it returns.
fn describe_lacking_result(integration: Integration, path: &[Accessor]) -> Vec<Annotation> {
    let mut annotations =
        vec![fact(format!("The result of {} never has {}.", integration.name, json_path(path)))];
    annotations.extend(integration.payload().map(|payload| {
        help(format!("what the Task's own code returns is in the result's {}", payload.name))
    }));
    annotations
}

impl ExecutionExplainer<'_> {
    /// Explains the chain of causes and the ending, except what a Choice's own page says.
    pub fn explain_ending(&self, links: &[DiagnosedLink]) -> Vec<Annotation> {
        sort_help_last([self.explain_chain(links), self.explain_end()].concat())
    }

    /// What [`Self::explain_chain`] omits: the output, AWS's own message, or why a run is undecided.
    pub fn explain_end(&self) -> Vec<Annotation> {
        let timeline = self.timeline;
        if let Some(timeout) = self.describe_execution_timeout() {
            return vec![timeout];
        }
        match &timeline.end {
            End::Succeeded(output) => output
                .data()
                .iter()
                .map(|output| fact(format!("Its output is {}.", format_brief(output))))
                .collect(),
            End::Failed(error, step)
                if timeline.has_used_up_events()
                    || step.is_none_or(|step| {
                        timeline.steps[step].stopped.is_some() && !timeline.steps[step].is_choice()
                    }) =>
            {
                let name = error.name().unwrap_or("an error");
                let report = |cause| fact(format!("AWS reports {name}: {cause}"));
                let approximation = find_interleaved_step(timeline).map(|step| {
                    note(format!(
                        "this run executes the branches or iterations of {} sequentially, and omits \
                         those after the limit; where AWS runs them concurrently, the counts of steps \
                         and visits differ",
                        timeline.steps[step].state
                    ))
                });
                format_cause(error).map(report).into_iter().chain(approximation).collect()
            }
            End::Undecided(UndecidedReason::Unknown(_), Some(step))
                if timeline.steps[*step].stopped.is_some()
                    || timeline.steps[*step].is_choice()
                        && timeline.steps[*step].output.is_none() =>
            {
                Vec::new()
            }
            End::Undecided(UndecidedReason::Unknown(unknown_reason), step) => {
                explain_unknown(unknown_reason, self.get_language(step.unwrap_or_default()))
            }
            End::Undecided(UndecidedReason::Faulty(fault), _) => self.explain_fault(fault),
            End::Undecided(UndecidedReason::InvalidState(error), _) => {
                self.explain_fault(&describe_read_error(error))
            }
            End::Undecided(UndecidedReason::NoResponse { call }, step) => {
                let name = &self.timeline.steps[step.unwrap_or_default()].state;
                vec![
                    fact(format!(
                        "The mock of {name} has no response for call {call}; calls count from 0."
                    )),
                    help(format!("add \"{call}\", or widen a range such as \"0-{call}\"")),
                ]
            }
            End::Aborted => {
                let reason = timeline.record.iter().flat_map(|record| &record.abort_reason);
                let parts = reason
                    .flat_map(|reason| [reason.name().map(str::to_owned), format_cause(reason)]);
                let text = parts.flatten().reduce(|error, cause| format!("{error}: {cause}"));
                Vec::from_iter(text.map(|text| fact(format!("It was stopped with {text}"))))
            }
            End::Failed(..) | End::Unfinished => Vec::new(),
        }
    }

    fn explain_fault(&self, fault: &Diagnostic) -> Vec<Annotation> {
        let location =
            fault.span.map(|span| format!(" ({})", self.format_location(span))).unwrap_or_default();
        [fact(format!("sfnwhy cannot run this state: {}{location}.", fault.message))]
            .into_iter()
            .chain(fault.help.clone().map(help))
            .collect()
    }

    pub(super) fn describe_skipped_write(
        &self,
        skipped: &SkippedWrite,
        language: Language,
    ) -> Annotation {
        let state = &self.timeline.steps[skipped.step].state;
        let path = skipped.path.written(language);
        fact(format!("{state} would have written {path}, but it failed and its error was caught."))
    }

    /// Explains why a step other than a Choice failed or is undecided.
    pub fn explain_failure(&self, diagnosed: &DiagnosedFailure) -> Vec<Annotation> {
        let state = &self.timeline.steps[diagnosed.step].state;
        let caught = diagnosed.failed_catcher.iter().map(|FailedCatcher { index, error }| {
            let (catcher, name) = (ErrorRule::Catch(*index), error.name().unwrap_or("an error"));
            let cause = format_cause(error).map_or(".".to_owned(), |cause| format!(": {cause}"));
            fact(format!("{catcher} of {state} caught {name}{cause}"))
        });
        caught.chain(self.explain_final_error(diagnosed)).collect()
    }

    fn explain_final_error(&self, diagnosed: &DiagnosedFailure) -> Vec<Annotation> {
        let step = diagnosed.step;
        let record = &self.timeline.steps[step];
        let language = self.get_language(step);
        let singleton = self.describe_singleton_argument(diagnosed);
        let Some(FieldFailure { error, site, reads }) = &diagnosed.field else {
            let cause = diagnosed.error.as_ref().and_then(format_cause);
            let describe = |cause| fact(format!("The Cause from {} is {cause}", record.state));
            return cause.map(describe).into_iter().chain(singleton).collect();
        };
        let FlowError { field, computed, stop } = error;
        let (field, mut site) = (*field, self.format_site(site));
        if let Some(catcher) = &diagnosed.failed_catcher {
            site = format!("{} of {site}", ErrorRule::Catch(catcher.index));
        }
        let failure = match stop {
            EvalError::Unknown(reason) => {
                let summary = fact(format!("{site} needs a value that is not known."));
                return [vec![summary], explain_unknown(reason, language)].concat();
            }
            EvalError::Fails(failure) => failure,
        };
        let text = computed
            .as_ref()
            .map_or_default(|computed| format!(": {}", format_expression(computed.source.text())));
        let summary = if field.gives_items()
            && let Some(state) = self.machine.state(&record.state)
            && let Some(map) = state.map().filter(|map| map.items.is_none() && !map.has_reader)
        {
            let subject = match state.flow.span_of(Field::InputPath) {
                Some(_) => "the value that its InputPath selects",
                None => "its whole input",
            };
            let expected = if map.is_distributed { "an array or an object" } else { "an array" };
            format!("{} has no {field}, so {subject} must be {expected}.", record.state)
        } else {
            format!("{site} {}{text}.", summarize_failure(failure))
        };
        let mut annotations = vec![fact(summary)];
        if let (Failure::Intrinsic(_), Some(computed)) = (failure, computed)
            && let Some(error) =
                self.get_state(step).into_iter().flat_map(|state| &state.errors).find(|error| {
                    error.span == computed.span
                        && matches!(error.kind, ReadErrorKind::FormatArgumentCount { .. })
                })
        {
            // The values of the arguments are irrelevant.
            let Diagnostic { message, help: advice, .. } = describe_read_error(error);
            annotations.push(fact(format!("{message}.")));
            return annotations.into_iter().chain(advice.map(help)).collect();
        }
        let input_name = if field == Field::ResultSelector { "the result" } else { "the input" };
        for FailedRead { read, missing, skipped_write } in reads {
            let written = read.read.written(language);
            // Any similar path or earlier source would be a wrong lead.
            if let Some(skipped) = skipped_write {
                annotations.push(self.describe_skipped_write(skipped, language));
                continue;
            }
            if let Some(value) = &read.origin.value {
                if let Some((integration, path)) = value.find_lacking_integration() {
                    annotations.extend(describe_lacking_result(integration, path));
                    continue;
                }
                annotations.push(fact(format!("{written} is {}.", format_with_type(value))));
            } else if let Some(missing) = missing
                && !read.diagnosis.has_similar_result_path()
            {
                let mut absence = describe_missing_path(missing, &written, language, input_name);
                if read.diagnosis.is_upstream_fault() {
                    absence.retain(|annotation| annotation.kind != AnnotationKind::Help);
                }
                annotations.extend(absence);
            }
            annotations.extend(self.explain_read(step, read).annotations);
        }
        match failure {
            Failure::PathConflict(path) if field == Field::ResultPath => {
                let input = record.input.data().unwrap_or_default();
                let (found, blocking) =
                    input.resolve_prefix(&path.address.steps[..path.address.steps.len() - 1]);
                let product = if diagnosed.failed_catcher.is_some() { "error" } else { "result" };
                annotations.push(fact(format!(
                    "{} is {}, so the {product} cannot go inside it.",
                    json_path(&path.address.steps[..found]),
                    format_with_type(blocking)
                )));
            }
            Failure::BadSetting { value, .. } if computed.is_none() => {
                annotations.push(fact(format!("It is {}.", format_with_type(value))))
            }
            Failure::Threw(message) => {
                annotations.push(fact(format!("JSONata stops with {message}.")))
            }
            _ => {}
        }
        annotations.extend(singleton);
        sort_help_last(annotations)
    }
}
