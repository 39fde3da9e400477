//! The attempts of a step that raised an error, and the results of its retriers and catchers.

use crate::analysis::diagnosis::{AttemptTrace, Diagnoser, ErrorRule, ErrorRuleResult};
use crate::definition::TransitionKind;
use crate::execution::Response;
use crate::explain::line::{Emphasis, Line};
use crate::explain::{Annotation, ExecutionExplainer};
use crate::ids::StepId;
use crate::source::Span;

/// The rows of the rules pane: the attempts, then the rules, then any attempt that succeeded.
pub(crate) struct ErrorTable {
    /// Never empty.
    groups: Vec<AttemptGroup>,
    /// Where each rule is written, if that is known.
    rule_spans: Vec<Option<Span>>,
    success: Option<Line>,
    /// The explanation of the last attempt.
    annotations: Vec<Annotation>,
}

/// Consecutive attempts with the same error and outcome.
struct AttemptGroup {
    line: Line,
    rules: Vec<Line>,
    /// `rules`, with one error name each.
    compact_rules: Vec<Line>,
    /// An index into `rules`.
    matching_rule: Option<usize>,
    /// The index in `rules` of a retrier that has reached its `MaxAttempts`.
    exhausted_rule: Option<usize>,
    cause: Option<Annotation>,
}

impl ErrorTable {
    /// Returns `None` unless a call of `step` failed or its rules were evaluated.
    pub(super) fn new(
        diagnoser: &mut Diagnoser<'_>,
        explainer: &ExecutionExplainer<'_>,
        step_id: StepId,
    ) -> Option<Self> {
        let trace = diagnoser.trace_error_rules(step_id)?;
        let state = diagnoser.get_state(step_id)?;
        let step = &explainer.timeline.steps[step_id];
        let rules = &trace.attempts.last()?.rules;
        if rules.is_empty() && !step.calls.iter().any(|call| matches!(call, Response::Throw(_))) {
            return None;
        }
        let get_span = |rule| match rule {
            ErrorRule::Catch(index) => Some(state.edge(TransitionKind::Catch(index))?.span),
            ErrorRule::Retry(_) => None,
        };
        let create_group = |(line, attempts): (Line, &[AttemptTrace])| {
            let attempt = attempts.last()?;
            let find_rule = |result| attempt.rules.iter().position(|(_, actual)| *actual == result);
            Some(AttemptGroup {
                line,
                rules: explainer.format_error_rules(step_id, attempt),
                compact_rules: explainer.format_compact_error_rules(step_id, attempt),
                matching_rule: find_rule(ErrorRuleResult::Match),
                exhausted_rule: find_rule(ErrorRuleResult::Exhausted),
                cause: explainer.explain_attempt(attempt),
            })
        };
        let lines = explainer.format_attempts(&trace);
        let success = (step.error.is_none() && step.output.is_some()).then(|| {
            let number = format!("attempt {}  ", trace.attempts.len() + 1);
            vec![(Emphasis::Faint, number), (Emphasis::Good, "succeeded".to_owned())]
        });
        Some(Self {
            groups: lines
                .into_iter()
                .zip(trace.group_attempts())
                .filter_map(create_group)
                .collect(),
            rule_spans: rules.iter().map(|(rule, _)| get_span(*rule)).collect(),
            success,
            annotations: explainer.explain_error(&diagnoser.diagnose_error(step_id)),
        })
    }

    pub(crate) fn count_rows(&self) -> usize {
        self.groups.len() + self.rule_spans.len() + usize::from(self.success.is_some())
    }

    /// The row of the rule that matches the last error, or else that of the last failed attempt.
    pub(crate) fn get_deciding_row(&self) -> usize {
        let last = self.groups.len() - 1;
        let AttemptGroup { matching_rule, exhausted_rule, .. } = self.groups[last];
        matching_rule.or(exhausted_rule).map_or(last, |rule| self.groups.len() + rule)
    }

    /// The rules have the results of the attempt at row `selected`, or else those of the last.
    fn get_group(&self, selected: usize) -> &AttemptGroup {
        &self.groups[selected.min(self.groups.len() - 1)]
    }

    /// The text of `row`, and whether it is the first rule that matches.
    pub(crate) fn get_row(
        &self,
        row: usize,
        selected: usize,
        is_compact: bool,
    ) -> Option<(&Line, bool)> {
        let Some(rule) = row.checked_sub(self.groups.len()) else {
            return Some((&self.groups[row].line, false));
        };
        let group = self.get_group(selected);
        let rules = if is_compact { &group.compact_rules } else { &group.rules };
        let line = rules.get(rule).or(self.success.as_ref())?;
        Some((line, group.matching_rule == Some(rule)))
    }

    pub(crate) fn get_span(&self, row: usize) -> Option<Span> {
        *self.rule_spans.get(row.checked_sub(self.groups.len())?)?
    }

    /// What the Why pane says while the row at `selected` is selected.
    pub(crate) fn explain_row(&self, selected: usize) -> Vec<Annotation> {
        let cause = self.get_group(selected).cause.iter().cloned();
        match self.success {
            _ if selected + 1 < self.groups.len() => cause.collect(),
            Some(_) => cause.chain(self.annotations.iter().cloned()).collect(),
            None => self.annotations.clone(),
        }
    }
}
