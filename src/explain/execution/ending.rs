//! Renders how an execution ended, and its chain of causes.

use chrono::TimeDelta;

use super::explainer::ExecutionExplainer;
use crate::analysis::diagnosis::{BranchReason, CauseLink, DiagnosedLink, LinkDetail, LinkKind};
use crate::definition::{BranchId, Choice, Connective, RuleNodeKind};
use crate::execution::{ExecutionStatus, FailedCatcher, StateError, Timeline};
use crate::explain::text::annotation::{Annotation, fact, help, sort_help_last};
use crate::explain::text::line::{Emphasis, Line};
use crate::ids::RuleId;
use crate::lint::describe_endless_loop;
use crate::text::{collapse_whitespace, shorten};

/// The label of `status`, such as `TIMED OUT`.
pub fn format_status(status: ExecutionStatus) -> (Emphasis, &'static str) {
    match status {
        ExecutionStatus::Succeeded => (Emphasis::Good, "SUCCEEDED"),
        ExecutionStatus::Failed => (Emphasis::Bad, "FAILED"),
        ExecutionStatus::TimedOut => (Emphasis::Bad, "TIMED OUT"),
        ExecutionStatus::Aborted => (Emphasis::Doubtful, "ABORTED"),
        ExecutionStatus::Running => (Emphasis::Doubtful, "RUNNING"),
        ExecutionStatus::Undecided => (Emphasis::Doubtful, "UNDECIDED"),
    }
}

/// `FAILED  run-7  Tue 2026-03-03 13:05Z  after 5m40s`. A run has only the status.
pub fn format_ending(timeline: &Timeline) -> Line {
    let (emphasis, label) = format_status(timeline.get_status());
    let name = timeline.name().map(|name| (Emphasis::Strong, format!("  {name}")));
    let start = (timeline.get_start_time())
        .map(|time| (Emphasis::Plain, format!("  {}", time.format("%a %Y-%m-%d %H:%MZ"))));
    let duration = (timeline.get_duration())
        .map(|duration| (Emphasis::Plain, format!("  after {}", format_duration(duration))));
    [(emphasis, label.to_owned())].into_iter().chain(name).chain(start).chain(duration).collect()
}

/// `0.3s`, `5m40s`, `2h05m` or `3d04h`.
pub fn format_duration(duration: TimeDelta) -> String {
    let seconds = duration.num_seconds();
    match seconds {
        ..60 => format!("{:.1}s", duration.as_seconds_f64()),
        60..3_600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3_600..86_400 => format!("{}h{:02}m", seconds / 3_600, seconds / 60 % 60),
        _ => format!("{}d{:02}h", seconds / 86_400, seconds / 3_600 % 24),
    }
}

impl ExecutionExplainer<'_> {
    /// `Order failed ← Notify ← Catch 2 of Charge card: Sandbox.Timedout`; empty without links.
    pub fn format_chain(&self, links: &[DiagnosedLink]) -> String {
        let links: Vec<String> = links.iter().map(|link| self.format_link(link)).collect();
        links.join(" ← ")
    }

    /// One link of a chain, such as `Catch 2 of Charge card: Sandbox.Timedout`.
    pub fn format_link(&self, link: &DiagnosedLink) -> String {
        let own = self.format_step_link(link.link, link.error.as_ref());
        let catcher = self.format_failed_catcher(link);
        own + &catcher.map_or_default(|catcher| format!(" ← {catcher}"))
    }

    /// The catcher that failed in the step of `link`, with the error that it caught.
    pub(super) fn format_failed_catcher(&self, link: &DiagnosedLink) -> Option<String> {
        let FailedCatcher { index, error } = link.failed_catcher.as_ref()?;
        let kind = LinkKind::Caught(Some(*index));
        Some(self.format_step_link(CauseLink { kind, ..link.link }, Some(error)))
    }

    fn format_step_link(
        &self,
        CauseLink { step, kind }: CauseLink,
        error: Option<&StateError>,
    ) -> String {
        let timeline = self.timeline;
        let record = &timeline.steps[step];
        let state = match record.lane.items.is_empty() {
            true => record.state.to_string(),
            false => format!("{} in {}", record.state, record.lane.label),
        };

        let error = error.and_then(StateError::name);
        let error = error.map_or_default(|name| format!(": {name}"));
        let format_decision = |branch: Option<BranchId>| {
            branch.map_or_else(|| state.clone(), |branch| format!("{branch} of {state}"))
        };
        match kind {
            LinkKind::Fail | LinkKind::Raised => format!("{state}{error}"),
            LinkKind::Caught(Some(index)) => format!("Catch {} of {state}{error}", index + 1),
            LinkKind::Caught(None) => format!("Catch of {state}{error}"),
            LinkKind::Chose(branch) => format_decision(branch),
            LinkKind::Loop { branch, visit_count } => {
                format!("{}, {visit_count} times in a row", format_decision(branch))
            }
            LinkKind::Constant => format!("constant set by {state}"),
            LinkKind::InProgress if timeline.get_status() != ExecutionStatus::Undecided => {
                format!("{state} in progress")
            }
            LinkKind::Propagated | LinkKind::Intermediate | LinkKind::InProgress => state,
        }
    }

    /// What [`Self::format_link`] and a Choice's own page do not say about `link`.
    pub fn explain_link(
        &self,
        DiagnosedLink { link, rules, detail, .. }: &DiagnosedLink,
    ) -> Vec<Annotation> {
        match detail {
            None => Vec::new(),
            Some(LinkDetail::Loop { last, previous, faulty_counter }) => {
                let mut annotations = self.explain_loop(*link, last.as_ref(), previous.as_ref());
                if let Some((choice, endless_loop)) = faulty_counter {
                    let (message, advice) =
                        describe_endless_loop(self.machine, choice, endless_loop);
                    annotations
                        .extend([fact(format!("In {}, {message}.", choice.name)), help(advice)]);
                }
                annotations
            }
            Some(LinkDetail::SkippedWrite(skipped)) => {
                vec![self.describe_skipped_write(skipped, self.get_language(link.step))]
            }
            Some(LinkDetail::Interruption) => {
                let rules = rules.as_ref().map_or_default(|trace| self.explain_error_rules(trace));
                self.describe_execution_timeout().into_iter().chain(rules).collect()
            }
            Some(LinkDetail::Error(error)) => self.explain_error(error),
        }
    }

    /// The explanations of all `links` of a chain, root cause first.
    pub fn explain_chain(&self, links: &[DiagnosedLink]) -> Vec<Annotation> {
        sort_help_last(links.iter().rev().flat_map(|link| self.explain_link(link)).collect())
    }

    /// States the branch by which the Choice of `link` stays in its loop, and the other branches.
    /// `last` and `previous` are the reasons of its last two visits.
    fn explain_loop(
        &self,
        link: CauseLink,
        last: Option<&BranchReason>,
        previous: Option<&BranchReason>,
    ) -> Vec<Annotation> {
        const MAX_EXITS: usize = 4;
        let step = &self.timeline.steps[link.step];
        let choice = self.get_state(link.step).and_then(|state| state.choice());
        let (Some(choice), LinkKind::Loop { branch: Some(branch), .. }) = (choice, link.kind)
        else {
            return Vec::new();
        };
        let next = step.next.as_deref();
        let reason = last.map_or_else(|| branch.to_string(), |last| self.format_reason(last));
        let (state, target) = (&step.state, next.unwrap_or_default());
        let mut annotations = vec![fact(format!("{state} keeps looping to {target} ({reason})."))];
        let exits: Vec<_> = choice.exits().filter(|&exit| choice.next(exit) != next).collect();
        for &exit in exits.iter().take(MAX_EXITS) {
            let target = choice.next(exit).unwrap_or_default();
            let format_rule = |rule: RuleId| format_condition(choice, choice.rules[rule].test);
            annotations.push(fact(match (exit.rule(), branch.rule()) {
                (Some(rule), _) => {
                    format!("The exit to {target} needs {exit}: {}.", format_rule(rule))
                }
                (None, Some(rule)) => format!(
                    "The exit to {target} is the Default, which needs {branch} to be false: {}.",
                    format_rule(rule)
                ),
                (None, None) => continue,
            }));
        }
        if exits.is_empty() {
            annotations.push(fact(format!("Every branch of {state} leads to {target}.")));
        } else if previous.is_some_and(|previous| self.format_reason(previous) != reason) {
            annotations.push(fact("The values that it reads changed between its last two visits."));
        } else if self.timeline.get_status() != ExecutionStatus::Running {
            annotations.push(fact("No rule leaves the loop for the values that it last read."));
        }
        annotations
    }
}

/// The test at index `test` of `choice` with its members, on one line.
fn format_condition(choice: &Choice, test: usize) -> String {
    const MAX_COLUMNS: usize = 160;
    let node = &choice.tests[test];
    let members = (test + 1..node.end).filter(|&member| choice.tests[member].parent == Some(test));
    let members = || members.map(|member| format_condition(choice, member)).collect::<Vec<_>>();
    let text = match &node.kind {
        RuleNodeKind::Group(Connective::Not) => format!("Not ({})", members().concat()),
        RuleNodeKind::Group(_) => format!("({})", members().join(&format!(" {node} "))),
        RuleNodeKind::Jsonata(part) => collapse_whitespace(&part.expression.text),
        _ => node.to_string(),
    };
    shorten(&text, MAX_COLUMNS).into_owned()
}
