//! The report on one execution for a ticket.
//!
//! Text from a definition or a history appears only in code spans and fenced blocks. Backslash
//! escapes would not be enough: they do not disable mentions, issue references or autolinks.

use super::children::ChildrenLead;
use super::explainer::ExecutionExplainer;

use crate::analysis::diagnosis::{DiagnosedExecution, DiagnosedVisit};
use crate::definition::timestamp;
use crate::execution::{ExecutionStatus, Timeline};

use crate::explain::text::annotation::{Annotation, format_annotations};
use crate::explain::text::line::{Emphasis, Line, to_plain_text};
use crate::text::printable;

/// The parts of a report that the timeline does not determine.
#[derive(Clone, Copy, Default)]
pub struct ReportDetails<'d> {
    /// The verified fix with its `-` and `+` lines; empty if there is none.
    pub fix: &'d [Line],
    pub children: Option<&'d ChildrenLead>,
    /// Annotations on the recording and its rerun.
    pub annotations: &'d [Annotation],
    /// The shell command that reopens the execution.
    pub command: Option<&'d str>,
}

/// Formats the ending of the execution, its cause and `details` as CommonMark.
pub fn format_markdown_report(
    explainer: &ExecutionExplainer<'_>,
    diagnosed: &DiagnosedExecution<'_>,
    details: &ReportDetails<'_>,
) -> String {
    let timeline = explainer.timeline;
    let DiagnosedExecution { chain, last_visit, recording, .. } = diagnosed;
    let mut lead = explainer.describe_lead(diagnosed);
    let format_visit =
        |visit: &DiagnosedVisit| explainer.format_visit_paragraph(visit.step, Some(visit));
    lead.causes.extend(last_visit.as_ref().map(format_visit));
    if let Some(children) = details.children {
        children.extend_lead(&mut lead);
    }
    let root_step = chain.initial_step.map(|step| &timeline.steps[step]);
    let record = timeline.record.as_ref();

    let fields = [
        ("Execution", recording.and_then(Timeline::arn).map(str::to_owned)),
        ("Started", recording.and_then(Timeline::get_start_time).map(timestamp::written)),
        ("State", root_step.map(|step| step.state.to_string())),
        (
            "Iteration",
            root_step
                .filter(|step| !step.lane.items.is_empty())
                .map(|step| step.lane.label.to_string()),
        ),
        ("Event", record.and(root_step).map(|step| step.event_id.to_string())),
        ("Entered", record.and(root_step).and_then(|step| step.time).map(timestamp::written)),
    ];
    let field_list: String = fields
        .into_iter()
        .filter_map(|(name, value)| Some(format!("- {name}: {}\n", format_code_span(&value?))))
        .collect();
    let annotation_lines = format_annotations(details.annotations, 0);
    let command_lines: Vec<_> = details
        .command
        .iter()
        .map(|&command| vec![(Emphasis::Plain, command.to_owned())])
        .collect();
    // A `diff` block highlights only a sign in the first column.
    let fix_lines: Vec<_> = to_plain_text(details.fix)
        .lines()
        .map(|line| vec![(Emphasis::Plain, line.trim_start().to_owned())])
        .collect();
    let sections = [
        ("Outcome", "text", &lead.ending[..]),
        ("Cause", "text", &lead.causes.join(&Line::new())),
        ("Retry and Catch", "text", &lead.error_rules.join(&Line::new())),
        ("Fix", "diff", &fix_lines),
        ("Notes", "text", &annotation_lines),
        ("Reopen", "sh", &command_lines),
    ];
    let mut blocks = vec![format!("## {}\n", format_title(chain.status)), field_list];
    for (heading, language, lines) in sections.into_iter().filter(|(.., lines)| !lines.is_empty()) {
        blocks.push(format!("### {heading}\n\n{}", format_code_block(language, lines)));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

fn format_title(status: ExecutionStatus) -> &'static str {
    match status {
        ExecutionStatus::Succeeded => "The execution succeeded",
        ExecutionStatus::Failed => "The execution failed",
        ExecutionStatus::TimedOut => "The execution timed out",
        ExecutionStatus::Aborted => "The execution was aborted",
        ExecutionStatus::Running => "The execution has no recorded end",
        ExecutionStatus::Undecided => "The execution is undecided",
    }
}

/// Returns at least `min_length` backticks, and more than any run of them in `text`.
fn create_delimiter(text: &str, min_length: usize) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}

pub fn format_code_span(text: &str) -> String {
    let text = printable(text);
    let delimiter = create_delimiter(&text, 1);
    // CommonMark strips one space from each end of a span that has both.
    let needs_padding = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with('`');
    let padding = if needs_padding { " " } else { "" };
    format!("{delimiter}{padding}{text}{padding}{delimiter}")
}

pub fn format_code_block(language: &str, lines: &[Line]) -> String {
    let text = to_plain_text(lines);
    let fence = create_delimiter(&text, 3);
    format!("{fence}{language}\n{text}{fence}\n")
}
