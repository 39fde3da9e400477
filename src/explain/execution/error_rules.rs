//! Renders the `Retry` and `Catch` rules of a step, its attempts and its error.

use unicode_width::UnicodeWidthStr;

use super::error_cause::format_cause;
use super::explainer::ExecutionExplainer;
use crate::analysis::diagnosis::{
    AttemptOutcome, AttemptTrace, DiagnosedError, ErrorNameDifference, ErrorNearMiss, ErrorRule,
    ErrorRuleResult, ErrorRuleTrace,
};
use crate::collections::IndexSet;
use crate::definition::{ErrorName, State, TransitionKind};
use crate::execution::{FailedAttempt, StateError, test_error};
use crate::explain::text::annotation::{Annotation, fact, note, sort_help_last, warning};
use crate::explain::text::line::{Emphasis, Line};
use crate::ids::StepId;
use crate::lint::wording::describe_shadowed_error;
use crate::text::{format_count, pad_to_width, shorten};
use crate::value::PartialValue;

impl ExecutionExplainer<'_> {
    /// One line for each of the rules of `attempt`, which belongs to `step`, as in
    /// `Catch 2  ✓ MATCH  States.ALL  → Notify`.
    pub fn format_error_rules(&self, step: StepId, attempt: &AttemptTrace) -> Vec<Line> {
        self.format_rule_lines(step, attempt, |_, state, rule| {
            Vec::from_iter(rule.get_error_names(state).iter().map(ErrorName::as_written)).join(", ")
        })
    }

    /// As [`Self::format_error_rules`], but with one name for each rule: the one that matches or
    /// nearly matches, or else the first.
    pub fn format_compact_error_rules(&self, step: StepId, attempt: &AttemptTrace) -> Vec<Line> {
        self.format_rule_lines(step, attempt, format_relevant_name)
    }

    fn format_rule_lines(
        &self,
        step: StepId,
        attempt: &AttemptTrace,
        format_names: fn(&AttemptTrace, &State, ErrorRule) -> String,
    ) -> Vec<Line> {
        const MAX_PADDING: usize = 32;
        let Some(state) = self.get_state(step) else { return Vec::new() };
        let format_names = |rule| format_names(attempt, state, rule);
        let rules = || attempt.rules.iter().copied();
        let names_width = rules().map(|(rule, _)| format_names(rule).width()).max().unwrap_or(0);
        let result_width = rules().map(|(_, result)| format_result(result).1.width()).max();
        let format_rule = |(rule, result)| {
            let (emphasis, label) = format_result(result);
            let action = match rule {
                ErrorRule::Retry(index) => (state.retriers[index].max_attempts.get().ok())
                    .map_or_default(|max_attempts| format!("MaxAttempts {max_attempts}")),
                ErrorRule::Catch(index) => (state.edge(TransitionKind::Catch(index)))
                    .map_or_default(|edge| format!("→ {}", edge.name)),
            };
            let is_match = result == ErrorRuleResult::Match;
            let names = format_names(rule);
            let width = names_width.min(MAX_PADDING).max(names.width());
            vec![
                (if is_match { Emphasis::Strong } else { Emphasis::Plain }, format!("{rule}  ")),
                (emphasis, pad_to_width(label, result_width.unwrap_or(0)) + "  "),
                (Emphasis::Plain, pad_to_width(&names, width) + "  "),
                (if is_match { Emphasis::Accent } else { Emphasis::Faint }, action),
            ]
        };
        rules().map(format_rule).collect()
    }

    /// One line for each run of equal attempts, as in `attempts 1 to 3  Busy  retried by Retry 1`.
    pub fn format_attempts(&self, trace: &ErrorRuleTrace) -> Vec<Line> {
        let mut count = 0;
        let format_run = |run: &[AttemptTrace]| {
            let first = count + 1;
            count += run.len();
            let numbers = match run.len() {
                1 => format!("attempt {first}  "),
                _ => format!("attempts {first} to {count}  "),
            };
            vec![
                (Emphasis::Faint, numbers),
                (Emphasis::Bad, format_error_name(&run[0].error).to_owned()),
                (Emphasis::Plain, format!("  {}", format_outcome(run[0].outcome))),
            ]
        };
        trace.group_attempts().map(format_run).collect()
    }

    /// States the `Cause` of `attempt`, if it has one.
    pub fn explain_attempt(&self, attempt: &AttemptTrace) -> Option<Annotation> {
        let cause = format_cause(&attempt.error)?;
        Some(fact(format!("The cause of {} is {cause}", format_error_name(&attempt.error))))
    }

    /// Explains `error`: near misses in its rules, exhausted retries, the `Cause` or
    /// the field that failed, and a Task's arguments. It does not restate the error's name.
    pub fn explain_error(&self, error: &DiagnosedError) -> Vec<Annotation> {
        const MAX_ARGUMENT_COLUMNS: usize = 400;
        let DiagnosedError { step, rules, failure, arguments } = error;
        let mut annotations =
            rules.as_ref().map_or_default(|trace| self.explain_error_rules(trace));
        annotations.extend(self.describe_task_timeout(*step));
        annotations.extend(self.describe_earlier_errors(*step));
        if let Some(failure) = failure {
            // A field that failed is the cause, and how the rules treat its error is a consequence.
            let index = if failure.field.is_some() { 0 } else { annotations.len() };
            annotations.splice(index..index, self.explain_failure(failure));
        }
        if let Some(arguments) = arguments {
            let state = &self.timeline.steps[*step].state;
            let arguments = arguments.to_string();
            let arguments = shorten(&arguments, MAX_ARGUMENT_COLUMNS);
            annotations.push(fact(format!("{state} was called with {arguments}")));
        }
        sort_help_last(annotations)
    }

    /// States the first `Cause` of each error that differs from the last attempt's.
    fn describe_earlier_errors(&self, step: StepId) -> Vec<Annotation> {
        const MAX_ERRORS: usize = 3;
        let attempts = &self.timeline.steps[step].failed_attempts;
        let mut seen = IndexSet::<_>::from_iter(attempts.last().map(|last| last.error.name()));
        let distinct = (1..).zip(attempts).filter(|(_, attempt)| seen.insert(attempt.error.name()));
        let describe = |(number, attempt): (usize, &FailedAttempt)| {
            let (name, cause) = (format_error_name(&attempt.error), format_cause(&attempt.error)?);
            Some(fact(format!("Attempt {number} failed with {name}: {cause}")))
        };
        distinct.filter_map(describe).take(MAX_ERRORS).collect()
    }

    pub(super) fn explain_error_rules(&self, trace: &ErrorRuleTrace) -> Vec<Annotation> {
        let state = &self.timeline.steps[trace.step].state;
        let near_misses: IndexSet<_> =
            trace.attempts.iter().flat_map(|attempt| &attempt.near_misses).collect();
        let mut annotations: Vec<_> = near_misses.into_iter().map(describe_near_miss).collect();
        let Some(last) = trace.attempts.last() else { return annotations };
        annotations.extend(
            self.get_state(trace.step).and_then(|state| describe_shadowed_rule(state, last)),
        );
        if let Some(rule @ ErrorRule::Retry(index)) = last.find_rule(ErrorRuleResult::Exhausted) {
            let is_retried_by_rule =
                |attempt: &&AttemptTrace| attempt.outcome == AttemptOutcome::Retried(Some(index));
            annotations.push(fact(
                match trace.attempts.iter().filter(is_retried_by_rule).count() {
                    0 => format!("{rule} of {state} matches, but allows no retry."),
                    _ => {
                        let attempts = format_count(trace.attempts.len(), "attempt");
                        format!("{rule} of {state} is exhausted: {attempts} failed.")
                    }
                },
            ));
        }
        if let Some(index) = trace.attempts.iter().position(|attempt| !attempt.agrees) {
            annotations.push(warning(format!(
                "attempt {} of {state} was {}, which the Retry and Catch of this definition would \
                 not do",
                index + 1,
                format_outcome(trace.attempts[index].outcome)
            )));
        }
        if last.find_rule(ErrorRuleResult::Unknown).is_some() {
            annotations.push(note(match last.error.error {
                PartialValue::Unknown(_) => format!("the name of the error of {state} is unknown"),
                _ => format!("the Retry or Catch of {state} has a placeholder without a value"),
            }));
        }
        annotations
    }
}

/// Describes the first rule that lists the error of `attempt`, if an earlier one takes precedence.
fn describe_shadowed_rule(state: &State, attempt: &AttemptTrace) -> Option<Annotation> {
    let error = attempt.error.name()?;
    attempt.rules.iter().find_map(|(rule, _)| {
        rule.get_error_names(state).iter().find(|name| *name == error)?;
        let earlier = rule.find_earlier_match(state, error)?;
        attempt
            .rules
            .iter()
            .find(|own| own.0 == earlier && own.1 != ErrorRuleResult::NotEvaluated)?;
        Some(fact(describe_shadowed_error(*rule, error, earlier) + "."))
    })
}

fn format_relevant_name(attempt: &AttemptTrace, state: &State, rule: ErrorRule) -> String {
    let names = rule.get_error_names(state);
    let is_match = |name| matches!(test_error(state, name, &attempt.error), Ok(true));
    let near_miss = attempt.near_misses.iter().find(|near_miss| near_miss.rule == rule);
    let index =
        names.chunks(1).position(is_match).or(near_miss.map(|near_miss| near_miss.name_index));
    match (names.get(index.unwrap_or(0)), names.len()) {
        (Some(name), count @ 2..) => format!("{name} +{}", count - 1),
        (name, _) => name.map_or_default(ToString::to_string),
    }
}

fn format_result(result: ErrorRuleResult) -> (Emphasis, &'static str) {
    match result {
        ErrorRuleResult::Match => (Emphasis::Good, "✓ MATCH"),
        ErrorRuleResult::NoMatch => (Emphasis::Bad, "✗ false"),
        ErrorRuleResult::Exhausted => (Emphasis::Doubtful, "! exhausted"),
        ErrorRuleResult::NotEvaluated => (Emphasis::Faint, "· skipped"),
        ErrorRuleResult::Unknown => (Emphasis::Doubtful, "? unknown"),
    }
}

fn format_outcome(outcome: AttemptOutcome) -> String {
    match outcome {
        AttemptOutcome::Retried(Some(index)) => format!("retried by {}", ErrorRule::Retry(index)),
        AttemptOutcome::Retried(None) => "retried".to_owned(),
        AttemptOutcome::Caught(Some(index)) => format!("caught by {}", ErrorRule::Catch(index)),
        AttemptOutcome::Caught(None) => "caught".to_owned(),
        AttemptOutcome::Uncaught => "not caught".to_owned(),
        AttemptOutcome::Redriven => "redriven".to_owned(),
        AttemptOutcome::Interrupted => "no retry or catch follows".to_owned(),
    }
}

fn format_error_name(error: &StateError) -> &str {
    match &error.error {
        PartialValue::Unknown(_) => "an unknown error",
        _ => error.name().unwrap_or("an unnamed error"),
    }
}

fn describe_near_miss(near_miss: &ErrorNearMiss) -> Annotation {
    let ErrorNearMiss { rule, listed, actual, difference, .. } = near_miss;
    let reason = match difference {
        ErrorNameDifference::Case => "error names are case-sensitive".to_owned(),
        ErrorNameDifference::ServicePrefix => "the prefix is part of the name".to_owned(),
        ErrorNameDifference::Spelling => "the spelling differs".to_owned(),
        ErrorNameDifference::NotPredefined => format!("{listed} is not a predefined error"),
        ErrorNameDifference::Wildcard => "ErrorEquals has no wildcards".to_owned(),
        ErrorNameDifference::InCause => {
            format!("{listed} is only in its Cause, which no rule reads")
        }
        ErrorNameDifference::FunctionTimeout => "the function timed out, not the state".to_owned(),
        ErrorNameDifference::Excluded if actual == "States.Runtime" => {
            "no retrier or catcher can match it".to_owned()
        }
        ErrorNameDifference::Excluded => format!("{listed} does not include it"),
    };
    fact(format!("{rule} lists {listed}, but the error is {actual}: {reason}."))
}
