//! Renders child executions and Map Runs.

use super::lead::Lead;
use super::visit::{INDENT, indent_lines};
use crate::execution::{Arn, ArnKind, Child, ChildStatus, ErrorGroup, ExecutionCounts, MapRun};
use crate::explain::text::annotation::{Annotation, fact, format_annotations, help, note, warning};
use crate::explain::text::line::{Emphasis, Line};
use crate::source::Diagnostic;
use crate::text::{collapse_whitespace, format_count, format_list, quote_shell_word, shorten};

const MAX_CAUSE_COLUMNS: usize = 300;

/// Formats `status` as a predicate, such as `timed out`.
pub fn format_child_status(status: ChildStatus) -> &'static str {
    match status {
        ChildStatus::Running => "is running",
        ChildStatus::Succeeded => "succeeded",
        ChildStatus::Failed => "failed",
        ChildStatus::TimedOut => "timed out",
        ChildStatus::Aborted => "was aborted",
        ChildStatus::PendingRedrive => "is pending redrive",
        ChildStatus::Unknown => "was started",
    }
}

/// As in `Child execution failed: arn:...`.
pub fn describe_child(child: &Child) -> Annotation {
    let subject = match child.arn.kind() {
        ArnKind::Execution | ArnKind::StateMachine => "Child execution",
        ArnKind::Express => "Express child execution",
        ArnKind::MapRun => "Map Run",
    };
    fact(format!("{subject} {}: {}", format_child_status(child.status), child.arn))
}

/// The command that shows `child`. `profile_option` is empty, or ` --profile NAME`.
pub fn suggest_child_command(child: &Child, profile_option: &str) -> Annotation {
    let arn = quote_shell_word(child.arn.as_str());
    let region = child.arn.region();
    help(match child.arn.kind() {
        ArnKind::Execution | ArnKind::StateMachine => {
            format!("to explain it, run `sfnwhy replay {arn}{profile_option}`")
        }
        ArnKind::Express => "its history is only in CloudWatch Logs, at level ALL: give `sfnwhy \
                             replay` its definition and the output of `aws logs filter-log-events`"
            .to_owned(),
        ArnKind::MapRun => format!(
            "to list its child executions, run `aws stepfunctions list-executions --map-run-arn \
             {arn} --region {region}{profile_option}`; `sfnwhy replay` takes the ARN of a Standard one"
        ),
    })
}

/// Why a child could not be fetched.
pub fn describe_fetch_error(error: &Diagnostic) -> Vec<Annotation> {
    let reason = warning(format!("cannot fetch it: {}", error.message));
    std::iter::once(reason).chain(error.help.as_deref().map(help)).collect()
}

/// The counts by status, then by error.
pub fn describe_map_run(map_run: &MapRun) -> Vec<Annotation> {
    let mut annotations = vec![describe_counts(map_run.counts)];
    annotations.extend(map_run.error_groups.iter().map(describe_error_group));
    let grouped_count: usize = map_run.error_groups.iter().map(|group| group.count).sum();
    let failure_count = map_run.counts.failed.saturating_add(map_run.counts.timed_out);
    if (1..failure_count).contains(&grouped_count) {
        annotations.push(note(format!(
            "these errors are those of {grouped_count} of the {failure_count} that failed or timed \
             out; the others may differ"
        )));
    }
    let fetch_error = map_run.fetch_error.as_ref();
    annotations.extend(
        fetch_error.map(|error| warning(format!("cannot fetch all child executions: {error}"))),
    );
    annotations
}

fn describe_counts(counts: ExecutionCounts) -> Annotation {
    let by_status = [
        (counts.failed, "failed"),
        (counts.timed_out, "timed out"),
        (counts.aborted, "aborted"),
        (counts.succeeded, "succeeded"),
        (counts.running, "running"),
        (counts.pending, "pending"),
        (counts.pending_redrive, "pending redrive"),
    ];
    let by_status = by_status.iter().filter(|(count, _)| *count > 0);
    let total = format_count(counts.total, "child execution");
    match format_list(by_status.map(|(count, status)| format!("{count} {status}"))).as_str() {
        "" => fact(format!("{total}.")),
        list => fact(format!("{total}: {list}.")),
    }
}

fn describe_error_group(ErrorGroup { count, example, error }: &ErrorGroup) -> Annotation {
    let mut text = format!("{count} {}", format_child_status(example.status));
    text.extend(error.name().map(|name| format!(" with {name}")));
    if let Some(cause) = error.cause.as_str().filter(|cause| !cause.is_empty()) {
        let label = if *count == 1 { ":" } else { ", for example:" };
        text += &format!("{label} {}", shorten(&collapse_whitespace(cause), MAX_CAUSE_COLUMNS));
    }
    fact(text)
}

/// The continuation of a parent's [`Lead`] through its child executions.
#[derive(Default)]
pub struct ChildrenLead {
    /// Each child and its own chain, outermost first.
    ending: Vec<Line>,
    /// The children's paragraphs, innermost first.
    paragraphs: Vec<Vec<Line>>,
}

impl ChildrenLead {
    pub fn is_empty(&self) -> bool {
        self.ending.is_empty()
    }

    /// Continues the chain of the parent's `lead`, and puts the children's causes before its own.
    pub fn extend_lead(&self, lead: &mut Lead) {
        lead.ending.extend_from_slice(&self.ending);
        lead.causes.splice(..0, self.paragraphs.iter().cloned());
    }

    pub fn add_child(&mut self, child: &Child) {
        let text = describe_child(child).text;
        self.ending.push(vec![(Emphasis::Strong, format!("↳ {text}"))]);
    }

    /// Adds `annotations` below the last child.
    pub fn add_annotations(&mut self, annotations: &[Annotation]) {
        self.ending.extend(format_annotations(annotations, INDENT));
    }

    /// Adds the `lead` of the last child, whose ARN is `arn`.
    pub fn add_lead(&mut self, arn: &Arn, lead: &Lead) {
        self.ending.extend(indent_lines(lead.ending.clone()));
        let heading = vec![(Emphasis::Faint, format!("In {}:", arn.resource_name()))];
        let lines = lead.list_paragraphs().flatten().cloned().collect::<Vec<_>>();
        if !lines.is_empty() {
            self.paragraphs.insert(0, [heading].into_iter().chain(indent_lines(lines)).collect());
        }
    }
}
