//! Evaluates the `Retry` and `Catch` rules of a step against each of its failed attempts.

use std::fmt;
use std::mem::discriminant;

use super::diagnoser::Diagnoser;
use super::error_names::{ErrorNameDifference, compare_error_names};
use crate::definition::{
    ErrorName, Setting, State, StateKind, StateType, Template, TransitionKind,
};
use crate::execution::{
    End, FailedAttempt, Restart, StateError, Step, find_failed_catcher, reevaluate_step,
    takes_error, test_error,
};
use crate::ids::StepId;
use crate::value::{PartialValue, Unknown, Unsupported};

/// How the retriers and catchers of one step handled its errors.
#[derive(Clone, Debug)]
pub struct ErrorRuleTrace {
    pub step: StepId,
    /// The failed attempts, in order; never empty.
    pub attempts: Vec<AttemptTrace>,
}

/// The rules' results for one failed attempt.
#[derive(Clone, Debug)]
pub struct AttemptTrace {
    pub error: StateError,
    /// Every retrier, then every catcher.
    pub rules: Vec<(ErrorRule, ErrorRuleResult)>,
    pub outcome: AttemptOutcome,
    /// The names, in the rules that did not match, that were probably meant to match.
    pub near_misses: Vec<ErrorNearMiss>,
    /// False if the definition's rules do not give the recorded `outcome`.
    pub agrees: bool,
}

/// A retrier or a catcher, by its index from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorRule {
    Retry(usize),
    Catch(usize),
}

/// The result of one retrier or catcher for one error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorRuleResult {
    Match,
    NoMatch,
    /// The retrier matches, but has already made its `MaxAttempts` retries.
    Exhausted,
    /// An earlier rule matched.
    NotEvaluated,
    /// The result, or whether the rule is reached, depends on an unknown name or a placeholder.
    Unknown,
}

/// What followed a failed attempt. An index is `None` if the definition does not identify the rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttemptOutcome {
    Retried(Option<usize>),
    Caught(Option<usize>),
    Uncaught,
    /// The error failed the execution, which was then redriven.
    Redriven,
    /// The timeline ends, or the step is aborted, before the next attempt.
    Interrupted,
}

/// A name in an `ErrorEquals` list that nearly matches an error.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ErrorNearMiss {
    pub rule: ErrorRule,
    /// The index of `listed` in the rule's `ErrorEquals`.
    pub name_index: usize,
    pub listed: String,
    pub actual: String,
    pub difference: ErrorNameDifference,
}

impl ErrorRule {
    /// The rule's `ErrorEquals` list in `state`.
    pub fn get_error_names(self, state: &State) -> &[ErrorName] {
        match self {
            Self::Retry(index) => &state.retriers[index].errors,
            Self::Catch(index) => &state.catchers[index].errors,
        }
    }

    /// Returns whether the rule's `ErrorEquals` has a name with this `text`.
    pub fn lists_name(self, state: &State, text: &str) -> bool {
        self.get_error_names(state).iter().any(|name| name == text)
    }

    /// Returns the first earlier rule of the same kind that matches `error`.
    pub fn find_earlier_match(self, state: &State, error: &str) -> Option<Self> {
        let (create_rule, index): (fn(usize) -> Self, _) = match self {
            Self::Retry(index) => (Self::Retry, index),
            Self::Catch(index) => (Self::Catch, index),
        };
        (0..index)
            .map(create_rule)
            .find(|rule| takes_error(state, rule.get_error_names(state), Some(error)))
    }
}

impl fmt::Display for ErrorRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Retry(index) => write!(f, "Retry {}", index + 1),
            Self::Catch(index) => write!(f, "Catch {}", index + 1),
        }
    }
}

impl ErrorRuleTrace {
    /// The runs of consecutive attempts that have the same error name and outcome.
    pub fn group_attempts(&self) -> impl Iterator<Item = &[AttemptTrace]> {
        self.attempts.chunk_by(|left, right| {
            (left.error.name(), left.outcome) == (right.error.name(), right.outcome)
        })
    }
}

impl AttemptTrace {
    /// The first rule that has `result`.
    pub fn find_rule(&self, result: ErrorRuleResult) -> Option<ErrorRule> {
        self.rules.iter().find(|(_, own)| *own == result).map(|(rule, _)| *rule)
    }
}

impl Diagnoser<'_> {
    /// Returns `None` unless `step` has a failed attempt and the definition has its state.
    pub fn trace_error_rules(&self, step: StepId) -> Option<ErrorRuleTrace> {
        let state = self.get_state(step)?;
        let record = &self.tracer.timeline.steps[step];
        let mut retry_counts = vec![0; state.retriers.len()];
        let mut attempts = Vec::new();
        for FailedAttempt { error, restart } in &record.failed_attempts {
            let error = self.resolve_error(step, error, restart.is_none());
            attempts.push(trace_attempt(state, record, error, *restart, &mut retry_counts));
        }
        // The recorded execution failed here, although the definition has a rule for the error.
        let timeline = self.tracer.timeline;
        if timeline.record.is_some()
            && matches!(timeline.end, End::Failed(_, Some(failed)) if failed == step)
            && !timeline.has_used_up_events()
            && let Some(last) = attempts.last_mut()
            && last.outcome == AttemptOutcome::Interrupted
        {
            last.agrees = last.find_rule(ErrorRuleResult::Unknown).is_some();
            last.outcome = AttemptOutcome::Uncaught;
        }
        (!attempts.is_empty()).then_some(ErrorRuleTrace { step, attempts })
    }

    /// The error that `step` ends with, caught or not.
    pub fn find_error(&self, step: StepId) -> Option<StateError> {
        match &self.tracer.timeline.steps[step].error {
            Some(error) => Some(self.resolve_error(step, error, true)),
            None => self.find_constant_error(step),
        }
    }

    /// A recording does not name the error of a Fail state inside a Map or a Parallel state. The
    /// definition supplies it for the final attempt; otherwise it is unknown.
    fn resolve_error(&self, step: StepId, error: &StateError, is_final: bool) -> StateError {
        let timeline = self.tracer.timeline;
        let is_container =
            matches!(timeline.steps[step].state_type, StateType::Map | StateType::Parallel);
        if error.name().is_some() || timeline.record.is_none() || !is_container {
            return error.clone();
        }
        let inner = self.find_failed_lane(step).filter(|_| is_final);
        inner.and_then(|inner| self.find_error(inner)).unwrap_or_else(|| {
            let unknown = Unknown::derived(Unsupported::NotRecorded.into());
            StateError { error: unknown.into(), cause: PartialValue::Null }
        })
    }

    /// The error of a Fail state whose `Error` is a constant.
    fn find_constant_error(&self, step: StepId) -> Option<StateError> {
        let StateKind::Fail { error, cause } = &self.get_state(step)?.kind else {
            return None;
        };
        let get_literal = |setting: &Setting| match &setting.value {
            Template::Literal(value) => Some(value.clone()),
            _ => None,
        };
        Some(StateError {
            error: get_literal(error.as_ref()?)?,
            cause: cause.as_deref().and_then(get_literal).unwrap_or(PartialValue::Null),
        })
    }

    /// The arguments of the last call of the Task at `step`: as recorded, or else as evaluated.
    pub fn find_task_arguments(&mut self, step: StepId) -> Option<PartialValue> {
        let timeline = self.tracer.timeline;
        if !timeline.steps[step].is_task() || timeline.steps[step].calls.is_empty() {
            return None;
        }
        if let Some(record) = &timeline.record {
            return record.steps[step].calls.last()?.arguments.data();
        }
        let reevaluated =
            reevaluate_step(self.tracer.machine, timeline, step, self.tracer.executor())?;
        let last_stage = reevaluated.stages[..reevaluated.before_work].last();
        Some(last_stage.map_or(&reevaluated.input, |(_, value)| value).clone())
    }
}

#[derive(Default)]
struct EarlierResults {
    has_match: bool,
    has_unknown: bool,
}

fn trace_attempt(
    state: &State,
    step: &Step,
    error: StateError,
    restart: Option<Restart>,
    retry_counts: &mut [u64],
) -> AttemptTrace {
    use ErrorRuleResult::{Exhausted, Match, NoMatch, NotEvaluated, Unknown};
    // `earlier` has the results of the rules that take precedence over `rule`.
    let evaluate = |rule: ErrorRule, earlier: &mut EarlierResults| {
        let result = match test_error(state, rule.get_error_names(state), &error) {
            _ if earlier.has_match => NotEvaluated,
            Ok(false) => NoMatch,
            Ok(true) => {
                earlier.has_match = true;
                if earlier.has_unknown { Unknown } else { Match }
            }
            Err(_) => Unknown,
        };
        earlier.has_unknown |= result == Unknown;
        (rule, result)
    };
    let is_retried = matches!(restart, Some(Restart::Retry(_)));
    let is_interrupted = restart.is_none() && step.error.is_none();
    let mut rules = Vec::new();
    let (mut retrier, mut earlier) = (None, EarlierResults::default());
    for (index, retry_count) in retry_counts.iter_mut().enumerate() {
        let (rule, mut result) = evaluate(ErrorRule::Retry(index), &mut earlier);
        // If a placeholder hides `MaxAttempts`, the outcome shows whether it was reached.
        let has_retries = match state.retriers[index].max_attempts.get() {
            Ok(max_attempts) => Some(*retry_count < max_attempts),
            Err(_) => (!is_interrupted).then_some(is_retried),
        };
        match (result, has_retries) {
            (Match, Some(true)) => {
                *retry_count += 1;
                retrier = Some(index);
            }
            (Match, Some(false)) => result = Exhausted,
            (Match, None) => (result, earlier.has_unknown) = (Unknown, true),
            _ => {}
        }
        rules.push((rule, result));
    }
    let has_match = retrier.is_some() || (earlier.has_unknown && is_retried);
    let mut earlier =
        EarlierResults { has_match, has_unknown: earlier.has_unknown && is_interrupted };
    let catchers = (0..state.catchers.len()).map(ErrorRule::Catch);
    rules.extend(catchers.map(|rule| evaluate(rule, &mut earlier)));
    let catcher = rules[state.retriers.len()..].iter().position(|(_, result)| *result == Match);
    let is_known = rules.iter().all(|(_, result)| *result != Unknown);
    let is_unhandled = retrier.is_none() && catcher.is_none() && (is_known || !is_interrupted);
    let leads_to_next = |index: &usize| {
        let edge = state.edge(TransitionKind::Catch(*index));
        step.next.as_deref().is_none_or(|next| edge.is_some_and(|edge| edge.name == next))
    };
    let (outcome, agrees) = match restart {
        Some(Restart::Retry(_)) => {
            (AttemptOutcome::Retried(retrier.filter(|_| is_known)), retrier.is_some())
        }
        Some(Restart::Redrive) => {
            retry_counts.fill(0);
            (AttemptOutcome::Redriven, true)
        }
        None if step.is_caught() => {
            let catcher = catcher.filter(|_| is_known).filter(leads_to_next);
            (AttemptOutcome::Caught(catcher), catcher.is_some())
        }
        // The catcher's own data flow failed.
        None if catcher.is_some() && find_failed_catcher(state, step).is_some() => {
            (AttemptOutcome::Caught(catcher), true)
        }
        None if is_unhandled => (AttemptOutcome::Uncaught, true),
        None => (AttemptOutcome::Interrupted, true),
    };
    // If a rule of the same kind names the error, a similar name in another one is another error.
    let is_named_by_sibling = |rule: &ErrorRule| {
        let siblings = rules.iter().filter(|(other, _)| discriminant(other) == discriminant(rule));
        let mut names = siblings.flat_map(|(other, _)| other.get_error_names(state));
        names.any(|name| error.name() == Some(name.as_written()))
    };
    let unmatched =
        rules.iter().filter(|(rule, result)| *result == NoMatch && !is_named_by_sibling(rule));
    let near_misses =
        unmatched.filter_map(|(rule, _)| find_error_near_miss(state, *rule, &error)).collect();
    AttemptTrace { error, rules, outcome, near_misses, agrees: agrees || !is_known }
}

fn find_error_near_miss(
    state: &State,
    rule: ErrorRule,
    error: &StateError,
) -> Option<ErrorNearMiss> {
    let actual = error.name()?;
    let cause = error.cause.as_str().unwrap_or_default();
    let names = rule.get_error_names(state).iter().enumerate();
    let near_misses = names.filter_map(|(name_index, listed)| {
        let listed = listed.as_literal()?;
        let difference = compare_error_names(listed, actual, cause)?;
        let (listed, actual) = (listed.to_owned(), actual.to_owned());
        Some(ErrorNearMiss { rule, name_index, listed, actual, difference })
    });
    near_misses.min_by_key(|near_miss| near_miss.difference)
}
