//! Choice visits, and how recorded ones compare with their replay.

use std::collections::BTreeSet;

use super::explainer::ExecutionExplainer;
use crate::analysis::diagnosis::DiagnosedVisit;
use crate::definition::Choice;
use crate::eval::Outcome;
use crate::execution::{End, Payload, Record, Replay, StateError, Step, Timeline};
use crate::explain::choice::page::PageOptions;
use crate::explain::choice::report::Report;
use crate::explain::line::{Emphasis, Line};
use crate::explain::text::annotation::{Annotation, fact, format_annotations, help, note, warning};
use crate::explain::text::value::format_optional;

use crate::lint::wording::format_branch;
use crate::text::{format_count, format_list};

/// The indentation of a paragraph under its heading.
pub const INDENT: usize = 4;

/// The level of detail for a visit.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Why it took its branch, and where the deciding values came from.
    Summary,
    /// The summary, and every rule.
    Page,
    /// The page, and the full provenance of each value.
    Everything,
}

impl ExecutionExplainer<'_> {
    /// Formats `visit` and `context_notes` as indented lines. `visit` is `None` if its input is unknown.
    pub fn format_visit(
        &self,
        visit: Option<&DiagnosedVisit>,
        detail: Detail,
        context_notes: &[Annotation],
    ) -> Vec<Line> {
        let Some(DiagnosedVisit { step, trace, reads, moves }) = visit else {
            return format_annotations(context_notes, INDENT);
        };
        let causes = self.explain_reads(*step, reads);
        let report = Report::new(trace).with_causes(&causes);
        if detail == Detail::Summary {
            return format_annotations(&[&report.summarize(), context_notes].concat(), INDENT);
        }
        let event_id = Some(self.timeline.steps[*step].event_id);
        let mut lines = indent_lines(report.format_page(PageOptions {
            all_rules: false,
            event_id,
            context_notes,
        }));
        if detail == Detail::Everything {
            lines.extend(format_annotations(&self.describe_moves(*step, moves), INDENT));
        }
        lines
    }
}

pub(super) fn indent_lines(mut lines: Vec<Line>) -> Vec<Line> {
    for line in lines.iter_mut().filter(|line| !line.is_empty()) {
        line.insert(0, (Emphasis::Plain, " ".repeat(INDENT)));
    }
    lines
}

/// Formats `outcome` as `rule 2 → Express`, `fails with ERROR` or `undecided`.
pub fn format_outcome(choice: &Choice, outcome: Outcome) -> String {
    match outcome {
        Outcome::Taken(exit) => format_branch(choice, exit),
        Outcome::Failed(error) => format!("fails with {error}"),
        Outcome::Undecided => "undecided".to_owned(),
    }
}

/// Completes "the execution ...".
fn describe_recorded_outcome(step: &Step) -> String {
    match (&step.next, step.error.as_ref().map(StateError::name)) {
        (Some(next), _) => format!("went to {next}"),
        (None, Some(Some(error))) => format!("failed with {error}"),
        (None, Some(None)) => "failed".to_owned(),
        (None, None) => "has no recorded result".to_owned(),
    }
}

/// Formats the visit at `index`, as in `09:00:01  #7  Orders[2] › Route  rule 2 → Wait, 41 times`.
pub fn format_replayed_visit(replay: &Replay, index: usize, is_folded: bool) -> Line {
    let replayed = &replay.visits[index];
    let visit = replay.visit(index);
    let time = visit.time.map(|time| format!("{}  ", time.format("%H:%M:%SZ"))).unwrap_or_default();
    let execution = replay
        .execution(index)
        .name()
        .filter(|_| replay.executions.len() > 1)
        .map(|name| format!("{name} "))
        .unwrap_or_default();
    let lane = if visit.lane.label.is_empty() {
        String::new()
    } else {
        format!("{} › ", visit.lane.label)
    };
    let record = describe_recorded_outcome(visit);
    let (emphasis, result) = match (&replayed.choice, replayed.outcome) {
        (None, _) if replayed.agrees.is_none() => {
            (Emphasis::Bad, format!("AWS would reject this state; it {record}"))
        }
        (None, _) => (Emphasis::Bad, format!("DISAGREES: not in the definition; it {record}")),
        (Some(_), Outcome::Undecided) => (Emphasis::Doubtful, format!("undecided; it {record}")),
        (Some(choice), replayed_outcome) if replayed.agrees == Some(false) => (
            Emphasis::Bad,
            format!("DISAGREES: {}, but it {record}", format_outcome(choice, replayed_outcome)),
        ),
        (Some(choice), replayed_outcome) => (
            if matches!(replayed_outcome, Outcome::Taken(_)) {
                Emphasis::Plain
            } else {
                Emphasis::Bad
            },
            format_outcome(choice, replayed_outcome),
        ),
    };
    let times = if is_folded && replayed.run_length > 1 {
        format!(", {} times", replayed.run_length)
    } else {
        String::new()
    };
    vec![
        (Emphasis::Faint, format!("{time}{execution}#{:<3} ", visit.event_id)),
        (Emphasis::Plain, lane),
        (Emphasis::Strong, format!("{}  ", visit.state)),
        (emphasis, result + &times),
    ]
}

/// Describes whether the replay of the visit at `index` agrees with its record.
pub fn describe_agreement(replay: &Replay, index: usize) -> Vec<Annotation> {
    const FETCH_HELP: &str = "fetch the one that ran with `aws stepfunctions \
                         describe-state-machine-for-execution --execution-arn ARN`";
    let replayed = &replay.visits[index];
    let visit = replay.visit(index);
    let record = describe_recorded_outcome(visit);
    let Some(choice) = &replayed.choice else {
        if replayed.agrees.is_none() {
            return vec![warning(
                "AWS would reject this state as the definition has it; `sfnwhy check` says why",
            )];
        }
        return vec![
            warning(format!(
                "the definition has no Choice state named {}, so it has probably changed since \
                 the execution, which {record}",
                visit.state
            )),
            help(FETCH_HELP),
        ];
    };
    let mut annotations = match (&visit.input, replayed.agrees) {
        (Payload::Omitted, _) => vec![
            fact(format!("The record leaves this state's input out. The execution {record}.")),
            help(
                "fetch the history without --no-include-execution-data; for logs, turn on \
                 includeExecutionData",
            ),
        ],
        (Payload::Truncated, _) => vec![
            fact(format!("The log cut this state's input short. The execution {record}.")),
            help(
                "for a Standard workflow, `aws stepfunctions get-execution-history` has the whole \
                 input",
            ),
        ],
        (input, _) if replayed.outcome == Outcome::Undecided && input.data().is_none() => {
            vec![fact(format!("The recorded input is not valid JSON. The execution {record}."))]
        }
        (_, Some(false)) => vec![
            warning(format!(
                "the execution {record}, but this definition gives {}; it has probably changed \
                 since",
                format_outcome(choice, replayed.outcome)
            )),
            help(FETCH_HELP),
        ],
        (_, Some(true)) => Vec::new(),
        (_, None) => vec![note(format!("the execution {record}"))],
    };

    annotations.extend(describe_changed_reads(replay, index, choice));
    annotations
}

/// Which of the values that the rules read differ from the previous visit to this state.
fn describe_changed_reads(replay: &Replay, index: usize, choice: &Choice) -> Option<Annotation> {
    let previous = replay.visits[index].previous?;
    let environment = |visit: usize| {
        replay.execution(visit).projected_environment(replay.visits[visit].step, choice)
    };
    let before = environment(previous)?;
    let now = environment(index)?;
    let reads: BTreeSet<_> = choice.tests.iter().flat_map(|test| test.reads()).collect();
    let changed = reads.into_iter().filter_map(|read| {
        let address = choice.locate(read)?;
        let [old, new] = [&before, &now]
            .map(|environment| environment.document(address.root).find(&address.steps));
        (old != new).then(|| {
            format!(
                "{} went from {} to {}",
                read.written(choice.language),
                format_optional(old),
                format_optional(new)
            )
        })
    });
    let changed = Some(format_list(changed)).filter(|changed| !changed.is_empty());
    let changed = changed.unwrap_or_else(|| "nothing that the rules read has changed".to_owned());
    Some(note(format!("since the visit at #{}, {changed}", replay.visit(previous).event_id)))
}

/// Notes what the histories of `executions` lack.
pub fn describe_gaps(executions: &[Timeline]) -> Vec<Annotation> {
    let records = executions.iter().filter_map(|execution| execution.record.as_ref());
    let missing: u64 =
        records.clone().map(|execution| execution.missing_events).fold(0, u64::saturating_add);
    let notes = [
        (
            missing > 0,
            format!(
                "the history is incomplete: it lacks {}, so some visits or variables may be \
                 missing",
                format_count(missing as usize, "event")
            ),
        ),
        (
            executions.iter().any(|execution| matches!(execution.end, End::Unfinished)),
            "the history is incomplete: it stops before the execution ends, so fetch all pages or \
             wait"
                .to_owned(),
        ),
        (
            records.clone().any(|record| record.has_map_run),
            "the Choice states inside a Distributed Map run in child executions, which have \
             their own histories"
                .to_owned(),
        ),
        (
            executions.iter().all(|execution| {
                execution.visits().next().is_none() && (missing > 0 || execution.steps.is_empty())
            }),
            "no Choice state was entered; logs hold Choice events only at level ALL".to_owned(),
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| note(text)).collect()
}

/// Warns that an input looks like a `record` of an execution.
pub fn describe_history_as_input(record: Record) -> Annotation {
    warning(match record {
        Record::History => {
            "this input looks like an execution history; to explain its visits use `sfnwhy replay \
             DEFINITION HISTORY`, or --history"
        }
        Record::Description => {
            "this input looks like a describe-execution result; a Choice that comes first gets its \
             `input` (add --query input --output text), and for any other use \
             get-execution-history with --history"
        }
    })
}

/// Warns that the definition now gives other data at the recorded `step`. `command` reruns the
/// execution.
pub fn describe_drift(step: &Step, command: Option<&str>) -> Vec<Annotation> {
    let mut annotations = vec![warning(format!(
        "{} (event #{}) would now give other data than was recorded, and the visits above have \
         the recorded data",
        step.state, step.event_id
    ))];
    annotations.extend(
        command.map(|command| {
            help(format!("to see where the execution would go now, run `{command}`"))
        }),
    );
    annotations
}
